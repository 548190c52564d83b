package e2e

import (
	"net/http"
	"slices"
	"syscall"
	"testing"

	"github.com/fleetaudit/fleetaudit/test/double"
	"github.com/fleetaudit/fleetaudit/test/double/bqdouble"
)

// interrupt sends a task SIGTERM once it has read a cluster, while it waits for the named one.
func (w *world) interrupt(task task, cluster string) *process {
	w.Helper()
	defer w.google.Restore()
	waiting := w.failCluster(cluster, double.NeverAnswers)
	return w.startTask(task).until(waiting).untilLogged("cluster read").signal(syscall.SIGTERM).exits(1)
}

func TestLogsOnCloudRun(t *testing.T) {
	t.Parallel()
	w, _, _ := twoClusters(t)
	w.google.Change(func() {
		cluster := w.fleet.Clusters()[0]
		node, stuck := cluster.Pools[1].Nodes[0], cluster.StatefulSet("db", "stuck", "pd-ssd")
		stuck.StuckOn(node)
		stuck.Volumes[0].RejectOn(node, "")
	})
	w.failCluster("main", double.ResetConnection)
	p := w.startTask(task{execution: "fleetaudit-x7k2p"}).exits(0)
	same(t, "run id", "fleetaudit-x7k2p", p.result().Run.ID)
	for _, want := range []logLine{
		{Severity: "WARNING", Message: "read failed"},
		{Severity: "INFO", Message: "run published", Run: "fleetaudit-x7k2p", NewCritical: 1, NewOutages: 1},
	} {
		if !slices.Contains(p.logs(), want) {
			t.Errorf("no line %+v in:\n%s", want, &p.stderr)
		}
	}

	w.google.Restore()
	w.bigquery.Deny("bigquery.jobs.create")
	lines := w.startTask(task{execution: "fleetaudit-9fq4c"}).exits(1).logs()
	published, failure := lines[len(lines)-2], lines[len(lines)-1]
	same(t, "the line that alerts read", logLine{Severity: "INFO", Message: "run published", Run: "fleetaudit-9fq4c", Complete: true}, published)
	same(t, "severity of the failure", "ERROR", failure.Severity)
	says(t, "the failure", failure.Message, "bigquery.jobs.create")
}

func TestRetryDeliversTheStoredResult(t *testing.T) {
	t.Parallel()
	w, ledger, main := twoClusters(t)
	w.run("mon")
	w.google.Change(func() { pin(ledger) })
	w.bigquery.SetFault(func(r bqdouble.Request) bqdouble.Fault {
		if r.Table == "volumes" && r.Method == "jobs.insert" {
			return bqdouble.Fault{Status: http.StatusServiceUnavailable}
		}
		return bqdouble.Fault{}
	})
	first := w.startTask(task{execution: "tue"}).exits(1).result()
	tells(t, first, "ledger resolved, main ongoing")
	same(t, "compared with", "mon", first.Run.Previous)
	same(t, "rows that mark the run as whole", 0, w.rowCounts("tue")["runs"])

	w.bigquery.SetFault(nil)
	w.google.Change(func() { pin(main) })
	w.google.ResetRequests()
	for _, attempt := range []int{1, 2} {
		same(t, "the retry's result", first, w.startTask(task{execution: "tue", attempt: attempt}).exits(0).result())
		w.hasDelivered(first)
	}
	same(t, "reads by the retries", 0, len(w.google.Requests()))
}

func TestRepeatingAnOldRunKeepsTheLatestReports(t *testing.T) {
	t.Parallel()
	w, _, _ := twoClusters(t)
	monday, tuesday := w.run("mon").result(), w.run("tue").result()
	same(t, "the repeated run", monday, w.run("mon").result())
	w.hasRows(monday)
	w.hasDelivered(tuesday)
	same(t, "mails", 2, len(w.smtp.Messages(t)))
}

func TestDeadlineLeavesAGap(t *testing.T) {
	t.Parallel()
	w, _, _ := twoClusters(t)
	w.run("mon")
	w.google.SetFaults(double.When(func(r double.Request) bool { return r.API == double.Kubernetes }, double.NeverAnswers))
	w.set("timeouts.run", "3s")
	r := w.startTask(task{execution: "tue"}).exits(0).result()
	tells(t, r, "ledger not seen, main not seen")
	same(t, "run id", "tue", r.Run.ID)
	says(t, "the gaps", gaps(r), "timeouts.run")
	w.hasDelivered(r)
}

func TestSIGTERMPublishesAPartialRun(t *testing.T) {
	t.Parallel()
	w, ledger, _ := twoClusters(t)
	w.run("mon")
	w.google.Change(func() { pin(ledger) })
	for attempt, id := range []string{"tue-interrupted", "tue-interrupted-1"} {
		p := w.interrupt(task{execution: "tue", attempt: attempt}, "main")
		r := p.result()
		same(t, "id, run interrupted, run compared with", []string{id, "tue", "mon"}, []string{r.Run.ID, r.Run.Interrupts, r.Run.Previous})
		same(t, "complete", false, r.Run.Complete)
		tells(t, r, "ledger resolved, main not seen")
		w.hasDelivered(r)
		p.logs()
	}

	full := w.startTask(task{execution: "tue", attempt: 2}).exits(0).result()
	same(t, "id and run compared with", []string{"tue", "mon"}, []string{full.Run.ID, full.Run.Previous})
	same(t, "runs in the trend", 2, len(full.Trend))
	tells(t, full, "ledger resolved, main ongoing")
	w.hasDelivered(full)
}

func TestSIGTERMWhilePublishingLosesNothing(t *testing.T) {
	t.Parallel()
	w, _, _ := twoClusters(t)
	storing, signalled := newEvent(), newEvent()
	defer signalled.fire()
	w.bucket.setGuard(func(request string) int {
		if request == "write runs/mon/result.json.gz" {
			storing.fire()
			<-signalled.done
		}
		return 0
	})
	p := w.startTask(task{execution: "mon"}).until(storing.done).signal(syscall.SIGTERM)
	signalled.fire()
	r := p.exits(0).result()
	same(t, "run id", "mon", r.Run.ID)
	w.hasDelivered(r)
}

func TestRunThatReadNothingDoesNotBlockItsRetry(t *testing.T) {
	t.Parallel()
	w, _, _ := twoClusters(t)
	w.run("mon")
	w.google.SetFaults(func(double.Request) double.Fault { return double.Unavailable })
	for attempt := range 2 {
		r := w.startTask(task{execution: "tue", attempt: attempt}).exits(1).result()
		same(t, "run id", "tue-unread", r.Run.ID)
		tells(t, r, "ledger not seen, main not seen")
		w.hasDelivered(r)
	}
	w.google.Restore()
	r := w.startTask(task{execution: "tue", attempt: 2}).exits(0).result()
	tells(t, r, "ledger ongoing, main ongoing")
	w.hasDelivered(r)
}
