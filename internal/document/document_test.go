package document

import (
	"encoding/json"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"
)

// specs returns the spec of each object in a file, as JSON on one line.
func specs(name, text string) ([]string, error) {
	var all []string
	_, err := Read(fstest.MapFS{name: {Data: []byte(text)}}, name, func(o *Object) error {
		var object struct{ Spec json.RawMessage }
		if err := o.Decode(&object); err != nil {
			return err
		}
		spec, err := json.Marshal(object.Spec)
		all = append(all, string(spec))
		return err
	})
	return all, err
}

func TestYAMLMeansWhatItDoesToKubectl(t *testing.T) {
	long := strings.Repeat("x", 4096-len("spec: "))
	for name, test := range map[string]struct{ text, want string }{
		"scalars":                               {"spec: [1, 0x10, 1.5, true, ~, '1', 1Gi, 18446744073709551615]", `[1,16,1.5,true,null,"1","1Gi",18446744073709551615]`},
		"YAML 1.1 booleans":                     {"spec: [yes, Off, 'yes', !!str no]", `[true,false,"yes","no"]`},
		"dates":                                 {"spec: [2027-03-31, 2026-12-01T12:00:00Z]", `["2027-03-31","2026-12-01T12:00:00Z"]`},
		"keys that are no text":                 {"spec: {8080: a, true: b}", `{"8080":"a","true":"b"}`},
		"a label twice":                         {"spec: {a: 1, b: 2, a: 3}", `{"b":2,"a":3}`},
		"empty collections":                     {"spec: [{}, [], ',']", `[{},[],","]`},
		"aliases":                               {"a: &a {x: 1}\nspec: [*a, *a]", `[{"x":1},{"x":1}]`},
		"merges":                                {"a: &a {x: 1, z: 1}\nb: &b {x: 2, w: 2}\nspec: {<<: [*a, *b], z: 3}", `{"z":3,"x":1,"w":2}`},
		"empty documents":                       {"---\n---\n# nothing\n---\nspec: 1\n---\n", `1`},
		"every separator":                       {"%YAML 1.1\n--- # first\nspec: 1\n...\n--- {spec: 2}\n", `1 2`},
		"a separator in a value":                {"spec: |\n  ---\n", `"---\n"`},
		"CR alone":                              {"---\rspec: 1\r---\rspec: 2\r", `1 2`},
		"a last line that ends with the buffer": {"a: 1\nspec: " + long, `"` + long + `"`},
	} {
		got, err := specs("a.yaml", test.text)
		if diff := cmp.Diff(test.want, strings.Join(got, " ")); err != nil || diff != "" {
			t.Errorf("%s: error %v (-want +got):\n%s", name, err, diff)
		}
	}
}

func TestWrongYAMLIsNamedWithItsLine(t *testing.T) {
	for text, want := range map[string]string{
		"kind: List\nitems: []\nkind: List\nitems: []\n": `line 3: the key "kind" is repeated: put "---" between documents`,
		"```yaml\na: 1\n```\n":                           "line 1: found character that cannot start any token",
		"a: 1\n---\nb: M\xe4rz\n":                        "line 3: invalid trailing UTF-8 octet",
		"a: 1\nb: {{ .Values.password }}\n":              "line 2: a key must be text: is this a template?",
		"a: 1\n<<: text\n":                               `line 1: "<<" merges only mappings`,
		"a: &a [*a]\n":                                   "line 1: " + errNesting.Error(),
		"a: &a {<<: *a}\n":                               "line 1: " + errNesting.Error(),
	} {
		if _, err := specs("a.yaml", text); err == nil || err.Error() != "a.yaml: "+want {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func TestAWrongItemOfAYAMLListIsNamedWithItsOwnLine(t *testing.T) {
	files := fstest.MapFS{"a.yaml": {Data: []byte("a: 1\n---\nitems:\n- size: 1\n  note: |\n    text\n- size: large\n")}}
	_, err := Read(files, "a.yaml", func(o *Object) error { return o.Decode(new(struct{ Size int })) })
	if err == nil || !strings.HasPrefix(err.Error(), "a.yaml: line 7: ") {
		t.Errorf("got %v, want line 7", err)
	}
}

func TestCommasInTextAreNoValues(t *testing.T) {
	table := `"` + strings.Repeat("1,", 2*maxObjectValues) + `"`
	if got, err := specs("a.json", `{"spec": `+table+`}`); err != nil || len(got) != 1 || got[0] != table {
		t.Errorf("%d objects, error %v", len(got), err)
	}
}

func FuzzRead(f *testing.F) {
	f.Add("a: &a {x: [1, yes]}\n---\nitems:\n- {<<: {a: 1}, spec: 2}\n")
	f.Add(`{"items": {"zones/a": {"disks": [{"spec": 1}], "warning": {"code": "X"}}}}`)
	f.Fuzz(func(t *testing.T, text string) {
		for _, name := range []string{"a.json", "a.yaml"} {
			if _, err := specs(name, text); err != nil && !strings.HasPrefix(err.Error(), name+": ") {
				t.Errorf("the error does not name the file: %v", err)
			}
		}
	})
}

func TestParseGivesTheLineOfEachFirstKey(t *testing.T) {
	for text, want := range map[string][]int{
		"# note\n---\n\nkind: A\n---\nitems:\n- kind: B\n-\n  kind: C\n": {4, 7, 9},
		"\ufeff[\r\n{\r\n\"kind\": \"A\"},\r\n{\"kind\": \"B\"}]":        {3, 4},
	} {
		var got []int
		err := Parse("-", []byte(text), func(o *Object) error { got = append(got, o.Line); return nil })
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%q: error %v (-want +got):\n%s", text, err, diff)
		}
	}
}

func TestAWrongValueThatMayBeSecretIsNotRepeated(t *testing.T) {
	err := Parse("a.yaml", []byte("env: [{value: 4711}]"), func(o *Object) error { return o.Decode(new(struct{ Env []struct{ Value string } })) })
	if err == nil || !strings.Contains(err.Error(), "env.0.value") || strings.Contains(err.Error(), "4711") {
		t.Errorf("got %v", err)
	}
}
