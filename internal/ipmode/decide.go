package ipmode

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lbshim/lbshim/internal/api"
	"github.com/lbshim/lbshim/internal/config"
	"github.com/lbshim/lbshim/internal/finding"
	"github.com/lbshim/lbshim/internal/provider"
)

const (
	proxy = corev1.LoadBalancerIPModeProxy
	vip   = corev1.LoadBalancerIPModeVIP
)

// Action is what lbshim does about a Service's ipMode.
type Action string

const (
	// Hold sets Proxy, unless the vendor has.
	Hold Action = "hold"
	// Keep goes on holding what is held, and takes nothing new.
	Keep Action = "keep"
	// Release removes our condition and leaves ipMode as it is.
	Release Action = "release"
	// Revert removes our condition and writes VIP over the Proxy that we held.
	Revert Action = "revert"
)

// Reason names the case that decided. For a trigger that is met, it is the config.Trigger.
type Reason string

// The reasons other than triggers.
const (
	ReasonNotLoadBalancer     Reason = "NotLoadBalancer"
	ReasonUnmappedClass       Reason = "UnmappedClass"
	ReasonIgnored             Reason = "Ignored"
	ReasonNotPatching         Reason = "NotPatching"
	ReasonPassThrough         Reason = "PassThrough"
	ReasonVendorAnnotation    Reason = "VendorAnnotation"
	ReasonAnnotation          Reason = "Annotation"
	ReasonBadAnnotation       Reason = "BadAnnotation"
	ReasonUnknownProvider     Reason = "UnknownProvider"
	ReasonLeftAlone           Reason = "LeftAlone"
	ReasonUnknownLoadBalancer Reason = "UnknownLoadBalancer"
	ReasonOtherImplementation Reason = "OtherImplementation"
	ReasonUnclaimed           Reason = "NotClaimedByCloud"
	ReasonTriggerLingers      Reason = "TriggerLingers"
	ReasonAwaitingSync        Reason = "AwaitingSync"
	ReasonWasPassThrough      Reason = "WasPassThrough"
	ReasonLastSyncFailed      Reason = "LastSyncFailed"
	ReasonNoTrigger           Reason = "NoTrigger"
	ReasonNotSynced           Reason = "NotSynced"
)

// WaitsForEvidence reports whether ipMode goes against the Service, because its load balancer may differ from it.
func (r Reason) WaitsForEvidence() bool {
	return r == ReasonAwaitingSync || r == ReasonTriggerLingers || r == ReasonWasPassThrough || r == ReasonLastSyncFailed
}

// Decision is an action and why.
type Decision struct {
	Action  Action
	Reason  Reason
	Message string

	// asked is the mode that the vendor's own annotation names.
	asked corev1.LoadBalancerIPMode
	// heldFor replaces Reason in the condition, which always names a trigger or the annotation.
	heldFor Reason
	// evidence is the condition to store. The zero value removes it.
	evidence metav1.Condition
}

// Unsure reports whether a setting could turn this decision into a better one.
func (d Decision) Unsure() bool {
	return slices.Contains([]Reason{
		ReasonBadAnnotation, ReasonUnknownProvider, ReasonUnknownLoadBalancer, ReasonOtherImplementation, ReasonUnclaimed,
		ReasonTriggerLingers, ReasonWasPassThrough, ReasonLastSyncFailed,
	}, d.Reason)
}

// NotSynced is the decision while the caches that a real one needs are still filling.
func NotSynced(svc *corev1.Service, sync Sync) Decision {
	s := newSubject(svc, provider.Selection{}, sync)
	s.waiting = true
	return s.withEvidence(Decision{Action: Keep, Reason: ReasonNotSynced, Message: "lbshim has not read the cluster yet"})
}

// Decide is what lbshim does under this config. With the zero Sync it goes by the Service alone.
func Decide(cfg *config.Config, svc *corev1.Service, sel provider.Selection, sync Sync) Decision {
	if cfg.IPMode.Action != config.ActionPatch {
		return Decision{Action: Release, Reason: ReasonNotPatching, Message: "ipMode.action is " + string(cfg.IPMode.Action)}
	}
	return Advise(cfg, svc, sel, sync)
}

// Advise is what lbshim would do if ipMode.action were patch.
func Advise(cfg *config.Config, svc *corev1.Service, sel provider.Selection, sync Sync) Decision {
	s := newSubject(svc, sel, sync)
	s.when = cfg.IPMode.When
	return s.withEvidence(s.decide())
}

// subject is one Service being decided on.
type subject struct {
	svc     *corev1.Service
	sel     provider.Selection
	sync    Sync
	when    []config.Trigger
	reading provider.Reading
	// seen starts as the stored evidence, and ends as the one to store.
	seen evidence
	// waiting is set while a sync would settle something.
	waiting bool
}

func newSubject(svc *corev1.Service, sel provider.Selection, sync Sync) *subject {
	s := &subject{svc: svc, sel: sel, sync: sync, seen: evidenceOf(svc)}
	if Current(svc) == vip {
		s.seen.Handover = s.seen.Handover.afterVIP()
	}
	if sel.Provider != nil {
		s.reading = sel.Provider.Read(svc)
	}
	return s
}

func (s *subject) withEvidence(decision Decision) Decision {
	if !s.waiting {
		s.seen.Awaiting, s.seen.Synced = "", ""
	}
	if MayHaveLoadBalancer(s.svc) {
		decision.evidence = s.seen.condition()
	}
	return decision
}

// decide takes the first case that matches.
func (s *subject) decide() Decision {
	override, overridden := s.svc.Annotations[api.AnnotationIPMode]
	switch {
	case s.svc.Spec.Type != corev1.ServiceTypeLoadBalancer:
		return Decision{Action: Release, Reason: ReasonNotLoadBalancer, Message: "the Service is not a LoadBalancer"}
	case s.sel.UnmappedClass:
		return unmappedClass(s.sel)
	case override == api.IPModeIgnore:
		return Decision{Action: Release, Reason: ReasonIgnored, Message: api.AnnotationIPMode + " is " + api.IPModeIgnore}
	}

	s.noteKind()
	if s.passesThrough() {
		s.seen.Triggers = nil
		return s.passThrough()
	}
	var sets triggerSets
	if override == string(vip) {
		s.seen.Triggers = nil
	} else if s.reading.Path == provider.PathProxying && !s.reading.ProxyOnRequest {
		sets = s.noteTriggers()
	}
	switch {
	case s.reading.AskedIPMode != "":
		return Decision{Action: Release, Reason: ReasonVendorAnnotation, Message: "the provider's own annotation sets ipMode",
			asked: s.reading.AskedIPMode}
	case s.reading.Path == provider.PathPassThrough && override != string(vip):
		return s.wasProxying()
	case overridden:
		return s.byOverride(override)
	case s.reading.Path == provider.PathUnknown:
		return unknown(s.sel, s.reading)
	case s.reading.ProxyOnRequest:
		return Decision{Action: Revert, Reason: ReasonNoTrigger,
			Message: "pods lose nothing by skipping this load balancer, so only " + api.AnnotationIPMode + " sets Proxy"}
	}
	return s.ifKindIsKnown(s.byTriggers(sets))
}

func unmappedClass(sel provider.Selection) Decision {
	if sel.Provider != nil {
		if why, leftAlone := sel.Provider.LeftAlone(); leftAlone {
			return Decision{Action: Release, Reason: ReasonLeftAlone, Message: why}
		}
	}
	return Decision{Action: Release, Reason: ReasonUnmappedClass,
		Message: "the loadBalancerClass has no provider; map it under classes in the config"}
}

func (s *subject) byOverride(override string) Decision {
	switch corev1.LoadBalancerIPMode(override) {
	case proxy:
		return s.ifServed(Decision{Action: Hold, Reason: ReasonAnnotation, Message: api.AnnotationIPMode + " is Proxy"})
	case vip:
		return Decision{Action: Revert, Reason: ReasonAnnotation, Message: api.AnnotationIPMode + " is VIP"}
	}
	return Decision{Action: Keep, Reason: ReasonBadAnnotation,
		Message: api.AnnotationIPMode + " is " + finding.Quote(override) + "; use Proxy, VIP or ignore"}
}

func unknown(sel provider.Selection, reading provider.Reading) Decision {
	if sel.Provider == nil {
		return Decision{Action: Keep, Reason: ReasonUnknownProvider,
			Message: "the nodes do not show one known provider; set provider in the config"}
	}
	if why, leftAlone := sel.Provider.LeftAlone(); leftAlone {
		return Decision{Action: Keep, Reason: ReasonLeftAlone, Message: why}
	}
	if reading.NeverIP {
		return Decision{Action: Keep, Reason: ReasonLeftAlone, Message: reading.Unsure}
	}
	return Decision{Action: Keep, Reason: ReasonUnknownLoadBalancer, Message: reading.Unsure}
}

// ifServed lets a Hold stand only where the provider is known to serve the Service.
// Nodes alone prove little: MetalLB on a cloud's nodes looks like that cloud.
func (s *subject) ifServed(hold Decision) Decision {
	if s.sel.Provider != nil && !s.sel.Guessed {
		return hold
	}
	if other, marked := provider.OtherImplementation(s.svc); marked {
		// Not Keep: if the mark is true, holding on is an outage. Not Revert: it may be a copied leftover.
		return Decision{Action: Release, Reason: ReasonOtherImplementation,
			Message: "the Service carries a mark of " + string(other) + "; set provider in the config"}
	}
	if !slices.Contains(s.svc.Finalizers, api.CleanupFinalizer) {
		return Decision{Action: Keep, Reason: ReasonUnclaimed,
			Message: "no cloud controller has put its finalizer on the Service; set provider in the config"}
	}
	return hold
}
