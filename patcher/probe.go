package patcher

import (
	"context"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/lbshim/lbshim/internal/api"
)

const (
	probeInterval = 15 * time.Second
	// probeTimeout outlasts the longest wait that the API server allows a webhook.
	probeTimeout = 40 * time.Second
	probePatch   = `{"metadata":{"annotations":{"` + api.AnnotationProbe + `":"patcher"}}}`
)

// newReachableGauge has no sample while the answer is not known.
func newReachableGauge() *prometheus.GaugeVec {
	return prometheus.NewGaugeVec(prometheus.GaugeOpts{
		Name: "lbshim_webhook_reachable", Help: "0 while the API server does not reach the status webhook. Only the leader reports it.",
	}, nil)
}

// probeWebhook makes dry runs until the context ends. The status webhook fails open, so its pods cannot tell
// a quiet cluster from one whose calls never arrive.
func (p *patcher) probeWebhook(ctx context.Context) {
	if p.ProbeService == "" {
		return
	}
	gauge, wasReached := p.metrics.reachable, true
	defer gauge.Reset()
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		reached, err := p.reachesWebhook(ctx)
		switch {
		case reached:
			gauge.WithLabelValues().Set(1)
		case err == nil:
			gauge.WithLabelValues().Set(0)
			if wasReached {
				p.Log.Warn("the API server does not reach the status webhook; run lbshim doctor")
			}
		case ctx.Err() == nil:
			gauge.Reset()
			if wasReached {
				p.Log.Warn("cannot tell whether the API server reaches the status webhook", "error", err)
			}
		}
		wasReached = reached
	}, probeInterval)
}

func (p *patcher) reachesWebhook(ctx context.Context) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	response := p.Client.CoreV1().RESTClient().Patch(types.MergePatchType).
		Namespace(p.Lease.Namespace).Resource("services").Name(p.ProbeService).SubResource("status").
		Param("dryRun", metav1.DryRunAll).Body([]byte(probePatch)).Do(ctx)
	return slices.ContainsFunc(response.Warnings(), func(w utilnet.WarningHeader) bool {
		return w.Text == api.ProbeWarning(api.PathMutateStatus)
	}), response.Error()
}
