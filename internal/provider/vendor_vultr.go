package provider

import (
	"cmp"
	"errors"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/lbshim/lbshim/internal/finding"
)

// Vultr is Vultr's load balancer.
const Vultr Name = "vultr"

const (
	vultrPrefix      = "service.beta.kubernetes.io/vultr-loadbalancer-"
	vultrProxy       = vultrPrefix + "proxy-protocol"
	vultrProtocol    = vultrPrefix + "protocol"
	vultrBackend     = vultrPrefix + "backend-protocol"
	vultrHTTPSPorts  = vultrPrefix + "https-ports"
	vultrPassThrough = vultrPrefix + "ssl-pass-through"
	vultrSSL         = vultrPrefix + "ssl"
	vultrAutoSSL     = vultrPrefix + "auto-ssl"
	vultrRedirect    = vultrPrefix + "ssl-redirect"
	vultrHostname    = vultrPrefix + "hostname"
	vultrID          = vultrPrefix + "id"
	vultrLabel       = vultrPrefix + "label"
	vultrCreate      = vultrPrefix + "create"
	vultrVPC         = vultrPrefix + "vpc"
	vultrOldVPC      = vultrPrefix + "private-network"
	vultrAlgorithm   = vultrPrefix + "algorithm"
	vultrSticky      = vultrPrefix + "sticky-session-enabled"
	vultrCookie      = vultrPrefix + "sticky-session-cookie-name"
	vultrCheckPort   = vultrPrefix + "healthcheck-port"
	vultrFirewall    = vultrPrefix + "firewall-rules"
	vultrFirewallMap = vultrPrefix + "firewall-rules-cm"
	vultrNodeCount   = vultrPrefix + "node-count"
	vultrTimeout     = vultrPrefix + "timeout"

	vultrUDPSince     = "v0.17.0"
	vultrSharingSince = "v0.18.0"
)

var (
	// The controller also takes capitals and underscores, unlike Kubernetes.
	vultrDNSName = regexp.MustCompile(`^(\w[\w-]{0,62}\.)*\w[\w-]{0,62}\.?$`)
	vultrName    = valueType{"a DNS name", func(v string) bool { return vultrDNSName.MatchString(v) && !ipAddress.accepts(v) }}
	vultrOdd     = valueType{"an odd number", func(v string) bool { n, err := strconv.Atoi(v); return err == nil && n%2 != 0 }}
	vultrRules   = valueType{`rules joined by ";", each a CIDR range or "cloudflare", a comma and a port`, validVultrRules}
	// checkVultr judges these: they are on unless "false".
	vultrSwitch = valueType{want: boolean.want}
)

var vultr = vendor{
	name: Vultr, title: "Vultr",
	source: "vultr/vultr-cloud-controller-manager", versionRead: "v0.18.0",
	rewritesIPModeSince: "v0.18.0",
	providerIDs:         []string{"vultr://"},
	prefixes:            []string{vultrPrefix},
	ignoresSourceRanges: true,
	keys: slices.Concat([]key{
		{name: vultrProxy, value: boolean, onBad: readAsOff, topic: topicProxy},
		{name: vultrProtocol, value: oneOf("tcp", "udp", "http", "https"), onBad: unchecked, topic: topicL4},
		{name: vultrBackend, value: oneOfAnyCase("tcp", "udp", "http", "https"), onBad: readAsDefault, since: "v0.7.0"},
		{name: vultrHTTPSPorts, value: listOf(integer), topic: topicL4},
		{name: vultrPassThrough, value: boolean, onBad: readAsOff, topic: topicL4},
		{name: vultrSSL, value: nonEmpty("the name of a Secret"), topic: topicCertificate},
		{name: vultrAutoSSL, value: nonEmpty("the name of a Secret"), topic: topicCertificate, since: "v0.15.0"},
		{name: vultrPrefix + "ssl-last-updated", value: text, writtenBack: true},
		{name: vultrRedirect, value: boolean, onBad: readAsOff, topic: topicRedirect},
		{name: vultrPrefix + "http2", value: boolean, onBad: readAsOff, since: "v0.14.0"},
		{name: vultrPrefix + "http3", value: boolean, onBad: readAsOff, since: "v0.14.0"},
		{name: vultrHostname, value: orEmpty(statusHostname), topic: topicHostname, since: "v0.13.1"},
		{name: vultrID, value: nonEmpty("an ID"), topic: topicAdoption, writtenBack: true, since: "v0.12.0"},
		// The label is also the hostname in the status, unless that has a key of its own.
		{name: vultrLabel, value: orEmpty(statusHostname), readIf: func(s service) bool { return s.get(vultrHostname) == "" },
			topic: topicAdoption, since: "v0.12.0"},
		{name: vultrCreate, value: vultrSwitch, since: "v0.12.0", choosesKind: true},
		{name: vultrVPC, value: vultrSwitch, since: "v0.6.0"},
		{name: vultrOldVPC, value: vultrSwitch, deprecated: "use " + vultrVPC, successor: vultrVPC, deprecatedSince: "v0.6.0"},
		{name: vultrAlgorithm, value: oneOf("roundrobin", "least_connections"), onBad: readAsDefault, topic: topicAlgorithm},
		{name: vultrSticky, value: oneOf("on", "off"), onBad: readAsOff, topic: topicStickiness},
		{name: vultrCookie, value: text},
		{name: vultrFirewall, value: orEmpty(vultrRules),
			readIf: func(s service) bool { return !s.has(vultrFirewallMap) }, filter: vultrFilter,
			topic: topicSourceRanges},
		{name: vultrFirewallMap, value: valueType{"the name of a ConfigMap",
			func(v string) bool { return strings.TrimSpace(v) != "" }}, since: "v0.18.0"},
		{name: vultrNodeCount, value: vultrOdd, topic: topicSize, since: "v0.10.0"},
		{name: vultrTimeout, value: integer, since: "v0.14.0"},
		{name: vultrPrefix + "healthcheck-protocol", value: orEmpty(oneOfAnyCase("tcp", "http", "udp"))},
		{name: vultrPrefix + "healthcheck-path", value: text},
	}, plainKeys(vultrPrefix+"healthcheck-", integer, "port", "check-interval", "response-timeout",
		"unhealthy-threshold", "healthy-threshold")),
	support: map[Intent]string{
		IntentProxyProtocol: "on all ports or none, with no choice of version",
		IntentClientIP:      "only through the PROXY protocol or HTTP mode",
		IntentIPPool:        "addresses cannot be chosen",
		IntentL4:            "TCP by default; one protocol covers all ports",
	},
	notes: []string{
		"Services with one label share a load balancer from " + vultrSharingSince +
			", and with it the PROXY setting. lbshim decides ipMode for each Service by its own keys, " +
			"and reports those that disagree.",
	},
	read: readVultr, check: checkVultr, checkChange: checkVultrChange, checkPeers: checkVultrPeers,
	writeProxy: writeVultrProxy, writeL4: writeVultrL4,
}

func validVultrRules(rules string) bool {
	return every(strings.Split(rules, ";"), func(rule string) bool {
		source, port, _ := strings.Cut(rule, ",")
		return (source == "cloudflare" || cidr.accepts(source)) && integer.accepts(port)
	})
}

// vultrFilter needs a rule for every port: each rule is for one.
func vultrFilter(s service) clientFilter {
	rules := strings.Split(s.get(vultrFirewall), ";")
	return func(clients netip.Prefix) bool {
		return !slices.ContainsFunc(s.Spec.Ports, func(port corev1.ServicePort) bool {
			return !slices.ContainsFunc(rules, func(rule string) bool {
				source, number, _ := strings.Cut(rule, ",")
				return listsPort(number, port.Port) && onlyFrom(source)(clients)
			})
		})
	}
}

// vultrMode returns the protocol of a port's rule, and the key that chose it. The port's own protocol plays no part.
func vultrMode(s service, port *corev1.ServicePort) (mode, from string) {
	switch listed := listsPort(s.get(vultrHTTPSPorts), port.Port); {
	case listed && s.isTrue(vultrPassThrough):
		return "tcp", vultrHTTPSPorts
	case listed:
		return "https", vultrHTTPSPorts
	}
	return strings.ToLower(s.get(vultrProtocol)), vultrProtocol
}

func vultrUnmanaged(s service) bool { return strings.EqualFold(s.get(vultrCreate), "false") }

func readVultr(s service) Reading {
	proxy, hostname := proxyIf(s.isTrue(vultrProxy), ProxyOn), s.get(vultrHostname)
	reencrypts := !strings.EqualFold(s.get(vultrBackend), "http")
	r := Reading{
		Path:         PathProxying,
		HostnameOnly: hostname != "" && vultrName.accepts(hostname),
		ClearsProxy:  true,
		// Under a label, the rules of an old protocol are never deleted.
		ClearsListeners: s.get(vultrLabel) == "" || !s.atLeast("v0.18.0"),
		cause:           cause{proxy: vultrProxy, http: vultrProtocol, hostname: vultrHostname, skipped: vultrUnmanaged(s)},
	}
	r.Ports = s.readPorts(func(port *corev1.ServicePort) (Port, bool) {
		mode, from := vultrMode(s, port)
		if mode == "https" && (r.cause.tls == "" || port.Port == 80) {
			r.cause.tls = from
		}
		return Port{Proxy: proxy, TLS: mode == "https", HTTP: mode == "https" || mode == "http", reencrypts: reencrypts}, true
	})
	r.PreservesClientIP = r.carriesClientIP()
	if vultrUnmanaged(s) {
		r.Path, r.Unsure = PathUnknown,
			vultrCreate+` is "false", so something else serves this Service; `+
				`give it a loadBalancerClass and map that under classes in the config`
	}
	return r
}

func checkVultr(s service, r Reading, out *report) {
	if vultrUnmanaged(s) {
		return
	}
	checkVultrPorts(s, out)
	checkVultrTLS(s, r, out)
	for _, name := range []string{vultrCreate, vultrVPC, vultrOldVPC} {
		if value := s.get(name); value != "" && looksOff(value) && !strings.EqualFold(value, "false") {
			out.errorf(codeIgnoredValue, name, `the controller silently takes %s for on; use "false"`, finding.Quote(value))
		}
	}
	if s.has(vultrVPC) && s.has(vultrOldVPC) {
		out.errorf(codeInvalidCombination, vultrOldVPC, "the controller fails when %s is set too; remove this key", vultrVPC)
	}
	if s.get(vultrSticky) == "on" && s.get(vultrCookie) == "" {
		out.errorf(codeMissingKey, vultrCookie, "the controller fails on sticky sessions without a cookie name; set this key")
	}
	if s.has(vultrFirewallMap) && s.get(vultrFirewall) != "" {
		out.warnf(codeNoEffect, vultrFirewall, "%s wins, so these rules are not applied; move them into the ConfigMap", vultrFirewallMap)
	}
}

func checkVultrPorts(s service, out *report) {
	for i := range s.Spec.Ports {
		port := &s.Spec.Ports[i]
		forwarded := corev1.ProtocolTCP
		mode, from := vultrMode(s, port)
		if mode == "udp" {
			forwarded = corev1.ProtocolUDP
		}
		checkTransport(port, forwarded, from,
			`this key, not the port, sets the protocol: give UDP ports a Service of their own with `+vultrProtocol+`: "udp"`,
			out)
	}
	if s.get(vultrProtocol) == "udp" && !s.atLeast(vultrUDPSince) {
		out.warnf(codeKeyTooNew, vultrProtocol,
			`the controller supports "udp" from %s; upgrade it or correct providerVersion`, vultrUDPSince)
	}
	if port, err := strconv.Atoi(s.get(vultrCheckPort)); err == nil && len(s.Spec.Ports) > 0 && port != int(s.Spec.Ports[0].Port) {
		out.errorf(codeInvalidValue, vultrCheckPort,
			"the controller fails on %d, as it takes only the Service's first port, %d; "+
				"remove the key to check the node port", port, s.Spec.Ports[0].Port)
	}
}

func checkVultrTLS(s service, r Reading, out *report) {
	if r.AnyTLS() && !s.has(vultrSSL) && !s.has(vultrAutoSSL) {
		out.warnf(codeMissingKey, vultrSSL,
			`the load balancer is to terminate TLS and is given no certificate; name a Secret here, `+
				`or list the ports in %s and set %s to "true"`, vultrHTTPSPorts, vultrPassThrough)
	}
	for _, name := range []string{vultrSSL, vultrAutoSSL} {
		// Under a label, the certificate may be there for another Service's port.
		if s.get(name) != "" && !r.AnyTLS() && s.get(vultrLabel) == "" {
			out.warnf(codeNoEffect, name,
				"no port terminates TLS, so the certificate is not used; list the port in %s without pass-through, "+
					"or remove this key", vultrHTTPSPorts)
		}
	}
	if s.isTrue(vultrRedirect) && !r.AnyTLS() {
		out.warnf(codeNoEffect, vultrRedirect,
			"the redirect needs a port where the load balancer terminates TLS, and there is none; redirect in the backend")
	}
	if s.isTrue(vultrPassThrough) && !s.has(vultrHTTPSPorts) && !r.L4() {
		out.warnf(codeNoEffect, vultrPassThrough, "this key covers only the ports in %s; list them there", vultrHTTPSPorts)
	}
	for _, port := range r.Ports {
		if target := s.Spec.Ports[port.Index].TargetPort.StrVal; port.TLS && port.reencrypts && target == "http" {
			out.warnf(codeInvalidCombination, vultrBackend,
				`the load balancer opens a new TLS connection to the target port "http" of port %d; `+
					`set this key to "http"`, s.Spec.Ports[port.Index].Port)
		}
	}
}

func checkVultrChange(old, s service, out *report) {
	id, label := s.get(vultrID), old.get(vultrLabel)
	switch {
	case id != "" && old.get(vultrID) != "" && changed(old, s, vultrID):
		out.disruptive(vultrID, old.get(vultrID), id, "points the Service at another load balancer, and leaves the old one behind")
	case id == "" && old.get(vultrID) != "" && label != "" && changed(old, s, vultrLabel):
		out.disruptive(vultrLabel, label, s.get(vultrLabel), "creates a new load balancer with another IP, as no ID leads to the old one")
	case vultrUnmanaged(s) && !vultrUnmanaged(old):
		out.warnf(codeRiskyChange, vultrCreate,
			"the load balancer stays, and later changes to the Service no longer reach it; delete the Service to remove it")
	}
	if readVultr(s).ClearsListeners {
		return
	}
	for i := range s.Spec.Ports {
		port := &s.Spec.Ports[i]
		was, wasFrom := vultrMode(old, port)
		mode, from := vultrMode(s, port)
		had := slices.ContainsFunc(old.Spec.Ports, func(p corev1.ServicePort) bool { return p.Port == port.Port })
		if was, mode = cmp.Or(was, "tcp"), cmp.Or(mode, "tcp"); had && was != mode {
			if wasFrom == vultrHTTPSPorts {
				from = wasFrom
			}
			out.warnf(codeChangeIgnored, from,
				"under a label the controller never deletes the %s rule of port %d, so %s cannot replace it; "+
					"delete that rule at Vultr", finding.Quote(was), port.Port, finding.Quote(mode))
		}
	}
}

// vultrShares reports whether the controller finds one load balancer for both Services: by ID, or else by label.
func vultrShares(a, b service) bool {
	if vultrUnmanaged(a) || vultrUnmanaged(b) {
		return false
	}
	if a.get(vultrID) != "" && b.get(vultrID) != "" {
		return a.get(vultrID) == b.get(vultrID)
	}
	return a.get(vultrLabel) != "" && a.get(vultrLabel) == b.get(vultrLabel)
}

func checkVultrPeers(s service, peers []service, out *report) {
	peers = slices.DeleteFunc(slices.Clone(peers), func(peer service) bool { return !vultrShares(s, peer) })
	if len(peers) == 0 {
		return
	}
	unlabelled := func(s service) bool { return s.get(vultrLabel) == "" }
	if !s.atLeast(vultrSharingSince) || unlabelled(s) || slices.ContainsFunc(peers, unlabelled) {
		out.errorf(codeSharedBalancer, vultrLabel,
			"another Service uses the same load balancer, and they replace each other's ports; "+
				"sharing needs the same label on both, and controller %s", vultrSharingSince)
		return
	}
	for _, peer := range peers {
		if port, ok := commonPort(s, peer); ok {
			out.errorf(codeSharedBalancer, vultrLabel,
				"another Service on the load balancer %s has port %d too, and they take it from each other; "+
					"use another port or label", finding.Quote(s.get(vultrLabel)), port)
			break
		}
	}
	if slices.ContainsFunc(peers, func(peer service) bool { return peer.isTrue(vultrProxy) != s.isTrue(vultrProxy) }) {
		// Services that share already can only be changed one after the other.
		out.addf(errorIf(!s.live()), codeSharedBalancer, vultrProxy,
			"another Service on this load balancer has the opposite setting, "+
				"and the one synced last decides for both; set the same value on each")
	}
	for _, name := range []string{vultrSSL, vultrRedirect, vultrAlgorithm, vultrSticky, vultrFirewall, vultrFirewallMap,
		vultrVPC, vultrNodeCount, vultrTimeout} {
		if slices.ContainsFunc(peers, func(peer service) bool { return changed(peer, s, name) }) {
			out.warnf(codeSharedBalancer, name,
				"another Service on this load balancer has another value, and the one synced last decides for both; "+
					"set the same value on each")
		}
	}
}

func writeVultrProxy(s service, version ProxyVersion) (Edit, error) {
	switch {
	case version == ProxyV1 || version == ProxyV2:
		return Edit{}, errors.New(`the PROXY protocol on Vultr has no choice of version; use "true"`)
	case version == ProxyOn && !s.onlyTCP():
		return Edit{}, errors.New("the PROXY protocol on Vultr covers every port, and is not known to work over UDP; " +
			"keep it to Services that have only TCP ports")
	}
	return setKey(vultrProxy, strconv.FormatBool(version == ProxyOn)), nil
}

func writeVultrL4(s service, l4 bool) (Edit, error) {
	switch onlyUDP := s.carries(corev1.ProtocolUDP) && !s.carries(corev1.ProtocolTCP); {
	case l4 && onlyUDP:
		return setKey(vultrProtocol, "udp"), nil
	case !s.onlyTCP():
		return Edit{}, errors.New("one protocol covers every port on Vultr; give UDP ports a Service of their own, in L4 mode")
	case l4 && s.isTrue(vultrPassThrough):
		return setKey(vultrProtocol, "tcp"), nil
	case l4:
		return setKey(vultrProtocol, "tcp").without(s, vultrHTTPSPorts), nil
	case !readVultr(s).L4():
		return Edit{}, nil
	case !slices.ContainsFunc(s.Spec.Ports, func(port corev1.ServicePort) bool { return !listsPort(s.get(vultrHTTPSPorts), port.Port) }):
		return Edit{}, errors.New("every port passes TLS through; remove " + vultrPassThrough + " first")
	}
	return setKey(vultrProtocol, "http"), nil
}
