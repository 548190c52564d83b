package runbook

import (
	"cmp"
	"fmt"
	"slices"

	storagev1 "k8s.io/api/storage/v1"

	"github.com/fleetaudit/fleetaudit/audit/internal/migration"
	"github.com/fleetaudit/fleetaudit/audit/internal/record"
)

func (p *Printer) checkClass() error {
	if class := p.cluster.StorageClass(p.Class); p.Class != "" && class == nil {
		return fmt.Errorf("cluster %s has no StorageClass %s: create it first", p.cluster.Key, p.Class)
	} else if p.Class != "" && !class.CSI {
		return fmt.Errorf("StorageClass %s is not one of GKE's disk driver", p.Class)
	}
	return nil
}

// blockClass holds the user's class to the new disks, since it makes those of any replica that is added later.
func (d *draft) blockClass() {
	class := d.cluster.StorageClass(d.Class)
	if d.Class == "" || class == nil {
		return
	}
	for _, move := range slices.Concat(d.Disks, d.Claims) {
		if class.Parameters["type"] != migration.Dynamic && class.Disk.String() != move.To.String() {
			d.Blockers.Addf("StorageClass %s makes %s, and the new disks are %s", class.Name, class.Disk, move.To.Disk)
		}
		if cmp.Or(move.Volume.Extras, &record.Extras{}).KMSKey != "" && migration.KeyOf(class) == "" {
			d.Blockers.Addf("StorageClass %s names no customer-managed key, and the disk of %s has one", class.Name, move.Volume.Name)
		}
	}
}

// classOf returns the class of a new disk, and adds it to the plan if the mover must create it.
func (d *draft) classOf(move migration.Conversion) string {
	switch {
	case d.Class != "":
		return d.Class
	case d.Zone != "":
		return move.Volume.Class
	}
	class := d.planner.SharedClass(move)
	if class.Create != nil && !slices.ContainsFunc(d.plan.Classes, func(other *storagev1.StorageClass) bool { return other.Name == class.Name }) {
		d.plan.Classes = append(d.plan.Classes, class.Create)
	}
	return class.Name
}
