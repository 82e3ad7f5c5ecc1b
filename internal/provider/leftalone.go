package provider

import corev1 "k8s.io/api/core/v1"

// Unchecked says what Check cannot tell of the Service, if anything.
func (p *Provider) Unchecked(svc *corev1.Service) string {
	switch v := p.vendor; {
	case v.leftAlone != "":
		return "lbshim leaves " + v.title + " alone, so its keys are not checked"
	case v.unchecked != nil:
		return v.unchecked(p.view(svc))
	}
	return ""
}

// readPassThrough reads a vendor that is left alone and where even lbshim.io/ip-mode must not set Proxy.
func readPassThrough(s service) Reading {
	return Reading{Path: PathPassThrough, Unsure: s.provider.vendor.leftAlone, PreservesClientIP: s.local()}
}

// insteadOf advises the user of a vendor that is left alone. One that passes packets through has no key for the stream.
func (p *Provider) insteadOf(intent Intent) string {
	switch {
	case intent == IntentIPPool || p.Read(&corev1.Service{}).Path != PathPassThrough:
		return "use the vendor's own annotations or labels"
	case intent == IntentClientIP:
		return "set externalTrafficPolicy yourself"
	}
	return "remove the annotation"
}

// keysOn declares keys of a vendor that is left alone. Their values are never checked: the topic only finds
// their equivalent when they turn up on another cloud. Its other keys are known by their prefix.
func keysOn(about topic, prefix string, names ...string) []key {
	return keysLike(key{topic: about}, prefix, names...)
}
