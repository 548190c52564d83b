# What each group of checks reads, and what each read needs. The module makes the read role
# and the ClusterRole from this file, and permissions_test.go holds it against the code.

always: [resourcemanager/projects, container/clusters]

# What a run with a target also reads, and does without if it is refused.
planning: [monitoring/timeSeries, cloudquotas/quotaInfos, compute/commitments, compute/machineTypes]

groups:
  disks:
    - compute/disks
    - compute/instances
    - kubernetes/namespaces
    - kubernetes/nodes
    - kubernetes/csinodes
    - kubernetes/runtimeclasses
    - kubernetes/computeclasses
    - kubernetes/storageclasses
    - kubernetes/persistentvolumes
    - kubernetes/persistentvolumeclaims
    - kubernetes/pods
    - kubernetes/statefulsets
    - kubernetes/deployments
    - kubernetes/replicasets
    - kubernetes/daemonsets
    - kubernetes/jobs
    - kubernetes/cronjobs
    - kubernetes/volumeattachments
    - kubernetes/events
    - kubernetes/mutatingadmissionpolicies
    - kubernetes/mutatingadmissionpolicybindings
    - kubernetes/mutatingpolicies
  attachments:
    - compute/disks
    - compute/instances
    - kubernetes/nodes
    - kubernetes/csinodes
    - kubernetes/storageclasses
    - kubernetes/persistentvolumes
    - kubernetes/persistentvolumeclaims
    - kubernetes/volumeattachments
    - kubernetes/pods
    - kubernetes/events
    - recheck
    - kubernetes/namespaces
    - kubernetes/runtimeclasses
    - kubernetes/computeclasses
    - kubernetes/statefulsets
    - kubernetes/deployments
    - kubernetes/replicasets
    - kubernetes/daemonsets
    - kubernetes/jobs
    - kubernetes/cronjobs
  nodes:
    - compute/instances
    - kubernetes/nodes
    - recheck
    - kubernetes/namespaces
    - kubernetes/runtimeclasses
    - kubernetes/computeclasses
    - kubernetes/storageclasses
    - kubernetes/persistentvolumes
    - kubernetes/persistentvolumeclaims
    - kubernetes/pods
    - kubernetes/statefulsets
    - kubernetes/deployments
    - kubernetes/replicasets
    - kubernetes/daemonsets
    - kubernetes/jobs
    - kubernetes/cronjobs
  identity:
    - iam/serviceAccounts
    - kubernetes/serviceaccounts
    - kubernetes/networkpolicies
    - kubernetes/namespaces
    - kubernetes/nodes
    - kubernetes/runtimeclasses
    - kubernetes/computeclasses
    - kubernetes/storageclasses
    - kubernetes/persistentvolumes
    - kubernetes/persistentvolumeclaims
    - kubernetes/pods
    - kubernetes/statefulsets
    - kubernetes/deployments
    - kubernetes/replicasets
    - kubernetes/daemonsets
    - kubernetes/jobs
    - kubernetes/cronjobs
  load-balancers:
    - compute/instanceGroups
    - kubernetes/namespaces
    - kubernetes/services
    - kubernetes/ingresses
    - kubernetes/events
    - kubernetes/configmaps
    - kubernetes/nodes
    - recheck

# A role that a project defines cannot hold these.
above_projects:
  - resourcemanager.folders.get
  - resourcemanager.folders.getIamPolicy
  - resourcemanager.folders.list
  - resourcemanager.organizations.getIamPolicy
  - resourcemanager.projects.list

# In a cluster, either the permissions or the rule is enough.
sources:
  monitoring/timeSeries:
    permissions: [monitoring.timeSeries.list]
  cloudquotas/quotaInfos:
    permissions: [cloudquotas.quotas.get]
  compute/commitments:
    permissions: [compute.commitments.list]
  compute/machineTypes:
    permissions: [compute.machineTypes.list]
  resourcemanager/projects:
    permissions: [resourcemanager.folders.list, resourcemanager.projects.get, resourcemanager.projects.list]
  container/clusters:
    permissions: [container.clusters.connect, container.clusters.get, container.clusters.list, gkehub.gateway.get, gkehub.memberships.get]
  compute/disks:
    permissions: [compute.disks.get, compute.disks.list]
  compute/instances:
    permissions: [compute.instances.get, compute.instances.list]
  compute/instanceGroups:
    permissions: [compute.instanceGroups.get, compute.instanceGroups.list]
  iam/serviceAccounts:
    permissions:
      - iam.roles.get
      - iam.serviceAccounts.get
      - iam.serviceAccounts.getIamPolicy
      - resourcemanager.folders.get
      - resourcemanager.folders.getIamPolicy
      - resourcemanager.organizations.getIamPolicy
      - resourcemanager.projects.getIamPolicy
  # A second read of what the group's other sources allow.
  recheck:
    permissions: []
  kubernetes/namespaces:
    permissions: [container.namespaces.list]
    rule: {apiGroups: [""], resources: [namespaces], verbs: [list]}
  kubernetes/nodes:
    permissions: [container.nodes.list]
    rule: {apiGroups: [""], resources: [nodes], verbs: [list]}
  kubernetes/csinodes:
    permissions: [container.csiNodes.list]
    rule: {apiGroups: [storage.k8s.io], resources: [csinodes], verbs: [list]}
  kubernetes/storageclasses:
    permissions: [container.storageClasses.list]
    rule: {apiGroups: [storage.k8s.io], resources: [storageclasses], verbs: [list]}
  kubernetes/runtimeclasses:
    permissions: [container.runtimeClasses.list]
    rule: {apiGroups: [node.k8s.io], resources: [runtimeclasses], verbs: [list]}
  kubernetes/computeclasses:
    permissions: [container.thirdPartyObjects.list]
    rule: {apiGroups: [cloud.google.com], resources: [computeclasses], verbs: [list]}
  kubernetes/mutatingadmissionpolicies:
    permissions: [container.thirdPartyObjects.list]
    rule: {apiGroups: [admissionregistration.k8s.io], resources: [mutatingadmissionpolicies], verbs: [list]}
  kubernetes/mutatingadmissionpolicybindings:
    permissions: [container.thirdPartyObjects.list]
    rule: {apiGroups: [admissionregistration.k8s.io], resources: [mutatingadmissionpolicybindings], verbs: [list]}
  kubernetes/mutatingpolicies:
    permissions: [container.thirdPartyObjects.list]
    rule: {apiGroups: [policies.kyverno.io], resources: [mutatingpolicies], verbs: [list]}
  kubernetes/persistentvolumes:
    permissions: [container.persistentVolumes.list]
    rule: {apiGroups: [""], resources: [persistentvolumes], verbs: [list]}
  kubernetes/persistentvolumeclaims:
    permissions: [container.persistentVolumeClaims.list]
    rule: {apiGroups: [""], resources: [persistentvolumeclaims], verbs: [list]}
  kubernetes/volumeattachments:
    permissions: [container.volumeAttachments.list]
    rule: {apiGroups: [storage.k8s.io], resources: [volumeattachments], verbs: [list]}
  kubernetes/pods:
    permissions: [container.pods.list]
    rule: {apiGroups: [""], resources: [pods], verbs: [list]}
  kubernetes/statefulsets:
    permissions: [container.statefulSets.list]
    rule: {apiGroups: [apps], resources: [statefulsets], verbs: [list]}
  kubernetes/deployments:
    permissions: [container.deployments.list]
    rule: {apiGroups: [apps], resources: [deployments], verbs: [list]}
  kubernetes/replicasets:
    permissions: [container.replicaSets.list]
    rule: {apiGroups: [apps], resources: [replicasets], verbs: [list]}
  kubernetes/daemonsets:
    permissions: [container.daemonSets.list]
    rule: {apiGroups: [apps], resources: [daemonsets], verbs: [list]}
  kubernetes/jobs:
    permissions: [container.jobs.list]
    rule: {apiGroups: [batch], resources: [jobs], verbs: [list]}
  kubernetes/cronjobs:
    permissions: [container.cronJobs.list]
    rule: {apiGroups: [batch], resources: [cronjobs], verbs: [list]}
  kubernetes/events:
    permissions: [container.events.list]
    rule: {apiGroups: [""], resources: [events], verbs: [list]}
  kubernetes/serviceaccounts:
    permissions: [container.serviceAccounts.list]
    rule: {apiGroups: [""], resources: [serviceaccounts], verbs: [list]}
  kubernetes/services:
    permissions: [container.services.list]
    rule: {apiGroups: [""], resources: [services], verbs: [list]}
  kubernetes/ingresses:
    permissions: [container.ingresses.list]
    rule: {apiGroups: [networking.k8s.io], resources: [ingresses], verbs: [list]}
  kubernetes/networkpolicies:
    permissions: [container.networkPolicies.list]
    rule: {apiGroups: [networking.k8s.io], resources: [networkpolicies], verbs: [list]}
  kubernetes/configmaps:
    permissions: [container.configMaps.get]
    rule: {apiGroups: [""], resources: [configmaps], resourceNames: [ingress-uid], verbs: [get]}
