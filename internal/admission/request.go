package admission

import (
	"maps"
	"slices"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/lbshim/lbshim/internal/config"
	"github.com/lbshim/lbshim/internal/policy"
	"github.com/lbshim/lbshim/internal/provider"
)

// Request is one write of a Service. Nothing in it is modified.
type Request struct {
	// Service must have its namespace set.
	Service *corev1.Service
	// Old is nil on a create.
	Old             *corev1.Service
	Selection       provider.Selection
	NamespaceLabels map[string]string
	// GatewayNamespaceLabels are those of policy.GatewayNamespace, for a Service that has one.
	GatewayNamespaceLabels map[string]string
	// Now decides which exceptions hold. At the zero time none does.
	Now  time.Time
	User authenticationv1.UserInfo
	// ViaStatus is set for a write to services/status, which can change annotations too.
	ViaStatus bool
	// Peers are the provider's LoadBalancer Services, for a provider that needs them. They may include this one.
	Peers []*corev1.Service
	// Nodes need only their addresses, and only where NeedsNodes. They are nil when not known.
	Nodes []*corev1.Node
}

// Skip reports that neither Mutate nor Validate has anything to do, which it can tell without the namespaces' labels or the peers.
// That covers removing a finalizer and a cloud controller's own writes.
func Skip(cfg *config.Config, req Request) bool {
	switch {
	case !isLoadBalancer(req.Service):
		return !req.dropsLoadBalancer()
	case req.becomesLoadBalancer():
		return false
	case maps.Equal(req.Service.Annotations, req.Old.Annotations) && equality.Semantic.DeepEqual(&req.Service.Spec, &req.Old.Spec):
		return !req.relabels(cfg) || policy.IsController(cfg, req.User)
	}
	return req.isControllersOwnWrite(cfg)
}

// relabels reports whether an update changes a label that a rule reads.
func (r Request) relabels(cfg *config.Config) bool {
	return !maps.Equal(r.Service.Labels, r.Old.Labels) && slices.ContainsFunc(policy.ServiceLabels(cfg), func(key string) bool {
		now, has := r.Service.Labels[key]
		before, had := r.Old.Labels[key]
		return has != had || now != before
	})
}

// Scope is the part of the policy that covers the request.
func (r Request) Scope(cfg *config.Config) policy.Scope {
	return policy.For(cfg, policy.Target{
		Service: r.Service, NamespaceLabels: r.NamespaceLabels, GatewayNamespaceLabels: r.GatewayNamespaceLabels, User: r.User, Now: r.Now,
	})
}

// becomesLoadBalancer is true for a create and for a change of type. Admission has not seen the old object then.
func (r Request) becomesLoadBalancer() bool { return !isLoadBalancer(r.Old) }

func isLoadBalancer(svc *corev1.Service) bool {
	return svc != nil && svc.Spec.Type == corev1.ServiceTypeLoadBalancer
}

// withStoredStatus returns a shallow copy with the status that the API server will keep,
// which the request's own status says nothing about.
func (r Request) withStoredStatus() *corev1.Service {
	svc := new(*r.Service)
	svc.Status = corev1.ServiceStatus{}
	if !r.becomesLoadBalancer() {
		svc.Status = r.Old.Status
	}
	return svc
}
