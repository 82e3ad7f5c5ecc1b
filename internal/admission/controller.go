package admission

import (
	"net/netip"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/lbshim/lbshim/internal/api"
	"github.com/lbshim/lbshim/internal/config"
	"github.com/lbshim/lbshim/internal/intent"
	"github.com/lbshim/lbshim/internal/policy"
	"github.com/lbshim/lbshim/internal/provider"
)

// isControllersOwnWrite tells an update of a user in ccmUsers from the tenant's settings that such a user may pass on,
// as cilium-operator does for a Gateway. All that the creator of a Service writes to it is the tenant's.
func (r Request) isControllersOwnWrite(cfg *config.Config) bool {
	if !policy.IsController(cfg, r.User) {
		return false
	}
	record := r.Old.Annotations[api.AnnotationApplied]
	return r.ViaStatus || intent.Creator(record) != r.User.Username &&
		r.Service.Annotations[api.AnnotationApplied] == record && r.onlyWritesBack(cfg, r.Old.Spec.LoadBalancerIP == "")
}

// MayBeControllers reports whether an update of a user outside ccmUsers changes only what a cloud controller writes.
// If Validate denies it, it passes nonetheless from a user with a controller's rights, which the caller must ask for.
func MayBeControllers(cfg *config.Config, req Request) bool {
	return !req.becomesLoadBalancer() && !policy.IsController(cfg, req.User) && req.onlyWritesBack(cfg, false)
}

// onlyWritesBack also takes an address, as kube-vip's allocator sets one, where the caller or the provider
// allows for that. An address of lbshim's pools is never a controller's to give.
func (r Request) onlyWritesBack(cfg *config.Config, mayAllocate bool) bool {
	spec := r.Service.Spec
	address, err := netip.ParseAddr(spec.LoadBalancerIP)
	if err == nil && cfg.PoolWith(address.Unmap()) == nil && (mayAllocate || r.Selection.MaySetSpecIP()) {
		spec.LoadBalancerIP = r.Old.Spec.LoadBalancerIP
	}
	// A controller that is older than this field drops it.
	spec.TrafficDistribution = r.Old.Spec.TrafficDistribution
	isTenants := func(key string) bool {
		if provider.IsField(key) || key == api.AnnotationApplied {
			return false
		}
		return intent.IsOurs(key) || !cfg.Providers().MayBeWrittenBack(key, r.Selection)
	}
	return equality.Semantic.DeepEqual(&spec, &r.Old.Spec) && !slices.ContainsFunc(Changes(r.Old, r.Service).Keys(), isTenants)
}

// creatorToRecord is set where that user could otherwise pass a tenant's key off as a write-back, past an enforced rule.
func (r Request) creatorToRecord(cfg *config.Config, scope policy.Scope) string {
	switch {
	case r.becomesLoadBalancer() && policy.IsController(cfg, r.User) && scope.Enforced():
		return r.User.Username
	case r.Old != nil:
		return intent.Creator(r.Old.Annotations[api.AnnotationApplied])
	}
	return ""
}
