package report

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/fleetaudit/fleetaudit/internal/result"
	"github.com/fleetaudit/fleetaudit/report/internal/digest"
)

// heatMap has a row for each disk type and a column for each machine series.
type heatMap struct {
	Series []string
	Rows   []heatRow
}

type heatRow struct {
	DiskType string
	Cells    []heatCell
}

type heatCell struct {
	result.Exposure
	// Heat grows from 1 to 3 with the volumes that cannot attach, and is 0 when there are none.
	Heat int
}

func newHeatMap(exposure []result.Exposure) *heatMap {
	if len(exposure) == 0 {
		return nil
	}
	var series, diskTypes []string
	cells := map[[2]string]result.Exposure{}
	worst := 1
	for _, e := range exposure {
		series, diskTypes = append(series, e.Series), append(diskTypes, e.DiskType)
		cells[[2]string{e.DiskType, e.Series}] = e
		worst = max(worst, e.No)
	}
	slices.Sort(series)
	slices.Sort(diskTypes)
	m := &heatMap{Series: slices.Compact(series)}
	for _, diskType := range slices.Compact(diskTypes) {
		row := heatRow{DiskType: diskType}
		for _, s := range m.Series {
			e := cells[[2]string{diskType, s}]
			row.Cells = append(row.Cells, heatCell{e, (3*e.No + worst - 1) / worst})
		}
		m.Rows = append(m.Rows, row)
	}
	return m
}

// chart is a stacked bar for each run. Its measures are percentages of the chart.
type chart struct {
	Bars     []chartBar
	Legend   []series
	Peak     int
	From, To string
	// Incomplete is set when a run had gaps, so that its bar may be too low.
	Incomplete bool
}

type series struct{ Class, Name string }

type chartBar struct {
	Label, X, Width string
	Complete        bool
	Parts           []share
}

// share is one part of a bar.
type share struct{ Class, Start, Size string }

// newTrendChart draws the verdict's counts. A run that has none is only in the table.
func newTrendChart(trend []result.TrendPoint) *chart {
	counted := slices.DeleteFunc(slices.Clone(trend), func(p result.TrendPoint) bool { return p.Open == nil })
	legend := []series{{"critical", "broken now"}, {"high", "will break"}, {"medium", "to review"}}
	return newChart(counted, legend, func(p result.TrendPoint) []int { return []int{p.Open.BrokenNow, p.Open.WillBreak, p.Open.ToReview} })
}

func newProgressChart(trend []result.TrendPoint) *chart {
	if len(trend) < 2 {
		return nil
	}
	legend := digest.Each(digest.StagesOf(result.Stages{}), func(s digest.Stage) series { return series{string(s.ID), strings.ToLower(s.Title)} })
	return newChart(trend, legend, func(p result.TrendPoint) []int {
		return digest.Each(digest.StagesOf(p.Progress.Stages), func(s digest.Stage) int { return int(s.GiB) })
	})
}

func newChart(points []result.TrendPoint, legend []series, values func(result.TrendPoint) []int) *chart {
	if len(points) == 0 {
		return nil
	}
	c := &chart{Legend: legend, Peak: 1, From: digest.Day(points[0].At), To: digest.Day(points[len(points)-1].At)}
	for _, p := range points {
		c.Peak = max(c.Peak, sum(values(p)))
		c.Incomplete = c.Incomplete || !p.Complete
	}
	// The first bar touches the left edge and the last the right, above their dates.
	width, steps := min(800/len(points), 120), max(len(points)-1, 1)
	for i, p := range points {
		var words []string
		for n, value := range values(p) {
			words = append(words, digest.Number(value)+" "+legend[n].Name)
		}
		c.Bars = append(c.Bars, chartBar{
			Label: digest.Day(p.At) + ": " + strings.Join(words, ", "), Complete: p.Complete,
			X: percent(i*(1000-width), 1000*steps), Width: percent(width, 1000),
			Parts: stack(c.Peak, digest.Each(legend, func(s series) string { return s.Class }), values(p)...),
		})
	}
	return c
}

// Label tells a screen reader where the chart starts and ends.
func (c *chart) Label() string {
	return "From " + c.Bars[0].Label + " to " + c.Bars[len(c.Bars)-1].Label
}

func sum(values []int) int {
	total := 0
	for _, value := range values {
		total += value
	}
	return total
}

// stageShares splits the migration's bar.
func stageShares(s result.Stages) []share {
	stages := digest.StagesOf(s)
	volumes := digest.Each(stages, func(s digest.Stage) int { return s.Volumes })
	return stack(sum(volumes), digest.Each(stages, func(s digest.Stage) string { return string(s.ID) }), volumes...)
}

// shares splits a readiness bar.
func shares(r result.Readiness) []share {
	return stack(r.ReadyVolumes+r.BlockedVolumes+r.UnknownVolumes, []string{"ready", "blocked", "unknown"},
		r.ReadyVolumes, r.BlockedVolumes, r.UnknownVolumes)
}

func stack(whole int, classes []string, values ...int) []share {
	var parts []share
	start := 0
	for i, value := range values {
		if value > 0 {
			parts = append(parts, share{classes[i], percent(start, whole), percent(value, whole)})
			start += value
		}
	}
	return parts
}

func percent(part, whole int) string {
	return fmt.Sprint(math.Round(1e4*float64(part)/float64(whole)) / 100)
}
