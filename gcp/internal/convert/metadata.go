package convert

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

const (
	kubeLabelsKey = "kube-labels"
	kubeEnvKey    = "kube-env"
	taintsLine    = "AUTOSCALER_ENV_VARS:"
	taintsPiece   = "node_taints="
)

// parseKubeLabels reads k=v,k=v. Like the node annotator, it rejects the whole value for one bad pair.
func parseKubeLabels(text string) map[string]string {
	labels := map[string]string{}
	if strings.TrimSpace(text) == "" {
		return labels
	}
	for pair := range strings.SplitSeq(text, ",") {
		key, value, ok := strings.Cut(strings.TrimSpace(pair), "=")
		if !ok || key == "" {
			return nil
		}
		labels[key] = value
	}
	return labels
}

func formatKubeLabels(labels map[string]string) string {
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		pairs = append(pairs, key+"="+labels[key])
	}
	return strings.Join(pairs, ",")
}

// parseKubeTaints reads the node_taints piece of kube-env. The rest holds credentials,
// so the result shares no memory with it.
func parseKubeTaints(kubeEnv string) []corev1.Taint {
	for line := range strings.Lines(kubeEnv) {
		variables, ok := strings.CutPrefix(strings.TrimSpace(line), taintsLine)
		if !ok {
			continue
		}
		for piece := range strings.SplitSeq(strings.Trim(variables, ` "'`), ";") {
			if taints, ok := strings.CutPrefix(piece, taintsPiece); ok {
				return parseTaints(strings.Clone(taints))
			}
		}
	}
	return nil
}

// parseTaints reads k=v:Effect,k:Effect, and gives nil if any is malformed.
func parseTaints(text string) []corev1.Taint {
	var taints []corev1.Taint
	for spec := range strings.SplitSeq(text, ",") {
		pair, effect, _ := strings.Cut(spec, ":")
		key, value, _ := strings.Cut(pair, "=")
		taint := corev1.Taint{Key: key, Value: value, Effect: corev1.TaintEffect(effect)}
		known := taint.Effect == corev1.TaintEffectNoSchedule || taint.Effect == corev1.TaintEffectPreferNoSchedule ||
			taint.Effect == corev1.TaintEffectNoExecute
		if key == "" || !known {
			return nil
		}
		taints = append(taints, taint)
	}
	return taints
}

func formatKubeTaints(taints []corev1.Taint) string {
	var specs []string
	for _, taint := range taints {
		specs = append(specs, taint.Key+"="+taint.Value+":"+string(taint.Effect))
	}
	return taintsLine + " " + taintsPiece + strings.Join(specs, ",") + "\n"
}
