// Package bench measures the built binary against the figures in docs/performance.md. Run it with make bench.
package bench
