variable "project_id" {
  description = "The project that runs the job and keeps its results."
  type        = string
}

variable "region" {
  description = "The region of the job, and by default of its trigger, the bucket and the dataset."
  type        = string
}

variable "image" {
  description = "The image built from the Dockerfile."
  type        = string
}

variable "name" {
  description = "Names the job, its service account, role, secrets and dataset."
  type        = string
  default     = "fleetaudit"

  validation {
    condition     = can(regex("^[a-z][a-z0-9-]{4,20}[a-z0-9]$", var.name))
    error_message = "name takes 6 to 22 lower-case letters, digits and dashes."
  }
}

variable "labels" {
  description = "Labels for the job, bucket, dataset, secrets and alerts."
  type        = map(string)
  default     = {}
}

variable "enable_apis" {
  description = "Whether to enable the APIs that are needed in project_id."
  type        = bool
  default     = true
}

# What is audited

variable "projects" {
  description = "Ids of the projects to audit."
  type        = set(string)
  default     = []

  validation {
    condition     = length(var.projects) + length(var.folders) + length(var.organizations) > 0
    error_message = "Name something to audit in projects, folders or organizations."
  }
}

variable "folders" {
  description = "Folders to audit, as 123 or folders/123."
  type        = set(string)
  default     = []

  validation {
    condition     = alltrue([for id in var.folders : can(regex("^(folders/)?[1-9][0-9]*$", id))])
    error_message = "A folder is a number, such as 123 or folders/123."
  }
}

variable "organizations" {
  description = "Organizations to audit, as 123 or organizations/123."
  type        = set(string)
  default     = []

  validation {
    condition     = alltrue([for id in var.organizations : can(regex("^(organizations/)?[1-9][0-9]*$", id))])
    error_message = "An organization is a number, such as 123 or organizations/123."
  }
}

variable "check_groups" {
  description = "The groups of checks to run. The read role holds only what these need."
  type        = set(string)
  default     = ["disks", "attachments", "nodes", "identity", "load-balancers"]

  validation {
    condition     = length(var.check_groups) > 0 && length(setsubtract(var.check_groups, keys(local.access.groups))) == 0
    error_message = "check_groups takes one or more of ${join(", ", keys(local.access.groups))}."
  }
}

variable "disabled_checks" {
  description = "Ids of single checks to switch off. They do not narrow the role."
  type        = set(string)
  default     = []
}

variable "target" {
  description = "The machine series to move to, such as n4. Reports, mail and BigQuery then show the migration's progress."
  type        = string
  default     = null
}

variable "config" {
  description = "Any further settings, shaped like the config file."
  type        = any
  default     = {}

  validation {
    condition     = can(keys(var.config))
    error_message = "config takes an object, such as yamldecode(file(\"fleetaudit.yaml\"))."
  }
}

# Access

variable "role_organization" {
  description = "The organization that defines the read role for folders and projects. Without it, each project gets a role of its own."
  type        = string
  default     = null

  validation {
    condition     = var.role_organization != null || length(var.folders) == 0 || !var.grant_access
    error_message = "A folder cannot define a custom role: set role_organization to the folders' organization."
  }

  validation {
    condition     = var.role_organization == null || can(regex("^(organizations/)?[1-9][0-9]*$", var.role_organization))
    error_message = "An organization is a number, such as 123 or organizations/123."
  }
}

variable "cluster_access" {
  description = "What lets the job list Kubernetes objects: iam (the read role) or rbac (the cluster_role output, which you apply to each cluster)."
  type        = string
  default     = "iam"

  validation {
    condition     = contains(["iam", "rbac"], var.cluster_access)
    error_message = "cluster_access is iam or rbac."
  }
}

variable "grant_access" {
  description = "Whether to create and bind the read role. When false, grant the permissions output yourself."
  type        = bool
  default     = true
}

variable "vpc" {
  description = "Egress to private control planes: a subnetwork for Direct VPC egress, or a connector."
  type = object({
    network    = optional(string)
    subnetwork = optional(string)
    tags       = optional(list(string))
    connector  = optional(string)
    egress     = optional(string, "PRIVATE_RANGES_ONLY")
  })
  default = null

  validation {
    condition     = var.vpc == null ? true : (var.vpc.subnetwork == null) != (var.vpc.connector == null)
    error_message = "vpc takes either a subnetwork or a connector."
  }
}

# The job

variable "schedule" {
  description = "When to run, in cron's format."
  type        = string
  default     = "17 3 * * *"
}

variable "scheduler_region" {
  description = "The region of the trigger, where Cloud Scheduler is not offered in region."
  type        = string
  default     = null
}

variable "time_zone" {
  description = "The time zone of the schedule."
  type        = string
  default     = "Etc/UTC"
}

variable "task_count" {
  description = "How many tasks share the projects."
  type        = number
  default     = 1

  validation {
    condition     = var.task_count >= 1 && var.task_count <= 10000 && floor(var.task_count) == var.task_count
    error_message = "task_count is a whole number from 1 to 10000."
  }
}

variable "task_timeout_seconds" {
  description = "The limit for one attempt. Reading stops earlier, to leave time to publish."
  type        = number
  default     = 1800

  validation {
    condition     = var.task_timeout_seconds >= 600 && var.task_timeout_seconds <= 86400
    error_message = "task_timeout_seconds is from 600 to 86400."
  }
}

variable "max_retries" {
  description = "How often a failed task is tried again."
  type        = number
  default     = 3

  validation {
    condition     = contains(range(11), var.max_retries)
    error_message = "max_retries is a whole number from 0 to 10."
  }
}

variable "cpu" {
  description = "CPUs for each task."
  type        = string
  default     = "2"
}

variable "memory" {
  description = "Memory for each task."
  type        = string
  default     = "1Gi"
}

# Results

variable "bucket_name" {
  description = "The bucket to create. By default PROJECT_ID-NAME."
  type        = string
  default     = null
}

variable "data_location" {
  description = "The location of the bucket and the dataset. By default the region."
  type        = string
  default     = null
}

variable "readers" {
  description = "Who may read the bucket and query the dataset, such as group:platform@example.com. They see the whole fleet."
  type        = set(string)
  default     = []

  validation {
    condition     = alltrue([for member in var.readers : can(regex("^(user|group|serviceAccount|domain|principal|principalSet):.", member))])
    error_message = "A reader is an IAM member, such as group:platform@example.com. The results cannot be public."
  }
}

variable "retention_days" {
  description = "How long past runs stay in the bucket and the dataset."
  type        = number
  default     = 400

  validation {
    condition     = var.retention_days >= 7 && floor(var.retention_days) == var.retention_days
    error_message = "retention_days is a whole number from 7 up."
  }
}

variable "email" {
  description = "The mailed report. Routes and the rest go in config. The server comes from smtp_url, or from the existing secret that smtp_secret names."
  type = object({
    from        = string
    to          = optional(list(string), [])
    smtp_secret = optional(string)
  })
  default = null

  validation {
    condition     = var.email != null || !contains(local.config_keys, "email.routes")
    error_message = "config has email.routes, so email needs at least its sender."
  }
}

variable "smtp_url" {
  description = "smtp://USER:PASSWORD@HOST:587. It is written to Secret Manager, and not to the state."
  type        = string
  default     = null
  sensitive   = true

  validation {
    condition     = var.email == null ? var.smtp_url == null : (var.smtp_url == null) != (var.email.smtp_secret == null)
    error_message = "email needs either smtp_url or email.smtp_secret, and smtp_url needs email."
  }
}

variable "smtp_url_version" {
  description = "Raise it whenever smtp_url changes, which the state cannot show."
  type        = number
  default     = 1
}

variable "chat_webhook_url" {
  description = "A Slack or Google Chat webhook. It is written to Secret Manager, and not to the state."
  type        = string
  default     = null
  sensitive   = true
}

variable "chat_webhook_url_version" {
  description = "Raise it whenever chat_webhook_url changes, which the state cannot show."
  type        = number
  default     = 1
}

variable "chat_secret" {
  description = "An existing secret that holds the webhook, in place of chat_webhook_url."
  type        = string
  default     = null

  validation {
    condition     = var.chat_secret == null || nonsensitive(var.chat_webhook_url == null)
    error_message = "Give either chat_webhook_url or chat_secret."
  }
}

# Alerts

variable "alert_emails" {
  description = "Addresses that Cloud Monitoring alerts."
  type        = set(string)
  default     = []
}

variable "notification_channels" {
  description = "Existing channels to alert as well, as projects/P/notificationChannels/ID."
  type        = list(string)
  default     = []
}

variable "alert_after_hours" {
  description = "Alert when no execution has succeeded for this long. It must exceed the schedule's longest gap."
  type        = number
  default     = 25

  validation {
    condition     = contains(range(1, 193), var.alert_after_hours)
    error_message = "alert_after_hours is a whole number from 1 to 192."
  }
}

variable "alert_on_incomplete" {
  description = "Whether to alert on a run that could not read everything."
  type        = bool
  default     = false
}
