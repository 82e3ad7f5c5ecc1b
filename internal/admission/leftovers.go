package admission

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/lbshim/lbshim/internal/config"
	"github.com/lbshim/lbshim/internal/finding"
	"github.com/lbshim/lbshim/internal/policy"
	"github.com/lbshim/lbshim/internal/provider"
)

const codeLeftoverRemoved finding.Code = "leftover-removed"

// asBuilt is the Service to ask the provider about. A live load balancer keeps its kind when a request drops the key
// that states it. An ID that is left from an earlier load balancer, or was exported with one, fixes no kind.
func (t *translation) asBuilt(svc *corev1.Service) *corev1.Service {
	switch {
	case t.old != nil && len(t.old.Status.LoadBalancer.Ingress)+len(t.provider.IDKeys(t.old)) > 0:
		dropped := func(key string) bool { _, present := svc.Annotations[key]; return !present }
		return with(svc, provider.Edit{Set: t.provider.KindKeys(t.old)}.Only(dropped))
	case t.old == nil && t.req.Old != nil:
		return with(svc, unset(t.provider.IDKeys(svc)...).Only(func(key string) bool { return sameSetting(svc, t.req.Old, key) }))
	case t.old == nil && len(t.earlier) > 0:
		return with(svc, unset(t.provider.IDKeys(svc)...))
	}
	return svc
}

// isLeftover reports whether the controller left a key on a Service that now becomes a LoadBalancer again.
func (t *translation) isLeftover(key string) bool {
	if t.old != nil || t.req.Old == nil || !t.provider.WritesBack(key) || !sameSetting(t.incoming, t.req.Old, key) {
		return false
	}
	m := t.manifest()
	return !m.stated.Has(key) &&
		(m.complete || m.addedByOthers.Has(key) || len(t.earlier) > 0 && slices.Contains(t.provider.IDKeys(t.incoming), key))
}

// dropDeniedLeftovers removes the leftovers that an enforced rule would deny the Service for. They cannot be let through,
// since anyone can put an ID on a Service of another type, unseen.
func (t *translation) dropDeniedLeftovers() {
	denied := sets.New[string]()
	for _, violation := range t.scope.Judge(policy.Subject{Service: t.svc, Selection: t.req.Selection}) {
		if violation.Mode == config.ModeEnforce && t.isLeftover(violation.Field) {
			denied.Insert(violation.Field)
		}
	}
	for _, key := range sets.List(denied) {
		t.warn(codeLeftoverRemoved, key,
			"this key was left from an earlier load balancer and the policy would deny it, so lbshim has removed it")
	}
	t.apply(unset(sets.List(denied)...))
}
