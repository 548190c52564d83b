terraform {
  # Write-only arguments, which keep the SMTP password and the webhook out of the state, came with 1.11.
  required_version = ">= 1.11"

  required_providers {
    google = {
      source  = "hashicorp/google"
      version = "~> 7.33"
    }
  }
}

locals {
  apis = [
    "bigquery", "cloudquotas", "cloudresourcemanager", "cloudscheduler", "compute", "connectgateway", "container",
    "iam", "logging", "monitoring", "run", "secretmanager", "storage",
  ]
  # Role and dataset ids take no dash.
  snake_name = replace(var.name, "-", "_")
}

resource "google_project_service" "api" {
  for_each = toset(var.enable_apis ? local.apis : [])

  project            = var.project_id
  service            = "${each.key}.googleapis.com"
  disable_on_destroy = false
}

resource "google_service_account" "job" {
  project      = var.project_id
  account_id   = var.name
  display_name = "fleetaudit: reads the fleet and publishes the result"

  depends_on = [google_project_service.api]
}
