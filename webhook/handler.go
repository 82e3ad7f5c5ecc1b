// Package webhook is the admission edge: it decodes a review, asks the core, and answers.
package webhook

import (
	"fmt"
	"log/slog"
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	kwhhttp "github.com/slok/kubewebhook/v2/pkg/http"
	"github.com/slok/kubewebhook/v2/pkg/model"

	"github.com/lbshim/lbshim/internal/api"
	"github.com/lbshim/lbshim/internal/cluster"
	"github.com/lbshim/lbshim/internal/config"
	"github.com/lbshim/lbshim/internal/ipam"
)

// Options is what the handler works with.
type Options struct {
	Config  *config.Config
	View    *cluster.View
	Log     *slog.Logger
	Metrics prometheus.Registerer
	// Pools may be nil when no pool has addresses.
	Pools *ipam.Allocator
}

// reviewer holds the method behind each path.
type reviewer struct{ Options }

// NewHandler serves the admission paths.
func NewHandler(options Options) (http.Handler, error) {
	reviews := &reviewer{options}
	metrics := newMetrics(options.Metrics)
	mux, writes := http.NewServeMux(), newInFlight()
	queues := map[string]*inFlight{api.PathMutate: writes, api.PathValidate: writes, api.PathMutateStatus: newInFlight()}
	for _, hook := range []*hook{
		{path: api.PathMutate, kind: model.WebhookKindMutating, review: reviews.unlessOutdated(reviews.mutate)},
		{path: api.PathValidate, kind: model.WebhookKindValidating, review: reviews.unlessOutdated(reviews.validate),
			reviewGateway: reviews.warnOfGateway},
		{path: api.PathMutateStatus, kind: model.WebhookKindMutating, review: reviews.mutateStatus},
	} {
		hook.log = options.Log.With("webhook", hook.ID())
		handler, err := kwhhttp.HandlerFor(kwhhttp.HandlerConfig{Webhook: hook})
		if err != nil {
			return nil, fmt.Errorf("set up %s: %w", hook.path, err)
		}
		mux.Handle("POST "+hook.path, &guard{
			next: handler, inFlight: queues[hook.path], log: hook.log, observe: metrics.of(hook.ID()),
		})
	}
	return mux, nil
}
