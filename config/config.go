// Package config turns flags, the environment and a file into one validated Config.
package config

import "time"

// Config holds every setting. Each key is also an environment variable:
// endpoints.compute is FLEETAUDIT_ENDPOINTS_COMPUTE.
type Config struct {
	Projects      []string `mapstructure:"projects"`
	Folders       []string `mapstructure:"folders"`
	Organizations []string `mapstructure:"organizations"`
	Clusters      []string `mapstructure:"clusters"`
	Namespaces    []string `mapstructure:"namespaces"`
	Include       Patterns `mapstructure:"include"`
	Exclude       Patterns `mapstructure:"exclude"`

	Snapshot   string `mapstructure:"snapshot"`
	Kubeconfig string `mapstructure:"kubeconfig"`
	Context    string `mapstructure:"context"`

	AccessToken string    `mapstructure:"access_token"`
	Impersonate string    `mapstructure:"impersonate_service_account"`
	Endpoints   Endpoints `mapstructure:"endpoints"`
	Connect     Connect   `mapstructure:"connect"`
	// Concurrency bounds the clusters, and the projects, that are read at once.
	Concurrency int      `mapstructure:"concurrency"`
	Timeouts    Timeouts `mapstructure:"timeouts"`

	Checks        Checks        `mapstructure:"checks"`
	Table         Table         `mapstructure:"table"`
	StartupTaints []string      `mapstructure:"startup_taints"`
	Suppressions  []Suppression `mapstructure:"suppressions"`
	Target        Target        `mapstructure:"target"`
	Prices        Prices        `mapstructure:"prices"`
	// NodeIdentities publishes the Google service accounts that each node can reach.
	NodeIdentities bool `mapstructure:"node_identities"`

	Format    string   `mapstructure:"format"`
	LogFormat string   `mapstructure:"log_format"`
	Out       string   `mapstructure:"out"`
	RunID     string   `mapstructure:"run_id"`
	FailOn    []string `mapstructure:"fail_on"`
	History   History  `mapstructure:"history"`
	BigQuery  BigQuery `mapstructure:"bigquery"`
	Email     Email    `mapstructure:"email"`
	Chat      Chat     `mapstructure:"chat"`
	Links     Links    `mapstructure:"links"`
	Task      Task     `mapstructure:"task"`
}

// Patterns holds shell-style patterns. A cluster pattern matches NAME or PROJECT/LOCATION/NAME.
type Patterns struct {
	Projects []string `mapstructure:"projects"`
	Clusters []string `mapstructure:"clusters"`
}

// Endpoints holds a scheme and host that replace each API's own.
type Endpoints struct {
	Container       string `mapstructure:"container"`
	Compute         string `mapstructure:"compute"`
	ResourceManager string `mapstructure:"resourcemanager"`
	IAM             string `mapstructure:"iam"`
	IAMCredentials  string `mapstructure:"iamcredentials"`
	ConnectGateway  string `mapstructure:"connectgateway"`
	Monitoring      string `mapstructure:"monitoring"`
	CloudQuotas     string `mapstructure:"cloudquotas"`
	BigQuery        string `mapstructure:"bigquery"`
	Storage         string `mapstructure:"storage"`
}

// Connect says how to reach clusters: by dns, public, private or gateway, tried in order.
type Connect struct {
	Order    []string         `mapstructure:"order"`
	Clusters []ClusterConnect `mapstructure:"clusters"`
}

// ClusterConnect sets the order for the clusters that match a pattern. The first match wins.
type ClusterConnect struct {
	Cluster string   `mapstructure:"cluster"`
	Order   []string `mapstructure:"order"`
}

// Timeouts bounds one request, one project's or cluster's reads, and all reading.
type Timeouts struct {
	Request time.Duration `mapstructure:"request"`
	Cluster time.Duration `mapstructure:"cluster"`
	// Run is zero for no deadline.
	Run time.Duration `mapstructure:"run"`
	// Backoff is the first wait before a retry. Later waits grow from it.
	Backoff time.Duration `mapstructure:"backoff"`
}

// Checks switches checks off, and the reads that only they need.
type Checks struct {
	// Disable holds check ids or the groups disks, attachments, nodes, identity and load-balancers.
	Disable []string `mapstructure:"disable"`
}

// Table adjusts the compatibility table.
type Table struct {
	Rows []TableRow `mapstructure:"rows"`
	// Allowlisted holds patterns of the projects where Google has enabled Hyperdisk on older series.
	Allowlisted []string `mapstructure:"allowlisted_projects"`
}

// TableRow adds or overrides one cell.
type TableRow struct {
	Series   string `mapstructure:"series"`
	DiskType string `mapstructure:"disk_type"`
	// Support is yes, no or unknown.
	Support  string `mapstructure:"support"`
	MinVCPUs int    `mapstructure:"min_vcpus"`
	Source   string `mapstructure:"source"`
}

// Target names the series or machine type that the fleet is moving to, and says how.
type Target struct {
	To string `mapstructure:"to"`
	// Performance is measured, match or baseline.
	Performance string `mapstructure:"performance"`
	// Waves is LABEL=FIRST,SECOND…, and Owner the label that names a team.
	Waves string `mapstructure:"waves"`
	Owner string `mapstructure:"owner"`
}

// Prices corrects the list prices or, with another region, replaces them.
type Prices struct {
	Region string `mapstructure:"region"`
	// Date is the month that they are from, as YYYY-MM.
	Date     string         `mapstructure:"date"`
	Rows     []PriceRow     `mapstructure:"rows"`
	Machines []MachinePrice `mapstructure:"machines"`
}

// MachinePrice holds what a series costs, in USD an hour.
type MachinePrice struct {
	Series string  `mapstructure:"series"`
	VCPU   float64 `mapstructure:"vcpu_hour"`
	GiB    float64 `mapstructure:"gib_hour"`
}

// PriceRow holds what one unit of a disk type costs, in USD a month.
type PriceRow struct {
	DiskType      string  `mapstructure:"disk_type"`
	Regional      bool    `mapstructure:"regional"`
	GiB           float64 `mapstructure:"gib"`
	IOPS          float64 `mapstructure:"iops"`
	ThroughputMiB float64 `mapstructure:"throughput_mib"`
}

// Suppression sets aside the findings that match all of its patterns.
type Suppression struct {
	Check     string `mapstructure:"check"`
	Project   string `mapstructure:"project"`
	Cluster   string `mapstructure:"cluster"`
	Namespace string `mapstructure:"namespace"`
	Name      string `mapstructure:"name"`
	Reason    string `mapstructure:"reason"`
	// Until is its last day, as YYYY-MM-DD in UTC.
	Until string `mapstructure:"until"`
}

// History tunes the comparison with the last run.
type History struct {
	// GoneAfterDays is how long findings of a vanished project are carried.
	GoneAfterDays int `mapstructure:"gone_after_days"`
}

// BigQuery names the dataset, as PROJECT.DATASET.
type BigQuery struct {
	Dataset string `mapstructure:"dataset"`
	// NamespaceLabels holds the keys of the namespace labels that volumes and findings carry.
	NamespaceLabels []string `mapstructure:"namespace_labels"`
}

// Email describes the mailed report.
type Email struct {
	To      []string `mapstructure:"to"`
	From    string   `mapstructure:"from"`
	SMTPURL string   `mapstructure:"smtp_url"`
	// When is always or change.
	When   string  `mapstructure:"when"`
	Routes []Route `mapstructure:"routes"`
}

// Mails reports whether anyone gets mail.
func (e *Email) Mails() bool { return len(e.To)+len(e.Routes) > 0 }

// Route sends a team the findings that match all of its conditions, and no others.
type Route struct {
	To []string `mapstructure:"to"`
	// Projects holds patterns of project ids.
	Projects []string `mapstructure:"projects"`
	// ProjectLabel and NamespaceLabel are Kubernetes label selectors, such as team=payments.
	ProjectLabel   string `mapstructure:"project_label"`
	NamespaceLabel string `mapstructure:"namespace_label"`
}

// Chat describes the message to a Slack or Google Chat webhook.
type Chat struct {
	// WebhookURL is a secret.
	WebhookURL string `mapstructure:"webhook_url"`
	// When is always or change. Empty means the same as for email.
	When string `mapstructure:"when"`
}

// Links holds the addresses that mail and chat messages point to.
type Links struct {
	Report    string `mapstructure:"report"`
	Dashboard string `mapstructure:"dashboard"`
}

// Task is this process's place in a Cloud Run execution. Index, Count and Attempt
// default to CLOUD_RUN_TASK_INDEX, CLOUD_RUN_TASK_COUNT and CLOUD_RUN_TASK_ATTEMPT.
type Task struct {
	Index   int `mapstructure:"index"`
	Count   int `mapstructure:"count"`
	Attempt int `mapstructure:"attempt"`
	// MaxRetries is the job's own setting, which tells a task that an attempt is its last.
	MaxRetries int `mapstructure:"max_retries"`
}
