package report

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/fleetaudit/fleetaudit/internal/result"
	"github.com/fleetaudit/fleetaudit/report/internal/digest"
)

// The lists of volumes that need no series or stage.
const (
	unknownVolumes = "unknown"
	volumesToMove  = "to-move"
)

// volumeList is the volumes behind one number on the page.
type volumeList struct {
	Tag, Label string
	Volumes    int
}

func stageTag(stage result.Stage) string { return tag("stage", string(stage)) }

func seriesList(answer, series string) volumeList {
	return volumeList{Tag: tag(answer, "on", series), Label: "Volumes " + answer + " on " + series}
}

// Link returns a number under Readiness. It has no tag when the page has no such volumes to list.
func (p *pageData) Link(answer, series string, volumes int) volumeList {
	list := seriesList(answer, series)
	if !slices.Contains(p.Choices, list) {
		list.Tag = ""
	}
	list.Volumes = volumes
	return list
}

// addVolumes adds a row for each volume that is in any list. Those that could not be judged get room first.
func (p *pageData) addVolumes(d *digest.Digest) {
	p.Volumes = table{Rows: [][]int{}, Columns: []string{"tags", "name", "cluster", "namespace", "workload", "disk", "move", "runbook"}}
	type key struct {
		result.Place
		namespace, claim, pv string
	}
	moves := make(map[key]*result.Migration, len(d.Migrations))
	for _, m := range digest.Pointers(d.Migrations) {
		moves[key{m.Place, m.Namespace, m.Claim, m.PersistentVolume}] = m
	}
	used, seriesTags := map[string]bool{}, map[int]string{}
	for i, series := range d.NotReady {
		seriesTags[i+1] = notReadyTags(series)
	}
	for _, unknown := range []bool{true, false} {
		for i := range d.Volumes {
			v := &d.Volumes[i]
			if (v.Verdict == result.VolumeUnknown) != unknown {
				continue
			}
			move := moves[key{v.Place, v.Namespace, v.Claim, v.PersistentVolume}]
			switch tags := digest.Join(" ", append(volumeTags(v, move), seriesTags[v.NotReady])...); {
			case tags == "":
			case len(p.Volumes.Rows) == pageRows:
				p.VolumesLeftOut++
			default:
				used[tags] = true
				p.addVolume(v, move, tags)
			}
		}
	}
	p.offerLists(d, used)
}

func volumeTags(v *result.Volume, move *result.Migration) []string {
	var tags []string
	if v.Verdict == result.VolumeUnknown {
		tags = append(tags, unknownVolumes)
	}
	if move != nil {
		tags = append(tags, volumesToMove)
	}
	if v.Stage != "" {
		tags = append(tags, stageTag(v.Stage))
	}
	return tags
}

func notReadyTags(series result.NotReady) string {
	return strings.Join(slices.Concat(
		each(series.Blocked, func(name string) string { return seriesList("blocked", name).Tag }),
		each(series.Unknown, func(name string) string { return seriesList("unknown", name).Tag })), " ")
}

func (p *pageData) addVolume(v *result.Volume, m *result.Migration, tags string) {
	name := digest.Join("/", v.Namespace, cmp.Or(v.Claim, v.PersistentVolume, path.Base(v.Disk)))
	disk := cmp.Or(v.DiskType, "type not known") + ", " + digest.Number(v.SizeGiB) + " GiB"
	var move, runbook string
	if m != nil {
		move, runbook = digest.Join(" · ", append([]string{digest.DiskChange(m)}, m.Blockers...)...), m.Runbook
	}
	row := p.appendProse([]int{p.store(tags, digest.Line)}, name, digest.Place(v.Place), v.Namespace, v.Workload, disk, move)
	p.Volumes.Rows = append(p.Volumes.Rows, append(row, p.store(runbook, digest.Line)))
}

// offerLists keeps the lists that have a volume. Used holds the tags of the rows.
func (p *pageData) offerLists(d *digest.Digest, used map[string]bool) {
	filled := map[string]bool{}
	for tags := range used {
		for name := range strings.FieldsSeq(tags) {
			filled[name] = true
		}
	}
	lists := []volumeList{{Tag: unknownVolumes, Label: "Could not be judged"}, {Tag: volumesToMove, Label: "To move"}}
	for _, stage := range digest.StagesOf(result.Stages{}) {
		lists = append(lists, volumeList{Tag: stageTag(stage.ID), Label: "Migration: " + strings.ToLower(stage.Title)})
	}
	for _, row := range d.Readiness {
		lists = append(lists, seriesList("blocked", row.Series), seriesList("unknown", row.Series))
	}
	p.Choices = slices.DeleteFunc(lists, func(list volumeList) bool { return !filled[list.Tag] })
}
