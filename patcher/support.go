package patcher

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/lbshim/lbshim/internal/cluster"
	"github.com/lbshim/lbshim/internal/ipmode"
)

const recheckInterval = 5 * time.Second

// support learns from reads alone whether the API server keeps ipMode.
// Where it does not, a write succeeds and changes nothing, so a patcher that tried would try for ever.
type support struct {
	log       *slog.Logger
	gauge     prometheus.Gauge
	dropping  atomic.Bool
	lastCheck time.Time
}

func newSupport(log *slog.Logger, gauge prometheus.Gauge) *support {
	gauge.Set(1)
	return &support{log: log, gauge: gauge}
}

// withIPMode returns the Service as a server that keeps ipMode shows it, or nil if this server does not.
func (s *support) withIPMode(ctx context.Context, client kubernetes.Interface, svc *corev1.Service) (*corev1.Service, error) {
	if !ipmode.Dropped(svc) {
		return svc, nil
	}
	if s.dropping.Load() {
		return nil, nil
	}
	// The cached copy may date from before an upgrade.
	live, err := client.CoreV1().Services(svc.Namespace).Get(ctx, svc.Name, metav1.GetOptions{})
	if err != nil {
		return nil, fmt.Errorf("read the Service: %w", err)
	}
	if !ipmode.Dropped(live) {
		return live, nil
	}
	if s.dropping.CompareAndSwap(false, true) {
		s.gauge.Set(0)
		s.log.Warn("the API server drops ipMode, so lbshim writes nothing until it stops: it needs Kubernetes 1.30, " +
			"or 1.29 with the LoadBalancerIPMode feature gate")
	}
	return nil, nil
}

// regained reports, once, that a server which dropped ipMode now keeps it.
func (s *support) regained(ctx context.Context, client kubernetes.Interface, view *cluster.View) bool {
	if !s.dropping.Load() || time.Since(s.lastCheck) < recheckInterval {
		return false
	}
	s.lastCheck = time.Now()
	services := view.LoadBalancers()
	// Prefer one that showed the fault: a value stored earlier survives a gate that is off.
	at := slices.IndexFunc(services, ipmode.Dropped)
	if at < 0 {
		at = slices.IndexFunc(services, ipmode.HasIP)
	}
	if at < 0 {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	live, err := client.CoreV1().Services(services[at].Namespace).Get(ctx, services[at].Name, metav1.GetOptions{})
	if err != nil || !ipmode.HasIP(live) || ipmode.Dropped(live) {
		return false
	}
	s.dropping.Store(false)
	s.gauge.Set(1)
	s.log.Info("the API server now keeps ipMode")
	return true
}
