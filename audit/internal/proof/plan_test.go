//go:build integration

package proof

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/pflag"
	compute "google.golang.org/api/compute/v1"
	container "google.golang.org/api/container/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fleetaudit/fleetaudit/audit"
	"github.com/fleetaudit/fleetaudit/audit/change"
	"github.com/fleetaudit/fleetaudit/internal/result"
	"github.com/fleetaudit/fleetaudit/test/double"
	"github.com/fleetaudit/fleetaudit/test/fleet"
	"github.com/fleetaudit/fleetaudit/test/testenv"
)

// The commands are those of the first plan. After each step, a new plan must list just the rest.
func TestAPlanLeadsFromN2ToN4(t *testing.T) {
	r := newRig()
	r.cluster.Pool("main", "n2-standard-8", 2, fleet.Label("team", "red"))
	r.cluster.StockClasses()
	database(2)(r.cluster, "db")
	r.cluster.Deployment("shop", "web").Spec.NodeSelector = map[string]string{familyLabel: "n2", "team": "red"}
	r.cluster.Deployment("shop", "api")
	r.start(t)
	f := &follower{mover: &mover{rig: r, t: t, namespace: "db", pods: 2}, dir: t.TempDir()}
	f.awaitReady()
	f.locked(func() { f.tenant("db").lucky = false })
	f.countAnew()

	const db, web = "StatefulSet db/app", "Deployment shop/web"
	stages := []struct {
		step string
		// The rest holds once the step is done.
		stage  result.Stage
		heldBy []string
	}{
		{"Apply the guard", result.StagePinned, []string{db, web}},
		{"Make the default a class that picks the disk type by node", result.StagePinned, []string{db, web}},
		{"Create pool main-n4 (n4-standard-8) like main", result.StagePinned, []string{db, web}},
		{"StatefulSet db/app: move the data to hyperdisk-balanced", result.StageMoved, []string{web}},
		{"Print the guard again", result.StageMoved, []string{web}},
		{"Change the pin of Deployment shop/web to N4", result.StageMoved, nil},
		{"Delete the old disks", result.StageCleanedUp, nil},
		{"Drain pool main", result.StageCleanedUp, nil},
		{"Delete pool main", result.StageCleanedUp, nil},
	}
	first := f.plan()
	if f.wantAudit(result.StageAtRisk); first.Status != result.PlanBlocked || len(first.Steps) != len(stages) {
		t.Fatalf("the plan is %s, with the steps:\n%s", first.Status, strings.Join(first.Steps, "\n"))
	}
	for i, want := range stages {
		step := first.StepDetails[i]
		if !strings.HasPrefix(step.Title, want.step) || len(step.Commands) == 0 {
			t.Fatalf("step %d = %q, want %q with commands", i+1, first.Steps[i], want.step)
		}
		for _, command := range step.Commands {
			f.follow(command)
		}
		f.wantNoHarm()
		f.wantAudit(want.stage)
		next := f.plan()
		if i == len(stages)-1 {
			break
		}
		// A pool that is drained is offered the drain again, which does nothing.
		rest := first.StepDetails[min(i+1, len(stages)-2):]
		if diff := cmp.Diff(subjects(rest), subjects(next.StepDetails)); diff != "" || next.Finished {
			t.Fatalf("after %q the plan differs (-want +got):\n%s", step.Title, diff)
		}
		if diff := cmp.Diff(want.heldBy, next.Moves[0].HeldBy); diff != "" {
			t.Errorf("after %q the old pool is held by (-want +got):\n%s", step.Title, diff)
		}
	}

	if last := f.plan(); !last.Finished || last.Status != result.PlanReady || len(last.Moves) > 0 || len(last.StepDetails[0].Commands) > 0 {
		t.Errorf("the last plan = %+v", last)
	}
	f.wantAvailable(1, 2)
	await(t, func() string {
		pods := f.rig.pods.all()
		for _, pod := range pods {
			if node := f.nodes.get(pod.Spec.NodeName); node == nil || node.Labels[familyLabel] != "n4" || pod.Status.Phase != corev1.PodRunning {
				return "pod " + pod.Name + " to run on N4"
			}
		}
		if len(pods) != 4 {
			return fmt.Sprintf("4 pods, not %d", len(pods))
		}
		return ""
	})
}

// subjects returns each step's title up to its first comma.
func subjects(steps []result.Fix) []string {
	var titles []string
	for _, step := range steps {
		title, _, _ := strings.Cut(step.Title, ",")
		titles = append(titles, title)
	}
	return titles
}

// follower is the person who does what a plan says, in one folder.
type follower struct {
	*mover
	dir string
}

func (f *follower) auditor() *audit.Auditor {
	auditor, err := audit.New(audit.Options{Target: "n4"})
	check(f.t, err)
	return auditor
}

func (f *follower) plan() result.ClusterPlan {
	auditor := f.auditor().ForPlan()
	begin := func(view audit.View) *audit.Plan { return auditor.Plan(view, change.MachineTypes{To: "n4"}) }
	r := read(f.t, f.site, auditor, begin).Conclude().Result
	audit.BlockPlan(r.Plan, r.Findings)
	return r.Plan.Clusters[0]
}

// wantAudit requires a nightly run to find nothing wrong, and both claims at this stage.
func (f *follower) wantAudit(stage result.Stage) {
	f.t.Helper()
	auditor := f.auditor()
	r := read(f.t, f.site, auditor, auditor.Begin).Conclude().Result
	for _, finding := range r.Findings {
		if finding.Severity != result.Low || stage != result.StageMoved { // The guard lacks the move's class for one step.
			f.t.Errorf("at stage %s: %s: %s", stage, finding.Check, finding.Summary)
		}
	}
	var stages []result.Stage
	for _, volume := range r.Volumes {
		if volume.Stage != "" {
			stages = append(stages, volume.Stage)
		}
	}
	if !r.Run.Complete || !slices.Equal(stages, []result.Stage{stage, stage}) {
		f.t.Errorf("stages = %v, complete %t; want %s twice", stages, r.Run.Complete, stage)
	}
}

// follow runs one printed command, with both real programs. GKE's API answers in this process, and a runbook's question gets a yes.
func (f *follower) follow(command string) {
	f.t.Helper()
	switch words := strings.Fields(command); words[0] {
	case "gcloud":
		f.gke(words[1:])
		return
	case "bash":
		command += " --yes --parallel 4"
	}
	auditor := "fleetaudit() { FLEETAUDIT_ACCESS_TOKEN=" + double.Token
	for _, api := range []string{"CONTAINER", "COMPUTE", "RESOURCEMANAGER", "IAM", "CONNECTGATEWAY"} {
		auditor += " FLEETAUDIT_ENDPOINTS_" + api + "=" + f.google.URL
	}
	auditor += " '" + testenv.Binary(f.t) + `' "$@"; }; `
	if output, err := f.bash(f.t, "-o", "pipefail", "-c", auditor+"cd '"+f.dir+"' && "+command); err != nil {
		f.t.Fatalf("%s\n%v: %s", command, err, output)
	}
	if strings.HasPrefix(command, "fleetaudit guard") {
		time.Sleep(policyDelay)
	}
}

// parse takes the flags that the command may have, and fails for any other.
func (f *follower) parse(args []string, values, switches string) (flag func(string) string, rest []string) {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	for _, name := range strings.Fields(values) {
		flags.String(name, "", "")
	}
	for _, name := range strings.Fields(switches) {
		flags.Bool(name, false, "")
	}
	check(f.t, flags.Parse(args))
	return func(name string) string { return flags.Lookup(name).Value.String() }, flags.Args()
}

func (f *follower) gke(args []string) {
	flag, rest := f.parse(args, "project location cluster node-pool machine-type disk-type disk-size image-type node-locations "+
		"node-labels node-taints num-nodes min-nodes max-nodes workload-metadata", "enable-autoscaling no-enable-autoscaling")
	if len(rest) != 4 || flag("project") != project || flag("location") != region {
		f.t.Fatalf("not a command for this cluster: %q", args)
	}
	named := func(name string) *fleet.Pool {
		return f.cluster.Pools[slices.IndexFunc(f.cluster.Pools, func(pool *fleet.Pool) bool { return pool.API.Name == name })]
	}
	switch strings.Join(rest[:3], " ") {
	case "container node-pools create":
		f.createPool(rest[3], flag)
	case "container clusters update":
		f.locked(func() { named(flag("node-pool")).API.Autoscaling.Enabled = flag("no-enable-autoscaling") != "true" })
	case "container clusters resize":
		f.resizePool(named(flag("node-pool")), flag("num-nodes"))
	case "container node-pools update":
		f.taintPool(named(rest[3]), flag("node-taints"))
	case "container node-pools delete":
		f.deletePool(named(rest[3]))
	default:
		f.t.Fatalf("no such command: %q", args)
	}
}

func (f *follower) createPool(name string, flag func(string) string) {
	if flag("disk-type") != "hyperdisk-balanced" {
		f.t.Fatalf("N4 does not boot from %q", flag("disk-type"))
	}
	edits := []func(*container.NodePool){fleet.Zones(strings.Split(flag("node-locations"), ",")...)}
	if key, value, ok := strings.Cut(flag("node-labels"), "="); ok {
		edits = append(edits, fleet.Label(key, value))
	}
	var pool *fleet.Pool
	f.locked(func() { pool = f.cluster.Pool(name, flag("machine-type"), 0, edits...) })
	f.taintPool(pool, flag("node-taints"))
	f.resizePool(pool, flag("num-nodes"))
}

func (f *follower) resizePool(pool *fleet.Pool, count string) {
	nodes, err := strconv.Atoi(count)
	check(f.t, err)
	for len(pool.Nodes) < nodes {
		var node *fleet.Node
		f.locked(func() { node = pool.AddNode(pool.API.Locations[0]) })
		object, csi := node.Object.DeepCopy(), node.CSINode.DeepCopy()
		object.Annotations[attachDetach], object.ResourceVersion, csi.ResourceVersion = "true", "", ""
		_, err := f.Client.StorageV1().CSINodes().Create(f.t.Context(), csi, metav1.CreateOptions{})
		check(f.t, err)
		_, err = f.Client.CoreV1().Nodes().Create(f.t.Context(), object, metav1.CreateOptions{})
		check(f.t, err)
	}
}

// taintPool replaces the taints of a pool and its nodes, as GKE does.
func (f *follower) taintPool(pool *fleet.Pool, list string) {
	taints := []corev1.Taint{}
	f.locked(func() {
		pool.API.Config.Taints = nil
		for taint := range strings.FieldsFuncSeq(strings.Trim(list, "'"), func(r rune) bool { return r == ',' }) {
			key, value, _ := strings.Cut(strings.TrimSuffix(taint, ":NoSchedule"), "=")
			fleet.Taint(key, value)(pool.API)
			taints = append(taints, corev1.Taint{Key: key, Value: value, Effect: corev1.TaintEffectNoSchedule})
		}
	})
	patch, err := json.Marshal(struct {
		Spec corev1.NodeSpec `json:"spec"`
	}{corev1.NodeSpec{Taints: taints}})
	if check(f.t, err); len(taints) == 0 {
		patch = []byte(`{"spec":{"taints":null}}`)
	}
	for _, node := range pool.Nodes {
		_, err := f.Client.CoreV1().Nodes().Patch(f.t.Context(), node.Object.Name, types.MergePatchType, patch, metav1.PatchOptions{})
		check(f.t, err)
	}
}

func (f *follower) deletePool(pool *fleet.Pool) {
	for _, node := range pool.Nodes {
		for _, pod := range f.rig.pods.all() {
			if pod.Spec.NodeName == node.Object.Name {
				f.t.Errorf("pod %s is still on the pool that is deleted", pod.Name)
			}
		}
		check(f.t, f.Client.CoreV1().Nodes().Delete(f.t.Context(), node.Object.Name, metav1.DeleteOptions{}))
		f.locked(func() {
			p := f.cluster.Project
			p.RemoveDisk(node.BootDisk)
			p.Instances = slices.DeleteFunc(p.Instances, func(vm *compute.Instance) bool { return vm == node.VM })
		})
	}
	f.locked(func() {
		f.cluster.API.NodePools = slices.DeleteFunc(f.cluster.API.NodePools, func(api *container.NodePool) bool { return api == pool.API })
	})
}
