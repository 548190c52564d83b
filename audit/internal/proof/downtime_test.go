//go:build integration

package proof

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// BenchmarkDowntime measures how long each of three replicas is down, with a cloud that answers at once.
// It measures the last bash script on its own rig, which has the same controllers and fake kubelet, and so needs the Git history.
func BenchmarkDowntime(b *testing.B) {
	b.Run("program", func(b *testing.B) {
		r := newRig()
		r.cloud.instant = true
		r.setUp(b, []story{{name: "timed", build: database(3, pinned)}})
		m := &mover{rig: r, t: b, namespace: "timed"}
		m.begin(3)
		since, down := map[string]time.Time{}, time.Duration(0)
		watch(b, m.Client.CoreV1().RESTClient(), "pods", &corev1.Pod{}, func(pod *corev1.Pod, gone bool) {
			m.locked(func() {
				up := !gone && pod.DeletionTimestamp == nil && pod.Status.Phase == corev1.PodRunning
				if at, was := since[pod.Name]; up && was {
					down += time.Since(at)
					delete(since, pod.Name)
				} else if !up && !was {
					since[pod.Name] = time.Now()
				}
			})
		})
		m.do("move")
		m.wantMoved()
		m.locked(func() { b.ReportMetric(down.Seconds()/3, "s-down/replica") })
	})
	b.Run("script", func(b *testing.B) {
		old := exec.CommandContext(b.Context(), "sh", "-ec", `git archive 5ce18b2 | tar -x -C "$1"
			cp move/testdata/5ce18b2/script_test.go "$1/audit/internal/proof"
			go test -C "$1" -tags integration ./audit/internal/proof -v -run 'TestDowntime$'`, "sh", b.TempDir())
		old.Dir, old.Stderr = filepath.Join("..", "..", ".."), os.Stderr
		output, err := old.Output()
		found := regexp.MustCompile(`(?m)^down (.*)$`).FindSubmatch(output)
		if err != nil || found == nil {
			b.Fatalf("%v\n%s", err, output)
		}
		seconds, err := strconv.ParseFloat(string(found[1]), 64)
		check(b, err)
		b.ReportMetric(seconds, "s-down/replica")
	})
}
