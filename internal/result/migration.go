package result

import "math"

// Migration is a volume that must change its disk type before the target machines attach it.
type Migration struct {
	Place
	Namespace        string `json:"namespace"`
	Claim            string `json:"claim"`
	PersistentVolume string `json:"persistent_volume,omitempty"`
	// Workload is empty for an idle claim.
	Workload string `json:"workload,omitempty"`
	From     Disk   `json:"from"`
	// To is zero when no disk type would do, and Blockers then says why.
	To Disk `json:"to,omitzero"`
	// Slower is set when the new disk or machine gives less than the old, for reads.
	Slower bool `json:"slower,omitempty"`
	// Runbook is the command that prints the script for the move. Blockers says what must be done first, or why there is none.
	Runbook  string   `json:"runbook,omitempty"`
	Blockers []string `json:"blockers,omitempty"`
}

// Disk is a disk's size, what it delivers for reads when it is alone on its machine, and its list price.
// A figure that is not known is zero.
type Disk struct {
	DiskType      string  `json:"disk_type"`
	SizeGiB       int64   `json:"size_gib"`
	IOPS          int64   `json:"iops,omitempty"`
	ThroughputMiB int64   `json:"throughput_mib,omitempty"`
	USDMonth      float64 `json:"usd_month,omitempty"`
}

// MigrationTotals adds up the migrations of the fleet, and of each cluster that has any.
type MigrationTotals struct {
	// PriceRegion and PriceDate say which list prices these are. The date is YYYY-MM.
	PriceRegion string `json:"price_region"`
	PriceDate   string `json:"price_date"`
	Total
	Clusters []ClusterTotal `json:"clusters,omitempty"`
}

// ClusterTotal adds up one cluster's migrations.
type ClusterTotal struct {
	Place
	Total
}

// Total adds up migrations.
type Total struct {
	Count
	Slower int `json:"slower"`
	// Unpriced counts the volumes that lack either price. They are in neither sum.
	Unpriced     int     `json:"unpriced,omitempty"`
	FromUSDMonth float64 `json:"from_usd_month"`
	ToUSDMonth   float64 `json:"to_usd_month"`
}

// Add counts a migration.
func (t *Total) Add(m Migration) {
	t.Count.Add(m.From.SizeGiB)
	if m.Slower {
		t.Slower++
	}
	if m.From.USDMonth == 0 || m.To.USDMonth == 0 {
		t.Unpriced++
		return
	}
	t.FromUSDMonth, t.ToUSDMonth = Cents(t.FromUSDMonth+m.From.USDMonth), Cents(t.ToUSDMonth+m.To.USDMonth)
}

// Cents rounds a price to whole cents.
func Cents(usd float64) float64 { return math.Round(usd*100) / 100 }

// Count is a number of volumes and their size.
type Count struct {
	Volumes int   `json:"volumes"`
	GiB     int64 `json:"gib"`
}

// Add counts a volume.
func (c *Count) Add(sizeGiB int64) { c.Volumes, c.GiB = c.Volumes+1, c.GiB+sizeGiB }

// Stage says how far a volume is on its way to the target.
type Stage string

// The stages, in order. A volume that is no part of the work, such as one kept for a rollback, has none.
const (
	// StageAtRisk must move, and nothing keeps it off the machines that cannot attach it.
	StageAtRisk Stage = "at-risk"
	// StagePinned must move, and is kept to machines that attach it.
	StagePinned Stage = "pinned"
	// StageMoved attaches to the target, and its old disk is kept for a rollback.
	StageMoved Stage = "moved"
	// StageCleanedUp attaches to the target, and has no old disk.
	StageCleanedUp Stage = "cleaned-up"
	// StageUnknown may or may not attach to the target.
	StageUnknown Stage = "unknown"
)

// Stages counts volumes by stage.
type Stages struct {
	AtRisk    Count `json:"at_risk"`
	Pinned    Count `json:"pinned"`
	Moved     Count `json:"moved"`
	CleanedUp Count `json:"cleaned_up"`
	Unknown   Count `json:"unknown"`
}

// Add counts a volume, if it has a stage.
func (s *Stages) Add(v Volume) {
	switch v.Stage {
	case StageAtRisk:
		s.AtRisk.Add(v.SizeGiB)
	case StagePinned:
		s.Pinned.Add(v.SizeGiB)
	case StageMoved:
		s.Moved.Add(v.SizeGiB)
	case StageCleanedUp:
		s.CleanedUp.Add(v.SizeGiB)
	case StageUnknown:
		s.Unknown.Add(v.SizeGiB)
	}
}

// Progress says how far volumes have moved to a target. Pinned ones are left, and unknown ones neither done nor left.
type Progress struct {
	Target      string `json:"target"`
	VolumesDone int    `json:"volumes_done"`
	VolumesLeft int    `json:"volumes_left"`
	GiBLeft     int64  `json:"gib_left"`
	Stages
}

// ProgressOf adds up the stages of some volumes: a fleet's, a cluster's or a team's.
func ProgressOf(target string, volumes []Volume) *Progress {
	p := &Progress{Target: target}
	for _, volume := range volumes {
		p.Add(volume)
	}
	p.VolumesDone = p.Moved.Volumes + p.CleanedUp.Volumes
	p.VolumesLeft, p.GiBLeft = p.AtRisk.Volumes+p.Pinned.Volumes, p.AtRisk.GiB+p.Pinned.GiB
	return p
}
