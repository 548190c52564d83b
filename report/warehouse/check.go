package warehouse

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/fleetaudit/fleetaudit/internal/result"
)

// An error of Check wraps each of these that holds.
var (
	ErrNoDataset  = errors.New("it does not exist")
	ErrDataRole   = errors.New("grant roles/bigquery.dataEditor on the dataset")
	ErrJobRole    = errors.New("grant roles/bigquery.jobUser on its project")
	ErrLookupRole = errors.New("grant roles/bigquery.resourceViewer on its project")
)

// Check tries what Publish needs, and names what is missing. It adds no rows
// and creates no dataset, but does create or upgrade the tables.
func Check(ctx context.Context, o Options) error {
	return with(ctx, o, func(w *warehouse) error {
		onDataset := w.findDataset(ctx)
		switch {
		case hasStatus(onDataset, http.StatusNotFound):
			onDataset = ErrNoDataset
		case onDataset == nil:
			onDataset = w.checkTables(ctx)
		case !hasStatus(onDataset, http.StatusForbidden):
			return onDataset // BigQuery is out of reach, so there is no more to learn
		}
		probe := w.client.Query("SELECT 1")
		probe.DryRun = true
		_, onJobs := probe.Run(ctx)
		if onJobs = failed("start a job", onJobs); onJobs == nil {
			onJobs = w.checkJobLookup(ctx)
		}
		return errors.Join(withRole(onDataset, ErrDataRole), withRole(onJobs, ErrJobRole))
	})
}

// checkJobLookup asks for a job that does not exist, as each load does first. Any answer but 404 would stop the load.
func (w *warehouse) checkJobLookup(ctx context.Context) error {
	_, err := w.client.JobFromIDLocation(ctx, "fleetaudit_doctor_"+rand.Text(), w.client.Location)
	switch {
	case hasStatus(err, http.StatusNotFound):
		return nil
	case hasStatus(err, http.StatusForbidden):
		return fmt.Errorf("%s; %w", failed("look for a job", err).Error(), ErrLookupRole)
	}
	return failed("look for a job", err)
}

func (w *warehouse) checkTables(ctx context.Context) error {
	if err := forEach(tablesFor(&result.Result{}), func(t table) error { return w.ensureTable(ctx, t) }); err != nil {
		return err
	}
	needed := []string{"bigquery.tables.get", "bigquery.tables.update", "bigquery.tables.updateData", "bigquery.tables.getData"}
	held, err := w.dataset.Table(runs.name).IAM().TestPermissions(ctx, needed)
	if err != nil {
		return failed("test permissions", err)
	}
	if missing := slices.DeleteFunc(needed, func(p string) bool { return slices.Contains(held, p) }); len(missing) > 0 {
		return fmt.Errorf("missing %s; %w", strings.Join(missing, ", "), ErrDataRole)
	}
	return nil
}

// withRole adds the role that fixes a refusal. BigQuery's own message names the permission.
func withRole(err, role error) error {
	if hasStatus(err, http.StatusForbidden) && strings.Contains(err.Error(), "Access Denied") {
		return fmt.Errorf("%w; %w", err, role)
	}
	return err
}
