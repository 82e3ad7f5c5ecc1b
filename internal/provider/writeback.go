package provider

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// Readable reports whether lbshim can tell what load balancer the selected provider builds.
func (s Selection) Readable() bool { return s.Provider != nil && s.Provider.vendor.leftAlone == "" }

// MaySetSpecIP reports whether the selected controller could be the author of spec.loadBalancerIP.
func (s Selection) MaySetSpecIP() bool { return !s.Readable() || s.Provider.vendor.setsSpecIP }

// MayBeWrittenBack reports whether a cloud controller could be the author of a key. A vendor's key that no table
// lists may be a newer controller's, and of a controller that lbshim cannot read it knows no keys at all.
func (s *Set) MayBeWrittenBack(name string, serving Selection) bool {
	owner := serving.Provider
	if owner == nil || owner.keys.find(name) == nil {
		owner = s.owner(name)
	}
	if owner == nil {
		return !serving.Readable()
	}
	k := owner.keys.find(name)
	return k == nil || k.writtenBack || owner.vendor.leftAlone != ""
}

// IDKeys returns the keys on the Service by which the controller remembers its load balancer.
func (p *Provider) IDKeys(svc *corev1.Service) []string {
	return slices.DeleteFunc(p.view(svc).appendNonEmpty(nil, p.adoptionKeys), func(name string) bool { return !p.WritesBack(name) })
}

// KindKeys returns the settings on the Service by which the controller records the kind of its load balancer.
func (p *Provider) KindKeys(svc *corev1.Service) map[string]string {
	found := map[string]string{}
	for i := range p.vendor.keys {
		if k := &p.vendor.keys[i]; k.writtenBack && k.undoKeeps && svc.Annotations[k.name] != "" {
			found[k.name] = svc.Annotations[k.name]
		}
	}
	return found
}
