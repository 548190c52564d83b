package audit

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleetaudit/fleetaudit/audit/internal/record"
	"github.com/fleetaudit/fleetaudit/audit/internal/workload"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/internal/result"
)

// annotationSources returns what holds the annotations that can cover the findings of checks that read these sources.
func annotationSources(read []inventory.Source) []inventory.Source {
	var sources []inventory.Source
	if slices.Contains(read, inventory.Volumes) || slices.Contains(read, inventory.Pods) {
		sources = append(sources, inventory.Claims)
		for _, source := range workload.Sources {
			sources = append(sources, source)
		}
	}
	namespaced := []inventory.Source{inventory.Claims, inventory.Services, inventory.ServiceAccounts, inventory.Ingresses}
	if len(sources) > 0 || slices.ContainsFunc(read, func(source inventory.Source) bool { return slices.Contains(namespaced, source) }) {
		sources = append(sources, inventory.Namespaces)
	}
	return sources
}

func annotationsIn(c *inventory.Cluster) []record.Annotation {
	return slices.Concat(
		annotated("Namespace", c.Namespaces), annotated("Node", c.Nodes), annotated("StorageClass", c.StorageClasses),
		annotated("ComputeClass", c.ComputeClasses), annotated("PersistentVolume", c.Volumes), annotated("PersistentVolumeClaim", c.Claims),
		annotated("Pod", c.Pods), annotated("StatefulSet", c.StatefulSets), annotated("Deployment", c.Deployments),
		annotated("ReplicaSet", c.ReplicaSets), annotated("DaemonSet", c.DaemonSets), annotated("Job", c.Jobs), annotated("CronJob", c.CronJobs),
		annotated("ServiceAccount", c.ServiceAccounts), annotated("Service", c.Services))
}

func annotated[T metav1.Object](kind string, objects []T) []record.Annotation {
	var found []record.Annotation
	for _, object := range objects {
		annotations := object.GetAnnotations()
		// A Deployment copies its annotations to its ReplicaSets.
		copied := kind == "ReplicaSet" && metav1.GetControllerOfNoCopy(object) != nil
		if list, ok := annotations[SuppressAnnotation]; ok && !copied {
			found = append(found, record.Annotation{
				Kind: kind, Namespace: object.GetNamespace(), Name: object.GetName(), Checks: list,
				Reason: annotations[SuppressAnnotation+"-reason"], Until: annotations[SuppressAnnotation+"-until"],
			})
		}
	}
	return found
}

// withVolumes returns a cluster's annotations, each with the volumes of its workload or claim.
func withVolumes(cluster *record.Cluster) []result.Annotation {
	if len(cluster.Annotations) == 0 {
		return nil
	}
	type object struct{ kind, namespace, name string }
	all, byObject := make([]result.Annotation, len(cluster.Annotations)), map[object]*result.Annotation{}
	for i, a := range cluster.Annotations {
		all[i] = result.Annotation{
			Place: cluster.Place(), Kind: a.Kind, Namespace: a.Namespace, Name: a.Name, Checks: a.Checks, Reason: a.Reason, Until: a.Until,
		}
		byObject[object{a.Kind, a.Namespace, a.Name}] = &all[i]
	}
	for _, volume := range cluster.Volumes {
		if volume.Form() != record.Claim {
			continue
		}
		owners := []object{{volume.Kind, volume.Namespace, volume.Name}}
		for _, use := range volume.Uses {
			w := cluster.Workloads[use.Workload]
			owners = append(owners, object{w.Kind, w.Namespace, w.Name})
		}
		for _, owner := range owners {
			if a := byObject[owner]; a != nil {
				a.Claims, a.PersistentVolumes = append(a.Claims, volume.Name), append(a.PersistentVolumes, volume.PV)
			}
		}
	}
	return all
}
