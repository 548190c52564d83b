package job

import (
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

// trial tries one destination, and returns what is wrong with it.
type trial func(context.Context) []gcp.Problem

func (j *job) destinationTrials() []trial {
	var trials []trial
	if j.cfg.Out != "" {
		trials = append(trials, j.tryArchive)
	}
	if j.cfg.BigQuery.Dataset != "" {
		trials = append(trials, j.tryWarehouse)
	}
	if j.cfg.Email.Mails() {
		trials = append(trials, j.tryMail)
	}
	if j.cfg.Chat.WebhookURL != "" {
		trials = append(trials, j.tryChat)
	}
	return trials
}

func (j *job) tryArchive(ctx context.Context) []gcp.Problem {
	opened, err := archive.Open(ctx, j.cfg.Out, j.archiveOptions())
	if err == nil {
		err = errors.Join(opened.Check(ctx), opened.Close())
	}
	if err == nil {
		return nil
	}
	return []gcp.Problem{{Subject: "--out", Cause: err.Error(), Command: archiveFix(j.cfg.Out, err)}}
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

func (j *job) tryWarehouse(ctx context.Context) []gcp.Problem {
	dataset := j.cfg.BigQuery.Dataset
	err := warehouse.Check(ctx, j.warehouseOptions())
	if err == nil {
		return nil
	}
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
	if fixes == nil {
		fixes = []string{"# Check the credentials, that the BigQuery API is enabled, and the way to it (endpoints.bigquery)."}
	}
	return []gcp.Problem{{Subject: "--bigquery", Cause: err.Error(), Command: strings.Join(fixes, "\n")}}
}

func (j *job) tryMail(ctx context.Context) []gcp.Problem {
	if err := mail.Check(ctx, j.mailOptions(result.Run{})); err != nil {
		const fix = "# Correct email.smtp_url. Google Cloud blocks port 25, so use 587 or 465."
		return []gcp.Problem{{Subject: "email", Cause: err.Error(), Command: fix}}
	}
	return nil
}

func (j *job) tryChat(ctx context.Context) []gcp.Problem {
	if err := chat.Check(ctx, j.chatOptions(result.Run{})); err != nil {
		const fix = "# Copy the webhook's URL from Slack or Google Chat into chat.webhook_url again."
		return []gcp.Problem{{Subject: "chat", Cause: err.Error(), Command: fix}}
	}
	return nil
}
