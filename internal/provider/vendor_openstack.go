package provider

import (
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/lbshim/lbshim/internal/finding"
)

// OpenStack is Octavia, and the clouds built on it, such as OVHcloud.
const OpenStack Name = "openstack"

const (
	octaviaPrefix    = "loadbalancer.openstack.org/"
	octaviaProxy     = octaviaPrefix + "proxy-protocol"
	octaviaForwarded = octaviaPrefix + "x-forwarded-for"
	octaviaTLS       = octaviaPrefix + "default-tls-container-ref"
	octaviaClass     = octaviaPrefix + "class"
	octaviaHostname  = octaviaPrefix + "hostname"
	octaviaID        = octaviaPrefix + "load-balancer-id"
	octaviaPortID    = octaviaPrefix + "port-id"
	octaviaMonitor   = octaviaPrefix + "enable-health-monitor"
	octaviaKeepIP    = octaviaPrefix + "keep-floatingip"
	octaviaInternal  = "service.beta.kubernetes.io/openstack-internal-load-balancer"

	// Options of the controller's config that no annotation shows or overrides. Only providerDefaults can set them.
	octaviaDriverOption   = "lb-provider"
	octaviaInternalOption = "internal-lb"
	octaviaSuffixOption   = "enable-ingress-hostname"

	octaviaNativeSince   = "v1.30.0"
	octaviaVersionsSince = "v1.31.0"

	ovhPrefix    = "loadbalancer.ovhcloud.com/"
	ovhClass     = ovhPrefix + "class"
	ovhFlavor    = ovhPrefix + "flavor"
	ovhOldPrefix = "service.beta.kubernetes.io/ovh-loadbalancer-"
	ovhProxy     = ovhOldPrefix + "proxy-protocol"
	ovhBalance   = ovhOldPrefix + "balance"
	ovhSources   = ovhOldPrefix + "allowed-sources"
)

var (
	octaviaBool   = oneOf("true", "false")
	octaviaSubnet = valueType{`a glob, or "~" and a regular expression; a leading "!" negates`, func(v string) bool {
		pattern, isRegexp := strings.CutPrefix(strings.TrimPrefix(v, "!"), "~")
		return !isRegexp || parses(regexp.Compile)(pattern)
	}}
	// octaviaTLSRef holds for Barbican, the default store.
	octaviaTLSRef = valueType{"a URL that ends in containers/ID or secrets/ID",
		regexp.MustCompile(`^$|(^|/)(containers|secrets)/[^/]+$`).MatchString}
	// octaviaFloatingKeys choose the floating IP's range where the class does not.
	octaviaFloatingKeys = []string{octaviaPrefix + "floating-network-id", octaviaPrefix + "floating-subnet-id",
		octaviaPrefix + "floating-subnet", octaviaPrefix + "floating-subnet-tags"}
	octaviaTimeouts = []string{octaviaPrefix + "timeout-client-data", octaviaPrefix + "timeout-member-connect",
		octaviaPrefix + "timeout-member-data", octaviaPrefix + "timeout-tcp-inspect"}
)

var openstack = vendor{
	name: OpenStack, title: "OpenStack",
	source: "kubernetes/cloud-provider-openstack", versionRead: "v1.36.0",
	rewritesIPModeSince: "v1.29.0",
	nativeSince:         octaviaNativeSince, nativeWhen: "with the PROXY protocol, but not for TLS termination",
	providerIDs: []string{"openstack://"},
	prefixes:    []string{octaviaPrefix, ovhPrefix, ovhOldPrefix},
	specIPSince: always,
	keys: slices.Concat([]key{
		{name: octaviaProxy, value: oneOf("true", "v1", "v2", "false"), onBad: readAsOff, topic: topicProxy},
		{name: octaviaForwarded, value: octaviaBool, onBad: readAsOff, topic: topicClientIP | topicL4},
		{name: octaviaTLS, value: text, documented: octaviaTLSRef, topic: topicCertificate, since: "v1.21.0"},
		{name: octaviaClass, value: text, topic: topicPool, creationOnly: true,
			rereadIf: octaviaGoesPublic},
		{name: octaviaPrefix + "floating-network-id", value: text, topic: topicPool, creationOnly: true,
			rereadIf: octaviaGoesPublic},
		{name: octaviaPrefix + "floating-subnet-id", value: text, topic: topicPool, creationOnly: true,
			rereadIf: octaviaGoesPublic},
		{name: octaviaPrefix + "floating-subnet", value: octaviaSubnet, readIf: octaviaMatchesSubnet, topic: topicPool, creationOnly: true,
			rereadIf: octaviaGoesPublic},
		{name: octaviaPrefix + "floating-subnet-tags", value: text, topic: topicPool, creationOnly: true,
			rereadIf: octaviaGoesPublic, since: "v1.21.0"},
		{name: octaviaPortID, value: text, topic: topicPool, creationOnly: true},
		{name: octaviaPrefix + "subnet-id", value: text, creationOnly: true},
		{name: octaviaPrefix + "network-id", value: text, creationOnly: true},
		{name: octaviaPrefix + "member-subnet-id", value: text, since: "v1.25.0"},
		{name: octaviaPrefix + "flavor-id", value: text, topic: topicSize, creationOnly: true},
		{name: octaviaPrefix + "availability-zone", value: text, creationOnly: true},
		{name: octaviaInternal, value: octaviaBool, onBad: readAsOff, topic: topicInternal},
		{name: octaviaKeepIP, value: octaviaBool, onBad: readAsOff},
		{name: octaviaHostname, value: orEmpty(statusHostname), topic: topicHostname, since: "v1.25.0"},
		{name: octaviaID, value: text, topic: topicAdoption, writtenBack: true, since: "v1.23.0"},
		{name: octaviaPrefix + "load-balancer-address", value: text, writtenBack: true},
		{name: octaviaPrefix + "lb-method", value: orEmpty(oneOf("ROUND_ROBIN", "LEAST_CONNECTIONS", "SOURCE_IP",
			"SOURCE_IP_PORT")), onBad: unchecked, topic: topicAlgorithm, since: "v1.32.0"},
		{name: octaviaPrefix + "node-selector", value: text, topic: topicNodes, since: "v1.28.3",
			missingIn: []string{"v1.29.0", "v1.30.0"}},
		{name: octaviaPrefix + "health-monitor-max-retries-down", value: integer, onBad: readAsDefault,
			since: "v1.26.4", missingIn: []string{"v1.27.0", "v1.27.1", "v1.27.2", "v1.28.0"}},
		{name: octaviaMonitor, value: octaviaBool, onBad: readAsDefault},
		{name: ovhClass, value: oneOf("octavia", "iolb"), onBad: unchecked, choosesKind: true},
		{name: ovhFlavor, value: oneOf("small", "medium", "large", "xl"), onBad: unchecked},
		{name: ovhProxy, value: oneOf("v1", "v2", "v2-ssl", "v2-ssl-cn"), onBad: unchecked, topic: topicProxy},
		{name: ovhBalance, value: oneOf("first", "leastconn", "roundrobin", "source"), onBad: unchecked},
		{name: ovhSources, value: text},
	},
		keysLike(key{value: integer, onBad: readAsDefault}, octaviaPrefix, "connection-limit"),
		keysLike(key{value: integer, onBad: readAsDefault}, "", octaviaTimeouts...),
		keysLike(key{value: integer, onBad: readAsDefault, since: "v1.24.0"}, octaviaPrefix+"health-monitor-",
			"delay", "timeout", "max-retries"),
	),
	options: []key{
		{name: octaviaDriverOption, value: text, choosesKind: true},
		{name: octaviaInternalOption, value: oneOfAnyCase("true", "false")},
		{name: octaviaSuffixOption, value: oneOfAnyCase("true", "false")},
	},
	support: map[Intent]string{
		IntentProxyProtocol: "v1, or v2 from " + octaviaVersionsSince + ", on all ports or none; not with OVN",
		IntentClientIP:      "through the PROXY protocol or HTTP mode; with OVN, externalTrafficPolicy Local",
		IntentIPPool:        "a LoadBalancerClass section of the controller's config, or one fixed address",
		IntentL4:            "the port's own protocol by default; HTTP covers all ports",
	},
	notes: []string{
		"A Service does not show which Octavia provider serves it, and lbshim assumes Amphora, " +
			"as the controller does. With OVN, set `lb-provider: ovn` under `providerDefaults`: its load balancers " +
			"count as pass-through and never get `Proxy`.",
		"`providerDefaults` also takes the controller's options `internal-lb` and `enable-ingress-hostname`, " +
			"as `\"true\"`. Give its option `default-tls-container-ref` as `" + octaviaTLS +
			"`, and `create-monitor` as `" + octaviaMonitor + "`.",
		"The `ovh-loadbalancer-` keys count only with `" + ovhClass +
			": iolb`, on the Service or under `providerDefaults`. OVHcloud's keys come from its guides, " +
			"not from source, so they raise no errors.",
	},
	read: readOpenStack, check: checkOpenStack, checkChange: checkOpenStackChange, checkPeers: checkOpenStackPeers,
	writeProxy: writeOpenStackProxy, writeClientIP: writeOpenStackClientIP, writeL4: writeOpenStackL4, writePool: writeOpenStackPool,
	spellings: openStackSpellings,
}

func octaviaOptionOn(s service, option string) bool {
	return strings.EqualFold(s.provider.defaults[option], "true")
}

func octaviaIsInternal(s service) bool {
	return s.get(octaviaInternal) == "true" || octaviaOptionOn(s, octaviaInternalOption)
}

// octaviaGoesPublic is the one edit that gives a live load balancer the floating IP that it asks for.
func octaviaGoesPublic(old, s service) bool { return octaviaIsInternal(old) && !octaviaIsInternal(s) }

func octaviaIsOVN(s service) bool {
	return strings.EqualFold(s.provider.defaults[octaviaDriverOption], "ovn")
}

func octaviaMatchesSubnet(s service) bool {
	return !octaviaIsInternal(s) && s.get(octaviaClass) == "" && s.get(octaviaPrefix+"floating-subnet-id") == "" && s.specIP() == ""
}

func ovhIsOld(s service) bool { return s.get(ovhClass) == "iolb" }

// octaviaVersion returns the PROXY setting and its key. The controller's own key counts under any OVHcloud class,
// as only OVHcloud's build knows those.
func octaviaVersion(s service) (ProxyVersion, string) {
	switch old, value := s.get(ovhProxy), s.get(octaviaProxy); {
	case old == "v1" && ovhIsOld(s):
		return ProxyV1, ovhProxy
	case strings.HasPrefix(old, "v2") && ovhIsOld(s):
		return ProxyV2, ovhProxy
	case value == "true":
		return ProxyV1, octaviaProxy
	case (value == "v1" || value == "v2") && s.atLeast(octaviaVersionsSince):
		return ProxyVersion(value), octaviaProxy
	}
	return ProxyNone, octaviaProxy
}

func readOpenStack(s service) Reading {
	version, proxyKey := octaviaVersion(s)
	tls := s.get(octaviaTLS) != ""
	each := Port{Proxy: version, TLS: tls, HTTP: tls || s.get(octaviaForwarded) == "true"}
	r := Reading{
		Ports: s.readPorts(func(*corev1.ServicePort) (Port, bool) { return each, true }),
		// Pools are made anew for PROXY, but Octavia refuses the new listener that a change of protocol needs.
		ClearsProxy: !ovhIsOld(s),
		Pool:        octaviaPool(s),
		cause:       cause{proxy: proxyKey, tls: octaviaTLS, http: octaviaForwarded, udpProxyFails: proxyKey == octaviaProxy},
	}
	if s.get(octaviaHostname) != "" {
		r.HostnameOnly, r.cause.hostname = true, octaviaHostname
	} else {
		r.HostnameOnly = each.hasProxy() && octaviaOptionOn(s, octaviaSuffixOption)
	}
	r.AddressFields = s.appendNonEmpty(nil, []string{octaviaPortID})
	switch driver := strings.ToLower(s.provider.defaults[octaviaDriverOption]); driver {
	case "ovn":
		r.Path, r.PreservesClientIP, r.cause.toNodePorts = PathPassThrough, s.local(), true
	case "", "amphora", "amphorav2", "octavia", "f5":
		// TLS alone adds no X-Forwarded-For.
		r.Path, r.PreservesClientIP = PathProxying, each.hasProxy() || s.get(octaviaForwarded) == "true"
		r.NativeProxy = each.hasProxy() && proxyKey == octaviaProxy && !r.HostnameOnly && s.atLeast(octaviaNativeSince)
	default:
		r.Unsure = "lbshim does not know the Octavia provider " + finding.Quote(driver) +
			"; set lb-provider in providerDefaults to amphora if it proxies, or to ovn"
	}
	return r
}

// octaviaPool returns the class, unless the address may come from somewhere else.
func octaviaPool(s service) string {
	class := s.get(octaviaClass)
	if class == "" || octaviaIsInternal(s) ||
		slices.ContainsFunc(octaviaFloatingKeys, func(name string) bool { return s.Annotations[name] != "" }) {
		return ""
	}
	return class
}

func checkOpenStack(s service, r Reading, out *report) {
	if value := s.get(octaviaProxy); (value == "v1" || value == "v2") && !s.atLeast(octaviaVersionsSince) {
		out.errorf(codeIgnoredValue, octaviaProxy,
			`before %s the controller silently takes %s for off; use "true" for version 1, or upgrade it`,
			octaviaVersionsSince, finding.Quote(value))
	}
	if r.AnyProxy() && r.cause.proxy == octaviaProxy && s.get(octaviaForwarded) == "true" {
		out.errorf(codeInvalidCombination, octaviaForwarded, "the controller fails when %s is on too; keep one of the two", octaviaProxy)
	}
	checkOctaviaPorts(s, r, out)
	if octaviaIsOVN(s) {
		checkOctaviaOVN(s, r, out)
	}
	if monitor := s.get(octaviaMonitor); s.local() && monitor != "true" && !ovhIsOld(s) {
		// Many clouds turn monitors on in the controller's config.
		out.addf(warningIf(monitor == "false"), codeMissingKey, octaviaMonitor,
			`without a health monitor, externalTrafficPolicy Local sends clients to nodes that have no pod; `+
				`set this key to "true" unless the controller's create-monitor is on`)
	}
	if ovhIsOld(s) {
		return
	}
	for name, successor := range map[string]string{ovhProxy: octaviaProxy, ovhBalance: octaviaPrefix + "lb-method",
		ovhSources: fieldSourceRanges} {
		if _, ok := s.Annotations[name]; ok {
			out.warnf(codeNoEffect, name,
				`only OVHcloud's former load balancer reads this key; use %s, `+
					`or set %s to "iolb" if that is what serves the Service`, successor, ovhClass)
		}
	}
}

func checkOctaviaPorts(s service, r Reading, out *report) {
	for i := range s.Spec.Ports {
		const fix = "the key covers every port, so move that one to a Service of its own"
		switch port := &s.Spec.Ports[i]; {
		case r.AnyTLS():
			checkTransport(port, corev1.ProtocolTCP, octaviaTLS, fix, out)
		case r.AnyHTTP():
			checkTransport(port, corev1.ProtocolTCP, octaviaForwarded, fix, out)
		case r.AnyProxy() && r.cause.udpProxyFails && !isTCP(port):
			out.errorf(codeProxyOnUDP, octaviaProxy, "Octavia refuses the PROXY protocol on %s port %d; %s",
				finding.Plain(string(port.Protocol)), port.Port, fix)
		}
	}
}

func checkOctaviaOVN(s service, r Reading, out *report) {
	for name, on := range map[string]bool{r.cause.proxy: r.AnyProxy(), octaviaTLS: r.AnyTLS(),
		octaviaForwarded: s.get(octaviaForwarded) == "true"} {
		if on {
			out.errorf(codeInvalidCombination, name,
				"Octavia's OVN provider only forwards packets, and refuses what %s asks for; remove the key",
				finding.Quote(s.get(name)))
		}
	}
	for _, name := range append([]string{octaviaPrefix + "flavor-id", octaviaPrefix + "availability-zone"}, octaviaTimeouts...) {
		if s.Annotations[name] != "" {
			out.warnf(codeNoEffect, name, "the controller skips this key with Octavia's OVN provider; remove it")
		}
	}
}

func checkOpenStackChange(old, s service, out *report) {
	checkOctaviaListenerChange(old, s, out)
	if id := s.get(octaviaID); id != "" && old.get(octaviaID) != "" && changed(old, s, octaviaID) {
		out.disruptive(octaviaID, old.get(octaviaID), id, "moves the Service to another load balancer and its IP")
	}
	if octaviaIsInternal(s) && !octaviaIsInternal(old) {
		effect := "takes the floating IP away, and deletes it if the controller created it"
		if s.get(octaviaKeepIP) == "true" {
			effect = "takes the floating IP away"
		}
		out.disruptive(octaviaInternal, old.get(octaviaInternal), "true", effect)
	}
	if ip := s.specIP(); ip != "" && ip != old.specIP() && !s.holdsIP(ip) && !octaviaGoesPublic(old, s) {
		out.warnf(codeChangeIgnored, FieldLoadBalancerIP,
			"the live load balancer keeps its address and does not move to %s; recreate the Service to apply it",
			finding.Quote(ip))
	}
	for _, name := range []string{ovhClass, ovhFlavor} {
		if changed(old, s, name) {
			out.warnf(codeRiskyChange, name,
				"OVHcloud replaces the load balancer on a change from %s to %s, which can lose its IP; "+
					"keep the old value unless you are migrating",
				finding.Quote(old.get(name)), finding.Quote(s.get(name)))
		}
	}
}

func checkOctaviaListenerChange(old, s service, out *report) {
	before, after := readOpenStack(old), readOpenStack(s)
	if _, kept := commonPort(s, old); !kept {
		return
	}
	const stuck = "needs new listeners, which Octavia refuses while the old ones hold the ports, " +
		"so the load balancer is not updated until you delete those"
	switch was, is := before.Ports[0], after.Ports[0]; {
	case was.TLS != is.TLS:
		out.disruptive(octaviaTLS, old.get(octaviaTLS), s.get(octaviaTLS), stuck)
	case was.HTTP != is.HTTP:
		out.disruptive(octaviaForwarded, old.get(octaviaForwarded), s.get(octaviaForwarded), stuck)
	case was.Proxy != is.Proxy && !ovhIsOld(s):
		out.warnf(codeRiskyChange, octaviaProxy,
			"the change to %s recreates every pool, a short outage on the same IP; make it at a quiet time",
			finding.Quote(s.get(octaviaProxy)))
	}
}

func checkOpenStackPeers(s service, peers []service, out *report) {
	id := s.get(octaviaID)
	var strangers []service
	for _, peer := range peers {
		if id == "" || peer.get(octaviaID) != id {
			strangers = append(strangers, peer)
		} else if port, ok := commonPort(s, peer); ok {
			out.errorf(codeSharedBalancer, octaviaID,
				"another Service on this load balancer has port %d, so the controller fails; use another port", port)
			return
		}
	}
	if !s.live() && id != "" && len(strangers) < len(peers) && octaviaIsInternal(s) {
		out.errorf(codeSharedBalancer, octaviaID,
			"the controller fails on an internal Service that joins another's load balancer; remove the key")
	}
	if !s.live() && len(peers)-len(strangers) >= 2 {
		out.warnf(codeSharedBalancer, octaviaID,
			"two other Services name this load balancer, "+
				"and the controller fails on a third unless its max-shared-lb is raised; use another")
	}
	// Services that share by ID have one floating IP, and separate networks may use the same internal address.
	checkSoleHolder(s, strangers, FieldLoadBalancerIP, func(s service) string {
		if octaviaIsInternal(s) {
			return ""
		}
		return s.specIP()
	}, out)
}

func writeOpenStackProxy(s service, version ProxyVersion) (Edit, error) {
	r := readOpenStack(s)
	switch version = versionInUse(version, r, ProxyV1); {
	case version == ProxyNone && ovhIsOld(s):
		return setKey(octaviaProxy, "false").without(s, ovhProxy), nil
	case version == ProxyNone:
		return setKey(octaviaProxy, "false"), nil
	case octaviaIsOVN(s):
		return Edit{}, errors.New(`the OVN provider of Octavia has no PROXY protocol; use lbshim.io/preserve-client-ip: "true"`)
	case !s.onlyTCP():
		return Edit{}, errors.New("the PROXY protocol on OpenStack covers every port, " +
			"and Octavia has it only for TCP; move the other ports to a Service of their own")
	case ovhIsOld(s):
		return setKey(ovhProxy, string(version)), nil
	case s.get(octaviaForwarded) == "true":
		return Edit{}, errors.New("the controller fails on the PROXY protocol in HTTP mode; remove " +
			octaviaForwarded + " or this annotation")
	case version == ProxyV2 && !s.atLeast(octaviaVersionsSince):
		return Edit{}, errors.New("version 2 of the PROXY protocol needs controller " + octaviaVersionsSince + `; use "v1"`)
	case version == ProxyV2 || r.AnyProxy() && s.get(octaviaProxy) == "v1":
		return setKey(octaviaProxy, string(version)), nil
	}
	// Every version of the controller reads "true" as version 1.
	return setKey(octaviaProxy, "true"), nil
}

func writeOpenStackClientIP(s service, preserve bool) (Edit, error) {
	switch {
	case !octaviaIsOVN(s):
		return clientIPByHeader(s, preserve)
	case preserve:
		return trafficPolicyFor(true).with(octaviaMonitor, "true"), nil
	}
	return trafficPolicyFor(false), nil
}

func writeOpenStackL4(s service, l4 bool) (Edit, error) {
	switch r := readOpenStack(s); {
	case l4 && (r.AnyTLS() || s.provider.defaults[octaviaTLS] != ""):
		// Only an empty value cancels the certificate in the controller's config.
		return setKey(octaviaForwarded, "false").with(octaviaTLS, ""), nil
	case !l4 && r.AnyTLS():
		return Edit{}, nil
	case !l4 && (octaviaIsOVN(s) || ovhIsOld(s)):
		return Edit{}, errors.New("this kind of load balancer has no HTTP mode; remove the annotation")
	case !l4 && (r.AnyProxy() || !s.onlyTCP()):
		return Edit{}, errors.New("HTTP mode on OpenStack covers every port, " +
			"and suits neither the PROXY protocol nor UDP; remove those or this annotation")
	}
	return setKey(octaviaForwarded, strconv.FormatBool(!l4)), nil
}

func writeOpenStackPool(s service, name string) (Edit, error) {
	if octaviaIsInternal(s) {
		return Edit{}, errors.New("an OpenStack class chooses a floating IP, which an internal load balancer lacks; " +
			"name a pool from lbshim's config")
	}
	return setKey(octaviaClass, name).without(s, octaviaFloatingKeys...), nil
}

func openStackSpellings(s service, intent Intent) []string {
	if _, ok := s.Annotations[octaviaTLS]; ok && intent == IntentL4 {
		return []string{octaviaTLS}
	}
	return nil
}
