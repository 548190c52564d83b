package audit_test

import (
	"regexp"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/internal/result"
	"github.com/fleetaudit/fleetaudit/test/demo"
	"github.com/fleetaudit/fleetaudit/test/fleet"
)

func commandsOf(r *result.Result) []string {
	var commands []string
	for _, f := range r.Findings {
		for _, fix := range f.Fixes {
			commands = append(commands, fix.Commands...)
		}
	}
	if r.Plan != nil {
		for _, cluster := range r.Plan.Clusters {
			for _, step := range cluster.StepDetails {
				commands = append(commands, step.Commands...)
			}
		}
	}
	return commands
}

// commandsOfRunAndPlan returns those of a run, and those of a plan for N4.
func commandsOfRunAndPlan(t *testing.T, w *world) []string {
	commands := commandsOf(w.audit(t).Result)
	moveTo("n4")(w)
	return append(commands, commandsOf(w.audit(t).Result)...)
}

func TestNoNameBecomesAFlag(t *testing.T) {
	const flag = "--server=other"
	w := newWorld()
	_, next := w.mixed()
	w.StatefulSet("db", flag, "pd-ssd").StuckOn(next)
	w.Volume("db", flag, "pd-ssd")
	w.BarePod("db", flag, flag).StuckOn(next)
	w.PendingClaim("new", flag, "pd-ssd", "10Gi")
	w.Deployment("new", flag, flag)
	w.Project.RemoveDisk(w.Volume("lost", flag, "pd-ssd").Disk)
	w.StatefulSet("far", flag, "pd-ssd", fleet.InZone("us-central1-f"))
	for namespace, owner := range map[string]metav1.OwnerReference{
		"known": {APIVersion: "monitoring.coreos.com/v1", Kind: "Prometheus", Name: flag},
		"other": {APIVersion: "example.com/v1", Kind: flag, Name: flag},
	} {
		owner.UID, owner.Controller = "1", new(true)
		set := w.StatefulSet(namespace, "pg", "pd-ssd")
		set.Meta.OwnerReferences = []metav1.OwnerReference{owner}
		set.Meta.Annotations = map[string]string{"argocd.argoproj.io/tracking-id": flag + ":apps/StatefulSet:db/pg"}
		set.StuckOn(next)
	}
	w.ServiceAccount("db", flag, "a@shop.iam.gserviceaccount.com")
	w.Project.Account("a")

	commands, asFlag := commandsOfRunAndPlan(t, w), regexp.MustCompile(`(^|\s)'?`+flag)
	for _, command := range commands {
		if asFlag.MatchString(command) {
			t.Errorf("a name is a flag in: %s", command)
		}
	}
	if all := strings.Join(commands, "\n"); strings.Count(all, "INVALID_NAME") < 8 {
		t.Errorf("too few commands were put to the test:\n%s", all)
	}
}

func TestNoCommandFallsBackOnTheCurrentContext(t *testing.T) {
	w := &world{fleet: demo.Fleet(fleet.Now), edit: func(c *inventory.Cluster) { c.Key.Location = "" }}
	calls := regexp.MustCompile(`kubectl \S+ \S+|gcloud container .*|fleetaudit runbook \S+ \S+`).FindAllString(strings.Join(commandsOfRunAndPlan(t, w), "\n"), -1)
	for _, call := range calls {
		if !strings.Contains(call, `--context "${CONTEXT:?}"`) && !strings.Contains(call, `--location="${LOCATION:?}"`) && call != "kubectl patch --local" {
			t.Errorf("it does not say where it acts: %s", call)
		}
	}
	if len(calls) < 20 {
		t.Errorf("only %d commands", len(calls))
	}
}
