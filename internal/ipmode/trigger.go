package ipmode

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/lbshim/lbshim/internal/api"
	"github.com/lbshim/lbshim/internal/config"
	"github.com/lbshim/lbshim/internal/provider"
)

type trigger struct {
	name    config.Trigger
	message string
	meets   func(provider.Port) bool
	// lingers reports whether a load balancer that once met the trigger still does, whatever the Service says.
	lingers func(*provider.Reading) bool
}

// The order picks the condition's reason when several apply.
var triggers = []trigger{
	{
		name:    config.TriggerProxyProtocol,
		message: "the load balancer adds a PROXY protocol header",
		meets:   func(port provider.Port) bool { return port.Proxy != provider.ProxyNone },
		lingers: func(reading *provider.Reading) bool { return reading.StickyProxy },
	},
	{
		name:    config.TriggerTLSTermination,
		message: "the load balancer terminates TLS",
		meets:   func(port provider.Port) bool { return port.TLS },
		lingers: func(reading *provider.Reading) bool { return reading.StickyListeners },
	},
	{
		name:    config.TriggerHTTP,
		message: "the load balancer proxies HTTP",
		meets:   func(port provider.Port) bool { return port.HTTP },
		lingers: func(reading *provider.Reading) bool { return reading.StickyListeners },
	},
	{
		name:    config.TriggerAlways,
		message: "the load balancer is a proxy and ipMode.when has Always",
		meets:   func(provider.Port) bool { return true },
		lingers: func(*provider.Reading) bool { return false },
	},
}

func byTriggers(when []config.Trigger, svc *corev1.Service, sel provider.Selection, reading provider.Reading) Decision {
	heldFor := HeldReason(svc)
	for _, t := range triggers {
		switch {
		case !slices.Contains(when, t.name):
		case slices.ContainsFunc(reading.Ports, t.meets):
			return ifServed(svc, sel, Decision{Action: Hold, Reason: Reason(t.name), Message: t.message})
		case heldFor == Reason(t.name) && t.lingers(&reading):
			// Ahead of the later triggers, since the condition's reason is the only record of this one.
			return Decision{Action: Keep, Reason: ReasonTriggerLingers, Message: "this provider ignores the edit, so " + t.message +
				" as before; turn it off explicitly, or set " + api.AnnotationIPMode + ": VIP"}
		}
	}
	message := "no port uses a feature that the config lists in ipMode.when"
	if slices.Contains(when, config.TriggerProxyProtocol) && slices.Contains(when, config.TriggerTLSTermination) {
		message = "no port uses the PROXY protocol or ends TLS at the load balancer, so pods need not go through it"
	}
	return Decision{Action: Revert, Reason: ReasonNoTrigger, Message: message}
}
