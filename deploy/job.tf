locals {
  # Reading stops this early, so that a slow fleet is published with gaps and not killed.
  publish_seconds = max(300, ceil(var.task_timeout_seconds / 10))

  # Go's collector works harder near this limit, before Cloud Run kills the task.
  memory       = regex("^([0-9.]+)(Mi|Gi|M|G)?$", var.memory)
  memory_bytes = local.memory[0] * { Mi = pow(2, 20), Gi = pow(2, 30), M = 1e6, G = 1e9, B = 1 }[coalesce(local.memory[1], "B")]

  settings = {
    "projects"         = join(",", var.projects)
    "folders"          = join(",", local.folders)
    "organizations"    = join(",", local.organizations)
    "checks.disable"   = join(",", setunion(setsubtract(keys(local.access.groups), var.check_groups), var.disabled_checks))
    "target.to"        = var.target == null ? "" : var.target
    "out"              = "gs://${google_storage_bucket.results.name}"
    "bigquery.dataset" = local.dataset
    "email.from"       = var.email == null ? "" : var.email.from
    "email.to"         = var.email == null ? "" : jsonencode(var.email.to)
    "timeouts.run"     = "${floor(var.task_timeout_seconds) - local.publish_seconds}s"
    "task.max_retries" = tostring(var.max_retries)
    "log_format"       = "json"
    "config"           = local.has_config ? "${local.config_folder}/${local.config_file}" : ""
  }
}

resource "google_cloud_run_v2_job" "audit" {
  project             = var.project_id
  location            = var.region
  name                = var.name
  labels              = var.labels
  deletion_protection = false

  template {
    task_count = var.task_count

    template {
      service_account = google_service_account.job.email
      timeout         = "${floor(var.task_timeout_seconds)}s"
      max_retries     = var.max_retries

      containers {
        image = var.image
        args  = ["run"]

        resources {
          limits = { cpu = var.cpu, memory = var.memory }
        }

        env {
          name  = "GOMEMLIMIT"
          value = "${floor(local.memory_bytes * 0.85 / pow(2, 20))}MiB"
        }

        dynamic "env" {
          for_each = { for key, value in local.settings : key => value if value != "" }
          content {
            name  = "FLEETAUDIT_${upper(replace(env.key, ".", "_"))}"
            value = env.value
          }
        }

        dynamic "env" {
          for_each = local.secret_settings
          content {
            name = env.key
            value_source {
              secret_key_ref {
                secret  = env.value
                version = "latest"
              }
            }
          }
        }

        dynamic "volume_mounts" {
          for_each = google_secret_manager_secret_version.config
          content {
            name       = "config"
            mount_path = local.config_folder
          }
        }
      }

      dynamic "volumes" {
        for_each = google_secret_manager_secret_version.config
        content {
          name = "config"
          secret {
            secret = google_secret_manager_secret.config[0].secret_id
            items {
              path    = local.config_file
              version = volumes.value.version
            }
          }
        }
      }

      dynamic "vpc_access" {
        for_each = var.vpc[*]
        content {
          connector = vpc_access.value.connector
          egress    = vpc_access.value.egress

          dynamic "network_interfaces" {
            for_each = vpc_access.value.subnetwork[*]
            content {
              network    = vpc_access.value.network
              subnetwork = network_interfaces.value
              tags       = vpc_access.value.tags
            }
          }
        }
      }
    }
  }

  # Cloud Run checks that the job can read its secrets when the job is saved.
  depends_on = [
    google_secret_manager_secret_version.smtp, google_secret_manager_secret_iam_member.smtp,
    google_secret_manager_secret_version.chat, google_secret_manager_secret_iam_member.chat,
    google_secret_manager_secret_iam_member.config,
  ]
}
