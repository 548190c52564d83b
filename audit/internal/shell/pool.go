package shell

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/fleetaudit/fleetaudit/audit/internal/placement"
	"github.com/fleetaudit/fleetaudit/audit/internal/table"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
)

// addedByGKE holds the keys of the labels and taints that GKE derives from a pool's other settings, or from a node's state.
var addedByGKE = []string{"sandbox.gke.io/runtime", "nvidia.com/gpu", corev1.LabelArchStable, corev1.TaintNodeUnschedulable}

// CreatePool returns the command that creates a pool, and names the settings that it leaves out.
// Described says that the GKE API gave the pool's settings, so that one that is not set is off.
func (s Commands) CreatePool(pool inventory.Pool, described bool) (command string, uncopied []string) {
	settings, nodeLabels := pool.Settings, labels.Set{}
	for key, value := range pool.Labels {
		if !slices.Contains(addedByGKE, key) {
			nodeLabels[key] = value
		}
	}
	// Gcloud leaves out the flags without a value.
	flags := slices.Concat([]string{
		"--machine-type=" + pool.MachineType, "--disk-type=" + pool.BootDiskType, "--disk-size=" + positive(pool.BootDiskGiB),
		"--image-type=" + pool.ImageType, "--node-locations=" + strings.Join(pool.Zones, ","),
		"--node-labels=" + nodeLabels.String(), "--node-taints=" + taintList(pool.Taints),
		"--scopes=" + strings.Join(settings.Scopes, ","), "--tags=" + strings.Join(settings.Tags, ","),
		"--labels=" + labels.Set(settings.ResourceLabels).String(), "--boot-disk-kms-key=" + settings.BootDiskKMSKey,
		"--max-pods-per-node=" + positive(settings.MaxPodsPerNode), "--pod-ipv4-range=" + settings.PodRange,
		"--confidential-node-type=" + strings.ToLower(pool.Confidential),
	}, sizeFlags(pool), hardwareFlags(pool))
	for _, flag := range []struct {
		set  bool
		text string
	}{
		{settings.ServiceAccount != "default", "--service-account=" + settings.ServiceAccount},
		{pool.MetadataServer, "--workload-metadata=GKE_METADATA"},
		{!pool.MetadataServer && described, "--workload-metadata=GCE_METADATA"},
		{pool.Spot, "--spot"},
		{pool.Preemptible, "--preemptible"},
		{pool.Sandbox != "", "--sandbox=type=" + pool.Sandbox},
		{settings.PrivateNodes, "--enable-private-nodes"},
		{settings.SecureBoot, "--shielded-secure-boot"},
		{settings.GVNIC, "--enable-gvnic"},
		{settings.ImageStreaming, "--enable-image-streaming"},
		{settings.NoAutoUpgrade, "--no-enable-autoupgrade"},
		{settings.NoAutoRepair, "--no-enable-autorepair"},
	} {
		if flag.set {
			flags = append(flags, flag.text)
		}
	}
	uncopied = slices.Clone(settings.Others)
	if slices.ContainsFunc(pool.Accelerators, func(gpu inventory.Accelerator) bool { return gpu.Shared }) {
		uncopied = append(uncopied, "gpuSharingConfig or gpuPartitionSize")
	}
	if pool.NoArchTaint {
		uncopied = append(uncopied, "taintConfig")
	}
	return s.NodePools("create", pool.Name, flags...), uncopied
}

func sizeFlags(pool inventory.Pool) []string {
	nodes, scaling := pool.InitialNodes, pool.Scaling
	if !pool.Autoscaled || scaling.Max == 0 {
		return []string{fmt.Sprint("--num-nodes=", nodes)}
	}
	total := "total-"
	if !scaling.Total {
		total, nodes = "", min(max(nodes, scaling.Min), scaling.Max)
	}
	return []string{
		fmt.Sprint("--num-nodes=", nodes), "--enable-autoscaling", fmt.Sprintf("--%smin-nodes=%d", total, scaling.Min),
		fmt.Sprintf("--%smax-nodes=%d", total, scaling.Max), "--location-policy=" + scaling.LocationPolicy,
	}
}

func hardwareFlags(pool inventory.Pool) []string {
	var flags []string
	for _, gpu := range pool.Accelerators {
		flag := fmt.Sprintf("--accelerator=type=%s,count=%d", gpu.Type, max(gpu.Count, 1))
		if gpu.DriverVersion != "" {
			flag += ",gpu-driver-version=" + strings.ToLower(strings.TrimPrefix(gpu.DriverVersion, "INSTALLATION_"))
		}
		flags = append(flags, flag)
	}
	// A machine type that comes with Local SSD fixes their number, and has them all on NVMe.
	switch ssds, bundled := pool.LocalSSDs, (table.Machine{Type: pool.MachineType}).HasLocalSSD(); {
	case bundled && ssds.Ephemeral == 0 && ssds.Total() > 0:
		flags = append(flags, "--local-nvme-ssd-block")
	case bundled:
	case ssds.Ephemeral > 0:
		flags = append(flags, fmt.Sprint("--ephemeral-storage-local-ssd=count=", ssds.Ephemeral))
	case ssds.NVMeBlock > 0:
		flags = append(flags, fmt.Sprint("--local-nvme-ssd-block=count=", ssds.NVMeBlock))
	default:
		flags = append(flags, "--local-ssd-count="+positive(ssds.SCSI))
	}
	return flags
}

func positive(n int64) string {
	if n <= 0 {
		return ""
	}
	return strconv.FormatInt(n, 10)
}

func taintList(taints []corev1.Taint) string {
	var all []string
	for _, t := range taints {
		if !slices.Contains(addedByGKE, t.Key) {
			all = append(all, fmt.Sprintf("%s=%s:%s", t.Key, t.Value, t.Effect))
		}
	}
	return strings.Join(all, ",")
}

// SetTaints returns the command that gives a pool these taints and no others.
func (s Commands) SetTaints(pool string, taints []corev1.Taint) string {
	if list := taintList(taints); list != "" {
		return s.NodePools("update", pool, "--node-taints="+list)
	}
	return s.NodePools("update", pool) + " --node-taints=''"
}

// Drain returns the commands that empty a pool. Autoscaling goes first, or the evicted pods would get new nodes in it.
func (s Commands) Drain(pool inventory.Pool) []string {
	var commands []string
	if pool.Autoscaled {
		commands = append(commands, Gcloud("container", "clusters", "update", Name(s.key.Name), "--node-pool="+pool.Name,
			"--no-enable-autoscaling", "--location="+s.key.Location, "--project="+s.key.Project))
	}
	// kubectl cordons all the nodes first, and then drains one at a time.
	selector := "--selector=" + placement.PoolLabel + "=" + pool.Name
	return append(commands, s.Kubectl("", "drain", selector, "--ignore-daemonsets", "--delete-emptydir-data"))
}
