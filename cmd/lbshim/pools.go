package main

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/pflag"

	"github.com/lbshim/lbshim/internal/ipam"
)

type poolFlags struct {
	gracePeriod time.Duration
}

func (f *poolFlags) register(flags *pflag.FlagSet) {
	flags.DurationVar(&f.gracePeriod, "claim-grace-period", ipam.DefaultGracePeriod,
		"how long a pool address waits for its Service; keep it above the API server's request timeout")
}

// collector returns what the leader runs to free and rebuild address claims.
func (f *poolFlags) collector(ctx context.Context, p *process) (*ipam.Collector, error) {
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
