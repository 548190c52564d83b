locals {
  owns_smtp_secret = nonsensitive(var.smtp_url != null)
  smtp_secret      = local.owns_smtp_secret ? google_secret_manager_secret.smtp[0].secret_id : try(var.email.smtp_secret, null)

  owns_chat_secret = nonsensitive(var.chat_webhook_url != null)
  chat_secret      = local.owns_chat_secret ? google_secret_manager_secret.chat[0].secret_id : var.chat_secret
  chats            = local.owns_chat_secret || var.chat_secret != null

  secret_settings = merge(
    var.email == null ? {} : { FLEETAUDIT_EMAIL_SMTP_URL = local.smtp_secret },
    local.chats ? { FLEETAUDIT_CHAT_WEBHOOK_URL = local.chat_secret } : {},
  )

  # Further settings travel as a file, where a misspelled key is an error.
  has_config    = length(local.config_keys) > 0
  config_folder = "/etc/fleetaudit"
  config_file   = "config.json"
  config_keys = flatten([
    for key in try(keys(var.config), []) :
    try([for member in keys(var.config[key]) : lower("${key}.${member}")], [lower(key)])
  ])
  # The job's variables would hide the first of these. The rest are secret, or would break every run.
  reserved_keys = [
    "projects", "folders", "organizations", "checks.disable", "target.to", "out", "bigquery.dataset",
    "email.from", "email.to", "timeouts.run", "task.max_retries", "log_format",
    "email.smtp_url", "chat.webhook_url", "access_token", "run_id", "task.index", "task.count", "task.attempt", "fail_on",
  ]
}

resource "google_secret_manager_secret" "smtp" {
  count = local.owns_smtp_secret ? 1 : 0

  project   = var.project_id
  secret_id = "${var.name}-smtp-url"
  labels    = var.labels

  replication {
    user_managed {
      replicas {
        location = var.region
      }
    }
  }

  depends_on = [google_project_service.api]
}

resource "google_secret_manager_secret_version" "smtp" {
  count = local.owns_smtp_secret ? 1 : 0

  secret                 = google_secret_manager_secret.smtp[0].id
  secret_data_wo         = var.smtp_url
  secret_data_wo_version = var.smtp_url_version

  lifecycle {
    create_before_destroy = true
  }
}

resource "google_secret_manager_secret_iam_member" "smtp" {
  count = var.email == null ? 0 : 1

  project   = try(regex("^projects/([^/]+)/", local.smtp_secret)[0], var.project_id)
  secret_id = local.smtp_secret
  role      = "roles/secretmanager.secretAccessor"
  member    = google_service_account.job.member
}

resource "google_secret_manager_secret" "chat" {
  count = local.owns_chat_secret ? 1 : 0

  project   = var.project_id
  secret_id = "${var.name}-chat-webhook-url"
  labels    = var.labels

  replication {
    user_managed {
      replicas {
        location = var.region
      }
    }
  }

  depends_on = [google_project_service.api]
}

resource "google_secret_manager_secret_version" "chat" {
  count = local.owns_chat_secret ? 1 : 0

  secret                 = google_secret_manager_secret.chat[0].id
  secret_data_wo         = var.chat_webhook_url
  secret_data_wo_version = var.chat_webhook_url_version

  lifecycle {
    create_before_destroy = true
  }
}

resource "google_secret_manager_secret_iam_member" "chat" {
  count = local.chats ? 1 : 0

  project   = try(regex("^projects/([^/]+)/", local.chat_secret)[0], var.project_id)
  secret_id = local.chat_secret
  role      = "roles/secretmanager.secretAccessor"
  member    = google_service_account.job.member
}

resource "google_secret_manager_secret" "config" {
  count = local.has_config ? 1 : 0

  project   = var.project_id
  secret_id = "${var.name}-config"
  labels    = var.labels

  lifecycle {
    precondition {
      condition     = length(setintersection(local.config_keys, local.reserved_keys)) == 0
      error_message = "config cannot set ${join(", ", setintersection(local.config_keys, local.reserved_keys))}: the module has variables for what the job may set."
    }
  }

  replication {
    user_managed {
      replicas {
        location = var.region
      }
    }
  }

  depends_on = [google_project_service.api]
}

resource "google_secret_manager_secret_version" "config" {
  count = local.has_config ? 1 : 0

  secret      = google_secret_manager_secret.config[0].id
  secret_data = jsonencode(var.config)

  lifecycle {
    create_before_destroy = true
  }
}

resource "google_secret_manager_secret_iam_member" "config" {
  count = local.has_config ? 1 : 0

  project   = var.project_id
  secret_id = google_secret_manager_secret.config[0].secret_id
  role      = "roles/secretmanager.secretAccessor"
  member    = google_service_account.job.member
}
