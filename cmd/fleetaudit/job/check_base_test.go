package job_test

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleetaudit/fleetaudit/cmd/fleetaudit/job"
	"github.com/fleetaudit/fleetaudit/internal/result"
)

const notes = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: notes}\n"

func scaled(manifest string, replicas int) string {
	return strings.Replace(manifest, "spec: {", "spec: {replicas: "+strconv.Itoa(replicas)+", ", 1)
}

func (s *shop) set() *appsv1.StatefulSetSpec { return &s.pg.Object.(*appsv1.StatefulSet).Spec }

func withFiles(s *shop) {
	s.Volume("shop", "files", "pd-ssd")
	s.Deployment("shop", "web", "files").Spec.NodeSelector = map[string]string{family: "n2"}
}

// mounting has the workload's container mount a volume.
func mounting(manifest, volume string) string {
	return strings.Replace(manifest, "{name: app}", "{name: app, volumeMounts: [{name: "+volume+", mountPath: /data}]}", 1)
}

func autoscaler(kind, name string, least, most int) string {
	return object("autoscaling/v2", "HorizontalPodAutoscaler", name,
		fmt.Sprintf("spec: {scaleTargetRef: {kind: %s, name: %s}, minReplicas: %d, maxReplicas: %d}", kind, name, least, most))
}

func scaledObject(bounds string) string {
	return object("keda.sh/v1alpha1", "ScaledObject", "web", "spec: {scaleTargetRef: {name: web}, "+bounds+"}")
}

func exposed(severity, claim, rest string) string {
	return severity + " disk-pool-incompatible PersistentVolumeClaim " + claim + " new #1 endangers shop/" + claim + rest
}

func TestAnOldFindingHidesNoNewOne(t *testing.T) {
	backup := func(s *shop) { s.CronJob("shop", "backup", "data-pg-0") }
	shared := func(replicas int32) func(*shop) {
		return func(s *shop) {
			s.Pool("more", "n2-standard-8", 2)
			s.Volume("shop", "files", "pd-ssd")
			web := s.Deployment("shop", "web", "files")
			web.Spec.NodeSelector, web.Object.(*appsv1.Deployment).Spec.Replicas = map[string]string{family: "n2"}, &replicas
		}
	}
	web, contended := deployment("web", "files", on("n2")), "high volume-contended PersistentVolumeClaim files #1 endangers shop/files"
	tryAll(t, []trial{
		{"the pin goes beside an unpinned backup", backup, list(statefulSet("pg", "pd-ssd", "")), list(exposed("high", "data-pg-0", " was high"))},
		{"it stays", backup, list(statefulSet("pg", "pd-ssd", on("n2"))), nil},
		{"a scale-up onto a claim that was left", func(s *shop) {
			s.Volume("shop", "data-pg-1", "hyperdisk-balanced")
		}, list(scaled(statefulSet("pg", "pd-ssd", on("n2")), 2)),
			list("critical disk-pool-incompatible PersistentVolumeClaim data-pg-1 old #1 endangers shop/data-pg-1 was critical")},
		{"from nothing", func(s *shop) { unpin(s); s.set().Replicas = new(int32(0)) },
			list(scaled(statefulSet("pg", "pd-ssd", ""), 1)), list(exposed("high", "data-pg-0", " was high"))},
		{"to nothing", unpin, list(scaled(statefulSet("pg", "pd-ssd", ""), 0)), nil},
		{"a second replica on one disk", shared(1), list(scaled(web, 2)), list(contended)},
		{"a third", shared(2), list(scaled(web, 3)), list(contended + " was high")},
		{"a rolling update to another pool", func(s *shop) {
			shared(1)(s)
			s.Pool("next", "c3-standard-8", 1)
			s.Volume("shop", "logs", "pd-ssd")
			api := s.Deployment("shop", "api", "logs").Rolling()
			api.Spec.NodeSelector = s.pg.Spec.NodeSelector
			api.RunOn(s.old.Nodes[0])
		}, list(strings.Replace(deployment("api", "logs", on("c3")), "type: Recreate", "", 1)),
			list("high volume-contended PersistentVolumeClaim logs #1 endangers shop/logs was medium")},
		{"an autoscaler adds it", shared(1), list(autoscaler("Deployment", "web", 2, 5)), list(contended)},
		{"whatever the workload says", shared(1), list(autoscaler("Deployment", "web", 2, 5), scaled(web, 1)), list(contended)},
		{"it has added it already", shared(2), list(autoscaler("Deployment", "web", 2, 5), web), nil},
		{"it leaves alone what has no replica", shared(0), list(autoscaler("Deployment", "web", 2, 5)), nil},
		{"KEDA does not", shared(0), list(scaledObject("minReplicaCount: 2")), list(contended)},
		{"unless it is paused", shared(0), list(annotated(scaledObject("minReplicaCount: 2"), `autoscaling.keda.sh/paused-replicas: "0"`)), nil},
		{"or may idle", shared(0), list(scaledObject("minReplicaCount: 2, idleReplicaCount: 0")), nil},
		{"it is paused at two", shared(1), list(annotated(scaledObject(""), `autoscaling.keda.sh/paused-replicas: "2"`)), list(contended)},
		{"it scales a namesake of another API", shared(1), list(autoscaler("Deployment, apiVersion: example.com/v1", "web", 2, 5)), nil},
		{"a backup of a claim that a new replica makes", func(s *shop) { s.Pool("more", "n2-standard-8", 2) },
			list(scaled(statefulSet("pg", "pd-ssd", on("n2")), 2), object("batch/v1", "CronJob", "backup", "spec: {jobTemplate: {spec: {template: {spec: "+
				"{containers: [{name: app}], volumes: [{name: data, persistentVolumeClaim: {claimName: data-pg-1}}], "+on("n2")+"}}}}}")),
			list("high volume-contended PersistentVolumeClaim data-pg-1 #1")},
		{"a scale-up onto a claim that cannot be made", func(s *shop) {
			s.PendingClaim("shop", "files", "gone", "10Gi")
			web := s.Deployment("shop", "web", "files")
			web.Spec.NodeSelector, web.Object.(*appsv1.Deployment).Spec.Replicas = map[string]string{family: "n2"}, new(int32(0))
		}, list(class("other", "pd-ssd"), scaled(web, 1)), list("high claim-unprovisionable PersistentVolumeClaim files #2 was high")},
		{"one fewer", shared(3), list(scaled(web, 2)), nil},
		{"the pin goes from a template that is wrong already", func(s *shop) {
			kv := s.StatefulSet("shop", "kv", "pd-ssd")
			kv.Volumes[0].Replace("hyperdisk-balanced", s.fleet.Now)
			kv.Spec.NodeSelector = map[string]string{family: "n4"}
		}, list(statefulSet("kv", "pd-ssd", "")), list("high disk-pool-incompatible PersistentVolumeClaim data-kv-0 old #1 endangers shop/data-kv-0")},
		{"a pin that no disk of the template attaches under", func(s *shop) {
			s.Pool("both", "c3-standard-8", 1)
			kv := s.StatefulSet("shop", "kv", "hyperdisk-balanced")
			s.Class("slow", "pd-balanced")
			kv.Spec.NodeSelector = map[string]string{family: "c3"}
			kv.Object.(*appsv1.StatefulSet).Spec.VolumeClaimTemplates[0].Spec.StorageClassName = new("slow")
		}, list(statefulSet("kv", "slow", on("n4"))), list("high claim-template-incompatible StatefulSet kv new #1")},
	})
}

func TestAPodIsPinnedByItsNodeName(t *testing.T) {
	for pool, want := range map[string]int{"old": 0, "new": 1} {
		s := newShop()
		s.Volume("shop", "files", "pd-ssd")
		node := map[string]string{"old": s.old.Nodes[0].Object.Name, "new": s.new.Nodes[0].Object.Name}[pool]
		r, _ := s.check(t, list(object("v1", "Pod", "debug",
			"spec: {nodeName: "+node+", containers: [{name: app}], volumes: [{name: data, persistentVolumeClaim: {claimName: files}}]}")))
		if len(r.Findings) != want || len(r.Change.Unknown) > 0 {
			t.Errorf("on pool %s: %+v, %+v", pool, r.Findings, r.Change.Unknown)
		}
	}
}

func TestANewClaimThatMustMoveIsMedium(t *testing.T) {
	for name, want := range map[string]string{"kv": "claim-must-move medium", "pg": ""} {
		r, _ := newShop().checkInput(t, statefulSet(name, "pd-ssd", on("n2")), job.ChangeFlags{Files: list("-")},
			"--namespace", "shop", "--target", "n4", "--fail-on", "medium")
		var got string
		for _, f := range r.Findings {
			got += f.Check + " " + string(f.Severity)
		}
		if got != want || r.Change.Passed != (want == "") {
			t.Errorf("%s: %q, passed: %t", name, got, r.Change.Passed)
		}
	}
}

// tree is the files of a repository before and after a change. The folders are base and head.
type tree map[string]string

func (s *shop) checkTree(t *testing.T, files tree, below string, args ...string) ([]string, *result.Result) {
	t.Helper()
	dir, fsys := t.TempDir(), fstest.MapFS{}
	for name, text := range files {
		fsys[name] = &fstest.MapFile{Data: []byte(text)}
	}
	if err := os.CopyFS(dir, fsys); err != nil {
		t.Fatal(err)
	}
	r, err := s.checkInput(t, "", job.ChangeFlags{Base: list(dir + "/base" + below), Files: list(dir + "/head" + below)}, args...)
	got, fails := said(r, func(o result.Origin) string {
		return "#" + strings.TrimSuffix(strings.TrimPrefix(o.File, dir+"/"), "/all.yaml")
	})
	if errors.Is(err, job.ErrFailOn) != fails {
		t.Errorf("error = %v", err)
	}
	return got, r
}

func TestCheckAgainstABase(t *testing.T) {
	pg, files, web := statefulSet("pg", "pd-ssd", on("n2")), claim("files", "pd-ssd"), deployment("web", "files", on("n2"))
	retained := func(s *shop) {
		withFiles(s)
		s.Volume("shop", "kept", "pd-ssd").PV.Spec.PersistentVolumeReclaimPolicy = corev1.PersistentVolumeReclaimRetain
	}
	mounted := func(s *shop) {
		retained(s)
		s.Deployment("shop", "db", "kept").Spec.NodeSelector = s.pg.Spec.NodeSelector
	}
	abandoned := func(claim, side string) []string {
		return list("high volume-abandoned PersistentVolumeClaim " + claim + " #" + side + " endangers shop/" + claim)
	}
	lost := func(claim string) []string { return list(destroyed(claim, "base")) }
	retention := func(policy string) string {
		return strings.Replace(pg, "spec: {", "spec: {persistentVolumeClaimRetentionPolicy: {"+policy+": Delete}, ", 1)
	}
	flux := func(values string) string {
		return object("helm.toolkit.fluxcd.io/v2", "HelmRelease", "pg", "spec: {values: {"+values+"}}")
	}
	argo := func(values string) string {
		return object("argoproj.io/v1alpha1", "Application", "pg", `spec: {source: {helm: {values: "`+values+`"}}}`)
	}
	space := func(labels string) string { return object("v1", "Namespace", "shop, labels: {"+labels+"}", "") }
	synced := func(options string) string { return annotated(files, "argocd.argoproj.io/sync-options: '"+options+"'") }
	sized := func(size string) string { return strings.Replace(files, "200Gi", size, 1) }
	withInit := statefulSet("pg", "pd-ssd", on("n2")+", initContainers: [{name: chown, volumeMounts: [{name: data, mountPath: /data}]}]")
	withVolume := func(volume string) string {
		return strings.Replace(web, "{name: data, persistentVolumeClaim: {claimName: files}}", volume, 1)
	}
	rabbit := object("rabbitmq.com/v1beta1", "RabbitmqCluster", "queue", "spec: {replicas: 3}")
	for _, test := range []struct {
		name       string
		given      func(*shop)
		base, head []string
		want       []string
	}{
		{"nothing changes", withFiles, list(pg, files, web), list(web, files, pg), nil},
		{"a claim goes", withFiles, list(files, web), nil, lost("files")},
		{"Helm keeps it", withFiles, list(annotated(files, "helm.sh/resource-policy: keep")), nil, nil},
		{"Argo CD keeps it", withFiles, list(annotated(files, "argocd.argoproj.io/sync-options: Prune=false")), nil, nil},
		{"its disk is retained", retained, list(claim("kept", "pd-ssd")), nil, nil},
		{"while it is mounted", mounted, list(claim("kept", "pd-ssd")), nil, abandoned("kept", "base")},
		{"Argo CD would force an update", withFiles, list(files), list(synced("Force=true")), nil},
		{"Argo CD replaces it at every sync", withFiles, list(files), list(synced("Force=true,Replace=true")), list(destroyed("files", "head"))},
		{"it is replaced by force", withFiles, list(files), list(forced(claim("files", "premium-rwo"))), list(destroyed("files", "head"))},
		{"a namespace goes", nil, list(space("")), nil, lost("data-pg-0")},
		{"with what the change adds to it", func(s *shop) {
			s.pg.Volumes[0].PV.Spec.PersistentVolumeReclaimPolicy = corev1.PersistentVolumeReclaimRetain
		}, list(space("")), list(deployment("web", "data-pg-0", on("n2"))), nil},
		{"the last workload of a claim that is wrong already", func(s *shop) {
			s.PendingClaim("shop", "files", "gone", "10Gi")
			s.Deployment("shop", "web", "files")
		}, list(web), nil, nil},
		{"a StatefulSet goes", nil, list(pg), nil, nil},
		{"with its claims", func(s *shop) {
			s.set().PersistentVolumeClaimRetentionPolicy = &appsv1.StatefulSetPersistentVolumeClaimRetentionPolicy{WhenDeleted: "Delete"}
		}, list(retention("whenDeleted")), nil, lost("data-pg-0")},
		{"it scales down", nil, list(pg), list(scaled(pg, 0)), nil},
		{"and deletes its claims", nil, list(pg), list(scaled(retention("whenScaled"), 0)), list(destroyed("data-pg-0", "head"))},
		{"as an autoscaler can make it", func(s *shop) {
			s.set().Replicas, s.set().PersistentVolumeClaimRetentionPolicy = new(int32(2)), &appsv1.StatefulSetPersistentVolumeClaimRetentionPolicy{WhenScaled: "Delete"}
			s.Volume("shop", "data-pg-1", "pd-ssd")
		}, nil, list(autoscaler("StatefulSet", "pg", 1, 1)), list(destroyed("data-pg-1", "head"))},
		{"a mount goes", nil, list(mounting(pg, "data")), list(pg), abandoned("data-pg-0", "head")},
		{"while an init container keeps its own", nil, list(mounting(withInit, "data")), list(withInit), abandoned("data-pg-0", "head")},
		{"a hostPath takes its path", nil, list(mounting(pg, "data")),
			list(strings.Replace(mounting(statefulSet("pg", "pd-ssd", on("n2")+", volumes: [{name: tmp, hostPath: {path: /tmp}}]"), "tmp"), "/data}", "/data/}", 1)),
			abandoned("data-pg-0", "head")},
		{"behind a byte order mark", withFiles, list(files, web), list(web, "\uFEFF"+files), nil},
		{"it comes", nil, list(pg), list(mounting(pg, "data")), nil},
		{"it goes with its volume", withFiles, list(mounting(web, "data")), list(withVolume("")), nil},
		{"the volume is renamed", withFiles, list(mounting(web, "data")),
			list(mounting(withVolume("{name: files, persistentVolumeClaim: {claimName: files}}"), "files")), nil},
		{"it becomes an emptyDir", func(s *shop) {
			s.Volume("shop", "files", "pd-ssd")
			s.Deployment("shop", "web", "files").Spec.Volumes[0].Name = "data"
		}, nil, list(withVolume("{name: data, emptyDir: {}}")), abandoned("files", "head")},
		{"an emptyDir takes its path", nil, list(mounting(pg, "data")),
			list(mounting(statefulSet("pg", "pd-ssd", on("n2")+", volumes: [{name: tmp, emptyDir: {}}]"), "tmp")), abandoned("data-pg-0", "head")},
		{"an operator's resource owns its claims", func(s *shop) {
			s.Volume("shop", "ledger-1", "pd-ssd").Claim.OwnerReferences = []metav1.OwnerReference{{APIVersion: "postgresql.cnpg.io/v1", Kind: "Cluster", Name: "ledger"}}
		}, list(cnpg("instances: 1")), nil, lost("ledger-1")},
		{"it is renamed", nil, list(pg), list(statefulSet("db", "pd-ssd", on("n2"))), abandoned("data-pg-0", "head")},
		{"it moves to another namespace", nil, list(pg), list(statefulSet("pg, namespace: db", "pd-ssd", on("n2"))), abandoned("data-pg-0", "head")},
		{"a Deployment is, and keeps its claim", withFiles, list(files, web), list(files, deployment("www", "files", on("n2"))), nil},
		{"its claim is", withFiles, list(web), list(claim("new", "pd-ssd"), deployment("web", "new", on("n2"))), abandoned("files", "head")},
		{"to a clone", withFiles, list(web), list(deployment("web", "new", on("n2")),
			strings.Replace(claim("new", "pd-ssd"), "spec: {", "spec: {dataSource: {kind: PersistentVolumeClaim, name: files}, ", 1)), nil},
		{"a template is edited, which resolves nothing", unpin, list(pg), list(statefulSet("pg", "premium-rwo", on("n2"))),
			list("high change-refused StatefulSet pg #head")},
		{"a claim shrinks", withFiles, list(files), list(sized("100Gi")),
			list("high change-refused PersistentVolumeClaim files #head endangers shop/files")},
		{"it grows", withFiles, list(files), list(sized("300Gi")), nil},
		{"a namespace loses its label", func(s *shop) {
			unpin(s)
			s.ComputeClass("db", map[string]any{"priorities": []any{map[string]any{"machineFamily": "n2"}},
				"nodePoolAutoCreation": map[string]any{"enabled": true}, "whenUnsatisfiable": "DoNotScaleUp"})
			s.Namespace("shop").Labels = map[string]string{"cloud.google.com/default-compute-class": "db"}
		}, list(space("cloud.google.com/default-compute-class: db")), list(space("")),
			list("high disk-pool-incompatible PersistentVolumeClaim data-pg-0 new #head endangers shop/data-pg-0")},
		{"a release's image", nil, list(flux(on("n2") + ", tag: a")), list(flux(on("n2") + ", tag: b")), nil},
		{"its pin goes", nil, list(flux(on("n2"))), list(flux("")), list("unknown HelmRelease pg #head")},
		{"an application's class", nil, list(argo("a: b")), list(argo("storageClass: x")), list("unknown Application pg #head")},
		{"what is not judged does not change", nil, list(rabbit), list(rabbit), nil},
	} {
		t.Run(test.name, func(t *testing.T) {
			s := newShop()
			if test.given != nil {
				test.given(s)
			}
			got, r := s.checkTree(t, tree{
				"base/all.yaml": strings.Join(append(test.base, notes), "---\n"), "head/all.yaml": strings.Join(append(test.head, notes), "---\n"),
			}, "", "--namespace", "shop")
			if diff := cmp.Diff(test.want, got, cmpopts.EquateEmpty()); diff != "" {
				t.Errorf("check says (-want +got):\n%s\n%+v", diff, r.Change.Unknown)
			}
		})
	}
}

func TestNothingPassesWhereTheClaimsWereNotRead(t *testing.T) {
	s := newShop()
	s.Remove(s.pg.Volumes[0].Claim)
	s.maybePartial = true
	_, r := s.checkTree(t, tree{"base/all.yaml": object("v1", "Namespace", "shop", "") + "---\n" + notes, "head/all.yaml": notes}, "")
	if unknown := r.Change.Unknown; r.Change.Passed || len(unknown) != 1 || !strings.Contains(unknown[0].Reason, "persistentvolumeclaims were not read") {
		t.Errorf("deleting the namespace: passed = %t, not judged = %+v", r.Change.Passed, unknown)
	}
}

func TestCheckAMonorepo(t *testing.T) {
	s := newShop()
	for _, name := range list("next", "third") {
		other := s.Project.Cluster(name, "us-central1")
		other.StockClasses()
		other.Pool("old", "n2-standard-8", 1)
		other.Pool("new", "n4-standard-8", 1)
	}
	pinned, unpinned := statefulSet("kv", "", on("n2")), statefulSet("kv", "", "")
	got, r := s.checkTree(t, tree{
		"base/main/all.yaml": claim("data-pg-0", "pd-ssd"), "head/README.md": "Rendered.",
		"head/main/all.yaml": unpinned, "head/next/all.yaml": pinned, "head/typo/all.yaml": pinned + "---\n" + claim("a", ""),
		// The claim is still declared, but for another cluster.
		"head/third/all.yaml": claim("data-pg-0", "standard-rwo"),
	}, "/{cluster}", "--namespace", "shop")
	want := list(destroyed("data-pg-0", "base/main"), "high disk-pool-incompatible StatefulSet kv new #head/main", "unknown Cluster typo #head/typo")
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("check says (-want +got):\n%s\n%+v", diff, r.Change.Unknown)
	}
	r, _ = s.check(t, list(unpinned))
	if len(r.Findings) != 1 || len(r.Findings[0].Clusters) != 3 || len(r.Findings[0].Fixes) == 0 {
		t.Errorf("one object in three clusters gives %+v", r.Findings)
	}
}

func TestInputThatWasNotJudgedDoesNotPass(t *testing.T) {
	pg, listing := statefulSet("pg", "pd-ssd", ""), "resources: [pg.yaml]"
	live := claim("data-pg-0, namespace: shop", "pd-ssd")
	for name, test := range map[string]struct {
		files tree
		below string
		want  string
	}{
		"a chart without its namespace": {tree{"base/all.yaml": notes, "head/all.yaml": pg}, "", "unknown StatefulSet pg #head"},
		"what a kustomization lists": {
			tree{"base/kustomization.yaml": "resources: []", "head/kustomization.yaml": listing, "head/pg.yaml": statefulSet("kv", "", "")},
			"/kustomization.yaml", "high disk-pool-incompatible StatefulSet kv new #head/pg.yaml",
		},
		"what it no longer lists": {
			tree{"base/kustomization.yaml": listing, "base/pg.yaml": notes, "head/kustomization.yaml": "resources: []", "head/pg.yaml": notes},
			"", "unknown Kustomization kustomization.yaml #head/kustomization.yaml",
		},
		"a claim that one of two environments drops": {
			tree{"base/prod/all.yaml": live, "base/test/all.yaml": live, "head/test/all.yaml": live}, "", destroyed("data-pg-0", "base/prod"),
		},
		"Helm's lines for a chart from a registry": {
			tree{"base/all.yaml": notes, "head/all.yaml": "Pulled: example.com/kv:1.0.0\nDigest: sha256:0f\n---\n" + statefulSet("kv", "", "")},
			"/all.yaml", "high disk-pool-incompatible StatefulSet kv new #head",
		},
	} {
		if got, _ := newShop().checkTree(t, test.files, test.below); !cmp.Equal(got, list(test.want)) {
			t.Errorf("%s: check says %q, want %q", name, got, test.want)
		}
	}
}

func TestTheFixIsForTheWorkloadThatTheChangeExposes(t *testing.T) {
	s := newShop()
	s.CronJob("shop", "backup", "data-pg-0")
	r, _ := s.check(t, list(statefulSet("pg", "pd-ssd", "")))
	if f := r.Findings[0]; f.Workload != "StatefulSet/pg" || !strings.HasPrefix(f.Fixes[0].Title, "Pin StatefulSet/pg") {
		t.Errorf("the finding is about %s, and its first fix is %q", f.Workload, f.Fixes[0].Title)
	}
}

func TestWhatCannotBeEdited(t *testing.T) {
	job := func(pod string) string {
		return object("batch/v1", "Job", "load", "spec: {template: {spec: {containers: [{name: app}], "+pod+"}}}")
	}
	loading := func(s *shop) { s.Job("shop", "load").Spec.NodeSelector = map[string]string{family: "n2"} }
	debugging := func(s *shop) {
		s.BarePod("shop", "debug").Spec.NodeSelector = map[string]string{family: "n2", "added": "by-admission"}
	}
	pod := func(spec string) string {
		return object("v1", "Pod", "debug", "spec: {containers: [{name: app}], "+spec+"}")
	}
	named := func(s *shop) { s.Volume("shop", "files", "pd-ssd").PV.Name = "files" }
	tryAll(t, []trial{
		{"a Job as it is", loading, list(job(on("n2"))), nil},
		{"its placement", loading, list(job(on("n4"))), list("high change-refused Job load #1")},
		{"a hook's", loading, list(annotated(job(on("n4")), "helm.sh/hook: pre-upgrade")), nil},
		{"a Pod as it is", debugging, list(pod(on("n2"))), nil},
		{"a Pod's placement", debugging, list(pod(on("n4"))), list("high change-refused Pod debug #1")},
		{"a class's type", nil, list(class("pd-ssd", "hyperdisk-balanced")), list("high change-refused StorageClass pd-ssd #1")},
		{"a volume's disk", named, list(object("v1", "PersistentVolume", "files", "spec: {capacity: {storage: 200Gi}, accessModes: [ReadWriteOnce], "+
			"csi: {driver: pd.csi.storage.gke.io, volumeHandle: projects/shop-prod/zones/us-central1-a/disks/other}}")),
			list("high change-refused PersistentVolume files #1")},
	})
}
