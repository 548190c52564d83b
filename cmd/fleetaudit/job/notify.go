package job

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"github.com/fleetaudit/fleetaudit/internal/result"
	"github.com/fleetaudit/fleetaudit/report/chat"
	"github.com/fleetaudit/fleetaudit/report/mail"
	"github.com/fleetaudit/fleetaudit/report/news"
	"github.com/fleetaudit/fleetaudit/report/warehouse"
)

// ledger returns the record of what mail and chat have told of the run's scope. It is nil without --out.
func (j *job) ledger(run result.Run) news.Ledger {
	if j.archive == nil {
		return nil
	}
	return j.archive.State(run)
}

func (j *job) mailOptions(run result.Run) mail.Options {
	email := j.cfg.Email
	options := mail.Options{
		SMTPURL: email.SMTPURL, From: email.From, To: email.To, OnChange: email.When == "change",
		Links: j.links(run), Timeout: j.cfg.Timeouts.Request,
	}
	for _, route := range email.Routes {
		options.Routes = append(options.Routes, mail.Route(route))
	}
	return options
}

func (j *job) chatOptions(run result.Run) chat.Options {
	return chat.Options{
		WebhookURL: j.cfg.Chat.WebhookURL, OnChange: cmp.Or(j.cfg.Chat.When, j.cfg.Email.When) == "change",
		Links: j.links(run), Timeout: j.cfg.Timeouts.Request, Backoff: j.cfg.Timeouts.Backoff,
	}
}

// links returns where a run's report and dashboard are.
func (j *job) links(run result.Run) news.Links {
	var stored string
	if j.archive != nil {
		if path, inBucket := strings.CutPrefix(j.archive.Location(run), "gs://"); inBucket {
			report := url.URL{Scheme: "https", Host: "storage.cloud.google.com", Path: path + "report.html"}
			stored = report.String()
		}
	}
	// A secondary scope leaves the fleet's report and dashboard alone, so neither shows its run.
	if run.Scope.Secondary {
		return news.Links{Report: stored}
	}
	return news.Links{
		Report:    cmp.Or(j.cfg.Links.Report, stored),
		Dashboard: cmp.Or(j.cfg.Links.Dashboard, warehouse.DashboardURL(j.cfg.BigQuery.Dataset)),
	}
}

// namespaceLabels returns the keys of the namespace labels that the config names.
func (j *job) namespaceLabels() []string {
	return slices.Concat(j.mailOptions(result.Run{}).NamespaceLabels(), j.cfg.BigQuery.NamespaceLabels, strings.Fields(j.cfg.Target.Owner))
}
