package gcp

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"

	"al.essio.dev/pkg/shellescape"

	"github.com/fleetaudit/fleetaudit/gcp/internal/call"
	"github.com/fleetaudit/fleetaudit/gcp/internal/kube"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
)

func (l *live) cluster(ctx context.Context, c *inventory.Cluster, t target, suspects func(*inventory.Cluster) []inventory.Suspect) error {
	reading, cancel := withTimeout(ctx, l.ClusterTimeout)
	defer cancel()
	server, hangUp, err := l.connect(reading, t)
	if err != nil {
		return err
	}
	defer hangUp()
	l.readObjects(reading, c, server)
	l.readRelated(reading, c, l)
	l.recheck(ctx, c, server, l, suspects)
	return nil
}

// connect returns a client on the first route that leads to the API server, or a fault that says what closed each.
// While the network may still be starting, a route that timed out gets another turn after the others.
func (l *live) connect(ctx context.Context, t target) (server *kube.Client, hangUp func(), err error) {
	for {
		starting := time.Now().Before(l.networkUpBy)
		if server, hangUp, err = l.tryRoutes(ctx, t); !starting || !call.DialTimedOut(err) {
			return server, hangUp, err
		}
	}
}

func (l *live) tryRoutes(ctx context.Context, t target) (server *kube.Client, hangUp func(), err error) {
	unreachable := &fault{
		remedy: "Allow access through its DNS endpoint, or give fleetaudit a way to its address: VPC egress and an authorized network.",
		command: shellescape.QuoteCommand([]string{
			"gcloud", "container", "clusters", "update", t.key.Name, "--location=" + t.key.Location, "--project=" + t.key.Project, "--enable-dns-access",
		}),
	}
	var reasons []string
	answered := false
	for _, way := range t.routes {
		if way.closed != "" {
			reasons = append(reasons, way.name+": "+way.closed)
			continue
		}
		if server, hangUp, err = l.try(ctx, way); err == nil {
			return server, hangUp, nil
		}
		if ctx.Err() != nil {
			return nil, nil, stopped(ctx)
		}
		if call.DialTimedOut(err) {
			unreachable.cause = err
		}
		needed := onProject("container.clusters.connect", t.key.Project)
		if way.fleetProject != "" {
			needed = onProject("gkehub.gateway.get", way.fleetProject)
		}
		f := asFault(needed.explain(ctx, err))
		reasons = append(reasons, way.name+": "+f.reason)
		// A route that answered is nearer to working than one that did not.
		if _, refused := errors.AsType[*call.Refusal](err); refused && !answered {
			answered, unreachable.remedy, unreachable.command = true, f.remedy, f.command
		}
	}
	unreachable.reason = "the cluster cannot be reached (" + strings.Join(reasons, "; ") + ")"
	if status := t.api.Status; status != "" && status != "RUNNING" {
		unreachable.reason += ", and its status is " + status
	}
	return nil, nil, unreachable
}

func (l *live) try(ctx context.Context, way route) (*kube.Client, func(), error) {
	address, err := url.Parse(way.server)
	if err != nil {
		return nil, nil, errors.New("its address is malformed")
	}
	settings := &tls.Config{MinVersion: tls.VersionTLS12}
	if way.ownCA {
		settings.RootCAs = x509.NewCertPool()
		if pem, err := base64.StdEncoding.DecodeString(way.ca); err != nil || !settings.RootCAs.AppendCertsFromPEM(pem) {
			return nil, nil, errors.New("its CA certificate is missing or malformed")
		}
	}
	network := call.Network(settings)
	if l.dial != nil {
		network.DialContext = l.dial
	}
	// Packing costs the API server, and unpacking costs a small task, more time than either saves on Google's network.
	network.DisableCompression = true
	server, err := l.reach(ctx, address, l.transport(network, l.tokens), l.sample)
	if err != nil {
		network.CloseIdleConnections()
	}
	return server, network.CloseIdleConnections, err
}

func (o Options) reach(ctx context.Context, address *url.URL, transport call.Transport, sample bool) (*kube.Client, error) {
	server, err := kube.New(address, transport)
	if err != nil {
		return nil, err
	}
	server.KeepNamespaceLabel, server.Sample = o.keepsNamespaceLabel, sample
	// Only behind the gateway does a 404 mean that there is no cluster.
	if err = server.Reach(ctx); call.HasStatus(err, http.StatusNotFound) && address.Path == "" {
		err = nil
	}
	return server, err
}
