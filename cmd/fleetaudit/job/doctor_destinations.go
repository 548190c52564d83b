package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"al.essio.dev/pkg/shellescape"
	"google.golang.org/api/googleapi"

	"github.com/fleetaudit/fleetaudit/gcp"
	"github.com/fleetaudit/fleetaudit/internal/result"
	"github.com/fleetaudit/fleetaudit/report/archive"
	"github.com/fleetaudit/fleetaudit/report/chat"
	"github.com/fleetaudit/fleetaudit/report/mail"
	"github.com/fleetaudit/fleetaudit/report/warehouse"
)

// tryDestinations returns how many destinations are set, and what is wrong with them.
func (j *job) tryDestinations(ctx context.Context) (tried int, problems []gcp.Problem) {
	note := func(subject string, err error, fix string) {
		tried++
		if err != nil {
			problems = append(problems, gcp.Problem{Subject: subject, Cause: err.Error(), Command: fix})
		}
	}
	if j.cfg.Out != "" {
		opened, err := archive.Open(ctx, j.cfg.Out, j.archiveOptions())
		if err == nil {
			err = errors.Join(opened.Check(ctx), opened.Close())
		}
		note("--out", err, archiveFix(j.cfg.Out, err))
	}
	if dataset := j.cfg.BigQuery.Dataset; dataset != "" {
		err := warehouse.Check(ctx, j.warehouseOptions())
		note("--bigquery", err, warehouseFix(dataset, err))
	}
	if j.cfg.Email.Mails() {
		note("email", mail.Check(ctx, j.mailOptions(result.Run{})), "# Correct email.smtp_url. Google Cloud blocks port 25, so use 587 or 465.")
	}
	if j.cfg.Chat.WebhookURL != "" {
		note("chat", chat.Check(ctx, j.chatOptions(result.Run{})), "# Copy the webhook's URL from Slack or Google Chat into chat.webhook_url again.")
	}
	return tried, problems
}

func archiveFix(out string, err error) string {
	path, isBucket := strings.CutPrefix(out, "gs://")
	name, _, _ := strings.Cut(path, "/")
	bucket := shellescape.Quote("gs://" + name)
	refusal, refused := errors.AsType[*googleapi.Error](err)
	switch {
	case !isBucket:
		return "# Make the folder writable, or choose another --out.\nmkdir -p " + shellescape.Quote(out)
	case refused && refusal.Code == http.StatusNotFound:
		return "# Create the bucket, or correct --out.\ngcloud storage buckets create " + bucket + " --location=LOCATION"
	case refused && refusal.Code == http.StatusForbidden:
		return "# Let the auditor read, write, list and delete objects.\n" +
			"gcloud storage buckets add-iam-policy-binding " + bucket + ` --member="$AUDITOR" --role=roles/storage.objectUser`
	}
	return "# Check the credentials, and the way to Cloud Storage (endpoints.storage)."
}

func warehouseFix(dataset string, err error) string {
	cut := strings.LastIndexAny(dataset, ".:")
	project, id := dataset[:cut], dataset[cut+1:]
	grant := fmt.Sprintf("GRANT `roles/bigquery.dataEditor` ON SCHEMA `%s.%s` TO ", project, id)
	var fixes []string
	for _, known := range []struct {
		cause error
		fix   string
	}{
		{warehouse.ErrNoDataset, "# Create the dataset.\nbq mk --dataset --location=LOCATION " + shellescape.Quote(project+":"+id)},
		{warehouse.ErrDataRole, "# Let the auditor write its tables.\nbq query --use_legacy_sql=false " + shellescape.Quote(grant) + `"'$AUDITOR'"`},
		{warehouse.ErrJobRole, "# Let the auditor start load jobs.\n" +
			"gcloud projects add-iam-policy-binding " + shellescape.Quote(project) + ` --member="$AUDITOR" --role=roles/bigquery.jobUser`},
		{warehouse.ErrLookupRole, "# Let the auditor look for its load jobs.\n" +
			"gcloud projects add-iam-policy-binding " + shellescape.Quote(project) + ` --member="$AUDITOR" --role=roles/bigquery.resourceViewer`},
	} {
		if errors.Is(err, known.cause) {
			fixes = append(fixes, known.fix)
		}
	}
	return cmp.Or(strings.Join(fixes, "\n"), "# Check the credentials, that the BigQuery API is enabled, and the way to it (endpoints.bigquery).")
}
