package e2e

import (
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/fleetaudit/fleetaudit/internal/result"
	"github.com/fleetaudit/fleetaudit/test/double"
	"github.com/fleetaudit/fleetaudit/test/fleet"
)

// threeClusters has one cluster for each of three tasks: etl for task 0, ledger for 1 and main for 2.
func threeClusters(t *testing.T) *world {
	f := newFleet()
	addCluster(f, "data-prod", "etl")
	addCluster(f, "pay-prod", "ledger")
	addCluster(f, "shop-prod", "main")
	return newWorld(t, f)
}

func third(execution string, index int) task {
	return task{execution: execution, index: index, count: 3}
}

func (t task) retry(attempt int) task {
	t.attempt = attempt
	return t
}

// runTasks runs some of three tasks, one after the other.
func (w *world) runTasks(execution string, indexes ...int) {
	w.Helper()
	for _, index := range indexes {
		w.startTask(third(execution, index)).exits(0).logs()
	}
}

// hasMerged checks that the run is delivered, and that its tasks have left nothing behind.
func (w *world) hasMerged(execution, findings string) *result.Result {
	w.Helper()
	r := w.stored(execution)
	tells(w.T, r, findings)
	w.hasDelivered(r)
	same(w.T, "files of tasks", nil, w.bucket.names(w.T, "tasks/", "/parts/"))
	return r
}

func TestMergedResultEqualsASingleTasks(t *testing.T) {
	t.Parallel()
	w := newWorld(t, fleet.Generate(7, fleet.Scale{Projects: 6, Clusters: 6, Pools: 3, Nodes: 4, Volumes: 10, Pods: 15}))
	w.set("folders", "")
	w.set("organizations", fleet.GeneratedOrganization)
	w.set("node_identities", "true")
	clusterReads := func() int {
		defer w.google.ResetRequests()
		return len(slices.DeleteFunc(w.google.Requests(), func(r double.Request) bool { return r.API != double.Kubernetes }))
	}
	single := w.run("single", "--out", t.TempDir()).result()
	if len(single.Findings) < 10 || !single.Run.Complete {
		t.Fatalf("the fleet gives %d findings, with the gaps %q", len(single.Findings), gaps(single))
	}
	readsAlone := clusterReads()

	w.runTasks("shared", 2)
	afterFirstTask := time.Now()
	w.runTasks("shared", 0, 1)
	merged := w.stored("shared")
	same(t, "the result", single, merged, ignoringTimes)
	same(t, "reads of clusters", readsAlone, clusterReads())
	same(t, "started with its first task", true, merged.Run.StartedAt.Before(afterFirstTask))
	w.hasDelivered(merged)
}

func TestTasksMustAgreeOnTheirCount(t *testing.T) {
	t.Parallel()
	w := threeClusters(t)
	w.runTasks("mon", 0)
	says(t, "the error", w.startTask(task{execution: "mon", index: 1, count: 2}).exits(2).stderr.String(), "begun with 3 tasks, not 2")
	w.runTasks("mon", 1, 2)
	w.hasMerged("mon", "etl new, ledger new, main new")
}

func TestTaskKilledAndRetried(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGTERM} {
		t.Run(signal.String(), func(t *testing.T) {
			w := threeClusters(t)
			waiting := w.failCluster("ledger", double.NeverAnswers)
			if w.startTask(third("mon", 1)).until(waiting).signal(signal).wait() == 0 {
				t.Fatal("the task succeeded, so Cloud Run would not retry it")
			}
			w.google.Restore()
			w.runTasks("mon", 0, 2)
			same(t, "results before the retry", nil, w.bucket.names(t, "result.json"))

			w.startTask(third("mon", 1).retry(1)).exits(0)
			same(t, "gaps", "", gaps(w.hasMerged("mon", "etl new, ledger new, main new")))
		})
	}
}

// meeting returns a function that blocks its first caller until there is a second.
func meeting(t *testing.T) func() {
	var arrived atomic.Int32
	met := newEvent()
	return func() {
		if arrived.Add(1) == 2 {
			met.fire()
		}
		select {
		case <-met.done:
		case <-t.Context().Done():
		}
	}
}

func TestTasksFinishingAtOnce(t *testing.T) {
	t.Parallel()
	w := threeClusters(t)
	w.runTasks("mon", 0)
	// The two go through these steps together, so both find every part there, and both ask for the run.
	storing, listing, claiming := meeting(t), meeting(t), meeting(t)
	var stored, claims atomic.Int32
	w.bucket.setGuard(func(request string) int {
		switch {
		case strings.HasPrefix(request, "write runs/mon/parts/"):
			stored.Add(1)
			storing()
		case request == "list runs/mon/parts/" && stored.Load() == 2:
			listing()
		case request == "write runs/mon/claim.json":
			claims.Add(1)
			claiming()
		}
		return 0
	})
	one, two := w.startTask(third("mon", 1)), w.startTask(third("mon", 2))
	logs := one.exits(0).stderr.String() + two.exits(0).stderr.String()
	same(t, "tasks that asked for the run", 2, claims.Load())
	same(t, "tasks that published it", 1, strings.Count(logs, "run published"))
	w.hasMerged("mon", "etl new, ledger new, main new")
}

func TestRetryOfTheMergingTaskFinishesTheDelivery(t *testing.T) {
	t.Parallel()
	w := threeClusters(t)
	w.runTasks("mon", 0, 1)
	w.bucket.setGuard(func(request string) int {
		if request == "write report.md" {
			return http.StatusForbidden
		}
		return 0
	})
	w.startTask(third("mon", 2)).exits(1)
	w.bucket.setGuard(nil)
	w.startTask(third("mon", 1).retry(1)).exits(0)
	same(t, "reports by a task that does not hold the run", nil, w.bucket.names(t, "report.md"))
	w.startTask(third("mon", 2).retry(1)).exits(0)
	w.hasMerged("mon", "etl new, ledger new, main new")
}

func TestTaskInterruptedOnItsLastAttemptLeavesAGap(t *testing.T) {
	t.Parallel()
	w := threeClusters(t)
	w.set("task.max_retries", "1")
	waiting := w.failCluster("ledger", double.NeverAnswers)
	w.startTask(third("mon", 1).retry(1)).until(waiting).signal(syscall.SIGTERM).exits(1)
	w.runTasks("mon", 0, 2)
	says(t, "the gaps", gaps(w.hasMerged("mon", "etl new, main new")), "pay-prod ledger")
}

func TestTasksThatReadNothingFailOnEveryAttempt(t *testing.T) {
	t.Parallel()
	w := threeClusters(t)
	w.google.Deny("", "container.clusters.list")
	w.runTasks("mon", 0, 1)
	for attempt := range 2 {
		p := w.startTask(third("mon", 2).retry(attempt)).exits(1)
		says(t, "the log", p.stderr.String(), "nothing in scope could be read")
		w.hasDelivered(p.result())
	}
	w.google.Restore()
	w.runTasks("tue", 0, 1, 2)
	w.hasMerged("tue", "etl new, ledger new, main new")
	same(t, "mails", 2, len(w.smtp.Messages(t)))
}
