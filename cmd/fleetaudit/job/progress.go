package job

import (
	"log/slog"
	"sync"

	"github.com/schollz/progressbar/v3"

	"github.com/fleetaudit/fleetaudit/internal/inventory"
)

// NewLogger returns the logger for standard error: on a terminal only warnings, as text;
// elsewhere one JSON object a line, with the field names that Cloud Logging reads.
func NewLogger(env Env, format string) *slog.Logger {
	switch {
	case format == "text":
		return slog.New(slog.NewTextHandler(env.Stderr, nil))
	case format != "json" && env.Terminal:
		return slog.New(slog.NewTextHandler(env.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn}))
	}
	return slog.New(slog.NewJSONHandler(env.Stderr, &slog.HandlerOptions{ReplaceAttr: func(_ []string, attr slog.Attr) slog.Attr {
		switch attr.Key {
		case slog.MessageKey:
			attr.Key = "message"
		case slog.LevelKey:
			attr.Key = "severity"
			if attr.Value.Any() == slog.LevelWarn {
				attr.Value = slog.StringValue("WARNING")
			}
		}
		return attr
	}}))
}

func (j *job) showsBar() bool { return j.Terminal && j.cfg.LogFormat == "auto" }

// progress counts clusters, on a bar or in the log.
type progress struct {
	mu          sync.Mutex
	bar         *progressbar.ProgressBar
	log         *slog.Logger
	read, total int
}

func (j *job) newProgress() *progress {
	p := &progress{log: j.log}
	if j.showsBar() {
		p.bar = progressbar.NewOptions(1, progressbar.OptionSetWriter(j.Stderr), progressbar.OptionSetDescription("Reading clusters"),
			progressbar.OptionShowCount(), progressbar.OptionSetPredictTime(false), progressbar.OptionSetRenderBlankState(true))
	}
	return p
}

func (p *progress) expect(clusters int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.total += clusters
	p.draw()
}

func (p *progress) done(cluster inventory.ClusterKey) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.read++
	p.log.Info("cluster read", "cluster", cluster.String(), "done", p.read, "known", p.total)
	p.draw()
}

// draw keeps the bar short of its end, since a later project may bring more clusters.
func (p *progress) draw() {
	if p.bar != nil && p.read < p.total {
		p.bar.ChangeMax(p.total)
		_ = p.bar.Set(p.read) // A terminal that cannot be drawn on is no reason to stop.
	}
}

func (p *progress) end() {
	if p.bar != nil {
		_ = p.bar.Clear()
	}
}
