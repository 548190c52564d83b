//go:build integration

package proof

import (
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	compute "google.golang.org/api/compute/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/fleetaudit/fleetaudit/audit"
	"github.com/fleetaudit/fleetaudit/move"
	"github.com/fleetaudit/fleetaudit/test/fleet"
)

// story is one workload, in a namespace of the story's name, and what is done with it.
type story struct {
	name  string
	build builder
	pods  int
	play  func(m *mover)
	// unneeded, if set, is asked when the story's turn comes.
	unneeded func() bool
}

// playStories plays so many at a time on one control plane. The N4 pool has a taint, as a careful team's has.
func playStories(t *testing.T, atOnce int, stories []story) {
	r := newRig()
	r.setUp(t, stories)
	r.play(t, atOnce, stories)
}

func (r *rig) setUp(t testing.TB, stories []story) {
	both, nodes := fleet.Zones(zones[0], zones[1]), 1+len(stories)/14
	r.cluster.Pool("old", "n2-standard-32", nodes, both, fleet.Label("team", "red"))
	r.cluster.Pool("new", "n4-standard-32", nodes, both, fleet.Label("team", "red"), fleet.Taint("moved", "yes"))
	for _, each := range stories {
		each.build(r.cluster, each.name)
	}
	for _, disk := range r.cloud.project.Disks {
		if strings.HasPrefix(disk.Name, "pvc-") {
			disk.Labels = map[string]string{"cost-center": "orders"}
			disk.ResourcePolicies = []string{"https://www.googleapis.com/compute/v1/projects/shop/regions/us-central1/resourcePolicies/daily"}
		}
	}
	r.start(t)
}

func (r *rig) play(t *testing.T, atOnce int, stories []story) {
	var playing sync.WaitGroup
	turns := make(chan struct{}, atOnce)
	for _, each := range stories {
		turns <- struct{}{}
		if each.unneeded != nil && each.unneeded() {
			<-turns
			continue
		}
		playing.Go(func() {
			defer func() { <-turns }()
			t.Run(each.name, func(t *testing.T) {
				m := &mover{rig: r, t: t, namespace: each.name}
				t.Cleanup(func() {
					if t.Failed() {
						t.Logf("the failed calls: %q\n%s", m.failed[max(len(m.failed)-3, 0):], m.said[max(len(m.said)-3000, 0):])
					}
				})
				m.begin(each.pods)
				each.play(m)
			})
		})
	}
	playing.Wait()
}

// database builds a StatefulSet whose budget lets one replica go at a time.
func database(replicas int32, edits ...func(*appsv1.StatefulSetSpec)) builder {
	return func(c *fleet.Cluster, namespace string) {
		// With a class of its own, each story's move has to create the new one.
		c.Class(namespace, "pd-ssd").Parameters["labels"] = "story=" + namespace
		w := c.StatefulSet(namespace, "app", "pd-ssd")
		set, volumes := w.Object.(*appsv1.StatefulSet), w.Volumes
		set.Spec.Replicas, set.Spec.VolumeClaimTemplates[0].Spec.StorageClassName = &replicas, &namespace
		for _, edit := range edits {
			edit(&set.Spec)
		}
		for _, template := range set.Spec.VolumeClaimTemplates {
			for i := range int(replicas) {
				if claim := template.Name + "-app-" + strconv.Itoa(i); claim != "data-app-0" {
					volumes = append(volumes, c.Volume(namespace, claim, "pd-ssd"))
				}
			}
		}
		for _, v := range volumes {
			v.Claim.Labels, v.Claim.Spec.StorageClassName, v.PV.Spec.StorageClassName = map[string]string{"backup": "nightly"}, &namespace, namespace
		}
		if replicas > 1 {
			c.Add(&policyv1.PodDisruptionBudget{
				TypeMeta:   metav1.TypeMeta{APIVersion: "policy/v1", Kind: "PodDisruptionBudget"},
				ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "app"},
				Spec:       policyv1.PodDisruptionBudgetSpec{Selector: set.Spec.Selector, MaxUnavailable: new(intstr.FromInt32(1))},
			})
		}
	}
}

func pinned(spec *appsv1.StatefulSetSpec) {
	spec.Template.Spec.NodeSelector = map[string]string{"cloud.google.com/gke-nodepool": "old", "team": "red"}
}

// unpinned lets the pods onto the new pool, where their old disks do not attach.
func unpinned(spec *appsv1.StatefulSetSpec) { spec.Template.Spec.Tolerations = tolerateAll }

var tolerateAll = []corev1.Toleration{{Operator: corev1.TolerationOpExists}}

func withLog(spec *appsv1.StatefulSetSpec) {
	log := *spec.VolumeClaimTemplates[0].DeepCopy()
	log.Name = "log"
	spec.VolumeClaimTemplates = append(spec.VolumeClaimTemplates, log)
}

func deletesAllClaims(spec *appsv1.StatefulSetSpec) {
	const remove = appsv1.DeletePersistentVolumeClaimRetentionPolicyType
	spec.PersistentVolumeClaimRetentionPolicy = &appsv1.StatefulSetPersistentVolumeClaimRetentionPolicy{WhenScaled: remove, WhenDeleted: remove}
}

func webApp(options ...fleet.VolumeOption) builder {
	return func(c *fleet.Cluster, namespace string) {
		key := "projects/shop/locations/us-central1/keyRings/disks/cryptoKeys/main/cryptoKeyVersions/1"
		c.Volume(namespace, "data", "pd-balanced", options...).Disk.DiskEncryptionKey = &compute.CustomerEncryptionKey{KmsKeyName: key}
		app := c.Deployment(namespace, "app", "data")
		app.Spec.Tolerations = tolerateAll
		c.Remove(app.ReplicaSet) // The real controller makes its own.
	}
}

func idleClaim(c *fleet.Cluster, namespace string) {
	c.Volume(namespace, "data", "pd-ssd", fleet.Size(1))
}

func TestTheRunbookMovesAndComesBack(t *testing.T) {
	playStories(t, 10, []story{
		{name: "budget", build: database(3, pinned), pods: 3, play: threeReplicas},
		{name: "second-try", build: database(1, unpinned, deletesAllClaims), pods: 1, play: secondTry},
		{name: "regional-keyed", build: webApp(fleet.Regional(zones[0], zones[1])), pods: 1, play: writtenInBetween},
		{name: "refusals", build: database(2, pinned), pods: 2, play: refusals},
		{name: "idle", build: idleClaim, pods: 0, play: thereAndBack},
		{name: "gaps-resumed", build: database(2, pinned), pods: 2, play: betweenTwo("move")},
		{name: "gaps-undone", build: database(2, pinned), pods: 2, play: betweenTwo("rollback")},
		{name: "by-hand", build: database(2, pinned), pods: 2, play: throughBash},
		{name: "other-zone", build: inTwoZones, pods: 0, play: toOneZone},
	})
}

func TestTheRunbookInRarerStates(t *testing.T) {
	playStories(t, 10, inSlice([]story{
		{name: "half-moved", build: database(2, unpinned, deletesAllClaims, withLog), pods: 2, play: halfMoved},
		{name: "broken", build: database(3, unpinned, noPartition), pods: 3, play: brokenReplica},
		{name: "broken-alone", build: database(1, unpinned), pods: 1, play: brokenAlone},
		{name: "turn-round", build: database(2, pinned, parallel, onDelete), pods: 2, play: turnRound},
		{name: "printed-again", build: database(2, pinned), pods: 2, play: printedAgain},
		{name: "own-terms", build: database(2, ownTerms, unpinned), pods: 2, play: thereAndBack},
		{name: "scaled-down", build: database(3, pinned), pods: 3, play: scaledDown},
		{name: "in-tree", build: statefulSet(pinned, fleet.InTree(), fleet.Size(1)), pods: 1, play: thereAndBack},
		{name: "shared", build: sharedWithCronJob, pods: 1, play: sharedClaim},
		{name: "two-people", build: database(1, pinned), pods: 1, play: twoPeople},
		{name: "held-back", build: database(2, pinned, onDelete), pods: 2, play: heldUpdate},
		{name: "reverted", build: database(3, pinned), pods: 3, play: revertedByGit},
		{name: "scaled-in-gap", build: database(1, unpinned), pods: 1, play: scaledInTheGap},
		{name: "scaled-away", build: database(3, pinned), pods: 3, play: scaledAwayAndRunning},
		{name: "paused", build: pinnedWebApp, pods: 1, play: pausedWhileStopped},
		{name: "deleted-claim", build: database(2, pinned, inFirstZone), pods: 2, play: restoredWhileDeleted},
	}))
}

func thereAndBack(m *mover) {
	m.do("move")
	m.wantMoved()
	if m.pods == 0 {
		m.refuses("not in use yet", "finish")
	}
	m.rollBack()
	m.wantAvailable(m.pods-1, 2*m.pods)
	m.finish()
}

func threeReplicas(m *mover) {
	if said, err := m.try(m.readOnly, "status"); err != nil || !strings.Contains(said, "Nothing has moved") {
		m.t.Fatalf("status: %v\n%s", err, said)
	}
	if said := m.do("move"); !strings.Contains(said, "storageClassName: hyperdisk-balanced") {
		m.t.Errorf("it does not say what to change in Git:\n%s", said)
	}
	m.wantMoved()
	m.wantAvailable(2, 3)
	m.locked(func() {
		for claim, disk := range m.disks() {
			first := 0
			for _, snapshot := range m.cloud.snapshots {
				if snapshot.SourceDisk == m.old[claim].SelfLink && m.cloud.whileAttached[snapshot.Id] {
					first++
				}
			}
			if disk.ProvisionedIops != 12000 || disk.ProvisionedThroughput != 336 || first != 1 {
				m.t.Errorf("%s has %d IOPS and %d MiB/s, after %d first snapshots", claim, disk.ProvisionedIops, disk.ProvisionedThroughput, first)
			}
		}
	})
	if labels := m.claims.get(m.namespace + "/data-app-1").Labels; labels["backup"] != "nightly" {
		m.t.Errorf("the claim lost its labels: %v", labels)
	}
	m.kubectl("scale statefulset app --replicas=4")
	m.pods = 4
	m.wantNoHarm()
	m.refuses("no old disk to go back to", "rollback")
	m.finish()
	m.refuses("The move is finished", "rollback")
}

func secondTry(m *mover) {
	m.breakOff("move", failAfter, "POST", "sourceSnapshot")
	m.refuses("is not done", "finish")
	m.rollBack()
	m.do("move")
	m.wantMoved()
	// Someone checks the data on a clone, which has the new disk's labels.
	m.locked(func() {
		m.cloud.project.Disk("clone", "hyperdisk-balanced", 200, zones[0]).Labels = maps.Clone(m.disks()["data-app-0"].Labels)
	})
	m.do("finish")
	m.locked(func() {
		if clone := m.cloud.disk("clone"); clone == nil {
			m.t.Error("finish deleted a disk that it had not made")
		} else {
			m.cloud.project.RemoveDisk(clone)
		}
	})
	m.wantNothingLeft()
}

// halfMoved leaves one replica on each side, with nobody watching.
func halfMoved(m *mover) {
	m.breakOff("move", failBefore, "POST", "/snapshots", m.old["data-app-0"].Name)
	m.killPods()
	m.wantNoHarm()
	m.rollBack()
	m.wantAvailable(1, 2)
}

// writtenInBetween has someone start the workload again after the copy was made.
func writtenInBetween(m *mover) {
	m.breakOff("move", failAfter, "POST", "sourceSnapshot")
	m.locked(func() { m.tenant(m.namespace).lucky = true })
	m.kubectl("scale deployment app --replicas=1")
	m.awaitReady()
	m.locked(func() { m.tenant(m.namespace).lucky = false })
	m.do("move")
	m.wantMoved()
	m.kubectl("scale deployment app --replicas=0")
	m.refuses("not in use", "finish")
	m.kubectl("scale deployment app --replicas=1")
	m.awaitReady()
	m.finish()
}

func refusals(m *mover) {
	if said, err := m.run(m.t, m.runbook, m.readOnly, move.Options{Verb: move.Move}, func() bool { return false }); err == nil {
		m.t.Errorf("it went on without a yes:\n%s", said)
	}
	m.refuses("Nothing has moved", "finish")
	if _, err := m.try(m.readOnly, "rollback"); err != nil {
		m.t.Errorf("a rollback of what never moved: %v", err)
	}
	m.kubectl("annotate statefulset app argocd.argoproj.io/tracking-id=shop:apps/StatefulSet:shop/app")
	m.kubectl(`patch pdb app --type=merge -p '{"spec":{"maxUnavailable":0}}'`)
	m.kubectl("wait pdb/app --for=jsonpath={.status.desiredHealthy}=2")
	said, err := m.try(m.readOnly, "move")
	for _, reason := range []string{"Argo CD application shop", "PodDisruptionBudget app"} {
		if err == nil || !strings.Contains(said, reason) {
			m.t.Errorf("move did not stop for %s:\n%s", reason, said)
		}
	}
	m.locked(func() { m.disks()["data-app-1"].Id++ })
	m.refuses("is not the one that the runbook was printed for", "move")
	m.wantAvailable(2, 0)
}

// breakPod lets a pod land on the new pool, where it is stuck.
func (m *mover) breakPod(pod string) {
	m.deletePods(pod)
	await(m.t, func() (pending string) {
		m.locked(func() {
			if len(m.tenant(m.namespace).harms) == 0 {
				pending = "a stuck pod"
			}
		})
		return pending
	})
	m.countAnew()
	m.print()
}

// forgiveStuck returns a hook that forgets the harm that was there before, once its pod has gone.
func (m *mover) forgiveStuck() hook {
	var once sync.Once
	return func(c apiCall) fault {
		if c.has("GET", "volumeattachments") {
			once.Do(func() { m.locked(func() { m.tenant(m.namespace).harms = nil }) })
		}
		return noFault
	}
}

func (m *mover) moveBroken() {
	if said, err := m.try(m.forgiveStuck(), "move"); err != nil {
		m.t.Fatalf("%v\n%s", err, said)
	}
	m.wantMoved()
}

func brokenReplica(m *mover) {
	m.breakPod("app-0")
	m.moveBroken()
	m.wantAvailable(2, 2)
}

func brokenAlone(m *mover) {
	m.breakPod("app-0")
	m.moveBroken()
	m.rollBack()
}

// turnRound breaks a rollback off and moves again, which must keep what was written on the new disks.
func turnRound(m *mover) {
	m.do("move")
	m.wantMoved()
	m.breakOff("rollback", failAfter, "PATCH", "/statefulsets/", `"finalizers":null`)
	m.do("move")
	m.wantMoved()
	m.rollBack()
	m.wantAvailable(1, 6)
	m.do("move")
	m.wantMoved()
	m.breakOff("finish", failAfter, "DELETE", "/disks/")
	m.finish()
}

func printedAgain(m *mover) {
	m.breakOff("move", failAfter, "PATCH", "/statefulsets/", `"finalizers":null`)
	m.kubectl("wait statefulset/app --for=delete")
	m.print()
	m.breakOff("move", failBefore, "POST", "/snapshots", m.old["data-app-0"].Name)
	m.print()
	m.do("move")
	m.wantMoved()
	m.print()
	m.rollBack()
	m.wantAvailable(1, 4)
	m.refuses("has changed since the runbook was printed", "move")
}

// scaledDown has a claim that no replica uses now, and that a scale-up brings back.
func scaledDown(m *mover) {
	m.kubectl("scale statefulset app --replicas=2")
	m.pods = 2
	m.awaitReady()
	m.do("move")
	m.kubectl("scale statefulset app --replicas=3")
	m.pods = 3
	m.wantMoved()
	m.rollBack()
}

// scaledInTheGap has someone start a stopped StatefulSet while its claim does not exist.
func scaledInTheGap(m *mover) {
	m.breakOff("move", failAfter, "PATCH", "/persistentvolumeclaims/", `"finalizers":null`)
	m.kubectl("scale statefulset app --replicas=1")
	m.kubectl("wait pvc/data-app-0 --for=create")
	m.do("move")
	m.wantMoved()
	m.finish()
}

// scaledAwayAndRunning has the moved pod that should go stand in for the lowest, which is down.
func scaledAwayAndRunning(m *mover) {
	m.breakOff("move", failBefore, "POST", "sourceSnapshot", m.old["data-app-0"].Name)
	m.kubectl("scale statefulset app --replicas=2")
	m.pods, m.spec.Replicas = 2, new(int32(2))
	m.rollBack()
}

// inFirstZone leaves the scheduler no other zone to ask for a disk in, which this driver would make as fast as the binder binds.
func inFirstZone(spec *appsv1.StatefulSetSpec) {
	spec.Template.Spec.NodeSelector[corev1.LabelTopologyZone] = zones[0]
}

// restoredWhileDeleted has a claim that goes as soon as its pod does, and that the StatefulSet makes again.
func restoredWhileDeleted(m *mover) {
	m.do("move")
	m.kubectl("delete pvc data-app-1 --wait=false")
	m.refuses("--restore "+m.namespace+"/data-app-1", "move")
	if said, err := m.run(m.t, m.runbook, nil, move.Options{Verb: move.Move, Restore: []string{m.namespace + "/data-app-1"}}, nil); err != nil {
		m.t.Fatalf("%v\n%s", err, said)
	}
	m.wantMoved()
}

func pinnedWebApp(c *fleet.Cluster, namespace string) {
	c.Volume(namespace, "data", "pd-balanced")
	app := c.Deployment(namespace, "app", "data")
	app.Spec.NodeSelector = map[string]string{familyLabel: "n2"}
	c.Remove(app.ReplicaSet)
}

// pausedWhileStopped leaves the Deployment with only the ReplicaSet of the old pin.
func pausedWhileStopped(m *mover) {
	var once sync.Once
	said, _ := m.try(func(c apiCall) fault {
		if c.has("POST", "sourceSnapshot") {
			once.Do(func() { m.kubectl("rollout pause deployment/app") })
		}
		return noFault
	}, "move")
	if !strings.Contains(said, "is paused") {
		m.t.Fatalf("it did not stop for the pause:\n%s", said)
	}
	m.kubectl("rollout resume deployment/app")
	m.do("move")
	m.wantMoved()
}

func sharedWithCronJob(c *fleet.Cluster, namespace string) {
	webApp()(c, namespace)
	c.CronJob(namespace, "backup", "data").Spec.NodeSelector = map[string]string{familyLabel: "n2"}
}

func sharedClaim(m *mover) {
	const state = "get cronjob backup -o jsonpath={.spec.suspend}{..nodeSelector}{..matchExpressions[*].values}"
	before := m.kubectl(state)
	m.kubectl("autoscale deployment app --max=5")
	m.kubectl(`create job run --from=cronjob/backup --dry-run=client -o json | kubectl patch --local -f - -o json -p '{"spec":{"suspend":true}}' |` +
		" kubectl --context " + gkeContext + " -n " + m.namespace + " create -f -")
	m.do("move")
	if jobs := m.kubectl("get jobs -o name"); jobs != "" {
		m.t.Errorf("%s is left with the old pin", jobs)
	}
	m.wantMoved()
	if got := m.kubectl(state); got != `false["n4"]` {
		m.t.Errorf("the CronJob is %s", got)
	}
	m.rollBack()
	if got := m.kubectl(state); got != before {
		m.t.Errorf("the CronJob is %s, and was %s", got, before)
	}
}

// twoPeople has one try to roll back while the other's copy is being made.
func twoPeople(m *mover) {
	var once sync.Once
	said, err := m.try(func(c apiCall) fault {
		if c.has("POST", "sourceSnapshot") {
			once.Do(func() {
				if said, _ := m.run(m.t, m.runbook, m.readOnly, move.Options{Verb: move.Rollback}, nil); !strings.Contains(said, "another mover is at work") {
					m.t.Errorf("the second mover said:\n%s", said)
				}
			})
		}
		return noFault
	}, "move")
	if err != nil {
		m.t.Fatalf("%v\n%s", err, said)
	}
	m.wantMoved()
	m.wantAvailable(0, 1)
}

func heldUpdate(m *mover) {
	m.kubectl("set image statefulset/app '*=app:2'")
	m.refuses("holds back", "move")
	m.kubectl("rollout undo statefulset/app")
	thereAndBack(m)
}

func revertedByGit(m *mover) {
	m.do("move")
	m.kubectl(`patch statefulset app --type=merge -p '{"spec":{"template":{"spec":{"affinity":null,"nodeSelector":{"cloud.google.com/gke-nodepool":"old"}}}}}'`)
	m.pods = 2
	m.awaitReady()
	m.refuses("pin or claim templates of before", "finish")
	if said := m.do("status"); !strings.Contains(said, "- n4") || strings.Contains(said, "gke-nodepool") {
		m.t.Errorf("status advises another pin:\n%s", said)
	}
	m.pods = 3
	m.do("move")
	m.wantMoved()
	m.finish()
}

// throughBash runs the printed file as a person does, saved with CRLF. The first hook presses Ctrl-C.
func throughBash(m *mover) {
	file := filepath.Join(m.t.TempDir(), "move.sh")
	check(m.t, os.WriteFile(file, []byte(m.runbook), 0o600))
	if output, err := exec.Command("shellcheck", file).CombinedOutput(); err != nil {
		m.t.Errorf("%v: %s", err, output)
	}
	check(m.t, os.WriteFile(file, []byte(strings.ReplaceAll(m.runbook, "\n", "\r\n")), 0o600))
	shell := m.shell(m.t, file, "move", "--after-replica", `echo "back: $NAMESPACE $WORKLOAD $POD"; kill -INT $PPID; sleep 1`)
	shell.Stdin = strings.NewReader("yes\n")
	said, _ := shell.CombinedOutput()
	if m.said = string(said); shell.ProcessState.ExitCode() != 1 || !strings.Contains(m.said, "back: by-hand app app-1") || strings.Contains(m.said, "Pod app-0") {
		m.t.Fatal("it did not stop after the first replica")
	}
	m.wantNoHarm()
	if said, err := m.bash(m.t, file, "move", "--yes", "--after-replica", "true"); err != nil || !strings.Contains(said, "Pod app-0 was down for") {
		m.t.Fatalf("%v\n%s", err, said)
	}
	m.wantMoved()
	m.wantAvailable(1, 2)
}

// inTwoZones gives a pod disks that no node has both of.
func inTwoZones(c *fleet.Cluster, namespace string) {
	c.Volume(namespace, "data", "pd-ssd")
	c.Volume(namespace, "small", "pd-ssd", fleet.Size(10), fleet.InZone(zones[1]), fleet.InTree())
	c.Remove(c.Deployment(namespace, "app", "data", "small").ReplicaSet)
}

func toOneZone(m *mover) {
	small, err := audit.ParseClaim(m.namespace + "/small")
	check(m.t, err)
	m.printFor(audit.RunbookRequest{Subjects: []audit.Subject{small}, Zone: zones[0]})
	m.do("move")
	m.pods = 1
	delete(m.old, "data")
	m.finish()
	m.locked(func() {
		if disk := m.disks()["small"]; path.Base(disk.Zone) != zones[0] || path.Base(disk.Type) != "pd-ssd" || disk.SizeGb != 10 {
			m.t.Errorf("the copy is %+v", disk)
		}
	})
}
