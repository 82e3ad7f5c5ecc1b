package ipmode

import (
	"encoding/json"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lbshim/lbshim/internal/api"
	"github.com/lbshim/lbshim/internal/config"
	"github.com/lbshim/lbshim/internal/provider"
)

// evidence is what lbshim has seen of a load balancer and the Service may no longer say.
// Later releases must read it: fields may be added, and none may change its meaning.
type evidence struct {
	// Kind is that of the load balancer at Addresses.
	Kind      kind     `json:"kind,omitempty"`
	Addresses []string `json:"addresses,omitempty"`
	// Triggers are those that the load balancer may still meet.
	Triggers []config.Trigger `json:"triggers,omitempty"`
	// Awaiting names what a successful sync would settle: the triggers that have gone, or the kind.
	Awaiting string `json:"awaiting,omitempty"`
	// Synced is a digest of the settings under which the controller last wrote VIP, while Awaiting.
	Synced   string        `json:"synced,omitempty"`
	Handover HandoverState `json:"handover,omitempty"`

	// since is when Awaiting last changed. It is zero until that has been stored.
	since time.Time
}

type kind string

const (
	kindProxying    kind = "Proxying"
	kindPassThrough kind = "PassThrough"
)

// evidenceOf is empty when the condition is absent or unreadable.
func evidenceOf(svc *corev1.Service) evidence {
	var e evidence
	condition := meta.FindStatusCondition(svc.Status.Conditions, api.ConditionEvidence)
	if condition == nil || json.Unmarshal([]byte(condition.Message), &e) != nil {
		return evidence{}
	}
	e.since = condition.LastTransitionTime.Time
	if e.Handover == HandoverAsked && condition.Reason == api.EvidenceWroteVIP {
		e.Handover = HandoverRefused
	}
	return e
}

// correctedByHoldPolicy reports whether the hold policy has turned a controller's VIP into Proxy, and said so.
func correctedByHoldPolicy(svc *corev1.Service) bool {
	condition := meta.FindStatusCondition(svc.Status.Conditions, api.ConditionEvidence)
	return condition != nil && condition.Reason == api.EvidenceWroteVIP
}

// condition is the zero value when there is nothing to record.
func (e evidence) condition() metav1.Condition {
	// Strings and lists of them always encode.
	text, _ := json.Marshal(e)
	if string(text) == "{}" {
		return metav1.Condition{}
	}
	reason := api.EvidenceRecorded
	if e.Awaiting != "" || e.Handover == HandoverAsked {
		reason = api.EvidenceAwaitingSync
	}
	return metav1.Condition{
		Type: api.ConditionEvidence, Status: metav1.ConditionTrue, Reason: reason, Message: string(text),
		LastTransitionTime: metav1.NewTime(e.since),
	}
}

// isAt reports whether Kind is about the Service's load balancer. One that shows only a hostname may be the same.
func (e evidence) isAt(svc *corev1.Service) bool {
	return !HasIP(svc) || slices.ContainsFunc(provider.StatusIPs(svc), func(ip string) bool { return slices.Contains(e.Addresses, ip) })
}
