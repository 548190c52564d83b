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
func (m *move) blockClass() {
	class := m.cluster.StorageClass(m.Class)
	if m.Class == "" || class == nil {
		return
	}
	for _, move := range slices.Concat(m.Moves, m.Claims) {
		if class.Parameters["type"] != migration.Dynamic && class.Disk.String() != move.To.String() {
			m.Blockers.Addf("StorageClass %s makes %s, and the new disks are %s", class.Name, class.Disk, move.To.Disk)
		}
		if cmp.Or(move.Volume.Extras, &record.Extras{}).KMSKey != "" && migration.KeyOf(class) == "" {
			m.Blockers.Addf("StorageClass %s names no customer-managed key, and the disk of %s has one", class.Name, move.Volume.Name)
		}
	}
}

// classOf returns the class of a new disk, and adds it to the plan if the mover must create it.
func (m *move) classOf(move migration.Move) string {
	switch {
	case m.Class != "":
		return m.Class
	case m.Zone != "":
		return move.Volume.Class
	}
	class := m.planner.SharedClass(move)
	if class.Create != nil && !slices.ContainsFunc(m.plan.Classes, func(other *storagev1.StorageClass) bool { return other.Name == class.Name }) {
		m.plan.Classes = append(m.plan.Classes, class.Create)
	}
	return class.Name
}
