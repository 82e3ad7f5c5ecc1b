package ipmode

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/lbshim/lbshim/internal/config"
	"github.com/lbshim/lbshim/internal/finding"
)

// Bypass names the fault that a decision of Advise would cure: a stored VIP on a load balancer that changes the bytes.
func Bypass(decision Decision, svc *corev1.Service) (finding.Finding, bool) {
	at := slices.IndexFunc(triggers, func(t trigger) bool {
		return t.name == config.Trigger(decision.Reason) || t.name == config.Trigger(decision.heldFor)
	})
	var addresses []string
	for _, i := range entriesOtherThan(proxy, svc) {
		addresses = append(addresses, finding.Plain(svc.Status.LoadBalancer.Ingress[i].IP))
	}
	if at < 0 || len(addresses) == 0 {
		return finding.Finding{}, false
	}
	return finding.New(finding.Warning, finding.PodsBypass, "status.loadBalancer.ingress",
		"pods that call %s bypass the load balancer, which %s, so their calls are likely to fail; ipMode Proxy cures that",
		finding.Some(addresses), triggers[at].does), true
}
