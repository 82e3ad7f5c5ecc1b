package patcher

import (
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/lbshim/lbshim/internal/cluster"
	"github.com/lbshim/lbshim/internal/config"
	"github.com/lbshim/lbshim/internal/ipmode"
)

type writeResult string

const (
	writeOK       writeResult = "ok"
	writeConflict writeResult = "conflict"
	writeError    writeResult = "error"
)

type serviceState string

const (
	stateHeld    serviceState = "held"
	stateVendor  serviceState = "vendor"
	stateVIP     serviceState = "vip"
	stateWrong   serviceState = "wrong"
	statePending serviceState = "pending"
)

var (
	leaderDesc   = prometheus.NewDesc("lbshim_leader", "1 on the patcher that leads.", nil, nil)
	servicesDesc = prometheus.NewDesc("lbshim_services",
		"LoadBalancer Services by the state of their ipMode. Only the leader reports it.", []string{"state"}, nil)
)

type metrics struct {
	writes    *prometheus.CounterVec
	contested prometheus.Counter
	supported prometheus.Gauge
	reachable *prometheus.GaugeVec
	leading   atomic.Bool

	cfg  *config.Config
	view *cluster.View
}

func newMetrics(options Options) *metrics {
	m := &metrics{
		cfg: options.Config, view: options.View, reachable: newReachableGauge(),
		writes: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "lbshim_ipmode_writes_total", Help: "The patcher's status writes, by action and result.",
		}, []string{"action", "result"}),
		contested: prometheus.NewCounter(prometheus.CounterOpts{
			Name: "lbshim_ipmode_contested_total", Help: "Times that the patcher began to back off because its writes were undone at once.",
		}),
		supported: prometheus.NewGauge(prometheus.GaugeOpts{
			Name: "lbshim_ipmode_supported", Help: "0 while the API server is seen to drop ipMode.",
		}),
	}
	for _, action := range []ipmode.Action{ipmode.Hold, ipmode.Keep, ipmode.Release, ipmode.Revert} {
		for _, result := range []writeResult{writeOK, writeConflict, writeError} {
			m.writes.WithLabelValues(string(action), string(result))
		}
	}
	options.Metrics.MustRegister(m.writes, m.contested, m.supported, m.reachable, m)
	return m
}

func (m *metrics) countWrite(action ipmode.Action, err error) {
	result := writeError
	switch {
	case err == nil:
		result = writeOK
	case apierrors.IsConflict(err), apierrors.IsNotFound(err):
		result = writeConflict
	}
	m.writes.WithLabelValues(string(action), string(result)).Inc()
}

func (m *metrics) Describe(descriptions chan<- *prometheus.Desc) {
	descriptions <- leaderDesc
	descriptions <- servicesDesc
}

// Collect counts from the cache at each scrape, so the gauges cannot drift.
func (m *metrics) Collect(samples chan<- prometheus.Metric) {
	if !m.leading.Load() {
		samples <- prometheus.MustNewConstMetric(leaderDesc, prometheus.GaugeValue, 0)
		return
	}
	samples <- prometheus.MustNewConstMetric(leaderDesc, prometheus.GaugeValue, 1)
	counts := map[serviceState]float64{stateHeld: 0, stateVendor: 0, stateVIP: 0, stateWrong: 0, statePending: 0}
	for _, svc := range m.view.LoadBalancers() {
		counts[m.stateOf(svc)]++
	}
	for state, count := range counts {
		samples <- prometheus.MustNewConstMetric(servicesDesc, prometheus.GaugeValue, count, string(state))
	}
}

func (m *metrics) stateOf(svc *corev1.Service) serviceState {
	switch {
	case !ipmode.HasIP(svc):
		return statePending
	case m.cfg.IPMode.Action != config.ActionDisabled &&
		ipmode.Plan(ipmode.Advise(m.cfg, svc, m.view.Select(svc), ipmode.Sync{}), svc).Mode != "":
		return stateWrong
	case ipmode.Held(svc):
		return stateHeld
	case ipmode.Current(svc) == corev1.LoadBalancerIPModeProxy:
		return stateVendor
	}
	return stateVIP
}
