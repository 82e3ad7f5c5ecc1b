package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"

	"github.com/lbshim/lbshim/internal/cluster"
	"github.com/lbshim/lbshim/internal/config"
)

// serveFlags are the flags that the webhook and the patcher share.
type serveFlags struct {
	config, kubeconfig, namespace, metricsListen, logLevel string
}

func (f *serveFlags) register(flags *pflag.FlagSet, metricsListen string) {
	flags.StringVar(&f.config, "config", "", "config file (default: the built-in defaults)")
	flags.StringVar(&f.kubeconfig, "kubeconfig", "", "kubeconfig file (default: $KUBECONFIG, else the pod's service account)")
	flags.StringVar(&f.namespace, "namespace", "", "lbshim's own namespace (default: the pod's or the kubeconfig's)")
	flags.StringVar(&f.metricsListen, "metrics-listen", metricsListen, "address for /metrics, /healthz and /readyz")
	flags.StringVar(&f.logLevel, "log-level", "info", "debug, info, warn or error")
}

// process is what the webhook and the patcher both run on.
type process struct {
	cfg       *config.Config
	client    kubernetes.Interface
	namespace string
	view      *cluster.View
	log       *slog.Logger
	metrics   *prometheus.Registry

	metricsListen string
}

func (f *serveFlags) inProcess(run func(context.Context, *process) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, _ []string) error {
		p, err := f.newProcess(cmd.Name(), cmd.ErrOrStderr())
		if err != nil {
			return err
		}
		return run(cmd.Context(), p)
	}
}

func (f *serveFlags) newProcess(component string, logs io.Writer) (p *process, err error) {
	var level slog.Level
	if err := level.UnmarshalText([]byte(f.logLevel)); err != nil {
		return nil, fmt.Errorf("--log-level is %q; use debug, info, warn or error", f.logLevel)
	}
	p = &process{metrics: newRegistry(), metricsListen: f.metricsListen}
	p.log = slog.New(slog.NewJSONHandler(logs, &slog.HandlerOptions{Level: level})).With("component", component)
	klog.SetSlogLogger(p.log)

	if err := limitMemory(); err != nil {
		return nil, err
	}
	if p.cfg, err = config.Load(f.config); err != nil {
		return nil, err
	}
	for _, warning := range p.cfg.Warnings() {
		p.log.Warn("probable mistake in the config", "warning", warning)
	}
	if p.cfg.HasIntentDefaults() {
		p.log.Info("the policy's intent defaults also apply to new Services on AWS, Azure, GKE, Cilium and kube-vip, " +
			"where earlier releases skipped them; live Services do not change")
	}
	if p.client, p.namespace, err = f.connect(component, p.log); err != nil {
		return nil, err
	}
	p.view, err = cluster.NewView(p.client, p.cfg)
	return p, err
}

func (f *serveFlags) connect(component string, log *slog.Logger) (kubernetes.Interface, string, error) {
	rules := &clientcmd.ClientConfigLoadingRules{ExplicitPath: f.kubeconfig}
	// Never ~/.kube/config: a controller started by accident must not act on someone's current context.
	rules.Precedence = filepath.SplitList(os.Getenv(clientcmd.RecommendedConfigPathEnvVar))
	overrides := &clientcmd.ConfigOverrides{}
	overrides.Context.Namespace = f.namespace
	loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, overrides)
	restConfig, err := loader.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, "", errors.New("not running in a pod: name a cluster with --kubeconfig")
	}
	if err != nil {
		return nil, "", fmt.Errorf("load the kubeconfig: %w", err)
	}
	namespace, _, err := loader.Namespace()
	if err != nil {
		return nil, "", fmt.Errorf("find lbshim's namespace: %w", err)
	}
	// The API server's priority and fairness paces us; a client-side limit would only stall admission and the Lease.
	restConfig.QPS = -1
	restConfig.UserAgent = "lbshim-" + component + "/" + currentVersion()
	restConfig.ContentType = runtime.ContentTypeProtobuf
	restConfig.WarningHandler = rest.NoWarnings{}
	client, err := cluster.NewClient(restConfig, log)
	if err != nil {
		return nil, "", fmt.Errorf("set up the API client: %w", err)
	}
	return client, namespace, nil
}

func newRegistry() *prometheus.Registry {
	build := prometheus.NewGauge(prometheus.GaugeOpts{
		Name: "lbshim_build_info", Help: "Always 1.", ConstLabels: prometheus.Labels{"version": currentVersion()},
	})
	build.Set(1)
	registry := prometheus.NewRegistry()
	registry.MustRegister(build, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return registry
}

type task func(context.Context) error

// run runs main until the context ends. The caches, the health endpoints and the helpers
// outlive it, since a webhook that is draining still needs them.
func (p *process) run(ctx context.Context, ready func() error, main task, helpers ...task) error {
	health, err := p.listenForHealth(func() error {
		switch {
		case ctx.Err() != nil:
			return errors.New("shutting down")
		case !p.view.Synced():
			return errors.New("the caches have not synced")
		}
		return ready()
	})
	if err != nil {
		return err
	}
	p.log.Info("starting", "version", currentVersion(), "provider", p.cfg.Provider, "namespace", p.namespace)

	background, stopBackground := context.WithCancel(context.WithoutCancel(ctx))
	defer stopBackground()
	group, foreground := errgroup.WithContext(ctx)
	for _, helper := range append(helpers, health) {
		group.Go(func() error {
			if err := helper(background); background.Err() == nil {
				return err
			}
			return nil
		})
	}
	go p.view.Run(background)
	group.Go(func() error {
		defer stopBackground()
		return main(foreground)
	})
	return group.Wait()
}
