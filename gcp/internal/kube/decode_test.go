package kube

import (
	"bytes"
	"errors"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/internal/kinds"
)

func podPage(t testing.TB, mediaType string) []byte {
	spec := corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Env: []corev1.EnvVar{{Name: "PASSWORD", Value: "hunter2"}}}}}
	list := &corev1.PodList{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "PodList"}, ListMeta: metav1.ListMeta{Continue: "more"}, Items: []corev1.Pod{
		{ObjectMeta: metav1.ObjectMeta{Name: "a"}, Spec: spec}, {ObjectMeta: metav1.ObjectMeta{Name: "b"}, Spec: spec},
	}}
	format, _ := runtime.SerializerInfoForMediaType(scheme.Codecs.SupportedMediaTypes(), mediaType)
	page, err := runtime.Encode(format.Serializer, list)
	if err != nil {
		t.Fatal(err)
	}
	return page
}

func namesIn(source inventory.Source, page []byte) (names []string, next string, err error) {
	next, err = decodeList(kinds.Of(source).NewUnpacker(), bytes.NewReader(page), func(object any) error {
		names = append(names, object.(kinds.Object).GetName())
		return nil
	})
	return names, next, err
}

func TestAPageIsReadWholeOrNotAtAll(t *testing.T) {
	for _, mediaType := range []string{runtime.ContentTypeProtobuf, runtime.ContentTypeJSON} {
		page := podPage(t, mediaType)
		for length := range len(page) + 1 {
			names, next, err := namesIn(inventory.Pods, page[:length])
			whole := slices.Equal(names, []string{"a", "b"}) && next == "more"
			if err == nil && !whole || err != nil && (length == len(page) || !errors.Is(err, errNotKubernetes)) {
				t.Errorf("%s, %d of %d bytes: got %q, %q, %v", mediaType, length, len(page), names, next, err)
			}
		}
		if _, _, err := namesIn(inventory.Namespaces, page); !errors.Is(err, errNotKubernetes) {
			t.Errorf("%s: pods passed as namespaces: %v", mediaType, err)
		}
	}
}

func FuzzDecodeList(f *testing.F) {
	f.Add(podPage(f, runtime.ContentTypeProtobuf))
	f.Fuzz(func(t *testing.T, page []byte) {
		names, _, err := namesIn(inventory.Pods, page)
		if err != nil && !errors.Is(err, errNotKubernetes) {
			t.Errorf("the error may quote the reply: %v", err)
		}
		if len(names) > len(page)/2 {
			t.Errorf("%d bytes gave %d pods", len(page), len(names))
		}
	})
}
