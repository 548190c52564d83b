//go:build integration

package proof

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	compute "google.golang.org/api/compute/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleetaudit/fleetaudit/audit"
	"github.com/fleetaudit/fleetaudit/move"
)

// mover is the person who moves the workload named app in one namespace.
type mover struct {
	*rig
	t         testing.TB
	namespace string
	// runbook is the last one printed.
	runbook string
	// said holds all that the mover has printed, and failed the calls that the test has failed.
	said   string
	failed []string
	// pods is how many pods should be ready. Old holds each claim's disk at the start, and spec the StatefulSet's spec.
	pods int
	old  map[string]compute.Disk
	spec *appsv1.StatefulSetSpec
}

// begin waits for the pods, notes how things stand, and prints the runbook. From then on the pods are unlucky.
func (m *mover) begin(pods int) {
	m.t.Helper()
	m.pods, m.old = pods, map[string]compute.Disk{}
	m.awaitReady()
	m.locked(func() {
		for claim, disk := range m.disks() {
			m.old[claim] = *disk
		}
		m.tenant(m.namespace).lucky = false
	})
	if set, err := m.Client.AppsV1().StatefulSets(m.namespace).Get(m.t.Context(), "app", metav1.GetOptions{}); err == nil {
		m.spec = &set.Spec
	}
	m.countAnew()
	m.print()
}

func (m *mover) print() {
	m.t.Helper()
	subject, err := audit.ParseWorkload(m.namespace + "/app")
	if m.pods == 0 && m.spec == nil {
		subject, err = audit.ParseClaim(m.namespace + "/data")
	}
	check(m.t, err)
	m.printFor(audit.RunbookRequest{Subjects: []audit.Subject{subject}, To: "n4"})
}

func (m *mover) printFor(request audit.RunbookRequest) {
	m.t.Helper()
	auditor, err := audit.New(audit.Options{})
	check(m.t, err)
	auditor = auditor.ForRunbook()
	printed, err := read(m.t, m.site, auditor, func(view audit.View) *audit.Runbook { return auditor.Runbook(view, request) }, m.namespace).Print()
	check(m.t, err)
	m.runbook = printed.Text
}

func (m *mover) try(see hook, verb move.Verb) (string, error) {
	output, err := m.run(m.t, m.runbook, see, move.Options{Verb: verb}, nil)
	m.said += output
	return output, err
}

// do runs a verb, which must succeed, and returns what it printed.
func (m *mover) do(verb move.Verb) string {
	m.t.Helper()
	output, err := m.try(nil, verb)
	if err != nil {
		m.t.Fatalf("%s: %v\n%s", verb, err, output)
	}
	return output
}

// breakOff runs a command until the first call with all the words, which fails.
func (m *mover) breakOff(verb move.Verb, how fault, words ...string) {
	m.t.Helper()
	if !m.failOnce(verb, func(c apiCall) fault {
		if c.has(words...) {
			return how
		}
		return noFault
	}) {
		m.t.Fatalf("%s made no call with %q", verb, words)
	}
}

// refuses requires the command to fail for the reason, with no call that changes anything.
func (m *mover) refuses(reason string, verb move.Verb) {
	m.t.Helper()
	if output, err := m.try(m.readOnly, verb); err == nil || !strings.Contains(output, reason) {
		m.t.Fatalf("%s did not refuse with %q: %v\n%s", verb, reason, err, output)
	}
}

func (m *mover) readOnly(c apiCall) fault {
	if c.changes() {
		m.t.Errorf("this call changes something: %q", c)
	}
	return noFault
}

func (m *mover) kubectl(arguments string) string {
	m.t.Helper()
	output, err := m.bash(m.t, "-c", fmt.Sprintf("kubectl --context %s -n %s %s", gkeContext, m.namespace, arguments))
	if err != nil {
		m.t.Fatalf("kubectl %s: %v\n%s", arguments, err, output)
	}
	return strings.TrimSpace(output)
}

// disks returns the disk of each bound claim. Call it inside locked.
func (m *mover) disks() map[string]*compute.Disk {
	disks := map[string]*compute.Disk{}
	for _, claim := range m.claims.all() {
		if disk := m.diskOf(m.volumes.get(claim.Spec.VolumeName)); claim.Namespace == m.namespace && disk != nil {
			disks[claim.Name] = disk
		}
	}
	return disks
}

// awaitReady waits until the pods are ready, and have written to their disks since.
func (m *mover) awaitReady() {
	m.t.Helper()
	since := -1
	await(m.t, func() (pending string) {
		m.locked(func() {
			t := m.tenant(m.namespace)
			if len(t.ready) != m.pods {
				since, pending = -1, fmt.Sprintf("%d ready pods in %s, want %d; harms: %q", len(t.ready), m.namespace, m.pods, t.harms)
			} else if len(m.disks()) == 0 {
				return // It writes nothing.
			} else if since < 0 && m.pods > 0 {
				since, pending = m.writes, "the next write"
			} else if m.pods > 0 && slices.Max(append(slices.Collect(maps.Values(t.written)), 0)) <= since {
				pending = "the next write"
			}
		})
		return pending
	})
}

// countAnew forgets the stops so far.
func (m *mover) countAnew() {
	m.locked(func() {
		t := m.tenant(m.namespace)
		t.fewestReady, t.stops = len(t.ready), 0
	})
}

// wantAvailable requires that so many pods were ready all the time, and that no more than so many were stopped.
func (m *mover) wantAvailable(ready, stops int) {
	m.t.Helper()
	m.locked(func() {
		if t := m.tenant(m.namespace); t.fewestReady < ready || t.stops > stops {
			m.t.Errorf("%d pods were stopped and at times only %d were ready, want at most %d and at least %d", t.stops, t.fewestReady, stops, ready)
		}
	})
}

func (m *mover) wantNoHarm() {
	m.t.Helper()
	m.awaitReady()
	m.locked(func() {
		t := m.tenant(m.namespace)
		for _, harm := range t.harms {
			m.t.Error(harm)
		}
		for claim, disk := range t.wentBack {
			m.t.Errorf("claim %s lost writes: its pod started on disk %s without them", claim, disk)
		}
		for _, claim := range m.claims.all() {
			if claim.Namespace == m.namespace && (claim.DeletionTimestamp != nil || slices.Contains(claim.Finalizers, "fleetaudit.dev/move")) {
				m.t.Errorf("claim %s is still held", claim.Name)
			}
		}
	})
}

func (m *mover) wantMoved() {
	m.t.Helper()
	m.wantNoHarm()
	m.locked(func() {
		disks, t := m.disks(), m.tenant(m.namespace)
		for claim, old := range m.old {
			disk := disks[claim]
			if disk == nil || !strings.HasPrefix(path.Base(disk.Type), "hyperdisk-balanced") || m.cloud.data[disk.Id] != t.written[claim] {
				m.t.Fatalf("claim %s is not on a Hyperdisk with its last write: %+v", claim, disk)
			}
			kept := func(d *compute.Disk) []any {
				return []any{d.Labels["cost-center"], fmt.Sprint(d.ResourcePolicies), d.DiskEncryptionKey, d.Zone, d.ReplicaZones}
			}
			if diff := cmp.Diff(kept(&old), kept(disk)); diff != "" {
				m.t.Errorf("the new disk of %s differs from the old: %s", claim, diff)
			}
			if m.cloud.disk(old.Name) == nil {
				m.t.Errorf("the old disk of %s is gone", claim)
			}
		}
	})
}

func (m *mover) rollBack() {
	m.t.Helper()
	m.said = ""
	m.do("rollback")
	m.wantBack()
}

// wantBack requires all to be as it was, and that each claim that loses writes was named beforehand.
func (m *mover) wantBack() {
	m.t.Helper()
	m.awaitReady()
	m.locked(func() {
		disks, t := m.disks(), m.tenant(m.namespace)
		for claim, old := range m.old {
			if disk := disks[claim]; disk == nil || disk.Id != old.Id {
				m.t.Fatalf("claim %s is not on its old disk: %+v", claim, disk)
			}
			if t.wentBack[claim] == old.Name && strings.Contains(m.said, claim+": all writes since") {
				delete(t.wentBack, claim)
			}
		}
	})
	m.wantNoHarm()
	m.wantPolicy(corev1.PersistentVolumeReclaimDelete)
	if m.spec != nil {
		set, err := m.Client.AppsV1().StatefulSets(m.namespace).Get(m.t.Context(), "app", metav1.GetOptions{})
		check(m.t, err)
		if diff := cmp.Diff(m.spec, &set.Spec); diff != "" {
			m.t.Errorf("after the rollback the StatefulSet differs: %s", diff)
		}
	}
}

func (m *mover) wantPolicy(want corev1.PersistentVolumeReclaimPolicy) {
	m.t.Helper()
	for claim := range m.old {
		pv, err := m.Client.CoreV1().PersistentVolumes().Get(m.t.Context(), m.claims.get(m.namespace+"/"+claim).Spec.VolumeName, metav1.GetOptions{})
		check(m.t, err)
		if pv.Spec.PersistentVolumeReclaimPolicy != want || pv.Annotations["pv.kubernetes.io/provisioned-by"] == "" {
			m.t.Errorf("the driver would not %s the volume of %s: %+v", want, claim, pv)
		}
	}
}

func (m *mover) finish() {
	m.t.Helper()
	m.do("finish")
	m.wantNothingLeft()
}

// wantNothingLeft requires that there are only the disks and volumes in use.
func (m *mover) wantNothingLeft() {
	m.t.Helper()
	m.wantNoHarm()
	m.wantPolicy(corev1.PersistentVolumeReclaimDelete)
	m.locked(func() {
		disks := m.disks()
		for claim, old := range m.old {
			id := strconv.FormatUint(old.Id, 10)
			for _, disk := range m.cloud.project.Disks {
				if disk.Labels["fleetaudit-copy-of"] == id || disk.Id == old.Id && disk != disks[claim] {
					m.t.Errorf("disk %s is left, or still marked", disk.Name)
				}
			}
			for _, snapshot := range m.cloud.snapshots {
				if snapshot.SourceDiskId == id {
					m.t.Errorf("snapshot %s is left", snapshot.Name)
				}
			}
		}
		for _, pv := range m.volumes.all() {
			if ref := pv.Spec.ClaimRef; ref != nil && ref.Namespace == m.namespace && m.diskOf(pv) == nil {
				m.t.Errorf("volume %s is left", pv.Name)
			}
		}
	})
}

// deletePods bounds the wait, since kubectl can miss a deletion when the pod's name comes back at once.
func (m *mover) deletePods(which string) {
	m.t.Helper()
	m.kubectl("delete pods " + which + " --timeout=20s 2>&1 | grep deleted")
}

// killPods deletes all pods, as a node upgrade might, and waits until they are back.
func (m *mover) killPods() {
	m.t.Helper()
	m.deletePods("--all")
	m.awaitReady()
	m.countAnew()
}
