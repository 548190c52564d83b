locals {
  scheduler_region = coalesce(var.scheduler_region, var.region)
}

resource "google_service_account" "trigger" {
  project      = var.project_id
  account_id   = "${var.name}-trigger"
  display_name = "fleetaudit: starts the job"

  depends_on = [google_project_service.api]
}

resource "google_cloud_run_v2_job_iam_member" "trigger" {
  project  = var.project_id
  location = var.region
  name     = google_cloud_run_v2_job.audit.name
  role     = "roles/run.invoker"
  member   = google_service_account.trigger.member
}

resource "google_cloud_scheduler_job" "trigger" {
  project   = var.project_id
  region    = local.scheduler_region
  name      = var.name
  schedule  = var.schedule
  time_zone = var.time_zone

  # This retries the call that starts the job, not the job.
  retry_config {
    retry_count = 3
  }

  http_target {
    http_method = "POST"
    uri         = "https://run.googleapis.com/v2/projects/${var.project_id}/locations/${var.region}/jobs/${google_cloud_run_v2_job.audit.name}:run"

    # Google's APIs take OAuth tokens, not the OIDC tokens that a Cloud Run service takes.
    oauth_token {
      service_account_email = google_service_account.trigger.email
    }
  }

  depends_on = [google_cloud_run_v2_job_iam_member.trigger]
}
