package gcp_test

import (
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"golang.org/x/text/encoding/unicode"
	"sigs.k8s.io/yaml"

	"github.com/fleetaudit/fleetaudit/gcp"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
)

type folder map[string]string

func (f folder) open() (*gcp.Reader, error) {
	files := fstest.MapFS{}
	for name, text := range f {
		files[name] = &fstest.MapFile{Data: []byte(text)}
	}
	return gcp.FromSnapshot(files, gcp.Options{Sources: allSources()})
}

func cluster(project, location, name string) string {
	return fmt.Sprintf(`{"selfLink": "https://container.googleapis.com/v1/projects/%s/locations/%s/clusters/%s"}`, project, location, name)
}

const (
	disk = `{"kind": "compute#disk", "name": "d", "zone": "projects/shop/zones/z-1-a", "type": "pd-ssd", "fromTheFuture": {"x": 1}}`
	pod  = `{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "p"}}`
)

func TestWhatAListOfDisksProves(t *testing.T) {
	everywhere := inventory.Listed{Everywhere: true}
	for name, test := range map[string]struct {
		text string
		want inventory.Listed
	}{
		"a single object":  {disk, inventory.Listed{}},
		"an array":         {"[" + disk + "]", everywhere},
		"YAML documents":   {"---\n" + disk + "\n---\n---\n" + disk, everywhere},
		"a zonal reply":    {`{"items": [` + disk + `], "kind": "compute#diskList"}`, inventory.Listed{Only: []string{"z-1-a"}}},
		"a first page":     {`{"kind": "compute#diskList", "items": [` + disk + `], "nextPageToken": "t"}`, inventory.Listed{}},
		"an aggregate":     {`{"items": {"zones/z-1-a": {"disks": [` + disk + `]}, "zones/z-1-b": {"warning": {"code": "NO_RESULTS_ON_PAGE"}}}}`, everywhere},
		"a zone that fell": {`{"items": {"zones/z-1-a": {"disks": [` + disk + `]}, "zones/z-1-b": {"warning": {"code": "UNREACHABLE"}}}}`, inventory.Listed{Everywhere: true, Except: []string{"z-1-b"}}},
	} {
		p := walk(t, must(folder{"any/where.txt": test.text, "c.json": cluster("shop", "z-1", "main")}.open())).Projects["shop"]
		whole := p.Reads.Whole(inventory.Disks)
		if diff := cmp.Diff(test.want, p.Compute.DisksListed, cmpopts.EquateEmpty()); diff != "" || len(p.Compute.Disks) != 1 || whole != cmp.Equal(test.want, everywhere) {
			t.Errorf("%s: %d disks, whole = %t, listed (-want +got):\n%s", name, len(p.Compute.Disks), whole, diff)
		}
	}
}

func TestWhatAListOfObjectsProves(t *testing.T) {
	for text, whole := range map[string]bool{
		pod: false,
		`{"kind": "List", "items": [` + pod + `, {"apiVersion": "x.io/v1", "kind": "Pod"}, {"apiVersion": "v1", "kind": "Secret"}]}`: true,
		`{"items": [{"metadata": {"name": "p"}}], "kind": "PodList", "apiVersion": "v1"}`:                                            true,
		`{"kind": "PodList", "metadata": {"continue": "more"}, "items": [` + pod + `]}`:                                              false,
	} {
		c := walk(t, must(folder{"pods.json": text}.open())).Clusters["cluster"]
		if len(c.Pods) != 1 || c.Pods[0].Namespace != "default" || c.Reads.Whole(inventory.Pods) != whole || c.Reads.Whole(inventory.Nodes) {
			t.Errorf("%s: %d pods, reads %+v", text, len(c.Pods), c.Reads)
		}
	}
}

func TestObjectsBelongToTheClusterOfTheirFolder(t *testing.T) {
	clusters := "[" + cluster("shop", "us-east1", "main") + "," + cluster("pay", "us-east1", "main") + "," + cluster("pay", "us-east1", "batch") + "]"
	for name, want := range map[string]string{
		"batch/pods.json":                     "pay/us-east1/batch",
		"dump/Batch/db/pods.json":             "pay/us-east1/batch",
		"shop/us-east1/main/pods.json":        "shop/us-east1/main",
		"pay/main/pods.json":                  "pay/us-east1/main",
		"shop/us-east1/main/batch/pods.json":  "shop/us-east1/main",
		"main/pods.json":                      "several clusters are named main",
		"shop/us-east1/elsewhere/objects.yml": "belong to none of the clusters",
	} {
		reader, err := folder{"clusters.json": clusters, name: pod}.open()
		if strings.Contains(want, " ") {
			wantInputError(t, err, want)
			continue
		}
		owners := make(chan string, 3)
		must(0, must(reader, err).Walk(t.Context(), gcp.Visitor{Cluster: func(c *inventory.Cluster) {
			if len(c.Pods) > 0 {
				owners <- c.Key.String()
			}
		}}))
		if len(owners) != 1 || <-owners != want {
			t.Errorf("%s does not belong to %s alone", name, want)
		}
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	clean := newShop(t).fleet.Files()
	want := walk(t, must(gcp.FromSnapshot(clean, gcp.Options{Sources: allSources()})))
	for name, save := range map[string]func(name string, text []byte) (string, []byte){
		"BOM": func(name string, text []byte) (string, []byte) { return name, append([]byte("\ufeff"), text...) },
		"PowerShell": func(name string, text []byte) (string, []byte) {
			return name, must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes(append(text, "\r\n"...)))
		},
		"YAML with CRLF and empty documents": func(name string, text []byte) (string, []byte) {
			if name == "snapshot.json" {
				return name, text
			}
			return strings.TrimSuffix(name, ".json") + ".YAML", []byte(strings.ReplaceAll("---\n# saved\n---\n"+string(must(yaml.JSONToYAML(text)))+"---\n", "\n", "\r\n"))
		},
	} {
		files := fstest.MapFS{"README": {Data: []byte("Taken: on: Monday")}, "empty.json": {}, "._disks.json": {Data: []byte{0, 5}}, ".git/x.json": {Data: []byte("{")}}
		for _, file := range slices.Sorted(maps.Keys(clean)) {
			savedName, text := save(file, slices.Clone(clean[file].Data))
			files[savedName] = &fstest.MapFile{Data: text}
		}
		if diff := cmp.Diff(want, walk(t, must(gcp.FromSnapshot(files, gcp.Options{Sources: allSources()})))); diff != "" {
			t.Errorf("%s (-clean +saved):\n%s", name, diff)
		}
	}
}

func TestAWrongFileIsNamedWithItsLine(t *testing.T) {
	for want, files := range map[string]folder{
		"a/b.json: line 3": {"a/b.json": "[\n" + pod + ",\n{oops}]"},
		"b.yaml: line 4":   {"b.yaml": "a: 1\n---\nb: 2\nc: d: e\n"},
		"b.json: line 2: Pod: spec: this number does not fit": {"b.json": "[\n" + `{"apiVersion": "v1", "kind": "Pod", "spec": 3}]`},
		`spec.capacity.storage: "10GB" is not a quantity`:     {"v.yaml": "{apiVersion: v1, kind: PersistentVolume, spec: {capacity: {storage: 10GB}}}"},
		`metadata.creationTimestamp: "today" is not a time`:   {"p.yaml": "{apiVersion: v1, kind: Pod, metadata: {creationTimestamp: today}}"},
		"d.json: line 1: it needs a selfLink":                 {"d.json": `{"kind": "compute#disk", "name": "d"}`},
		"nested at most 100 deep":                             {"deep.json": strings.Repeat("[", 1<<20)},
		"exceeded max depth":                                  {"deep.json": `{"a": ` + strings.Repeat("[", 1<<20)},
		"one object may hold at most 32 MiB":                  {"long.json": `{"a": "` + strings.Repeat("x", 70<<20)},
		"holds no cluster, disk or Kubernetes obj":            {"notes.yaml": "a: 1"},
	} {
		_, err := files.open()
		wantInputError(t, err, want)
	}
	_, err := gcp.FromSnapshot(fstest.MapFS{"pipe.json": {Mode: fs.ModeNamedPipe}}, gcp.Options{})
	wantInputError(t, err, "holds no cluster")
}

func TestPoolsInFilesOfTheirOwnJoinTheirCluster(t *testing.T) {
	pool := func(cluster, name string) string {
		return fmt.Sprintf(`{"name": %q, "selfLink": "https://container.googleapis.com/v1/projects/shop/zones/z-1/clusters/%s/nodePools/%[1]s"}`, name, cluster)
	}
	got := walk(t, must(folder{
		"a.json": "[" + pool("main", "db") + "," + pool("main", "db") + "," + pool("undescribed", "web") + "]", "b.json": cluster("shop", "z-1", "main"),
	}.open())).Clusters
	if pools := got["main"].GKE.Pools; len(got) != 1 || len(pools) != 1 || pools[0].Name != "db" {
		t.Errorf("%d clusters, and main has the pools %v", len(got), pools)
	}
}

func TestEventsOfTheNewerAPI(t *testing.T) {
	const event = `{"apiVersion": "events.k8s.io/v1", "kind": "Event", "metadata": {"name": "e"}, "reason": "FailedAttachVolume",
		"note": "refused", "regarding": {"kind": "Pod", "name": "p"}, "deprecatedLastTimestamp": "2026-12-01T00:00:00Z"}`
	events := walk(t, must(folder{"events.json": event}.open())).Clusters["cluster"].Events
	if len(events) != 1 || events[0].Message != "refused" || events[0].InvolvedObject.Name != "p" || events[0].LastTimestamp.Day() != 1 {
		t.Errorf("events = %v", events)
	}
}
