package provider

import (
	"fmt"
	"maps"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// Intent is something that a user asks of a load balancer, whatever the cloud.
type Intent string

// The four intents, named as their annotations are.
const (
	IntentProxyProtocol Intent = "proxy-protocol"
	IntentClientIP      Intent = "preserve-client-ip"
	IntentIPPool        Intent = "ip-pool"
	IntentL4            Intent = "l4-mode"
)

var intentTopics = map[Intent]topic{
	IntentProxyProtocol: topicProxy,
	IntentClientIP:      topicClientIP,
	IntentIPPool:        topicPool | topicAddress,
	IntentL4:            topicL4,
}

// keepEquivalentValues leaves the Service's keys as they are when the intent is met already: "True" does not contradict "true".
func (e Edit) keepEquivalentValues(svc *corev1.Service, met bool) Edit {
	if met {
		e.Remove = nil
		maps.DeleteFunc(e.Set, func(name, value string) bool {
			current, ok := Setting(svc, name)
			return ok && current != value
		})
	}
	return e
}

// trafficPolicyFor is the edit that keeps or drops the client's address on a pass-through load balancer.
func trafficPolicyFor(preserve bool) Edit {
	if preserve {
		return setKey(FieldTrafficPolicy, string(corev1.ServiceExternalTrafficPolicyLocal))
	}
	return Edit{Remove: []string{FieldTrafficPolicy}}
}

// SendsProxy reports whether every TCP port has the given PROXY setting. ProxyOn is met by any version.
func (p *Provider) SendsProxy(svc *corev1.Service, want ProxyVersion) bool {
	r := p.Read(svc)
	if want == ProxyNone {
		return !r.AnyProxy()
	}
	return r.AnyProxy() && !slices.ContainsFunc(r.Ports, func(port Port) bool {
		return isTCP(&svc.Spec.Ports[port.Index]) && port.Proxy != want && (want != ProxyOn || !port.hasProxy())
	})
}

// WriteProxyProtocol sets the PROXY protocol on every port that can have it.
func (p *Provider) WriteProxyProtocol(svc *corev1.Service, version ProxyVersion) (Edit, error) {
	if p.vendor.writeProxy != nil {
		edit, err := p.vendor.writeProxy(p.view(svc), version)
		return edit.keepEquivalentValues(svc, p.SendsProxy(svc, version)), err
	}
	return Edit{}, p.errUnlessMet(version == ProxyNone && !p.Read(svc).AnyProxy(), IntentProxyProtocol)
}

// WriteClientIP lets the backend learn the client's address, or not. It never turns PROXY on, which the backend
// must expect, so apply WriteProxyProtocol's and WriteL4's edits first.
func (p *Provider) WriteClientIP(svc *corev1.Service, preserve bool) (Edit, error) {
	if p.vendor.writeClientIP != nil {
		return p.vendor.writeClientIP(p.view(svc), preserve)
	}
	if p.vendor.writeProxy != nil {
		return clientIPByHeader(p.view(svc), preserve)
	}
	return Edit{}, p.errUnlessMet(preserve == p.Read(svc).PreservesClientIP, IntentClientIP)
}

// clientIPByHeader serves a proxying load balancer, where only a PROXY or an HTTP header can carry the address.
func clientIPByHeader(s service, preserve bool) (Edit, error) {
	title := s.provider.vendor.title
	switch preserved := s.provider.Read(s.Service).PreservesClientIP; {
	case preserve && !preserved && s.provider.Read(s.Service).AnyProxy():
		return Edit{}, fmt.Errorf("%s passes on the client's address only in a header, and some ports get none; "+
			"move those to a Service of their own, or remove this annotation", title)
	case preserve && !preserved:
		return Edit{}, fmt.Errorf(`%s passes on the client's address only in a header, `+
			`which the backend must expect; set it up for the PROXY protocol and add lbshim.io/proxy-protocol: "true"`, title)
	case !preserve && preserved:
		return Edit{}, fmt.Errorf("%s passes on the client's address whenever the PROXY protocol or HTTP mode is on; "+
			"turn those off, or remove this annotation", title)
	}
	return Edit{}, nil
}

// WriteL4 makes the load balancer forward bytes as they are, or parse HTTP.
func (p *Provider) WriteL4(svc *corev1.Service, l4 bool) (Edit, error) {
	if p.vendor.writeL4 != nil {
		edit, err := p.vendor.writeL4(p.view(svc), l4)
		return edit.keepEquivalentValues(svc, l4 == p.Read(svc).L4()), err
	}
	return Edit{}, p.errUnlessMet(l4 == p.Read(svc).L4(), IntentL4)
}

// WritePool selects one of the provider's own pools.
func (p *Provider) WritePool(svc *corev1.Service, name string) (Edit, error) {
	if p.vendor.writePool != nil {
		return p.vendor.writePool(p.view(svc), name)
	}
	return Edit{}, p.errUnsupported(IntentIPPool)
}

// WriteAddress requests fixed addresses, at most one of each family.
func (p *Provider) WriteAddress(svc *corev1.Service, addresses ...netip.Addr) (Edit, error) {
	switch {
	case len(addresses) == 0:
		return Edit{}, nil
	case p.vendor.writeAddress != nil:
		return p.vendor.writeAddress(p.view(svc), addresses)
	case !p.readsSpecIP():
		return Edit{}, fmt.Errorf("%s takes no fixed address; use a pool that stands for annotations", p.vendor.title)
	case len(addresses) > 1:
		return Edit{}, fmt.Errorf("%s takes one fixed address, in %s; make the Service single-stack", p.vendor.title, FieldLoadBalancerIP)
	}
	return setKey(FieldLoadBalancerIP, addresses[0].String()), nil
}

// errUnlessMet is for an intent that the vendor has no setting for.
func (p *Provider) errUnlessMet(met bool, intent Intent) error {
	// Of a vendor that is left alone, only a pass-through load balancer is known to add nothing to the stream.
	if met && (p.vendor.leftAlone == "" || p.Read(&corev1.Service{}).Path == PathPassThrough) {
		return nil
	}
	return p.errUnsupported(intent)
}

func (p *Provider) errUnsupported(intent Intent) error {
	switch v := p.vendor; {
	case v.leftAlone != "":
		return fmt.Errorf("lbshim leaves %s alone (%s); %s", v.title, v.leftAlone, p.insteadOf(intent))
	case intent == IntentIPPool:
		return fmt.Errorf("%s has no pools of its own (%s); name a pool from lbshim's config", v.title, v.support[intent])
	default:
		return fmt.Errorf("%s cannot do this (%s); remove the annotation", v.title, v.support[intent])
	}
}

// Undo takes back the keys that lbshim wrote, and leaves those that someone has changed since.
// Where removing a key would not turn its feature off, the edit sets it to off.
func (p *Provider) Undo(svc *corev1.Service, written map[string]string) Edit {
	var edit Edit
	for _, name := range slices.Sorted(maps.Keys(written)) {
		if value, ok := Setting(svc, name); !ok || value != written[name] {
			continue
		}
		switch k := p.keys.find(name); {
		case AnnotationOf(name) != name && p.vendor.undoItem != nil && p.vendor.undoItem(p.view(svc), name) != "":
			edit = edit.with(name, p.vendor.undoItem(p.view(svc), name))
		case k != nil && k.undoKeeps && p.view(svc).built():
		case k != nil && k.undoTo != "":
			edit = edit.with(name, k.undoTo)
		default:
			edit.Remove = append(edit.Remove, name)
		}
	}
	return edit
}

// Obstacle names a setting with which the intent, as written on the Service, breaks the load balancer. It may be empty.
func (p *Provider) Obstacle(svc *corev1.Service, intent Intent) (key, why string) {
	if p.vendor.obstacle == nil {
		return "", ""
	}
	return p.vendor.obstacle(p.view(svc), intent)
}

// KeysFor returns the vendor keys and fields on the Service that set the intent, to any value.
func (p *Provider) KeysFor(svc *corev1.Service, intent Intent) []string {
	s := p.view(svc)
	var names []string
	for name := range svc.Annotations {
		if k := p.keys.find(name); k != nil && k.topic&intentTopics[intent] != 0 {
			names = append(names, name)
		}
	}
	if intent == IntentClientIP && s.local() {
		names = append(names, FieldTrafficPolicy)
	}
	if intent == IntentIPPool && s.specIP() != "" {
		names = append(names, FieldLoadBalancerIP)
	}
	if p.vendor.spellings != nil {
		names = append(names, p.vendor.spellings(s, intent)...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// alsoSetBy is a vendor's spellings where some keys set one intent whenever they are not empty.
func alsoSetBy(intent Intent, names ...string) func(service, Intent) []string {
	return func(s service, asked Intent) []string {
		if asked != intent {
			return nil
		}
		return s.appendNonEmpty(nil, names)
	}
}
