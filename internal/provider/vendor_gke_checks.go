package provider

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/lbshim/lbshim/internal/finding"
)

func checkGKE(s service, _ Reading, out *report) {
	if s.class() == gkeStandaloneClass {
		if s.get(gkeOwnRules) == "" {
			out.errorf(codeMissingKey, gkeOwnRules, "the controller fails without it, as this class makes no forwarding rule; name yours")
		}
		return
	}
	warnIgnored(s, "outside the class "+gkeStandaloneClass+"; remove the key", out, gkeOwnRules)
	checkGKEType(s, out)
	checkGKEPorts(s, out)
	checkGKEAddress(s, out)
	checkGKENewerKeys(s, out)
	if gkeControllerOf(s) == gkeNewer && gkeIsExternal(s) {
		checkGKENewerExternal(s, out)
	}
	field, list := s.standardRanges()
	bothFamilies := strings.Contains(list, ".") && strings.Contains(list, ":")
	if gkeIsDualStack(s) && s.provider.LimitsClients(s.Service) && !bothFamilies {
		out.warnf(codeInvalidCombination, field,
			"%s has ranges of one IP family, and Google's firewall is then open to all of the other; "+
				"add a range of each", finding.Quote(list))
	}
}

func checkGKEType(s service, out *report) {
	checkNamesAgree(s, out, gkeTypeNames)
	if name := gkeTypeNames.inForce(s); gkeAsksInternal(s) && !gkeIsInternal(s) {
		out.errorf(codeInvalidCombination, name, "the class wins over %s, so the load balancer is public; use the class %s",
			finding.Quote(s.get(name)), gkeInternalClass)
	} else if name == gkeType && gkeIsExternal(s) && strings.EqualFold(s.get(gkeOldType), "Internal") && s.get(gkeType) == "" {
		out.errorf(codeInvalidCombination, gkeType, "even when empty this key wins over %s, so the load balancer is public; remove it",
			gkeOldType)
	}
	if gkeIsInternal(s) {
		warnIgnored(s, "on an internal load balancer; remove the key", out, gkeStrongAffinity, gkeCollection)
	} else {
		warnIgnored(s, "on a public load balancer; remove the key, or set "+gkeType+`: "Internal"`, out, gkeGlobalAccess, gkeInternalSubnet)
		checkGKEMeantInternal(s, out)
	}
}

// checkGKEMeantInternal finds the made-up keys that checkStrayKey lets pass, as Google's domains are not the load balancer's alone.
func checkGKEMeantInternal(s service, out *report) {
	for name, value := range s.Annotations {
		isGoogles := strings.HasPrefix(name, gkeDomain) || strings.HasPrefix(name, gkeOldDomain)
		if isGoogles && strings.Contains(name, "internal") && !looksOff(value) && !s.provider.HasKey(name) &&
			!slices.ContainsFunc(out.findings, func(f finding.Finding) bool { return f.Field == name }) {
			out.warnf(codeUnknownKey, name, `GKE does not read this key, so the load balancer is public; set %s: "Internal"`, gkeType)
		}
	}
}

func checkGKEPorts(s service, out *report) {
	older := gkeControllerOf(s) == gkeOlder
	if older {
		refusePorts(s, corev1.ProtocolSCTP, "remove the port", out)
	}
	for i := range s.Spec.Ports {
		switch port, first := &s.Spec.Ports[i], protocolOf(&s.Spec.Ports[0]); {
		case protocolOf(port) == first:
		case older:
			out.errorf(codeUnsupportedPort, portField(i, "protocol"),
				"the controller fails on %s port %d beside %s ports; give each protocol a Service of its own",
				finding.Plain(string(protocolOf(port))), port.Port, finding.Plain(string(first)))
		default:
			out.warnf(codeUnsupportedPort, portField(i, "protocol"),
				"%s port %d beside %s ports works only on a cluster with mixed-protocol load balancers; "+
					"elsewhere give each protocol a Service of its own",
				finding.Plain(string(protocolOf(port))), port.Port, finding.Plain(string(first)))
		}
	}
}

func checkGKEAddress(s service, out *report) {
	switch address, ok := parseAddress(s.specIP()); {
	case !ok:
	case s.get(gkeAddressNames) != "" && gkeControllerOf(s) == gkeNewer:
		out.notef(codeNoEffect, FieldLoadBalancerIP, "an IPv4 address that %s names wins over %s", gkeAddressNames,
			finding.Quote(s.specIP()))
	case !address.Is4():
		out.warnf(codeInvalidValue, FieldLoadBalancerIP, "GKE takes this field for an IPv4 address, which %s is not; "+
			"reserve it, and name it in %s", finding.Quote(s.specIP()), gkeAddressNames)
	case address.IsPrivate() && gkeIsExternal(s):
		out.errorf(codeInvalidCombination, FieldLoadBalancerIP,
			`the controller fails on %s, which is no public address; set %s: "Internal"`, finding.Quote(s.specIP()), gkeType)
	}
	const ingressAddress = "kubernetes.io/ingress.global-static-ip-name"
	if _, set := s.Annotations[ingressAddress]; set && s.specIP()+s.get(gkeAddressNames) == "" {
		out.warnf(codeNoEffect, ingressAddress,
			"only an Ingress reads this key, so the Service gets an ephemeral address; put a regional one in %s", FieldLoadBalancerIP)
	}
}

// checkGKENewerKeys reports the keys that the older controller ignores.
func checkGKENewerKeys(s service, out *report) {
	controller, class := gkeControllerOf(s), gkeExternalClass
	if gkeIsInternal(s) {
		class = gkeInternalClass
	}
	for _, name := range []string{gkeAddressNames, gkeSubnet, gkeWeighted, gkeStrongAffinity, gkeCollection} {
		switch value := s.get(name); {
		case looksOff(value):
		case controller == gkeOlder:
			out.warnf(codeNoEffect, name, "Google's older controller serves this Service and ignores %s; create it with the class %s",
				finding.Quote(value), class)
		case controller == gkeEither:
			out.notef(codeNoEffect, name,
				"%s is ignored on a cluster that gives this Service to Google's older controller; to be sure, create it with the class %s",
				finding.Quote(value), class)
		}
	}
	if !s.local() {
		warnIgnored(s, "with externalTrafficPolicy Cluster; use Local, or remove the key", out, gkeWeighted)
	}
}

func checkGKENewerExternal(s service, out *report) {
	if s.get(gkeStrongAffinity) == "enabled" && !gkeAllowsStrongAffinity(s) {
		out.errorf(codeInvalidCombination, gkeStrongAffinity,
			"the controller fails unless sessionAffinity is ClientIP, with a timeout from 60 to 57600 seconds; set that, or remove the key")
	}
	if s.get(gkeTier) == "Standard" && (gkeIsDualStack(s) || s.isIPv6Only()) {
		out.errorf(codeInvalidCombination, gkeTier, `the controller fails on IPv6 in the tier "Standard"; use "Premium"`)
	}
	if collection := s.get(gkeCollection); collection != "" && (s.get(gkeSubnet) != "" || !s.isIPv6Only()) {
		out.warnf(codeInvalidCombination, gkeCollection,
			"where the controller reads %s, it fails unless the Service is IPv6 only and names no subnet; change that, or remove the key",
			finding.Quote(collection))
	}
}

func gkeAllowsStrongAffinity(s service) bool {
	const least, most = 60, 16 * 60 * 60
	timeout := corev1.DefaultClientIPServiceAffinitySeconds
	if config := s.Spec.SessionAffinityConfig; config != nil && config.ClientIP != nil && config.ClientIP.TimeoutSeconds != nil {
		timeout = *config.ClientIP.TimeoutSeconds
	}
	return s.Spec.SessionAffinity == corev1.ServiceAffinityClientIP && least <= timeout && timeout <= most
}

func checkGKEChange(old, s service, out *report) {
	if gkeIsInternal(old) != gkeIsInternal(s) {
		was, name := gkeTypeNames.inForce(old), gkeTypeNames.inForce(s)
		if !s.has(name) {
			name = was
		}
		out.disruptive(name, old.get(was), s.get(name), "deletes the load balancer and makes another, with a new address")
		return
	}
	checkGKEAddressChange(old, s, out)
	if gkeIsInternal(s) {
		checkSubnetChange(gkeSubnetKey(s), old.get(gkeSubnetKey(old)), s.get(gkeSubnetKey(s)), out)
		return
	}
	if from, to := old.get(gkeTier), s.get(gkeTier); from != "Standard" && to == "Standard" || from == "Standard" && to == "Premium" {
		out.disruptive(gkeTier, from, to, "deletes the forwarding rule and the address of the other tier")
	}
	if s.get(gkeBackendService) == "enabled" && changed(old, s, gkeBackendService) && gkeControllerOf(old) != gkeNewer {
		out.warnf(codeChangeIgnored, gkeBackendService,
			"a load balancer with a target pool is not converted, and the controller removes this key again; "+
				"recreate the Service to apply it")
	}
}

func checkGKEAddressChange(old, s service, out *report) {
	was, names := trimmedItems(old.get(gkeAddressNames)), trimmedItems(s.get(gkeAddressNames))
	if gkeControllerOf(old) == gkeOlder {
		was, names = nil, nil
	}
	lacks := func(list []string) func(string) bool {
		return func(name string) bool { return !slices.Contains(list, name) }
	}
	address, pinned := parseAddress(s.specIP())
	switch adds := slices.ContainsFunc(names, lacks(was)); {
	case adds && slices.ContainsFunc(was, lacks(names)):
		out.disruptive(gkeAddressNames, old.get(gkeAddressNames), s.get(gkeAddressNames), "moves the Service to another address")
	case adds && len(was) == 0:
		out.mayMove(gkeAddressNames, s.get(gkeAddressNames))
	case len(names) > 0 || !pinned || old.holds(address) || s.specIP() == old.specIP() && len(was) == 0:
	case old.addressUnknown():
		out.mayMove(FieldLoadBalancerIP, s.specIP())
	default:
		out.disruptive(FieldLoadBalancerIP, old.specIP(), s.specIP(), "moves the Service to another address")
	}
}

// checkGKEPeers only warns, as neither controller checks this and it is left to Google's API.
func checkGKEPeers(s service, peers []service, out *report) {
	var rivals []service
	field, value := FieldLoadBalancerIP, s.specIP()
	if names := s.get(gkeAddressNames); names != "" {
		field, value = gkeAddressNames, names
		rivals = slices.DeleteFunc(slices.Clone(peers), func(peer service) bool { return peer.get(gkeAddressNames) != names })
	} else if address, ok := parseAddress(value); ok {
		rivals = rivalsFor(address, s, peers)
	}
	for _, peer := range rivals {
		if port, ok := commonPort(s, peer); ok && !s.live() {
			out.warnf(CodeAddressInUse, field,
				"another Service has or requests port %d on %s, and Google is likely to refuse a second rule for it; "+
					"use another port or address", port, finding.Quote(value))
		}
	}
}
