package result

import "time"

// Programme is what a fleet's move costs and needs, and the order in which to make it.
type Programme struct {
	Machines Machines `json:"machines"`
	// Commitments holds those to a series that pools leave, in a region where they do.
	Commitments []Commitment `json:"commitments,omitempty"`
	// Quota is sorted by project and region, with each region's vCPUs first.
	Quota []Quota `json:"quota"`
	Waves []Wave  `json:"waves"`
	// WavesBy and Owner are the labels that order the waves and name the teams, if any do.
	WavesBy string `json:"waves_by,omitempty"`
	Owner   string `json:"owner,omitempty"`
}

// Machines adds up the pools that move, at list prices for 730 hours.
type Machines struct {
	Pools int `json:"pools"`
	Nodes int `json:"nodes"`
	// Unpriced counts the pools that lack either price, or whose nodes were not read. They are in neither sum.
	Unpriced     int     `json:"unpriced,omitempty"`
	FromUSDMonth float64 `json:"from_usd_month"`
	ToUSDMonth   float64 `json:"to_usd_month"`
	// DiscountUSDMonth is the most sustained-use discount that the move loses, and Discount says on which series.
	DiscountUSDMonth float64 `json:"discount_usd_month,omitempty"`
	Discount         string  `json:"discount,omitempty"`
	// PriceDate is YYYY-MM.
	PriceDate string `json:"price_date,omitempty"`
}

// Commitment is a committed use of a series.
type Commitment struct {
	Project   string    `json:"project"`
	Region    string    `json:"region"`
	Name      string    `json:"name"`
	Series    string    `json:"series"`
	VCPUs     int64     `json:"vcpus"`
	Ends      time.Time `json:"ends"`
	AutoRenew bool      `json:"auto_renew,omitempty"`
}

// Global stands for the region of a quota that holds for a whole project.
const Global = "global"

// Quota is what a move needs of one quota while old and new overlap.
type Quota struct {
	Project string `json:"project"`
	Region  string `json:"region"`
	// Zone is set for a limit that holds in each zone, and Family for one that holds for each machine family.
	Zone   string `json:"zone,omitempty"`
	Quota  string `json:"quota"`
	Family string `json:"family,omitempty"`
	Need   int64  `json:"need"`
	// Limit and Used are nil where they were not read. A Limit of -1 is none.
	Limit *int64 `json:"limit,omitempty"`
	Used  *int64 `json:"used,omitempty"`
	// Short is how much is lacking, and Request the command that asks for it.
	Short   int64  `json:"short,omitempty"`
	Request string `json:"request,omitempty"`
}

// Name is the quota with its family, as in "CPUS_PER_VM_FAMILY (N4)".
func (q Quota) Name() string {
	if q.Family == "" {
		return q.Quota
	}
	return q.Quota + " (" + q.Family + ")"
}

// OtherWave names the last wave: that of the clusters with none of the listed values.
const OtherWave = "(other)"

// Wave is some clusters that move together, the easiest first.
type Wave struct {
	Name     string  `json:"name"`
	Clusters []Place `json:"clusters"`
	Total
	Machines Machines `json:"machines"`
}

// Effort is what moving data takes of the workloads and of their owners.
type Effort struct {
	// Restarts counts the pods that restart for a pin or for the move.
	Restarts int `json:"restarts,omitempty"`
	// Down counts the workloads that have no pod while their disks are copied.
	Down int `json:"workloads_down,omitempty"`
	// Manual counts the workloads that no script moves as they are.
	Manual int `json:"manual_procedures,omitempty"`
}
