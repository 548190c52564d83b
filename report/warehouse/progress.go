package warehouse

import (
	"iter"
	"slices"

	"github.com/fleetaudit/fleetaudit/internal/result"
	"github.com/fleetaudit/fleetaudit/report/internal/digest"
)

// progressRows adds up the volumes by namespace and stage, so that a year's trend need not read every volume.
func progressRows(s source) iter.Seq[progressRow] {
	if s.Progress == nil {
		return slices.Values([]progressRow(nil))
	}
	type key struct {
		namespaceKey
		stage result.Stage
	}
	staged := slices.DeleteFunc(digest.Pointers(s.Volumes), func(v *result.Volume) bool { return v.Stage == "" })
	groups := digest.Group(staged, func(v *result.Volume) key { return key{namespaceKey{v.Place, v.Namespace}, v.Stage} })
	return rowsOf(groups, func(volumes []*result.Volume) progressRow {
		first := volumes[0]
		row := progressRow{
			stamp: s.stamp, place: s.place(first.Place), Target: s.Progress.Target, Stage: string(first.Stage), Volumes: len(volumes),
			Namespace: first.Namespace, NamespaceLabels: s.namespaceLabels[namespaceKey{first.Place, first.Namespace}],
		}
		for _, v := range volumes {
			row.GiB += v.SizeGiB
		}
		return row
	})
}
