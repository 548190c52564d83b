locals {
  data_location = coalesce(var.data_location, var.region)
  dataset       = "${var.project_id}.${google_bigquery_dataset.results.dataset_id}"
}

resource "google_storage_bucket" "results" {
  project                     = var.project_id
  name                        = coalesce(var.bucket_name, "${replace(var.project_id, "/[.:]/", "-")}-${var.name}")
  location                    = local.data_location
  labels                      = var.labels
  uniform_bucket_level_access = true
  public_access_prevention    = "enforced"

  # The latest result and reports lie at the top and never expire: they are the next run's baseline.
  # Each run of a scope rewrites its files under scopes/, so only those of a scope that is no longer run expire.
  lifecycle_rule {
    action {
      type = "Delete"
    }
    condition {
      age            = var.retention_days
      matches_prefix = ["runs/", "tasks/", "scopes/"]
    }
  }

  depends_on = [google_project_service.api]
}

resource "google_storage_bucket_iam_member" "job" {
  bucket = google_storage_bucket.results.name
  role   = "roles/storage.objectUser"
  member = google_service_account.job.member
}

# The job creates and upgrades the tables and views itself.
resource "google_bigquery_dataset" "results" {
  project                         = var.project_id
  dataset_id                      = local.snake_name
  location                        = local.data_location
  description                     = "Findings, coverage and inventory from fleetaudit"
  labels                          = var.labels
  default_partition_expiration_ms = var.retention_days * 24 * 60 * 60 * 1000

  depends_on = [google_project_service.api]
}

resource "google_bigquery_dataset_iam_member" "job" {
  project    = var.project_id
  dataset_id = google_bigquery_dataset.results.dataset_id
  role       = "roles/bigquery.dataEditor"
  member     = google_service_account.job.member
}

resource "google_project_iam_member" "load_jobs" {
  project = var.project_id
  role    = "roles/bigquery.jobUser"
  member  = google_service_account.job.member
}

resource "google_storage_bucket_iam_member" "readers" {
  for_each = var.readers

  bucket = google_storage_bucket.results.name
  role   = "roles/storage.objectViewer"
  member = each.key
}

resource "google_bigquery_dataset_iam_member" "readers" {
  for_each = var.readers

  project    = var.project_id
  dataset_id = google_bigquery_dataset.results.dataset_id
  role       = "roles/bigquery.dataViewer"
  # A dataset takes federated identities only under this prefix.
  member = startswith(each.key, "principal") ? "iamMember:${each.key}" : each.key
}

# A view is read by a query, and the dashboard's queries run in this project.
resource "google_project_iam_member" "readers_query" {
  for_each = var.readers

  project = var.project_id
  role    = "roles/bigquery.jobUser"
  member  = each.key
}
