locals {
  channels   = concat(var.notification_channels, [for channel in google_monitoring_notification_channel.email : channel.name])
  report_url = "https://storage.cloud.google.com/${google_storage_bucket.results.name}/report.html"

  run_alerts = {
    critical = {
      enabled  = true
      title    = "a new outage or critical finding"
      severity = "CRITICAL"
      filter   = "(jsonPayload.new_outages>0 OR jsonPayload.new_critical>0)"
    }
    incomplete = {
      enabled  = var.alert_on_incomplete
      title    = "part of the fleet was not read"
      severity = "WARNING"
      filter   = "jsonPayload.complete=false"
    }
  }

  successes = join("", [
    "run_googleapis_com:job_completed_execution_count{monitored_resource=\"cloud_run_job\",",
    "location=\"${var.region}\",job_name=\"${var.name}\",result=\"succeeded\"}",
  ])
}

resource "google_monitoring_notification_channel" "email" {
  for_each = var.alert_emails

  project      = var.project_id
  display_name = "${var.name}: ${each.key}"
  type         = "email"
  labels       = { email_address = each.key }

  depends_on = [google_project_service.api]
}

resource "google_monitoring_alert_policy" "run" {
  for_each = { for key, alert in local.run_alerts : key => alert if alert.enabled }

  project               = var.project_id
  display_name          = "${var.name}: ${each.value.title}"
  combiner              = "OR"
  severity              = each.value.severity
  notification_channels = local.channels
  user_labels           = var.labels

  conditions {
    display_name = each.value.title
    condition_matched_log {
      filter = join(" AND ", [
        "resource.type=\"cloud_run_job\"",
        "resource.labels.location=\"${var.region}\"",
        "resource.labels.job_name=\"${google_cloud_run_v2_job.audit.name}\"",
        "jsonPayload.message=\"run published\"",
        each.value.filter,
      ])
    }
  }

  alert_strategy {
    auto_close = "43200s"
    notification_rate_limit {
      period = "300s"
    }
  }

  documentation {
    mime_type = "text/markdown"
    content   = "[The report](${local.report_url}) gives the cause and the fix."
  }
}

# A metric-absence condition waits at most 23.5 hours, so it would fire before every nightly run.
resource "google_monitoring_alert_policy" "silence" {
  project               = var.project_id
  display_name          = "${var.name}: no successful run in ${var.alert_after_hours} hours"
  combiner              = "OR"
  severity              = "ERROR"
  notification_channels = local.channels
  user_labels           = var.labels

  conditions {
    display_name = "no successful execution"
    condition_prometheus_query_language {
      # A job that never starts has no series at all, hence the zero.
      query    = "(sum(sum_over_time(${local.successes}[${var.alert_after_hours}h])) or vector(0)) < 1"
      duration = "0s"
      # Monitoring evaluates long windows less often. An hour suits all of them up to the 8 days allowed here.
      evaluation_interval = var.alert_after_hours > 25 ? "3600s" : "300s"
      # The metric may not exist until the job has run.
      disable_metric_validation = true
    }
  }

  documentation {
    mime_type = "text/markdown"
    content   = "The report is out of date. Read the logs of the Cloud Run job in ${var.region} and the Cloud Scheduler job in ${local.scheduler_region}, both named `${var.name}`."
  }
}
