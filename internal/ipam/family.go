package ipam

import (
	"context"
	"fmt"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/lbshim/lbshim/internal/config"
	"github.com/lbshim/lbshim/internal/provider"
)

// familiesFor returns the Service's families that the pool has, or the first of them if the provider takes one address.
// The API server fills in spec.ipFamilies, and cuts it down to the policy, only after mutating admission.
func (a *Allocator) familiesFor(ctx context.Context, req Request, pool config.Addresses) ([]corev1.IPFamily, error) {
	primary, err := a.firstFamily(ctx, req)
	if err != nil {
		return nil, err
	}
	families := []corev1.IPFamily{primary}
	if isDualStack(req) {
		families = append(families, otherFamily(primary))
	}
	families = slices.DeleteFunc(families, func(family corev1.IPFamily) bool { return !pool.Has(family) })
	if len(families) > 1 && !takesBothFamilies(req.Service, a.services.Select(req.Service).Provider) {
		return families[:1], nil
	}
	return families, nil
}

func (a *Allocator) firstFamily(ctx context.Context, req Request) (corev1.IPFamily, error) {
	if families := req.Service.Spec.IPFamilies; len(families) > 0 {
		return families[0], nil
	}
	if address, err := netip.ParseAddr(req.Service.Spec.ClusterIP); err == nil {
		return provider.FamilyOf(address), nil
	}
	if req.Old != nil && len(req.Old.Spec.IPFamilies) > 0 {
		return req.Old.Spec.IPFamilies[0], nil
	}
	return a.clusterFamily(ctx)
}

func isDualStack(req Request) bool {
	policy := req.Service.Spec.IPFamilyPolicy
	if req.Old != nil && (policy == nil || ptr.Equal(policy, req.Old.Spec.IPFamilyPolicy)) {
		// The stored policy stays. With PreferDualStack, one stored family means a single-stack cluster.
		return len(req.Old.Spec.IPFamilies) > 1 || len(req.Service.Spec.IPFamilies) > 1
	}
	return policy != nil && *policy != corev1.IPFamilyPolicySingleStack
}

func otherFamily(family corev1.IPFamily) corev1.IPFamily {
	if family == corev1.IPv4Protocol {
		return corev1.IPv6Protocol
	}
	return corev1.IPv4Protocol
}

func takesBothFamilies(svc *corev1.Service, selected *provider.Provider) bool {
	if selected == nil {
		return false
	}
	_, err := selected.WriteAddress(svc, netip.MustParseAddr("192.0.2.1"), netip.MustParseAddr("2001:db8::1"))
	return err == nil
}

// clusterFamily is the family of a Service that states none, which is that of the API server's own Service.
func (a *Allocator) clusterFamily(ctx context.Context) (corev1.IPFamily, error) {
	if family := a.primaryFamily.Load(); family != nil {
		return *family, nil
	}
	svc, err := a.client.CoreV1().Services(metav1.NamespaceDefault).Get(ctx, "kubernetes", metav1.GetOptions{})
	if err != nil {
		return "", fmt.Errorf("find the cluster's IP family: %w", err)
	}
	family := corev1.IPv4Protocol
	if len(svc.Spec.IPFamilies) > 0 {
		family = svc.Spec.IPFamilies[0]
	}
	a.primaryFamily.Store(&family)
	return family, nil
}
