//go:build integration

// This file belongs in audit/internal/proof of commit 5ce18b2, whose runbook was a bash script. It is never compiled here.
// There, TestRecord writes the files beside it, before gzip, and TestDowntime measures the script for BenchmarkDowntime.

package proof

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// everything returns the story's objects, disks and snapshots by key, and the last write on each.
func (m *mover) everything() map[string]string {
	all := map[string]string{}
	put := func(key string, value any) {
		data, err := json.Marshal(value)
		check(m.t, err)
		all[key] = string(data)
	}
	for _, resource := range strings.Fields("nodes.v1. configmaps.v1. pods.v1. persistentvolumeclaims.v1. persistentvolumes.v1. " +
		"statefulsets.v1.apps controllerrevisions.v1.apps deployments.v1.apps storageclasses.v1.storage.k8s.io") {
		kind, _ := schema.ParseResourceArg(resource)
		list, err := m.dynamic.Resource(*kind).List(m.t.Context(), metav1.ListOptions{})
		check(m.t, err)
		for _, object := range list.Items {
			if object.GetNamespace() != "kube-system" {
				unstructured.RemoveNestedField(object.Object, "metadata", "managedFields")
				put(object.GetKind()+"/"+object.GetName(), object.Object)
			}
		}
	}
	m.locked(func() {
		writes := map[string]int{}
		for _, disk := range m.cloud.project.Disks {
			if strings.HasPrefix(disk.Name, "pvc-") {
				put("Disk/"+disk.Name, disk)
				writes["Disk/"+disk.Name] = m.cloud.data[disk.Id]
			}
		}
		for _, snapshot := range m.cloud.snapshots {
			put("Snapshot/"+snapshot.Name, snapshot)
			writes["Snapshot/"+snapshot.Name] = m.cloud.data[snapshot.Id]
		}
		put("Writes/all", writes)
	})
	return all
}

// TestRecord writes a line before each change that the script makes, with what differs from the line before.
func TestRecord(t *testing.T) {
	for _, each := range []story{twoInTurn, allAtOnce, {name: "deployment", build: webApp(), pods: 1}} {
		each.play = func(m *mover) {
			file, err := os.Create(filepath.Join(os.Getenv("FIXTURES"), each.name+".jsonl"))
			check(m.t, err)
			defer file.Close()
			var last map[string]string
			note := func(verb string) {
				now, changes := m.everything(), map[string]json.RawMessage{}
				for key, value := range now {
					if last[key] != value {
						changes[key] = json.RawMessage(value)
					}
				}
				for key := range last {
					if now[key] == "" {
						changes[key] = nil
					}
				}
				last = now
				check(m.t, json.NewEncoder(file).Encode(map[string]any{"verb": verb, "changes": changes}))
			}
			for _, verb := range []string{"move", "rollback", "move", "finish"} {
				said, err := m.try(func(c toolCall) fault {
					if c.changes() {
						note(verb)
					}
					return noFault
				}, verb, "--yes")
				if err != nil {
					m.t.Fatal(err, said)
				}
				m.awaitReady()
				note(verb)
			}
		}
		t.Run(each.name, func(t *testing.T) { playStories(t, 1, []story{each}) })
	}
}

func TestDowntime(t *testing.T) {
	playStories(t, 1, []story{{name: "timed", build: database(3, pinned), pods: 3, play: func(m *mover) {
		m.env = append(m.env, "POLL=") // The script's own default.
		since, down := map[string]time.Time{}, time.Duration(0)
		watch(m.t, m.Client.CoreV1().RESTClient(), "pods", &corev1.Pod{}, func(pod *corev1.Pod, gone bool) {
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
		m.locked(func() { fmt.Printf("down %f\n", down.Seconds()/3) })
	}}})
}
