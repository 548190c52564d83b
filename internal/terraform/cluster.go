package terraform

import (
	"cmp"
	"reflect"
	"regexp"
	"slices"

	tfjson "github.com/hashicorp/terraform-json"

	"github.com/fleetaudit/fleetaudit/audit/change"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
)

const defaultPool = "default-pool"

var clusterPath = regexp.MustCompile(`(?:^|/)projects/([^/]+)/(?:locations|zones)/([^/]+)/clusters/([^/]+)`)

// keyOf returns the cluster that a resource is or belongs to, which the attribute names.
func (res *resource) keyOf(v value, attribute string) inventory.ClusterKey {
	name := v.get(attribute)
	if !name.pending() {
		required(name)
	}
	key := inventory.ClusterKey{Project: v.get("project").text(), Location: v.get("location").text(), Name: name.text()}
	if m := clusterPath.FindStringSubmatch(key.Name); m != nil {
		for _, part := range m[1:] {
			value{of: res, path: name.path, data: part, sensitive: name.sensitive}.text() // Each part is as secret as the whole.
		}
		return inventory.ClusterKey{Project: m[1], Location: m[2], Name: m[3]}
	}
	if key.Project == "" && !v.get("project").awaited() {
		key.Project = res.providerSetting("project")
	}
	return key
}

// clusterKey returns the key of a cluster as it would be.
func (res *resource) clusterKey() inventory.ClusterKey {
	if res.key.Name == "" {
		res.key = res.keyOf(res.after, "name")
	}
	return res.key
}

// clusterOfNewPool returns the pool's cluster, or the attributes that leave it open.
func (res *resource) clusterOfNewPool() (key inventory.ClusterKey, open []string) {
	key = res.keyOf(res.after, "cluster")
	if cluster := res.after.get("cluster"); cluster.pending() {
		if referred := res.clusterAmong(res.trace(cluster.written).clusters); referred != nil && referred.clusterKey().Name != "" {
			return referred.clusterKey(), nil
		}
		return key, []string{cluster.name()}
	}
	same := func(pool, cluster string) bool { return pool == "" || pool == cluster }
	for _, made := range res.made {
		// A new cluster whose project is left to the provider does not have it in the plan.
		byProvider := made.key.Project == unnamed && !made.after.get("project").awaited()
		if key.Name == made.key.Name && same(key.Location, made.key.Location) && (byProvider || same(key.Project, made.key.Project)) {
			return made.key, nil
		}
	}
	if project := res.after.get("project"); key.Project == "" && project.awaited() {
		open = append(open, project.name())
	}
	if location := res.after.get("location"); key.Location == "" && location.awaited() {
		open = append(open, location.name())
	}
	return key, open
}

func clusterRef(key inventory.ClusterKey) change.Ref {
	return change.Ref{Kind: change.ClusterKind, Name: key.Name}
}

func (res *resource) readCluster() {
	if res.does(tfjson.ActionUpdate) {
		res.updateCluster()
		return
	}
	var old inventory.ClusterKey
	if res.Change.Before != nil {
		old = res.keyOf(res.before, "name")
	}
	if res.does(tfjson.ActionCreate) {
		res.createCluster(old)
	}
	if res.destroys() {
		res.edit(clusterRef(old), old, change.DeleteCluster{})
		if res.key != old {
			res.gone = append(res.gone, old)
		}
	}
}

// readProject deletes the clusters of a project that goes. Before deletion_policy, the provider had skip_delete.
func (res *resource) readProject() {
	if id := res.before.get("project_id"); res.destroys() && !res.before.get("skip_delete").flag() {
		required(id)
		res.edit(change.Ref{Kind: change.ProjectKind, Name: id.text()}, inventory.ClusterKey{Project: id.text()}, change.DeleteCluster{})
	}
}

// createCluster tries the pools of a cluster that is replaced on what runs there today, and those of a new one on nothing.
func (res *resource) createCluster(old inventory.ClusterKey) {
	key := res.clusterKey()
	key.Name = res.nameOr(key.Name, "")
	key.Project, key.Location = cmp.Or(key.Project, old.Project, unnamed), cmp.Or(key.Location, old.Location, unnamed)
	res.key, res.made = key, append(res.made, res)
	if key != old {
		res.edits.NewClusters = append(res.edits.NewClusters, key)
	}
	settings := settingsOf(res.after, key)
	res.edit(clusterRef(key), key, change.SetCluster(func(gke *inventory.GKE) {
		gke.Autopilot, gke.Confidential = settings.Autopilot, settings.Confidential
		updateSettings(gke, *gke, settings)
	}))
	if settings.Autopilot {
		return
	}
	inline, known := res.after.get("node_pool"), true
	if inline.unknown == true && inline.awaited() {
		known = !res.await(clusterRef(key), key, []string{inline.name()})
	}
	for _, pool := range inlinePools(res.after) {
		known = res.createPool(key, res.poolName(pool), pool) && known
	}
	if len(inline.items()) == 0 && known && !removesDefault(res.after) {
		known = res.createPool(key, defaultPool, res.after)
	}
	if key == old && known && res.config.Expressions["node_pool"] != nil {
		for _, pool := range inlinePools(res.before) {
			res.deletePool(key, pool.get("name").text())
		}
	}
}

func removesDefault(cluster value) bool { return cluster.get("remove_default_node_pool").flag() }

func inlinePools(cluster value) []value {
	return slices.DeleteFunc(cluster.get("node_pool").items(), func(pool value) bool {
		return pool.get("name").text() == defaultPool && removesDefault(cluster)
	})
}

func (res *resource) updateCluster() {
	key := res.keyOf(res.before, "name")
	res.key = key
	var open []string
	for _, path := range [][]string{
		{"node_locations"},
		{"cluster_autoscaling", "enabled"},
		{"cluster_autoscaling", "default_compute_class_enabled"},
		{"cluster_autoscaling", "auto_provisioning_locations"},
		{"cluster_autoscaling", "auto_provisioning_defaults", "disk_type"},
		{"addons_config", "gce_persistent_disk_csi_driver_config", "enabled"},
	} {
		if v := res.after.get(path...); v.awaited() || v.pending() && res.before.get(path...).data != nil {
			open = append(open, v.name())
		}
	}
	inline := res.after.get("node_pool")
	if inline.unknown == true {
		open = append(open, inline.name())
	}
	from, to := settingsOf(res.before, key), settingsOf(res.after, key)
	if !res.await(clusterRef(key), key, open) && !reflect.DeepEqual(from, to) {
		res.edit(clusterRef(key), key, change.SetCluster(func(gke *inventory.GKE) { updateSettings(gke, from, to) }))
	}
	if to.Autopilot {
		return
	}
	if !removesDefault(res.after) {
		res.updatePool(key, defaultPool, res.before, res.after)
	} else if !removesDefault(res.before) {
		res.deletePool(key, defaultPool)
	}
	if inline.unknown != true {
		res.updateInlinePools(key)
	}
}

// updateInlinePools acts only on differences, since the list also holds stale copies of the pools that other resources manage.
func (res *resource) updateInlinePools(key inventory.ClusterKey) {
	old := map[string]value{}
	for _, pool := range inlinePools(res.before) {
		old[pool.get("name").text()] = pool
	}
	for _, pool := range inlinePools(res.after) {
		name := res.poolName(pool)
		if before, exists := old[name]; exists {
			res.updatePool(key, name, before, pool)
		} else {
			res.createPool(key, name, pool)
		}
		delete(old, name)
	}
	for _, pool := range inlinePools(res.before) {
		if name := pool.get("name").text(); old[name].of != nil {
			res.deletePool(key, name)
		}
	}
}

// settingsOf reads what bears on the checks, but the pools.
func settingsOf(v value, key inventory.ClusterKey) inventory.GKE {
	scaling, driver := v.get("cluster_autoscaling").item(0), v.get("addons_config", "gce_persistent_disk_csi_driver_config", "enabled")
	gke := inventory.GKE{
		Zones: v.get("node_locations").texts(), Autopilot: v.get("enable_autopilot").flag(), Confidential: confidential(v),
		DefaultComputeClass: scaling.get("default_compute_class_enabled").flag(), DiskDriverOff: driver.data == false,
	}
	// A zonal cluster's node_locations leave out its own zone.
	if inventory.RegionOf(key.Location) != key.Location && key.Location != unnamed && !slices.Contains(gke.Zones, key.Location) {
		gke.Zones = slices.Sorted(slices.Values(append(gke.Zones, key.Location)))
	}
	if scaling.get("enabled").flag() {
		gke.AutoProvisioning = &inventory.AutoProvisioning{
			Zones: scaling.get("auto_provisioning_locations").texts(), BootDiskType: scaling.get("auto_provisioning_defaults", "disk_type").text(),
		}
	}
	return gke
}

func updateSettings(gke *inventory.GKE, from, to inventory.GKE) {
	if len(to.Zones) > 0 {
		follow(&gke.Zones, from.Zones, to.Zones)
	}
	follow(&gke.AutoProvisioning, from.AutoProvisioning, to.AutoProvisioning)
	follow(&gke.DefaultComputeClass, from.DefaultComputeClass, to.DefaultComputeClass)
	follow(&gke.DiskDriverOff, from.DiskDriverOff, to.DiskDriverOff)
}
