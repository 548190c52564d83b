package snapshot

import (
	"cmp"

	"google.golang.org/api/compute/v1"

	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/internal/kinds"
)

// This file finds the exports that failed, of which all_listed must not be believed.

// noteNode remembers the cluster that a running VM is a node of, by the labels that GKE gives it.
func (s *Snapshot) noteNode(project string, vm *compute.Instance) {
	if name := vm.Labels["goog-k8s-cluster-name"]; name != "" && vm.Status == "RUNNING" {
		s.hasNodes[inventory.ClusterKey{Project: project, Location: vm.Labels["goog-k8s-cluster-location"], Name: name}] = true
	}
}

func (l Lists) contradict(source inventory.Source) {
	l[source] = l[source].plus(Coverage{contradicted: true})
}

// doubtDisks finds the projects whose VMs have disks, of which the files hold none.
func (s *Snapshot) doubtDisks() {
	for _, p := range s.Projects {
		for _, vm := range p.Instances {
			if len(p.Disks) == 0 && len(vm.Disks) > 0 {
				p.Lists.contradict(inventory.Disks)
				break
			}
		}
	}
}

// doubtObjects finds a cluster with an empty file, or whose VMs run and whose files hold no Node.
func (s *Snapshot) doubtObjects(c *Cluster, all *Objects) {
	anywhere := inventory.ClusterKey{Project: c.Key.Project, Name: c.Key.Name}
	all.NodesLeftOut = len(all.Nodes) == 0 && cmp.Or(s.hasNodes[c.Key], s.hasNodes[anywhere]) && s.allListed
	for _, folder := range c.folders {
		all.besideEmptyFile = all.besideEmptyFile || folder.besideEmptyFile
	}
	if all.NodesLeftOut || all.besideEmptyFile {
		for _, kind := range kinds.All {
			all.Lists.contradict(kind.Source)
		}
	}
}
