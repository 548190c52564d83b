//go:build integration

package report

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"github.com/google/go-cmp/cmp"

	"github.com/fleetaudit/fleetaudit/internal/result"
)

var screenshots = flag.String("screenshots", "", "a folder to save pictures of the page in")

// tab is a browser's tab with one report in it.
type tab struct {
	*testing.T
	ctx context.Context
}

func startChromium(t *testing.T) context.Context {
	t.Helper()
	path, err := exec.LookPath("chromium")
	if err != nil {
		t.Fatal(err)
	}
	// The defaults switch background networking off, and the sandbox only for root.
	ctx, stop := chromedp.NewExecAllocator(context.Background(), append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND"))...)
	t.Cleanup(stop)
	ctx, stop = chromedp.NewContext(ctx)
	t.Cleanup(stop)
	if err := chromedp.Do(ctx); err != nil {
		t.Fatal(err)
	}
	return ctx
}

func open(chromium context.Context, t *testing.T, r *result.Result) tab {
	t.Helper()
	file := filepath.Join(t.TempDir(), "report.html")
	if err := os.WriteFile(file, []byte(render(t, HTML, r)), 0o600); err != nil {
		t.Fatal(err)
	}
	return openFile(chromium, t, file)
}

// openFile shows a report. The test fails if the page logs an error, breaks its policy or asks for anything more.
func openFile(chromium context.Context, t *testing.T, file string) tab {
	t.Helper()
	ctx, closeTab := chromedp.NewContext(chromium)
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	var mu sync.Mutex
	var troubles []string
	t.Cleanup(func() {
		closeTab()
		cancel()
		mu.Lock()
		defer mu.Unlock()
		if len(troubles) > 0 {
			t.Errorf("the page had trouble: %q", troubles)
		}
	})
	p := tab{t, ctx}
	p.must(chromedp.Listen(ctx, func(event any) {
		mu.Lock()
		defer mu.Unlock()
		switch e := event.(type) {
		case *runtime.EventExceptionThrown:
			troubles = append(troubles, fmt.Sprintf("%s %+v", e.ExceptionDetails.Text, e.ExceptionDetails.Exception))
		case *log.EventEntryAdded:
			troubles = append(troubles, e.Entry.Text)
		case *network.EventRequestWillBeSent:
			if !strings.HasSuffix(e.Request.URL, "/report.html") && e.Request.URL != "data:," {
				troubles = append(troubles, "request for "+e.Request.URL)
			}
		}
	}))
	p.do(chromedp.EmulateViewport(1280, 900), chromedp.Navigate("file://"+file))
	return p
}

func (p tab) must(err error) {
	p.Helper()
	if err != nil {
		p.Fatal(err)
	}
}

func (p tab) do(steps ...chromedp.Action[chromedp.Void]) {
	p.Helper()
	p.must(chromedp.Do(p.ctx, steps...))
}

func (p tab) click(selector string) {
	p.Helper()
	p.do(chromedp.Click(chromedp.CSS(selector)))
}

func (p tab) choose(name, value string) {
	p.Helper()
	p.do(chromedp.SetValue(chromedp.CSS("[name="+name+"]"), value))
}

func expect[T any](p tab, expression string, want T) {
	p.Helper()
	got, err := chromedp.Run(p.ctx, chromedp.Evaluate[T](expression, chromedp.EvalAwaitPromise))
	p.must(err)
	if diff := cmp.Diff(want, got); diff != "" {
		p.Errorf("%.200s (-want +got):\n%s", expression, diff)
	}
}

// lists checks the names of the workloads on show.
func (p tab) lists(names string) {
	p.Helper()
	expect(p, `[...document.querySelectorAll("#rows > .entry > summary b")].map((b) => b.textContent.split(/[ /]/).pop()).join(" ")`, names)
}

func (p tab) says(status string) {
	p.Helper()
	expect(p, `document.getElementById("status").textContent`, status)
}

func (p tab) run(script string) {
	p.Helper()
	expect(p, "(async () => {"+script+"; return true})()", true)
}

// reopen loads the page's address afresh, as a reload does, or someone who was sent it.
func (p tab) reopen(hash string) {
	p.Helper()
	address, err := chromedp.Run(p.ctx, chromedp.Evaluate[string](`location.href`))
	p.must(err)
	if hash != "" {
		address, _, _ = strings.Cut(address, "#")
	}
	p.do(chromedp.Navigate("about:blank"), chromedp.Navigate(address+hash))
}

// until waits for a condition that an event still on its way makes true.
func (p tab) until(condition string) {
	p.Helper()
	p.run(`for (let i = 0; !(` + condition + `); i++) { if (i > 500) throw new Error("timed out"); await new Promise((r) => setTimeout(r, 20)) }`)
}

func (p tab) texts(selector string, want ...string) {
	p.Helper()
	expect(p, fmt.Sprintf(`[...document.querySelectorAll(%q)].map((node) => node.textContent.trim())`, selector), append([]string{}, want...))
}

// focusIsSeen holds when something has the focus, and nothing lies over the start of it.
const focusIsSeen = `(() => {
	const node = document.activeElement, box = node.getClientRects()[0];
	if (node === document.body || !box) return false;
	const top = document.elementFromPoint(Math.max(box.left, 0) + Math.min(box.width / 2, 12), Math.max(box.top, 0) + Math.min(box.height / 2, 12));
	return node.contains(top);
})()`

// brokenWords lists the words, outside commands, that a line ends within. It passes over those that no line could hold.
const brokenWords = `(() => {
	const broken = [], texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT), range = new Range();
	while (texts.nextNode()) {
		const text = texts.currentNode;
		for (const word of text.parentElement.closest("pre, script, .unseen") ? [] : text.data.matchAll(/\b[a-z0-9]{2,20}\b/gi)) {
			range.setStart(text, word.index);
			range.setEnd(text, word.index + word[0].length);
			if (new Set([...range.getClientRects()].filter((box) => box.width).map((box) => box.top)).size > 1) broken.push(word[0]);
		}
	}
	return broken;
})()`

// fits checks that nothing widens the page, wide or narrow, light or dark.
func (p tab) fits(name string) {
	p.Helper()
	for _, view := range []struct {
		width  int64
		scheme string
	}{{1280, "light"}, {1280, "dark"}, {320, "light"}} {
		p.do(chromedp.EmulateViewport(view.width, 900))
		_, err := chromedp.Call(p.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
			Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: view.scheme}},
		})
		p.must(err)
		expect(p, `document.documentElement.scrollWidth - document.documentElement.clientWidth`, 0)
		expect(p, `getComputedStyle(document.body).backgroundColor`, map[string]string{"light": "rgb(244, 245, 247)", "dark": "rgb(16, 19, 24)"}[view.scheme])
		expect(p, brokenWords, []string{})
		if *screenshots != "" {
			picture, err := chromedp.Run(p.ctx, chromedp.FullScreenshot(100))
			p.must(err)
			p.must(os.WriteFile(filepath.Join(*screenshots, fmt.Sprintf("%s-%d-%s.png", name, view.width, view.scheme)), picture, 0o644))
		}
	}
}
