//go:build integration

package report

import (
	"encoding/csv"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/google/go-cmp/cmp"

	"github.com/fleetaudit/fleetaudit/internal/result"
	"github.com/fleetaudit/fleetaudit/test/sample"
)

const (
	firstRow  = "#rows > .entry > summary"
	openNames = "pg kafka cache index standard-rwo trial"
)

func TestPageInChromium(t *testing.T) {
	chromium := startChromium(t)
	for _, test := range []struct {
		name   string
		result *result.Result
		use    func(tab)
	}{
		{"leads with outages and causes, and counts as the verdict does", sample.Night(), leadsAndCounts},
		{"filters, searches and sorts", sample.Night(), filters},
		{"keeps the view in the address", sample.Night(), keepsTheView},
		{"lists the volumes behind a number", sample.Night(), listsVolumes},
		{"shows progress and cost", sample.Migrating(), showsProgress},
		{"copies a fix", sample.Night(), copies},
		{"copies a cause's fixes at once", mixedOwners(), copiesACause},
		{"keeps the cluster, and steps back", sample.Night(), keepsTheCluster},
		{"saves volumes as CSV", formulaNight(), savesVolumes},
		{"works by keyboard, 320 px wide", sample.Night(), worksByKeyboard},
		{"shows hostile text as text", hostileNight(), showsText},
		{"pages 20,000 findings", sample.Large(20_000), pages},
		{"fits a plan", sample.Plan(), func(p tab) { p.fits("plan") }},
		{"fits a clean run", sample.Clean(), func(p tab) { p.says("Nothing is open"); p.fits("clean") }},
	} {
		t.Run(test.name, func(t *testing.T) { test.use(open(chromium, t, test.result)) })
	}
}

func leadsAndCounts(p tab) {
	p.texts("#rows h3", "Broken now: 1 workload", "Causes", "Will break: 3 workloads", "To review: 1 resource", "For information: 1 resource")
	p.texts(".tile", "1 Broken now", "3 Will break", "1 To review", "1 For information", "1 Resolved", "2 Could not be judged", "1 Coverage gap")
	p.texts("#trend svg > g > g:last-child title", "2026-12-01: 1 broken now, 3 will break, 1 to review")
	p.texts("#gaps dd:is(:nth-of-type(1), :nth-of-type(3))",
		"kubernetes (namespaces, nodes, pods, events, jobs, statefulsets)", "Give the job VPC egress, or turn on the DNS endpoint.")
	p.fits("night")
	p.do(chromedp.EmulateViewport(1280, 900))
	p.click(".tile.resolved")
	p.texts("#rows > .entry > summary :is(.badge, .cause)", "resolved", "disk-pool-incompatible · was high, first seen 2026-11-24")
	expect(p, `getComputedStyle(document.querySelector("#rows .badge")).color`, "rgb(27, 112, 64)")
}

func filters(p tab) {
	p.lists(openNames)
	p.click("#causes summary")
	p.click("#causes a")
	p.lists("pg kafka cache index")
	p.says("Matching: 4 workloads · exposed by pool n4-pool")
	p.click("#clear")
	p.choose("sort", "cluster")
	p.lists("kafka trial cache pg index standard-rwo")
	p.choose("severity", "high")
	p.lists("kafka cache index")
	p.choose("namespace", "search")
	p.lists("index")
	p.click("#clear")
	p.do(chromedp.SendKeys(chromedp.CSS("[name=search]"), "SHOP cannot be used")) // The last words are only in the evidence.
	p.lists("pg")
	p.click("#clear")
	p.says("Open: 4 workloads and 1 resource · 1 for information")
	for show, names := range map[string]string{"worse": "pg", "not seen": "cache", "Suppressed": "scratch", "Gone": "ledger"} {
		p.choose("show", show)
		p.lists(names)
	}
	p.click(".heat a[data-tag=pd-ssd-on-n4]")
	p.lists("pg cache index")
}

func keepsTheView(p tab) {
	const cluster = "shop-prod/us-central1/storefront"
	same := func() {
		p.Helper()
		p.lists("pg index standard-rwo")
		p.texts("#rows > .entry[open] > summary b", "StatefulSet orders/pg")
		expect(p, `document.querySelector("[name=cluster]").value`, cluster)
	}
	p.choose("cluster", cluster)
	p.click(firstRow)
	p.until(`location.hash.includes("open=")`)
	p.click(`.tile[href="#gaps"]`)
	p.reopen("")
	same()

	p.do(chromedp.Navigate("about:blank"), chromedp.NavigateBack())
	same()
	p.click(".tile.resolved")
	p.lists("redis")
	p.run(`history.back()`)
	p.until(`document.querySelector("[name=cluster]").value`)
	same()

	p.click("#rows a.link")
	expect(p, `location.hash`, "#open=storefront-orders-pg."+linkKey(sample.Night().Findings[0].Resource()))
	p.reopen("#volumes=blocked-on-c3&open=storefront-orders-pg&namespace=search")
	expect(p, `document.activeElement.querySelector("b").textContent`, "StatefulSet orders/pg")
	p.reopen("#open=storefront-orders-redis") // A link from the night before, to what has been fixed since.
	p.texts("#rows > .entry[open] > summary .badge", "resolved")
	p.reopen("#open=unheard-of&namespace=nowhere&page=7")
	p.says("Nothing matches")
	expect(p, `document.getElementById("lost").hidden`, false)
	expect(p, `document.querySelector("[name=namespace]").value`, "nowhere")
}

func listsVolumes(p tab) {
	p.click(`#readiness a[href="#volumes=blocked-on-c3"]`)
	p.texts("#volume-rows b", "bulk/part-2", "bulk/part-3", "bulk/part-4", "bulk/part-5", "bulk/part-6")
	p.click(`#readiness a[href="#volumes=blocked-on-n4"]`)
	p.texts("#volume-status", "35 volumes")
	p.click("#volume-page button:last-child")
	expect(p, `document.querySelectorAll("#volume-rows li").length`, 10)
	p.click(`#gaps a[href="#volumes=unknown"]`)
	p.texts("#volume-rows b", "ingress/part-0", "ingress/part-1")
	p.texts("#volume-rows li:first-child .cause", "Not judged: The cluster's nodes could not be read. Close the gap.")
	expect(p, focusIsSeen, true)
}

func keepsTheCluster(p tab) {
	p.choose("cluster", "data-prod/europe-west4/analytics")
	p.click(".tile.urgency-1")
	p.lists("kafka")
	p.texts("#rows h3", "Causes", "Will break: 1 workload")
	p.choose("severity", "low")
	p.lists("")
	for _, names := range []string{"kafka", "kafka trial", openNames} {
		p.run(`await new Promise((done) => { addEventListener("hashchange", done); history.back() })`)
		p.lists(names)
	}
}

func formulaNight() *result.Result {
	r := sample.Night()
	r.Volumes[0].Workload = `=1+1;@"a",b`
	return r
}

func savesVolumes(p tab) {
	dir := p.TempDir()
	_, err := chromedp.CallBrowser(p.ctx, browser.SetDownloadBehavior, browser.SetDownloadBehaviorParams{Behavior: "allow", DownloadPath: dir})
	p.must(err)
	p.click(`.tile[href="#volumes=unknown"]`)
	p.click("#save")
	var text []byte
	for i := 0; i < 500 && len(text) == 0; i++ {
		time.Sleep(20 * time.Millisecond)
		text, _ = os.ReadFile(filepath.Join(dir, "volumes-unknown.csv"))
	}
	rows, err := csv.NewReader(strings.NewReader(strings.TrimPrefix(string(text), "\ufeff"))).ReadAll()
	p.must(err)
	const cluster, why = "edge-prod/asia-east1/gateway", "The cluster's nodes could not be read."
	if diff := cmp.Diff([][]string{
		{"name", "cluster", "namespace", "workload", "type", "gib", "verdict", "reason", "remedy", "move", "runbook"},
		{"ingress/part-0", cluster, "ingress", `'=1+1;'@"a",b`, "pd-ssd", "120", "unknown", why, "Close the gap.", "", ""},
		{"ingress/part-1", cluster, "ingress", "", "pd-ssd", "120", "unknown", why, "Close the gap.", "", ""},
	}, rows); diff != "" {
		p.Errorf("the CSV (-want +got):\n%s", diff)
	}
}

// mixedOwners has one cause, with a plain workload, one under Helm, one to fix by hand and one that was not seen.
func mixedOwners() *result.Result {
	r := sample.Night()
	r.Findings[0].Fixes[0].UndoneBy, r.Findings[1].Fixes[0].Scriptable = "Helm release pg", false
	return r
}

func copiesACause(p tab) {
	p.allowClipboard()
	p.click("#causes summary")
	p.until(`location.hash === "#cause=pool-n4-pool"`)
	p.reopen("")
	p.click("#causes .script .copy")
	expect(p, `navigator.clipboard.readText()`, `# By hand: StatefulSet streams/kafka in data-prod/europe-west4/analytics: Pin it to N2
# By hand: StatefulSet ingress/cache in edge-prod/asia-east1/gateway was not seen in this run, so its fix may be out of date.
# Also in Git: StatefulSet orders/pg in shop-prod/us-central1/storefront, or Helm release pg undoes its fix.

# StatefulSet orders/pg in shop-prod/us-central1/storefront: Pin it to N2
# This restarts the pods.
kubectl -n orders patch statefulset pg --type merge --patch-file pin.yaml

# StatefulSet search/index in shop-prod/us-central1/storefront: Pin it to N2
# This restarts the pods.
kubectl -n search patch statefulset index --type merge --patch-file pin.yaml
`)
	p.fits("cause")
	p.choose("namespace", "search")
	p.texts("#causes .script .copy", "Copy the fixes of 1 workload")
	expect(p, `document.querySelector(".script pre").textContent.includes("orders")`, false)
}

func showsProgress(p tab) {
	p.texts("#migration .legend a", "Pinned: 2 volumes (400 GiB)", "Moved: 1 volume (200 GiB)", "Compatible: 1 volume (200 GiB)")
	p.texts("#migration .part tbody th:first-child",
		"2 disks (2026-12)", "Machines of 1 pool (2026-07)", "Together", "shop-prod", "prod", "orders")
	expect(p, `document.querySelectorAll("#readiness").length`, 0)
	p.click("#migration table a")
	p.texts("#volume-rows b", "orders/data-pg-0", "orders/data-pg-1")
	p.texts("#volume-rows li:first-child pre", sample.Migrating().Migrations[0].Runbook)
	p.fits("migration")
}

func (p tab) allowClipboard() {
	_, err := chromedp.CallBrowser(p.ctx, browser.SetPermission, browser.SetPermissionParams{
		Permission: &browser.PermissionDescriptor{Name: "clipboard-read"}, Setting: browser.PermissionSettingGranted,
	})
	p.must(err)
}

func copies(p tab) {
	p.allowClipboard()
	r := sample.Night()
	p.click(firstRow)
	p.click("#rows > .entry .copy")
	expect(p, `navigator.clipboard.readText()`, r.Findings[0].Fixes[0].Commands[0])
	p.click("#causes summary")
	p.click("#causes .copy")
	expect(p, `navigator.clipboard.readText()`, r.NodePools[1].Stopgap.Command)
	p.fits("fix")
}

func worksByKeyboard(p tab) {
	p.do(chromedp.EmulateViewport(320, 640))
	p.reopen("#open=storefront-orders-pg+analytics-streams-kafka&volumes=blocked-on-c3")
	expect(p, `[...document.querySelectorAll("input, select")].every((control) => control.labels.length === 1)`, true)
	expect(p, `((names) => [names.length > 4, new Set(names).size === names.length])([...document.querySelectorAll(".copy")].map((b) => b.ariaLabel))`,
		[]bool{true, true})

	p.run(`document.querySelector(".tile").focus()`)
	for range 100 {
		p.do(chromedp.KeyEvent(kb.Tab))
		at, err := chromedp.Run(p.ctx, chromedp.Evaluate[string](`document.activeElement.closest("#identities") ? "" : document.activeElement.outerHTML`))
		p.must(err)
		if at == "" {
			break
		}
		if expect(p, focusIsSeen, true); p.Failed() {
			p.Fatalf("the focus is hidden on %.200s", at)
		}
	}

	p.run(`const table = document.querySelector("#readiness .scroll"); table.scrollIntoView(); table.scrollLeft = 1000`)
	expect(p, `document.querySelector("#readiness tbody th").getBoundingClientRect().left >= 0`, true)

	p.choose("severity", "high")
	p.do(chromedp.SendKeys(chromedp.CSS("#clear"), kb.Enter))
	p.lists(openNames)
	expect(p, focusIsSeen, true)
}

func hostileNight() *result.Result {
	return sample.Surround(sample.Night(), `"'></script><img src=x onerror=alert(1)>`, strings.Repeat("W", 200)+"<!--")
}

func showsText(p tab) {
	f := hostileNight().Findings[0]
	p.click(firstRow)
	p.do(chromedp.WaitVisible(chromedp.CSS("#rows > .entry pre")))
	expect(p, `document.querySelector("#rows .cause").textContent`, f.Summary)
	expect(p, `document.querySelector("#rows pre").textContent`, f.Fixes[0].Commands[0])
	expect(p, `[document.images.length, document.scripts.length]`, []int{0, 2})
	p.fits("hostile")
}

func pages(p tab) {
	p.says("Open: 20,000 workloads")
	p.do(chromedp.EmulateViewport(320, 640), chromedp.SendKeys(chromedp.CSS("#page button:last-child"), kb.Enter))
	p.texts("#page span", "2 of 800")
	expect(p, focusIsSeen, true)
	expect(p, `document.getElementById("page").offsetHeight < 64`, true)
	expect(p, `document.querySelectorAll("#rows > .entry").length`, 25)
	p.reopen("#open=cluster-0999-tenant-19999-db19&page=3")
	p.texts("#page span", "800 of 800")
	p.texts("#rows > .entry pre", "fleetaudit run --project=project-199 --cluster=cluster-0999 --namespace=tenant-19999 --format=markdown")
}
