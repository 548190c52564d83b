package job_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/spf13/pflag"
	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/fleetaudit/fleetaudit/cmd/fleetaudit/job"
	"github.com/fleetaudit/fleetaudit/config"
	"github.com/fleetaudit/fleetaudit/internal/result"
	"github.com/fleetaudit/fleetaudit/test/fleet"
)

const family = "cloud.google.com/machine-family"

// shop is a cluster with an N2 and an N4 pool, and a database on pd-ssd that is pinned to the first.
type shop struct {
	*fleet.Cluster
	fleet    *fleet.Fleet
	old, new *fleet.Pool
	pg       *fleet.Workload
	// maybePartial leaves out the snapshot's word that its lists are whole.
	maybePartial bool
}

func newShop() *shop {
	s := &shop{fleet: fleet.New()}
	s.Cluster = s.fleet.Project("shop-prod").Cluster("main", "us-central1")
	s.StockClasses()
	s.old, s.new = s.Pool("old", "n2-standard-8", 1), s.Pool("new", "n4-standard-8", 1)
	s.pg = s.StatefulSet("shop", "pg", "pd-ssd")
	s.pg.Spec.NodeSelector = map[string]string{family: "n2"}
	s.pg.RunOn(s.old.Nodes[0])
	return s
}

// operated adds a running pod of an operator's resource, pinned to N2, with pd-ssd claims.
func (s *shop) operated(apiVersion, kind, owner, pod string, labels map[string]string, claims ...string) {
	for _, claim := range claims {
		s.Volume("shop", claim, "pd-ssd")
	}
	w := s.BarePod("shop", pod, claims...)
	w.Meta.Labels, w.Meta.OwnerReferences = labels, []metav1.OwnerReference{{APIVersion: apiVersion, Kind: kind, Name: owner, Controller: new(true)}}
	w.Spec.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{
		NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: []corev1.NodeSelectorRequirement{{Key: family, Operator: "In", Values: []string{"n2"}}}}},
	}}}
	w.RunOn(s.old.Nodes[0])
}

func object(apiVersion, kind, name, rest string) string {
	return fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata: {name: %s}\n%s\n", apiVersion, kind, name, rest)
}

func claimSpec(class string) string {
	if class != "" {
		class = ", storageClassName: " + class
	}
	return "{accessModes: [ReadWriteOnce], resources: {requests: {storage: 200Gi}}" + class + "}"
}

func statefulSet(name, class, pod string) string {
	return object("apps/v1", "StatefulSet", name, "spec: {template: {spec: {containers: [{name: app}], "+pod+"}}, "+
		"volumeClaimTemplates: [{metadata: {name: data}, spec: "+claimSpec(class)+"}]}")
}

func deployment(name, claim, pod string) string {
	return object("apps/v1", "Deployment", name, "spec: {strategy: {type: Recreate}, template: {spec: {containers: [{name: app}], "+
		"volumes: [{name: data, persistentVolumeClaim: {claimName: "+claim+"}}], "+pod+"}}}")
}

func class(name, diskType string) string {
	return object("storage.k8s.io/v1", "StorageClass", name,
		"provisioner: pd.csi.storage.gke.io\nvolumeBindingMode: WaitForFirstConsumer\nparameters: {type: "+diskType+"}")
}

func claim(name, class string) string {
	return object("v1", "PersistentVolumeClaim", name, "spec: "+claimSpec(class))
}

func annotated(manifest, annotation string) string {
	return strings.Replace(manifest, "metadata: {", "metadata: {annotations: {"+annotation+"}, ", 1)
}

// forced has Flux delete the object and make it again, where an update is refused.
func forced(manifest string) string {
	return annotated(manifest, "kustomize.toolkit.fluxcd.io/force: enabled")
}

func nodePool(name, cluster, config string) string {
	return object("container.cnrm.cloud.google.com/v1beta1", "ContainerNodePool", name,
		"spec: {location: us-central1, clusterRef: {name: "+cluster+"}, nodeConfig: {"+config+"}}")
}

func on(series string) string { return "nodeSelector: {" + family + ": " + series + "}" }

const onN2 = "{nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: " +
	family + ", operator: In, values: [n2]}]}]}}}"

func cnpg(spec string) string {
	return object("postgresql.cnpg.io/v1", "Cluster", "ledger", "spec: {"+spec+"}")
}

func kafka(pod string) string {
	return object("kafka.strimzi.io/v1", "Kafka", "bus", "spec: {kafka: {template: {pod: {"+pod+"}}}}")
}

func kafkaPool(rest string) string {
	return object("kafka.strimzi.io/v1", "KafkaNodePool", "brokers, labels: {strimzi.io/cluster: bus}",
		"spec: {replicas: 1, storage: {type: jbod, volumes: [{id: 0, type: persistent-claim, size: 10Gi, class: premium-rwo}]}, "+rest+"}")
}

func liveKafka(s *shop) {
	s.operated("core.strimzi.io/v1", "StrimziPodSet", "bus-brokers", "bus-brokers-0",
		map[string]string{"strimzi.io/cluster": "bus", "strimzi.io/pool-name": "brokers"}, "data-0-bus-brokers-0")
}

func unpin(s *shop) { s.pg.Spec.NodeSelector = nil }

// trial is a change, and all that check must say of it. Each line ends with the number of the object that it points at.
type trial struct {
	name    string
	given   func(*shop)
	objects []string
	want    []string
}

func TestCheckManifests(t *testing.T) {
	tryAll(t, []trial{
		{"the same as today", nil, list(statefulSet("pg", "pd-ssd", on("n2"))), nil},
		{"the pin goes", nil, list(class("other", "pd-ssd"), statefulSet("pg", "pd-ssd", "")),
			list("high disk-pool-incompatible PersistentVolumeClaim data-pg-0 new #2 endangers shop/data-pg-0")},
		{"the pin comes", unpin, list(statefulSet("pg", "pd-ssd", on("n2"))), list("resolved disk-pool-incompatible data-pg-0")},
		{"it was at risk already", unpin, list(statefulSet("pg", "pd-ssd", "")), nil},
		{"at risk already, and now nowhere else", unpin, list(statefulSet("pg", "pd-ssd", on("n4"))),
			list("critical disk-pool-incompatible PersistentVolumeClaim data-pg-0 new #1 endangers shop/data-pg-0 was high")},
		{"a bound claim keeps its disk, whatever its template says", nil, list(class("fast", "hyperdisk-balanced"), forced(statefulSet("pg", "fast", on("n4")))),
			list("critical disk-pool-incompatible PersistentVolumeClaim data-pg-0 new #2 endangers shop/data-pg-0")},
		{"and whatever its manifest says", func(s *shop) { s.Volume("shop", "files", "pd-ssd") },
			list(class("fast", "hyperdisk-balanced"), claim("files", "fast"), deployment("web", "files", on("n4"))), list(
				"critical disk-pool-incompatible PersistentVolumeClaim files new #3 endangers shop/files",
				"high change-refused PersistentVolumeClaim files #2 endangers shop/files")},
		{"no class means the default", nil, list(statefulSet("kv", "", "")), list("high disk-pool-incompatible StatefulSet kv new #1")},
		{"a new default class wins over the old", nil,
			list(strings.Replace(class("zz", "hyperdisk-balanced"), "zz", `zz, annotations: {storageclass.kubernetes.io/is-default-class: "true"}`, 1),
				statefulSet("kv", "", on("n4"))), nil},
		{"a class changes under a template", func(s *shop) {
			s.Class("scratch", "pd-ssd")
			s.PendingClaim("shop", "cache", "scratch", "10Gi")
			s.Job("shop", "warm", "cache").Spec.NodeSelector = map[string]string{family: "n2"}
		}, list(statefulSet("pg", "pd-ssd", on("n2")), forced(class("scratch", "hyperdisk-balanced"))),
			list("critical disk-pool-incompatible PersistentVolumeClaim cache old #2")},
		{"a disk that was not read keeps the type that its old class gave it", func(s *shop) { s.Project.Disks = nil },
			list(forced(class("pd-ssd", "hyperdisk-balanced")), statefulSet("pg", "pd-ssd", on("n4"))),
			list("critical disk-pool-incompatible PersistentVolumeClaim data-pg-0 new #2 endangers shop/data-pg-0")},
		{"a class that does not exist", nil, list(statefulSet("kv", "gp3", "")), list("high claim-unprovisionable StatefulSet kv #1")},
		{"a claim binds to the change's own volume", func(s *shop) { s.Project.Disk("legacy", "pd-ssd", 10, "us-central1-a") },
			list(object("v1", "PersistentVolume", "legacy", "spec: {storageClassName: manual, capacity: {storage: 200Gi}, accessModes: [ReadWriteOnce], "+
				"csi: {driver: pd.csi.storage.gke.io, volumeHandle: projects/shop-prod/zones/us-central1-a/disks/legacy}}"),
				object("v1", "PersistentVolumeClaim", "files", "spec: "+claimSpec("manual")), deployment("web", "files", "")),
			list("high disk-pool-incompatible PersistentVolumeClaim files new #2")},
		{"a claim that is nowhere", nil, list(deployment("web", "files", "")), list("unknown Deployment web #1")},
		{"a pod that no pool matches", nil, list(statefulSet("kv", "", "nodeSelector: {team: none}")), list("unknown StatefulSet kv #1")},
		{"an annotation cannot let a change through", nil,
			list(statefulSet("kv, annotations: {fleetaudit.dev/suppress: '*', fleetaudit.dev/suppress-reason: hurry}", "", "")),
			list("high disk-pool-incompatible StatefulSet kv new #1")},
		{"each of two copies is tried", nil, list(statefulSet("kv", "", ""), statefulSet("kv", "", on("n2")), statefulSet("kv", "", on("n4"))),
			list("critical disk-pool-incompatible StatefulSet kv new #3", "high disk-pool-incompatible StatefulSet kv new #1")},
		{"a ComputeClass gains a family", func(s *shop) {
			s.ComputeClass("db", map[string]any{"priorities": []any{map[string]any{"machineFamily": "n2"}},
				"nodePoolAutoCreation": map[string]any{"enabled": true}, "whenUnsatisfiable": "DoNotScaleUp"})
			s.pg.Spec.NodeSelector = map[string]string{"cloud.google.com/compute-class": "db"}
		}, list(class("other", "pd-ssd"), object("cloud.google.com/v1", "ComputeClass", "db",
			"spec: {priorities: [{machineFamily: n2}, {machineFamily: c4}], nodePoolAutoCreation: {enabled: true}, whenUnsatisfiable: DoNotScaleUp}")),
			list("high disk-pool-incompatible PersistentVolumeClaim data-pg-0 #2 endangers shop/data-pg-0")},
		{"each cluster is tried", func(s *shop) {
			other := s.Project.Cluster("next", "us-east1")
			other.StockClasses()
			other.Pool("c4", "c4-standard-8", 1)
		}, list(statefulSet("kv", "", "")), list("critical disk-pool-incompatible StatefulSet kv c4 #1", "high disk-pool-incompatible StatefulSet kv new #1")},
	})
}

func TestCheckBindsATemplateToAFreeVolume(t *testing.T) {
	disk := func(s *shop) { s.Project.Disk("legacy", "pd-ssd", 10, "us-central1-a") }
	volume := object("v1", "PersistentVolume", "legacy", "spec: {storageClassName: manual, capacity: {storage: 200Gi}, "+
		"accessModes: [ReadWriteOnce], csi: {driver: pd.csi.storage.gke.io, volumeHandle: projects/shop-prod/zones/us-central1-a/disks/legacy}}")
	pinned := statefulSet("kv", "manual", on("n2"))
	tryAll(t, []trial{
		{"that attaches", disk, list(volume, pinned), nil},
		{"that does not", disk, list(volume, statefulSet("kv", "manual", "")),
			list("high disk-pool-incompatible PersistentVolumeClaim data-kv-0 new #2")},
		{"with none left for a second replica", disk, list(volume, strings.Replace(pinned, "spec: {", "spec: {replicas: 2, ", 1)),
			list("high claim-unprovisionable StatefulSet kv #2")},
	})
}

func TestCheckOperators(t *testing.T) {
	livePostgres := func(s *shop) { s.operated("postgresql.cnpg.io/v1", "Cluster", "ledger", "ledger-2", nil, "ledger-2") }
	search := func(sets string) string {
		return object("elasticsearch.k8s.elastic.co/v1", "Elasticsearch", "logs", "spec: {nodeSets: ["+sets+"]}")
	}
	liveSearch := func(s *shop) {
		set := s.StatefulSet("shop", "logs-es-hot", "pd-ssd")
		set.Meta.OwnerReferences = []metav1.OwnerReference{{APIVersion: "elasticsearch.k8s.elastic.co/v1", Kind: "Elasticsearch", Name: "logs", Controller: new(true)}}
		set.RunOn(s.old.Nodes[0])
	}
	prometheus := func(spec string) string {
		return object("monitoring.coreos.com/v1", "Prometheus", "main", "spec: {"+spec+"}")
	}
	tryAll(t, []trial{
		{"a new Postgres is one finding", nil, list(cnpg("instances: 3, storage: {size: 10Gi}, walStorage: {size: 10Gi}")),
			list("high disk-pool-incompatible Cluster ledger new #1")},
		{"pinned", nil, list(cnpg("instances: 3, storage: {size: 10Gi}, affinity: {" + on("n2") + "}")), nil},
		{"only its tablespace is wrong", nil, list(class("fast", "hyperdisk-balanced"),
			cnpg("storage: {size: 10Gi}, tablespaces: [{name: Big_One, storage: {size: 10Gi, storageClass: fast}}], affinity: {"+on("n2")+"}")),
			list("critical disk-pool-incompatible Cluster ledger old #2")},
		{"a live instance as it is", livePostgres, list(cnpg("instances: 1, storage: {size: 10Gi}, affinity: " + onN2)), nil},
		{"a live instance keeps its disk", livePostgres, list(class("fast", "hyperdisk-balanced"),
			cnpg("instances: 1, storage: {size: 10Gi, storageClass: fast}, affinity: {"+on("n4")+"}")),
			list("critical disk-pool-incompatible PersistentVolumeClaim ledger-2 new #2 endangers shop/ledger-2")},
		{"a further instance gets the new class", livePostgres, list(class("fast", "hyperdisk-balanced"),
			cnpg("instances: 2, storage: {size: 10Gi, storageClass: fast}, affinity: {"+on("n2")+"}")),
			list("critical disk-pool-incompatible Cluster ledger old #2")},

		{"a new node pool", nil, list(kafka(""), kafkaPool("")), list("high disk-pool-incompatible KafkaNodePool brokers new #2")},
		{"it takes its Kafka's pin", nil, list(kafka("affinity: "+onN2), kafkaPool("")), nil},
		{"unless it has a template of its own", nil, list(kafka("affinity: "+onN2), kafkaPool("template: {pod: {}}")),
			list("high disk-pool-incompatible KafkaNodePool brokers new #2")},
		{"live brokers lose the pin", liveKafka, list(kafka(""), kafkaPool("")),
			list("high disk-pool-incompatible PersistentVolumeClaim data-0-bus-brokers-0 new #2 endangers shop/data-0-bus-brokers-0")},
		{"a pool without its Kafka", liveKafka, list(kafkaPool("")), list("unknown KafkaNodePool brokers #1")},
		{"a Kafka without its pools", liveKafka, list(kafka("")), list("unknown Kafka bus #1")},
		{"a Kafka that places them as they are", liveKafka, list(kafka("affinity: " + onN2)), nil},
		{"ZooKeeper", nil, list(object("kafka.strimzi.io/v1beta2", "Kafka", "bus",
			"spec: {kafka: {replicas: 3, storage: {type: ephemeral}}, zookeeper: {replicas: 3, storage: {type: persistent-claim, size: 10Gi}}}")),
			list("high disk-pool-incompatible Kafka bus new #1")},

		{"ECK's own claim", nil, list(search("{name: hot, count: 3}, {name: warm, count: 1}")), list("high disk-pool-incompatible Elasticsearch logs new #1")},
		{"an emptyDir in its place", nil, list(search("{name: hot, count: 3, podTemplate: {spec: {volumes: [{name: elasticsearch-data, emptyDir: {}}]}}}")), nil},
		{"a node set is renamed", liveSearch, list(search("{name: hot2, count: 1, podTemplate: {spec: {" + on("n2") + "}}}")),
			list("resolved disk-pool-incompatible data-logs-es-hot-0")},

		{"Prometheus without storage", nil, list(prometheus("replicas: 2")), nil},
		{"with", nil, list(prometheus("shards: 2, storage: {volumeClaimTemplate: {spec: " + claimSpec("") + "}}")),
			list("high disk-pool-incompatible Prometheus main new #1")},

		{"another resource that asks for storage", nil, list(object("acid.zalan.do/v1", "postgresql", "db", "spec: {volume: {size: 1Gi}}")),
			list("unknown postgresql db #1")},
		{"one that the config accepts", nil, list(object("acid.zalan.do/v1", "postgresql", "known", "spec: {volume: {size: 1Gi}}")), nil},
	})
}

func TestCheckConfigConnector(t *testing.T) {
	tryAll(t, []trial{
		{"a pool as it is", nil, list(nodePool("old", "main", "machineType: n2-standard-8")), nil},
		{"one more pool that cannot attach it", unpin, list(class("other", "pd-ssd"), nodePool("next", "main", "machineType: c4-standard-8")),
			list("high disk-pool-incompatible PersistentVolumeClaim data-pg-0 new,next #2 endangers shop/data-pg-0 was high")},
		{"with a taint", unpin, list(nodePool("next", "main", "machineType: c4-standard-8, taint: [{key: next, value: x, effect: NO_SCHEDULE}]")), nil},
		{"a boot disk that does not fit", nil, list(nodePool("next", "main", "machineType: n4-standard-8, diskType: pd-balanced")),
			list("high boot-disk-incompatible NodePool next next #1")},
		{"the only pool that it selects changes", nil, list(nodePool("spare", "main", "machineType: n4-standard-8"), nodePool("old", "main", "machineType: n4-standard-8")),
			list("high volume-stranded PersistentVolumeClaim data-pg-0 #2 endangers shop/data-pg-0")},
		{"a series that the table lacks", func(s *shop) { s.pg.Spec.NodeSelector = map[string]string{"cloud.google.com/gke-nodepool": "old"} },
			list(nodePool("old", "main", "machineType: y9-standard-8")), list("unknown PersistentVolumeClaim data-pg-0 #1")},
		{"a pool that is made again loses the taint that its spec lacks", func(s *shop) {
			s.Pool("spare", "n2-standard-8", 1, fleet.Taint("own", "x"))
			unpin(s)
		}, list(nodePool("spare", "main", "machineType: c4-standard-8")),
			list("high disk-pool-incompatible PersistentVolumeClaim data-pg-0 new,spare #1 endangers shop/data-pg-0 was high")},
		{"Local SSD that the series lacks", nil, list(nodePool("next", "main", "machineType: n4-standard-8, localSsdCount: 1")),
			list("high pool-unmovable NodePool next next #1")},
		{"a cluster out of scope", nil, list(nodePool("next", "other", "machineType: n4-standard-8")), list("unknown NodePool next #1")},
		{"a cluster that goes by another name", nil, list(nodePool("next", "prod", "machineType: n2-standard-8"),
			object("container.cnrm.cloud.google.com/v1beta1", "ContainerCluster", "prod", "spec: {resourceID: main}")), nil},
	})
}

func TestTheOfferedPatchMakesAChangePass(t *testing.T) {
	for name, manifest := range map[string]string{
		"a live StatefulSet": statefulSet("pg", "pd-ssd", ""), "a new one": statefulSet("kv", "", ""),
		"Postgres": cnpg("instances: 3, storage: {size: 10Gi}"), "a Kafka's node pool": kafkaPool(""),
		"Prometheus": object("monitoring.coreos.com/v1", "Prometheus", "main", "spec: {storage: {volumeClaimTemplate: {spec: "+claimSpec("")+"}}}"),
	} {
		t.Run(name, func(t *testing.T) {
			r, failure := newShop().check(t, list(manifest))
			if failure == nil {
				t.Fatal("it passes without a fix")
			}
			fix := r.Findings[0].Fixes[0]
			if len(fix.Commands) > 0 {
				t.Errorf("it offers %q, which the manifest would undo", fix.Commands)
			}
			original, err := yaml.YAMLToJSON([]byte(manifest))
			patch, err2 := yaml.YAMLToJSON([]byte(fix.YAML))
			patched, err3 := jsonpatch.MergePatch(original, patch)
			if err := errors.Join(err, err2, err3); err != nil {
				t.Fatal(err)
			}
			if _, failure := newShop().check(t, list(string(patched))); failure != nil {
				t.Errorf("with the patch: %v", failure)
			}
		})
	}
}

func list(items ...string) []string { return items }

func tryAll(t *testing.T, trials []trial) {
	t.Helper()
	for _, each := range trials {
		t.Run(each.name, func(t *testing.T) {
			s := newShop()
			if each.given != nil {
				each.given(s)
			}
			r, err := s.check(t, each.objects)
			starts, line := []int{}, 1
			for _, text := range each.objects {
				starts, line = append(starts, line), line+strings.Count(text, "\n")+1
			}
			wantSaid(t, r, err, each.want, func(o result.Origin) string { return fmt.Sprint("#", slices.Index(starts, o.Line)+1) })
		})
	}
}

func wantSaid(t *testing.T, r *result.Result, err error, want []string, number func(result.Origin) string) {
	t.Helper()
	got, fails := said(r, number)
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("check says (-want +got):\n%s\n%+v", diff, r.Change.Unknown)
	}
	if errors.Is(err, job.ErrFailOn) != fails || r.Change.Passed == fails {
		t.Errorf("error = %v, passed = %t", err, r.Change.Passed)
	}
}

// said lists what is high or worse, what is unknown, and what is resolved.
func said(r *result.Result, number func(result.Origin) string) (lines []string, fails bool) {
	for _, f := range r.Findings {
		if !f.Severity.AtLeast(result.High) {
			continue
		}
		line := fmt.Sprintln(f.Severity, f.Check, f.Kind, f.Name, strings.Join(f.NodePools, ","), number(f.Origin))
		if len(f.Endangers) > 0 {
			line += "endangers " + strings.Join(f.Endangers, ",")
		}
		if f.Was != "" {
			line += " was " + string(f.Was)
		}
		if len(f.Fixes) == 0 {
			line += " with no fix"
		}
		lines = append(lines, strings.Join(strings.Fields(line), " "))
	}
	for _, u := range r.Change.Unknown {
		if u.Kind != "StorageClass" {
			lines = append(lines, "unknown "+u.Kind+" "+u.Name+" "+number(u.Origin))
		}
	}
	fails = len(lines) > 0
	for _, f := range r.Resolved {
		if f.Severity.AtLeast(result.High) {
			lines = append(lines, "resolved "+f.Check+" "+f.Name)
		}
	}
	return lines, fails
}

func (s *shop) check(t *testing.T, objects []string) (*result.Result, error) {
	t.Helper()
	return s.checkInput(t, strings.Join(objects, "---\n"), job.ChangeFlags{Files: list("-")}, "--namespace", "shop")
}

func (s *shop) checkInput(t *testing.T, stdin string, change job.ChangeFlags, args ...string) (*result.Result, error) {
	t.Helper()
	dir := t.TempDir()
	settings := filepath.Join(t.TempDir(), "fleetaudit.yaml")
	flags := pflag.NewFlagSet("check", pflag.ContinueOnError)
	config.AddFlags(flags)
	files := s.fleet.Files()
	if s.maybePartial {
		delete(files, "snapshot.json")
	}
	if err := errors.Join(
		os.CopyFS(dir, files),
		os.WriteFile(settings, []byte(`suppressions: [{check: unknown, name: known, reason: pinned}]`), 0o600),
		flags.Parse(append(args, "--snapshot", dir, "--format", "json", "--config", settings)),
	); err != nil {
		t.Fatal(err)
	}
	cfg, err := config.Load(flags)
	if err != nil {
		t.Fatal(err)
	}
	var out bytes.Buffer
	env := job.Env{Stdin: strings.NewReader(stdin), Stdout: &out, Stderr: io.Discard}
	failure := job.Check(t.Context(), cfg, env, change)
	r := &result.Result{}
	if err := json.Unmarshal(out.Bytes(), r); err != nil {
		t.Fatalf("%v, after %v", err, failure)
	}
	return r, failure
}
