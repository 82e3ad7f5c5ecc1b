package admission

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/lbshim/lbshim/internal/api"
	"github.com/lbshim/lbshim/internal/config"
	"github.com/lbshim/lbshim/internal/intent"
	"github.com/lbshim/lbshim/internal/policy"
	"github.com/lbshim/lbshim/internal/provider"
)

// veleroRestoreLabel is on all that Velero restores. It strips most other signs.
const veleroRestoreLabel = "velero.io/restore-name"

// isRestore reports whether a create carries something that only a Service that existed has.
// A false sign gains its sender nothing: anyone may opt out of a default, and the limits apply regardless.
func (t *translation) isRestore() bool {
	svc := t.req.Service
	allocated := len(svc.Spec.ClusterIPs) > 0 && len(svc.Spec.IPFamilies) > 0 && len(svc.Spec.Ports) > 0 && svc.Spec.Ports[0].NodePort != 0
	return t.req.Old == nil && (allocated || svc.UID != "" || len(svc.Status.LoadBalancer.Ingress) > 0 ||
		slices.Contains(svc.Finalizers, api.CleanupFinalizer) || svc.Labels[veleroRestoreLabel] != "" ||
		len(t.earlier) > 0 || t.provider != nil && len(t.provider.IDKeys(svc)) > 0)
}

// defaultFor is the policy's default, or the one that a restored Service had. A record can claim any, so it is
// believed only where the user could have written its keys, and never for a pool. A reservation outranks the policy.
func (t *translation) defaultFor(name provider.Intent) intent.Value {
	if pool := t.cfg.ReservingPool(t.svc.Namespace, t.svc.Name); pool != nil && name == provider.IntentIPPool {
		return intent.Value(pool.Name)
	}
	had := t.earlier[name].Default
	if t.req.Old != nil || had == "" || name == provider.IntentIPPool || t.provider == nil {
		return t.scope.Default(name)
	}
	if edit, err := t.served(t.asBuilt(t.svc)).Write(name, had); err != nil || slices.ContainsFunc(edit.Keys(), t.scope.Forbids) {
		return t.scope.Default(name)
	}
	return had
}

// restoreObstacle says why a restored Service must not get the default that was just written, if so.
func (t *translation) restoreObstacle(name provider.Intent, want intent.Value, before *corev1.Service) string {
	if want == t.earlier[name].Default || !t.isRestore() || t.sameBytes(before, t.svc) {
		return ""
	}
	return "this Service looks restored from an export or a backup, and its backend expects what it had; " +
		"to apply the default, set this annotation"
}

// translateExport translates a Service that becomes a LoadBalancer, and may come with a record that verifyRecord could
// not confirm as a whole. An intent's settings are lbshim's again if it would write the same, or if they are an address
// of the Service's pool. The rest are judged as the user's.
func translateExport(cfg *config.Config, scope policy.Scope, req Request) Mutation {
	claimed, bare, best := storedRecord(req.Service), req, translate(cfg, scope, req).mutation()
	for _, name := range intent.All {
		next := bare
		if next.Service = without(bare.Service, intent.Record{name: claimed[name]}); next.Service == bare.Service {
			continue
		}
		mutation := translate(cfg, scope, next).mutation().withPreferredAddresses(req)
		missing := Changes(next.Service, req.Service).ChangesTo(mutation.Service).Only(func(key string) bool {
			return len(mutation.Preferred) == 0 || claimed[provider.IntentIPPool].Wrote[key] == ""
		})
		if len(missing.Keys()) == 0 {
			bare, best = next, mutation
		}
	}
	return best
}
