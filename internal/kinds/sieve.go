package kinds

import (
	"encoding/binary"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// bulk names the large fields that every cut drops. They are most of an object, so they are not even unpacked.
var bulk = map[reflect.Type][]string{
	reflect.TypeFor[metav1.ObjectMeta]():      {"ManagedFields", "GenerateName", "ResourceVersion"},
	reflect.TypeFor[corev1.PodSpec]():         {"SecurityContext", "ImagePullSecrets", "EphemeralContainers", "TopologySpreadConstraints"},
	reflect.TypeFor[corev1.PodAffinity]():     {"PreferredDuringSchedulingIgnoredDuringExecution"},
	reflect.TypeFor[corev1.PodAntiAffinity](): {"PreferredDuringSchedulingIgnoredDuringExecution"},
	reflect.TypeFor[corev1.Container](): {
		"Image", "Command", "Args", "Ports", "Env", "EnvFrom", "VolumeMounts", "LivenessProbe", "ReadinessProbe", "StartupProbe",
		"Lifecycle", "SecurityContext", "TerminationMessagePath", "TerminationMessagePolicy", "ImagePullPolicy",
	},
	reflect.TypeFor[corev1.VolumeSource](): {"ConfigMap", "Secret", "Projected", "DownwardAPI", "EmptyDir", "HostPath"},
	reflect.TypeFor[corev1.PodStatus](): {
		"ContainerStatuses", "InitContainerStatuses", "EphemeralContainerStatuses", "PodIPs", "HostIPs", "StartTime",
	},
	reflect.TypeFor[corev1.NodeStatus](): {"Images", "NodeInfo", "Addresses", "VolumesInUse"},
}

// repeated names the fields that many objects of a list have alike, such as the containers of replicas.
// Each distinct set of them is unpacked once, and the objects share it.
var repeated = map[reflect.Type][]string{
	reflect.TypeFor[corev1.PodSpec]():                     {"Containers", "InitContainers", "Tolerations", "NodeSelector", "Affinity"},
	reflect.TypeFor[corev1.PersistentVolumeSpec]():        {"Capacity", "AccessModes", "NodeAffinity"},
	reflect.TypeFor[corev1.PersistentVolumeClaimSpec]():   {"Resources", "AccessModes"},
	reflect.TypeFor[corev1.PersistentVolumeClaimStatus](): {"Capacity", "AccessModes"},
	reflect.TypeFor[corev1.NodeStatus]():                  {"Capacity", "Allocatable"},
}

// sifted gives, for a list or a map, the test of the entries that a cut may keep. It sees them sieved.
var sifted = map[reflect.Type]map[string]func(entry []byte) bool{
	reflect.TypeFor[metav1.ObjectMeta](): {"Annotations": func(pair []byte) bool { return isKeptAnnotation(string(fieldOf(pair, 1))) }},
	reflect.TypeFor[corev1.PodSpec]():    {"Volumes": func(volume []byte) bool { return len(fieldOf(volume, 2)) > 0 }},
	reflect.TypeFor[corev1.PodStatus](): {"Conditions": func(c []byte) bool {
		return isKeptCondition(corev1.PodConditionType(fieldOf(c, 1)), corev1.ConditionStatus(fieldOf(c, 2)))
	}},
}

// sieve says, by field number, where each field of a message goes.
type sieve []route

type route struct {
	drop, share bool
	inside      sieve
	keep        func([]byte) bool
}

// sieveFor returns nil for a type that passes whole. Only a field that is reached through no pointer
// or list can be shared: a shallow copy of the object must give it a place of its own.
func sieveFor(t reflect.Type, direct bool) (s sieve) {
	for t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice {
		t, direct = t.Elem(), false
	}
	if t.Kind() != reflect.Struct {
		return nil
	}
	for field := range t.Fields() {
		tag := strings.Split(field.Tag.Get("protobuf"), ",")
		if len(tag) < 2 {
			continue
		}
		r := route{
			drop: slices.Contains(bulk[t], field.Name), share: direct && slices.Contains(repeated[t], field.Name),
			keep: sifted[t][field.Name],
		}
		if !r.drop {
			r.inside = sieveFor(field.Type, direct && !r.share)
		}
		if number, _ := strconv.Atoi(tag[1]); r.drop || r.share || r.inside != nil || r.keep != nil {
			s = append(s, make(sieve, max(0, number+1-len(s)))...)
			s[number] = r
		}
	}
	return s
}

// split appends a message's fields to two messages of the same type: those that are shared, and its own.
func (s sieve) split(message []byte, own, shared *[]byte) error {
	for len(message) > 0 {
		number, wireType, size := protowire.ConsumeField(message)
		if size < 0 {
			return protowire.ParseError(size)
		}
		field, to := message[:size], own
		message = message[size:]
		var r route
		if int(number) < len(s) {
			r = s[number]
		}
		if r.share {
			to = shared
		}
		switch {
		case r.drop:
		case r.inside == nil && r.keep == nil || wireType != protowire.BytesType:
			*to = append(*to, field...)
		default:
			start, sharedStart := len(*to), len(*shared)
			if err := r.inside.split(contentOf(field), to, shared); err != nil {
				return err
			}
			if to != shared && len(*shared) > sharedStart {
				enclose(shared, sharedStart, number)
			}
			if r.keep == nil || r.keep((*to)[start:]) {
				enclose(to, start, number)
			} else {
				*to = (*to)[:start]
			}
		}
	}
	return nil
}

// contentOf returns a field without its tag and length.
func contentOf(field []byte) []byte {
	_, _, tagSize := protowire.ConsumeTag(field)
	content, _ := protowire.ConsumeBytes(field[tagSize:])
	return content
}

// fieldOf returns the content of one field of a message, or nil.
func fieldOf(message []byte, want protowire.Number) []byte {
	for len(message) > 0 {
		number, _, size := protowire.ConsumeField(message)
		if size < 0 {
			return nil
		}
		if number == want {
			return contentOf(message[:size])
		}
		message = message[size:]
	}
	return nil
}

// enclose makes the end of a message one of its fields.
func enclose(message *[]byte, start int, number protowire.Number) {
	var room [2 * binary.MaxVarintLen64]byte
	head := protowire.AppendVarint(protowire.AppendTag(room[:0], number, protowire.BytesType), uint64(len(*message)-start))
	*message = slices.Insert(*message, start, head...)
}
