package audit

import (
	"maps"
	"slices"

	"github.com/fleetaudit/fleetaudit/audit/internal/judge"
	"github.com/fleetaudit/fleetaudit/audit/internal/record"
	"github.com/fleetaudit/fleetaudit/audit/internal/table"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/internal/result"
)

// tallies adds up the readiness table and the heat map.
type tallies struct {
	readiness []result.Readiness
	cells     map[[2]string]*result.Exposure
	// entries numbers the entries of lists. Its key has a letter for each series.
	entries map[string]int
	lists   []result.NotReady
}

func newTallies(t *table.Table) tallies {
	counts := tallies{cells: map[[2]string]*result.Exposure{}, entries: map[string]int{}}
	for _, series := range t.ReadinessSeries() {
		counts.readiness = append(counts.readiness, result.Readiness{Series: series})
	}
	return counts
}

// notReady returns the number of the entry with the series that are not known to attach a disk, or 0.
func (t *tallies) notReady(attaches func(series string) table.Answer) int {
	var key []byte
	var series result.NotReady
	for _, row := range t.readiness {
		answer := attaches(row.Series)
		switch key = append(key, answer[0]); answer {
		case table.Yes:
		case table.No:
			series.Blocked = append(series.Blocked, row.Series)
		default:
			series.Unknown = append(series.Unknown, row.Series)
		}
	}
	if len(series.Blocked)+len(series.Unknown) == 0 {
		return 0
	}
	if t.entries[string(key)] == 0 {
		t.lists = append(t.lists, series)
		t.entries[string(key)] = len(t.lists)
	}
	return t.entries[string(key)]
}

func (t *tallies) count(row *result.Readiness, volumes []result.Volume) {
	for i := range volumes {
		switch volume := &volumes[i]; {
		case volume.NotReady > 0 && slices.Contains(t.lists[volume.NotReady-1].Blocked, row.Series):
			row.BlockedVolumes, row.BlockedGiB = row.BlockedVolumes+1, row.BlockedGiB+volume.SizeGiB
		case volume.NotReady > 0 && slices.Contains(t.lists[volume.NotReady-1].Unknown, row.Series):
			row.UnknownVolumes++
		default:
			row.ReadyVolumes++
		}
	}
}

// add counts a cluster's volumes, given also as the result lists them.
func (t *tallies) add(cluster *judge.Cluster, volumes []*record.Volume, listed []result.Volume) {
	for i := range t.readiness {
		row := &t.readiness[i]
		before := *row
		t.count(row, listed)
		switch {
		case row.BlockedVolumes > before.BlockedVolumes:
			row.BlockedClusters++
		case row.UnknownVolumes > before.UnknownVolumes || !cluster.Reads.Whole(inventory.Volumes) || cluster.Crashes[wholeCluster] != "":
			row.UnknownClusters++
		default:
			row.ReadyClusters++
		}
	}
	for _, volume := range volumes {
		if volume.Disk.Type != "" && len(volume.Uses) > 0 && !cluster.Reads.Failed(inventory.Nodes) {
			t.expose(volume.Disk.Type, cluster.Outlook(volume, volume.Uses[0]).BySeries)
		}
	}
}

func (t *tallies) expose(diskType string, bySeries map[string]table.Answer) {
	for series, answer := range bySeries {
		key := [2]string{diskType, series}
		if t.cells[key] == nil {
			t.cells[key] = &result.Exposure{DiskType: diskType, Series: series}
		}
		switch cell := t.cells[key]; answer {
		case table.Yes:
			cell.Yes++
		case table.No:
			cell.No++
		default:
			cell.Unknown++
		}
	}
}

func (t *tallies) heatMap() []result.Exposure {
	var cells []result.Exposure
	for _, key := range slices.SortedFunc(maps.Keys(t.cells), func(a, b [2]string) int { return slices.Compare(a[:], b[:]) }) {
		cells = append(cells, *t.cells[key])
	}
	return cells
}
