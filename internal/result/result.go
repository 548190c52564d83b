// Package result is the plain data that a run finds. Its JSON is a stored format:
// fields are added, never renamed or removed.
package result

import "time"

// SchemaVersion is the version of the JSON format.
const SchemaVersion = 1

// Result is one run's outcome. Every list is in a deterministic order.
type Result struct {
	SchemaVersion int     `json:"schema_version"`
	Run           Run     `json:"run"`
	Summary       Summary `json:"summary"`
	// Findings is sorted by Compare.
	Findings []Finding `json:"findings"`
	// Resolved holds the last run's findings that no longer hold, without their fixes.
	Resolved   []Finding  `json:"resolved"`
	Suppressed []Finding  `json:"suppressed"`
	Coverage   []Coverage `json:"coverage"`
	// Gone holds findings dropped because their project stayed out of sight. Nobody saw them fixed.
	Gone []Finding `json:"gone,omitempty"`
	// OutOfScope keeps the history of findings that this run did not look at. Reports leave it out.
	OutOfScope []Finding `json:"out_of_scope,omitempty"`
	// Notices holds remarks on the run itself, such as a suppression that has expired.
	Notices        []string       `json:"notices,omitempty"`
	Projects       []Project      `json:"projects,omitempty"`
	Clusters       []Cluster      `json:"clusters,omitempty"`
	NodePools      []NodePool     `json:"node_pools,omitempty"`
	Volumes        []Volume       `json:"volumes,omitempty"`
	Readiness      []Readiness    `json:"readiness,omitempty"`
	NotReady       []NotReady     `json:"not_ready,omitempty"`
	Exposure       []Exposure     `json:"exposure,omitempty"`
	NodeIdentities []NodeIdentity `json:"node_identities,omitempty"`
	// Trend holds past fleet-wide runs and then this one, oldest first.
	Trend  []TrendPoint `json:"trend,omitempty"`
	Fleet  *Fleet       `json:"fleet,omitempty"`
	Plan   *Plan        `json:"plan,omitempty"`
	Change *Change      `json:"change,omitempty"`
	// Migrations and their totals are set in a plan and in a run with a target; Progress, only in the latter.
	Migrations      []Migration      `json:"migrations,omitempty"`
	MigrationTotals *MigrationTotals `json:"migration_totals,omitempty"`
	Progress        *Progress        `json:"progress,omitempty"`
	// Programme is set in a run with a target. A plan holds its own.
	Programme *Programme `json:"programme,omitempty"`
}

// Run describes the run itself.
type Run struct {
	ID         string    `json:"id"`
	StartedAt  time.Time `json:"started_at"`
	FinishedAt time.Time `json:"finished_at"`
	// Complete is false when any read failed.
	Complete bool `json:"complete"`
	// AsOf is the audit's "now": the start of a live run, or when a snapshot was taken.
	AsOf    time.Time `json:"as_of"`
	Version string    `json:"version,omitempty"`
	// Previous is the id of the run that this one was compared with.
	Previous string `json:"previous,omitempty"`
	// Narrowed is set when the run looked at less than the fleet, so it does not stand for the fleet's state.
	Narrowed bool `json:"narrowed,omitempty"`
	// Interrupts is the id of the run that was stopped, when this result is what it had audited by then.
	Interrupts string `json:"interrupts,omitempty"`
	// ChecksOff holds the ids of the checks that the settings switch off.
	ChecksOff []string `json:"checks_off,omitempty"`
	// DiskChecksOff is set when a check that tells whether volumes attach is among them, so that the run cannot be all clear.
	DiskChecksOff bool `json:"disk_checks_off,omitempty"`
	// Scope is set by the run command. The results of the first release lack it.
	Scope Scope `json:"scope,omitzero"`
}

// Summary counts what was audited.
type Summary struct {
	Projects  int `json:"projects"`
	Clusters  int `json:"clusters"`
	NodePools int `json:"node_pools"`
	// Volumes counts Compute Engine disks that Kubernetes holds or made, and claims waiting for one.
	Volumes int `json:"volumes"`
	// UnknownVolumes counts those of them that could not be judged.
	UnknownVolumes int `json:"unknown_volumes"`
}

// TrendPoint counts one run's open findings.
type TrendPoint struct {
	RunID    string    `json:"run_id"`
	At       time.Time `json:"at"`
	Complete bool      `json:"complete"`
	Critical int       `json:"critical"`
	High     int       `json:"high"`
	Medium   int       `json:"medium"`
	Low      int       `json:"low"`
	// Open is nil for a run of a release that did not count workloads.
	Open *Open `json:"open,omitempty"`
	// Progress is set when that run had a target.
	Progress *Progress `json:"progress,omitempty"`
}

// Fleet remembers the last run that was not narrowed, to tell whether a later one is.
type Fleet struct {
	Scope    string    `json:"scope"`
	Projects []string  `json:"projects"`
	At       time.Time `json:"at"`
}

// Place names a cluster, or with only Project set, a project.
type Place struct {
	Project  string `json:"project"`
	Location string `json:"location"`
	Cluster  string `json:"cluster"`
}

// CoverageStatus says what became of a read or a check.
type CoverageStatus string

// The coverage statuses.
const (
	OK      CoverageStatus = "ok"
	Failed  CoverageStatus = "failed"
	Skipped CoverageStatus = "skipped"
)

// CheckPrefix and its id make the source of a check that did not run.
const CheckPrefix = "check/"

// Coverage is the outcome of one read, or a check that did not run.
type Coverage struct {
	Place
	Source string `json:"source"`
	// Subject narrows the read to a folder, another project, an account or a group.
	Subject string `json:"subject,omitempty"`
	// Undecided is set when the subject is an object that a check could not decide.
	Undecided *Unknown       `json:"-"`
	Status    CoverageStatus `json:"status"`
	Reason    string         `json:"reason,omitempty"`
	Remedy    string         `json:"remedy,omitempty"`
	// Gap is set when something went unchecked: every failed row, and the skipped ones
	// other than "there was nothing to read". No report says "all clear" beside a gap that is not Optional.
	Gap bool `json:"gap,omitempty"`
	// Optional is set for a read that only refines the planning of a move.
	Optional bool `json:"optional,omitempty"`
	// New is set on a gap that the last run did not have.
	New bool `json:"new,omitempty"`
}
