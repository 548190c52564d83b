package fix

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleetaudit/fleetaudit/audit/internal/operator"
	"github.com/fleetaudit/fleetaudit/audit/internal/record"
	"github.com/fleetaudit/fleetaudit/audit/internal/shell"
	"github.com/fleetaudit/fleetaudit/audit/internal/words"
	"github.com/fleetaudit/fleetaudit/internal/kinds"
	"github.com/fleetaudit/fleetaudit/internal/result"
)

// This file gives a fix the forms that reach Git. Helm, Argo CD and Flux undo a kubectl patch.

// addPatch adds a patch of an object to the fix's YAML, as a document that Kustomize applies.
func addPatch(fix *result.Fix, apiVersion, kind, namespace, name string, patch []byte) {
	// In quotes, a name such as 1e3 or no stays text.
	metadata := fmt.Sprintf("metadata:\n  name: %s\n  namespace: %s\n", shell.JSON(name), shell.JSON(namespace))
	if fix.Kustomize {
		fix.YAML += "---\n"
	} else {
		fix.YAML, fix.Kustomize = "", true
	}
	// A patch that has metadata of its own starts with it.
	fix.YAML += asYAML(shell.JSON(metav1.TypeMeta{APIVersion: apiVersion, Kind: kind})) + metadata + strings.TrimPrefix(asYAML(patch), "metadata:\n")
}

// patchOf adds a patch of the workload itself. Where another resource decides, that is only a part to copy there.
func patchOf(fix *result.Fix, w *record.Workload, patch []byte) {
	if !w.Owner.Controlled() {
		addPatch(fix, kinds.Declarable[w.Kind].GroupVersion().String(), w.Kind, w.Namespace, w.Name, patch)
	} else if fix.YAML == "" {
		fix.YAML = asYAML(patch)
	}
}

// patchOfOwner adds a patch of the resource whose operator makes the workload.
func patchOfOwner(fix *result.Fix, w *record.Workload, patch []byte) {
	op := operator.Of(w.Owner)
	_, name := operator.Resource(w.Owner)
	addPatch(fix, op.Group+"/"+cmp.Or(w.Owner.Version, "v1"), op.Kind, w.Namespace, name, patch)
}

// chart says where a chart's values place one of its workloads.
type chart struct {
	// prefix is empty, or ends in a dot.
	prefix string
	// presets is set for Bitnami's charts, where a value for affinity would drop the chart's own anti-affinity.
	presets bool
}

// charts goes by a chart's name and the workload's component label or, for an operator's workload, its resource's kind.
var charts = map[[2]string]chart{
	{"postgresql", "primary"}: {"primary.", true}, {"postgresql", "read"}: {"readReplicas.", true},
	{"mysql", "primary"}: {"primary.", true}, {"mysql", "secondary"}: {"secondary.", true},
	{"mariadb", "primary"}: {"primary.", true}, {"mariadb", "secondary"}: {"secondary.", true},
	{"redis", "master"}: {"master.", true}, {"redis", "replica"}: {"replica.", true}, {"redis", "node"}: {"replica.", true},
	{"valkey", "primary"}: {"primary.", true}, {"valkey", "replica"}: {"replica.", true}, {"valkey", "node"}: {"replica.", true},
	{"kafka", "broker"}: {"broker.", true}, {"kafka", "controller-eligible"}: {"controller.", true},
	{"elasticsearch", "master"}: {"master.", true}, {"elasticsearch", "data"}: {"data.", true},
	{"mongodb", "mongodb"}: {"", true}, {"mongodb", "hidden"}: {"hidden.", true},
	{"rabbitmq", ""}: {"", true}, {"cassandra", ""}: {"", true},
	{"zookeeper", "zookeeper"}: {"", true}, {"etcd", "etcd"}: {"", true}, {"minio", "minio"}: {"", true},
	{"prometheus", "server"}:                  {"server.", false},
	{"kube-prometheus-stack", "Prometheus"}:   {"prometheus.prometheusSpec.", false},
	{"kube-prometheus-stack", "Alertmanager"}: {"alertmanager.alertmanagerSpec.", false},
}

// placeThroughHelm gives the values that make a change of placement, or else says which fields they must set.
func placeThroughHelm(fix *result.Fix, w *record.Workload, where nodeChoice) {
	if w.Owner == nil || w.Owner.Helm == "" {
		return
	}
	if c, known := charts[[2]string{w.Owner.Chart, cmp.Or(w.Owner.Kind, w.Owner.Component)}]; known {
		if values := c.values(w, where); values != nil {
			fix.Values = asYAML(values)
			fix.Notes = append(fix.Notes, "The values are for chart "+w.Owner.Chart+". If that is a dependency of yours, put them under its name.")
			return
		}
	}
	var fields []string
	for field, set := range map[string]bool{"nodeSelector": len(where.selector) > 0, requiredPath: where.required != nil, "tolerations": where.tolerations != nil} {
		if set {
			fields = append(fields, field)
		}
	}
	fix.Notes = append(fix.Notes, "Its chart's values must set the pods' "+words.List(slices.Sorted(slices.Values(fields)))+", as the patch does.")
}

// values is nil where the chart has no key for the change.
func (c chart) values(w *record.Workload, where nodeChoice) []byte {
	if !c.presets || where.required == nil {
		return where.patch(c.prefix)
	}
	terms := where.required.NodeSelectorTerms
	if w.Required != nil || len(terms) != 1 || len(terms[0].MatchExpressions) != 1 || terms[0].MatchExpressions[0].Operator != corev1.NodeSelectorOpIn {
		return nil
	}
	preset := nest(c.prefix+"nodeAffinityPreset", struct {
		Type   string   `json:"type"`
		Key    string   `json:"key"`
		Values []string `json:"values"`
	}{"hard", terms[0].MatchExpressions[0].Key, terms[0].MatchExpressions[0].Values})
	if where.required = nil; len(where.selector)+len(where.tolerations) > 0 {
		return merged(preset, where.patch(c.prefix))
	}
	return preset
}
