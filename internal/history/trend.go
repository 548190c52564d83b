package history

import (
	"slices"
	"time"

	"github.com/fleetaudit/fleetaudit/internal/result"
)

// trendLength is how many runs the trend keeps.
const trendLength = 90

// ExtendTrend adds the run to its scope's trend. Call it after suppressing.
func ExtendTrend(r *result.Result) {
	if r.Run.Scope.Outdated {
		return
	}
	counts := map[result.Severity]int{}
	for _, f := range r.Findings {
		counts[f.Severity]++
	}
	r.Trend = append(r.Trend, result.TrendPoint{
		RunID: r.Run.ID, At: r.Run.AsOf, Complete: r.Run.Complete, Open: result.CountOpen(r.Findings), Progress: r.Progress,
		Critical: counts[result.Critical], High: counts[result.High], Medium: counts[result.Medium], Low: counts[result.Low],
	})
	r.Trend = r.Trend[max(0, len(r.Trend)-trendLength):]
}

// joinTrends puts the points of main that came before the first of own in front of it.
func joinTrends(main, own []result.TrendPoint) []result.TrendPoint {
	before := slices.DeleteFunc(slices.Clone(main), func(point result.TrendPoint) bool { return len(own) > 0 && !point.At.Before(own[0].At) })
	return append(before, own...)
}

// longestPause is the longest time between a trend's last few runs, and at least a day.
func longestPause(trend []result.TrendPoint) time.Duration {
	longest := 24 * time.Hour
	for i := max(1, len(trend)-10); i < len(trend); i++ {
		longest = max(longest, trend[i].At.Sub(trend[i-1].At))
	}
	return longest
}
