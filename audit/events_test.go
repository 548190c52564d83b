package audit_test

import (
	"encoding/json"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/test/fleet"
)

// sandbox is a pod that waits on an N4 node, with an Event that blames its Hyperdisk, and no error from the attacher.
type sandbox struct {
	node   *fleet.Node
	pod    *corev1.Pod
	volume *fleet.Volume
	event  *corev1.Event
}

func withEvent(message string, edit func(*world, sandbox)) func(*world) {
	return func(w *world) {
		app := w.StatefulSet("sandbox", "app", "hyperdisk-balanced-high-availability")
		s := sandbox{node: w.Pool("new", "n4-standard-4", 1, twoZones).Nodes[0], volume: app.Volumes[0]}
		s.pod = app.StuckOn(s.node)
		w.Remove(s.volume.RejectOn(s.node, message))
		s.event = s.volume.Events[0]
		production := w.fleet.Project("production").Cluster("main", "us-east1")
		production.Pool("same", "n4-standard-4", 1)
		production.StatefulSet("db", "ledger", "hyperdisk-balanced-high-availability")
		edit(w, s)
	}
}

func TestWhatAnEventTeaches(t *testing.T) {
	const (
		own     = "disk-attach-rejected data-app-0 critical new"
		refusal = "hyperdisk-balanced-high-availability disk type cannot be used by n4-standard-4 machine type."
		learned = "disk-pool-incompatible data-ledger-0 critical same"
	)
	saying := func(message string) func(*world) { return withEvent(message, func(*world, sandbox) {}) }
	play(t, []scenario{
		{"everything agrees with it", saying(refusal), want(own, learned)},
		{"its pod is gone", withEvent(refusal, func(w *world, s sandbox) { w.Remove(s.pod) }), nil},
		{"it is about an earlier pod", withEvent(refusal, func(_ *world, s sandbox) { s.event.InvolvedObject.UID = "earlier" }), want(own)},
		{"its volume is gone", withEvent(refusal, func(w *world, s sandbox) { w.Remove(s.volume.PV, s.volume.Claim) }),
			want("claim-missing data-app-0 high")},
		{"it is in another namespace", withEvent(refusal, func(_ *world, s sandbox) { s.event.Namespace = "other" }), nil},
		{"its pod runs", withEvent(refusal, func(_ *world, s sandbox) { s.pod.Status.Phase = corev1.PodRunning }), nil},
		{"its pod is on another machine", withEvent(refusal, func(w *world, s sandbox) {
			s.pod.Spec.NodeName = w.Pool("large", "n4-standard-8", 1).Nodes[0].Object.Name
		}), want("mount-stuck data-app-0 high")},
		{"it names another disk type", saying("hyperdisk-balanced disk type cannot be used by n4-standard-4 machine type."), want("mount-stuck data-app-0 high")},
		{"nothing else gives the disk's type", withEvent(refusal, func(w *world, s sandbox) {
			s.volume.PV.Annotations, w.failed = nil, failing(inventory.Disks)
		}), want(own)},
		{"the attacher gives another cause", withEvent(refusal, func(w *world, s sandbox) {
			w.Add(s.volume.RejectOn(s.node, "the key is disabled"))
		}), want(own)},
		{"the pair is attached in another project", withEvent(refusal, func(w *world, _ sandbox) {
			other := w.fleet.Project("third").Cluster("main", "us-west1")
			other.StatefulSet("db", "kv", "hyperdisk-balanced-high-availability").RunOn(other.Pool("p", "n4-standard-4", 1).Nodes[0])
		}), want(own)},
	})
}

func TestAnEventsTextStaysInItsNamespace(t *testing.T) {
	w := newWorld()
	withEvent("Maximum disks count should be less than or equal to [16], SANDBOX-WORDS", func(*world, sandbox) {})(w)
	text, err := json.Marshal(only(t, w.audit(t).Result, "attach-limit"))
	if err != nil || strings.Contains(string(text), "SANDBOX-WORDS") {
		t.Errorf("a node's finding quotes an Event: %s, %v", text, err)
	}
}
