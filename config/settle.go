package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

const (
	maxConcurrency = 256
	maxProblems    = 20
	// Cloud Run's own limits.
	maxTasks   = 10000
	maxRetries = 10
)

// settle gives every value its canonical spelling, drops duplicates, and reports what is wrong.
func (c *Config) settle() error {
	var p problems
	c.settleScope(&p)
	c.settleAccess(&p)
	c.settleChecks(&p)
	c.settleMigration(&p)
	c.settleOutput(&p)
	c.Email.settle(&p)
	c.settleDelivery(&p)
	c.Task.settle(&p)
	if more := len(p) - maxProblems; more > 0 {
		p = append(p[:maxProblems], fmt.Errorf("and %d more", more))
	}
	return errors.Join(p...)
}

func (c *Config) settleScope(p *problems) {
	p.list("projects", &c.Projects, projectID)
	p.list("folders", &c.Folders, folderID)
	p.list("organizations", &c.Organizations, organizationID)
	p.list("clusters", &c.Clusters, clusterName)
	p.list("namespaces", &c.Namespaces, namespaceName)
	p.list("include.projects", &c.Include.Projects, projectPattern)
	p.list("include.clusters", &c.Include.Clusters, clusterPattern)
	p.list("exclude.projects", &c.Exclude.Projects, projectPattern)
	p.list("exclude.clusters", &c.Exclude.Clusters, clusterPattern)
	p.require(c.Snapshot == "" || !c.UsesKubeconfig(), "snapshot", "cannot go with kubeconfig or context; choose one input")
	if c.NamesProjects() || c.Snapshot != "" || c.UsesKubeconfig() {
		return
	}
	// A short name could be in any project, so one of them leaves the scope to be said.
	var projects []string
	for _, cluster := range c.Clusters {
		project, _, long := strings.Cut(cluster, "/")
		if !long {
			return
		}
		if !slices.Contains(projects, project) {
			projects = append(projects, project)
		}
	}
	c.Projects = projects
}

func (c *Config) settleAccess(p *problems) {
	p.optional("access_token", &c.AccessToken, token)
	p.optional("impersonate_service_account", &c.Impersonate, serviceAccount)
	p.optional("endpoints.container", &c.Endpoints.Container, endpoint)
	p.optional("endpoints.compute", &c.Endpoints.Compute, endpoint)
	p.optional("endpoints.resourcemanager", &c.Endpoints.ResourceManager, endpoint)
	p.optional("endpoints.iam", &c.Endpoints.IAM, endpoint)
	p.optional("endpoints.iamcredentials", &c.Endpoints.IAMCredentials, endpoint)
	p.optional("endpoints.connectgateway", &c.Endpoints.ConnectGateway, endpoint)
	p.optional("endpoints.monitoring", &c.Endpoints.Monitoring, endpoint)
	p.optional("endpoints.cloudquotas", &c.Endpoints.CloudQuotas, endpoint)
	p.optional("endpoints.bigquery", &c.Endpoints.BigQuery, endpoint)
	p.optional("endpoints.storage", &c.Endpoints.Storage, endpoint)

	p.filledList("connect.order", &c.Connect.Order, route)
	entries("connect.clusters", &c.Connect.Clusters, func(key string, entry *ClusterConnect) {
		p.filled(key+".cluster", &entry.Cluster, clusterPattern)
		p.filledList(key+".order", &entry.Order, route)
	})
	p.between("concurrency", c.Concurrency, 1, maxConcurrency)
	p.positive("timeouts.request", c.Timeouts.Request)
	p.positive("timeouts.cluster", c.Timeouts.Cluster)
	p.positive("timeouts.backoff", c.Timeouts.Backoff)
	p.require(c.Timeouts.Run >= 0, "timeouts.run", "must not be negative; 0 means no deadline")
}

func (c *Config) settleChecks(p *problems) {
	p.list("checks.disable", &c.Checks.Disable, checkName)
	p.list("startup_taints", &c.StartupTaints, taintKey)
	p.list("table.allowlisted_projects", &c.Table.Allowlisted, projectPattern)

	cells := map[[2]string]TableRow{}
	entries("table.rows", &c.Table.Rows, func(key string, row *TableRow) {
		p.filled(key+".series", &row.Series, seriesName)
		p.filled(key+".disk_type", &row.DiskType, diskType)
		p.filled(key+".support", &row.Support, support)
		p.require(row.MinVCPUs >= 0, key+".min_vcpus", "must not be negative")
		p.require(row.MinVCPUs <= 0 || row.Support == "yes", key+".min_vcpus", "needs support: yes")
		p.require(agrees(cells, [2]string{row.Series, row.DiskType}, TableRow{Support: row.Support, MinVCPUs: row.MinVCPUs}),
			key, "contradicts an earlier row for the same series and disk type")
	})

	entries("suppressions", &c.Suppressions, func(key string, s *Suppression) {
		p.require(s.Check+s.Project+s.Cluster+s.Namespace+s.Name != "", key, "needs at least one of check, project, cluster, namespace and name")
		p.require(s.Reason != "", key+".reason", "is needed")
		p.optional(key+".check", &s.Check, lowered(pattern))
		p.optional(key+".project", &s.Project, projectPattern)
		p.optional(key+".cluster", &s.Cluster, clusterPattern)
		p.optional(key+".namespace", &s.Namespace, lowered(pattern))
		p.optional(key+".name", &s.Name, pattern)
		p.optional(key+".until", &s.Until, day)
	})
}

func (c *Config) settleMigration(p *problems) {
	p.optional("target.to", &c.Target.To, machineType)
	p.filled("target.performance", &c.Target.Performance, oneOf("measured", "match", "baseline"))
	p.optional("target.waves", &c.Target.Waves, waves)
	p.optional("target.owner", &c.Target.Owner, labelKey)
	p.optional("prices.region", &c.Prices.Region, regionName)
	p.optional("prices.date", &c.Prices.Date, month)
	p.require(c.Prices.Region+c.Prices.Date == "" || len(c.Prices.Rows)+len(c.Prices.Machines) > 0,
		"prices.rows", "is needed with a region or a date of your own")
	bySeries := map[string]MachinePrice{}
	entries("prices.machines", &c.Prices.Machines, func(key string, row *MachinePrice) {
		p.filled(key+".series", &row.Series, seriesName)
		p.require(min(row.VCPU, row.GiB) > 0, key, "needs vcpu_hour and gib_hour, both above zero")
		p.require(agrees(bySeries, row.Series, *row), key, "contradicts an earlier row for the same series")
	})
	priced := map[PriceRow]PriceRow{}
	entries("prices.rows", &c.Prices.Rows, func(key string, row *PriceRow) {
		p.filled(key+".disk_type", &row.DiskType, diskType)
		p.require(min(row.GiB, row.IOPS, row.ThroughputMiB) >= 0, key, "has a negative price")
		p.require(max(row.GiB, row.IOPS, row.ThroughputMiB) > 0, key, "needs at least one of gib, iops and throughput_mib")
		disk := PriceRow{DiskType: row.DiskType, Regional: row.Regional}
		p.require(agrees(priced, disk, *row), key, "contradicts an earlier row for the same disk type")
	})
}

func (c *Config) settleOutput(p *problems) {
	p.filled("format", &c.Format, oneOf("text", "markdown", "json", "sarif", "csv"))
	p.filled("log_format", &c.LogFormat, oneOf("auto", "text", "json"))
	p.optional("out", &c.Out, destination)
	p.optional("run_id", &c.RunID, runID)
	p.list("fail_on", &c.FailOn, oneOf("critical", "high", "medium", "low", "info", "incomplete"))
	p.optional("bigquery.dataset", &c.BigQuery.Dataset, dataset)
	p.require(c.History.GoneAfterDays >= 0, "history.gone_after_days", "must not be negative")
}

func (e *Email) settle(p *problems) {
	p.require(!e.Mails() || e.From != "", "email.from", "is needed to send mail")
	p.list("email.to", &e.To, address)
	p.optional("email.from", &e.From, address)
	p.optional("email.smtp_url", &e.SMTPURL, smtpURL)
	p.filled("email.when", &e.When, oneOf("always", "change"))
	entries("email.routes", &e.Routes, func(key string, r *Route) {
		p.require(len(r.Projects) > 0 || r.ProjectLabel+r.NamespaceLabel != "", key,
			"needs at least one of projects, project_label and namespace_label; email.to gets every finding")
		p.filledList(key+".to", &r.To, address)
		p.list(key+".projects", &r.Projects, projectPattern)
		p.optional(key+".project_label", &r.ProjectLabel, selector)
		p.optional(key+".namespace_label", &r.NamespaceLabel, selector)
	})
}

// CanSend says what is missing to send mail. Load does not ask, because the server's URL holds a password,
// and commands that send nothing read the same file.
func (e *Email) CanSend() error {
	var p problems
	p.require(!e.Mails() || e.SMTPURL != "", "email.smtp_url", "is needed to send mail")
	return errors.Join(p...)
}

func (c *Config) settleDelivery(p *problems) {
	p.optional("chat.webhook_url", &c.Chat.WebhookURL, webhookURL)
	p.optional("chat.when", &c.Chat.When, oneOf("always", "change"))
	p.optional("links.report", &c.Links.Report, link)
	p.optional("links.dashboard", &c.Links.Dashboard, link)
	p.list("bigquery.namespace_labels", &c.BigQuery.NamespaceLabels, labelKey)
}

func (t Task) settle(p *problems) {
	p.between("task.count", t.Count, 1, maxTasks)
	p.between("task.index", t.Index, 0, max(t.Count-1, 0))
	p.between("task.max_retries", t.MaxRetries, 0, maxRetries)
	p.require(t.Attempt >= 0, "task.attempt", "must not be negative")
}

// problems collects what is wrong, so that one run names it all.
type problems []error

func (p *problems) require(ok bool, key, complaint string) {
	if !ok {
		*p = append(*p, fmt.Errorf("%s: %s", key, complaint))
	}
}

func (p *problems) between(key string, value, least, most int) {
	p.require(least <= value && value <= most, key, fmt.Sprintf("%d is not from %d to %d", value, least, most))
}

func (p *problems) positive(key string, value time.Duration) {
	p.require(value > 0, key, "must be more than zero")
}

func (p *problems) optional(key string, value *string, check rule) {
	if *value == "" {
		return
	}
	canonical, err := check(*value)
	if err != nil {
		*p = append(*p, fmt.Errorf("%s: %w", key, err))
		return
	}
	*value = canonical
}

func (p *problems) filled(key string, value *string, check rule) {
	p.require(*value != "", key, "is needed")
	p.optional(key, value, check)
}

func (p *problems) list(key string, values *[]string, check rule) {
	entries(key, values, func(_ string, value *string) { p.optional(key, value, check) })
}

func (p *problems) filledList(key string, values *[]string, check rule) {
	p.require(len(*values) > 0, key, "needs at least one value")
	p.list(key, values, check)
}

// entries settles each entry of a list, and keeps the first of those that are then equal.
func entries[T any](key string, list *[]T, settle func(key string, entry *T)) {
	var kept []T
	seen := map[string]bool{}
	for i, entry := range *list {
		settle(fmt.Sprintf("%s[%d]", key, i), &entry)
		if text := fmt.Sprintf("%#v", entry); !seen[text] {
			seen[text] = true
			kept = append(kept, entry)
		}
	}
	*list = kept
}

// agrees notes what a row says of its subject, and reports whether the last row on that, if any, said the same.
func agrees[K, V comparable](said map[K]V, subject K, says V) bool {
	earlier, seen := said[subject]
	said[subject] = says
	return !seen || earlier == says
}
