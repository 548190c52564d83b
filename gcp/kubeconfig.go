package gcp

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/fleetaudit/fleetaudit/internal/inventory"
)

// FromKubeconfig returns a reader of one cluster, which calls none of Google's APIs.
// An empty file or context means the one that kubectl would use.
func FromKubeconfig(file, contextName string, o Options) (*Reader, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath, rules.MigrationRules, rules.WarnIfAllMissing = file, nil, false
	loaded, err := rules.Load()
	if err != nil {
		return nil, inputErrorf("kubeconfig: %w", err)
	}
	contextName = cmp.Or(contextName, loaded.CurrentContext)
	switch {
	case contextName == "":
		return nil, inputErrorf("kubeconfig: it has no current context: name one with --context")
	case loaded.Contexts[contextName] == nil:
		return nil, inputErrorf("kubeconfig: it has no context %q", contextName)
	case loaded.Clusters[loaded.Contexts[contextName].Cluster] == nil:
		return nil, inputErrorf("kubeconfig: it has no cluster %q, which context %q names", loaded.Contexts[contextName].Cluster, contextName)
	}
	config, err := clientcmd.NewNonInteractiveClientConfig(*loaded, contextName, &clientcmd.ConfigOverrides{}, rules).ClientConfig()
	if err != nil {
		return nil, inputErrorf("kubeconfig: %w", err)
	}
	if config.Insecure {
		return nil, inputErrorf("kubeconfig: context %q sets insecure-skip-tls-verify, and TLS is always verified: give it the cluster's CA", contextName)
	}
	config.DisableCompression = true
	network, networkErr := rest.TransportFor(config)
	address, _, addressErr := rest.DefaultServerUrlFor(config)
	if err := errors.Join(networkErr, addressErr); err != nil {
		return nil, inputErrorf("kubeconfig: %w", err)
	}
	return &Reader{options: o.withDefaults(), now: time.Now().UTC().Truncate(time.Second), open: func(_ context.Context, o Options, sample bool) backend {
		return &direct{Options: o, context: contextName, key: keyOfContext(contextName), address: address, network: network, sample: sample}
	}}, nil
}

// keyOfContext reads the name that gcloud gives a context, so that findings have the ids that a fleet's run gives them.
func keyOfContext(name string) inventory.ClusterKey {
	if parts := strings.Split(name, "_"); len(parts) == 4 && parts[0] == "gke" && parts[3] != "" {
		return inventory.ClusterKey{Project: parts[1], Location: parts[2], Name: parts[3]}
	}
	return inventory.ClusterKey{Name: name}
}

// direct is one walk through a kubeconfig.
type direct struct {
	Options
	context string
	key     inventory.ClusterKey
	address *url.URL
	network http.RoundTripper
	sample  bool
}

var errNoGoogle = &fault{
	unlisted: true, reason: "a kubeconfig gives no access to Google's APIs", remedy: "Use --project in place of --kubeconfig.",
}

func (d *direct) scope(context.Context) inventory.Scope {
	return inventory.Scope{Projects: []string{d.key.Project}}
}

func (d *direct) clusters(context.Context, string) (*inventory.Project, []target) {
	reads := d.failAll(errNoGoogle, inventory.Projects, inventory.Clusters, inventory.Disks, inventory.Instances)
	return &inventory.Project{ID: d.key.Project, Clusters: []inventory.ClusterKey{d.key}, Reads: reads}, []target{{key: d.key}}
}

func (d *direct) compute(context.Context, *inventory.Project) {}
func (d *direct) release(string)                              {}

func (d *direct) planning(context.Context, inventory.Source, string, []string, *inventory.Planning) error {
	return errNoGoogle
}

func (d *direct) cluster(ctx context.Context, c *inventory.Cluster, _ target, suspects func(*inventory.Cluster) []inventory.Suspect) error {
	ctx, cancel := withTimeout(ctx, d.ClusterTimeout)
	defer cancel()
	c.Context = d.context
	server, err := d.reach(ctx, d.address, d.transport(d.network, nil), d.sample)
	if err != nil {
		reason := need{permission: "container.clusters.connect"}.explain(ctx, err).Error()
		return &fault{reason: "the cluster cannot be reached: " + reason, remedy: "Check that kubectl works with this context."}
	}
	d.readObjects(ctx, c, server)
	d.readRelated(ctx, c, d)
	d.recheck(ctx, c, server, nil, suspects)
	return nil
}

func (d *direct) disksIn(context.Context, string) (listing[inventory.Disk], inventory.Read) {
	return listing[inventory.Disk]{}, outcome(inventory.Disks, errNoGoogle)
}

func (d *direct) groupsOf(context.Context, *inventory.Cluster) inventory.Reads {
	return inventory.Reads{outcome(inventory.InstanceGroups, errNoGoogle)}
}

func (d *direct) accountNamed(_ context.Context, email string) accountRead {
	return accountRead{&inventory.Account{Email: email}, inventory.Reads{outcome(inventory.Accounts, errNoGoogle)}}
}
