package move

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"

	"github.com/fleetaudit/fleetaudit/internal/moveplan"
	"github.com/fleetaudit/fleetaudit/internal/pin"
)

// controller is another tool that would undo the work, unless it is paused.
type controller struct {
	name string
	// seen is false when it is in another cluster, or may not be read.
	seen, paused  bool
	pause, resume []string
}

// foreign holds the fields that the mover reads of other tools' resources.
type foreign struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Suspend    bool `json:"suspend"`
		Paused     bool `json:"paused"`
		SyncPolicy struct {
			Automated *struct {
				Enabled *bool `json:"enabled"`
			} `json:"automated"`
		} `json:"syncPolicy"`
		PreservedFields struct {
			Annotations []string `json:"annotations"`
		} `json:"preservedFields"`
		ScaleTargetRef autoscalingv2.CrossVersionObjectReference `json:"scaleTargetRef"`
	} `json:"spec"`
	Status struct {
		Resources []corev1.ObjectReference `json:"resources"`
	} `json:"status"`
}

func kindNamed(resource string) Kind {
	name, group, _ := strings.Cut(resource, ".")
	return Kind{Group: group, Resource: name, Raw: true}
}

func (m *move) foreign(kind Kind, namespace string) []*foreign {
	type parsed Key
	return once(m.State, parsed{Kind: kind, Namespace: namespace}, kind.Resource, func() (all []*foreign, _ error) {
		objects, _ := m.objectsIfAllowed(kind, namespace)
		for _, object := range objects {
			all = append(all, &foreign{})
			if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.(*unstructured.Unstructured).Object, all[len(all)-1]); err != nil {
				return nil, err
			}
		}
		return all, nil
	})
}

func (m *move) controllerBlockers() (blockers moveplan.Blockers) {
	for _, c := range m.controllers() {
		if reason := c.name + " would undo the work. Pause it"; !c.paused && c.seen {
			blockers.Add(moveplan.Blocker{Reason: reason + ":", Commands: slices.Concat(c.pause, []string{"# Afterwards:"}, c.resume)})
		} else if !c.paused && !m.Paused {
			blockers.Add(moveplan.Blocker{Reason: reason + " where it runs, and then add --paused:", Commands: slices.Concat(c.pause, []string{"# Afterwards:"}, c.resume)})
		}
	}
	for _, w := range m.workloads {
		if owner := metav1.GetControllerOfNoCopy(w.object); owner != nil && !strings.HasSuffix(m.plan.Operator, "/"+owner.Name) {
			blockers.Addf("%s/%s controls %s and would undo the work. Print the runbook again.", owner.Kind, owner.Name, w)
		}
	}
	return blockers
}

// controllers returns them in the order in which to pause them.
func (m *move) controllers() []controller {
	var all []controller
	for _, w := range m.workloads {
		all = m.addSyncers(all, w.Kind, w.object, 0)
	}
	for _, v := range m.volumes {
		if v.claim != nil {
			all = m.addSyncers(all, "PersistentVolumeClaim", v.claim, 0)
		}
	}
	for _, w := range m.workloads {
		all = append(all, w.scalers()...)
	}
	if resource, name, ok := strings.Cut(m.plan.Operator, "/"); ok && len(m.workloads) == 1 {
		live := cmp.Or(filter(m.foreign(kindNamed(resource), m.namespace), func(o *foreign) bool { return o.Name == name })...)
		patch := func(body string) []string {
			return []string{m.kubectl(m.namespace, "patch", m.plan.Operator, "--type=merge", "-p", body)}
		}
		all = append(all, controller{m.plan.Operator, live != nil, live != nil && live.Spec.Paused,
			patch(`{"spec":{"paused":true}}`), patch(m.workloads[0].operatorPatch())})
	}
	return all
}

func (m *move) kubectl(namespace string, args ...string) string {
	return moveplan.Kubectl(m.Plan.Context, namespace, args...)
}

// addSyncers adds what applies an object from Git, after whatever applies that in turn and would undo its pause.
func (m *move) addSyncers(all []controller, kind string, object metav1.Object, depth int) []controller {
	const deepest = 5 // An application may manage itself.
	for _, syncer := range m.syncersOf(kind, object) {
		var live *foreign
		if syncer.Kind != moveplan.ConfigSync {
			live = cmp.Or(filter(m.foreign(kindNamed(syncer.Resource()), ""), func(o *foreign) bool {
				return o.Name == syncer.Name && cmp.Or(syncer.Namespace, o.Namespace) == o.Namespace
			})...)
		}
		c := controller{name: syncer.String(), seen: live != nil}
		if live != nil {
			syncer.Namespace = live.Namespace
			c.paused = live.Spec.Suspend || live.Annotations[moveplan.SkipReconcile] == "true"
			if automated := live.Spec.SyncPolicy.Automated; syncer.Kind == moveplan.Application && (automated == nil || !ptr.Deref(automated.Enabled, true)) {
				continue // It syncs only when someone asks.
			}
			if syncer.Kind == moveplan.Application && depth < deepest {
				all = m.addApplicationSet(m.addSyncers(all, syncer.Kind, live, depth+1), live)
			}
		}
		pause, resume := syncer.Commands(m.Plan.Context)
		c.pause, c.resume = []string{pause}, []string{resume}
		all = addController(all, c)
	}
	return all
}

func addController(all []controller, c controller) []controller {
	if slices.ContainsFunc(all, func(other controller) bool { return slices.Equal(other.pause, c.pause) }) {
		return all
	}
	return append(all, c)
}

func (m *move) syncersOf(kind string, object metav1.Object) []moveplan.Syncer {
	syncers := filter(moveplan.SyncersOf(kind, object), func(s moveplan.Syncer) bool {
		return s.Kind != moveplan.Kustomization || object.GetAnnotations()["kustomize.toolkit.fluxcd.io/reconcile"] != "disabled"
	})
	// Before 3.0 Argo CD marked its objects with a label that charts set too. Only the application can tell.
	if object.GetLabels()["app.kubernetes.io/instance"] != "" {
		for _, application := range m.foreign(kindNamed(moveplan.Syncer{Kind: moveplan.Application}.Resource()), "") {
			if slices.ContainsFunc(application.Status.Resources, func(r corev1.ObjectReference) bool {
				return r.Kind == kind && r.Name == object.GetName() && r.Namespace == object.GetNamespace()
			}) {
				syncers = append(syncers, moveplan.Syncer{Kind: moveplan.Application, Namespace: application.Namespace, Name: application.Name})
			}
		}
	}
	return syncers
}

// addApplicationSet adds the set that made an application. It takes off any annotation that it is not told to preserve.
func (m *move) addApplicationSet(all []controller, application *foreign) []controller {
	const resource = "applicationsets.argoproj.io"
	for _, owner := range filter(application.OwnerReferences, func(o metav1.OwnerReference) bool { return o.Kind == "ApplicationSet" }) {
		live := cmp.Or(filter(m.foreign(kindNamed(resource), application.Namespace), func(o *foreign) bool { return o.Name == owner.Name })...)
		preserved := cmp.Or(live, &foreign{}).Spec.PreservedFields.Annotations
		preserve := func(annotations []string) []string {
			body := fmt.Sprintf(`{"spec":{"preservedFields":{"annotations":%s}}}`, encode(annotations))
			return []string{m.kubectl(application.Namespace, "patch", resource+"/"+owner.Name, "--type=merge", "-p", body)}
		}
		all = addController(all, controller{
			"ApplicationSet " + owner.Name, live != nil, slices.Contains(preserved, moveplan.SkipReconcile),
			preserve(pin.AppendNew(preserved, moveplan.SkipReconcile)), preserve(filter(preserved, func(a string) bool { return a != moveplan.SkipReconcile })),
		})
	}
	return all
}

// scalers returns the autoscalers that would undo a scale to zero. A plain HorizontalPodAutoscaler switches itself off there.
func (w *workload) scalers() (all []controller) {
	const paused, pausedAt = "autoscaling.keda.sh/paused", "autoscaling.keda.sh/paused-replicas"
	m, keda := w.m, map[string]bool{}
	add := func(name string, live *foreign) {
		annotations := cmp.Or(live, &foreign{}).Annotations
		pause := m.kubectl(m.namespace, "annotate", "scaledobjects.keda.sh/"+name, "--overwrite", fmt.Sprint(pausedAt, "=", w.wantedPods()))
		if !m.record.InTurn {
			pause = m.kubectl(m.namespace, "annotate", "scaledobjects.keda.sh/"+name, "--overwrite", paused+"=true") +
				" # an older KEDA knows only " + pausedAt + "=0"
		}
		keda[name], all = true, append(all, controller{
			"KEDA's ScaledObject " + name, true, annotations[paused] == "true" || annotations[pausedAt] != "",
			[]string{pause}, []string{m.kubectl(m.namespace, "annotate", "scaledobjects.keda.sh/"+name, paused+"-", pausedAt+"-")},
		})
	}
	if w.cronJob != nil {
		return nil
	}
	for _, scaled := range m.foreign(scaledObjects, m.namespace) {
		if target := scaled.Spec.ScaleTargetRef; target.Name == w.Name && cmp.Or(target.Kind, "Deployment") == w.Kind {
			add(scaled.Name, scaled)
		}
	}
	for _, hpa := range list[*autoscalingv2.HorizontalPodAutoscaler](m.State, autoscalers, m.namespace) {
		switch owner := cmp.Or(metav1.GetControllerOfNoCopy(hpa), &metav1.OwnerReference{}); {
		case hpa.Spec.ScaleTargetRef.Name != w.Name || hpa.Spec.ScaleTargetRef.Kind != w.Kind || keda[owner.Name]:
		case owner.Kind == "ScaledObject":
			add(owner.Name, nil)
		case ptr.Deref(hpa.Spec.MinReplicas, 1) == 0 && !m.record.InTurn:
			least := func(n int) []string {
				return []string{m.kubectl(m.namespace, "patch", "hpa/"+hpa.Name, "--type=merge", "-p", fmt.Sprintf(`{"spec":{"minReplicas":%d}}`, n))}
			}
			all = append(all, controller{name: "HorizontalPodAutoscaler " + hpa.Name + ", which scales from zero,", seen: true, pause: least(1), resume: least(0)})
		}
	}
	return all
}

// operatorPatch gives the Prometheus Operator's resource the StatefulSet's change, and lets it go on.
func (w *workload) operatorPatch() string {
	type spec struct {
		moveplan.PodFields
		Paused  bool `json:"paused"`
		Storage struct {
			Claim *corev1.PersistentVolumeClaimTemplate `json:"volumeClaimTemplate,omitempty"`
		} `json:"storage"`
	}
	from := spec{PodFields: moveplan.FieldsOf(toward(w.m, w.oldPin(), w.newPin())), Paused: true}
	to := spec{PodFields: moveplan.FieldsOf(w.goalPin())}
	if templates := w.goalTemplates(); len(templates) > 0 {
		own := templates[0].Spec
		to.Storage.Claim = &corev1.PersistentVolumeClaimTemplate{
			Spec: corev1.PersistentVolumeClaimSpec{StorageClassName: own.StorageClassName, Resources: own.Resources},
		}
	}
	patch, _ := jsonpatch.CreateMergePatch(encode(from), encode(to)) // Both are our own JSON.
	return `{"spec":` + string(patch) + `}`
}
