package archive

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/fleetaudit/fleetaudit/internal/result"
)

// everyField returns a result in which every field, however new, has a value of its own.
func everyField(t *testing.T) *result.Result {
	var count int
	var fill func(v reflect.Value)
	fill = func(v reflect.Value) {
		count++
		switch {
		case v.Type() == reflect.TypeFor[time.Time]():
			v.Set(reflect.ValueOf(time.Date(2026, 12, 1, 0, 0, count, 0, time.UTC)))
		case v.Type() == reflect.TypeFor[json.RawMessage]():
			v.SetBytes(fmt.Appendf(nil, `{"patch":"a b","n":[%d]}`, count))
		case v.Kind() == reflect.String:
			v.SetString(fmt.Sprintf(`<é & "patch": 0 %d>`, count))
		case v.Kind() == reflect.Bool:
			v.SetBool(true)
		case v.CanInt():
			v.SetInt(int64(count))
		case v.CanFloat():
			v.SetFloat(float64(count))
		case v.Kind() == reflect.Pointer:
			v.Set(reflect.New(v.Type().Elem()))
			fill(v.Elem())
		case v.Kind() == reflect.Slice:
			v.Set(reflect.MakeSlice(v.Type(), 2, 2))
			fill(v.Index(0))
			fill(v.Index(1))
		case v.Kind() == reflect.Map:
			value := reflect.New(v.Type().Elem()).Elem()
			fill(value)
			v.Set(reflect.MakeMap(v.Type()))
			v.SetMapIndex(reflect.ValueOf("patch").Convert(v.Type().Key()), value)
		case v.Kind() == reflect.Struct:
			for described, field := range v.Fields() {
				if described.Tag.Get("json") != "-" {
					fill(field)
				}
			}
		default:
			t.Fatalf("cannot fill a %s", v.Type())
		}
	}
	r := new(result.Result)
	fill(reflect.ValueOf(r).Elem())
	r.SchemaVersion = result.SchemaVersion
	return r
}

func TestALongResultIsNotIndented(t *testing.T) {
	r := everyField(t)
	r.Findings = slices.Repeat(r.Findings[:1], mostIndented+1)
	written := asJSON(t, r)
	read, err := decode(strings.NewReader(written), everything)
	check(t, err)
	same(t, "the last finding", r.Findings[0], read.Findings[mostIndented])
	same(t, "lines", 1, strings.Count(written, "\n"))
}

func TestEveryFieldIsWrittenAndRead(t *testing.T) {
	r := everyField(t)
	written := asJSON(t, r)
	same(t, "the result after writing it", everyField(t), r)

	var plain result.Result
	check(t, json.Unmarshal([]byte(written), &plain))
	again, err := json.Marshal(&plain) // This takes the indentation out of the patches.
	check(t, err)
	want, err := json.Marshal(r)
	check(t, err)
	same(t, "read by encoding/json", string(want), string(again))

	streamed, err := decode(strings.NewReader(written), everything)
	check(t, err)
	same(t, "read by the archive", r, streamed)

	if !strings.Contains(written, "<é & ") || strings.Contains(written, `\u003c`) {
		t.Error("text is escaped for HTML")
	}
}

func TestPromisedListsAreNeverNull(t *testing.T) {
	for want, r := range map[string]*result.Result{
		"findings resolved suppressed coverage":    {},
		"node_pools machine_series evidence fixes": {Resolved: []result.Finding{{}}},
		"commands": {Findings: []result.Finding{{Fixes: []result.Fix{{}}}}},
	} {
		written := asJSON(t, r)
		for key := range strings.FieldsSeq(want) {
			if !strings.Contains(written, `"`+key+`": []`) {
				t.Errorf("%s is not []:\n%s", key, written)
			}
		}
		if strings.Contains(written, "null") || strings.Contains(written, `"plan"`) {
			t.Errorf("holds a null or an empty optional field:\n%s", written)
		}
	}
}

func TestBrokenPatchIsAnError(t *testing.T) {
	r := night("mon", 1, "")
	r.Findings[0].Fixes[0].Patch = json.RawMessage(`{"spec":`)
	if err := WriteJSON(io.Discard, r); err == nil {
		t.Error("wrote JSON that cannot be read")
	}
}

// Never regenerate the file: it stands for what users have stored.
func TestVersion1OpensWhole(t *testing.T) {
	stored, err := os.ReadFile("testdata/result-v1.json")
	check(t, err)
	r, err := decode(strings.NewReader(string(stored)), everything)
	check(t, err)
	var want, got any
	check(t, json.Unmarshal(stored, &want))
	check(t, json.Unmarshal([]byte(asJSON(t, r)), &got))
	dropAdded(want, got)
	same(t, "written again", want, got)
}

// dropAdded removes from now the fields that old does not have.
func dropAdded(old, now any) {
	oldList, _ := old.([]any)
	nowList, _ := now.([]any)
	for i := range min(len(oldList), len(nowList)) {
		dropAdded(oldList[i], nowList[i])
	}
	oldObject, _ := old.(map[string]any)
	nowObject, _ := now.(map[string]any)
	for key, value := range nowObject {
		if oldValue, ok := oldObject[key]; ok {
			dropAdded(oldValue, value)
		} else {
			delete(nowObject, key)
		}
	}
}

func TestResavedResultOpens(t *testing.T) {
	want := night("mon-é", 1, "")
	want.Run.Scope.Key = "key"
	clean := asJSON(t, want)
	utf16 := func(order unicode.Endianness) string {
		encoded, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(clean)
		check(t, err)
		return encoded
	}
	var keys map[string]json.RawMessage
	check(t, json.Unmarshal([]byte(clean), &keys))
	keys["added_later"] = json.RawMessage(`{"a":[1,{"b":null}]}`)
	keys["gone"] = json.RawMessage(`null`)
	sorted, err := json.Marshal(keys)
	check(t, err)

	for name, content := range map[string]string{
		"BOM": "\ufeff" + clean, "CRLF": strings.ReplaceAll(clean, "\n", "\r\n"),
		"UTF-16LE": utf16(unicode.LittleEndian), "UTF-16BE": utf16(unicode.BigEndian),
		"sorted and unknown keys": string(sorted),
	} {
		a := inFolder(t)
		put(t, a, latestFile, content)
		got, err := a.Baseline(t.Context(), MainScope, "tue")
		check(t, err)
		same(t, name, want, got)
	}
}

func TestEveryCutIsNoticed(t *testing.T) {
	whole := strings.TrimSpace(asJSON(t, night("mon", 1, "")))
	for n := range len(whole) {
		if _, err := decode(strings.NewReader(whole[:n]), everything); err == nil {
			t.Fatalf("the first %d of %d bytes passed as a result", n, len(whole))
		}
	}
}

func BenchmarkStoreAndBaseline(b *testing.B) {
	r := night("mon", 1, "")
	finding := r.Findings[0]
	for range 30 {
		finding.Fixes[0].Commands = append(finding.Fixes[0].Commands, strings.Repeat("kubectl patch ", 9))
	}
	for range 20_000 {
		r.Findings = append(r.Findings, finding)
	}
	for i := range 100_000 {
		r.Volumes = append(r.Volumes, result.Volume{Claim: fmt.Sprint("data-", i), Disk: fmt.Sprint("projects/p/zones/z/disks/pvc-", i)})
	}
	for b.Loop() {
		a := inFolder(b)
		_, err := a.Store(b.Context(), r)
		check(b, err)
		_, err = a.Baseline(b.Context(), MainScope, "tue")
		check(b, err)
	}
}
