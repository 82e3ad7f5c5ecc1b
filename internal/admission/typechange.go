package admission

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"

	"github.com/lbshim/lbshim/internal/api"
	"github.com/lbshim/lbshim/internal/finding"
)

const codeTypeChange finding.Code = "type-change"

// dropsLoadBalancer reports whether an update gives another type to a Service that has a live load balancer.
func (r Request) dropsLoadBalancer() bool {
	return !isLoadBalancer(r.Service) && isLoadBalancer(r.Old) &&
		len(r.Old.Status.LoadBalancer.Ingress) > 0 && r.Old.DeletionTimestamp == nil
}

func (v *validation) checkTypeChange() {
	v.addChange(finding.New(finding.Warning, codeTypeChange, fieldType,
		"changing LoadBalancer to %s deletes the live load balancer, and its address may be lost for good; "+
			"keep the type, or accept that with "+api.AnnotationAllowDisruption,
		finding.Plain(string(cmp.Or(v.svc.Spec.Type, corev1.ServiceTypeClusterIP)))))
	// The rules end with the load balancer, but for one that forbids accepting its loss.
	if v.acceptsDisruption() {
		for _, violation := range v.rulesAgainstAccepting() {
			v.add(violation.Mode, violation.Finding)
		}
	}
}
