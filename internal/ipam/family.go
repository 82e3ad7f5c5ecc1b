package ipam

import (
	"context"
	"fmt"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lbshim/lbshim/internal/config"
)

// familiesFor returns the Service's families that the pool has, or the first of them if the provider takes one address.
func (a *Allocator) familiesFor(ctx context.Context, req Request, addresses config.Addresses) ([]corev1.IPFamily, error) {
	families := statedFamilies(req)
	if len(families) == 0 {
		primary, err := a.clusterFamily(ctx)
		if err != nil {
			return nil, err
		}
		families = []corev1.IPFamily{primary}
	}
	if len(families) == 1 && gainsSecondFamily(req) {
		families = append(families, otherFamily(families[0]))
	}
	families = slices.DeleteFunc(families, func(family corev1.IPFamily) bool { return !addresses.Has(family) })
	if len(families) > 1 && !a.takesBothFamilies(req.Service) {
		return families[:1], nil
	}
	return families, nil
}

// statedFamilies may be empty: the API server fills in spec.ipFamilies only after mutating admission.
func statedFamilies(req Request) []corev1.IPFamily {
	if families := req.Service.Spec.IPFamilies; len(families) > 0 {
		// The API server has not validated the list yet.
		return slices.Compact(slices.Clone(families[:min(len(families), 2)]))
	}
	if address, err := netip.ParseAddr(req.Service.Spec.ClusterIP); err == nil {
		return []corev1.IPFamily{config.FamilyOf(address)}
	}
	if req.Old != nil {
		return slices.Clone(req.Old.Spec.IPFamilies)
	}
	return nil
}

func gainsSecondFamily(req Request) bool {
	policy := req.Service.Spec.IPFamilyPolicy
	if policy == nil || *policy == corev1.IPFamilyPolicySingleStack {
		return false
	}
	// A stored Service that prefers two families and has one is on a single-stack cluster.
	return req.Old == nil || req.Old.Spec.IPFamilyPolicy == nil || *req.Old.Spec.IPFamilyPolicy != *policy
}

func otherFamily(family corev1.IPFamily) corev1.IPFamily {
	if family == corev1.IPv4Protocol {
		return corev1.IPv6Protocol
	}
	return corev1.IPv4Protocol
}

func (a *Allocator) takesBothFamilies(svc *corev1.Service) bool {
	selected := a.services.Select(svc).Provider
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
