package digest

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/fleetaudit/fleetaudit/internal/result"
)

// Part is one question that the programme answers. Every format shows the same parts.
type Part struct {
	Title string
	// Lines come before the table, and Commands and Notes after it.
	Lines, Commands, Notes []string
	// Table has its header first. Its first Labels columns hold text, and the rest figures.
	Table  [][]string
	Labels int
}

func programmeOf(r *result.Result) *result.Programme {
	if r.Plan != nil {
		return &r.Plan.Programme
	}
	return r.Programme
}

// ClusterOrder numbers the clusters in the order of the waves.
func ClusterOrder(r *result.Result) map[result.Place]int {
	order := map[result.Place]int{}
	for _, wave := range cmp.Or(programmeOf(r), &result.Programme{}).Waves {
		for _, place := range wave.Clusters {
			order[place] = len(order)
		}
	}
	return order
}

// Parts says what the move costs, what to ask for first, in which order it goes, and who does what. Each list has
// at most so many entries. There are no parts without a plan or a target, or with nothing left to move.
func (d *Digest) Parts(limit int) []Part {
	p := programmeOf(d.Result)
	if p == nil || p.Machines.Pools+len(d.Migrations) == 0 {
		return nil
	}
	disks := cmp.Or(d.MigrationTotals, &result.MigrationTotals{})
	parts := []Part{costPart(p, disks, limit), quotaPart(p, limit), d.wavesPart(p, disks.Total)}
	if len(d.Migrations) > 0 {
		parts = append(parts, d.teamsPart(p, limit))
	}
	return parts
}

func costPart(p *result.Programme, disks *result.MigrationTotals, limit int) Part {
	m := p.Machines
	part := Part{Title: "Cost, in USD a month at the list prices of " + disks.PriceRegion, Labels: 1, Table: [][]string{{"", "Today", "After"}}}
	row := func(name string, priced bool, from, least, to float64) {
		if priced {
			today, after := prices(from, least, to)
			part.Table = append(part.Table, []string{name, today, after})
		}
	}
	disksPriced, machinesPriced := disks.Volumes > disks.Unpriced, m.Pools > m.Unpriced
	row(fmt.Sprintf("%s (%s)", Count(disks.Volumes-disks.Unpriced, "disk"), disks.PriceDate), disksPriced,
		disks.FromUSDMonth, disks.LeastUSDMonth, disks.ToUSDMonth)
	row(fmt.Sprintf("Machines of %s (%s)", Count(m.Pools-m.Unpriced, "pool"), m.PriceDate), machinesPriced, m.FromUSDMonth, m.ToUSDMonth, m.ToUSDMonth)
	row("Together", disksPriced && machinesPriced,
		disks.FromUSDMonth+m.FromUSDMonth, disks.LeastUSDMonth+m.ToUSDMonth, disks.ToUSDMonth+m.ToUSDMonth)
	if len(part.Table) == 1 {
		part.Table = nil
	}
	part.Notes = speedNotes(disks.Total)
	if unpriced := Join(" and ", counted(disks.Unpriced, "disk"), counted(m.Unpriced, "pool")); unpriced != "" {
		part.Notes = append(part.Notes, "Left out, for want of a price or a node count: "+unpriced+". Spot pools have no list price.")
	}
	if m.Discount != "" {
		part.Notes = append(part.Notes, m.Discount+": at most "+USD(m.DiscountUSDMonth)+" a month, if you get it today.")
	}
	if len(p.Commitments) > 0 {
		part.Notes = append(part.Notes, "These commitments to the old series bill until they end, used or not: "+
			Some(Each(p.Commitments, commitmentWords), min(limit, namedCommitments))+". Other VMs or projects may use them.")
	}
	return part
}

const namedCommitments = 3

func commitmentWords(c result.Commitment) string {
	ends := "until " + Day(c.Ends)
	if c.AutoRenew {
		ends = "renews on " + Day(c.Ends)
	}
	return fmt.Sprintf("%s/%s (%s %s vCPUs in %s, %s)", c.Project, c.Name, Number(c.VCPUs), strings.ToUpper(c.Series), c.Region, ends)
}

// speedNotes says what the new disks' speeds, and so their prices, rest on.
func speedNotes(t result.Total) []string {
	var notes []string
	if t.Measured > 0 {
		notes = append(notes, "Sized from their peaks of 30 days, and a quarter more: "+Count(t.Measured, "disk")+".")
	}
	if t.LeastUSDMonth < t.ToUSDMonth && t.Matched > 0 {
		notes = append(notes, "Not sized from use: "+Count(t.Matched, "disk")+
			". The high price is for all the speed that they have today, and the low one for the free baseline.")
	}
	if t.Volumes > 0 {
		slower := ""
		if t.Slower > 0 {
			slower = Count(t.Slower, "volume") + " would be slower after the move."
		}
		notes = append(notes, Join(" ", slower, "A Hyperdisk's speed can be changed later, online."))
	}
	return notes
}

func counted(n int, noun string) string {
	if n == 0 {
		return ""
	}
	return Count(n, noun)
}

func quotaPart(p *result.Programme, limit int) Part {
	part := Part{Title: "Quota to ask for first"}
	var short, unread []result.Quota
	for _, q := range p.Quota {
		if q.Short > 0 {
			short = append(short, q)
		} else if q.Limit == nil {
			unread = append(unread, q)
		}
	}
	if shown, more := First(short, limit); len(short) > 0 {
		part.Labels, part.Table = 3, [][]string{{"Project", "Where", "Quota", "Limit", "Used", "Needs", "Short"}}
		for _, q := range shown {
			used := "?"
			if q.Used != nil {
				used = Number(*q.Used)
			}
			part.Table = append(part.Table,
				[]string{q.Project, cmp.Or(q.Zone, q.Region), q.Name(), Number(*q.Limit), used, Number(q.Need), Number(q.Short)})
			part.Commands = append(part.Commands, q.Request)
		}
		part.Notes = moreNote(more, "quota", "--format json")
	}
	switch {
	case len(short) > 0 && len(unread) > 0:
		part.Notes = append(part.Notes, Count(len(unread), "other limit")+" could not be read. --format json has what the move needs of each.")
	case len(short) > 0:
	case len(unread) > 0:
		table, more := needsTable(unread, limit)
		part.Lines = []string{"These limits were not read, so check that they have this much free:"}
		part.Labels, part.Table, part.Notes = 2, table, moreNote(more, "region", "--format json")
	case len(p.Quota) == 0:
		part.Lines = []string{"None: the new nodes and disks exist."}
	default:
		part.Lines = []string{"None: the move fits within all " + Count(len(p.Quota), "limit") + " that it draws on."}
	}
	return part
}

// needsTable has a row for each project and region, and a column for each quota.
// What holds for a whole project stands in its first row.
func needsTable(quotas []result.Quota, limit int) (table [][]string, more int) {
	header := append([]string{"Project", "Region"}, Distinct(quotas, result.Quota.Name)...)
	first := map[string][]string{}
	for _, same := range Group(quotas, func(q result.Quota) [2]string { return [2]string{q.Project, q.Region} }) {
		row := first[same[0].Project]
		if row == nil || same[0].Region != result.Global {
			row = append([]string{same[0].Project, same[0].Region}, make([]string, len(header)-2)...)
			table = append(table, row)
		}
		if first[row[0]] == nil {
			first[row[0]] = row
		}
		for _, q := range same {
			row[slices.Index(header, q.Name())] = Number(q.Need)
		}
	}
	table, more = First(table, limit)
	return append([][]string{header}, table...), more
}

func moreNote(more int, noun, where string) []string {
	if more == 0 {
		return nil
	}
	return []string{"… and " + Count(more, "more "+noun) + ": use " + where + "."}
}

var workHeader = []string{"Clusters", "Volumes", "GiB", "Restarts", "Go down", "Manual", "Disks, USD"}

func workCells(clusters int, t result.Total) []string {
	return []string{
		Number(clusters), Number(t.Volumes), Number(t.GiB), Number(t.Restarts), Number(t.Down), Number(t.Manual),
		priceChange(t.Volumes > t.Unpriced, t.FromUSDMonth, t.LeastUSDMonth, t.ToUSDMonth),
	}
}

func priceChange(priced bool, from, least, to float64) string {
	if !priced {
		return ""
	}
	today, after := prices(from, least, to)
	return today + " → " + after
}

func (d *Digest) wavesPart(p *result.Programme, all result.Total) Part {
	part := Part{Title: "Waves, the easiest clusters first", Labels: 1}
	if p.WavesBy != "" {
		part.Title = "Waves, by label " + p.WavesBy
	}
	header := slices.Concat([]string{"Wave"}, workHeader, []string{"Machines, USD"})
	done := map[result.Place]int{}
	if d.Progress != nil {
		header = append(header, "Volumes done")
		for _, v := range Pointers(d.Volumes) {
			if v.Stage == result.StageMoved || v.Stage == result.StageCleanedUp {
				done[v.Place]++
			}
		}
	}
	part.Table = [][]string{header}
	row := func(name string, clusters []result.Place, t result.Total, m result.Machines) {
		finished := 0
		for _, place := range clusters {
			finished += done[place]
		}
		cells := slices.Concat([]string{name}, workCells(len(clusters), t), []string{
			priceChange(m.Pools > m.Unpriced, m.FromUSDMonth, m.ToUSDMonth, m.ToUSDMonth), Number(finished) + " of " + Number(finished+t.Volumes),
		})
		part.Table = append(part.Table, cells[:len(header)])
	}
	var clusters []result.Place
	for _, wave := range p.Waves {
		row(wave.Name, wave.Clusters, wave.Total, wave.Machines)
		clusters = append(clusters, wave.Clusters...)
	}
	if len(p.Waves) > 1 {
		row("All", clusters, all, p.Machines)
	}
	part.Notes = []string{"Restarts counts pods. Go down counts workloads that stop altogether, and Manual those that no script moves."}
	if len(p.Waves) == 1 && p.Waves[0].Name == result.OtherWave {
		part.Lines = []string{"No cluster or project has label " + p.WavesBy + " with one of the values given."}
	}
	return part
}

func (d *Digest) teamsPart(p *result.Programme, limit int) Part {
	part, by := Part{Title: "Teams, by label " + p.Owner, Labels: 2}, "Team"
	name := func(m *result.Migration) string { return cmp.Or(m.Team, "(none)") }
	if p.Owner == "" {
		part.Title, by = "Namespaces; --owner LABEL makes these teams", "Namespace"
		name = func(m *result.Migration) string { return cmp.Or(m.Namespace, "(none)") }
	}
	type team struct {
		cells []string
		total result.Total
	}
	var teams []team
	for _, moves := range Group(Pointers(d.Migrations), name) {
		var t team
		waves := map[string]bool{}
		for _, m := range moves {
			t.total.Add(*m)
			waves[m.Wave] = true
		}
		inOrder := slices.DeleteFunc(Each(p.Waves, func(w result.Wave) string { return w.Name }), func(wave string) bool { return !waves[wave] })
		clusters := len(Group(moves, func(m *result.Migration) result.Place { return m.Place }))
		t.cells = append([]string{name(moves[0]), strings.Join(inOrder, ", ")}, workCells(clusters, t.total)...)
		teams = append(teams, t)
	}
	slices.SortStableFunc(teams, func(a, b team) int { return cmp.Compare(b.total.Volumes, a.total.Volumes) })
	shown, more := First(teams, limit)
	part.Table = append([][]string{slices.Concat([]string{by, "Waves"}, workHeader)}, Each(shown, func(t team) []string { return t.cells })...)
	part.Notes = moreNote(more, strings.ToLower(by), "plan --format csv")
	return part
}
