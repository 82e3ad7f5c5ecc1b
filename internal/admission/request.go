package admission

import (
	"maps"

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
	User            authenticationv1.UserInfo
	// ViaStatus is set for a write to services/status, which can change annotations too.
	ViaStatus bool
	// Peers are the provider's LoadBalancer Services, for a provider that needs them. They may include this one.
	Peers []*corev1.Service
}

// Skip reports that neither Mutate nor Validate has anything to do, which it can tell without the labels or the peers.
// That covers removing a finalizer and a cloud controller's own writes.
func Skip(cfg *config.Config, req Request) bool {
	switch {
	case !isLoadBalancer(req.Service):
		return true
	case req.becomesLoadBalancer():
		return false
	}
	return maps.Equal(req.Service.Annotations, req.Old.Annotations) && equality.Semantic.DeepEqual(&req.Service.Spec, &req.Old.Spec) ||
		req.isControllersOwnWrite(cfg)
}

func (r Request) scope(cfg *config.Config) policy.Scope {
	return policy.For(cfg, r.Service.Namespace, r.NamespaceLabels, r.User)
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
