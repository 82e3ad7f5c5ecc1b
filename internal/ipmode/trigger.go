package ipmode

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/lbshim/lbshim/internal/api"
	"github.com/lbshim/lbshim/internal/config"
	"github.com/lbshim/lbshim/internal/provider"
)

const orderVIP = "only once you know that it is off, set " + api.AnnotationIPMode + ": VIP"

// trigger is something that a load balancer does on a port.
type trigger struct {
	name  config.Trigger
	does  string
	meets func(provider.Port) bool
	// clears reports whether a successful sync stops a load balancer from meeting the trigger.
	clears func(*provider.Reading) bool
}

// The order picks the condition's reason when several apply.
var triggers = []trigger{
	{
		name:   config.TriggerProxyProtocol,
		does:   "adds a PROXY protocol header",
		meets:  func(port provider.Port) bool { return port.Proxy != provider.ProxyNone },
		clears: func(reading *provider.Reading) bool { return reading.ClearsProxy },
	},
	{
		name:   config.TriggerTLSTermination,
		does:   "terminates TLS",
		meets:  func(port provider.Port) bool { return port.TLS },
		clears: func(reading *provider.Reading) bool { return reading.ClearsListeners },
	},
	{
		name:   config.TriggerHTTP,
		does:   "proxies HTTP",
		meets:  func(port provider.Port) bool { return port.HTTP },
		clears: func(reading *provider.Reading) bool { return reading.ClearsListeners },
	},
}

// Triggers lists what the Service asks its load balancer to do, for Sync.EarlierTriggers.
func Triggers(svc *corev1.Service, sel provider.Selection) []config.Trigger {
	if sel.Provider == nil || svc.Spec.Type != corev1.ServiceTypeLoadBalancer {
		return nil
	}
	var names []config.Trigger
	reading := sel.Provider.Read(svc)
	for _, t := range triggers {
		if slices.ContainsFunc(reading.Ports, t.meets) {
			names = append(names, t.name)
		}
	}
	return names
}

// triggerSets are the triggers that a load balancer may meet: those that its Service asks for,
// and those that it once did, which either linger or go with the next successful sync.
type triggerSets struct{ asked, lingering, clearing []trigger }

// noteTriggers records the triggers that the load balancer may meet.
func (s *subject) noteTriggers() triggerSets {
	var sets triggerSets
	earlier := slices.Concat(s.seen.Triggers, s.sync.EarlierTriggers, []config.Trigger{config.Trigger(HeldReason(s.svc))})
	for _, t := range triggers {
		switch {
		case !slices.Contains(s.when, t.name):
		case slices.ContainsFunc(s.reading.Ports, t.meets):
			sets.asked = append(sets.asked, t)
		case !slices.Contains(earlier, t.name):
		case !t.clears(&s.reading):
			sets.lingering = append(sets.lingering, t)
		case t.name == config.TriggerProxyProtocol && s.sync.wroteVIP && !Held(s.svc):
			// The controller has taken back the Proxy that it set for PROXY, so it has synced this very edit.
		default:
			sets.clearing = append(sets.clearing, t)
		}
	}
	// Where one sync settles them all, the reason for holding is record enough while some trigger is asked for.
	if s.sel.Provider.AppliesEveryEdit() && len(sets.asked) > 0 && s.svc.Annotations[api.AnnotationIPMode] == "" {
		s.seen.Triggers = nil
		return sets
	}
	if len(sets.clearing) > 0 && s.proves(strings.Join(namesOf[string](sets.clearing), ",")) {
		sets.clearing = nil
	}
	s.seen.Triggers = namesOf[config.Trigger](slices.Concat(sets.asked, sets.lingering, sets.clearing))
	return sets
}

func namesOf[Name ~string](list []trigger) []Name {
	var names []Name
	for _, t := range list {
		names = append(names, Name(t.name))
	}
	return names
}

func (s *subject) byTriggers(sets triggerSets) Decision {
	switch {
	case len(sets.asked) > 0:
		return s.ifServed(Decision{Action: Hold, Reason: Reason(sets.asked[0].name), Message: "the load balancer " + sets.asked[0].does})
	case slices.Contains(s.when, config.TriggerAlways) && len(s.reading.Ports) > 0 && !s.reading.RefusesOwnBackends:
		return s.ifServed(Decision{Action: Hold, Reason: Reason(config.TriggerAlways),
			Message: "the load balancer is a proxy and ipMode.when has Always"})
	case len(sets.lingering) > 0:
		return s.holdOn(sets.lingering[0], ReasonTriggerLingers,
			", as this provider is not known to apply such an edit; turn it off explicitly where that can be done; "+orderVIP)
	case len(sets.clearing) > 0:
		return s.holdOn(sets.clearing[0], ReasonAwaitingSync,
			", as no successful sync has been seen since the edit; fix what the Service's Events report, "+
				"or change any annotation to start a sync; "+orderVIP)
	}
	message := "no port uses a feature that the config lists in ipMode.when"
	if slices.Contains(s.when, config.TriggerProxyProtocol) && slices.Contains(s.when, config.TriggerTLSTermination) {
		message = "no port uses the PROXY protocol or ends TLS at the load balancer, so pods need not go through it"
	}
	return Decision{Action: Revert, Reason: ReasonNoTrigger, Message: message}
}

// holdOn is for a trigger that has gone from the Service. It also takes a Proxy that the vendor gives up too soon.
func (s *subject) holdOn(gone trigger, reason Reason, why string) Decision {
	decision := Decision{Action: Keep, Reason: reason, heldFor: Reason(gone.name),
		Message: "the load balancer probably still " + gone.does + why}
	if Held(s.svc) {
		return decision
	}
	decision.Action = Hold
	return s.ifServed(decision)
}
