package e2e

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/fleetaudit/fleetaudit/internal/result"
)

const shop, pay = "shop-prod/main", "pay-prod/ledger"

func TestAWarningAndItsOutageAreOneProblem(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	warning := s.audit(clusters{shop: atRisk}.on(1).Files()).result().Findings[0]

	p := s.audit(clusters{shop: broken}.on(2).Files())
	tells(t, p.result(), "main ongoing")
	outage := p.result().Findings[0]
	same(t, "was, previous id", []string{"high", warning.ID}, []string{string(outage.Was), outage.PreviousID})
	same(t, "first seen", day(1), outage.FirstSeen)
	same(t, "new criticals and outages", []int{1, 1}, []int{p.published().NewCritical, p.published().NewOutages})

	p = s.audit(clusters{shop: broken}.on(3).Files())
	same(t, "broken since", day(2), p.result().Findings[0].BrokenSince)
	same(t, "new outages", 0, p.published().NewOutages)

	r := s.audit(clusters{shop: atRisk}.on(4).Files()).result()
	tells(t, r, "main ongoing")
	same(t, "news", false, r.Findings[0].IsNews())
	same(t, "first seen", day(1), r.Findings[0].FirstSeen)
	tells(t, s.audit(clusters{shop: pinned}.on(5).Files()).result(), "main resolved")
}

func TestAnOutageOutlastsASnapshotThatLacksAKind(t *testing.T) {
	t.Parallel()
	for _, kinds := range [][]string{{"Pod"}, {"Pod", "StatefulSet"}, {"PersistentVolume"}, {"PersistentVolumeClaim"}, {"Node"}} {
		s := newSite(t)
		s.audit(clusters{shop: broken}.on(1).Files())
		for _, n := range []int{2, 3, 20} {
			r := s.audit(lacking(t, clusters{shop: broken}.on(n), kinds...)).result()
			if len(r.Resolved) > 0 || !slices.ContainsFunc(r.Findings, func(f result.Finding) bool { return f.BrokenNow }) {
				t.Errorf("without %v, day %d has the findings %+v and resolves %+v", kinds, n, r.Findings, r.Resolved)
			}
		}
		same(t, "new outages", 0, s.audit(clusters{shop: broken}.on(21).Files()).published().NewOutages)
		tells(t, s.audit(clusters{shop: pinned}.on(22).Files()).result(), "main resolved")
	}
}

func TestAWarningOutlastsASnapshotThatLacksItsPool(t *testing.T) {
	t.Parallel()
	s, state := newSite(t), clusters{shop: atRisk, pay: pinned}
	s.audit(state.on(1).Files())
	files := state.on(2).Files()
	maps.Copy(files, kubectlOutput(clusters{shop: atRisk}.on(2)))
	files["snapshot.json"] = state.on(2).Files()["snapshot.json"]
	delete(files, "shop-prod/clusters.json")
	tells(t, s.audit(files).result(), "main not seen")
}

func TestSnapshotsThatLackTheSameKindStillResolve(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.audit(lacking(t, clusters{shop: atRisk}.on(1), "CSINode"))
	tells(t, s.audit(lacking(t, clusters{shop: pinned}.on(2), "CSINode")).result(), "main resolved")
}

func TestAClaimWhosePodIsAway(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	night := func(n int, loggedIn bool) *result.Result {
		f := clusters{shop: pinned}.on(n)
		c := f.Clusters()[0]
		if c.Volume("hub", "home", "pd-balanced"); loggedIn {
			c.BarePod("hub", "notebook", "home").RunOn(c.Pools[0].Nodes[0])
		}
		return s.audit(f.Files()).result()
	}
	tells(t, night(1, true), "main new")
	s.newMails()
	tells(t, night(2, false), "main not seen")
	tells(t, night(3, true), "main ongoing")
	tells(t, night(16, false), "main not seen")
	same(t, "mails", nil, s.newMails())
	tells(t, night(17, false), "main gone")
}

func TestAClaimThatItsStatefulSetLeftIsResolved(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.audit(clusters{shop: atRisk}.on(1).Files())
	f := clusters{shop: atRisk}.on(2)
	lacking(t, f, "Pod", "StatefulSet")
	tells(t, s.audit(f.Files()).result(), "main resolved")
}

func TestAWorkloadsWarningGoesOnWithItsClaim(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	f := clusters{shop: atRisk}.on(1)
	c := f.Clusters()[0]
	lacking(t, f, "Pod", "PersistentVolume", "PersistentVolumeClaim", "VolumeAttachment")
	c.Project.Disks = nil
	delete(c.Class("pd-ssd", "pd-ssd").Parameters, "use-allowed-disk-topology")
	same(t, "subject", "StatefulSet", s.audit(f.Files()).result().Findings[0].Kind)
	r := s.audit(clusters{shop: broken}.on(2).Files()).result()
	tells(t, r, "main ongoing")
	same(t, "was", result.High, r.Findings[0].Was)
}

func TestASnapshotWithoutADateIsAsOldAsItsFiles(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.audit(clusters{shop: broken}.on(-50).Files())
	files := clusters{shop: pinned}.on(-60).Files()
	files["snapshot.json"].Data = []byte(`{"all_listed": true}`)
	dir := s.save(files)
	for name := range files {
		check(t, os.Chtimes(filepath.Join(dir, name), day(-60), day(-60)))
	}
	r := s.command("run", "--snapshot", dir).exits(0).result()
	same(t, "as of", day(-60), r.Run.AsOf)
	tells(t, r, "main out of scope")
}
