package report

import (
	"html"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	goldhtml "github.com/yuin/goldmark/renderer/html"

	"github.com/fleetaudit/fleetaudit/internal/result"
	"github.com/fleetaudit/fleetaudit/report/internal/digest"
	"github.com/fleetaudit/fleetaudit/test/sample"
)

var fragments = strings.Split("\n¦\n\n¦\r¦\t¦ ¦ ¦    ¦a¦é¦1¦.¦,¦:¦;¦!¦(¦)¦\"¦'¦\\¦`¦``¦```¦\n```\n¦~~~¦~¦~~¦*¦**¦_¦__¦a_b¦#¦# ¦ #¦-¦- ¦---¦+ ¦=¦===¦1. ¦2)¦> ¦|¦\\|¦| --- |¦:-:¦"+
	"[¦]¦[x] ¦[a](b)¦![a](b)¦[a]: b¦[^1]¦<¦>¦<b>¦</details>¦<script>¦<!--¦<a@b.co>¦&¦&amp;¦&#60;¦$¦@¦a@b.co¦http://a.co¦https://¦ftp://a.co¦www.¦WWW.a.co¦mailto:¦\x00¦\x1b¦\u00a0¦\u2028¦\u202e¦\xff", "¦")

func hostile(random *rand.Rand) string {
	var text strings.Builder
	for range random.IntN(7) {
		text.WriteString(fragments[random.IntN(len(fragments))])
	}
	return text.String()
}

// gfm lets raw HTML through, so that none can hide.
var gfm = goldmark.New(goldmark.WithExtensions(extension.GFM), goldmark.WithRendererOptions(goldhtml.WithUnsafe()))

// toHTML renders Markdown, and drops the tags of code spans, which only hold text.
func toHTML(t *testing.T, source string) string {
	t.Helper()
	var out strings.Builder
	if err := gfm.Convert([]byte(source), &out); err != nil {
		t.Fatal(err)
	}
	return strings.NewReplacer("<code>", "", "</code>", "").Replace(out.String())
}

var htmlTag = regexp.MustCompile(`<[^>]*>`)

func TestEscapedTextRendersAsItself(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	contexts := []struct {
		escape   func(string) string
		markdown string
	}{
		{escape, "TEXT"}, {escape, "## TEXT"}, {escape, "- one\n- TEXT\n- three"}, {escape, "1. TEXT"}, {escape, "> TEXT"}, {escape, "**Fix:** TEXT"},
		{escapeCommandLine, "- Remedy: TEXT"}, {escapeCell, "| a | b |\n| --- | --- |\n| TEXT | TEXT |"},
	}
	for range 5000 {
		text := hostile(random)
		if digest.Line(text) == "" {
			continue
		}
		for _, c := range contexts {
			source := strings.ReplaceAll(c.markdown, "TEXT", c.escape(text))
			got, plain := toHTML(t, source), toHTML(t, c.markdown)
			if !cmp.Equal(htmlTag.FindAllString(got, -1), htmlTag.FindAllString(plain, -1)) ||
				html.UnescapeString(got) != strings.ReplaceAll(plain, "TEXT", digest.Line(text)) {
				t.Fatalf("%q, written as %q, renders as %q", text, source, got)
			}
		}
	}
}

func TestNothingClosesAFence(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 2000 {
		text := "x" + hostile(random) + "x"
		got := toHTML(t, fence("sh", text)+"\n\nafter")
		if want := `<pre><code class="language-sh">` + digest.Lines(text) + "\n</pre>\n<p>after</p>\n"; html.UnescapeString(got) != want {
			t.Fatalf("%q renders as %q", text, got)
		}
	}
}

func TestHostileTextAddsNoMarkupToAReport(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for _, build := range []func() *result.Result{sample.Night, sample.Plan, sample.Migrating} {
		want := htmlTag.FindAllString(toHTML(t, render(t, Markdown, build())), -1)
		for range 100 {
			before, after := hostile(random), hostile(random)
			got := htmlTag.FindAllString(toHTML(t, render(t, Markdown, sample.Surround(build(), before, after))), -1)
			if diff := cmp.Diff(want, got); diff != "" {
				t.Fatalf("with %q before each text and %q after (-want +got):\n%s", before, after, diff)
			}
		}
	}
}

func TestOrdinaryTextStaysReadable(t *testing.T) {
	for text, want := range map[string]string{
		`Pool n4-pool (n4-standard-4) can't attach "data-pg-0": 15 > 8, a & b, 90%!`: "",
		"gke_shop_us-central1_main has cloud.google.com/machine-family=n4":           "",
		"1.5 TiB":                           "",
		"Grant (pg@shop.iam.example.com).":  "Grant (`pg@shop.iam.example.com`).",
		"No pd-* disk, see https://a.b/c_.": "No pd-\\* disk, see `https://a.b/c_`.",
	} {
		if want == "" {
			want = text
		}
		if got := escape(text); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}
