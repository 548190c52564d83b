package fleet

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	compute "google.golang.org/api/compute/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

const instanceIDAnnotation = "container.googleapis.com/instance_id"

// Node is one machine, as Kubernetes and Compute Engine each see it.
type Node struct {
	Object   *corev1.Node
	CSINode  *storagev1.CSINode
	VM       *compute.Instance
	BootDisk *compute.Disk
	Zone     string
	Pool     *Pool
}

// AddNode scales the pool up by one node, made from its configuration as it is now.
func (p *Pool) AddNode(zone string) *Node {
	project := p.cluster.Project
	name := fmt.Sprintf("%s-%04x", p.prefix(zone), len(p.Nodes))
	declared, taints := p.declaredLabels(), p.declaredTaints()
	node := &Node{Zone: zone, Pool: p, VM: p.newVM(name, zone, declared, taints)}

	node.BootDisk = project.Disk(name, p.bootDiskType(), p.API.Config.DiskSizeGb, zone)
	node.BootDisk.Labels = map[string]string{"goog-gke-node": ""}
	project.attach(node.BootDisk, node.VM)
	project.Instances = append(project.Instances, node.VM)

	node.Object = p.newNode(node.VM, zone, declared, taints)
	node.CSINode = &storagev1.CSINode{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec: storagev1.CSINodeSpec{Drivers: []storagev1.CSINodeDriver{{
			Name:         csiDriver,
			NodeID:       strings.TrimPrefix(node.VM.SelfLink, computeRoot),
			TopologyKeys: []string{zoneLabel},
			Allocatable:  &storagev1.VolumeNodeResources{Count: new(p.machine().attachLimit())},
		}}},
	}
	p.cluster.Add(node.Object, node.CSINode)
	p.Nodes = append(p.Nodes, node)
	return node
}

// Nodes returns the nodes of every pool.
func (c *Cluster) Nodes() []*Node {
	var nodes []*Node
	for _, pool := range c.Pools {
		nodes = append(nodes, pool.Nodes...)
	}
	return nodes
}

func (p *Pool) newVM(name, zone string, declared labels.Set, taints []corev1.Taint) *compute.Instance {
	cluster, config := p.cluster, p.API.Config
	scope := cluster.Project.zoneLink(zone)
	autoscaler := "kube_reserved=cpu=80m,memory=1843Mi;node_labels=" + declared.String()
	if len(taints) > 0 {
		autoscaler += ";node_taints=" + joinTaints(taints)
	}
	kubeEnv := "ALLOCATE_NODE_CIDRS: \"true\"\nAUTOSCALER_ENV_VARS: " + autoscaler + ";os=" + p.os() +
		"\nCLUSTER_NAME: " + cluster.API.Name + "\nKUBELET_KEY: " + Canary + "-kubelet-key\n"
	vm := &compute.Instance{
		Kind:              "compute#instance",
		Id:                numericID(scope, name),
		Name:              name,
		Status:            "RUNNING",
		CreationTimestamp: cluster.Project.fleet.timestamp(),
		Zone:              scope,
		SelfLink:          scope + "/instances/" + name,
		MachineType:       scope + "/machineTypes/" + config.MachineType,
		Labels: map[string]string{
			"goog-gke-node":             "",
			"goog-k8s-cluster-name":     cluster.API.Name,
			"goog-k8s-cluster-location": cluster.API.Location,
			"goog-k8s-node-pool-name":   p.API.Name,
		},
		Metadata: &compute.Metadata{Kind: "compute#metadata", Items: []*compute.MetadataItems{
			{Key: "kube-labels", Value: new(declared.String())},
			{Key: "kube-env", Value: &kubeEnv},
			{Key: "cluster-name", Value: new(cluster.API.Name)},
		}},
	}
	for _, accelerator := range config.Accelerators {
		vm.GuestAccelerators = append(vm.GuestAccelerators, &compute.AcceleratorConfig{
			AcceleratorType:  scope + "/acceleratorTypes/" + accelerator.AcceleratorType,
			AcceleratorCount: accelerator.AcceleratorCount,
		})
	}
	if confidential := config.ConfidentialNodes; confidential != nil && confidential.Enabled {
		vm.ConfidentialInstanceConfig = &compute.ConfidentialInstanceConfig{
			EnableConfidentialCompute: true,
			ConfidentialInstanceType:  confidential.ConfidentialInstanceType,
		}
	}
	return vm
}

func (p *Pool) newNode(vm *compute.Instance, zone string, declared labels.Set, taints []corev1.Taint) *corev1.Node {
	m, created := p.machine(), p.cluster.created()
	node := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{
			Name: vm.Name,
			Labels: map[string]string{
				corev1.LabelHostname:                vm.Name,
				corev1.LabelInstanceTypeStable:      p.API.Config.MachineType,
				corev1.LabelOSStable:                p.os(),
				corev1.LabelArchStable:              m.arch(),
				zoneLabel:                           zone,
				corev1.LabelTopologyZone:            zone,
				corev1.LabelTopologyRegion:          regionOf(zone),
				corev1.LabelFailureDomainBetaZone:   zone,
				corev1.LabelFailureDomainBetaRegion: regionOf(zone),
			},
			Annotations: map[string]string{
				instanceIDAnnotation:                   strconv.FormatUint(vm.Id, 10),
				"node.gke.io/last-applied-node-labels": declared.String(),
				"node.gke.io/last-applied-node-taints": joinTaints(taints),
			},
		},
		Spec: corev1.NodeSpec{ProviderID: "gce://" + p.cluster.Project.ID + "/" + zone + "/" + vm.Name, Taints: taints},
		Status: corev1.NodeStatus{
			Capacity:    m.capacity(),
			Allocatable: m.allocatable(),
			Conditions: []corev1.NodeCondition{{
				Type:               corev1.NodeReady,
				Status:             corev1.ConditionTrue,
				Reason:             "KubeletReady",
				LastTransitionTime: created,
				LastHeartbeatTime:  metav1.NewTime(p.cluster.Project.fleet.Now),
			}},
			NodeInfo: corev1.NodeSystemInfo{
				BootID:          string(uid("boot", vm.SelfLink)),
				KubeletVersion:  "v" + p.API.Version,
				OperatingSystem: p.os(),
				Architecture:    m.arch(),
			},
		},
	}
	maps.Copy(node.Labels, declared)
	for _, accelerator := range p.API.Config.Accelerators {
		count := *resource.NewQuantity(accelerator.AcceleratorCount, resource.DecimalSI)
		node.Status.Capacity[gpuResource], node.Status.Allocatable[gpuResource] = count, count
	}
	return node
}

func joinTaints(taints []corev1.Taint) string {
	texts := make([]string, len(taints))
	for i, taint := range taints {
		texts[i] = taint.Key + "=" + taint.Value + ":" + string(taint.Effect)
	}
	slices.Sort(texts)
	return strings.Join(texts, ",")
}
