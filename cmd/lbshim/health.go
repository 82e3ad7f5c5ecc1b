package main

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/lbshim/lbshim/internal/api"
)

// listenForHealth binds the metrics address and returns the task that serves it.
func (p *process) listenForHealth(ready func() error) (task, error) {
	listener, err := net.Listen("tcp", p.metricsListen)
	if err != nil {
		return nil, fmt.Errorf("--metrics-listen: %w", err)
	}
	p.metrics.MustRegister(prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: "lbshim_ready", Help: "1 while /readyz passes."},
		func() float64 {
			if ready() != nil {
				return 0
			}
			return 1
		}))
	mux := http.NewServeMux()
	mux.Handle("GET "+api.PathMetrics, promhttp.HandlerFor(p.metrics, promhttp.HandlerOpts{}))
	// Liveness leaves the API server out: a restart would not bring it back, and would drop the caches.
	mux.HandleFunc("GET "+api.PathHealth, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok\n") })
	mux.HandleFunc("GET "+api.PathReady, func(w http.ResponseWriter, _ *http.Request) {
		if err := ready(); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		_, _ = io.WriteString(w, "ok\n")
	})
	server := &http.Server{Handler: mux, ReadTimeout: 5 * time.Second, WriteTimeout: 30 * time.Second, IdleTimeout: 2 * time.Minute}
	return func(ctx context.Context) error {
		defer context.AfterFunc(ctx, func() { _ = server.Close() })()
		return fmt.Errorf("serve metrics: %w", server.Serve(listener))
	}, nil
}
