package checks

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fleetaudit/fleetaudit/audit/internal/linked"
	"github.com/fleetaudit/fleetaudit/audit/internal/placement"
	"github.com/fleetaudit/fleetaudit/audit/internal/record"
	"github.com/fleetaudit/fleetaudit/audit/internal/shell"
	"github.com/fleetaudit/fleetaudit/audit/internal/table"
	"github.com/fleetaudit/fleetaudit/audit/internal/words"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/internal/result"
)

var ilbGroupDrift = &Check{
	ID: "ilb-group-drift", Group: loadBalancers, Title: "A load balancer's instance group differs from the nodes",
	Doc: "A zone's instance group behind an internal LoadBalancer Service or an Ingress is missing, lacks nodes, or holds VMs that do " +
		"not belong, such as nodes labelled to stay out or past a zone's first 1,000. Where GKE's two controllers disagree about a " +
		"node, either state passes.",
	Severity: "high for missing nodes; medium for extra ones",
	Requires: sources{inventory.Services, inventory.IngressUID, inventory.Nodes},
	Uses:     sources{inventory.Ingresses, inventory.InstanceGroups, inventory.Recheck},
	Objects:  findGroupDrift,
}

const mostPerGroup = 1000

func findGroupDrift(p *ObjectPass) {
	name := p.GroupName()
	users := groupUsers(p)
	for _, f := range users {
		switch {
		case hidden(p, nil):
			p.unknown(f, "Compute Engine may hide the members of an Autopilot cluster's groups", "")
		case name == "":
			p.unknown(f, "the ConfigMap kube-system/ingress-uid, which names its groups, was not found", "")
		}
	}
	if len(users) == 0 || name == "" || hidden(p, nil) {
		return
	}
	zones, groups := map[string][]*linked.Node{}, map[string][]inventory.InstanceGroup{}
	for _, node := range p.Nodes {
		zone := placement.ZoneOf(node)
		zones[zone] = append(zones[zone], p.Node(node.Name))
	}
	for _, group := range p.Groups {
		groups[group.Location], zones[group.Location] = append(groups[group.Location], group), slices.Clip(zones[group.Location])
	}
	for _, zone := range slices.Sorted(maps.Keys(zones)) {
		if zone != "" {
			compareGroup(p, inventory.Ref{Project: p.Cluster.Key.Project, Location: zone, Name: name}, groups[zone], zones[zone], zones[""])
		}
	}
}

// membership returns the VMs that must be in a zone's group, and those that may be.
// Nodes that may not be backends shift the cut at 1,000 names, so it is tried both with and without them.
func membership(p *ObjectPass, nodes []*linked.Node) (must, may sets.Set[string]) {
	must, may = sets.New[string](), sets.New[string]()
	sure, possible := 0, 0
	for _, node := range nodes {
		answer := belongs(p, node.Node)
		if answer == table.No {
			continue
		}
		vm := cmp.Or(node.Ref.Name, node.Name)
		if sure < mostPerGroup {
			may.Insert(vm)
		}
		if answer == table.Yes {
			if possible < mostPerGroup && !hidden(p, node) {
				must.Insert(vm)
			}
			sure++
		}
		possible++
	}
	return must, may
}

func compareGroup(p *ObjectPass, ref inventory.Ref, groups []inventory.InstanceGroup, nodes, unplaced []*linked.Node) {
	f := result.Finding{Kind: "InstanceGroup", Name: ref.Name, Zone: ref.Location, Severity: result.High}
	if slices.ContainsFunc(groups, func(g inventory.InstanceGroup) bool { return !g.MembersRead }) || len(groups) == 0 && !p.GroupsListed.Covers(ref.Location) {
		p.unknownUnlessGap(inventory.InstanceGroups, f, "the group's members were not read", "")
		return
	}
	must, may := membership(p, nodes)
	for _, node := range unplaced {
		may.Insert(node.Name)
	}
	// Another controller may keep further groups under the same prefix. They count as homes, but only ours can have strays.
	extra := sets.New[string]()
	for _, group := range groups {
		must.Delete(group.Members...)
		if group.Name == ref.Name && p.Reads.Whole(inventory.Nodes) {
			extra = sets.New(group.Members...).Difference(may)
		}
	}
	for member := range extra {
		if vm := p.Compute(ref.Project).Instances[inventory.Ref{Project: ref.Project, Location: ref.Location, Name: member}]; vm != nil && p.fresh(vm.Created) {
			extra.Delete(member)
		}
	}
	add, remove := sets.List(must), sets.List(extra)
	if len(add)+len(remove) == 0 {
		return
	}
	if len(groups) > 0 && !slices.ContainsFunc(groups, func(g inventory.InstanceGroup) bool { return g.Name == ref.Name }) {
		ref = groups[0].Ref
	}
	remedy := result.Fix{
		Title: "Bring the group in line with the nodes",
		Notes: []string{"A VM can be in only one load-balanced group. If adding one fails for that reason, that is the cause."},
	}
	if len(groups) == 0 {
		remedy.Commands = append(remedy.Commands, shell.Compute("instance-groups unmanaged create", ref))
		remedy.Notes = append(remedy.Notes, "The load balancer uses a new group only once GKE has synced its Service or Ingress.")
	}
	var faults []string
	for _, change := range []struct {
		verb, fault string
		vms         []string
	}{{"add", "lacks", add}, {"remove", "should not hold", remove}} {
		if len(change.vms) > 0 {
			faults = append(faults, change.fault+" "+words.List(change.vms))
			f.Evidence = append(f.Evidence, fmt.Sprintf("To %s: %s.", change.verb, strings.Join(change.vms, ", ")))
			remedy.Commands = append(remedy.Commands, shell.Compute("instance-groups unmanaged "+change.verb+"-instances", ref, "--instances="+strings.Join(change.vms, ",")))
		}
	}
	f.Summary, f.Fixes = fmt.Sprintf("Group %s in %s %s.", ref.Name, ref.Location, strings.Join(faults, ", and ")), []result.Fix{remedy}
	if len(groups) == 0 {
		f.Summary = fmt.Sprintf("Group %s is missing in %s, so load balancers send nothing to %s.", ref.Name, ref.Location, words.List(add))
	}
	if len(add) == 0 {
		f.Severity = result.Medium
	}
	p.suspect(record.Draft{Finding: f}, inventory.Suspect{Group: &ref, Nodes: slices.Concat(add, remove)})
}
