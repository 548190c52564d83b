// Command fleetaudit-move carries out a runbook that fleetaudit has printed. It is the only part that changes a cluster or a disk.
package main

import (
	"bufio"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"os/signal"
	"runtime/debug"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/klog/v2"

	"github.com/fleetaudit/fleetaudit/config"
	"github.com/fleetaudit/fleetaudit/gcp"
	"github.com/fleetaudit/fleetaudit/internal/moveplan"
	"github.com/fleetaudit/fleetaudit/move"
	"github.com/fleetaudit/fleetaudit/move/gce"
	"github.com/fleetaudit/fleetaudit/move/kube"
)

// version is set by the linker in a release.
var version string

// The exit statuses are a contract with scripts.
const (
	exitOK = iota
	exitStopped
	exitUsage
)

const mostPlanBytes = 64 << 20

type app struct {
	options move.Options
	// settings holds the flags that fleetaudit has too.
	settings                  *pflag.FlagSet
	plan, kubeconfig, context string
	only, skip                []string
	yes                       bool
	parallel                  int
	timeout                   time.Duration
	// started is set once the flags and the plan were accepted. Any error before that is wrong usage.
	started bool
}

func main() {
	// The loop reports each failure itself.
	klog.SetSlogLogger(slog.New(slog.DiscardHandler))
	// A closed pipe or terminal must not end a run while a pod is down.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	a := &app{settings: pflag.NewFlagSet("settings", pflag.ContinueOnError)}
	switch err := a.command().Execute(); {
	case err == nil:
		os.Exit(exitOK)
	case a.started:
		fmt.Fprintln(os.Stderr, "Stopped:", err)
		os.Exit(exitStopped)
	default:
		fmt.Fprintln(os.Stderr, "fleetaudit-move:", err)
		os.Exit(exitUsage)
	}
}

func (a *app) command() *cobra.Command {
	if info, ok := debug.ReadBuildInfo(); version == "" && ok {
		version = info.Main.Version
	}
	command := &cobra.Command{
		Use: "fleetaudit-move [status | move | rollback | finish]", Version: version, SilenceUsage: true, SilenceErrors: true,
		Long:      "fleetaudit-move moves volumes to new disks. Print a runbook with fleetaudit runbook, and run it: bash FILE status",
		ValidArgs: []string{string(move.Status), string(move.Move), string(move.Rollback), string(move.Finish)},
		Args:      cobra.MatchAll(cobra.MaximumNArgs(1), cobra.OnlyValidArgs),
		RunE: func(command *cobra.Command, args []string) error {
			a.options.Verb = move.Verb(append(args, string(move.Status))[0])
			if seconds := os.Getenv("TIMEOUT"); seconds != "" && !command.Flags().Changed("timeout") {
				n, err := strconv.Atoi(strings.TrimSpace(seconds))
				if err != nil {
					return fmt.Errorf("TIMEOUT: %q is no number of seconds", seconds)
				}
				a.timeout = time.Duration(n) * time.Second
			}
			return a.run()
		},
	}
	flags := command.Flags()
	flags.StringVar(&a.plan, "plan", "", "read the plan from `FILE`; a runbook gives its own")
	flags.BoolVar(&a.yes, "yes", false, "do not ask")
	flags.IntVar(&a.parallel, "parallel", 1, "work on `N` workloads at once")
	flags.StringArrayVar(&a.only, "only", nil, "take only this `NAMESPACE[/NAME]` of the runbook (repeatable)")
	flags.StringArrayVar(&a.skip, "skip", nil, "pass over this `NAMESPACE[/NAME]` of the runbook (repeatable)")
	flags.StringVar(&a.options.BeforeReplica, "before-replica", "", "run `CMD` before each pod stops, with NAMESPACE, WORKLOAD and POD set")
	flags.StringVar(&a.options.AfterReplica, "after-replica", "", "run `CMD` when each pod is ready again")
	flags.BoolVar(&a.options.Paused, "paused", false, "trust that what syncs from Git is paused, where that cannot be seen")
	flags.BoolVar(&a.options.Unused, "unused", false, "in finish, also delete the old disks of idle claims whose new disks no pod has used")
	flags.BoolVar(&a.options.RollOut, "roll-out", false, "let pods restart into an update that OnDelete or a partition holds back")
	flags.StringArrayVar(&a.options.Restore, "restore", nil, "give the claim `NAMESPACE/NAME`, which was made again, its data back (repeatable)")
	flags.StringArrayVar(&a.options.Leave, "leave", nil, "take the claim `NAMESPACE/NAME` out of the move, and keep all its disks (repeatable)")
	flags.DurationVar(&a.timeout, "timeout", 30*time.Minute, "end a wait or a hook after this `DURATION`; TIMEOUT sets it in seconds")
	flags.StringVar(&a.kubeconfig, "kubeconfig", "", "use the kubeconfig `FILE`")
	flags.StringVar(&a.context, "context", "", "use the context with this `NAME`, in place of the runbook's")
	config.AddFlags(a.settings)
	flags.AddFlag(a.settings.Lookup("config"))
	flags.AddFlag(a.settings.Lookup("impersonate-service-account"))
	config.RefuseRepeats(flags)
	return command
}

func (a *app) run() error {
	if a.parallel < 1 || a.timeout <= 0 {
		return errors.New("--parallel and --timeout must be above zero")
	}
	cfg, err := config.Load(a.settings)
	if err != nil {
		return err
	}
	plan, err := a.readPlan()
	if err != nil {
		return err
	}
	a.started = true
	ctx := context.Background()
	cluster, err := kube.Open(cmp.Or(a.kubeconfig, cfg.Kubeconfig), plan.Context)
	if err != nil {
		return err
	}
	tokens, err := gcp.Credentials{AccessToken: cfg.AccessToken, Impersonate: cfg.Impersonate, IAMCredentialsEndpoint: cfg.Endpoints.IAMCredentials}.TokenSource(ctx)
	if err != nil {
		return err
	}
	cloud, err := gce.New(ctx, tokens, cfg.Endpoints.Compute)
	if err != nil {
		return err
	}
	stopping, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	defer context.AfterFunc(stopping, func() {
		fmt.Fprintln(os.Stderr, "Stopping at the next safe point. Press Ctrl-C again to stop at once.")
		// A wrapper such as timeout passes one Ctrl-C on twice.
		time.Sleep(time.Second)
		signal.Ignore(syscall.SIGHUP)
		stop()
	})()
	host, _ := os.Hostname() // The random part is what tells movers apart.
	mover := &move.Mover{
		Cluster: cluster, Cloud: cloud, Shell: shell, Out: os.Stdout, Timeout: a.timeout, Parallel: a.parallel,
		Identity: fmt.Sprintf("process %d on %s (%.6s)", os.Getpid(), host, rand.Text()),
	}
	if !a.yes {
		mover.Confirm = func() bool { return confirm(stopping) }
	}
	return mover.Run(ctx, stopping, plan, a.options)
}

func (a *app) readPlan() (*moveplan.Plan, error) {
	if a.plan == "" {
		return nil, errors.New("there is no plan: print a runbook with fleetaudit runbook, and run it with bash")
	}
	file, err := os.Open(a.plan)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, mostPlanBytes+1))
	if err != nil {
		return nil, err
	} else if len(data) > mostPlanBytes {
		return nil, fmt.Errorf("the plan is larger than %d MiB", mostPlanBytes>>20)
	}
	plan, err := moveplan.Parse(data)
	if err != nil {
		return nil, fmt.Errorf("the plan cannot be used: %w", err)
	}
	// With no context named, a kubeconfig would give its current one, which may be any cluster.
	if plan.Context = cmp.Or(a.context, plan.Context); plan.Context == "" {
		return nil, errors.New("the runbook does not name its cluster: give the kubeconfig context with --context")
	}
	return move.Select(plan, a.only, a.skip)
}

func confirm(ctx context.Context) bool {
	fmt.Fprint(os.Stderr, "Type yes to go on: ")
	answer := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(os.Stdin).ReadString('\n') // No answer is no yes.
		answer <- line
	}()
	select {
	case line := <-answer:
		return strings.EqualFold(strings.TrimSpace(line), "yes")
	case <-ctx.Done():
		return false
	}
}

func shell(ctx context.Context, hook move.Hook) error {
	command := exec.CommandContext(ctx, "/bin/sh", "-c", hook.Command)
	command.Env = append(os.Environ(), "NAMESPACE="+hook.Namespace, "WORKLOAD="+hook.Workload, "POD="+hook.Pod)
	command.Stdout, command.Stderr = os.Stdout, os.Stderr
	// In a group of its own, Ctrl-C does not cut a failover short, and a timeout ends all that the hook has started.
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGKILL) }
	return command.Run()
}
