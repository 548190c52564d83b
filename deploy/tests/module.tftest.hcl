mock_provider "google" {
  mock_resource "google_service_account" {
    defaults = {
      email  = "trigger@ops.iam.gserviceaccount.com"
      member = "serviceAccount:trigger@ops.iam.gserviceaccount.com"
    }
  }
  mock_resource "google_project_iam_custom_role" {
    defaults = { name = "projects/shop/roles/fleetaudit_reader" }
  }
  mock_resource "google_organization_iam_custom_role" {
    defaults = { name = "organizations/42/roles/fleetaudit_reader" }
  }
  mock_resource "google_secret_manager_secret_version" {
    defaults = { version = "7" }
  }
}

override_resource {
  target = google_service_account.job
  values = {
    email  = "fleetaudit@ops.iam.gserviceaccount.com"
    member = "serviceAccount:fleetaudit@ops.iam.gserviceaccount.com"
  }
}

variables {
  project_id = "ops"
  region     = "us-central1"
  image      = "example.com/fleetaudit:1"
  projects   = ["shop"]
}

run "defaults" {
  command = plan

  assert {
    condition     = keys(google_project_iam_custom_role.reader) == ["shop"] && length(google_organization_iam_custom_role.reader) == 0
    error_message = "Projects alone must need no right in the organization."
  }
  assert {
    condition     = !anytrue([for permission in google_project_iam_custom_role.reader["shop"].permissions : can(regex("^resourcemanager\\.(folders\\.|organizations\\.|projects\\.list)", permission))])
    error_message = "A project's role cannot hold permissions of folders or organizations."
  }
  assert {
    condition     = google_cloud_scheduler_job.trigger.http_target[0].uri == "https://run.googleapis.com/v2/projects/ops/locations/us-central1/jobs/fleetaudit:run"
    error_message = "The trigger must start the job."
  }
  assert {
    condition = (google_cloud_scheduler_job.trigger.http_target[0].oauth_token[0].service_account_email == "trigger@ops.iam.gserviceaccount.com"
    && google_cloud_run_v2_job_iam_member.trigger.member == "serviceAccount:trigger@ops.iam.gserviceaccount.com")
    error_message = "The trigger must use an OAuth token of its own account."
  }
  assert {
    condition     = alltrue([for rule in google_storage_bucket.results.lifecycle_rule : toset(one(rule.condition).matches_prefix) == toset(["runs/", "tasks/", "scopes/"])])
    error_message = "Retention must leave the latest result alone."
  }
  assert {
    condition     = google_bigquery_dataset.results.default_partition_expiration_ms == 34560000000
    error_message = "Rows must be kept for 400 days."
  }
  assert {
    condition     = length(google_secret_manager_secret.smtp) + length(google_secret_manager_secret_iam_member.chat) + length(google_secret_manager_secret.config) + length(google_cloud_run_v2_job.audit.template[0].template[0].vpc_access) == 0
    error_message = "Nothing optional may be made unasked."
  }
  assert {
    condition     = keys(google_monitoring_alert_policy.run) == ["critical"] && endswith(google_monitoring_alert_policy.run["critical"].conditions[0].condition_matched_log[0].filter, "jsonPayload.message=\"run published\" AND (jsonPayload.new_outages>0 OR jsonPayload.new_critical>0)")
    error_message = "The critical alert must match the run's log line."
  }
  assert {
    condition     = strcontains(google_monitoring_alert_policy.silence.conditions[0].condition_prometheus_query_language[0].query, "job_name=\"fleetaudit\",result=\"succeeded\"}[25h]")
    error_message = "The window must be longer than a day."
  }
  assert {
    condition     = google_monitoring_alert_policy.silence.conditions[0].condition_prometheus_query_language[0].disable_metric_validation
    error_message = "The alert must be accepted before the job has ever run."
  }
  assert {
    condition     = google_cloud_scheduler_job.trigger.region == "us-central1"
    error_message = "The trigger must be in the job's region by default."
  }
  assert {
    condition     = contains([for env in google_cloud_run_v2_job.audit.template[0].template[0].containers[0].env : env.value if env.name == "GOMEMLIMIT"], "870MiB")
    error_message = "Go must know the task's memory, less some room."
  }
}

run "weekly_from_another_region" {
  command = plan
  variables {
    region            = "us-east5"
    scheduler_region  = "us-east4"
    alert_after_hours = 192
    chat_secret       = "projects/555/secrets/chat"
  }

  assert {
    condition     = google_cloud_scheduler_job.trigger.region == "us-east4" && strcontains(google_cloud_scheduler_job.trigger.http_target[0].uri, "/locations/us-east5/")
    error_message = "The trigger must start the job in the job's own region."
  }
  assert {
    condition     = google_monitoring_alert_policy.silence.conditions[0].condition_prometheus_query_language[0].evaluation_interval == "3600s"
    error_message = "An 8-day window must be evaluated hourly."
  }
  assert {
    condition     = length(google_secret_manager_secret.chat) == 0 && google_secret_manager_secret_iam_member.chat[0].project == "555"
    error_message = "The existing secret must be used, in its own project."
  }
}

run "organization" {
  command = plan
  variables {
    projects      = []
    organizations = ["organizations/42"]
  }

  assert {
    condition     = google_organization_iam_member.reader["42"].member == "serviceAccount:fleetaudit@ops.iam.gserviceaccount.com" && length(google_project_iam_custom_role.reader) == 0
    error_message = "One grant on the organization must do."
  }
  assert {
    condition     = contains(google_organization_iam_custom_role.reader["42"].permissions, "resourcemanager.folders.list")
    error_message = "The role must be able to walk the folders."
  }
}

run "one_group_through_rbac" {
  command = plan
  variables {
    check_groups   = ["nodes"]
    cluster_access = "rbac"
  }

  assert {
    condition     = contains(output.permissions, "compute.instances.list") && length(setintersection(output.permissions, ["compute.disks.list", "container.nodes.list", "container.pods.list"])) == 0
    error_message = "The role must hold neither another group's permissions nor those that RBAC gives."
  }
}

run "access_granted_elsewhere" {
  command = plan
  variables {
    folders      = ["123"]
    grant_access = false
    email        = { from = "audit@example.com", smtp_secret = "projects/555/secrets/smtp" }
    vpc          = { connector = "projects/ops/locations/us-central1/connectors/c" }
  }

  assert {
    condition     = length(google_project_iam_custom_role.reader) + length(google_project_iam_member.reader) + length(google_folder_iam_member.reader) == 0
    error_message = "No role may be made or bound."
  }
  assert {
    condition     = length(google_secret_manager_secret.smtp) == 0 && google_secret_manager_secret_iam_member.smtp[0].project == "555"
    error_message = "The existing secret must be used, in its own project."
  }
  assert {
    condition     = length(google_cloud_run_v2_job.audit.template[0].template[0].vpc_access[0].network_interfaces) == 0
    error_message = "A connector excludes Direct VPC egress."
  }
}

run "refuses_no_scope" {
  command = plan
  variables {
    projects = []
  }
  expect_failures = [var.projects]
}

run "refuses_mistakes" {
  command = plan
  variables {
    folders              = ["123"]
    check_groups         = ["disk"]
    task_timeout_seconds = 60
    vpc                  = { network = "default" }
    readers              = ["allUsers"]
    chat_secret          = "chat"
    chat_webhook_url     = "https://chat.example.com/hook"
  }
  expect_failures = [var.role_organization, var.check_groups, var.task_timeout_seconds, var.vpc, var.readers, var.chat_secret]
}

run "refuses_a_password_in_config" {
  command = plan
  variables {
    config = { email = { smtp_url = "smtp://u:p@h" } }
  }
  expect_failures = [google_secret_manager_secret.config]
}

run "refuses_a_webhook_in_config" {
  command = plan
  variables {
    config = { chat = { webhook_url = "https://chat.example.com/hook" } }
  }
  expect_failures = [google_secret_manager_secret.config]
}

run "refuses_mail_without_a_server" {
  command = plan
  variables {
    email = { from = "audit@example.com" }
  }
  expect_failures = [var.smtp_url]
}

# module_test.go gives this run's job to the real config loader.
run "everything" {
  variables {
    folders              = ["folders/123"]
    role_organization    = "42"
    check_groups         = ["disks", "load-balancers"]
    disabled_checks      = ["series-unknown"]
    task_count           = 4
    max_retries          = 1
    task_timeout_seconds = 7200
    email                = { from = "audit@example.com", to = ["\"Platform, on call\" <oncall@example.com>"] }
    smtp_url             = "smtp://audit:hunter2@mail.example.com:587"
    vpc                  = { subnetwork = "audit", egress = "ALL_TRAFFIC" }
    alert_emails         = ["oncall@example.com"]
    alert_on_incomplete  = true
    target               = "n4"
    readers              = ["group:platform@example.com", "principalSet://iam.googleapis.com/locations/global/workforcePools/staff/*"]
    chat_webhook_url     = "https://chat.example.com/hunter2"
    config = yamldecode(<<-YAML
      email: {when: change}
      suppressions: [{check: disk-orphaned, reason: kept for rollback, until: 2027-03-31}]
      table: {rows: [{series: n5, disk_type: pd-ssd, support: no}]}
    YAML
    )
  }

  assert {
    condition     = google_folder_iam_member.reader["123"].role == "organizations/42/roles/fleetaudit_reader" && google_project_iam_member.reader["shop"].role == "organizations/42/roles/fleetaudit_reader"
    error_message = "Folders and projects must share the organization's role."
  }
  assert {
    condition     = length(google_organization_iam_member.reader) == 0
    error_message = "Defining the role in the organization must not grant it there."
  }
  assert {
    condition     = google_cloud_run_v2_job.audit.template[0].task_count == 4 && google_cloud_run_v2_job.audit.template[0].template[0].vpc_access[0].network_interfaces[0].subnetwork == "audit"
    error_message = "The job must have its tasks and its subnetwork."
  }
  assert {
    condition     = length(google_monitoring_alert_policy.run["incomplete"].notification_channels) == 1 && length(google_monitoring_alert_policy.silence.notification_channels) == 1
    error_message = "Every alert must reach the channel."
  }
  assert {
    condition = (google_storage_bucket_iam_member.readers["group:platform@example.com"].role == "roles/storage.objectViewer"
    && google_bigquery_dataset_iam_member.readers["group:platform@example.com"].role == "roles/bigquery.dataViewer")
    error_message = "Readers must be able to read, and not to write."
  }
  assert {
    condition = toset([for reader in google_bigquery_dataset_iam_member.readers : reader.member]) == toset([
      "group:platform@example.com", "iamMember:principalSet://iam.googleapis.com/locations/global/workforcePools/staff/*",
    ])
    error_message = "A dataset needs the prefix iamMember: on a federated identity, and on no other."
  }
}
