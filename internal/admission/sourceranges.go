package admission

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/lbshim/lbshim/internal/config"
	"github.com/lbshim/lbshim/internal/finding"
	"github.com/lbshim/lbshim/internal/ipmode"
)

// NeedsNodes reports whether Request.Nodes can change a finding.
func (r Request) NeedsNodes() bool {
	return r.Selection.Provider != nil && r.Selection.Provider.LimitsClients(r.Service)
}

// sourceRangeFindings are for pods that go through the load balancer, or would if ipMode.action were patch.
func (r Request) sourceRangeFindings(cfg *config.Config, svc *corev1.Service) []finding.Finding {
	if !r.NeedsNodes() {
		return nil
	}
	if mode, _ := ipmode.Predict(cfg, svc, r.Selection); mode != corev1.LoadBalancerIPModeProxy &&
		ipmode.Advise(cfg, svc, r.Selection, ipmode.Sync{}).Action != ipmode.Hold {
		return nil
	}
	return r.Selection.Provider.CheckSourceRanges(svc, r.Nodes)
}
