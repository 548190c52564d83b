package terraform

import (
	"cmp"
	"path"

	tfjson "github.com/hashicorp/terraform-json"

	"github.com/fleetaudit/fleetaudit/audit/change"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
)

const (
	diskType       = "google_compute_disk"
	regionDiskType = "google_compute_region_disk"
)

// readDisk passes over an update, which keeps the data. Any cluster in scope may have a volume on the disk.
func (res *resource) readDisk() {
	if res.destroys() {
		required(res.before.get("name"))
		disk := res.diskRef(res.before)
		res.edit(change.Ref{Kind: change.DiskKind, Name: disk.Name}, inventory.ClusterKey{}, change.DeleteDisk{Ref: disk, Replaced: res.does(tfjson.ActionCreate)})
	} else if res.does(tfjson.ActionCreate) {
		disk := &inventory.Disk{Ref: res.diskRef(res.after), Type: res.after.get("type").text(), SizeGiB: res.after.get("size").number()}
		for _, zone := range res.after.get("replica_zones").texts() {
			disk.ReplicaZones = append(disk.ReplicaZones, path.Base(zone))
		}
		if disk.Type != "" {
			disk.Type = path.Base(disk.Type)
			res.edit(change.Ref{Kind: change.DiskKind, Name: disk.Name}, inventory.ClusterKey{}, change.CreateDisk{Disk: disk})
		}
	}
}

func (res *resource) diskRef(v value) inventory.Ref {
	ref, scope := inventory.Ref{Name: v.get("name").text(), Regional: res.Type == regionDiskType}, "zone"
	if ref.Regional {
		scope = "region"
	}
	ref.Project = cmp.Or(v.get("project").text(), res.providerSetting("project"))
	if location := cmp.Or(v.get(scope).text(), res.providerSetting(scope)); location != "" {
		ref.Location = path.Base(location) // It may be a URL.
	}
	return ref
}
