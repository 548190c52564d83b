package snapshot

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	"cloud.google.com/go/cloudquotas/apiv1/cloudquotaspb"
	compute "google.golang.org/api/compute/v1"
	monitoring "google.golang.org/api/monitoring/v3"
	"google.golang.org/protobuf/encoding/protojson"

	"github.com/fleetaudit/fleetaudit/gcp/internal/convert"
	"github.com/fleetaudit/fleetaudit/internal/document"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
)

// planningFile holds a saved project's inventory.Planning.
const planningFile = "planning.json"

// Planning is what the files hold for the planning of a move in one project.
type Planning struct {
	inventory.Planning
	// HasCommitments is set when a file held any, even one that has ended.
	HasCommitments bool
	// peakLists holds the replies that the peaks came in.
	peakLists map[*document.List]bool
}

// planningFiles gathers those objects until the projects are known, since some name theirs by number or not at all.
type planningFiles struct {
	byOwner map[owner]*Planning
	// machineTypes holds for every project, as a zone offers them all the same.
	machineTypes map[string][]string
	machineLists Lists
}

// owner is a project as an object names it, and the file that the object is in.
type owner struct{ project, file string }

func (f *file) planningOf(project string) *Planning {
	key := owner{project, f.name}
	if f.planning.byOwner[key] == nil {
		f.planning.byOwner[key] = newPlanning()
	}
	return f.planning.byOwner[key]
}

func newPlanning() *Planning {
	return &Planning{Planning: inventory.Planning{Peaks: map[string]inventory.DiskPeaks{}}, peakLists: map[*document.List]bool{}}
}

// visitPlanning takes a time series, a quota, a commitment or a machine type.
func (f *file) visitPlanning(o *document.Object) (used bool, err error) {
	kind, link, name := o.Text("kind"), o.Text("selfLink"), o.Text("name")
	commitment, isCommitment := inventory.ParseRef(link, "commitments")
	machine, isMachine := inventory.ParseRef(link, "machineTypes")
	switch {
	case o.Field("points") != nil && o.Field("metric") != nil:
		var series monitoring.TimeSeries
		if err := o.Decode(&series); err != nil || series.Resource == nil {
			return false, err
		}
		p := f.planningOf(series.Resource.Labels["project_id"])
		p.peakLists[o.In] = true
		age := f.ages(series.Points)
		return convert.EachPoint(p.Peaks, &series, func(disk *inventory.DiskPeaks, metric inventory.PeakMetric, value int64, point *monitoring.Point) {
			disk.Note(metric, value, age(point))
		}), nil
	case strings.Contains(name, "/services/compute.googleapis.com/quotaInfos/"):
		return true, f.addQuota(o, strings.Split(name, "/")[1])
	case isCommitment || kind == "compute#commitment":
		var api compute.Commitment
		err := o.Decode(&api)
		api.Region = cmp.Or(api.Region, commitment.Location)
		p := f.planningOf(commitment.Project)
		p.HasCommitments = true
		if c, ok := convert.Commitment(&api); ok {
			p.Commitments = append(p.Commitments, c)
		}
		return true, err
	case isMachine || kind == "compute#machineType":
		zone := cmp.Or(machine.Location, convert.LastPart(o.Text("zone")))
		f.planning.machineTypes[zone] = append(f.planning.machineTypes[zone], cmp.Or(name, machine.Name))
		f.saw(o, &f.planning.machineLists, inventory.MachineTypes, zone)
		return true, nil
	}
	return false, nil
}

// ages counts from when the snapshot was taken or, where it does not say, from the last point. A point without a time is too old.
func (f *file) ages(points []*monitoring.Point) func(*monitoring.Point) time.Duration {
	times, last := map[*monitoring.Point]time.Time{}, time.Time{}
	for _, point := range points {
		if point != nil && point.Interval != nil {
			times[point], _ = time.Parse(time.RFC3339, point.Interval.EndTime)
		}
		if times[point].After(last) {
			last = times[point]
		}
	}
	return func(point *monitoring.Point) time.Duration { return cmp.Or(f.TakenAt, last).Sub(times[point]) }
}

func (f *file) addQuota(o *document.Object, project string) error {
	var text json.RawMessage
	var info cloudquotaspb.QuotaInfo
	if err := o.Decode(&text); err != nil {
		return err
	}
	if err := (protojson.UnmarshalOptions{DiscardUnknown: true}).Unmarshal(text, &info); err != nil {
		return err
	}
	if limit, ok := convert.Limit(&info); ok {
		p := f.planningOf(project)
		p.Limits = append(p.Limits, limit)
	}
	return nil
}

func (s *Snapshot) readSavedPlanning(project, name string) error {
	p := newPlanning()
	s.planning.byOwner[owner{project, name}] = p
	_, err := document.Read(s.files, name, func(o *document.Object) error { return o.DecodeSaved(&p.Planning) })
	return err
}

// assignPlanning gives each project what is its own.
func (s *Snapshot) assignPlanning() {
	// Some pages of a list, or a single machine type, do not show what a zone lacks.
	listed := s.planning.machineLists[inventory.MachineTypes].Listed()
	maps.DeleteFunc(s.planning.machineTypes, func(zone string, _ []string) bool { return !listed.Covers(zone) })
	byFile := func(a, b owner) int { return cmp.Or(cmp.Compare(a.file, b.file), cmp.Compare(a.project, b.project)) }
	for _, key := range slices.SortedFunc(maps.Keys(s.planning.byOwner), byFile) {
		if project := s.ownerOf(key); project != nil {
			project.planning = append(project.planning, s.planning.byOwner[key])
		}
	}
}

// ownerOf finds a project by its id or number. Where the number is not known, the folder's name says, or its being the only one.
func (s *Snapshot) ownerOf(key owner) *Project {
	if p := s.Projects[key.project]; p != nil {
		return p
	}
	var byFolder *Project
	for _, p := range s.Projects {
		if p.Number != "" && p.Number == key.project {
			return p
		}
		unnamed := key.project == "" || p.Number == "" && strings.Trim(key.project, "0123456789") == ""
		if unnamed && (len(s.Projects) == 1 || slices.Contains(strings.Split(key.file, "/"), p.ID)) {
			byFolder = p
		}
	}
	return byFolder
}

// PlanningOf joins what the files hold for a project.
func (s *Snapshot) PlanningOf(project string) *Planning {
	all, partial := newPlanning(), false
	all.MachineTypes = maps.Clone(s.planning.machineTypes)
	for _, p := range cmp.Or(s.Projects[project], &Project{}).planning {
		for key, peaks := range p.Peaks {
			all.Peaks[key] = all.Peaks[key].With(peaks)
		}
		for list := range p.peakLists {
			partial = partial || hasItems(list, "executionErrors") || hasItems(list, "unreachable")
		}
		maps.Copy(all.MachineTypes, p.MachineTypes)
		all.Limits, all.HasCommitments = append(all.Limits, p.Limits...), all.HasCommitments || p.HasCommitments
		for _, c := range p.Commitments {
			if !slices.Contains(all.Commitments, c) {
				all.Commitments = append(all.Commitments, c)
			}
		}
	}
	if partial {
		all.Peaks = nil
	}
	return all
}

func hasItems(list *document.List, key string) bool {
	var items []json.RawMessage
	return json.Unmarshal(list.Field(key), &items) == nil && len(items) > 0
}
