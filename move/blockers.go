package move

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/fleetaudit/fleetaudit/internal/moveplan"
	"github.com/fleetaudit/fleetaudit/internal/pin"
)

// blockers returns all that keeps a move or a rollback from beginning.
func (m *move) blockers() moveplan.Blockers {
	blockers := m.hookBlockers()
	if m.stored != nil && m.Verb == Move && m.plan.Series != m.Move.Series {
		blockers.Addf("Another move of it is under way, to %s. Finish that, or roll it back.", m.goal())
	}
	if m.record.Phase == NotBegun || m.record.Phase == RolledBack {
		if len(m.plan.Workloads)+len(m.plan.Volumes) == 0 {
			blockers.Addf("This runbook was printed for a move that had begun, and cannot begin another. Print it again.")
		}
		for _, planned := range m.plan.Workloads {
			if !slices.ContainsFunc(m.workloads, func(w *workload) bool { return w.String() == planned.String() }) {
				blockers.Addf("%s does not exist. Print the runbook again.", planned)
			}
		}
		for _, v := range m.gone {
			blockers.Addf("Claim %s does not exist. Print the runbook again.", v.Claim)
		}
	}
	for _, v := range m.volumes {
		if v.askedToLeave() {
			blockers.Addf("Claim %s cannot be left out: %s. Run this without --leave %s.", v.Claim, v.mustStay(), v.qualifiedName())
		}
	}
	blockers.Add(m.downtimeBlockers(m.toSwitch())...)
	if m.forward {
		blockers.Add(m.classBlockers()...)
	}
	return blockers
}

// downtimeBlockers returns what would undo the work on some volumes, or keep their pods from coming back.
func (m *move) downtimeBlockers(volumes []*volume) moveplan.Blockers {
	blockers := m.claimBlockers(volumes)
	for _, v := range volumes {
		blockers.Add(v.userBlockers()...)
		if pv := v.pv(v.PV); pv != nil && m.record.InTurn && len(m.workloads) == 1 {
			for _, template := range m.workloads[0].goalTemplates() {
				if strings.HasPrefix(v.Claim, template.Name+"-"+m.workloads[0].Name+"-") && !fits(&template.Spec, toward(m, v.newVolume(""), pv)) {
					blockers.Addf("Claim template %s asks for more than the volume of claim %s has. Make them alike first.", template.Name, v.Claim)
				}
			}
		}
	}
	for _, pod := range m.podsWith(volumes) {
		if !ended(pod) && !leaving(pod) && m.ownerOf(pod) == nil && (pod.Spec.NodeName != "" || m.plan.Series != "") {
			blockers.Addf("Pod %s mounts a claim of this move, and is no part of it. Stop it.", pod.Name)
		}
	}
	for _, w := range m.workloads {
		blockers.Add(w.rolloutBlockers()...)
		blockers.Add(w.nodeBlockers(volumes)...)
	}
	blockers.Add(m.budgetBlockers()...)
	blockers.Add(m.controllerBlockers()...)
	return blockers
}

// claimBlockers returns what shows that the claims are not those of the plan, and checks the volumes and disks of some.
func (m *move) claimBlockers(volumes []*volume) (blockers moveplan.Blockers) {
	for _, v := range m.volumes {
		blockers.Add(v.claimBlockers()...)
	}
	blockers.Add(m.switchBlockers(volumes)...)
	for _, claim := range m.unplannedClaims() {
		if m.forward {
			blockers.Addf("Claim %s has changed since the runbook was printed. Print it again.", claim.Name)
		} else if m.needs(claim.Name) {
			blockers.Addf("Claim %s was made after the move began, and has no old disk to go back to. Scale its replica away first.", claim.Name)
		}
	}
	return blockers
}

// switchBlockers returns what is in the way of these volumes themselves.
func (m *move) switchBlockers(volumes []*volume) (blockers moveplan.Blockers) {
	for _, v := range volumes {
		if blockers.Add(v.claimBlockers()...); !v.replaced() || m.stored != nil {
			blockers.Add(v.volumeBlockers(toward(m, v.latest(), v.PV))...)
		}
	}
	return blockers
}

func (v *volume) claimBlockers() (blockers moveplan.Blockers) {
	switch restore := slices.Contains(v.m.Restore, v.qualifiedName()); {
	case v.claim == nil || v.held():
	case leaving(v.claim) && !restore:
		blockers.Addf("Something else is deleting claim %s. Its data is on disk %s. To have it made again with that, add --restore %s. "+
			"To let it go, stop its pod, and run this again.", v.Claim, v.diskOf(v.latest()).Name, v.qualifiedName())
	case v.note.Last == nil && v.boundTo() != v.PV:
		blockers.Addf("Claim %s is on volume %s, and the runbook was printed for %s. Print it again.", v.Claim, cmp.Or(v.boundTo(), "none"), v.PV)
	case v.replaced() && v.m.forward && !restore:
		blockers.Addf("Claim %s was made again, on volume %s. Its earlier data is on disk %s. To give it that back, run move --restore %s. "+
			"To keep it as it is, add --leave %[4]s.", v.Claim, v.boundTo(), v.diskOf(v.latest()).Name, v.qualifiedName())
	}
	if v.claim != nil && !v.arrived() {
		for _, finalizer := range v.claim.Finalizers {
			if finalizer != mark && finalizer != "kubernetes.io/pvc-protection" {
				blockers.Addf("Claim %s has the finalizer %s, and could not be made again.", v.Claim, finalizer)
			}
		}
	}
	return blockers
}

// volumeBlockers checks a volume that the claim's next disk is, or is copied from.
func (v *volume) volumeBlockers(name string) (blockers moveplan.Blockers) {
	pv, ref := v.pv(name), v.diskOf(name)
	switch remake := v.m.record.Remake; {
	case remake != nil && remake.Name == name:
	case pv == nil || leaving(pv):
		blockers.Addf("Volume %s of claim %s does not exist, or is being deleted. Its disk is %s. If finish has begun, run that again. "+
			"Otherwise create the volume again, or %s.", name, v.Claim, ref.Name, v.otherWay())
	case !names(pv, ref):
		blockers.Addf("Volume %s is no longer disk %s. Print the runbook again.", name, ref.Name)
	case !v.ours(pv):
		blockers.Addf("Volume %s no longer belongs to claim %s. Set its claimRef back, or %s.", name, v.Claim, v.otherWay())
	case pv.Annotations[mark] != "" && pv.Annotations[mark] != v.m.plan.Subject:
		blockers.Addf("Volume %s is in the move of %s.", name, pv.Annotations[mark])
	}
	switch disk := v.m.disk(ref); {
	case disk == nil:
		blockers.Addf("Disk %s of claim %s does not exist.", ref.Name, v.Claim)
	case name == v.PV && (v.ID != "" && v.ID != strconv.FormatUint(disk.Id, 10) || v.ID == "" && path.Base(disk.Type) != v.From.Type):
		blockers.Addf("Disk %s is not the one that the runbook was printed for.", ref.Name)
	case disk.Status != "READY":
		blockers.Addf("Disk %s is not ready.", ref.Name)
	case name != v.PV || !v.m.forward:
	case disk.DiskEncryptionKey != nil && disk.DiskEncryptionKey.Sha256 != "" && disk.DiskEncryptionKey.KmsKeyName == "":
		blockers.Addf("Disk %s has a customer-supplied key, without which it cannot be copied.", ref.Name)
	case disk.AsyncPrimaryDisk != nil || len(disk.AsyncSecondaryDisks) > 0:
		blockers.Addf("Disk %s is replicated to another region, which a copy would not be.", ref.Name)
	}
	return blockers
}

// userBlockers names a VM that Kubernetes would never detach the old disk from.
func (v *volume) userBlockers() (blockers moveplan.Blockers) {
	if v.m.forward && v.latest() == v.PV {
		for _, user := range v.oldDisk().Users {
			if get[*corev1.Node](v.m.State, nodes, "", path.Base(user)) == nil {
				blockers.Addf("Disk %s is attached to %s, which is no node of this cluster. Detach it.", v.Disk.Name, path.Base(user))
			}
		}
	}
	return blockers
}

// otherClaims returns those that the workloads mount and that do not move.
func (m *move) otherClaims() []*corev1.PersistentVolumeClaim {
	planned := map[string]bool{}
	for _, v := range m.plan.Volumes {
		planned[v.Claim] = true
	}
	return filter(list[*corev1.PersistentVolumeClaim](m.State, Claims, m.namespace), func(claim *corev1.PersistentVolumeClaim) bool {
		return !planned[claim.Name] && !leaving(claim) && slices.ContainsFunc(m.workloads, func(w *workload) bool { return w.mounts(claim.Name) })
	})
}

// unplannedClaims returns those of the other claims whose disks may not attach where the pods are going.
func (m *move) unplannedClaims() []*corev1.PersistentVolumeClaim {
	return filter(m.otherClaims(), func(claim *corev1.PersistentVolumeClaim) bool {
		staying, known := m.plan.Staying[claim.Name]
		for _, w := range m.workloads {
			if template := w.templateOf(claim.Name); template != nil {
				change, changes := w.Templates[template.Name]
				isNew := changes && ptr.Deref(claim.Spec.StorageClassName, "") == change.Class
				if !m.forward {
					return isNew && !slices.Contains(m.record.Others, claim.Name)
				} else if isNew || !changes && !known {
					return false
				}
			}
		}
		return m.forward && (!known || staying != claim.Spec.VolumeName)
	})
}

func (m *move) classBlockers() (blockers moveplan.Blockers) {
	used := map[string]bool{}
	for _, w := range m.workloads {
		for _, template := range w.Templates {
			used[template.Class] = true
		}
	}
	for _, v := range m.toSwitch() {
		used[v.To.Class] = v.To.Zone == ""
	}
	for _, name := range slices.Sorted(maps.Keys(used)) {
		live := get[*storagev1.StorageClass](m.State, classes, "", name)
		planned := cmp.Or(filter(m.record.Classes, func(class *storagev1.StorageClass) bool { return class.Name == name })...)
		if live == nil && planned == nil && used[name] {
			blockers.Addf("StorageClass %s is gone. Print the runbook again.", name)
		} else if live != nil && planned != nil && !maps.Equal(live.Parameters, planned.Parameters) {
			blockers.Addf("StorageClass %s has other parameters than the runbook would give it. Print it again.", name)
		}
	}
	return blockers
}

func (w *workload) pauseBlockers() (blockers moveplan.Blockers) {
	if deployment, ok := w.object.(*appsv1.Deployment); ok && deployment.Spec.Paused {
		blockers.Addf("The rollout of %s is paused, so its pods get the pin of before. Resume it.", w)
	}
	return blockers
}

func (w *workload) rolloutBlockers() (blockers moveplan.Blockers) {
	if w.set == nil {
		return w.pauseBlockers()
	}
	for _, finalizer := range w.set.Finalizers {
		if finalizer != mark && finalizer != metav1.FinalizerOrphanDependents && w.offGoal() {
			blockers.Addf("%s has the finalizer %s, and could not be made again.", w, finalizer)
		}
	}
	strategy := ptr.Deref(w.wanted().Strategy, w.set.Spec.UpdateStrategy)
	if w.m.RollOut || strategy.Type != appsv1.OnDeleteStatefulSetStrategyType && partitionOf(strategy) == 0 {
		return blockers
	}
	for _, pod := range w.pods() {
		if template := w.m.revision(revisionOf(pod)).DeepCopy(); template != nil {
			now := w.set.Spec.Template.DeepCopy()
			for _, spec := range []*corev1.PodSpec{&template.Spec, &now.Spec} {
				// The move's own edit is no update.
				w.edit.Rebase(pin.Of(spec), pin.Pin{}).Set(spec)
				spec.Affinity = cmp.Or(spec.Affinity, &corev1.Affinity{})
			}
			if !equality.Semantic.DeepEqual(template, now) {
				blockers.Addf("%s has an update that its update strategy holds back from pod %s, and a restart would roll it out. "+
					"Complete or undo that update first, or add --roll-out.", w, pod.Name)
				break
			}
		}
	}
	return blockers
}

func (m *move) budgetBlockers() (blockers moveplan.Blockers) {
	pods := m.serving()
	if len(pods) == 0 || len(m.toSwitch()) == 0 && !slices.ContainsFunc(m.workloads, (*workload).pinChanges) {
		return nil
	}
	for _, budget := range list[*policyv1.PodDisruptionBudget](m.State, budgets, m.namespace) {
		selector, err := metav1.LabelSelectorAsSelector(budget.Spec.Selector)
		covered := len(filter(pods, func(pod *corev1.Pod) bool { return err == nil && selector.Matches(labels.Set(pod.Labels)) }))
		switch status := budget.Status; {
		case covered == 0:
		case !m.record.InTurn && int(status.DisruptionsAllowed) < covered:
			blockers.Addf("PodDisruptionBudget %s does not allow the pods to stop. Relax it for the move.", budget.Name)
		case m.record.InTurn && int(status.DesiredHealthy) >= max(int(status.ExpectedPods), m.workloads[0].ownReplicas()):
			blockers.Addf("PodDisruptionBudget %s does not allow any pod to stop. Relax it for the move.", budget.Name)
		}
	}
	return blockers
}
