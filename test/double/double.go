// Package double serves a fleet as Google's APIs and the clusters' API servers would, on loopback,
// so that tests can put the real clients in front of it.
package double

import (
	"crypto/tls"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"time"

	"github.com/fleetaudit/fleetaudit/test/fleet"
)

// Token is the OAuth token that every fake server accepts.
const Token = "ya29." + fleet.Canary + "-access-token"

// Google is a running fake server. Its methods are safe for concurrent use.
type Google struct {
	// URL is the scheme and host of every Google API, and of the Connect gateway.
	URL   string
	Token string
	// CA is the PEM certificate that signs every cluster endpoint.
	CA []byte

	apis     *httptest.Server
	clusters *http.Server
	closed   chan struct{}
	close    sync.Once

	fleetLock sync.RWMutex
	fleet     *fleet.Fleet
	// frozen holds encoded replies by key. It is nil until Freeze.
	frozen *sync.Map

	lock      sync.Mutex
	settings  settings
	requests  []*Request
	attempts  map[string]int
	addresses map[*fleet.Cluster]string
	listening map[string]*fleet.Cluster
}

// settings is copied for each request, so its slices are replaced and never changed.
type settings struct {
	hooks        []Hook
	pageSize     int
	latency      time.Duration
	failingZones []string
	denied       []rule
	disabled     []rule
	// allowed is nil when every permission is held.
	allowed []string
}

// rule names a permission or an API in one project, folder or organization; or, without one, in all.
type rule struct{ where, what string }

// Start serves the fleet as it is at each request. From here on, change it only through Change.
// Like httptest, it panics when the machine has no loopback port to give.
func Start(f *fleet.Fleet) *Google {
	certificate, ca := loopbackCertificate()
	g := &Google{
		Token:     Token,
		CA:        ca,
		closed:    make(chan struct{}),
		fleet:     f,
		attempts:  map[string]int{},
		addresses: map[*fleet.Cluster]string{},
		listening: map[string]*fleet.Cluster{},
	}
	g.clusters = &http.Server{
		Handler:           http.HandlerFunc(g.serveCluster),
		TLSConfig:         &tls.Config{Certificates: []tls.Certificate{certificate}, MinVersion: tls.VersionTLS12},
		ReadHeaderTimeout: time.Minute,
		ErrorLog:          log.New(io.Discard, "", 0), // Tests break handshakes on purpose.
	}
	g.apis = httptest.NewServer(http.HandlerFunc(g.serveAPI))
	g.URL = g.apis.URL
	return g
}

// Close stops every server and releases the requests that were never answered.
func (g *Google) Close() {
	g.close.Do(func() {
		close(g.closed)
		_ = g.clusters.Close()
		g.apis.Close()
	})
}

// Change runs edit while no request reads the fleet. A Hook may call it.
func (g *Google) Change(edit func()) {
	g.fleetLock.Lock()
	defer g.fleetLock.Unlock()
	edit()
	if g.frozen != nil {
		g.frozen.Clear()
	}
}

// SetFaults replaces the hooks. Each request gets the first fault that a hook returns and that applies to it.
func (g *Google) SetFaults(hooks ...Hook) { g.set(func(s *settings) { s.hooks = hooks }) }

// SetPageSize caps every page below what the client asks for. Zero lifts the cap.
func (g *Google) SetPageSize(items int) { g.set(func(s *settings) { s.pageSize = items }) }

// SetLatency delays every reply.
func (g *Google) SetLatency(delay time.Duration) { g.set(func(s *settings) { s.latency = delay }) }

// SetFailingZones chooses what MissingZones and UnreachableScope leave out.
// By default it is the first zone that has something to lose.
func (g *Google) SetFailingZones(zones ...string) {
	g.set(func(s *settings) { s.failingZones = zones })
}

// Deny withholds IAM permissions in a project, in folders/N or organizations/N, or with "" everywhere.
func (g *Google) Deny(where string, permissions ...string) {
	g.set(func(s *settings) { s.denied = withRules(s.denied, where, permissions) })
}

// AllowOnly withholds every other IAM permission, as a custom role would.
func (g *Google) AllowOnly(permissions ...string) {
	g.set(func(s *settings) { s.allowed = append([]string{}, permissions...) })
}

// Disable turns off APIs, such as Compute, in a project, or with "" everywhere.
func (g *Google) Disable(project string, apis ...string) {
	g.set(func(s *settings) { s.disabled = withRules(s.disabled, project, apis) })
}

// Restore undoes SetFaults, Deny, AllowOnly and Disable.
func (g *Google) Restore() {
	g.set(func(s *settings) { s.hooks, s.denied, s.allowed, s.disabled = nil, nil, nil, nil })
}

func (g *Google) set(change func(*settings)) {
	g.lock.Lock()
	defer g.lock.Unlock()
	change(&g.settings)
}

func withRules(rules []rule, where string, names []string) []rule {
	rules = slices.Clone(rules)
	for _, name := range names {
		rules = append(rules, rule{where, name})
	}
	return rules
}

func covers(rules []rule, where, what string) bool {
	return slices.Contains(rules, rule{where, what}) || slices.Contains(rules, rule{"", what})
}

func (s settings) holds(where, permission string) bool {
	return permission == "" || !covers(s.denied, where, permission) && (s.allowed == nil || slices.Contains(s.allowed, permission))
}
