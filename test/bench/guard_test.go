//go:build integration

package bench

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleetaudit/fleetaudit/test/fleet"
	"github.com/fleetaudit/fleetaudit/test/testenv"
)

// BenchmarkGuard reports what the guard adds to the median time of creating a pod. The guard comes and goes, so that drift cancels.
func BenchmarkGuard(b *testing.B) {
	k := testenv.StartKubernetes(b)
	for _, claims := range []int{100, 6000} {
		b.Run(fmt.Sprint(claims, " claims"), func(b *testing.B) {
			guard, last := guardOf(b, claims), fmt.Sprintf("claim-user%04d", claims-1)
			create := func(claim string) (time.Duration, bool) {
				pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "p"}, Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Image: "app"}}}}
				if claim != "" {
					source := corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim}}
					pod.Spec.Volumes = []corev1.Volume{{Name: "home", VolumeSource: source}}
				}
				started := time.Now()
				made, err := k.Client.CoreV1().Pods("default").Create(b.Context(), pod, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
				if err != nil {
					b.Fatal(err)
				}
				return time.Since(started), made.Spec.Affinity != nil
			}
			times := map[string][]time.Duration{}
			for round := range 6 {
				verb := [][]string{{"apply", "--server-side"}, {"delete"}}[round%2]
				kubectl := exec.CommandContext(b.Context(), "kubectl", append(verb, "--kubeconfig", k.Kubeconfig, "-f", "-")...)
				kubectl.Stdin = strings.NewReader(guard)
				if output, err := kubectl.CombinedOutput(); err != nil {
					b.Fatalf("%v: %s", err, output)
				}
				for deadline := time.Now().Add(time.Minute); ; time.Sleep(time.Second) {
					if _, guarded := create(last); guarded == (verb[0] == "apply") {
						break
					} else if time.Now().After(deadline) {
						b.Fatalf("%s had no effect", verb[0])
					}
				}
				time.Sleep(2 * time.Second)
				for i := range 600 {
					claim := []string{"", last}[i%2]
					elapsed, _ := create(claim)
					times[verb[0]+claim] = append(times[verb[0]+claim], elapsed)
				}
			}
			median := func(key string) float64 {
				slices.Sort(times[key])
				return times[key][len(times[key])/2].Seconds() * 1000
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(median("apply")-median("delete"), "ms-more-without-a-claim")
			b.ReportMetric(median("apply"+last)-median("delete"+last), "ms-more-with-a-claim")
		})
	}
}

func guardOf(b *testing.B, claims int) string {
	f, dir := fleet.New(), b.TempDir()
	c := f.Project("shop").Cluster("main", "us-central1")
	c.Pool("old", "n2-standard-4", 1)
	for i := range claims {
		c.Volume("default", fmt.Sprintf("claim-user%04d", i), "pd-balanced")
	}
	if err := os.CopyFS(dir, f.Files()); err != nil {
		b.Fatal(err)
	}
	guard, err := exec.CommandContext(b.Context(), testenv.Binary(b), "guard", "--snapshot", dir, "--engine", "kubernetes").Output()
	if err != nil {
		b.Fatal(err)
	}
	return string(guard)
}
