locals {
  access  = yamldecode(file("${path.module}/permissions.yaml"))
  moving  = var.target != null || try(var.config.target.to, null) != null
  always  = concat(local.access.always, local.moving ? local.access.planning : [])
  sources = [for name in setunion(local.always, [for group in var.check_groups : local.access.groups[group]]...) : local.access.sources[name]]

  rules               = [for source in local.sources : source.rule if can(source.rule)]
  permissions         = toset(flatten([for source in local.sources : source.permissions if var.cluster_access == "iam" || !can(source.rule)]))
  project_permissions = setsubtract(local.permissions, local.access.above_projects)
  scope_permissions   = length(local.folders) + length(local.organizations) > 0 ? local.permissions : local.project_permissions

  folders           = toset([for id in var.folders : trimprefix(id, "folders/")])
  organizations     = toset([for id in var.organizations : trimprefix(id, "organizations/")])
  role_organization = var.role_organization == null ? null : trimprefix(var.role_organization, "organizations/")

  role = {
    id          = "${local.snake_name}_reader"
    title       = "${var.name} reader"
    description = "Read-only access for the checks of: ${join(", ", var.check_groups)}"
  }
}

resource "google_organization_iam_custom_role" "reader" {
  for_each = var.grant_access ? setunion(local.organizations, compact([local.role_organization])) : []

  org_id      = each.key
  role_id     = local.role.id
  title       = local.role.title
  description = local.role.description
  permissions = local.scope_permissions
}

# A project's role can be granted in that project alone.
resource "google_project_iam_custom_role" "reader" {
  for_each = var.grant_access && local.role_organization == null ? var.projects : []

  project     = each.key
  role_id     = local.role.id
  title       = local.role.title
  description = local.role.description
  permissions = local.project_permissions
}

resource "google_organization_iam_member" "reader" {
  for_each = var.grant_access ? local.organizations : []

  org_id = each.key
  role   = google_organization_iam_custom_role.reader[each.key].name
  member = google_service_account.job.member
}

resource "google_folder_iam_member" "reader" {
  for_each = var.grant_access ? local.folders : []

  folder = "folders/${each.key}"
  role   = google_organization_iam_custom_role.reader[local.role_organization].name
  member = google_service_account.job.member
}

resource "google_project_iam_member" "reader" {
  for_each = var.grant_access ? var.projects : []

  project = each.key
  role    = local.role_organization == null ? google_project_iam_custom_role.reader[each.key].name : google_organization_iam_custom_role.reader[local.role_organization].name
  member  = google_service_account.job.member
}
