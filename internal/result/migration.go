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
	// Slower is set when the new disk or machine gives less than the old, for reads, or for a measured disk less than it needs.
	Slower bool `json:"slower,omitempty"`
	// Runbook is the command that prints the script for the move. Blockers says what must be done first, or why there is none.
	Runbook  string   `json:"runbook,omitempty"`
	Blockers []string `json:"blockers,omitempty"`
	Wave     string   `json:"wave,omitempty"`
	Team     string   `json:"team,omitempty"`
	// Effort is on the first of the volumes that move together, so that rows add up.
	Effort
}

// Priced reports whether both disks have a price.
func (m Migration) Priced() bool { return m.From.USDMonth > 0 && m.To.USDMonth > 0 }

// Basis says what a new disk's speed is chosen by.
type Basis string

// The bases.
const (
	// Measured is its peak and a quarter, between the other two.
	Measured Basis = "measured"
	// Match is the most that the old disk could deliver.
	Match Basis = "match"
	// Baseline is what the price of its size includes.
	Baseline Basis = "baseline"
)

// Disk is a disk's size, what it delivers for reads when it is alone on its machine, and its list price.
// A figure that is not known is zero.
type Disk struct {
	DiskType      string  `json:"disk_type"`
	SizeGiB       int64   `json:"size_gib"`
	IOPS          int64   `json:"iops,omitempty"`
	ThroughputMiB int64   `json:"throughput_mib,omitempty"`
	USDMonth      float64 `json:"usd_month,omitempty"`
	// Basis and BaselineUSDMonth are set on a new disk.
	Basis            Basis   `json:"basis,omitempty"`
	BaselineUSDMonth float64 `json:"baseline_usd_month,omitempty"`
}

// LeastUSDMonth is the least that a new disk may cost: its baseline, unless its need is known.
func (d Disk) LeastUSDMonth() float64 {
	if d.Basis == Match {
		return d.BaselineUSDMonth
	}
	return d.USDMonth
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
	// BaselineUSDMonth has every new disk at its baseline, and LeastUSDMonth only those that match their old one.
	BaselineUSDMonth float64 `json:"baseline_usd_month"`
	LeastUSDMonth    float64 `json:"least_usd_month"`
	// Measured and Matched count the new disks of those bases.
	Measured int `json:"measured,omitempty"`
	Matched  int `json:"matched,omitempty"`
	Effort
}

// Add counts a migration.
func (t *Total) Add(m Migration) {
	t.Count.Add(m.From.SizeGiB)
	t.Restarts, t.Down, t.Manual = t.Restarts+m.Restarts, t.Down+m.Down, t.Manual+m.Manual
	if m.Slower {
		t.Slower++
	}
	switch m.To.Basis {
	case Measured:
		t.Measured++
	case Match:
		t.Matched++
	}
	if !m.Priced() {
		t.Unpriced++
		return
	}
	t.FromUSDMonth, t.ToUSDMonth = Cents(t.FromUSDMonth+m.From.USDMonth), Cents(t.ToUSDMonth+m.To.USDMonth)
	t.BaselineUSDMonth, t.LeastUSDMonth = Cents(t.BaselineUSDMonth+m.To.BaselineUSDMonth), Cents(t.LeastUSDMonth+m.To.LeastUSDMonth())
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
