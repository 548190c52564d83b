//go:build integration

package testenv

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

const schedulerConfig = `apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
clientConnection: {kubeconfig: %q, qps: 5000, burst: 5000}
leaderElection: {leaderElect: false}
percentageOfNodesToScore: 100
extenders: [{urlPrefix: %q, filterVerb: filter, nodeCacheCapable: true, httpTimeout: 1m}]
`

// Filter gets the nodes that passed all of the scheduler's own filters, and returns those it may choose from.
// It is not called for a pod that fits nowhere.
type Filter func(pod *corev1.Pod, feasible []string) []string

// StartFilteredScheduler is StartScheduler with a last filter, which runs in the test as a scheduler extender.
func (k *Kubernetes) StartFilteredScheduler(t testing.TB, filter Filter) {
	t.Helper()
	extender := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var asked struct {
			Pod       corev1.Pod
			NodeNames []string
		}
		if err := json.NewDecoder(r.Body).Decode(&asked); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		// Only a scheduler that has stopped can miss the reply.
		_ = json.NewEncoder(w).Encode(struct{ NodeNames []string }{filter(&asked.Pod, asked.NodeNames)})
	}))
	t.Cleanup(extender.Close)
	config := filepath.Join(t.TempDir(), "scheduler.yaml")
	check(t, os.WriteFile(config, fmt.Appendf(nil, schedulerConfig, k.Kubeconfig, extender.URL), 0o600))
	start(t, "kube-scheduler", "--config="+config, "--secure-port=0")
}
