package patcher

import (
	"context"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"

	"github.com/lbshim/lbshim/internal/admission"
	"github.com/lbshim/lbshim/internal/config"
	"github.com/lbshim/lbshim/internal/provider"
)

// scrapeTimeout bounds the live reads of namespaces that the cache lacks.
const scrapeTimeout = 3 * time.Second

var violationsDesc = prometheus.NewDesc("lbshim_policy_violations",
	"LoadBalancer Services that break a policy rule, in any mode. Only the leader reports it.", []string{"rule"}, nil)

// violationsView is the part of a cluster.View that the collector reads.
type violationsView interface {
	LoadBalancers() []*corev1.Service
	Select(*corev1.Service) provider.Selection
	NamespaceLabels(ctx context.Context, name string) (map[string]string, error)
}

// violations counts the stored Services that break the policy. It counts from the cache at each scrape, so a new rule or label shows without any write.
type violations struct {
	cfg  *config.Config
	view violationsView
	log  *slog.Logger
	// terms is a count because a lost term may end after the next one has begun.
	terms atomic.Int32
}

// newViolations returns a collector that reports nothing until lead runs.
func newViolations(cfg *config.Config, view violationsView, log *slog.Logger) *violations {
	return &violations{cfg: cfg, view: view, log: log}
}

// lead turns the metric on until the context ends. The view must be synced.
func (c *violations) lead(ctx context.Context) {
	c.terms.Add(1)
	defer c.terms.Add(-1)
	<-ctx.Done()
}

// Describe implements prometheus.Collector.
func (c *violations) Describe(descriptions chan<- *prometheus.Desc) { descriptions <- violationsDesc }

// Collect implements prometheus.Collector.
func (c *violations) Collect(samples chan<- prometheus.Metric) {
	if c.terms.Load() == 0 || len(c.cfg.Policy.Rules) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), scrapeTimeout)
	defer cancel()
	counts, err := c.count(ctx)
	if err != nil {
		// A gap is better than a count that is too low.
		c.log.Warn("cannot count policy violations", "error", err)
		return
	}
	for _, rule := range c.cfg.Policy.Rules {
		samples <- prometheus.MustNewConstMetric(violationsDesc, prometheus.GaugeValue, float64(counts[rule.Name]), rule.Name)
	}
}

func (c *violations) count(ctx context.Context) (map[string]int, error) {
	counts := map[string]int{}
	for _, svc := range c.view.LoadBalancers() {
		labels, err := c.view.NamespaceLabels(ctx, svc.Namespace)
		if err != nil {
			return nil, err
		}
		// Violations come grouped by rule.
		var last *config.Rule
		for _, violation := range admission.Audit(c.cfg, svc, c.view.Select(svc), labels) {
			if violation.Rule != last {
				last = violation.Rule
				counts[last.Name]++
			}
		}
	}
	return counts, nil
}
