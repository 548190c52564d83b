package demo

import (
	appsv1 "k8s.io/api/apps/v1"

	"github.com/fleetaudit/fleetaudit/test/fleet"
)

// Example returns the fleet that the manual's commands read. Production has just been given an N4 pool.
func Example() *fleet.Fleet {
	f := fleet.New()
	for _, env := range []string{"dev", "prod"} {
		project := f.Project("shop-" + env)
		project.API.Labels = map[string]string{"env": env, "team": "shop"}
		c := project.Cluster("main", "us-central1")
		c.API.CurrentMasterVersion = "1.36.1-gke.1"
		old := c.Pool("general", "n2-standard-8", 2)
		db := c.StatefulSet("shop", "db", "pd-ssd")
		db.RunOn(old.Nodes[0])
		if env == "prod" {
			c.Pool("general-n4", "n4-standard-8", 2)
			db.RunOn(old.Nodes[1])
			db.Object.(*appsv1.StatefulSet).Spec.Replicas = new(int32(2))
		}
	}
	return f
}
