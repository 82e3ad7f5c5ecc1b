package provider

import (
	"net/netip"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/lbshim/lbshim/internal/finding"
)

// CodeSourceRanges marks a source filter that pods may not pass once they go through the load balancer.
const CodeSourceRanges finding.Code = "source-ranges-block-pods"

// clientFilter reports whether a load balancer lets all of these clients connect, on every port.
type clientFilter func(clients netip.Prefix) bool

func (admits clientFilter) isOpen() bool {
	return admits(netip.PrefixFrom(netip.IPv4Unspecified(), 0)) || admits(netip.PrefixFrom(netip.IPv6Unspecified(), 0))
}

// onlyFrom takes ranges and single addresses. Anything else admits nobody.
func onlyFrom(sources ...string) clientFilter {
	return func(clients netip.Prefix) bool {
		return slices.ContainsFunc(sources, func(source string) bool {
			source = strings.TrimSpace(source)
			allowed, err := netip.ParsePrefix(source)
			if address, ok := parseAddress(source); err != nil && ok {
				allowed = netip.PrefixFrom(address, address.BitLen())
			}
			return allowed.Bits() <= clients.Bits() && allowed.Contains(clients.Addr())
		})
	}
}

func onlyFromList(list string) clientFilter { return onlyFrom(strings.Split(list, ",")...) }

// standardRanges returns Kubernetes' own source ranges, joined by commas.
func (s service) standardRanges() (field, list string) {
	if len(s.Spec.LoadBalancerSourceRanges) > 0 {
		return fieldSourceRanges, strings.Join(s.Spec.LoadBalancerSourceRanges, ",")
	}
	return corev1.AnnotationLoadBalancerSourceRangesKey, s.Annotations[corev1.AnnotationLoadBalancerSourceRangesKey]
}

// sourceFilter returns the filter that the controller applies, or nil, and the setting that states it.
func (s service) sourceFilter() (field, value string, filter clientFilter) {
	if field, value = s.standardRanges(); value != "" && s.whyRangesAreUnused(field) == "" {
		return field, value, onlyFromList(value)
	}
	k := s.provider.keyAbout(topicSourceRanges)
	switch {
	case k == nil || s.get(k.name) == "" || k.readIf != nil && !k.readIf(s):
		return "", "", nil
	case k.filter != nil:
		return k.name, s.get(k.name), k.filter(s)
	}
	return k.name, s.get(k.name), onlyFromList(s.get(k.name))
}

// whyRangesAreUnused is empty when the load balancer enforces the standard ranges in this field.
func (s service) whyRangesAreUnused(field string) string {
	switch v := s.provider.vendor; {
	case v.ignoresSourceRanges:
		return "filter them in a firewall or in the backend"
	case v.ignoresRangesAnnotation && field != fieldSourceRanges:
		return "only " + fieldSourceRanges + " is read, so move them there"
	}
	return s.provider.Read(s.Service).cause.rangesUnused
}

func checkIgnoredRanges(s service, out *report) {
	if field, list := s.standardRanges(); list != "" && !onlyFromList(list).isOpen() {
		if why := s.whyRangesAreUnused(field); why != "" {
			out.warnf(codeNoEffect, field, "%s does not limit clients to %s, so anyone can connect through the load balancer; %s",
				s.provider.vendor.title, finding.Quote(list), why)
		}
	}
}

// LimitsClients reports whether the load balancer shuts some clients out by their address.
func (p *Provider) LimitsClients(svc *corev1.Service) bool {
	_, _, filter := p.view(svc).sourceFilter()
	return filter != nil && !filter.isOpen()
}

// CheckSourceRanges is for a Service whose pods go through the load balancer. It warns unless the nodes are known,
// and all are admitted.
func (p *Provider) CheckSourceRanges(svc *corev1.Service, nodes []*corev1.Node) []finding.Finding {
	if r := p.Read(svc); r.Path != PathProxying || r.HostnameOnly || p.vendor.admitsNodes || !p.LimitsClients(svc) {
		return nil
	}
	s := p.view(svc)
	field, value, admits := s.sourceFilter()
	sources := s.callersAmong(nodes)
	advice := "; make sure that this covers the cluster's outgoing addresses"
	if at := slices.IndexFunc(sources, func(a netip.Addr) bool { return !admits(netip.PrefixFrom(a, a.BitLen())) }); at >= 0 {
		advice = " and so not the node at " + sources[at].String() + "; add the cluster's outgoing addresses"
	} else if len(sources) > 0 {
		return nil
	}
	var out report
	out.warnf(CodeSourceRanges, field, "with ipMode Proxy, pods reach this Service through the load balancer, which admits only %s%s",
		finding.Quote(value), advice)
	return out.findings
}

// callersAmong returns, sorted, the addresses from which pods on these nodes call the load balancer.
// A public one sees a node's external address where there is one. A NAT gateway's address is not to be had.
func (s service) callersAmong(nodes []*corev1.Node) []netip.Addr {
	var balancer netip.Addr
	if s.live() {
		balancer, _ = parseAddress(s.Status.LoadBalancer.Ingress[0].IP)
	}
	kinds := []corev1.NodeAddressType{corev1.NodeExternalIP, corev1.NodeInternalIP}
	if balancer.IsPrivate() {
		slices.Reverse(kinds)
	}
	var callers []netip.Addr
	for _, node := range nodes {
		var own []netip.Addr
		for _, kind := range kinds {
			for _, entry := range node.Status.Addresses {
				if address, ok := parseAddress(entry.Address); ok && entry.Type == kind && address.Is6() == balancer.Is6() {
					own = append(own, address)
				}
			}
		}
		callers = append(callers, own[:min(1, len(own))]...)
	}
	slices.SortFunc(callers, netip.Addr.Compare)
	return callers
}
