package patcher

import (
	"strconv"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
)

var (
	violationsDesc = prometheus.NewDesc("lbshim_policy_violations",
		"LoadBalancer Services that break a policy rule, in any mode. Only the leader reports it.", []string{"rule"}, nil)
	exceptionEndDesc = prometheus.NewDesc("lbshim_policy_exception_end_timestamp_seconds",
		"When each of policy.exceptions ends, or ended. Only the leader reports it.", []string{"exception", "rules", "services"}, nil)
)

func (a *auditor) Describe(descriptions chan<- *prometheus.Desc) {
	descriptions <- violationsDesc
	descriptions <- exceptionEndDesc
}

// Collect takes every label from the config, so no tenant can add a series.
func (a *auditor) Collect(samples chan<- prometheus.Metric) {
	latest := a.latest.Load()
	if latest == nil {
		return
	}
	counts := map[string]float64{}
	for _, breach := range latest.breaches() {
		counts[breach[0].Rule]++
	}
	for _, rule := range a.Config.Policy.Rules {
		samples <- prometheus.MustNewConstMetric(violationsDesc, prometheus.GaugeValue, counts[rule.Name], rule.Name)
	}
	for i, exception := range a.Config.Policy.Exceptions {
		samples <- prometheus.MustNewConstMetric(exceptionEndDesc, prometheus.GaugeValue, float64(exception.End().Unix()),
			strconv.Itoa(i), strings.Join(exception.Rules, ","), strings.Join(exception.Services, ","))
	}
}
