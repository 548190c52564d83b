//go:build integration

package proof

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
)

// This file plays two operators, as far as they place pods: each undoes whatever its resource does not say.

// custom is an operator's custom resource named app.
type custom struct{ group, kind, plural, namespace string }

var (
	postgres   = custom{"postgresql.cnpg.io", "Cluster", "clusters", "pg"}
	prometheus = custom{"monitoring.coreos.com", "Prometheus", "prometheuses", "metrics"}
)

func asJSON(value any) string {
	data, _ := json.Marshal(value) // Plain structs cannot fail to encode.
	return string(data)
}

func (f *follower) install(r custom) {
	create := "kubectl --context " + gkeContext + " create -f - <<<"
	f.follow(create + fmt.Sprintf(`'{"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": {"name": "%[3]s.%[1]s"},
	  "spec": {"group": %[1]q, "scope": "Namespaced", "names": {"kind": %[2]q, "plural": %[3]q}, "versions": [{"name": "v1", "served": true,
	    "storage": true, "schema": {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}}}]}}'`, r.group, r.kind, r.plural))
	f.follow(fmt.Sprintf("kubectl --context %s wait --for=condition=established crd/%s.%s", gkeContext, r.plural, r.group))
	f.follow(create + fmt.Sprintf(`'{"apiVersion": "%s/v1", "kind": %q, "metadata": {"name": "app", "namespace": %q}, "spec": {}}'`, r.group, r.kind, r.namespace))
}

// operate calls reconcile with the resource's spec, again and again.
func operate[Spec any](f *follower, r custom, reconcile func(context.Context, metav1.OwnerReference, Spec) error) {
	f.install(r)
	once := func(ctx context.Context) {
		var object struct {
			Metadata metav1.ObjectMeta
			Spec     Spec
		}
		data, err := f.Client.CoreV1().RESTClient().Get().AbsPath("/apis", r.group, "v1/namespaces", r.namespace, r.plural, "app").DoRaw(ctx)
		if err == nil && json.Unmarshal(data, &object) == nil {
			owner := metav1.OwnerReference{APIVersion: r.group + "/v1", Kind: r.kind, Name: "app", UID: object.Metadata.UID, Controller: new(true)}
			err = reconcile(ctx, owner, object.Spec)
		}
		if err != nil && ctx.Err() == nil && !changedMeanwhile(err) && !apierrors.IsAlreadyExists(err) {
			f.t.Errorf("the fake operator of %s: %v", r.kind, err)
		}
	}
	once(f.t.Context())
	var running sync.WaitGroup
	f.t.Cleanup(running.Wait)
	running.Go(func() { wait.UntilWithContext(f.t.Context(), once, 300*time.Millisecond) })
}

func (f *follower) startOperators(withPostgres bool) {
	type prometheusSpec struct {
		Paused       bool
		NodeSelector map[string]string
		Affinity     *corev1.Affinity
		Tolerations  []corev1.Toleration
	}
	operate(f, prometheus, func(ctx context.Context, owner metav1.OwnerReference, spec prometheusSpec) error {
		if spec.Paused {
			return nil
		}
		patch := fmt.Sprintf(`[{"op":"add","path":"/metadata/ownerReferences","value":[%s]},
		  {"op":"add","path":"/spec/template/spec/nodeSelector","value":%s},{"op":"add","path":"/spec/template/spec/affinity","value":%s},
		  {"op":"add","path":"/spec/template/spec/tolerations","value":%s}]`,
			asJSON(owner), asJSON(spec.NodeSelector), asJSON(spec.Affinity), asJSON(spec.Tolerations))
		_, err := f.Client.AppsV1().StatefulSets(prometheus.namespace).Patch(ctx, "app", types.JSONPatchType, []byte(patch), metav1.PatchOptions{})
		return err
	})
	if !withPostgres {
		return
	}
	type postgresSpec struct {
		Affinity struct {
			NodeSelector map[string]string
			NodeAffinity *corev1.NodeAffinity
		}
	}
	operate(f, postgres, func(ctx context.Context, owner metav1.OwnerReference, spec postgresSpec) error {
		for _, name := range []string{"app-1", "app-2"} {
			if f.rig.pods.get(postgres.namespace+"/"+name) != nil {
				continue
			}
			pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: name, OwnerReferences: []metav1.OwnerReference{owner}}, Spec: corev1.PodSpec{
				Containers: []corev1.Container{{Name: "app", Image: "app"}}, Volumes: []corev1.Volume{mounting("data", name)},
				NodeSelector: spec.Affinity.NodeSelector, Affinity: &corev1.Affinity{NodeAffinity: spec.Affinity.NodeAffinity},
			}}
			if _, err := f.Client.CoreV1().Pods(postgres.namespace).Create(ctx, pod, metav1.CreateOptions{}); err != nil {
				return err
			}
		}
		return nil
	})
}
