package e2e

import "testing"

func TestRunThatWasNeverMergedIsPublishedByTheNext(t *testing.T) {
	t.Parallel()
	w := threeClusters(t)
	w.run("sun")
	w.runTasks("mon", 0, 2) // Task 1 fails for good.
	same(t, "mails of the unmerged run", 0, len(w.mailsOf("mon")))

	w.runTasks("tue", 1, 0)
	monday := w.stored("mon")
	tells(t, monday, "etl ongoing, ledger not seen, main ongoing")
	same(t, "complete", false, monday.Run.Complete)
	says(t, "the gaps", gaps(monday), "task 1", "pay-prod")
	w.hasDelivered(monday)

	w.runTasks("tue", 2)
	same(t, "compared with", "mon", w.hasMerged("tue", "etl ongoing, ledger ongoing, main ongoing").Run.Previous)
	same(t, "mails", 3, len(w.smtp.Messages(t)))
}

func TestRunUnderWayIsLeftToItsTasks(t *testing.T) {
	t.Parallel()
	for name, meanwhile := range map[string]func(*world){
		"by a run with another scope": func(w *world) {
			w.runTasks("mon", 0, 1)
			w.run("by-hand", "--cluster", "main")
		},
		"by a run that began before it": func(w *world) {
			w.runTasks("earlier", 1)
			w.runTasks("mon", 1)
			w.runTasks("earlier", 0, 2)
			w.runTasks("mon", 0)
		},
		"while its attempts have time left": func(w *world) {
			w.set("timeouts.run", "25m")
			w.runTasks("mon", 0, 1)
			w.runTasks("twin", 0, 1, 2)
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := threeClusters(t)
			meanwhile(w)
			w.runTasks("mon", 2)
			r := w.stored("mon")
			same(t, "gaps", "", gaps(r))
			same(t, "narrowed", false, r.Run.Narrowed)
			same(t, "mails", 1, len(w.mailsOf("mon")))
			w.hasRows(r)
		})
	}
}
