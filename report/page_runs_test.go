//go:build integration

package report

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/fleetaudit/fleetaudit/test/double"
	"github.com/fleetaudit/fleetaudit/test/fleet"
	"github.com/fleetaudit/fleetaudit/test/testenv"
)

// runInto runs the real binary, and returns the page that it wrote.
func runInto(t *testing.T, out string, env []string, args ...string) string {
	t.Helper()
	command := exec.Command(testenv.Binary(t), append([]string{"run", "--out", out}, args...)...)
	command.Env = append(env, "HOME="+t.TempDir())
	if text, err := command.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
	return filepath.Join(out, "report.html")
}

// nightOf has 40 workloads at risk. On the first night the last of them is stuck.
func nightOf(n int) *fleet.Fleet {
	f := fleet.New()
	f.Now = f.Now.AddDate(0, 0, n)
	cluster := f.Project("shop-prod").Cluster("main", "us-central1")
	old, n4 := cluster.Pool("old", "n2-standard-4", 1), cluster.Pool("new", "n4-standard-4", 1)
	for i := range 40 {
		if db := cluster.StatefulSet("db", fmt.Sprintf("db%02d", i), "pd-ssd"); n == 0 && i == 39 {
			db.StuckOn(n4.Nodes[0])
		} else {
			db.RunOn(old.Nodes[0])
		}
	}
	return f
}

func TestLinksOpenOnLaterNights(t *testing.T) {
	out := t.TempDir()
	night := func(n int) string {
		dir := t.TempDir()
		if err := os.CopyFS(dir, nightOf(n).Files()); err != nil {
			t.Fatal(err)
		}
		return runInto(t, out, nil, "--snapshot", dir)
	}
	p := openFile(startChromium(t), t, night(0))
	links := map[string]string{}
	share := func(row string) string {
		p.click(row)
		p.until(`location.hash.includes("open=")`)
		link, err := chromedp.Run(p.ctx, chromedp.Evaluate[string](`location.hash`))
		p.must(err)
		return link
	}
	outage := share(firstRow)
	bareID, _, _ := strings.Cut(outage, ".")
	_, key, _ := strings.Cut(outage, ".")
	links[outage], links[bareID], links["#open=an-id-that-has-ended."+key] = "db39", "db39", "db39"
	p.click(".tile.urgency-0")
	links[share(firstRow)] = "db39"
	p.click("#clear")
	p.click("#page button:last-child")
	links[share(firstRow)] = "db24" // It moves to the first page once the outage no longer leads.
	for n := 1; n <= 2; n++ {
		night(n)
		for link, name := range links {
			p.reopen(link)
			p.texts("#rows > .entry[open] > summary :is(.badge, b)", "high", "StatefulSet db/"+name)
			expect(p, `document.activeElement.parentElement.open && `+focusIsSeen, true)
		}
	}
}

func TestGapsOfRefusedReadsSayWhyAndWhatToDo(t *testing.T) {
	f := fleet.New()
	for _, project := range []string{"pay-prod", "shop-prod"} {
		cluster := f.Project(project).Cluster("main", "us-central1")
		cluster.StatefulSet("db", "pg", "pd-ssd").RunOn(cluster.Pool("old", "n2-standard-4", 1).Nodes[0])
	}
	google := double.Start(f)
	t.Cleanup(google.Close)
	google.SetFaults(func(r double.Request) double.Fault {
		if r.API == double.Kubernetes && strings.Contains(r.Cluster, "pay-prod") {
			return double.PermissionDenied
		}
		return double.None
	})
	google.Deny("shop-prod", "compute.instances.list")
	env := []string{"FLEETAUDIT_ACCESS_TOKEN=" + double.Token, "FLEETAUDIT_TIMEOUTS_BACKOFF=1ms"}
	for _, api := range strings.Fields("CONTAINER COMPUTE RESOURCEMANAGER IAM IAMCREDENTIALS CONNECTGATEWAY MONITORING CLOUDQUOTAS") {
		env = append(env, "FLEETAUDIT_ENDPOINTS_"+api+"="+google.URL)
	}
	p := openFile(startChromium(t), t, runInto(t, t.TempDir(), env, "--project", "pay-prod", "--project", "shop-prod"))

	expect(p, `[...document.querySelectorAll("#gaps summary b")].filter((b) => b.textContent === "pay-prod/us-central1/main").length`, 1)
	p.run(`for (const gap of document.querySelectorAll("#gaps details")) gap.open = true`)
	expect(p, `[...document.querySelectorAll("#gaps details")].map((gap) => gap.innerText).filter((text) => /No reason/.test(text) || !/Remedy\s+\w/.test(text))`,
		[]string{})
	for _, words := range []string{"compute.instances.list", "container.pods.list", "1 volume: Only Compute Engine lists this disk"} {
		expect(p, fmt.Sprintf(`document.getElementById("gaps").innerText.includes(%q) || document.getElementById("gaps").innerText`, words), any(true))
	}
	p.choose("cluster", "pay-prod/us-central1/main")
	p.says("Nothing is known to match · this cluster was not fully checked")
	p.fits("refused")
	p.click("#unread a")
	expect(p, `document.activeElement.id`, "gaps")
}
