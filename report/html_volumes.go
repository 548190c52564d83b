package report

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"

	"al.essio.dev/pkg/shellescape"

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
	p.Volumes = table{Rows: [][]int{}, Columns: []string{
		"tags", "name", "cluster", "namespace", "workload", "type", "gib", "verdict", "reason", "remedy", "move", "runbook",
	}}
	type key struct {
		result.Place
		namespace, claim, pv string
	}
	moves := make(map[key]*result.Migration, len(d.Migrations))
	for _, m := range digest.Pointers(d.Migrations) {
		moves[key{m.Place, m.Namespace, m.Claim, m.PersistentVolume}] = m
	}
	p.addUnknowns(d.Volumes)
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
				p.addVolume(d, v, move, tags)
			}
		}
	}
	p.offerLists(d, used)
}

// unknownGroup is the volumes that could not be judged for one reason.
type unknownGroup struct {
	Reason, Remedy string
	Volumes        int
}

func (p *pageData) addUnknowns(volumes []result.Volume) {
	unknown := slices.DeleteFunc(digest.Pointers(volumes), func(v *result.Volume) bool { return v.Verdict != result.VolumeUnknown || v.Reason == "" })
	for _, same := range digest.Group(unknown, func(v *result.Volume) string { return v.Reason }) {
		p.Unknowns = append(p.Unknowns, unknownGroup{same[0].Reason, same[0].Remedy, len(same)})
	}
	slices.SortStableFunc(p.Unknowns, func(a, b unknownGroup) int { return cmp.Compare(b.Volumes, a.Volumes) })
	p.Unknowns = digest.UpTo(p.Unknowns, textEntries)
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
		digest.Each(series.Blocked, func(name string) string { return seriesList("blocked", name).Tag }),
		digest.Each(series.Unknown, func(name string) string { return seriesList("unknown", name).Tag })), " ")
}

// whyUnknown says why a volume is unknown today or, failing that, on the machines that it may move to.
func whyUnknown(d *digest.Digest, v *result.Volume) (reason, remedy string) {
	var series []string
	if v.Stage == result.StageUnknown && d.Progress != nil {
		series = []string{d.Progress.Target}
	} else if v.NotReady > 0 && v.NotReady <= len(d.NotReady) {
		series = d.NotReady[v.NotReady-1].Unknown
	}
	switch {
	case v.Reason != "" || len(series) == 0:
		return v.Reason, v.Remedy
	case v.DiskType == "":
		return "Its disk type is not known.", "Check that its disk exists, and that the run can read it."
	}
	return "It is not known whether it attaches to " + strings.Join(series, ", ") + ".",
		"For the table's answer, run: " + shellescape.QuoteCommand([]string{"fleetaudit", "explain", v.DiskType, series[0]})
}

func (p *pageData) addVolume(d *digest.Digest, v *result.Volume, m *result.Migration, tags string) {
	name := digest.Join("/", v.Namespace, cmp.Or(v.Claim, v.PersistentVolume, path.Base(v.Disk)))
	reason, remedy := whyUnknown(d, v)
	var move, runbook string
	if m != nil {
		move, runbook = digest.Join(" · ", append([]string{digest.DiskChange(m)}, m.Blockers...)...), m.Runbook
	}
	row := p.appendProse([]int{p.store(tags, digest.Line)}, name, digest.Place(v.Place), v.Namespace, v.Workload,
		v.DiskType, strconv.FormatInt(v.SizeGiB, 10), string(v.Verdict), reason, remedy, move)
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
