package moveplan_test

import (
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/fleetaudit/fleetaudit/internal/moveplan"
)

const volume = `
    - {claim: data, volume: pv-1, disk: {project: shop, location: us-central1-a, name: pv-1}, to: {type: hyperdisk-balanced, gib: 10}}`

const plan = `version: 1
context: prod
moves:
- subject: db/StatefulSet/pg
  workloads: [{kind: StatefulSet, name: pg}]
  volumes:` + volume

func TestParse(t *testing.T) {
	for _, text := range []string{plan, "\ufeff" + plan, strings.ReplaceAll(plan, "\n", "\r\n")} {
		if got, err := moveplan.Parse([]byte(text)); err != nil || got.Moves[0].Volumes[0].To.GiB != 10 {
			t.Errorf("%q gives %+v, %v", text, got, err)
		}
	}
	for reason, text := range map[string]string{
		"has no version":             "",
		"install the release":        "version: 2\nnew: field",
		`unknown field "gb"`:         strings.Replace(plan, "gib", "gb", 1),
		"claim db/data twice":        plan + volume,
		"needs a volume":             strings.Replace(plan, "volume: pv-1", "volume: ../pv-1", 1),
		"no workload that can be":    strings.Replace(plan, "kind: StatefulSet", "kind: Node", 1),
		"is not NAMESPACE/KIND/NAME": strings.Replace(plan, "db/StatefulSet/pg", "pg", 1),
	} {
		if _, err := moveplan.Parse([]byte(text)); err == nil || !strings.Contains(err.Error(), reason) {
			t.Errorf("want %q, got %v", reason, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(plan))
	f.Fuzz(func(t *testing.T, data []byte) {
		if parsed, err := moveplan.Parse(data); err == nil {
			again, _ := yaml.Marshal(parsed)
			if _, err := moveplan.Parse(again); err != nil {
				t.Errorf("what was taken is refused when written again: %v", err)
			}
		}
	})
}
