package manifest

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"slices"
	"strings"

	"github.com/fleetaudit/fleetaudit/audit/change"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
)

// Declaration is one object of a manifest.
type Declaration struct {
	// Edit has no action if the object has no bearing on the checks.
	*change.Edit
	group string
	sum   [sha256.Size]byte
	// file is its file's name below the path that was given, by which the base's copy is found.
	file string
	// removal is what happens when it is no longer declared. Kept is set when it asks not to be pruned.
	removal change.Action
	kept    bool
	// release is set for a resource from which another tool renders the manifests, and listed for a plain kustomization.
	release *Release
	listed  []string
}

type identity struct {
	group string
	change.Ref
}

func (d *Declaration) identity() identity { return identity{d.group, d.Ref} }

func sumOf(text []byte) [sha256.Size]byte { return sha256.Sum256(bytes.Join(bytes.Fields(text), nil)) }

// Over settles what applying the object does, given its declaration before the change, which may be nil. It returns a notice, or "".
func (d *Declaration) Over(before *Declaration) (notice string) {
	was := cmp.Or(before, &Declaration{Edit: &change.Edit{}})
	switch action := d.Action.(type) {
	case change.Put:
		old, _ := was.Action.(change.Put)
		action.Before, action.MountsBefore = old.Object, old.Mounts
		d.Action = action
	case change.Unknown:
		// What a kustomization builds can change while it does not.
		if was.sum == d.sum && d.group != kustomizeGroup {
			d.Action = nil
		}
	}
	if slices.ContainsFunc(was.listed, func(name string) bool { return !slices.Contains(d.listed, name) }) && d.Action == nil {
		d.Action = change.Unknown{Reason: "it no longer lists all that it did", Remedy: buildIt}
	}
	if d.release != nil && was.sum != d.sum {
		if d.Action, notice = d.release.Over(was.release); notice != "" {
			return d.Where() + ": " + d.String() + ": " + notice
		}
	}
	return ""
}

// Removal returns the part that deletes the object, or nil if that has no bearing on the checks.
func (d *Declaration) Removal() *change.Edit {
	if d.removal == nil {
		return nil
	}
	part := *d.Edit
	part.Action = d.removal
	return &part
}

// compare adds what is declared to the change, and then the deletion of what only the base declares.
func compare(into *change.Edits, head, base []*Declaration) {
	heads, bases := byIdentity(head), byIdentity(base)
	for _, d := range head {
		copies := overlapping(heads[d.identity()], d)
		differs := func(other *Declaration) bool { return other.sum != d.sum || other.Cluster != d.Cluster }
		if d != copies[0] && !slices.ContainsFunc(copies, differs) {
			continue
		}
		if notice := d.Over(closest(overlapping(bases[d.identity()], d), d)); notice != "" {
			into.Notices = append(into.Notices, notice)
		}
		if d.Action == nil {
			into.Skipped++
		} else {
			into.Parts = append(into.Parts, d.Edit)
		}
	}
	for _, d := range base {
		if part := d.pruning(overlapping(bases[d.identity()], d), overlapping(heads[d.identity()], d)); part != nil {
			into.Parts = append(into.Parts, part)
		}
	}
}

// pruning returns the part that deletes an object of the base, given its copies before and after the change, or nil.
func (d *Declaration) pruning(were, left []*Declaration) *change.Edit {
	part := d.Removal()
	if part == nil || d.kept {
		return nil
	}
	removal, deletes := part.Action.(change.Delete)
	anyLeft := func(test func(other *Declaration) bool) bool { return slices.ContainsFunc(left, test) }
	switch {
	case !deletes && len(left) == 0:
		return part
	case !deletes, anyLeft(func(other *Declaration) bool { return other.Action == nil }):
		return nil
	case !anyLeft(func(other *Declaration) bool {
		return other.Cluster == d.Cluster || other.Cluster == inventory.ClusterKey{}
	}):
		removal.Pruned = true // If it is now declared for some clusters, it goes from the others.
	case len(left) < len(were) && !anyLeft(func(other *Declaration) bool { return other.file == d.file || other.Cluster != d.Cluster }):
		removal.OneCopy = true
	default:
		return nil
	}
	part.Action = removal
	return part
}

func byIdentity(all []*Declaration) map[identity][]*Declaration {
	index := map[identity][]*Declaration{}
	for _, d := range all {
		index[d.identity()] = append(index[d.identity()], d)
	}
	return index
}

// overlapping returns the copies that may be for the same cluster as d.
func overlapping(copies []*Declaration, d *Declaration) []*Declaration {
	return slices.DeleteFunc(slices.Clone(copies), func(other *Declaration) bool { return !other.Overlaps(d.Edit) })
}

// closest returns the copy in the same file, or else the first, or nil.
func closest(copies []*Declaration, d *Declaration) *Declaration {
	if i := slices.IndexFunc(copies, func(other *Declaration) bool { return other.file == d.file }); i >= 0 {
		return copies[i]
	}
	return cmp.Or(copies...)
}

// marks holds an object's labels and annotations, by which it tells the tools that apply it what to do.
type marks map[string]string

// isHook reports whether the object is made anew for each release, and never pruned.
func (m marks) isHook() bool { return m["helm.sh/hook"]+m["argocd.argoproj.io/hook"] != "" }

func (m marks) argoOption(option string) bool {
	return slices.Contains(strings.Split(strings.ReplaceAll(m["argocd.argoproj.io/sync-options"], " ", ""), ","), option)
}

func (m marks) forces() bool {
	return m.isHook() || m.argoOption("Force=true") || strings.EqualFold(m["kustomize.toolkit.fluxcd.io/force"], "enabled")
}

// replaces reports whether Argo CD deletes the object and creates it again at every sync.
func (m marks) replaces() bool { return m.argoOption("Force=true") && m.argoOption("Replace=true") }

func (m marks) isNeverPruned() bool {
	return m.isHook() || m.argoOption("Prune=false") || strings.EqualFold(m["kustomize.toolkit.fluxcd.io/prune"], "disabled") ||
		m["client.lifecycle.config.k8s.io/deletion"] == "detach" || m["cli-utils.sigs.k8s.io/on-remove"] == "keep"
}

func (m marks) helmKeeps() bool { return m["helm.sh/resource-policy"] == "keep" }
