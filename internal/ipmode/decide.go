// Package ipmode decides a Service's status.loadBalancer.ingress[].ipMode, and works out the write that brings it about.
package ipmode

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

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

// Reason names the case that decided. For Hold it is a config.Trigger or ReasonAnnotation.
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
	ReasonNoTrigger           Reason = "NoTrigger"
	ReasonNotSynced           Reason = "NotSynced"
)

// Decision is an action and why.
type Decision struct {
	Action  Action
	Reason  Reason
	Message string
	// KnownPassThrough is set when the load balancer is pass-through by more than an assumed default.
	KnownPassThrough bool

	// asked is the mode that the vendor's own annotation names.
	asked corev1.LoadBalancerIPMode
}

// Unsure reports whether a setting could turn this decision into a better one.
func (d Decision) Unsure() bool {
	return slices.Contains([]Reason{
		ReasonBadAnnotation, ReasonUnknownProvider, ReasonUnknownLoadBalancer, ReasonOtherImplementation, ReasonUnclaimed, ReasonTriggerLingers,
	}, d.Reason)
}

// NotSynced is the decision while the caches that a real one needs are still filling.
func NotSynced() Decision {
	return Decision{Action: Keep, Reason: ReasonNotSynced, Message: "lbshim has not read the cluster yet"}
}

// KindChanged is the decision while a live pass-through load balancer has only just begun to read as a proxy.
func KindChanged() Decision {
	return Decision{Action: Keep, Reason: ReasonUnknownLoadBalancer,
		Message: "the load balancer passed packets through, and an edit rarely converts one; waiting for the cloud controller to correct the Service"}
}

// Decide is what lbshim does under this config.
func Decide(cfg *config.Config, svc *corev1.Service, sel provider.Selection) Decision {
	if cfg.IPMode.Action != config.ActionPatch {
		return Decision{Action: Release, Reason: ReasonNotPatching, Message: "ipMode.action is " + string(cfg.IPMode.Action)}
	}
	return Advise(cfg, svc, sel)
}

// Advise is what lbshim would do if ipMode.action were patch. The first case that matches wins.
func Advise(cfg *config.Config, svc *corev1.Service, sel provider.Selection) Decision {
	override, overridden := svc.Annotations[api.AnnotationIPMode]
	switch {
	case svc.Spec.Type != corev1.ServiceTypeLoadBalancer:
		return Decision{Action: Release, Reason: ReasonNotLoadBalancer, Message: "the Service is not a LoadBalancer"}
	case sel.UnmappedClass:
		return unmappedClass(sel)
	case override == api.IPModeIgnore:
		return Decision{Action: Release, Reason: ReasonIgnored, Message: api.AnnotationIPMode + " is " + api.IPModeIgnore}
	}

	var reading provider.Reading
	if sel.Provider != nil {
		reading = sel.Provider.Read(svc)
	}
	switch {
	case reading.Path == provider.PathPassThrough && reading.PathAssumed:
		return Decision{Action: Revert, Reason: ReasonPassThrough, Message: "the controller's default load balancer passes packets through, so Proxy would cut off outside traffic; " +
			"if this one is a proxy, state its type on the Service or set providerVersion"}
	case reading.Path == provider.PathPassThrough:
		return Decision{Action: Revert, Reason: ReasonPassThrough, Message: "the load balancer passes packets through, so Proxy would cut off outside traffic",
			KnownPassThrough: true}
	case reading.AskedIPMode != "":
		return Decision{Action: Release, Reason: ReasonVendorAnnotation, Message: "the provider's own annotation sets ipMode", asked: reading.AskedIPMode}
	case overridden:
		return byOverride(override, svc, sel)
	case reading.Path == provider.PathUnknown:
		return unknown(sel, reading)
	}
	return byTriggers(cfg.IPMode.When, svc, sel, reading)
}

func unmappedClass(sel provider.Selection) Decision {
	if sel.Provider != nil {
		if why, leftAlone := sel.Provider.LeftAlone(); leftAlone {
			return Decision{Action: Release, Reason: ReasonLeftAlone, Message: why}
		}
	}
	return Decision{Action: Release, Reason: ReasonUnmappedClass, Message: "the loadBalancerClass has no provider; map it under classes in the config"}
}

func byOverride(override string, svc *corev1.Service, sel provider.Selection) Decision {
	switch corev1.LoadBalancerIPMode(override) {
	case proxy:
		return ifServed(svc, sel, Decision{Action: Hold, Reason: ReasonAnnotation, Message: api.AnnotationIPMode + " is Proxy"})
	case vip:
		return Decision{Action: Revert, Reason: ReasonAnnotation, Message: api.AnnotationIPMode + " is VIP"}
	}
	return Decision{Action: Keep, Reason: ReasonBadAnnotation, Message: api.AnnotationIPMode + " is " + finding.Quote(override) + "; use Proxy, VIP or ignore"}
}

func unknown(sel provider.Selection, reading provider.Reading) Decision {
	if sel.Provider == nil {
		return Decision{Action: Keep, Reason: ReasonUnknownProvider, Message: "the nodes do not show one known provider; set provider in the config"}
	}
	if why, leftAlone := sel.Provider.LeftAlone(); leftAlone {
		return Decision{Action: Keep, Reason: ReasonLeftAlone, Message: why}
	}
	return Decision{Action: Keep, Reason: ReasonUnknownLoadBalancer, Message: reading.Unsure}
}

// ifServed lets a Hold stand only where the provider is known to serve the Service.
// Nodes alone prove little: MetalLB on a cloud's nodes looks like that cloud.
func ifServed(svc *corev1.Service, sel provider.Selection, hold Decision) Decision {
	if sel.Provider != nil && !sel.Guessed {
		return hold
	}
	if other, marked := provider.OtherImplementation(svc); marked {
		// Not Keep: if the mark is true, holding on is an outage. Not Revert: it may be a copied leftover.
		return Decision{Action: Release, Reason: ReasonOtherImplementation, Message: "the Service carries a mark of " + string(other) + "; set provider in the config"}
	}
	if !slices.Contains(svc.Finalizers, api.CleanupFinalizer) {
		return Decision{Action: Keep, Reason: ReasonUnclaimed, Message: "no cloud controller has put its finalizer on the Service; set provider in the config"}
	}
	return hold
}
