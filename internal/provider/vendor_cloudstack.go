package provider

import (
	"errors"
	"strconv"

	corev1 "k8s.io/api/core/v1"

	"github.com/lbshim/lbshim/internal/finding"
)

// CloudStack is Apache CloudStack's load balancer rules.
const CloudStack Name = "cloudstack"

const (
	cloudstackPrefix   = "service.beta.kubernetes.io/cloudstack-load-balancer-"
	cloudstackProxy    = cloudstackPrefix + "proxy-protocol"
	cloudstackHostname = cloudstackPrefix + "hostname"
	cloudstackSources  = cloudstackPrefix + "source-cidrs"
)

var cloudstack = vendor{
	name: CloudStack, title: "Apache CloudStack",
	source: "apache/cloudstack-kubernetes-provider", versionRead: "v1.2.0",
	// Before v1.2.0 the providerID is the bare word, with no scheme.
	providerIDs:             []string{"external-cloudstack", "cloudstack://"},
	prefixes:                []string{cloudstackPrefix},
	specIPSince:             always,
	ignoresRangesAnnotation: true,
	keys: []key{
		{name: cloudstackProxy, value: oneOf("true", "false"), onBad: readAsOff, topic: topicProxy},
		{name: cloudstackHostname, value: orEmpty(statusHostname), topic: topicHostname, since: "v1.1.0"},
		{name: cloudstackSources, value: valueType{"CIDR ranges joined by commas",
			orEmpty(listOf(trimmed(cidr))).valid}, topic: topicSourceRanges, since: "v1.2.0"},
		{name: cloudstackPrefix + "ip-associated-by-controller", value: oneOf("true", "false"), onBad: readAsDefault,
			writtenBack: true, since: "v1.2.0"},
	},
	support: map[Intent]string{
		IntentProxyProtocol: "v1, on all TCP ports or none",
		IntentClientIP:      "only through the PROXY protocol",
		IntentIPPool:        "one public address can be requested",
		IntentL4:            "always TCP or UDP",
	},
	notes: []string{"The PROXY version is that of CloudStack's virtual router. A network offering with another appliance may differ."},
	read:  readCloudStack, check: checkCloudStack, checkChange: checkCloudStackChange, checkPeers: checkCloudStackPeers,
	writeProxy: writeCloudStackProxy,
}

func readCloudStack(s service) Reading {
	proxy := s.get(cloudstackProxy) == "true"
	r := Reading{
		Path: PathProxying,
		Ports: s.readPorts(func(port *corev1.ServicePort) (Port, bool) {
			return Port{Proxy: proxyIf(proxy && isTCP(port), ProxyV1)}, true
		}),
		HostnameOnly: s.get(cloudstackHostname) != "",
		cause:        cause{proxy: cloudstackProxy, hostname: cloudstackHostname},
	}
	r.PreservesClientIP = r.carriesClientIP()
	return r
}

func checkCloudStack(s service, r Reading, out *report) {
	refusePorts(s, corev1.ProtocolSCTP, "remove the port", out)
	if s.get(cloudstackProxy) == "true" && !r.AnyProxy() {
		out.warnf(codeNoEffect, cloudstackProxy, "only TCP ports get the PROXY protocol, and this Service has none; remove the key")
	}
}

func checkCloudStackChange(old, s service, out *report) {
	if _, kept := commonPort(s, old); kept && old.carries(corev1.ProtocolTCP) && s.carries(corev1.ProtocolTCP) &&
		readCloudStack(old).AnyProxy() != readCloudStack(s).AnyProxy() {
		out.disruptive(cloudstackProxy, old.get(cloudstackProxy), s.get(cloudstackProxy),
			"replaces each TCP rule: CloudStack either refuses the overlap, "+
				"or the port's firewall rule goes with the old one until the next sync")
	}
	switch from, to := old.specIP(), s.specIP(); {
	case from == to || s.holdsIP(to):
	case s.holdsIP(from):
		out.disruptive(FieldLoadBalancerIP, from, to,
			"does not move the load balancer, and makes the controller release the old address when the Service is deleted")
	case to != "":
		out.warnf(codeChangeIgnored, FieldLoadBalancerIP,
			"the live load balancer keeps its address and does not move to %s; recreate the Service to apply it",
			finding.Quote(to))
	}
	if changed(old, s, cloudstackSources) {
		out.warnf(codeRiskyChange, cloudstackSources,
			"before CloudStack 4.22 the change to %s recreates each rule, which drops connections; "+
				"make it at a quiet time", finding.Quote(s.get(cloudstackSources)))
	}
}

func checkCloudStackPeers(s service, peers []service, out *report) {
	ip := s.specIP()
	for _, peer := range peers {
		if !hasPriorClaim(peer, s, ip) {
			continue
		}
		if port, ok := commonPort(s, peer); ok {
			out.errorf(CodeAddressInUse, FieldLoadBalancerIP,
				"another Service has port %d on %s, so this one gets no rule for it; choose another address or port",
				port, finding.Quote(ip))
			return
		}
	}
}

func writeCloudStackProxy(s service, version ProxyVersion) (Edit, error) {
	switch {
	case version == ProxyV2:
		return Edit{}, errors.New(`the PROXY protocol on CloudStack is always version 1; use "true"`)
	case version != ProxyNone && !s.carries(corev1.ProtocolTCP):
		return Edit{}, errors.New("only TCP ports get the PROXY protocol on CloudStack, and this Service has none; remove the annotation")
	}
	return setKey(cloudstackProxy, strconv.FormatBool(version != ProxyNone)), nil
}
