package ipam

import (
	"maps"
	"slices"

	"github.com/prometheus/client_golang/prometheus"
)

var addressesMetric = prometheus.NewDesc("lbshim_pool_addresses",
	"Addresses in each pool, used or free. Only the leader reports them.", []string{"pool", "state"}, nil)

// Describe implements prometheus.Collector.
func (c *Collector) Describe(descriptions chan<- *prometheus.Desc) { descriptions <- addressesMetric }

// Collect implements prometheus.Collector. Before the caches are filled it reports nothing, which is not zero.
func (c *Collector) Collect(metrics chan<- prometheus.Metric) {
	claims := c.claims.Load()
	if !Needed(c.Config) || claims == nil || !claims.synced() || !c.Services.Synced() {
		return
	}
	all := slices.Collect(maps.Values(claims.snapshot()))
	for _, use := range Uses(c.Config, all, c.Services.LoadBalancers(), c.Services.Select) {
		free, _ := use.Free.Float64()
		metrics <- prometheus.MustNewConstMetric(addressesMetric, prometheus.GaugeValue, float64(use.Used), use.Pool, "used")
		metrics <- prometheus.MustNewConstMetric(addressesMetric, prometheus.GaugeValue, free, use.Pool, "free")
	}
}
