package provider

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/lbshim/lbshim/internal/finding"
)

const (
	codeHostnameLoop        finding.Code = "hostname-dns-loop"
	codeHostnamePassThrough finding.Code = "hostname-on-pass-through"
	codeVIPBypass           finding.Code = "vip-bypasses-load-balancer"
	codeTLSToTLSBackend     finding.Code = "plaintext-to-tls-backend"
	codeHTTPOnTLSPort       finding.Code = "http-on-tls-port"
	codeTLSOnHTTPPort       finding.Code = "tls-on-http-port"
	codeProxyOnUDP          finding.Code = "proxy-protocol-on-udp"
	codeAddressFamily       finding.Code = "address-family-mismatch"
	codeNoNodePort          finding.Code = "no-node-port"
	codeClientIPLost        finding.Code = "client-ip-not-preserved"
	codePrivateAddressInDNS finding.Code = "private-address-in-dns"
)

const externalDNSHostname = "external-dns.alpha.kubernetes.io/hostname"

// checkHazards finds the faults that follow from the load balancer that was read, whoever builds it.
func checkHazards(s service, r Reading, out *report) {
	checkHostname(s, r, out)
	checkIgnoredRanges(s, out)
	checkAskedVIP(s, r, out)
	checkSpecIP(s, out)
	checkFamilies(s, r, out)
	checkNodePorts(s, r, out)
	if r.Path == PathProxying && s.local() && !r.PreservesClientIP && !r.AnyProxy() && !r.AnyHTTP() {
		out.notef(codeClientIPLost, FieldTrafficPolicy,
			"this load balancer makes its own connections, so even with Local the backend sees its address and not the client's; "+
				"if you need the client's, use the PROXY protocol where there is one")
	}
	for _, port := range r.Ports {
		checkPort(s, r.cause, port, out)
	}
	if names := s.Annotations[externalDNSHostname]; names != "" && r.cause.privateAddress != "" && !r.HostnameOnly {
		out.warnf(codePrivateAddressInDNS, r.cause.privateAddress,
			`the status also lists the load balancer's private address, and external-dns publishes it for %s; `+
				`set this key to "true"`, finding.Quote(names))
	}
}

func checkAskedVIP(s service, r Reading, out *report) {
	if r.AskedIPMode != corev1.LoadBalancerIPModeVIP || r.HostnameOnly || !r.AnyProxy() && !r.AnyTLS() {
		return
	}
	name := s.provider.keyAbout(topicIPMode).name
	out.notef(codeVIPBypass, name,
		"with %s, pods skip the load balancer and its PROXY header or TLS termination, "+
			"so their connections to this address are likely to fail; remove the key unless that is meant",
		finding.Quote(s.get(name)))
}

func checkHostname(s service, r Reading, out *report) {
	name := r.cause.hostname
	if !r.HostnameOnly || name == "" {
		return
	}
	value := s.get(name)
	if r.Path == PathPassThrough && r.PathAssumed && s.built() {
		out.warnf(codeHostnamePassThrough, name,
			"%s takes the IP out of the status, which hangs outside traffic if this load balancer passes packets "+
				"through, as is assumed; state its real type, or set providerVersion if the controller is older",
			finding.Quote(value))
	} else if r.Path == PathPassThrough && !r.cause.toNodePorts {
		out.warnf(codeHostnamePassThrough, name,
			"%s takes the IP out of the status, and nodes need it there to accept this load balancer's packets, "+
				"so outside traffic is likely to hang; remove the key", finding.Quote(value))
	} else if r.AnyProxy() || r.AnyTLS() {
		out.notef(CodeHostnameWorkaround, name,
			"%s takes the IP out of the status so that pods go through the load balancer, "+
				"which ipMode Proxy does with the IP in place; remove the key unless something else needs it",
			finding.Quote(value))
	}
	for published := range strings.SplitSeq(s.Annotations[externalDNSHostname], ",") {
		if published != "" && strings.EqualFold(strings.Trim(published, " ."), strings.Trim(value, " .")) {
			out.warnf(codeHostnameLoop, name,
				"the status holds only %s, so external-dns can only point that name at itself; remove the key, "+
					"or give it a name that has its own address record", finding.Quote(value))
			return
		}
	}
}

func checkSpecIP(s service, out *report) {
	switch ip, p := s.Spec.LoadBalancerIP, s.provider; {
	case ip == "":
	case p.readsSpecIP() && !ipAddress.accepts(ip):
		out.errorf(codeInvalidValue, FieldLoadBalancerIP,
			"%s is not an IP address, so the Service gets none; correct or remove it", finding.Quote(ip))
	case !p.readsSpecIP() && p.vendor.source != "":
		fix := "remove it"
		if k := p.keyAbout(topicAddress); k != nil && k.topic&topicInternal == 0 {
			fix = "a fixed address goes in " + k.name
		}
		out.warnf(codeNoEffect, FieldLoadBalancerIP, "%s does not read this field, so %s is not requested; %s",
			p.vendor.title, finding.Quote(ip), fix)
	}
}

// checkFamilies finds nothing where a manifest leaves the families to the cluster.
func checkFamilies(s service, r Reading, out *report) {
	if len(r.Addresses) == 0 || len(r.AddressFields) == 0 {
		return
	}
	severity := errorIf(s.provider.vendor.strictFamilies)
	field := r.AddressFields[0]
	if k := s.provider.keys.find(field); k != nil && k.topic&topicInternal != 0 {
		// An address on a private network comes in addition to those that serve the Service's families.
		return
	}
	first := r.Addresses[0]
	switch policy, families := s.familyPolicy(), s.Spec.IPFamilies; {
	case policy == corev1.IPFamilyPolicyRequireDualStack && len(r.Addresses) == 1 && !s.provider.vendor.completesFamilies:
		out.addf(severity, codeAddressFamily, field,
			"the Service requires both IP families and requests only %s; request one address of each family, "+
				"or make it single-stack",
			finding.Plain(first.String()))
	case policy != corev1.IPFamilyPolicySingleStack:
	case slices.ContainsFunc(r.Addresses, func(other netip.Addr) bool { return other.Is4() != first.Is4() }):
		out.addf(severity, codeAddressFamily, field,
			"the Service is single-stack and requests both IP families in %s; request one address, "+
				"or set spec.ipFamilyPolicy",
			finding.Quote(s.get(field)))
	case len(families) > 0 && !slices.Contains(families, FamilyOf(first)):
		out.addf(severity, codeAddressFamily, field,
			"%s is an %s address, which spec.ipFamilies does not list; request one of the Service's family",
			finding.Plain(first.String()), FamilyOf(first))
	}
}

func checkNodePorts(s service, r Reading, out *report) {
	// A custom provider's load balancer may connect to pods.
	if r.Path != PathProxying || r.cause.toPods || s.provider.vendor.source == "" {
		return
	}
	for _, read := range r.Ports {
		if port := &s.Spec.Ports[read.Index]; s.lacksNodePort(port) {
			out.warnf(codeNoNodePort, "spec.allocateLoadBalancerNodePorts",
				"the load balancer connects to node ports, and port %d has none; remove this field, or set nodePort",
				port.Port)
		}
	}
}

// FamilyOf names an address's family as a Service does.
func FamilyOf(address netip.Addr) corev1.IPFamily {
	if address.Is4() {
		return corev1.IPv4Protocol
	}
	return corev1.IPv6Protocol
}

func checkPort(s service, why cause, read Port, out *report) {
	const httpPort, httpsPort = 80, 443
	port := &s.Spec.Ports[read.Index]
	field := func(name string) string { return cmp.Or(name, portField(read.Index, "port")) }
	if !isTCP(port) {
		if read.hasProxy() && !why.udpProxyFails {
			out.warnf(codeProxyOnUDP, field(why.proxy),
				"the PROXY protocol also covers %s port %d, where the load balancer is not known to support it; "+
					"move that port to a Service of its own",
				finding.Plain(string(port.Protocol)), port.Port)
		}
		return
	}
	if read.TLS && !read.reencrypts && namedLikeTLS(port.TargetPort.StrVal) {
		out.warnf(codeTLSToTLSBackend, portField(read.Index, "targetPort"),
			"the load balancer decrypts port %d and sends plain text to %s, which is named like a TLS port; "+
				"point targetPort at the backend's plain port",
			port.Port, finding.Quote(port.TargetPort.StrVal))
	}
	if read.TLS && port.Port == httpPort {
		out.warnf(codeTLSOnHTTPPort, field(why.tls),
			"the load balancer expects TLS on port 80 too, so plain HTTP clients fail there; "+
				"limit TLS to the ports that need it, or remove port 80")
	}
	if read.HTTP && !read.TLS && (port.Port == httpsPort || namedLikeTLS(port.Name)) {
		out.warnf(codeHTTPOnTLSPort, field(why.http),
			"the load balancer expects plain HTTP on port %d, so TLS clients fail there; forward that port as TCP, "+
				"or give it a certificate", port.Port)
	}
}

var tlsWords = oneOf("https", "tls", "ssl", "websecure")

func namedLikeTLS(name string) bool {
	return slices.ContainsFunc(strings.Split(name, "-"), tlsWords.accepts)
}
