package workload

import (
	"cmp"
	"regexp"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Owner says who would undo a change made straight to the workload.
type Owner struct {
	// Group, Kind and Name give the resource that controls it, when that is not one that was read.
	Group string `json:"group,omitempty"`
	Kind  string `json:"kind,omitempty"`
	Name  string `json:"name,omitempty"`
	// Version is that of its API.
	Version string `json:"version,omitempty"`
	// Part is the Strimzi node pool or Elasticsearch node set that the pods belong to.
	Part string `json:"part,omitempty"`
	Helm string `json:"helm,omitempty"`
	// Chart names the release's chart, and Component the workload's part in that.
	Chart     string `json:"chart,omitempty"`
	Component string `json:"component,omitempty"`
	Argo      string `json:"argo,omitempty"`
	// Flux is "kustomization NAME" or "helmrelease NAME".
	Flux string `json:"flux,omitempty"`
}

var chartVersion = regexp.MustCompile(`-v?\d+\.\d.*`)

// Owner reads the workload's owner reference and the marks that deployment tools leave.
// It is nil for a workload that nothing else manages.
func (w *Workload) Owner() *Owner {
	if w.Kind == HubKind {
		return &Owner{Group: "hub.jupyter.org", Kind: HubKind, Name: w.Meta.Name}
	}
	var owner Owner
	labels, annotations := w.Meta.Labels, w.Meta.Annotations
	if ref := metav1.GetControllerOfNoCopy(w.Meta); ref != nil {
		owner.Kind, owner.Name = ref.Kind, ref.Name
		if group, version, grouped := strings.Cut(ref.APIVersion, "/"); grouped {
			owner.Group, owner.Version = group, version
		}
	}
	switch {
	case strings.HasSuffix(owner.Group, "strimzi.io") && labels["strimzi.io/cluster"] != "":
		// A StrimziPodSet is itself made by the operator, from the Kafka resource.
		owner.Group, owner.Kind, owner.Name = "kafka.strimzi.io", "Kafka", labels["strimzi.io/cluster"]
		owner.Part = labels["strimzi.io/pool-name"]
	case owner.Kind == "Elasticsearch":
		owner.Part = strings.TrimPrefix(w.Meta.Name, owner.Name+"-es-")
	}
	owner.Helm = annotations["meta.helm.sh/release-name"]
	if owner.Helm == "" && cmp.Or(labels["app.kubernetes.io/managed-by"], labels["heritage"]) == "Helm" {
		owner.Helm = cmp.Or(labels["app.kubernetes.io/instance"], labels["release"])
	}
	if owner.Helm != "" {
		owner.Chart = chartVersion.ReplaceAllString(cmp.Or(labels["helm.sh/chart"], labels["chart"]), "")
		owner.Component = cmp.Or(labels["app.kubernetes.io/component"], labels["component"])
	}
	application, _, _ := strings.Cut(annotations["argocd.argoproj.io/tracking-id"], ":")
	owner.Argo = cmp.Or(application, labels["argocd.argoproj.io/instance"])
	if name := labels["helm.toolkit.fluxcd.io/name"]; name != "" {
		owner.Flux = "helmrelease " + name
	} else if name := labels["kustomize.toolkit.fluxcd.io/name"]; name != "" {
		owner.Flux = "kustomization " + name
	}
	if owner == (Owner{}) {
		return nil
	}
	return &owner
}

// Controlled reports whether another resource controls the workload.
func (o *Owner) Controlled() bool { return o != nil && o.Kind != "" }

// Deployers names the tools that deploy the workload, and would undo a patch.
func (o *Owner) Deployers() string {
	if o == nil {
		return ""
	}
	return (&Owner{Helm: o.Helm, Argo: o.Argo, Flux: o.Flux}).String()
}

func (o *Owner) String() string {
	if o == nil {
		return ""
	}
	var owners []string
	for _, part := range [][2]string{{o.Kind, o.Name}, {"Helm release", o.Helm}, {"Argo CD application", o.Argo}, {"Flux", o.Flux}} {
		if part[1] != "" {
			owners = append(owners, part[0]+" "+part[1])
		}
	}
	return strings.Join(owners, ", ")
}
