package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/fleetaudit/fleetaudit/internal/result"
	"github.com/fleetaudit/fleetaudit/test/fleet"
	"github.com/fleetaudit/fleetaudit/test/testenv/mailtest"
)

// sharedFleet is 12 clusters that the teams pay, shop and ml share, on one night of a month. Six have an untainted N4 pool.
// Other notebook users are logged in each night. Pay's database in c00 is broken from night 2 to night 29.
// On night 30 shop pins its cache, and c06 gets the pool.
func sharedFleet(night int) *fleet.Fleet {
	f := fleet.New()
	f.Now = time.Date(2026, 11, night, 12, 0, 0, 0, time.UTC)
	for i := range 12 {
		c := f.Project(fmt.Sprint("prod-", i/4)).Cluster(fmt.Sprintf("c%02d", i), "us-central1")
		old := c.Pool("old", "n2-standard-8", 1).Nodes[0]
		var n4 *fleet.Node
		if i < 6 || i == 6 && night == 30 {
			n4 = c.Pool("general-n4", "n4-standard-8", 1).Nodes[0]
		}
		for _, team := range []string{"pay", "shop", "ml"} {
			c.Namespace(team + "-app").Labels["team"] = team
		}
		if ledger := c.StatefulSet("pay-app", "ledger", "pd-ssd"); i == 0 && night >= 2 && night < 30 {
			ledger.StuckOn(n4)
		} else {
			ledger.RunOn(old)
		}
		cache := c.StatefulSet("shop-app", "cache", "pd-balanced")
		if night == 30 {
			cache.Spec.NodeSelector = map[string]string{fleet.PoolLabel: "old"}
		}
		for range 3 {
			cache.RunOn(old)
		}
		if i == 1 {
			c.StatefulSet("legacy", "solr", "pd-standard").RunOn(old)
			addHub(c, old, night)
		}
		keepNewVolumesSafe(c)
	}
	return f
}

func addHub(c *fleet.Cluster, node *fleet.Node, night int) {
	for user := range 30 {
		home := c.Volume("ml-app", fmt.Sprint("claim-user", user), "pd-balanced")
		home.Claim.Labels = map[string]string{"app": "jupyterhub", "component": "singleuser-storage"}
		if (user+night)%10 == 0 {
			notebook := c.BarePod("ml-app", fmt.Sprint("jupyter-user", user), home.Claim.Name)
			notebook.Meta.Labels = map[string]string{"app": "jupyterhub", "component": "singleuser-server"}
			notebook.RunOn(node)
		}
	}
}

func inOrder(t *testing.T, what, text string, phrases ...string) {
	t.Helper()
	rest := text
	for _, phrase := range phrases {
		var found bool
		if _, rest, found = strings.Cut(rest, phrase); !found {
			t.Errorf("%s: %q is missing or out of order in:\n%.5000s", what, phrase, text)
			return
		}
	}
}

func TestEachReaderOverAMonth(t *testing.T) {
	t.Parallel()
	w := newWorld(t, newFleet())
	posts := make(chan string, 10)
	hook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var message struct{ Text string }
		_ = json.NewDecoder(r.Body).Decode(&message) // An empty text fails the test.
		posts <- message.Text
	}))
	defer hook.Close()
	w.set("folders", "")
	w.set("chat.webhook_url", hook.URL+"/"+fleet.Canary)
	w.set("target.to", "n4")
	w.set("email.when", "change")
	w.set("email.routes", `[{"to": "pay@example.com", "namespace_label": "team=pay"}, {"to": "shop@example.com", "namespace_label": "team=shop"},
		{"to": "ml@example.com", "namespace_label": "team=ml"}]`)
	link := "https://storage.cloud.google.com/" + bucketName + "/"

	read := 0
	for _, night := range []struct {
		day int
		// mails holds what each reader's mail says, in order. Those not named get none.
		mails map[string][]string
		chat  []string
	}{
		{1, map[string][]string{
			"platform": {"14 workloads will break", link, "lookerstudio", "Pool general-n4 exposes 14 workloads in 6 clusters", "Stopgap",
				"gcloud container node-pools update general-n4", "Will break (14)", "Migration to n4", "Matched by no route", "legacy/solr"},
			"pay":  {"6 workloads will break", "StatefulSet pay-app/ledger", "Migration to n4"},
			"shop": {"6 workloads will break", "StatefulSet shop-app/cache"},
			"ml":   {"1 workload will break", "JupyterHub"},
		}, []string{"14 workloads will break", "Pool general-n4", link}},
		{2, map[string][]string{
			"platform": {"1 workload broken now", "Broken now (1)", "pay-app/ledger", "c00", "worse", "Causes", "Will break (13)"},
			"pay":      {"1 workload broken now", "Broken now (1)", "worse", "kubectl"},
		}, []string{"Broken now", "pay-app/ledger"}},
		{29, map[string][]string{
			"platform": {"Broken now (1)", "broken for 27 days", "Causes"},
			"pay":      {"Broken now (1)", "broken for 27 days"},
		}, []string{"broken for 27 days"}},
		{30, map[string][]string{
			"platform": {"Will break (9)", "pay-app/ledger", "c06", "new", "Resolved (6)", "shop-app/cache", "36 pinned", "Earlier"},
			"pay":      {"Will break (7)", "c06", "new", "outage ended"},
			"shop":     {"36 volumes left to move", "Resolved (6)", "36 pinned"},
		}, []string{"New or worse", "c06", "Resolved"}},
	} {
		snapshot := t.TempDir()
		check(t, os.CopyFS(snapshot, sharedFleet(night.day).Files()))
		id := fmt.Sprint("night-", night.day)
		r := w.run(id, "--snapshot", snapshot).result()

		mails := map[string]mailtest.Message{}
		for _, m := range w.smtp.Messages(t)[read:] {
			mails[strings.TrimSuffix(m.To[0], "@example.com")], read = m, read+1
		}
		same(t, "readers of "+id, slices.Sorted(maps.Keys(night.mails)), slices.Sorted(maps.Keys(mails)))
		for reader, m := range mails {
			what := reader + "'s mail of " + id
			inOrder(t, what, m.Text, night.mails[reader]...)
			if strings.Contains(m.Text, "jupyter-user") {
				t.Errorf("%s lists notebooks:\n%s", what, m.Text)
			}
			if reader != "platform" {
				holdsItsOwnFixesAlone(t, what, m, r, reader+"-app")
			}
		}
		leadsWithTheCause(t, mails["platform"].Attachments["report.md"], r, reportSays[night.day])
		if len(posts) != 1 {
			t.Fatalf("%d chat messages on %s", len(posts), id)
		}
		inOrder(t, "the chat message of "+id, <-posts, night.chat...)
	}
}

// reportSays holds what each night's report.md says, in order.
var reportSays = map[int][]string{
	1:  {"14 workloads will break", "## Causes", "Pool general-n4 exposes 14 workloads in 6 clusters", "## Will break: 14 workloads", "JupyterHub"},
	2:  {"1 workload broken now, 13 workloads will break (1 worse)", "## Broken now", "pay-app/ledger · prod-0/us-central1/c00", "## Causes"},
	29: {"1 workload broken now, 13 workloads will break;", "## Broken now", "broken for 27 days, since 2026-11-02", "## Causes"},
	30: {"9 workloads will break (1 new, 1 better); 6 resolved", "36 pinned for now", "## Causes", "## Will break: 9 workloads",
		"pay-app/ledger · prod-1/us-central1/c06", "outage ended", "## Resolved: 6 workloads", "## Migration to n4"},
}

// leadsWithTheCause checks that the report is short, has a taint for each exposed cluster, and gives each workload's fix once.
func leadsWithTheCause(t *testing.T, report string, r *result.Result, phrases []string) {
	t.Helper()
	what := "report.md of " + r.Run.ID
	inOrder(t, what, report, phrases...)
	if len(report) > 24<<10 || strings.Contains(report, "### Pod ") {
		t.Errorf("%s has %d bytes, or lists notebooks:\n%s", what, len(report), report)
	}
	for _, f := range r.Findings {
		once := []string{"node-pools update general-n4 --cluster=" + f.Cluster}
		if commands := f.Fixes[0].Commands; len(commands) > 0 {
			once = append(once, commands[0])
		}
		for _, command := range once {
			if n := strings.Count(report, command); n != 1 {
				t.Errorf("%s has %d times: %s", what, n, command)
			}
		}
	}
}

func holdsItsOwnFixesAlone(t *testing.T, what string, m mailtest.Message, r *result.Result, namespace string) {
	t.Helper()
	whole := m.Subject + m.Text + m.HTML + m.Attachments["report.md"]
	for _, f := range r.Findings {
		if f.Namespace != namespace {
			if f.Namespace != "" && strings.Contains(whole, f.Namespace) {
				t.Fatalf("%s names the namespace %s", what, f.Namespace)
			}
			continue
		}
		printsIt := strings.Contains(whole, "--cluster="+f.Cluster+" --namespace="+namespace)
		if commands := f.Fixes[0].Commands; len(commands) > 0 && !strings.Contains(whole, commands[0]) && !printsIt {
			t.Errorf("%s has neither the fix for %s in %s, nor the command that prints it", what, f.Name, f.Cluster)
		}
		says(t, what, whole, f.Fixes[0].Title)
	}
}
