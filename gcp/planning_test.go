package gcp_test

import (
	"os"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/oauth2"

	"github.com/fleetaudit/fleetaudit/gcp"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/test/double"
	"github.com/fleetaudit/fleetaudit/test/fleet"
)

var forAPlan = gcp.Options{Sources: append(allSources(), inventory.PlanningSources...)}

func plannedShop(t *testing.T) (*shop, inventory.Ref) {
	s := newShop(t)
	disk := s.pg.Volumes[0].Disk
	s.Project.Measure(disk, fleet.Use{Days: 9, Ops: 400, MiB: 3})
	s.Project.Measure(s.Volume("db", "young", "pd-ssd").Disk, fleet.Use{Days: 6})
	s.Project.Quota("CPUS-PER-VM-FAMILY-per-project-region", 24, "region=us-central1", "vm_family=N4")
	s.Project.Quota("NETWORKS-per-project", 5)
	s.Project.Quota("SNAPSHOTS-per-project", 100)
	s.Project.Commit("years", "us-central1", "COMPUTE_OPTIMIZED_C2D", 8, fleet.Now.AddDate(1, 0, 0))
	for _, zone := range slices.Concat(s.API.Locations, s.Pools[0].API.Locations[1:]) {
		s.fleet.Offer(zone, "n2-standard-4", "n4-standard-4")
	}
	ref, _ := inventory.ParseRef(disk.SelfLink, "disks")
	return s, ref
}

func TestPlanningIsTheSameLiveSavedAndHandMade(t *testing.T) {
	s, disk := plannedShop(t)
	s.google.SetPageSize(1)
	saving := forAPlan
	saving.SaveTo = t.TempDir()
	for name, read := range map[string]walked{
		"live":      s.read(t, saving),
		"saved":     walk(t, must(gcp.FromSnapshot(os.DirFS(saving.SaveTo), forAPlan))),
		"hand-made": walk(t, must(gcp.FromSnapshot(s.fleet.Files(), forAPlan))),
	} {
		p := read.Projects["shop"]
		for _, source := range inventory.PlanningSources {
			if !p.Reads.Whole(source) {
				t.Errorf("%s: %+v", name, readOf(p.Reads, source))
			}
		}
		young, _ := inventory.ParseRef(s.Project.Disks[len(s.Project.Disks)-1].SelfLink, "disks")
		got := p.Planning
		if diff := cmp.Diff([]any{
			&inventory.Peak{Ops: 800, Bytes: 6 << 20}, (*inventory.Peak)(nil), []string{"n2-standard-4", "n4-standard-4"},
			[]inventory.Limit{
				{ID: "CPUS-PER-VM-FAMILY-per-project-region", Quota: "CPUS_PER_VM_FAMILY", Per: "region", Values: []inventory.LimitValue{
					{Locations: []string{"us-central1"}, Family: "N4", Value: 24},
				}},
				{ID: "SNAPSHOTS-per-project", Quota: "SNAPSHOTS", Per: "project", Values: []inventory.LimitValue{{Value: 100}}},
			},
			[]inventory.Commitment{{Name: "years", Region: "us-central1", Series: "c2d", VCPUs: 8, Ends: fleet.Now.AddDate(1, 0, 0)}},
		}, []any{got.PeakOf(disk), got.PeakOf(young), got.MachineTypes["us-central1-a"], got.Limits, got.Commitments}); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func optional(r double.Request) bool { return r.Source.Optional() }

func TestPlanningIsReadOnlyWhenAskedForAndNotByDisk(t *testing.T) {
	s, _ := plannedShop(t)
	if s.read(t, gcp.Options{}); s.count(optional) > 0 {
		t.Errorf("a run made %d requests for a move", s.count(optional))
	}
	if s.read(t, forAPlan); s.count(optional) != 7+len(s.API.Locations) {
		t.Errorf("a plan made %d requests in %d zones", s.count(optional), len(s.API.Locations))
	}
}

func TestNoFaultOfAnOptionalReadFailsARun(t *testing.T) {
	for _, fault := range []double.Fault{double.PermissionDenied, double.APIDisabled, double.ServerError, double.CutBody, double.ResetConnection} {
		s, disk := plannedShop(t)
		s.google.SetFaults(func(r double.Request) double.Fault {
			// One metric is enough to spoil the peaks.
			if !optional(r) || strings.Contains(r.Query.Get("filter"), "ops") {
				return double.None
			}
			return fault
		})
		read := s.read(t, forAPlan)
		p := read.Projects["shop"]
		for _, source := range inventory.PlanningSources {
			if got := readOf(p.Reads, source); got.State != inventory.Unlisted || got.Remedy == "" {
				t.Errorf("%v: %+v", fault, got)
			}
		}
		if len(read.failures()) > 0 || p.Planning.PeakOf(disk) != nil {
			t.Errorf("%v: failures %q, peak %v", fault, read.failures(), p.Planning.PeakOf(disk))
		}
	}
}

func TestAnOptionalReadThatHangsLeavesTimeForTheSecondRead(t *testing.T) {
	s, _ := plannedShop(t)
	s.Project.RemoveDisk(s.pg.Volumes[0].Disk)
	s.google.SetFaults(func(r double.Request) double.Fault {
		if r.Source == inventory.Peaks {
			return double.NeverAnswers
		}
		return double.None
	})
	options := forAPlan
	options.ClusterTimeout = 3 * time.Second
	read := s.read(t, options)
	readAgain := s.count(func(r double.Request) bool { return strings.HasSuffix(r.Path, "/disks/"+s.pg.Volumes[0].Disk.Name) })
	if len(read.failures()) > 0 || readAgain != 1 {
		t.Errorf("failures %q, after %d second reads", read.failures(), readAgain)
	}
}

func TestPeaksThatCameInPartAreNoMeasure(t *testing.T) {
	s, disk := plannedShop(t)
	s.google.SetFailingZones("us-central1-b")
	files := s.fleet.Files()
	peaks := strings.Replace(string(files["shop/peaks.json"].Data), "{", `{"executionErrors":[{"code":14}],`, 1)
	files["shop/peaks.json"] = &fstest.MapFile{Data: []byte(peaks)}
	for name, read := range map[string]walked{"live": s.read(t, forAPlan), "hand-made": walk(t, must(gcp.FromSnapshot(files, forAPlan)))} {
		if p := read.Projects["shop"]; p.Planning.PeakOf(disk) != nil || p.Reads.Whole(inventory.Peaks) {
			t.Errorf("%s: %+v", name, readOf(p.Reads, inventory.Peaks))
		}
	}
}

func TestAPageOfMachineTypesShowsNoZoneToLackOne(t *testing.T) {
	s, _ := plannedShop(t)
	files := s.fleet.Files()
	page := `{"nextPageToken":"x","items":` + string(files["machine-types.json"].Data) + "}"
	files["machine-types.json"] = &fstest.MapFile{Data: []byte(page)}
	if p := walk(t, must(gcp.FromSnapshot(files, forAPlan))).Projects["shop"]; len(p.Planning.MachineTypes) > 0 {
		t.Errorf("machine types = %v", p.Planning.MachineTypes)
	}
}

func TestPrivateEndpointsKeepTheNewReadsOffThePublicOnes(t *testing.T) {
	s, _ := plannedShop(t)
	url := s.google.URL
	options := gcp.Options{
		Projects: []string{"shop"}, Sources: inventory.PlanningSources, Backoff: time.Microsecond,
		Endpoints: gcp.Endpoints{Container: url, Compute: url, ResourceManager: url},
	}
	p := walk(t, must(gcp.Live(t.Context(), oauth2.StaticTokenSource(&oauth2.Token{AccessToken: double.Token}), options))).Projects["shop"]
	for source, key := range map[inventory.Source]string{inventory.Peaks: "endpoints.monitoring", inventory.Quotas: "endpoints.cloudquotas"} {
		if read := readOf(p.Reads, source); !strings.Contains(read.Reason, key) {
			t.Errorf("%+v does not name %s", read, key)
		}
	}
}
