package main

import (
	"context"
	"fmt"
	"net"
	"time"

	"github.com/spf13/cobra"

	"github.com/lbshim/lbshim/internal/ipam"
	"github.com/lbshim/lbshim/webhook"
)

type webhookFlags struct {
	serveFlags
	certs         certFlags
	listen        string
	clientCAFile  string
	shutdownDelay time.Duration
}

func newWebhookCommand() *cobra.Command {
	var flags webhookFlags
	cmd := &cobra.Command{
		Use:     "webhook",
		Short:   "Serve the admission webhooks (the chart runs this)",
		Example: "  lbshim webhook --config config.yaml --kubeconfig kubeconfig --tls-cert-file tls.crt --tls-key-file tls.key",
		Args:    cobra.NoArgs,
		RunE:    flags.inProcess(flags.run),
	}
	flags.register(cmd.Flags(), ":8080")
	flags.certs.register(cmd.Flags())
	cmd.Flags().StringVar(&flags.listen, "listen", ":9443", "address for the webhooks, always TLS")
	cmd.Flags().StringVar(&flags.clientCAFile, "client-ca-file", "",
		"answer only callers whose certificate a CA in this PEM file has signed (default: any caller)")
	cmd.Flags().DurationVar(&flags.shutdownDelay, "shutdown-delay", 0,
		"how long to go on serving after SIGTERM, while endpoints catch up")
	return cmd
}

func (f *webhookFlags) run(ctx context.Context, p *process) error {
	certificates, err := f.certs.source(p.client, p.namespace, p.log, p.metrics)
	if err != nil {
		return err
	}
	pools := ipam.NewAllocator(p.cfg, p.client, p.namespace, p.view)
	handler, err := webhook.NewHandler(webhook.Options{Config: p.cfg, View: p.view, Log: p.log, Metrics: p.metrics, Pools: pools})
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", f.listen)
	if err != nil {
		return fmt.Errorf("--listen: %w", err)
	}
	server := webhook.Server{
		Handler: handler, GetCertificate: certificates.GetCertificate, ClientCAFile: f.clientCAFile,
		ShutdownDelay: f.shutdownDelay, Log: p.log,
	}
	serve := func(ctx context.Context) error { return server.Serve(ctx, listener) }
	return p.run(ctx, certificates.Ready, serve, certificates.Run, pools.Run)
}
