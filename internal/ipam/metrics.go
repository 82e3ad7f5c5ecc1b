package ipam

import (
	"github.com/prometheus/client_golang/prometheus"
)

var addressesMetric = prometheus.NewDesc("lbshim_pool_addresses",
	"Addresses in each pool, used or free. Only the leader reports them.", []string{"pool", "state"}, nil)

// Describe implements prometheus.Collector.
func (c *Collector) Describe(descriptions chan<- *prometheus.Desc) { descriptions <- addressesMetric }

// Collect implements prometheus.Collector. Before the caches are filled it reports nothing, which is not zero.
func (c *Collector) Collect(metrics chan<- prometheus.Metric) {
	all, known := c.Claims()
	if !Needed(c.Config) || !known || !c.Services.Synced() {
		return
	}
	for _, use := range Uses(c.Config, all, c.Services.LoadBalancers(), c.Services.Select) {
		free, _ := use.Free.Float64()
		metrics <- prometheus.MustNewConstMetric(addressesMetric, prometheus.GaugeValue, float64(use.Used), use.Pool, "used")
		metrics <- prometheus.MustNewConstMetric(addressesMetric, prometheus.GaugeValue, free, use.Pool, "free")
	}
}
