package demo

import (
	"time"

	"github.com/fleetaudit/fleetaudit/test/fleet"
)

// Nights returns the demo fleet a day ago and now. In between, one warning came true, one was fixed, and one appeared.
func Nights(now time.Time) (first, second *fleet.Fleet) {
	first, second = Fleet(now.Add(-24*time.Hour)), Fleet(now)
	pay(first.Project("pay-prod"), false)
	pay(second.Project("pay-prod"), true)
	return first, second
}

// pay has an N4 pool that nothing needs yet.
func pay(project *fleet.Project, secondNight bool) {
	project.API.Labels = map[string]string{"team": "pay"}
	c := project.Cluster("billing", "us-central1")
	old, next := c.Pool("n2-pool", "n2-standard-8", 2), c.Pool("n4-pool", "n4-standard-8", 1)
	invoices, sessions := c.StatefulSet("billing", "invoices-db", "pd-ssd", fleet.Size(200)), c.StatefulSet("billing", "sessions", "pd-balanced")
	if secondNight {
		invoices.StuckOn(next.Nodes[0])
		sessions.Spec.NodeSelector = map[string]string{family: "n2"}
		queue := c.StatefulSet("billing", "queue", "pd-balanced", fleet.Size(50))
		queue.RunOn(old.Nodes[0])
		queue.RunOn(old.Nodes[1])
	} else {
		invoices.RunOn(old.Nodes[0])
	}
	sessions.RunOn(old.Nodes[1])
}
