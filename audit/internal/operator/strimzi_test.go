package operator

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func TestATemplateIsComparedWithoutTheAPIServersTolerations(t *testing.T) {
	tolerate := func(key string, seconds int64) corev1.Toleration {
		return corev1.Toleration{Key: key, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute, TolerationSeconds: &seconds}
	}
	own := tolerate(corev1.TaintNodeUnreachable, 30)
	pod := &corev1.Pod{Spec: corev1.PodSpec{Tolerations: []corev1.Toleration{own, tolerate(corev1.TaintNodeNotReady, 300)}}}
	if nodes := (kafkaNodes{Template: &kafkaTemplate{Pod: &kafkaPod{Tolerations: []corev1.Toleration{own}}}}); !nodes.places(pod) {
		t.Error("the pod differs from the template that it was made from")
	}
	if (kafkaNodes{}).places(pod) {
		t.Error("the pod matches a template that lacks its toleration")
	}
}
