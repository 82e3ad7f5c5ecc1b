package main

import (
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/rand"

	"github.com/lbshim/lbshim/patcher"
)

type patcherFlags struct {
	serveFlags
	pools                   poolFlags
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
		RunE: func(cmd *cobra.Command, _ []string) error {
			p, err := flags.newProcess("patcher", cmd.ErrOrStderr())
			if err != nil {
				return err
			}
			return flags.run(cmd.Context(), p)
		},
	}
	flags.register(cmd.Flags(), ":8081")
	flags.pools.register(cmd.Flags())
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
	collector, err := f.pools.collector(ctx, p)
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
