package fleet

import (
	"fmt"
	"math/rand/v2"
	"strconv"

	container "google.golang.org/api/container/v1"
)

// GeneratedOrganization is the number of the organization above every generated project.
const GeneratedOrganization = "1000"

// Scale says how large a generated fleet is. Projects and Clusters count the whole fleet; the rest count
// each cluster. There is at least one project, and a cluster has at least one pool and one node.
type Scale struct {
	Projects, Clusters          int
	Pools, Nodes, Volumes, Pods int
	// AllAtRisk leaves every volume unpinned, in place of a fifth.
	AllAtRisk bool
	// SmallPods gives each pod one container with a request and a variable, and nothing that tells workloads apart.
	SmallPods bool
	// Stuck adds a StatefulSet with this many replicas that wait on nodes that cannot attach their disks.
	Stuck int
}

var (
	regions         = []string{"us-central1", "us-east1", "europe-west4", "asia-northeast1"}
	olderMachines   = []string{"n2-standard-16", "e2-standard-16", "n2d-standard-16", "t2d-standard-16"}
	newerMachines   = []string{"n4-standard-16", "c4-standard-16", "n4d-standard-16"}
	specialMachines = []string{"c3-standard-22", "c4a-standard-16", "g2-standard-16", "n2-highmem-16", "c4d-highcpu-16", "t2a-standard-16"}
	teams           = []string{"checkout", "search", "billing", "catalog", "media", "analytics"}
)

// Generate makes a mixed fleet that is the same for the same seed and scale.
//
// A cluster's first pool takes Persistent Disk, its second only Hyperdisk, and the rest are tainted. With two
// pools or more, a fifth of its volumes can land on a pool that cannot attach them. Each other fault is in one
// cluster of twenty, or in one of a smaller fleet, and brings its few objects on top of the scale.
// A cluster with over 250 nodes also has too many for its internal load balancer.
//
// Each workload has a size and a toleration of its own, and a third have their own affinity. A fifth of the
// stateless pods have no controller and all differ, as a batch system's do. Each node has a label value of its own.
//
// Pods share their slices and maps with each other: replace those, and do not change them in place.
func Generate(seed uint64, scale Scale) *Fleet {
	f := New()
	f.sharePods = true
	organization := f.Organization(GeneratedOrganization)
	for i := range max(1, scale.Projects) {
		project := organization.Folder(strconv.Itoa(2000 + i%4)).Project(fmt.Sprintf("project-%03d", i))
		project.API.Labels = map[string]string{"team": teams[i%len(teams)]}
	}
	parts := newPodParts(f)
	parts.small = scale.SmallPods
	for i := range scale.Clusters {
		g := &generator{random: rand.New(rand.NewPCG(seed, uint64(i))), parts: parts, scale: scale, turns: map[*Pool]int{}}
		g.Cluster = f.Projects[i%len(f.Projects)].Cluster(fmt.Sprintf("cluster-%04d", i), pick(g.random, regions))
		g.balanced = i%3 == 0
		g.addClasses()
		g.addPools()
		g.addIdentities()
		g.addStatefulWorkloads()
		g.addStatelessWorkloads()
		g.addStuck()
		spread := min(scale.Clusters, 20)
		for j := i % spread; j < len(faults); j += spread {
			faults[j](g)
		}
		if g.balanced {
			g.addLoadBalancer()
		}
	}
	return f
}

// generator fills one cluster.
type generator struct {
	*Cluster
	random *rand.Rand
	parts  *podParts
	scale  Scale
	// turns counts the pods placed on each pool.
	turns                     map[*Pool]int
	workloads, pods, distinct int
	// balanced gives the cluster an internal load balancer, and drifted takes a node out of its group.
	balanced, drifted bool
}

func pick[T any](random *rand.Rand, from []T) T { return from[random.IntN(len(from))] }

// addClasses leaves the cluster with a default class that fits every series.
func (g *generator) addClasses() {
	g.StockClasses()
	dynamic, stock := g.Class("dynamic-rwo", "dynamic"), g.Class("standard-rwo", "")
	dynamic.Parameters["use-allowed-disk-topology"] = "true"
	dynamic.Annotations, stock.Annotations = stock.Annotations, nil
}

func (g *generator) addPools() {
	zones := g.zones(1)
	if g.scale.Nodes >= 8 {
		zones = g.zones(2)
	}
	g.Pool("general", pick(g.random, olderMachines), 0, Zones(zones...), Label("tier", "general"))
	if g.scale.Pools > 1 {
		g.Pool("next", pick(g.random, newerMachines), 0, Zones(zones...), Label("tier", "next"))
	}
	for i := 2; i < g.scale.Pools; i++ {
		name, machineType := "special-"+strconv.Itoa(i), pick(g.random, specialMachines)
		g.Pool(name, machineType, 0, Zones(zones...), Label("tier", name), Taint("dedicated", name), func(pool *container.NodePool) {
			pool.Config.Spot = i%4 == 0
			if parseMachine(machineType).series == "g2" {
				pool.Config.Accelerators = []*container.AcceleratorConfig{{AcceleratorType: "nvidia-l4", AcceleratorCount: 1}}
			}
		})
	}
	// Of every five nodes, two are general, two next and one special.
	for i := range max(1, g.scale.Nodes) {
		pool := g.Pools[i%5%2%len(g.Pools)]
		if special := len(g.Pools) - 2; i%5 == 4 && special > 0 {
			pool = g.Pools[2+i/5%special]
		}
		pool.AddNode(zones[len(pool.Nodes)%len(zones)]).Object.Labels["topology.example.com/host"] = strconv.Itoa(i)
	}
	for _, pool := range g.Pools {
		pool.API.Autoscaling.MaxNodeCount += int64(len(pool.Nodes))
	}
}

func (g *generator) addIdentities() {
	for i, team := range teams {
		g.Namespace(team).Labels["team"] = team
		g.ServiceAccount(team, "default", "")
		if i%2 == 1 {
			g.ServiceAccount(team, "app", "")
			continue
		}
		account := g.Project.Account(team + "-app")
		if len(account.Policy.Bindings) == 0 {
			account.Grant(WorkloadIdentityUser, g.Member(team, "app"))
		}
		g.ServiceAccount(team, "app", account.Email)
	}
}
