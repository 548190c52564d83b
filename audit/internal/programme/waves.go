package programme

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/fleetaudit/fleetaudit/internal/result"
)

// waveEnds gives the share of the clusters, in percent, that has moved after each wave. A small first wave tries the method.
var waveEnds = []int{10, 30, 60, 100}

type wave struct {
	name     string
	clusters []*Cluster
}

// waves leaves out those without a cluster.
func (b *Builder) waves() []wave {
	clusters := slices.SortedStableFunc(slices.Values(b.clusters), easiestFirst)
	var waves []wave
	if b.options.WavesBy == "" {
		start := 0
		for _, percent := range waveEnds {
			if end := (len(clusters)*percent + 99) / 100; end > start {
				waves, start = append(waves, wave{strconv.Itoa(len(waves) + 1), clusters[start:end]}), end
			}
		}
		return waves
	}
	for _, name := range slices.Concat(b.options.Waves, []string{result.OtherWave}) {
		waves = append(waves, wave{name: name})
	}
	for _, c := range clusters {
		i := slices.Index(b.options.Waves, c.label(b.options.WavesBy))
		if i < 0 {
			i = len(waves) - 1
		}
		waves[i].clusters = append(waves[i].clusters, c)
	}
	return slices.DeleteFunc(waves, func(w wave) bool { return len(w.clusters) == 0 })
}

func easiestFirst(a, b *Cluster) int {
	// A cluster that was not read shows no work, but is not known to be easy.
	x, y := a.total, b.total
	return cmp.Or(falseFirst(a.unread, b.unread), cmp.Compare(x.Manual, y.Manual), cmp.Compare(x.Down, y.Down),
		cmp.Compare(x.Restarts, y.Restarts), cmp.Compare(x.GiB, y.GiB), cmp.Compare(a.nodes(), b.nodes()))
}

func (c *Cluster) nodes() (nodes int64) {
	for _, pool := range c.pools {
		nodes += pool.Nodes
	}
	return nodes
}
