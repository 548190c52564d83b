// Package warehouse loads results into BigQuery, and keeps the tables and views that dashboards read.
package warehouse

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"time"

	"cloud.google.com/go/bigquery"
	"golang.org/x/oauth2"
	"google.golang.org/api/option"

	"github.com/fleetaudit/fleetaudit/internal/result"
)

// Options names the dataset and says how to reach it.
type Options struct {
	// Dataset is PROJECT.DATASET. The load jobs run in that project.
	Dataset string
	// Endpoint is a scheme and host that replace the API's own.
	Endpoint string
	// Tokens authorizes requests. With nil they carry no credentials.
	Tokens oauth2.TokenSource
	// Backoff is the first wait before a retry. The default is a second.
	Backoff time.Duration
	// Timeout bounds one request, and ten times as much the wait for a job. The default is a minute.
	Timeout time.Duration
}

// Publish loads a result, after creating or upgrading what it needs. However often it is called
// for a run id, and wherever earlier calls stopped, each table gets that run's rows once.
func Publish(ctx context.Context, o Options, r *result.Result) error {
	return with(ctx, o, func(w *warehouse) error {
		if err := w.ensureDataset(ctx); err != nil {
			return err
		}
		needed := tablesFor(r)
		if err := forEach(needed, func(t table) error { return w.ensureTable(ctx, t) }); err != nil {
			return err
		}
		// Rows go first: a view can be fixed tomorrow.
		return errors.Join(w.loadRun(ctx, needed, r), w.ensureViews(ctx))
	})
}

// DashboardURL returns a link that opens a new Looker Studio (Data Studio) report
// on the current findings, or "" if dataset is not PROJECT.DATASET.
func DashboardURL(dataset string) string {
	project, id, err := splitDataset(dataset)
	if err != nil {
		return ""
	}
	return "https://lookerstudio.google.com/reporting/create?" + url.Values{
		"c.mode": {"edit"}, "r.reportName": {"fleetaudit"},
		"ds.connector": {"bigQuery"}, "ds.type": {"TABLE"},
		"ds.projectId": {project}, "ds.datasetId": {id}, "ds.tableId": {currentFindings},
	}.Encode()
}

// datasetName admits nothing that could end a quoted name in SQL. A project may have a domain before it.
var datasetName = regexp.MustCompile(`^((?:[a-z0-9.-]+:)?[a-z0-9][a-z0-9-]*)[.:](\w+)$`)

func splitDataset(name string) (project, id string, err error) {
	match := datasetName.FindStringSubmatch(name)
	if match == nil || len(match[2]) > 1024 {
		return "", "", fmt.Errorf("%q is not PROJECT.DATASET (a dataset's name has up to 1,024 letters, digits and underscores)", name)
	}
	return match[1], match[2], nil
}

// warehouse is one dataset.
type warehouse struct {
	name             string
	client           *bigquery.Client
	dataset          *bigquery.Dataset
	backoff, timeout time.Duration
}

func with(ctx context.Context, o Options, use func(*warehouse) error) error {
	project, id, err := splitDataset(o.Dataset)
	if err != nil {
		return err
	}
	w := &warehouse{name: project + "." + id, backoff: cmp.Or(o.Backoff, time.Second), timeout: cmp.Or(o.Timeout, time.Minute)}
	base := &http.Transport{Proxy: http.ProxyFromEnvironment, MaxIdleConnsPerHost: len(tables)}
	defer base.CloseIdleConnections()
	endpoint := strings.TrimRight(cmp.Or(o.Endpoint, "https://bigquery.googleapis.com"), "/") + "/bigquery/v2/"
	w.client, err = bigquery.NewClient(ctx, project, option.WithEndpoint(endpoint), option.WithHTTPClient(w.retrying(base, o.Tokens)))
	if err != nil {
		return err
	}
	defer func() { _ = w.client.Close() }()
	w.dataset = w.client.Dataset(id)
	if err := use(w); err != nil {
		return fmt.Errorf("BigQuery dataset %s: %w", w.name, err)
	}
	return nil
}

// forEach works on all tables at once, since each mostly waits. One failure does not stop the others.
// It returns the first table's error: they tend to share a cause.
func forEach(all []table, do func(table) error) error {
	errs := make([]error, len(all))
	var group sync.WaitGroup
	for i, t := range all {
		group.Go(func() { errs[i] = do(t) })
	}
	group.Wait()
	return cmp.Or(errs...)
}
