package terraform

import (
	"cmp"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleetaudit/fleetaudit/audit/change"
	"github.com/fleetaudit/fleetaudit/internal/manifest"
)

// readRelease reads a helm_release. A plan does not hold what its chart makes.
func (res *resource) readRelease() {
	cluster := res.clusterOfProvider()
	if res.destroys() {
		ref := releaseRef(res.before)
		res.edit(ref, cluster, manifest.HelmUninstall(ref.Namespace, ref.Name))
	}
	if res.Change.After == nil {
		return
	}
	var before *manifest.Release
	if res.Change.Before != nil {
		before, _ = releaseOf(res.before)
	}
	after, open := releaseOf(res.after)
	switch action, notice := after.Over(before); {
	case action != nil:
		res.edit(releaseRef(res.after), cluster, action)
	case res.await(releaseRef(res.after), cluster, open):
	default:
		res.notice(notice)
	}
}

func releaseRef(v value) change.Ref {
	return change.Ref{Kind: "helm_release", Namespace: cmp.Or(v.get("namespace").text(), metav1.NamespaceDefault), Name: cmp.Or(v.get("name").text(), v.of.Name)}
}

// releaseOf also returns the attributes that are wholly unknown until apply. A setting whose name is known is judged by that.
func releaseOf(v value) (release *manifest.Release, open []string) {
	var values []any
	for _, file := range v.get("values").items() {
		values = append(values, file.data)
	}
	if files := v.get("values"); files.pending() {
		open = append(open, files.name())
	}
	for _, attribute := range []string{"set", "set_list", "set_sensitive"} {
		if settings := v.get(attribute); settings.unknown == true {
			open = append(open, settings.name())
		}
		for _, setting := range v.get(attribute).items() {
			name, _ := setting.get("name").data.(string)
			given := setting.get("value").data
			if setting.get("value").pending() {
				given = unnamed
			}
			values = append(values, map[string]any{name: given})
		}
	}
	return manifest.NewRelease(values), open
}
