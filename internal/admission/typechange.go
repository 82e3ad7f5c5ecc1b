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
			"keep the type, or accept that with %s",
		finding.Plain(string(cmp.Or(v.svc.Spec.Type, corev1.ServiceTypeClusterIP))), api.AnnotationAllowDisruption))
	// The rules end with the load balancer, but for one that forbids accepting its loss.
	for _, violation := range v.violations(Mutation{}) {
		if violation.Field == api.AnnotationAllowDisruption && !sameSetting(v.svc, v.req.Old, violation.Field) {
			v.add(violation.Mode, violation.Finding)
		}
	}
}
