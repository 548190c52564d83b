package kinds

import (
	"errors"
	"reflect"
	"slices"
	"strconv"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/randfill"

	"github.com/fleetaudit/fleetaudit/internal/inventory"
)

// A cut that starts to keep a field of the bulk fails here. Otherwise live reads would lack it, and snapshots would not.
func TestTheSieveChangesNoCut(t *testing.T) {
	filler := randfill.NewWithSeed(1).NilChance(0).NumElements(1, 2).Funcs(
		func(q *resource.Quantity, c randfill.Continue) { *q = resource.MustParse(strconv.Itoa(c.Intn(1000))) },
		func(f *metav1.FieldsV1, _ randfill.Continue) { *f = *metav1.NewFieldsV1("{}") },
	)
	for _, kind := range Listed {
		if _, protobuf := kind.New().(interface{ Marshal() ([]byte, error) }); !protobuf {
			continue
		}
		var messages [][]byte
		for range 2 {
			object := kind.New()
			filler.Fill(object)
			object.GetAnnotations()[inventory.AccountAnnotation] = "kept"
			switch object := object.(type) {
			case *corev1.Pod:
				object.Spec.Volumes = append(object.Spec.Volumes, corev1.Volume{Name: "token", VolumeSource: corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{}}})
				object.Status.Conditions[0].Type, object.Status.Conditions[0].Status = corev1.PodScheduled, corev1.ConditionFalse
			case *corev1.Event:
				object.Reason = inventory.FailedAttachVolume
			case *corev1.Service:
				object.Spec.Type = corev1.ServiceTypeLoadBalancer
			}
			messages = append(messages, marshal(t, object))
		}
		var want, got inventory.Objects
		unpacker := kind.NewUnpacker()
		for _, message := range slices.Repeat(messages, 2) {
			whole := kind.New()
			sieved, err := unpacker.Unpack(message)
			if err := errors.Join(err, unmarshal(whole, message), kind.Add(&want, whole, every), kind.Add(&got, sieved, every)); err != nil {
				t.Fatalf("%s: %v", kind.Kind, err)
			}
			if len(sieved.GetManagedFields()) > 0 {
				t.Errorf("%s: its managed fields were unpacked", kind.Kind)
			}
		}
		if diff := cmp.Diff(want, got); diff != "" || len(kind.Items(&got)) != 4 {
			t.Errorf("%s: %d of 4 kept (-whole +sieved):\n%s", kind.Kind, len(kind.Items(&got)), diff)
		}
	}
}

func TestReplicasShareTheirContainers(t *testing.T) {
	kind := Of(inventory.Pods)
	unpacker := kind.NewUnpacker()
	var kept inventory.Objects
	for _, node := range []string{"a", "b"} {
		containers := []corev1.Container{{Name: "app", Env: []corev1.EnvVar{{Name: "NODE", Value: node}}}}
		pod, err := unpacker.Unpack(marshal(t, &corev1.Pod{Spec: corev1.PodSpec{NodeName: node, Containers: containers}}))
		if err := errors.Join(err, kind.Add(&kept, pod, every)); err != nil {
			t.Fatal(err)
		}
	}
	if a, b := kept.Pods[0].Spec, kept.Pods[1].Spec; a.NodeName != "a" || b.NodeName != "b" || &a.Containers[0] != &b.Containers[0] {
		t.Errorf("the pods on %q and %q hold containers at %p and %p", a.NodeName, b.NodeName, a.Containers, b.Containers)
	}
}

func TestTheSieveNamesRealFields(t *testing.T) {
	for _, fields := range []map[reflect.Type][]string{bulk, repeated} {
		for owner, names := range fields {
			for _, name := range names {
				if _, ok := owner.FieldByName(name); !ok {
					t.Errorf("%v has no field %s", owner, name)
				}
			}
		}
	}
}

func marshal(t *testing.T, object Object) []byte {
	data, err := object.(interface{ Marshal() ([]byte, error) }).Marshal()
	if err != nil {
		t.Fatal(err)
	}
	return data
}
