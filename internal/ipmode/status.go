package ipmode

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/lbshim/lbshim/internal/api"
)

func conditionIndex(svc *corev1.Service, conditionType string) int {
	return slices.IndexFunc(svc.Status.Conditions, func(c metav1.Condition) bool { return c.Type == conditionType })
}

// HasCondition reports whether the Service carries the condition of ownership, even a stale one.
func HasCondition(svc *corev1.Service) bool {
	return conditionIndex(svc, api.ConditionIPModeManaged) >= 0
}

// HasAnyCondition reports whether lbshim has left anything in the Service's conditions.
func HasAnyCondition(svc *corev1.Service) bool {
	return HasCondition(svc) || conditionIndex(svc, api.ConditionEvidence) >= 0
}

// MayHaveLoadBalancer also holds before the first status, and after a change of type has emptied the status and
// until the cloud controller has deleted the load balancer.
func MayHaveLoadBalancer(svc *corev1.Service) bool {
	return len(svc.Status.LoadBalancer.Ingress) > 0 || slices.Contains(svc.Finalizers, api.CleanupFinalizer)
}

// Held reports whether lbshim holds the Service's ipMode.
// A condition that outlived the addresses, as through a change of type, holds nothing.
func Held(svc *corev1.Service) bool {
	at := conditionIndex(svc, api.ConditionIPModeManaged)
	return at >= 0 && svc.Status.Conditions[at].Status == metav1.ConditionTrue && HasIP(svc)
}

// HeldReason is why lbshim holds the Service, or empty.
func HeldReason(svc *corev1.Service) Reason {
	if !Held(svc) {
		return ""
	}
	return Reason(svc.Status.Conditions[conditionIndex(svc, api.ConditionIPModeManaged)].Reason)
}

// HasIP reports whether any status entry can carry an ipMode.
func HasIP(svc *corev1.Service) bool {
	return slices.ContainsFunc(svc.Status.LoadBalancer.Ingress, func(entry corev1.LoadBalancerIngress) bool { return entry.IP != "" })
}

// Dropped reports whether the Service came from an API server that does not keep ipMode.
// One that does fills the field in on every entry with an IP, on reads and before admission.
func Dropped(svc *corev1.Service) bool { return HasIP(svc) && !showsIPMode(svc) }

func showsIPMode(svc *corev1.Service) bool {
	return slices.ContainsFunc(svc.Status.LoadBalancer.Ingress, func(entry corev1.LoadBalancerIngress) bool { return entry.IPMode != nil })
}

// Current is Proxy when every entry with an IP is, VIP when any is not, and empty when there is none.
func Current(svc *corev1.Service) corev1.LoadBalancerIPMode {
	switch {
	case !HasIP(svc):
		return ""
	case len(entriesOtherThan(proxy, svc)) > 0:
		return vip
	}
	return proxy
}

func entriesOtherThan(mode corev1.LoadBalancerIPMode, svc *corev1.Service) []int {
	var indexes []int
	for i, entry := range svc.Status.LoadBalancer.Ingress {
		if entry.IP != "" && ptr.Deref(entry.IPMode, vip) != mode {
			indexes = append(indexes, i)
		}
	}
	return indexes
}
