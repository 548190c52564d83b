package terraform

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	tfjson "github.com/hashicorp/terraform-json"
	corev1 "k8s.io/api/core/v1"

	"github.com/fleetaudit/fleetaudit/audit/change"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
)

func poolRef(name string) change.Ref { return change.Ref{Kind: change.PoolKind, Name: name} }

func (res *resource) readPool() {
	if res.does(tfjson.ActionUpdate) {
		res.updatePool(res.keyOf(res.before, "cluster"), required(res.before.get("name")), res.before, res.after)
		return
	}
	earlier := len(res.parts)
	if res.does(tfjson.ActionCreate) {
		name := res.poolName(res.after)
		cluster, open := res.clusterOfNewPool()
		// The old pool is left if the new one cannot be judged, or all that runs on it would seem stranded.
		if res.await(poolRef(name), cluster, open) || !res.createPool(cluster, name, res.after) {
			return
		}
	}
	if !res.destroys() {
		return
	}
	cluster := res.keyOf(res.before, "cluster")
	res.deletePool(cluster, required(res.before.get("name")))
	remade := slices.ContainsFunc(res.made, func(made *resource) bool { return made.key == cluster })
	for _, part := range res.parts[earlier:] {
		if _, makes := part.Action.(change.SetPool); makes {
			part.Late = res.Change.Actions.DestroyBeforeCreate() && !remade
		}
	}
}

func required(v value) string {
	if v.text() == "" {
		v.fail("is missing")
	}
	return v.text()
}

func (res *resource) poolName(pool value) string {
	return res.nameOr(pool.get("name").text(), pool.get("name_prefix").text())
}

func (res *resource) deletePool(cluster inventory.ClusterKey, name string) {
	if !slices.Contains(res.gone, cluster) {
		res.edit(poolRef(name), cluster, change.Delete{})
	}
}

// createPool reports whether enough of the pool is known to try it.
func (res *resource) createPool(cluster inventory.ClusterKey, name string, v value) bool {
	pool, open := poolOf(v), openIn(v, value.awaited)
	if machine := v.get("node_config", "machine_type"); machine.source() != settled {
		open.machine = []string{machine.name()}
	}
	if slices.Contains(res.edits.NewClusters, cluster) {
		// Nothing runs there, so all that can go wrong is a boot disk that does not fit.
		if pool.BootDiskType == "" && open.boot == nil && open.machine != nil {
			return true
		}
		open.placement = nil
	}
	if res.awaitPool(cluster, name, open) {
		return false
	}
	res.edit(poolRef(name), cluster, change.SetPool(func(*inventory.Pool) inventory.Pool { return pool }))
	return true
}

// updatePool changes only what the plan changes, since the provider sends nothing else and the state may be stale.
func (res *resource) updatePool(cluster inventory.ClusterKey, name string, before, after value) {
	open := openIn(after, value.pending) // An update keeps what GKE filled in.
	if machine := after.get("node_config", "machine_type"); machine.pending() {
		open.machine = []string{machine.name()}
	}
	if res.awaitPool(cluster, name, open) {
		return
	}
	from, to := poolOf(before), poolOf(after)
	// When one of the two fields for the boot disk changes, the other keeps its old value.
	diskType := after.get("node_config", "disk_type").text()
	if to.BootDiskType == from.BootDiskType && diskType != before.get("node_config", "disk_type").text() {
		to.BootDiskType = diskType
	}
	if open.boot != nil {
		to.BootDiskType = ""
	}
	if len(to.Zones) == 0 { // Removing node_locations leaves the pool where it is.
		to.Zones = from.Zones
	}
	if reflect.DeepEqual(from, updated(from, from, to)) {
		return
	}
	inState := from
	inState.Taints = withTaints(taintsOf(before.get("node_config", "effective_taints")), nil, from.Taints)
	res.edit(poolRef(name), cluster, change.SetPool(func(today *inventory.Pool) inventory.Pool {
		pool := *cmp.Or(today, &inState)
		pool.BootDiskType = cmp.Or(pool.BootDiskType, from.BootDiskType)
		return updated(pool, from, to)
	}))
}

func follow[T any](field *T, from, to T) {
	if !reflect.DeepEqual(from, to) {
		*field = to
	}
}

// updated returns the pool with what differs between from and to, as far as it bears on the checks.
func updated(pool, from, to inventory.Pool) inventory.Pool {
	if from.MachineType != to.MachineType {
		pool.MachineType = to.MachineType
		// GKE sets this taint by the machine.
		pool.Taints = slices.DeleteFunc(slices.Clone(pool.Taints), func(taint corev1.Taint) bool {
			return taint.Key == corev1.LabelArchStable && !slices.Contains(to.Taints, taint)
		})
	}
	if !slices.Equal(from.Taints, to.Taints) {
		pool.Taints = withTaints(pool.Taints, from.Taints, to.Taints)
	}
	if from.Autoscaled != to.Autoscaled || from.InitialNodes != to.InitialNodes {
		pool.Autoscaled, pool.Scaling, pool.InitialNodes = to.Autoscaled, to.Scaling, to.InitialNodes
	}
	follow(&pool.BootDiskType, from.BootDiskType, to.BootDiskType)
	follow(&pool.ImageType, from.ImageType, to.ImageType)
	follow(&pool.Zones, from.Zones, to.Zones)
	follow(&pool.Labels, from.Labels, to.Labels)
	follow(&pool.Spot, from.Spot, to.Spot)
	follow(&pool.Preemptible, from.Preemptible, to.Preemptible)
	follow(&pool.Accelerators, from.Accelerators, to.Accelerators)
	follow(&pool.LocalSSDs, from.LocalSSDs, to.LocalSSDs)
	follow(&pool.Sandbox, from.Sandbox, to.Sandbox)
	follow(&pool.NoArchTaint, from.NoArchTaint, to.NoArchTaint)
	follow(&pool.Confidential, from.Confidential, to.Confidential)
	follow(&pool.MetadataServer, from.MetadataServer, to.MetadataServer)
	return pool
}

// withTaints swaps the taints that Terraform manages, and keeps the others.
func withTaints(all, old, declared []corev1.Taint) []corev1.Taint {
	managed := slices.Concat(old, declared)
	return append(slices.DeleteFunc(slices.Clone(all), func(taint corev1.Taint) bool {
		return slices.ContainsFunc(managed, func(other corev1.Taint) bool { return taint.MatchTaint(&other) })
	}), declared...)
}

// unknowns names the attributes of a pool that matter and are unknown until apply, by what they decide.
type unknowns struct{ machine, boot, placement []string }

// awaitPool notes what is unknown of a pool, and reports whether that keeps it from being tried. Its boot disk alone does not.
func (res *resource) awaitPool(cluster inventory.ClusterKey, name string, open unknowns) bool {
	res.await(poolRef(name), cluster, slices.Concat(open.machine, open.boot, open.placement))
	return open.machine != nil || open.placement != nil
}

// openIn takes the test for the attributes that GKE fills in when they are left out.
func openIn(pool value, awaited func(value) bool) (open unknowns) {
	note := func(names *[]string, isOpen func(value) bool, values ...value) {
		for _, v := range values {
			if isOpen(v) {
				*names = append(*names, v.name())
			}
		}
	}
	config := func(keys ...string) value { return pool.get(append([]string{"node_config"}, keys...)...) }
	note(&open.boot, awaited, config("disk_type"), config("boot_disk", "disk_type"))
	note(&open.placement, awaited, pool.get("node_locations"), config("labels"), config("image_type"),
		config("guest_accelerator", "type"), config("confidential_nodes", "enabled"))
	if config().unknown != true {
		note(&open.placement, value.pending, config("taint"), config("spot"), config("preemptible"), config("sandbox_config"), config("taint_config"))
	}
	return open
}

// poolOf reads a pool, or a cluster for its default pool. What is left out gets GKE's default. The default boot disk always fits.
func poolOf(v value) inventory.Pool {
	config := v.get("node_config").item(0)
	pool := inventory.Pool{
		MachineType:  strings.ToLower(cmp.Or(config.get("machine_type").text(), change.DefaultMachineType)),
		BootDiskType: cmp.Or(config.get("boot_disk", "disk_type").text(), config.get("disk_type").text()),
		BootDiskGiB:  cmp.Or(config.get("boot_disk", "size_gb").number(), config.get("disk_size_gb").number()),
		ImageType:    strings.ToUpper(cmp.Or(config.get("image_type").text(), "COS_CONTAINERD")),
		Labels:       config.get("labels").textMap(),
		Taints:       taintsOf(config.get("taint")),
		Spot:         config.get("spot").flag(),
		Preemptible:  config.get("preemptible").flag(),
		Sandbox:      strings.ToLower(cmp.Or(config.get("sandbox_config", "type").text(), config.get("sandbox_config", "sandbox_type").text())),
		NoArchTaint:  config.get("taint_config", "architecture_taint_behavior").text() == "NONE",
		Confidential: confidential(config),
		// It is the default wherever a workload can depend on it.
		MetadataServer: config.get("workload_metadata_config", "mode").text() != "GCE_METADATA",
		TPUTopology:    v.get("placement_policy", "tpu_topology").text(),
		LocalSSDs: inventory.LocalSSDs{
			Ephemeral: cmp.Or(config.get("ephemeral_storage_local_ssd_config", "local_ssd_count").number(),
				config.get("ephemeral_storage_config", "local_ssd_count").number()),
			NVMeBlock: config.get("local_nvme_ssd_block_config", "local_ssd_count").number(),
			SCSI:      config.get("local_ssd_count").number(),
		},
	}
	if v.of.Type == poolType || strings.Contains(v.path, "node_pool") { // A cluster's own node_locations are not a pool's.
		pool.Zones = v.get("node_locations").texts()
	}
	for _, gpu := range config.get("guest_accelerator").items() {
		if count := gpu.get("count"); count.number() > 0 || count.pending() {
			pool.Accelerators = append(pool.Accelerators, inventory.Accelerator{
				Type: gpu.get("type").text(), Count: max(count.number(), 1),
				Shared: gpu.get("gpu_partition_size").text() != "" || gpu.get("gpu_sharing_config", "max_shared_clients_per_gpu").number() > 1,
			})
		}
	}
	size(&pool, v)
	return pool
}

// size keeps only whether a pool has nodes, so that a resize is no change. A count that is not known is taken to be above zero.
func size(pool *inventory.Pool, v value) {
	perZone, total := v.get("autoscaling", "max_node_count"), v.get("autoscaling", "total_max_node_count")
	pool.Scaling = inventory.Scaling{
		Min: max(v.get("autoscaling", "min_node_count").number(), v.get("autoscaling", "total_min_node_count").number()),
		Max: max(perZone.number(), total.number()), Total: total.number() > 0,
	}
	pool.Autoscaled, pool.InitialNodes = pool.Scaling.Max > 0 || perZone.pending() || total.pending(), 1
	count := v.get("node_count")
	if count.data == nil && !count.awaited() {
		count = v.get("initial_node_count")
	}
	if count.data != nil && count.number() == 0 && !pool.Autoscaled {
		pool.InitialNodes = 0
	}
}

func confidential(v value) string {
	if !v.get("confidential_nodes", "enabled").flag() {
		return ""
	}
	return cmp.Or(v.get("confidential_nodes", "confidential_instance_type").text(), "SEV")
}

func taintsOf(list value) (taints []corev1.Taint) {
	for _, item := range list.items() {
		effect := item.get("effect")
		taint := corev1.Taint{Key: item.get("key").text(), Value: item.get("value").text(), Effect: inventory.TaintEffect(effect.text())}
		if taint.Effect == "" && !effect.pending() {
			effect.fail("must be NO_SCHEDULE, PREFER_NO_SCHEDULE or NO_EXECUTE")
		}
		taints = append(taints, taint)
	}
	return taints
}
