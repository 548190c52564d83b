package report

import (
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"html/template"
	"io"
	"strings"

	"github.com/fleetaudit/fleetaudit/report/internal/digest"
)

var (
	//go:embed page/*.html
	pageTemplates embed.FS
	//go:embed page/page.css
	pageStyle string
	//go:embed page/common.js
	commonScript string
	//go:embed page/findings.js
	findingsScript string
	//go:embed page/causes.js
	causesScript string
	//go:embed page/volumes.js
	volumesScript string
	//go:embed page/main.js
	mainScript string

	pageScript = commonScript + findingsScript + causesScript + volumesScript + mainScript
)

// The page shows this many clusters of a plan, causes, and rows of each of the migration's tables.
const (
	pagePlans         = 1000
	pageCauses        = 25
	pageMigrationRows = 1000
)

// page is what the templates read.
type page struct {
	*digest.Digest
	Policy               string
	Style                template.CSS
	Data                 *pageData
	Heat                 *heatMap
	Chart, ProgressChart *chart
	MigrationTables      []migrationTable
	ProgrammeParts       []digest.Part

	Plans                                       []*digest.Planned
	ShownCauses                                 []*digest.Cause
	Pools                                       []digest.PoolIdentities
	Remarks                                     []string
	MorePlans, MoreCauses, MorePools, MoreNotes int
}

type migrationTable struct {
	By   string
	Rows []*digest.MigrationRow
	More int
}

var pageFuncs = template.FuncMap{
	"text": prose, "script": script, "lines": digest.Lines, "day": digest.Day, "place": digest.Place, "some": digest.Some,
	"number": digest.Number[int], "number64": digest.Number[int64], "count": digest.Count, "sized": digest.Sized,
	"stages": digest.StagesOf, "shares": shares, "stageShares": stageShares,
	"causeTag": causeTag, "cellTag": cellTag, "stageTag": stageTag,
}

// HTML writes the report as one page that needs no other file and no network.
func HTML(w io.Writer, d *Report) error {
	t, err := template.New("page.html").Funcs(pageFuncs).ParseFS(pageTemplates, "page/*.html")
	if err != nil {
		return err
	}
	p := &page{
		Digest: d,
		Policy: fmt.Sprintf("default-src 'none'; base-uri 'none'; form-action 'none'; img-src data:; style-src %s; script-src %s",
			policyHash(pageStyle), policyHash(pageScript)),
		Style: template.CSS(pageStyle),
		Data:  newPageData(d),
		Heat:  newHeatMap(d.Exposure),
		Chart: newTrendChart(d.Trend), ProgressChart: newProgressChart(d.ProgressTrend()),
	}
	p.Plans, p.MorePlans = digest.First(d.Planned(), pagePlans)
	p.ProgrammeParts = d.Parts(listEntries)
	p.ShownCauses, p.MoreCauses = digest.First(d.Causes, pageCauses)
	p.Pools, p.MorePools = digest.First(d.Identities(), listEntries)
	p.Remarks, p.MoreNotes = digest.First(d.Notices, listEntries)
	p.addMigrationTable("cluster", d.MigrationByCluster())
	p.addMigrationTable("namespace", d.MigrationByNamespace())
	if err := t.Execute(w, p); err != nil {
		return err
	}
	return writeScripts(w, p.Data)
}

// Details is the rest of the verdict.
func (p *page) Details() string { return digest.Join("; ", p.Changes(), p.Qualifiers()) }

func (p *page) addMigrationTable(by string, all []*digest.MigrationRow) {
	if rows, more := digest.First(all, pageMigrationRows); len(rows) > 0 {
		p.MigrationTables = append(p.MigrationTables, migrationTable{by, rows, more})
	}
}

// writeScripts ends the page. The data is megabytes, which a template would copy several times.
// The encoder escapes every <, so no text can end its element.
func writeScripts(w io.Writer, data *pageData) error {
	if _, err := io.WriteString(w, `<script type="application/json" id="data">`); err != nil {
		return err
	}
	if err := json.NewEncoder(w).Encode(data); err != nil {
		return err
	}
	_, err := io.WriteString(w, "</script>\n<script>"+pageScript+"</script>\n</body>\n</html>\n")
	return err
}

// policyHash lets exactly this inline style or script run. A browser hashes it with LF line ends.
func policyHash(source string) string {
	sum := sha256.Sum256([]byte(strings.ReplaceAll(source, "\r\n", "\n")))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}
