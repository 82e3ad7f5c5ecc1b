package admission

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/lbshim/lbshim/internal/api"
	"github.com/lbshim/lbshim/internal/finding"
	"github.com/lbshim/lbshim/internal/policy"
	"github.com/lbshim/lbshim/internal/provider"
)

const codeTypeChange finding.Code = "type-change"

// dropsLoadBalancer reports whether an update gives another type to a Service that has a live load balancer.
func (r Request) dropsLoadBalancer() bool {
	return !isLoadBalancer(r.Service) && isLoadBalancer(r.Old) &&
		len(r.Old.Status.LoadBalancer.Ingress) > 0 && r.Old.DeletionTimestamp == nil
}

func (v *validation) checkTypeChange() {
	const key = api.AnnotationAllowDisruption
	change := finding.New(finding.Warning, codeTypeChange, fieldType,
		"changing LoadBalancer to %s deletes the live load balancer, and its address may be lost for good; keep the type",
		finding.Plain(string(cmp.Or(v.svc.Spec.Type, corev1.ServiceTypeClusterIP))))
	// The rules end with the load balancer, but for one that forbids accepting its loss.
	accepting := policy.Subject{Service: with(v.svc, set(key, v.svc.Annotations[key])), Selection: v.req.Selection}
	forbidding := slices.DeleteFunc(v.scope.Judge(accepting), func(broken policy.Violation) bool { return broken.Field != key })
	if len(forbidding) > 0 && (sameSetting(v.svc, v.req.Old, key) || !provider.IsSet(v.svc, key)) {
		change.Message += ", as the policy forbids accepting that"
		weighed, mode := v.scope.Weigh(change)
		v.add(mode, weighed)
		return
	}
	change.Message += ", or accept that with " + key
	v.addChange(change)
	for _, violation := range forbidding {
		v.add(violation.Mode, violation.Finding)
	}
}
