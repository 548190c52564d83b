package gcp

import (
	"context"
	"errors"
	"net/http"
	"os"
	"strings"
	"time"

	cloudquotas "cloud.google.com/go/cloudquotas/apiv1"
	"golang.org/x/oauth2"
	crm "google.golang.org/api/cloudresourcemanager/v3"
	compute "google.golang.org/api/compute/v1"
	container "google.golang.org/api/container/v1"
	iam "google.golang.org/api/iam/v1"
	monitoring "google.golang.org/api/monitoring/v3"
	"google.golang.org/api/option"

	"github.com/fleetaudit/fleetaudit/gcp/internal/call"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
)

// The default quotas a minute that all projects share, since they count against the auditor's own.
// Compute Engine counts against the project that is read, so a run stays far below its quotas.
const (
	// hierarchyQuota holds for lists, and apart from that for other reads.
	hierarchyQuota  = 600
	containerQuota  = 3000
	iamQuota        = 6000
	monitoringQuota = 6000
	quotasQuota     = 1200
)

// apis holds the clients for Google's APIs.
type apis struct {
	hierarchy, resources *crm.Service
	gke                  *container.Service
	gce                  *compute.Service
	iam                  *iam.Service
	monitoring           *monitoring.Service
	quotas               *cloudquotas.Client
}

// Live returns a reader of Google's APIs and the clusters that they list.
func Live(ctx context.Context, tokens oauth2.TokenSource, o Options) (*Reader, error) {
	o = o.withDefaults()
	if os.Getenv("CLOUD_RUN_EXECUTION") != "" {
		// Direct VPC egress can take over a minute to connect after a task starts.
		o.networkUpBy = time.Now().Add(2 * time.Minute)
	}
	network := call.Network(nil)
	with := func(endpoint, path string, quota int) []option.ClientOption {
		transport := o.transport(network, tokens)
		transport.Quota, transport.NetworkUpBy = true, o.networkUpBy
		if quota > 0 {
			transport.Limit = call.PerMinute(quota)
		}
		return clientOptions(transport, endpoint, path)
	}
	var a apis
	var failures [7]error
	a.hierarchy, failures[0] = crm.NewService(ctx, with(o.Endpoints.ResourceManager, "/", hierarchyQuota)...)
	a.resources, failures[1] = crm.NewService(ctx, with(o.Endpoints.ResourceManager, "/", hierarchyQuota)...)
	a.gke, failures[2] = container.NewService(ctx, with(o.Endpoints.Container, "/", containerQuota)...)
	a.gce, failures[3] = compute.NewService(ctx, with(o.Endpoints.Compute, "/compute/v1/", 0)...)
	a.iam, failures[4] = iam.NewService(ctx, with(o.Endpoints.IAM, "/", iamQuota)...)
	a.monitoring, failures[5] = monitoring.NewService(ctx, with(o.Endpoints.Monitoring, "/", monitoringQuota)...)
	a.quotas, failures[6] = cloudquotas.NewRESTClient(ctx, with(o.Endpoints.CloudQuotas, "", quotasQuota)...)
	if err := errors.Join(failures[:]...); err != nil {
		return nil, err
	}
	return &Reader{options: o, now: time.Now().UTC().Truncate(time.Second), open: func(ctx context.Context, o Options, sample bool) backend {
		context.AfterFunc(ctx, network.CloseIdleConnections)
		return newLive(ctx, a, tokens, o, sample)
	}}, nil
}

func (o Options) transport(base http.RoundTripper, tokens oauth2.TokenSource) call.Transport {
	return call.Transport{Base: base, Tokens: tokens, Timeout: o.RequestTimeout, Backoff: o.Backoff, UserAgent: o.UserAgent}
}

func clientOptions(transport call.Transport, endpoint, path string) []option.ClientOption {
	options := []option.ClientOption{option.WithHTTPClient(transport.Client())}
	if endpoint != "" {
		options = append(options, option.WithEndpoint(strings.TrimSuffix(endpoint, "/")+path))
	}
	return options
}

// live is one walk over the APIs.
type live struct {
	Options
	apis
	tokens oauth2.TokenSource
	// sample stops each list of a project or cluster after its first page.
	sample bool

	projects     *shared[*crm.Project]
	folderParent *shared[string]
	foreignDisks *shared[listing[inventory.Disk]]
	groupLists   *shared[listing[inventory.InstanceGroup]]
	policies     *shared[*inventory.Policy]
	roles        *shared[bool]
	accounts     *shared[accountRead]
}

func newLive(ctx context.Context, a apis, tokens oauth2.TokenSource, o Options, sample bool) *live {
	l := &live{Options: o, apis: a, tokens: tokens, sample: sample}
	l.projects = share(ctx, o.ClusterTimeout, l.getProject)
	l.folderParent = share(ctx, o.ClusterTimeout, l.getFolderParent)
	l.foreignDisks = share(ctx, o.ClusterTimeout, l.listDisks)
	l.groupLists = share(ctx, o.ClusterTimeout, l.listGroups)
	l.policies = share(ctx, o.ClusterTimeout, l.getPolicy)
	l.roles = share(ctx, o.ClusterTimeout, l.getRole)
	l.accounts = share(ctx, o.ClusterTimeout, func(ctx context.Context, email string) (accountRead, error) {
		return readAccount(ctx, l, email), nil
	})
	return l
}

func (l *live) release(project string) { l.groupLists.forget(project) }
