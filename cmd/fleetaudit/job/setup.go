package job

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/oauth2"

	"github.com/fleetaudit/fleetaudit/audit"
	"github.com/fleetaudit/fleetaudit/config"
	"github.com/fleetaudit/fleetaudit/gcp"
	"github.com/fleetaudit/fleetaudit/internal/result"
	"github.com/fleetaudit/fleetaudit/report/archive"
	"github.com/fleetaudit/fleetaudit/report/warehouse"
)

// newJob returns a job on the scope that the settings name.
func newJob(ctx context.Context, cfg *config.Config, env Env) (*job, error) {
	if !namesScope(cfg) {
		return nil, usagef("say what to audit with --project, --folder, --organization, --snapshot or --kubeconfig, or try: fleetaudit demo")
	}
	return setUp(ctx, cfg, env, nil)
}

func namesScope(cfg *config.Config) bool {
	return cfg.Snapshot != "" || cfg.UsesKubeconfig() || cfg.NamesProjects()
}

// setUp asks for no scope: the demo brings its files, and some changes need nothing read.
func setUp(ctx context.Context, cfg *config.Config, env Env, files fs.FS) (*job, error) {
	auditor, err := newAuditor(cfg)
	if err != nil {
		return nil, err
	}
	credentials := gcp.Credentials{AccessToken: cfg.AccessToken, Impersonate: cfg.Impersonate, IAMCredentialsEndpoint: cfg.Endpoints.IAMCredentials}
	// Tokens must outlive a signal, for publishing.
	tokens := lazyTokens(sync.OnceValues(func() (oauth2.TokenSource, error) { return credentials.TokenSource(context.WithoutCancel(ctx)) }))
	return &job{
		Env: env, cfg: cfg, log: NewLogger(env, cfg.LogFormat), auditor: auditor, files: files, tokens: tokens,
		attempt: attempt{id: cmp.Or(cfg.RunID, newRunID()), started: time.Now().UTC()},
	}, nil
}

// lazyTokens looks for credentials only when they are needed, so that a snapshot is audited without any.
type lazyTokens func() (oauth2.TokenSource, error)

func (find lazyTokens) Token() (*oauth2.Token, error) {
	source, err := find()
	if err != nil {
		return nil, err
	}
	return source.Token()
}

func newAuditor(cfg *config.Config) (*audit.Auditor, error) {
	options := audit.Options{
		Disabled: cfg.Checks.Disable, Allowlisted: cfg.Table.Allowlisted, StartupTaints: cfg.StartupTaints,
		NodeIdentities: cfg.NodeIdentities,
	}
	options.Target, options.NamedClusters = cfg.Target.To, len(cfg.Clusters) > 0
	options.Prices = audit.Prices{Region: cfg.Prices.Region, Date: cfg.Prices.Date}
	for _, row := range cfg.Prices.Rows {
		options.Prices.Set(row.DiskType, row.Regional, audit.Price{GiB: row.GiB, IOPS: row.IOPS, ThroughputMiB: row.ThroughputMiB})
	}
	options.Prices.Machines = map[string]audit.MachinePrice{}
	for _, row := range cfg.Prices.Machines {
		options.Prices.Machines[row.Series] = audit.MachinePrice{VCPU: row.VCPU, GiB: row.GiB}
	}
	options.Performance, options.Programme.Owner = result.Basis(cfg.Target.Performance), cfg.Target.Owner
	if label, values, ok := strings.Cut(cfg.Target.Waves, "="); ok {
		options.Programme.WavesBy, options.Programme.Waves = label, strings.Split(values, ",")
	}
	for _, row := range cfg.Table.Rows {
		options.Rows = append(options.Rows, audit.Row(row))
	}
	auditor, err := audit.New(options)
	if err != nil {
		return nil, &UsageError{err}
	}
	return auditor, nil
}

func (j *job) live() bool { return j.input() == result.Live }

func (j *job) readOptions() gcp.Options {
	cfg, endpoints := j.cfg, j.cfg.Endpoints
	options := gcp.Options{
		Projects: cfg.Projects, Folders: cfg.Folders, Organizations: cfg.Organizations, Clusters: cfg.Clusters, Namespaces: cfg.Namespaces,
		IncludeProjects: cfg.Include.Projects, ExcludeProjects: cfg.Exclude.Projects,
		IncludeClusters: cfg.Include.Clusters, ExcludeClusters: cfg.Exclude.Clusters,
		Sources: j.auditor.Sources(), NamespaceLabels: j.namespaceLabels(),
		Endpoints: gcp.Endpoints{
			Container: endpoints.Container, Compute: endpoints.Compute, ResourceManager: endpoints.ResourceManager,
			IAM: endpoints.IAM, ConnectGateway: endpoints.ConnectGateway, Monitoring: endpoints.Monitoring, CloudQuotas: endpoints.CloudQuotas,
		},
		Routes: cfg.Connect.Order, Concurrency: cfg.Concurrency,
		RequestTimeout: cfg.Timeouts.Request, ClusterTimeout: cfg.Timeouts.Cluster, Backoff: cfg.Timeouts.Backoff,
		UserAgent: "fleetaudit/" + j.Version, Log: j.log, SaveTo: j.saveTo,
	}
	for _, cluster := range cfg.Connect.Clusters {
		options.ClusterRoutes = append(options.ClusterRoutes, gcp.ClusterRoutes{Pattern: cluster.Cluster, Routes: cluster.Order})
	}
	if cfg.Task.Count > 1 {
		options.Owns = func(project string) bool { return taskOf(project, cfg.Task.Count) == cfg.Task.Index }
	}
	return options
}

func (j *job) openReader(ctx context.Context) (reader *gcp.Reader, err error) {
	switch options := j.readOptions(); {
	case j.files != nil:
		reader, err = gcp.FromSnapshot(j.files, options)
	case j.cfg.Snapshot != "":
		if info, err := os.Stat(j.cfg.Snapshot); err != nil || !info.IsDir() {
			return nil, usagef("--snapshot: %s is not a folder", j.cfg.Snapshot)
		}
		reader, err = gcp.FromSnapshot(os.DirFS(j.cfg.Snapshot), options)
	case j.cfg.UsesKubeconfig():
		reader, err = gcp.FromKubeconfig(j.cfg.Kubeconfig, j.cfg.Context, options)
	default:
		reader, err = gcp.Live(ctx, j.tokens, options)
	}
	return reader, classify(err)
}

// classify makes a wrong input file the user's error.
func classify(err error) error {
	if _, ok := errors.AsType[*gcp.InputError](err); ok {
		return &UsageError{err}
	}
	return err
}

func (j *job) archiveOptions() archive.Options {
	return archive.Options{Endpoint: j.cfg.Endpoints.Storage, Tokens: j.tokens, Backoff: j.cfg.Timeouts.Backoff, Timeout: j.cfg.Timeouts.Request}
}

func (j *job) warehouseOptions() warehouse.Options {
	return warehouse.Options{
		Dataset: j.cfg.BigQuery.Dataset, Endpoint: j.cfg.Endpoints.BigQuery, Tokens: j.tokens,
		Backoff: j.cfg.Timeouts.Backoff, Timeout: j.cfg.Timeouts.Request,
	}
}

// alone returns the settings for a command that reads the whole scope by itself, even as one of several tasks.
func alone(cfg *config.Config) *config.Config {
	single := *cfg
	single.Task = config.Task{Count: 1}
	return &single
}
