//go:build integration

package proof

import (
	"bytes"
	"cmp"
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	container "google.golang.org/api/container/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fleetaudit/fleetaudit/internal/result"
)

var (
	repositories = flag.Int("repositories", 40, "how many namespaces get generated changes, which are checked and then applied with pruning")
	rounds       = flag.Int("rounds", 2, "how many changes each of them gets, one after another")
)

// TestCheckAgreesWithApplying holds check's verdict to what the API server refuses, what its controllers delete, and what run then finds.
func TestCheckAgreesWithApplying(t *testing.T) {
	s := newSite()
	for _, series := range []string{"n2", "n4", "c3"} {
		s.cluster.Pool(series, series+"-standard-8", 2, func(pool *container.NodePool) { pool.Locations = zones[:1] })
	}
	var open []*repository
	for i := range *repositories {
		open = append(open, newRepository(s.cluster, fmt.Sprint("r", i), rand.New(rand.NewPCG(*firstSeed, uint64(i)))))
	}
	s.start(t)
	s.StartControllerManager(t, "statefulset", "deployment", "replicaset", "garbage-collector-controller", "namespace",
		"persistentvolume-binder", "pvc-protection", "pv-protection")
	if refused := s.applyAll(t, open, nil); len(refused) > 0 {
		t.Fatalf("the first manifests are refused: %v", refused)
	}
	before, tally := s.observe(t), map[string]int{}
	for round := range *rounds {
		dir, bases := t.TempDir(), map[*repository]map[string]declared{}
		check(t, errors.Join(os.Mkdir(dir+"/base", 0o700), os.Mkdir(dir+"/head", 0o700)))
		for _, r := range open {
			bases[r] = r.change()
			check(t, errors.Join(os.WriteFile(filepath.Join(dir, "base", r.name+".json"), manifestsOf(bases[r]), 0o600),
				os.WriteFile(filepath.Join(dir, "head", r.name+".json"), manifestsOf(r.objects), 0o600)))
		}
		said := verdictsOf(s.command(t, nil, "check", "--base", dir+"/base", "-f", dir+"/head"))
		refused := s.applyAll(t, open, bases)
		after := s.observe(t)
		for _, r := range open {
			happened := outcomeOf(before.of(r.name), after.of(r.name), refused[r.name])
			if happened.count(tally); !happened.agrees(*cmp.Or(said[r.name], &outcome{})) {
				t.Errorf("round %d, %s, %q:\n   check said %+v\n   applied, %+v", round, r.name, r.edits, said[r.name], happened)
			}
		}
		// What is left without its claim or namespace makes no further change worth checking.
		open = slices.DeleteFunc(open, func(r *repository) bool { return r.objects["namespace"] == nil || len(after.of(r.name).missing()) > 0 })
		before = after
		t.Logf("after round %d: %v", round, tally)
	}
	for _, kind := range []string{"passed", "refused", "destroyed", "abandoned", "broken"} {
		if tally[kind] == 0 {
			t.Errorf("no change was %s, so agreement proves little", kind)
		}
	}
}

// applyAll applies each repository and prunes what only its base has. An object that is refused goes back to the base's.
func (s *site) applyAll(t *testing.T, all []*repository, bases map[*repository]map[string]declared) map[string][]string {
	var mu sync.Mutex
	refused, client := map[string][]string{}, s.Client.CoreV1().RESTClient()
	apply := func(r *repository, roles []string) error {
		for _, role := range roles {
			object, was := r.objects[role], bases[r][role]
			if object == nil || was != nil && bytes.Equal(manifestOf(object), manifestOf(was)) {
				continue
			}
			err := client.Patch(types.ApplyPatchType).AbsPath(pathOf(object)).Param("fieldManager", "git").Param("force", "true").
				Body(manifestOf(object)).Do(t.Context()).Error()
			if was != nil && (apierrors.IsInvalid(err) || apierrors.IsForbidden(err)) {
				mu.Lock()
				refused[r.name], r.objects[role] = append(refused[r.name], object.GetName()), was
				mu.Unlock()
			} else if err != nil {
				return err
			}
		}
		return nil
	}
	prune := func(r *repository) error {
		for role, was := range bases[r] {
			if object := r.objects[role]; object == nil || object.GetName() != was.GetName() {
				if err := client.Delete().AbsPath(pathOf(was)).Do(t.Context()).Error(); err != nil && !apierrors.IsNotFound(err) {
					return err
				}
			}
		}
		return nil
	}
	forEach := func(do func(*repository) error) {
		var group errgroup.Group
		group.SetLimit(8)
		for _, r := range all {
			group.Go(func() error { return do(r) })
		}
		check(t, group.Wait())
	}
	forEach(func(r *repository) error { return apply(r, applyOrder[:2]) })
	time.Sleep(time.Second) // Admission judges a resize by its own cache of the classes, which nothing shows.
	forEach(func(r *repository) error { return apply(r, applyOrder[2:]) })
	forEach(prune)
	return refused
}

// observed is one namespace once its controllers have come to rest.
type observed struct {
	// data gives the volume of each bound claim, and claims holds the unbound ones too.
	data   map[string]string
	claims sets.Set[string]
	// doomed holds the volumes whose disk the driver would now delete.
	doomed sets.Set[string]
	// pods counts those that mount each claim. A CronJob counts as one.
	pods map[mounted]int
	// declares holds what each Deployment mounts, with or without pods.
	declares sets.Set[mounted]
	pins     map[string]string
	findings []result.Finding
}

type mounted struct{ role, workload, claim string }

type observations map[string]*observed

func (all observations) of(namespace string) *observed {
	if all[namespace] == nil {
		all[namespace] = &observed{data: map[string]string{}, claims: sets.New[string](), doomed: sets.New[string](), pods: map[mounted]int{}, pins: map[string]string{}}
		all[namespace].declares = sets.New[mounted]()
	}
	return all[namespace]
}

// missing returns the claims that a pod needs, and that do not exist.
func (o *observed) missing() (claims []mounted) {
	for m := range o.pods {
		if !o.claims.Has(m.claim) {
			claims = append(claims, m)
		}
	}
	return claims
}

func (s *site) observe(t *testing.T) (all observations) {
	// The lists are not of one moment, so the controllers must be found at rest twice.
	for range 2 {
		await(t, func() (busy string) {
			time.Sleep(time.Duration(*repositories) * 3 * time.Millisecond)
			all, busy = s.look(t)
			return busy
		})
	}
	for _, f := range s.command(t, nil, "run").Findings {
		all.of(f.Namespace).findings = append(all.of(f.Namespace).findings, f)
	}
	return all
}

// look also names something that a controller has yet to do.
func (s *site) look(t *testing.T) (all observations, busy string) {
	ctx, every, core := t.Context(), metav1.ListOptions{}, s.Client.CoreV1()
	statefulSets, err1 := s.Client.AppsV1().StatefulSets("").List(ctx, every)
	deployments, err2 := s.Client.AppsV1().Deployments("").List(ctx, every)
	cronJobs, err3 := s.Client.BatchV1().CronJobs("").List(ctx, every)
	pods, err4 := core.Pods("").List(ctx, every)
	claims, err5 := core.PersistentVolumeClaims("").List(ctx, every)
	volumes, err6 := core.PersistentVolumes().List(ctx, every)
	namespaces, err7 := core.Namespaces().List(ctx, every)
	check(t, errors.Join(err1, err2, err3, err4, err5, err6, err7))
	all = observations{}
	waitFor := func(when bool, object metav1.Object) {
		if when || object.GetDeletionTimestamp() != nil {
			busy = fmt.Sprintf("%T %s/%s", object, object.GetNamespace(), object.GetName())
		}
	}
	exists, wanted, owning := sets.New[types.UID](), map[[2]string]int32{}, map[[2]string]bool{}
	for _, set := range statefulSets.Items {
		waitFor(set.Status.ObservedGeneration != set.Generation, &set)
		exists.Insert(set.UID)
		wanted[[2]string{set.Namespace, set.Name}], all.of(set.Namespace).pins["StatefulSet/"+set.Name] = *set.Spec.Replicas, set.Spec.Template.Spec.NodeSelector[familyLabel]
		for i := range *set.Spec.Replicas {
			if set.Spec.Ordinals != nil {
				i += set.Spec.Ordinals.Start
			}
			owning[[2]string{set.Namespace, fmt.Sprint("data-", set.Name, "-", i)}] =
				set.Spec.PersistentVolumeClaimRetentionPolicy.WhenDeleted == appsv1.DeletePersistentVolumeClaimRetentionPolicyType
		}
	}
	for _, d := range deployments.Items {
		waitFor(d.Status.ObservedGeneration != d.Generation || d.Status.UpdatedReplicas != *d.Spec.Replicas, &d)
		wanted[[2]string{d.Namespace, d.Name}] = *d.Spec.Replicas
		all.of(d.Namespace).declares.Insert(mounted{"web", "Deployment/" + d.Name, d.Spec.Template.Spec.Volumes[0].PersistentVolumeClaim.ClaimName})
	}
	for _, job := range cronJobs.Items {
		all.of(job.Namespace).pods[mounted{"backup", "CronJob/backup", job.Spec.JobTemplate.Spec.Template.Spec.Volumes[0].PersistentVolumeClaim.ClaimName}]++
	}
	for _, pod := range pods.Items {
		role, app := pod.Labels["role"], pod.Labels["app"]
		workload := map[string]string{"db": "StatefulSet/", "web": "Deployment/"}[role] + app
		all.of(pod.Namespace).pods[mounted{role, workload, pod.Spec.Volumes[0].PersistentVolumeClaim.ClaimName}]++
		wanted[[2]string{pod.Namespace, app}]--
		exists.Insert(pod.UID)
		waitFor(false, &pod)
	}
	for name, lacking := range wanted {
		waitFor(lacking != 0, &metav1.ObjectMeta{Namespace: name[0], Name: "pods of " + name[1]})
	}
	for _, claim := range claims.Items {
		o, name := all.of(claim.Namespace), [2]string{claim.Namespace, claim.Name}
		if o.claims.Insert(claim.Name); claim.Spec.VolumeName != "" {
			o.data[claim.Name] = claim.Spec.VolumeName
		}
		owned, hasPod := owning[name]
		delete(owning, name)
		orphan := slices.ContainsFunc(claim.OwnerReferences, func(owner metav1.OwnerReference) bool { return !exists.Has(owner.UID) || owner.Kind == "Pod" })
		waitFor(orphan || hasPod && owned != (len(claim.OwnerReferences) > 0), &claim)
	}
	for name := range owning {
		waitFor(true, &metav1.ObjectMeta{Namespace: name[0], Name: "claim " + name[1]})
	}
	for _, volume := range volumes.Items {
		o := all.of(volume.Spec.ClaimRef.Namespace)
		bound := volume.Status.Phase == corev1.VolumeBound
		if waitFor(bound != (o.data[volume.Spec.ClaimRef.Name] == volume.Name), &volume); !bound && volume.Spec.PersistentVolumeReclaimPolicy == corev1.PersistentVolumeReclaimDelete {
			o.doomed.Insert(volume.Name)
		}
	}
	for _, namespace := range namespaces.Items {
		waitFor(false, &namespace)
	}
	return all, busy
}

// outcome is what a change does to one namespace. Broken says how it makes a volume unusable, or more so.
type outcome struct{ refused, destroyed, abandoned, broken []string }

// agrees compares what is broken only where no data is lost, since the pods that are left then have no claim to speak of.
func (o outcome) agrees(said outcome) bool {
	same := func(a, b []string) bool { return sets.New(a...).Equal(sets.New(b...)) }
	return same(o.refused, said.refused) && same(o.destroyed, said.destroyed) && same(o.abandoned, said.abandoned) &&
		(len(o.destroyed)+len(o.abandoned) > 0 || (len(o.broken) > 0) == (len(said.broken) > 0))
}

func (o outcome) count(tally map[string]int) {
	for kind, names := range map[string][]string{"refused": o.refused, "destroyed": o.destroyed, "abandoned": o.abandoned, "broken": o.broken} {
		tally[kind] += min(len(names), 1)
	}
	if tally["changes"]++; len(slices.Concat(o.refused, o.destroyed, o.abandoned, o.broken)) == 0 {
		tally["passed"]++
	}
}

func verdictsOf(r result.Result) map[string]*outcome {
	said := map[string]*outcome{}
	of := func(origin result.Origin) *outcome {
		repository := strings.TrimSuffix(filepath.Base(origin.File), ".json")
		said[repository] = cmp.Or(said[repository], &outcome{})
		return said[repository]
	}
	for _, f := range r.Findings {
		switch o := of(f.Origin); {
		case !f.Severity.AtLeast(result.High):
		case f.Check == "change-refused":
			o.refused = append(o.refused, f.Name)
		case f.Check == "volume-destroyed":
			o.destroyed = append(o.destroyed, f.Name)
		case f.Check == "volume-abandoned":
			o.abandoned = append(o.abandoned, f.Name)
		default:
			o.broken = append(o.broken, f.Summary)
		}
	}
	for _, u := range r.Change.Unknown {
		of(u.Origin).broken = append(of(u.Origin).broken, u.Name+": "+u.Reason)
	}
	return said
}

func outcomeOf(before, after *observed, refused []string) outcome {
	o := outcome{refused: refused}
	for claim, volume := range before.data {
		if after.doomed.Has(volume) {
			o.destroyed = append(o.destroyed, claim)
		} else if leftBehind(before, after, claim) {
			o.abandoned = append(o.abandoned, claim)
		}
	}
	for _, m := range after.missing() {
		if volume := before.data[m.claim]; volume != "" && !after.doomed.Has(volume) && before.declares.Has(m) {
			o.abandoned = append(o.abandoned, m.claim) // Also if the workload had no pod before.
		} else if before.claims.Has(m.claim) || before.pods[m] == 0 {
			o.broken = append(o.broken, fmt.Sprint(m, " is missing"))
		}
	}
	had := before.risks()
	for r, now := range after.risks() {
		// A claim that loses its last workload is no worse off.
		sameClaim := func(old risk) bool { return old.problem == r.problem && old.claim == r.claim }
		if r.workload == "" && slices.ContainsFunc(slices.Collect(maps.Keys(had)), sameClaim) {
			continue
		}
		if was, known := had[r]; !known || !was.severity.AtLeast(now.severity) || now.pods > was.pods || !was.pools.IsSuperset(now.pools) {
			o.broken = append(o.broken, fmt.Sprint(r, now, " was ", was))
		}
	}
	return o
}

// leftBehind reports whether pods that had the claim's data now have an empty claim or none in its place.
func leftBehind(before, after *observed, claim string) bool {
	for was := range before.pods {
		kept, empty := false, false
		for now := range after.pods {
			same := now.claim == claim && (now.role == was.role)
			kept = kept || same && after.data[claim] != ""
			isNew := !slices.ContainsFunc(slices.Collect(maps.Keys(before.pods)), func(m mounted) bool { return m.role == now.role && m.claim == now.claim })
			empty = empty || now.role == was.role && after.data[now.claim] == "" && (same || isNew)
		}
		if was.claim == claim && !kept && empty {
			return true
		}
	}
	return false
}

// risk is a workload with a claim, or with its claim template.
type risk struct{ problem, workload, claim string }

type extent struct {
	severity result.Severity
	pools    sets.Set[string]
	pods     int
}

// risks returns what run finds that fails a change, with the pods that the controllers have made for it.
func (o *observed) risks() map[risk]extent {
	risks := map[risk]extent{}
	pods := func(workload, claim string) (n int) {
		for m, count := range o.pods {
			if m.workload == workload && (m.claim == claim || claim == "") {
				n += count
			}
		}
		return n
	}
	for _, f := range o.findings {
		claim := map[bool]string{true: f.Name}[f.Kind == "PersistentVolumeClaim"]
		for _, e := range f.Exposures() {
			switch f.Check {
			case "disk-pool-incompatible", "volume-stranded", "claim-unprovisionable":
				risks[risk{f.Check, e.Workload, claim}] = extent{e.Severity, sets.New(e.NodePools...), min(pods(e.Workload, claim), 1)}
			case "claim-template-incompatible":
				if slices.Contains(f.MachineSeries, o.pins[e.Workload]) {
					risks[risk{f.Check, e.Workload, ""}] = extent{result.High, sets.New(e.NodePools...), min(pods(e.Workload, ""), 1)}
				}
			case "volume-contended":
				for m, count := range o.pods {
					if m.claim == claim {
						risks[risk{f.Check, m.workload, claim}] = extent{severity: result.High, pods: count}
					}
				}
			}
		}
	}
	return risks
}
