package provider

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/lbshim/lbshim/internal/finding"
)

// Provider is one vendor's controller, at the version and with the defaults that the config gives.
type Provider struct {
	vendor *vendor
	// set knows the other vendors' keys.
	set *Set

	version  string
	release  release
	defaults map[string]string

	keys keyIndex
	// tooNew holds the keys that this version does not read yet.
	tooNew                    map[string]bool
	addressKeys, adoptionKeys []string
	spelling                  speller
}

func newProvider(v *vendor, set *Set, version string, defaults map[string]string) *Provider {
	p := &Provider{
		vendor: v, set: set, version: version, defaults: defaults,
		keys: indexKeys(v.keys), tooNew: map[string]bool{}, spelling: newSpeller(v),
	}
	p.release, _ = parseRelease(version)
	for i := range v.keys {
		k := &v.keys[i]
		if !p.atLeast(k.since) || slices.ContainsFunc(k.missingIn, p.is) {
			p.tooNew[k.name] = true
		}
		if k.topic&topicAddress != 0 {
			p.addressKeys = append(p.addressKeys, k.name)
		}
		if k.topic&topicAdoption != 0 {
			p.adoptionKeys = append(p.adoptionKeys, k.name)
		}
	}
	return p
}

// Name returns the provider's name in the config.
func (p *Provider) Name() Name { return p.vendor.name }

// LeftAlone says why lbshim neither patches nor checks this provider's Services.
func (p *Provider) LeftAlone() (reason string, ok bool) {
	return p.vendor.leftAlone, p.vendor.leftAlone != ""
}

// SetsIPModeSince returns the first version of the controller that sets ipMode by itself, if any does.
func (p *Provider) SetsIPModeSince() string { return p.vendor.nativeSince }

// RewritesIPMode reports whether each sync is known to overwrite an ipMode that the controller does not want.
func (p *Provider) RewritesIPMode() bool {
	return p.vendor.rewritesIPModeSince != "" && p.atLeast(p.vendor.rewritesIPModeSince)
}

// AppliesEveryEdit reports whether no setting ever lingers on a load balancer after a successful sync.
func (p *Provider) AppliesEveryEdit() bool { return p.vendor.appliesEveryEdit }

// ClassIsLate reports whether a new Service may get its class between two calls of lbshim's mutating webhook.
func (p *Provider) ClassIsLate() bool { return p.vendor.classIsLate }

// HasKey reports whether the annotation is in the provider's table.
func (p *Provider) HasKey(name string) bool { return p.keys.find(name) != nil }

// WritesBack reports whether the controller itself writes the key to Services.
func (p *Provider) WritesBack(name string) bool {
	k := p.keys.find(name)
	return k != nil && k.writtenBack
}

func (p *Provider) view(svc *corev1.Service) service { return service{svc, p} }

func (p *Provider) readsSpecIP() bool {
	return p.vendor.specIPSince != "" && p.atLeast(p.vendor.specIPSince)
}

// Read returns the load balancer that the controller builds for the Service.
func (p *Provider) Read(svc *corev1.Service) Reading {
	if p.vendor.read == nil {
		return Reading{Unsure: p.vendor.leftAlone}
	}
	s := p.view(svc)
	r := p.vendor.read(s)
	r.AdoptionKeys = s.appendNonEmpty(r.AdoptionKeys, p.adoptionKeys)
	r.AddressFields = s.appendNonEmpty(r.AddressFields, p.addressKeys)
	if ip := s.specIP(); ip != "" && !r.specIPOutranked {
		r.AddressFields = append(r.AddressFields, FieldLoadBalancerIP)
		r.Addresses = append(r.Addresses, parseAddresses(ip)...)
	}
	if p.vendor.appliesEveryEdit {
		r.ClearsProxy, r.ClearsListeners = true, true
	}
	return r
}

func (s service) appendNonEmpty(to, names []string) []string {
	for _, name := range names {
		if s.Annotations[name] != "" && !s.provider.tooNew[name] {
			to = append(to, name)
		}
	}
	return to
}

// Check returns what is wrong with the Service's keys, values and their combination, worst first.
func (p *Provider) Check(svc *corev1.Service) []finding.Finding {
	if p.vendor.leftAlone != "" {
		return nil
	}
	var out report
	s, r := p.view(svc), p.Read(svc)
	checkKeys(s, &out)
	checkHazards(s, r, &out)
	if p.vendor.check != nil {
		p.vendor.check(s, r, &out)
	}
	if r.cause.skipped {
		for i := range out.findings {
			out.findings[i].Severity = finding.Note
		}
	}
	return out.sorted()
}

// CheckChange returns what an update would break or fail to change. It finds nothing unless old has a load balancer.
func (p *Provider) CheckChange(old, svc *corev1.Service) []finding.Finding {
	before, after := p.view(old), p.view(svc)
	if p.vendor.leftAlone != "" || !before.live() {
		return nil
	}
	var out report
	for i := range p.vendor.keys {
		if k := &p.vendor.keys[i]; k.creationOnly && changed(before, after, k.name) && after.get(k.name) != "" &&
			(k.rereadIf == nil || !k.rereadIf(before, after)) {
			out.warnf(codeChangeIgnored, k.name,
				"only a new load balancer reads this key, so the live one does not change to %s; "+
					"recreate the Service to apply it",
				finding.Quote(after.get(k.name)))
		}
	}
	if p.vendor.checkChange != nil {
		p.vendor.checkChange(before, after, &out)
	}
	return out.sorted()
}

// NeedsPeers reports whether CheckPeers can find anything.
func (p *Provider) NeedsPeers() bool { return p.vendor.checkPeers != nil }

// CheckPeers returns the Service's conflicts with this provider's other LoadBalancer Services.
// Peers may hold the Service itself. No message names a Service of another namespace.
func (p *Provider) CheckPeers(svc *corev1.Service, peers []*corev1.Service) []finding.Finding {
	if !p.NeedsPeers() {
		return nil
	}
	others := make([]service, 0, len(peers))
	for _, peer := range peers {
		if peer.Namespace != svc.Namespace || peer.Name != svc.Name {
			others = append(others, p.view(peer))
		}
	}
	var out report
	p.vendor.checkPeers(p.view(svc), others, &out)
	return out.sorted()
}
