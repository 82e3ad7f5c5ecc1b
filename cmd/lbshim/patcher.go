package main

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/rand"

	"github.com/lbshim/lbshim/internal/ipam"
	"github.com/lbshim/lbshim/patcher"
)

type patcherFlags struct {
	serveFlags
	gracePeriod             time.Duration
	leaseName, probeService string
	policyReports           bool
}

func newPatcherCommand() *cobra.Command {
	var flags patcherFlags
	cmd := &cobra.Command{
		Use:     "patcher",
		Short:   "Repair ipMode on stored Services (the chart runs this)",
		Example: "  lbshim patcher --config config.yaml --kubeconfig kubeconfig --namespace lbshim",
		Args:    cobra.NoArgs,
		RunE:    flags.inProcess(flags.run),
	}
	flags.register(cmd.Flags(), ":8081")
	cmd.Flags().DurationVar(&flags.gracePeriod, "claim-grace-period", ipam.DefaultGracePeriod,
		"how long a pool address waits for its Service; keep it above the API server's request timeout")
	cmd.Flags().StringVar(&flags.leaseName, "lease-name", "lbshim", "Lease in which the replicas elect a leader")
	cmd.Flags().StringVar(&flags.probeService, "probe-service", "",
		"Service in lbshim's namespace on which dry runs test that the API server reaches the webhook")
	cmd.Flags().BoolVar(&flags.policyReports, "policy-reports", false, "keep a PolicyReport in each namespace with violations")
	return cmd
}

func (f *patcherFlags) run(ctx context.Context, p *process) error {
	host, err := os.Hostname()
	if err != nil {
		return fmt.Errorf("name this replica: %w", err)
	}
	collector, err := f.collector(ctx, p)
	if err != nil {
		return err
	}
	options := patcher.Options{
		Config: p.cfg, Client: p.client, View: p.view, Log: p.log, Metrics: p.metrics,
		Lease: types.NamespacedName{Namespace: p.namespace, Name: f.leaseName},
		// With hostNetwork the host name is the node's, which two replicas may share.
		Identity:      host + "_" + rand.String(8),
		ProbeService:  f.probeService,
		WhileLeading:  []func(context.Context){collector.Run},
		Claims:        collector.Claims,
		PolicyReports: f.policyReports,
	}
	// A standby is as ready as the leader.
	ready := func() error { return nil }
	return p.run(ctx, ready, func(ctx context.Context) error { return patcher.Run(ctx, options) })
}

// collector returns what the leader runs to free and rebuild address claims.
func (f *patcherFlags) collector(ctx context.Context, p *process) (*ipam.Collector, error) {
	if f.gracePeriod < time.Second {
		return nil, fmt.Errorf("--claim-grace-period is %s; use 1s or more", f.gracePeriod)
	}
	collector := ipam.NewCollector(ipam.CollectorOptions{
		Config: p.cfg, Client: p.client, Namespace: p.namespace, Services: p.view, GracePeriod: f.gracePeriod, Log: p.log,
	})
	if _, err := p.view.OnServiceChange(ctx, collector.ServiceChanged); err != nil {
		return nil, err
	}
	return collector, p.metrics.Register(collector)
}
