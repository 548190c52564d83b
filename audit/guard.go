package audit

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/fleetaudit/fleetaudit/audit/internal/checks"
	"github.com/fleetaudit/fleetaudit/audit/internal/fix"
	"github.com/fleetaudit/fleetaudit/audit/internal/guard"
	"github.com/fleetaudit/fleetaudit/audit/internal/judge"
	"github.com/fleetaudit/fleetaudit/audit/internal/record"
	"github.com/fleetaudit/fleetaudit/audit/internal/words"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/internal/result"
)

// GuardEngines lists what can run a guard.
var GuardEngines = []string{string(guard.Kubernetes), string(guard.Kyverno)}

// ErrNoEngine says that a cluster cannot run a guard.
var ErrNoEngine = errors.New("it can run no guard, which needs GKE 1.36 or Kyverno 1.17")

// Guard is one cluster's admission policies, or why there are none.
type Guard struct {
	Cluster inventory.ClusterKey
	YAML    string
	Err     error
}

// ForGuard returns an auditor that reads what a guard needs, whichever checks are switched off.
func (a *Auditor) ForGuard() *Auditor { return a.ForRunbook() }

// Guards returns each cluster's guard, and uses the records up. The engine may be empty, for the one that the cluster can run.
func (r *Records) Guards(engine string) ([]Guard, *Outcome) {
	var guards []Guard
	c := r.begin(r.learn())
	c.each = func(cluster *judge.Cluster, _ []result.Finding) {
		text, err := c.printGuard(cluster, guard.Engine(engine))
		guards = append(guards, Guard{cluster.Key, text, err})
	}
	outcome := r.conclude(c)
	return guards, outcome
}

func (c *conclusion) printGuard(cluster *judge.Cluster, engine guard.Engine) (string, error) {
	// A guard that is printed from less would replace one that protects more.
	needed := []inventory.Source{inventory.Volumes, inventory.Claims, inventory.StorageClasses, inventory.Namespaces, inventory.Disks}
	for _, read := range cluster.Reads {
		absent := read.State == inventory.Unlisted && slices.Contains(needed[:2], read.Source) && !slices.Contains(cluster.Held, read.Source)
		if absent || read.State == inventory.Failed && slices.Contains(needed, read.Source) {
			return "", fmt.Errorf("%s could not be read: %s. %s", read.Source, read.Reason, read.Remedy)
		}
	}
	if crash := cluster.Crashes[wholeCluster]; crash != "" {
		return "", errors.New(crash)
	}
	if engine != "" {
		cluster.Guard.Engine = engine
	}
	if cluster.Guard.Engine == "" {
		return "", fmt.Errorf("%w. %s", ErrNoEngine, c.taintInstead(cluster))
	}
	wanted := cluster.WantedGuard()
	return guardHeader(cluster, wanted) + wanted.YAML(), nil
}

func (c *conclusion) taintInstead(cluster *judge.Cluster) string {
	text := fmt.Sprintf("Until it has either, taint each pool of a newer series, as in %s=n4:NoSchedule, or pin the workloads.", record.KeepOffKey)
	for _, pool := range c.Result.NodePools[len(c.Result.NodePools)-len(cluster.Pools):] {
		switch {
		case pool.Stopgap == nil:
		case pool.Stopgap.Command != "":
			text += "\n  " + pool.Stopgap.Command
		default:
			text += "\n  No taint for pool " + pool.Name + ": " + pool.Stopgap.Withheld + "."
		}
	}
	return text
}

func guardHeader(cluster *judge.Cluster, g *guard.Guard) string {
	kinds := "mutatingadmissionpolicybindings,mutatingadmissionpolicies"
	if g.Engine == guard.Kyverno {
		kinds = "mutatingpolicies.policies.kyverno.io"
	}
	lines := []string{
		"The guard of cluster " + cluster.Key.String() + ", printed by fleetaudit guard. Print it again; do not edit it.",
		"It keeps pods and new volumes off the machine series that cannot attach their disks. It refuses nothing.",
		"",
		fmt.Sprintf("Covered: the pods of the claims (%d) and the new volumes of the classes (%d) that are listed below.", len(g.Claims), len(g.Classes)),
		"Volumes whose own node affinity is enough need no entry.",
		"",
		"Left out:",
		"- pods that name a node, or a ComputeClass, beside which GKE refuses a machine family",
		"- volumes that someone makes by hand later, and series that the table lacks",
	}
	leftOut := guardLeftOut(cluster)
	for _, why := range slices.Sorted(maps.Keys(leftOut)) {
		lines = append(lines, "- "+why+":")
		for _, name := range slices.Compact(slices.Sorted(slices.Values(leftOut[why]))) {
			lines = append(lines, "    "+name)
		}
	}
	lines = append(lines, "", "To take it away (volumes that were made under it keep their affinity):",
		"  "+fix.NewWriter(cluster.Key, cluster.Context).Kubectl("", "delete", kinds, "--selector="+guard.Selector))
	var text strings.Builder
	for _, line := range lines {
		// A name in a hand-made snapshot may hold anything, and must not end its comment.
		text.WriteString(strings.TrimSpace("# "+strings.Map(printable, line)) + "\n")
	}
	return text.String()
}

func printable(r rune) rune {
	if r < ' ' || r > '~' {
		return '?'
	}
	return r
}

// guardLeftOut names what the guard does not wholly protect, by the reason.
func guardLeftOut(cluster *judge.Cluster) map[string][]string {
	leftOut := map[string][]string{}
	note := func(why, name string) { leftOut[why] = append(leftOut[why], name) }
	notePartly := func(volume *record.Volume) {
		if partly := cluster.Refusal(volume).Partly; partly != "" {
			note("series of which only some machines attach a disk, or where that is not known",
				volume.Disk.String()+" on "+strings.Join(partly.Names(), ", "))
		}
	}
	for _, volume := range cluster.Volumes {
		name := volume.Namespace + "/" + volume.Name
		switch why := cluster.Guard.Exemption(volume.Namespace, volume.Name); {
		case volume.Form() == record.Inline:
			note("inline disks, which have no claim", volume.Kind+" "+name)
		case volume.Form() != record.Claim || volume.Future:
		case volume.Disk.Type == "":
			note("claims whose disk type is not known", name)
		case cluster.NeedsGuard(volume) && why != "":
			note("claims, because "+why, name)
		case cluster.NeedsGuard(volume):
			for _, user := range volume.Users() {
				if w := cluster.Workloads[user]; w.Unguarded {
					note("workloads that name a node or a ComputeClass today", fix.Called(w)+", with claim "+volume.Name)
				}
			}
			fallthrough
		case !volume.Labelled:
			notePartly(volume)
		}
	}
	for _, class := range cluster.StorageClasses {
		switch {
		case class.Parameters == nil && class.Disk.Type == "" || class.Labelled:
		case cluster.Autopilot:
			note("the new volumes of classes, because Autopilot takes no policy for volumes", class.Name)
		case class.Disk.Type == "":
			note("classes that choose a disk type for each volume", class.Name)
		default:
			notePartly(&record.Volume{Disk: cluster.Judge.Table.New(class.Disk)})
		}
	}
	return leftOut
}

// offerGuard gives the command that applies the guard to each pool where that would end some workload's exposure.
func offerGuard(cluster *judge.Cluster, rows []result.NodePool) {
	if cluster.Guard.Engine == "" {
		return
	}
	helped := map[string]bool{}
	for _, volume := range cluster.Volumes {
		for _, use := range volume.Uses {
			if cluster.GuardEnds(volume, use) {
				for _, target := range cluster.Outlook(volume, use).Refusing {
					helped[target.Pool] = true
				}
			}
		}
	}
	for i := range rows {
		if helped[rows[i].Name] {
			rows[i].Guard = fix.NewWriter(cluster.Key, cluster.Context).ApplyGuard()
		}
	}
}

// noteUnguardable remembers a cluster whose next claims are at risk, and that can run no guard.
func (c *conclusion) noteUnguardable(cluster *judge.Cluster) {
	atRisk := func(class *record.DefaultClass) bool {
		refusing, _ := cluster.RefusingClass(class)
		return len(refusing) > 0
	}
	if cluster.Guard.Engine == "" && slices.Contains(c.checks, checks.ClassUnguarded) && slices.ContainsFunc(cluster.Classes, atRisk) {
		c.unguardable = append(c.unguardable, cluster.Key.String())
	}
}

func (c *conclusion) tellUnguardable() {
	if len(c.unguardable) > 0 {
		c.Result.Notices = append(c.Result.Notices, "A new workload's claim could land on a pool that cannot attach its disk in "+
			words.List(c.unguardable)+". Pin each one until a guard can run there, which needs GKE 1.36 or Kyverno 1.17.")
	}
}
