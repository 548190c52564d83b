package gcp

import (
	"slices"
	"strings"

	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/internal/kinds"
)

// googlePermissions has no entry for Recheck, which reads only what another source may.
var googlePermissions = map[inventory.Source][]string{
	inventory.Projects: {"resourcemanager.folders.list", "resourcemanager.projects.get", "resourcemanager.projects.list"},
	inventory.Clusters: {
		"container.clusters.connect", "container.clusters.get", "container.clusters.list", "gkehub.gateway.get", "gkehub.memberships.get",
	},
	inventory.Disks:          {"compute.disks.get", "compute.disks.list"},
	inventory.Instances:      {"compute.instances.get", "compute.instances.list"},
	inventory.InstanceGroups: {"compute.instanceGroups.get", "compute.instanceGroups.list"},
	inventory.Peaks:          {"monitoring.timeSeries.list"},
	inventory.Quotas:         {"cloudquotas.quotas.get"},
	inventory.Commitments:    {"compute.commitments.list"},
	inventory.MachineTypes:   {"compute.machineTypes.list"},
	inventory.Accounts: {
		"iam.roles.get", "iam.serviceAccounts.get", "iam.serviceAccounts.getIamPolicy", "resourcemanager.folders.get",
		"resourcemanager.folders.getIamPolicy", "resourcemanager.organizations.getIamPolicy", "resourcemanager.projects.getIamPolicy",
	},
}

// Permissions returns the IAM permissions that reading a source needs.
func Permissions(source inventory.Source) []string {
	if kind := kinds.Of(source); kind != nil {
		return []string{kind.Permission}
	}
	return slices.Clone(googlePermissions[source])
}

// roleWith returns a predefined role that holds the permission.
func roleWith(permission string) string {
	switch api, _, _ := strings.Cut(permission, "."); {
	case permission == "iam.serviceAccounts.getAccessToken":
		return "roles/iam.serviceAccountTokenCreator"
	case strings.HasPrefix(permission, "iam.serviceAccounts."):
		return "roles/iam.serviceAccountViewer"
	case api == "iam" || strings.HasSuffix(permission, ".getIamPolicy"):
		return "roles/iam.securityReviewer"
	case api == "resourcemanager":
		return "roles/browser"
	case api == "gkehub":
		return "roles/gkehub.gatewayReader"
	case api == "compute" || api == "monitoring" || api == "cloudquotas":
		return "roles/" + api + ".viewer"
	}
	return "roles/container.viewer"
}

func serviceOf(permission string) string {
	api, _, _ := strings.Cut(permission, ".")
	return strings.NewReplacer("resourcemanager", "cloudresourcemanager", "gkehub", "connectgateway").Replace(api) + ".googleapis.com"
}
