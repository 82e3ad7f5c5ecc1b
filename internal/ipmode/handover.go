package ipmode

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/lbshim/lbshim/internal/api"
)

// HandoverState is how far `lbshim handover` has come with a Service.
type HandoverState string

const (
	// HandoverAsked makes the webhook and the hold policy record it when the controller writes VIP.
	HandoverAsked HandoverState = "Asked"
	// HandoverRefused says that it has.
	HandoverRefused HandoverState = "Refused"
	// HandoverDone says that it kept Proxy through its syncs, and has not written VIP since.
	HandoverDone HandoverState = "Done"
)

// Handover returns the Service's state, or empty.
func Handover(svc *corev1.Service) HandoverState { return evidenceOf(svc).Handover }

// PlanHandover is the change that sets the state.
func PlanHandover(svc *corev1.Service, state HandoverState) Change {
	seen := evidenceOf(svc)
	seen.Handover = state
	change := Change{target: svc}
	change.setEvidence(seen.condition())
	return change
}

// PlanHandedOver is the change that leaves the Proxy to the vendor.
func PlanHandedOver(svc *corev1.Service) Change {
	change := PlanHandover(svc, HandoverDone)
	change.removeCondition(api.ConditionIPModeManaged)
	return change
}

// afterVIP is the state once the status has VIP.
func (h HandoverState) afterVIP() HandoverState {
	if h == "" || h == HandoverDone {
		return ""
	}
	return HandoverRefused
}

// handsOver recognises PlanHandedOver's change in flight.
func handsOver(stored, incoming *corev1.Service) bool {
	return Handover(stored) == HandoverAsked && Handover(incoming) == HandoverDone && Current(incoming) == proxy
}
