package faults

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleetaudit/fleetaudit/test/fleet"
)

const family = "cloud.google.com/machine-family"

// trappedFleet has findings of each group, and healthy things that look broken to whoever misses one read.
func trappedFleet() *fleet.Fleet {
	f := fleet.New()
	f.Now = time.Now().UTC().Truncate(time.Second)
	folder := f.Organization("1").Folder("2")
	broken(folder.Project("shop").Cluster("main", "us-central1"), f.Now)
	project := folder.Folder("3").Project("pay")
	seeminglyBroken(project.Cluster("ledger", "us-east1"), folder, f)

	// Its own cluster never saw the rejection in shop's.
	pupil := project.Cluster("pupil", "us-east1-b")
	pupil.Pool("future", "q9-standard-4", 1)
	pupil.StatefulSet("db", "next", "pd-ssd")
	// Only a disk in the other cluster shows that the project is on the allowlist.
	pupil.Pool("allowed", "n2-standard-4", 1, fleet.Taint("only", "allowed"))
	spec := pupil.StatefulSet("db", "allowed", "hyperdisk-balanced").Spec
	spec.NodeSelector, spec.Tolerations = map[string]string{family: "n2"}, []corev1.Toleration{{Key: "only", Operator: corev1.TolerationOpExists}}
	return f
}

func broken(c *fleet.Cluster, now time.Time) {
	c.StockClasses()
	old, next := c.Pool("old", "n2-standard-4", 3, fleet.Label("tier", "web")), c.Pool("new", "n4-standard-4", 1)
	stuck := c.StatefulSet("db", "stuck", "pd-ssd")
	stuck.StuckOn(next.Nodes[0])
	stuck.Volumes[0].RejectOn(next.Nodes[0], "")
	c.StatefulSet("db", "exposed", "pd-ssd").RunOn(old.Nodes[0])

	future := c.Pool("future", "q9-standard-4", 1, fleet.Taint("only", "future")).Nodes[0]
	refused := c.StatefulSet("db", "refused", "pd-ssd")
	refused.StuckOn(future)
	refused.Volumes[0].RejectOn(future, "")

	stale := c.StatefulSet("db", "stale", "pd-ssd")
	stale.RunOn(old.Nodes[1])
	stale.Volumes[0].DetachDisk(old.Nodes[1])
	c.Project.RemoveDisk(c.Volume("db", "lost", "pd-ssd").Disk)
	orphan := c.Volume("db", "orphan", "pd-ssd")
	c.Remove(orphan.Claim, orphan.PV)
	orphan.Disk.CreationTimestamp = now.AddDate(-1, 0, 0).Format(time.RFC3339)
	c.PendingClaim("db", "tiny", c.Class("hyperdisk", "hyperdisk-balanced").Name, "1Gi")

	c.InternalService("db", "front")
	c.Groups[0].Members = c.Groups[0].Members[1:]
	delete(old.Nodes[1].Object.Labels, "tier")
	old.Nodes[2].VM.Id++
	c.ServiceAccount("db", "unbound", c.Project.Account("unbound").Email)
}

func seeminglyBroken(c *fleet.Cluster, folder *fleet.Folder, f *fleet.Fleet) {
	old, next := c.Pool("old", "n2-standard-4", 2).Nodes, c.Pool("new", "n4-standard-4", 1).Nodes[0]
	onOld := map[string]string{family: "n2"}

	// The template is pinned, and its pod is from before that.
	repinned := c.StatefulSet("db", "repinned", "pd-ssd")
	repinned.RunOn(old[0])
	repinned.Spec.NodeSelector = onOld
	rolled := c.Deployment("db", "rolled", c.Volume("db", "rolled", "pd-ssd").Claim.Name)
	rolled.RunOn(old[0])
	rolled.Spec.NodeSelector = onOld

	c.Add(&nodev1.RuntimeClass{ObjectMeta: metav1.ObjectMeta{Name: "older"}, Handler: "runc", Scheduling: &nodev1.Scheduling{NodeSelector: onOld}})
	c.StatefulSet("db", "by-runtime", "pd-ssd").Spec.RuntimeClassName = new("older")

	// A disk that was made by hand, and bound under a class of another type.
	adopted := c.StatefulSet("db", "adopted", "hyperdisk-balanced")
	adopted.Spec.NodeSelector = map[string]string{family: "n4"}
	adopted.Volumes[0].PV.Spec.StorageClassName = c.Class("pd-ssd", "pd-ssd").Name
	delete(adopted.Volumes[0].PV.Annotations, "pv.kubernetes.io/provisioned-by")
	adopted.RunOn(next)

	allowed := c.StatefulSet("db", "allowed", "hyperdisk-balanced")
	allowed.RunOn(old[1])

	idle := c.Volume("db", "idle", "pd-ssd")
	idle.Disk.CreationTimestamp = f.Now.AddDate(-1, 0, 0).Format(time.RFC3339)
	far := f.Project("vault").Disk("far", "pd-ssd", 10, "us-east1-b")
	c.Volume("db", "far", "pd-ssd").PV.Spec.CSI.VolumeHandle = "projects/vault/zones/us-east1-b/disks/" + far.Name

	c.ServiceAccount("db", "by-folder", c.Project.Account("by-folder").Email)
	folder.Grant(fleet.WorkloadIdentityUser, c.Member("db", "by-folder"))
	c.ServiceAccount("db", "by-role", c.Project.Account("by-role").Email)
	c.Project.Grant(f.Role("projects/pay/roles/actor", "iam.serviceAccounts.getAccessToken").Name, c.Member("db", "by-role"))
	c.InternalService("db", "front")
}
