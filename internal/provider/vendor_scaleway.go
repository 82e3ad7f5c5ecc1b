package provider

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/lbshim/lbshim/internal/finding"
)

// Scaleway is Scaleway's load balancer.
const Scaleway Name = "scaleway"

const (
	scwPrefix           = "service.beta.kubernetes.io/scw-loadbalancer-"
	scwProxyV1          = scwPrefix + "proxy-protocol-v1"
	scwProxyV2          = scwPrefix + "proxy-protocol-v2"
	scwSendProxy        = scwPrefix + "send-proxy-v2"
	scwHTTP             = scwPrefix + "protocol-http"
	scwCertificates     = scwPrefix + "certificate-ids"
	scwBackendTLS       = scwPrefix + "http-backend-tls"
	scwHostname         = scwPrefix + "use-hostname"
	scwIPMode           = scwPrefix + "ip-mode"
	scwID               = scwPrefix + "id"
	scwExternal         = scwPrefix + "externally-managed"
	scwIPs              = scwPrefix + "ip-ids"
	scwIPTypes          = scwPrefix + "flexible-ip-types"
	scwPrivate          = scwPrefix + "private"
	scwNetworks         = scwPrefix + "pn-ids"
	scwPrivateIPs       = scwPrefix + "private-ip-ids"
	scwSticky           = scwPrefix + "sticky-sessions"
	scwCookieName       = scwPrefix + "sticky-sessions-cookie-name"
	scwCheckType        = scwPrefix + "health-check-type"
	scwCheckCode        = scwPrefix + "health-check-http-code"
	scwCheckFromService = scwPrefix + "health-check-from-service"
)

const codePrivateNetwork finding.Code = "private-network"

var (
	scwCheckTypes = oneOf("tcp", "http", "https", "mysql", "pgsql", "redis", "ldap")
	scwIDs        = valueType{"IDs joined by commas, without spaces",
		orEmpty(listOf(valueType{valid: func(id string) bool {
			return id != "" &&
				!strings.ContainsAny(id, " \t\n")
		}})).valid}
	scwZonedID  = valueType{"ZONE/ID", func(v string) bool { return strings.Count(v, "/") == 1 }}
	scwFamilies = valueType{`"ipv4" or "ipv4,ipv6"`, func(v string) bool {
		return v == "" || scwFamilyList.accepts(v) && strings.Contains(strings.ToLower(v), "ipv4")
	}}
	scwFamilyList = listOf(trimmed(oneOfAnyCase("ipv4", "ipv6")))
	scwTLSLevels  = oneOf("ssl_compatibility_level_intermediate", "ssl_compatibility_level_modern",
		"ssl_compatibility_level_old", "ssl_compatibility_level_unknown")
)

var scaleway = vendor{
	name: Scaleway, title: "Scaleway",
	source: "scaleway/scaleway-cloud-controller-manager", versionRead: "v0.36.2",
	rewritesIPModeSince: "v0.28.5", appliesEveryEdit: true, ignoresRangesAnnotation: true, admitsNodes: true,
	nativeSince: "v0.33.0", nativeWhen: "when every port uses the PROXY protocol, or by its own ip-mode key",
	providerIDs: []string{"scaleway://"},
	prefixes:    []string{scwPrefix},
	specIPSince: always,
	keys: slices.Concat(
		[]key{
			scwSelector(key{name: scwProxyV2, topic: topicProxy}),
			scwSelector(key{name: scwProxyV1, topic: topicProxy}),
			{
				name: scwSendProxy, value: valueType{`"true", "false" or port numbers joined by commas`,
					func(v string) bool { _, ok := scwSendsProxy(v, noPort); return ok }},
				readIf: scwFailsOnSendProxy, topic: topicProxy, deprecated: "use " + scwProxyV2, successor: scwProxyV2,
			},
			scwSelector(key{name: scwHTTP, topic: topicL4}),
			scwSelector(key{name: scwBackendTLS, since: "v0.31.0"}),
			scwSelector(key{name: scwPrefix + "http-backend-tls-skip-verify", since: "v0.31.0"}),
			scwSelector(key{name: scwCheckFromService, since: "v0.35.0"}),
			scwByPort(key{name: scwCertificates, topic: topicL4 | topicCertificate},
				`certificate IDs, as "ID,ID" or "443:ID;8443:ID"`, scwHasCertificate),
			{name: scwHostname, value: boolean, onBad: readAsOff, topic: topicHostname},
			{name: scwIPMode, value: oneOf("VIP", "Proxy"),
				readIf: func(s service) bool { return !s.isTrue(scwHostname) }, since: "v0.33.0", topic: topicIPMode},
			{name: scwID, value: scwZonedID, topic: topicAdoption, writtenBack: true},
			{name: scwIPs, value: scwIDs, since: "v0.32.0", topic: topicAddress},
			{name: scwIPTypes, value: scwFamilies, readIf: scwPicksOwnIP, since: "v0.36.2", creationOnly: true},
			{name: scwPrivate, value: boolean, since: "v0.28.0", topic: topicInternal},
			{name: scwNetworks, value: scwIDs, readIf: func(s service) bool { return !s.isTrue(scwExternal) },
				since: "v0.34.2", topic: topicPool},
			{name: scwPrivateIPs, value: scwIDs, since: "v0.36.0", topic: topicAddress | topicInternal},
			{name: scwPrefix + "zone", value: text, creationOnly: true},
			{name: scwPrefix + "type", value: text, topic: topicSize},
			{name: scwPrefix + "target-node-labels", value: text, topic: topicNodes},
			{name: scwPrefix + "force-internal-ip", value: boolean, onBad: readAsOff},
			{name: scwPrefix + "forward-port-algorithm", value: oneOf("roundrobin", "leastconn", "first"), topic: topicAlgorithm},
			{name: scwSticky, value: oneOf("none", "cookie", "table"), topic: topicStickiness},
			{name: scwPrefix + "on-marked-down-action", value: oneOf("on_marked_down_action_none", "shutdown_sessions")},
			{name: scwPrefix + "ssl-compatibility-level", value: orEmpty(scwTLSLevels), since: "v0.35.0"},
			{name: scwPrefix + "enable-access-logs", value: boolean, since: "v0.34.0"},
			{name: scwPrefix + "enable-http3", value: boolean, since: "v0.34.0"},
			{name: scwPrefix + "connection-rate-limit", value: integer, since: "v0.34.0"},
			{name: scwPrefix + "max-connections", value: integer, since: "v0.34.0"},
			{name: scwPrefix + "timeout-queue", value: duration, since: "v0.34.0"},
			{name: scwPrefix + "failover-host", value: text, since: "v0.34.0"},
			{name: scwCookieName, value: text},
			{name: scwExternal, value: boolean, since: "v0.28.5"},
			{name: scwPrefix + "health-check-send-proxy", value: boolean, since: "v0.31.0"},
		},
		// checkScalewayHealthCheck parses these, since which of them count depends on the port.
		plainKeys(scwPrefix, valueType{want: `one value, or one per port as "80:a;443,8443:b"`}, "health-check-type",
			"health-check-http-code",
			"health-check-http-uri", "health-check-http-method", "health-check-mysql-user", "health-check-pgsql-user"),
		plainKeys(scwPrefix, integer, "health-check-max-retries", "redispatch-attempt-count", "max-retries"),
		plainKeys(scwPrefix, duration, "health-check-delay", "health-check-timeout", "health-transient-check-delay",
			"timeout-client", "timeout-server", "timeout-connect", "timeout-tunnel"),
	),
	support: map[Intent]string{
		IntentProxyProtocol: "version 1 or 2",
		IntentClientIP:      "only through the PROXY protocol or HTTP mode",
		IntentIPPool:        "only a reserved address can be chosen",
		IntentL4:            "TCP by default",
	},
	notes: []string{
		"In a port selector `1` is port 1, not true, and `proxy-protocol-v2: false` does not cancel `send-proxy-v2`.",
		"Changing `private`, `ip-ids` or `spec.loadBalancerIP` deletes the load balancer before the new value is checked.",
	},
	read:        readScaleway,
	check:       checkScaleway,
	checkChange: checkScalewayChange,
	checkPeers:  checkScalewayPeers,
	writeProxy:  writeScalewayProxy,
	writeL4:     writeScalewayL4,
}

// noPort matches no item, so that a port list is parsed to its end, by the newest rules and without a Service.
const noPort = -1

// scwSelects reads a port selector. Like the controller it stops at the first match, and takes "1" for a port.
func scwSelects(s service, selector string, port int32) (selected, ok bool) {
	switch selector {
	case "true", "True", "TRUE", "t", "T", "*":
		return true, true
	case "false", "False", "FALSE", "f", "F", "":
		return false, true
	}
	return scwListsPort(selector, port, port == noPort || s.atLeast("v0.35.0"))
}

func scwListsPort(list string, port int32, checkRange bool) (listed, ok bool) {
	for item := range strings.SplitSeq(strings.ReplaceAll(list, " ", ""), ",") {
		n, err := strconv.ParseInt(item, 0, 64)
		if err != nil || checkRange && (n < 1 || n > 65535) {
			return false, false
		}
		if n == int64(port) {
			return true, true
		}
	}
	return false, true
}

// scwSendsProxy reads the deprecated key, which has a parser of its own.
func scwSendsProxy(value string, port int32) (on, ok bool) {
	if on, err := strconv.ParseBool(value); err == nil {
		return on, true
	}
	return scwListsPort(value, port, false)
}

func scwHasCertificate(s service, value string, port int32) (has, ok bool) {
	if value == "" {
		return false, true
	}
	for entry := range strings.SplitSeq(value, ";") {
		selector, ids, perPort := strings.Cut(entry, ":")
		if !perPort {
			selector, ids = "*", entry
		}
		selected, ok := scwSelects(s, selector, port)
		if !ok || selected && strings.Count(ids, "/") > strings.Count(ids, ",")+1 {
			return false, false
		}
		has = has || selected
	}
	return has, true
}

// scwValueFor reads "a" or "80:a;443,8443:b".
func scwValueFor(s service, values string, port int32) (value string, ok bool) {
	for entry := range strings.SplitSeq(values, ";") {
		selector, rest, perPort := strings.Cut(entry, ":")
		if !perPort {
			value = cmp.Or(value, entry)
			continue
		}
		selected, ok := scwSelects(s, selector, port)
		if !ok || strings.Contains(rest, ":") {
			return "", false
		}
		if selected {
			value = rest
		}
	}
	return value, true
}

func scwSelector(k key) key {
	return scwByPort(k, `"true", "false", "*" or Service ports joined by commas`, scwSelects)
}

// scwByPort completes a key that is parsed once for each port, so that a fault is an error only if some port reaches it.
func scwByPort(k key, want string, parse func(s service, value string, port int32) (selected, ok bool)) key {
	k.value = valueType{want, func(v string) bool { _, ok := parse(service{}, v, noPort); return ok }}
	k.readIf = func(s service) bool {
		return slices.ContainsFunc(s.Spec.Ports, func(p corev1.ServicePort) bool { _, ok := parse(s, s.get(k.name), p.Port); return !ok })
	}
	return k
}

func scwFailsOnSendProxy(s service) bool {
	return slices.ContainsFunc(s.Spec.Ports, func(p corev1.ServicePort) bool {
		_, ok := scwSendsProxy(s.get(scwSendProxy), p.Port)
		return !ok && !scwOn(s, scwProxyV1, p.Port) && !scwOn(s, scwProxyV2, p.Port)
	})
}

func scwOn(s service, name string, port int32) bool {
	on, _ := scwSelects(s, s.get(name), port)
	return on
}

func scwFixesIP(s service) bool    { return s.get(scwIPs) != "" || s.specIP() != "" }
func scwPicksOwnIP(s service) bool { return !scwFixesIP(s) && !s.isTrue(scwPrivate) }

// scwProxy returns a port's PROXY version, and the key that selects it.
func scwProxy(s service, port int32) (ProxyVersion, string) {
	switch {
	case scwOn(s, scwProxyV1, port) && scwOn(s, scwProxyV2, port):
		// The controller fails, so the port keeps a version that the Service does not show.
		return ProxyOn, scwProxyV1
	case scwOn(s, scwProxyV1, port):
		return ProxyV1, scwProxyV1
	case scwOn(s, scwProxyV2, port):
		return ProxyV2, scwProxyV2
	case !s.has(scwSendProxy):
		return ProxyNone, ""
	}
	on, _ := scwSendsProxy(s.get(scwSendProxy), port)
	return proxyIf(on, ProxyV2), scwSendProxy
}

func readScaleway(s service) Reading {
	r := Reading{Path: PathProxying, HostnameOnly: s.isTrue(scwHostname),
		cause: cause{tls: scwCertificates, http: scwHTTP, hostname: scwHostname}}
	allProxy, certificates := len(s.Spec.Ports) > 0, s.get(scwCertificates)
	r.Ports = s.readPorts(func(port *corev1.ServicePort) (Port, bool) {
		proxy, _ := scwProxy(s, port.Port)
		// Ports that get no frontend count too.
		allProxy = allProxy && proxy != ProxyNone
		tls, _ := scwHasCertificate(s, certificates, port.Port)
		return Port{Proxy: proxy, TLS: tls, HTTP: scwOn(s, scwHTTP, port.Port), reencrypts: tls &&
			scwOn(s, scwBackendTLS, port.Port)}, isTCP(port)
	})
	r.PreservesClientIP = r.carriesClientIP()
	if r.HostnameOnly {
		return r
	}
	asked, isAsked := s.lookup(scwIPMode)
	r.AskedIPMode = corev1.LoadBalancerIPMode(asked)
	r.NativeProxy = r.AskedIPMode == corev1.LoadBalancerIPModeProxy || !isAsked && allProxy && s.atLeast("v0.33.0")
	return r
}

func checkScaleway(s service, r Reading, out *report) {
	for i := range s.Spec.Ports {
		checkScalewayPort(s, i, out)
	}
	for _, name := range []string{scwProxyV1, scwProxyV2, scwHTTP, scwBackendTLS, scwCheckFromService} {
		value := s.get(name)
		if _, isList := scwListsPort(value, noPort, true); value != "" && isList && !scwOnSomePort(s, name) {
			out.warnf(codeNoEffect, name,
				`%s is read as a list of ports, and the Service has none of them, so this is off; use "true", `+
					`or the Service's own port numbers`, finding.Quote(value))
		}
	}
	if ids := s.get(scwCertificates); ids != "" && !r.AnyTLS() && s.provider.keys.find(scwCertificates).value.accepts(ids) {
		out.warnf(codeNoEffect, scwCertificates,
			"%s names no TCP port of the Service, so no certificate is used; use the Service's own port numbers",
			finding.Quote(ids))
	}
	if s.get(scwSticky) == "cookie" && s.get(scwCookieName) == "" {
		out.errorf(codeMissingKey, scwCookieName, "the controller fails on cookie stickiness without this key; set it")
	}
	if s.isTrue(scwExternal) && !s.has(scwID) {
		out.errorf(codeMissingKey, scwID, "the controller creates no externally managed load balancer; name an existing one in this key")
	}
	if !s.local() && scwOnSomePort(s, scwCheckFromService) {
		out.warnf(codeNoEffect, scwCheckFromService,
			"only a Service with externalTrafficPolicy Local has a health check port; set that, or remove this key")
	}
	if s.isTrue(scwHostname) && s.has(scwIPMode) {
		out.warnf(codeNoEffect, scwIPMode, "with %s the status has no IP to carry an ipMode; keep one of the two keys", scwHostname)
	}
	checkScalewayAddresses(s, out)
	checkScalewayNetworks(s, out)
}

func scwOnSomePort(s service, name string) bool {
	return s.has(name) && slices.ContainsFunc(s.Spec.Ports, func(p corev1.ServicePort) bool { return scwOn(s, name, p.Port) })
}

func checkScalewayPort(s service, i int, out *report) {
	port := &s.Spec.Ports[i]
	if !isTCP(port) {
		// The controller looks for a backend on this port too, and is content with that of a TCP twin.
		// An older one builds a TCP backend for it.
		hasTwin := slices.ContainsFunc(s.Spec.Ports, func(p corev1.ServicePort) bool {
			return isTCP(&p) && p.Port == port.Port && p.NodePort == port.NodePort
		})
		out.addf(errorIf(s.atLeast("v0.35.3") && !hasTwin), codeUnsupportedPort, portField(i, "protocol"),
			"Scaleway forwards only TCP, so %s port %d is not reachable, "+
				"and without a TCP port of the same number the controller fails from v0.35.3; remove it from this Service",
			finding.Plain(string(port.Protocol)), port.Port)
		return
	}
	switch version, by := scwProxy(s, port.Port); {
	case version == ProxyOn:
		out.errorf(codeInvalidCombination, scwProxyV2,
			"the controller fails because port %d is also in %s; give it one version", port.Port, scwProxyV1)
	case version == ProxyV2 && by == scwSendProxy && s.has(scwProxyV2):
		out.warnf(codeInvalidCombination, scwSendProxy,
			"this key turns PROXY on for port %d although %s leaves it off; remove this key", port.Port, scwProxyV2)
	}
	if tls, _ := scwHasCertificate(s, s.get(scwCertificates), port.Port); scwOn(s, scwBackendTLS, port.Port) && !tls &&
		!scwOn(s, scwHTTP, port.Port) {
		out.warnf(codeInvalidCombination, scwBackendTLS,
			"the load balancer wraps port %d in TLS of its own even as plain TCP, so the bytes do not arrive as they were sent; "+
				"take the port out of this key", port.Port)
	}
	if s.has(scwCheckType) && (!s.local() || !scwOn(s, scwCheckFromService, port.Port)) {
		checkScalewayHealthCheck(s, port.Port, out)
	}
}

func checkScalewayHealthCheck(s service, port int32, out *report) {
	parse := func(name string, want valueType) string {
		values, set := s.lookup(name)
		value, ok := scwValueFor(s, values, port)
		if set && (!ok || !want.accepts(value)) {
			out.errorf(codeInvalidValue, name,
				`the controller fails because %s has no valid value for port %d; use %s, `+
					`for all ports or as "80:a;443,8443:b"`, finding.Quote(values), port, want.want)
		}
		return value
	}
	noColon := valueType{want: "text without a colon"}
	switch kind := parse(scwCheckType, scwCheckTypes); kind {
	case "http", "https":
		parse(scwCheckCode, integer)
		parse(scwPrefix+"health-check-http-uri", noColon)
		parse(scwPrefix+"health-check-http-method", noColon)
	case "mysql", "pgsql":
		parse(scwPrefix+"health-check-"+kind+"-user", noColon)
	}
}

func checkScalewayAddresses(s service, out *report) {
	ids, ip := s.get(scwIPs), s.specIP()
	field, value := scwFixedIP(s)
	switch {
	case value != "" && s.isTrue(scwPrivate):
		out.errorf(codeInvalidCombination, field,
			"the controller fails on the public address %s for a private load balancer; remove it, "+
				"or fix a private one in %s", finding.Quote(value), scwPrivateIPs)
	case value != "" && s.isTrue(scwExternal):
		out.warnf(codeNoEffect, field,
			"an externally managed load balancer keeps its own addresses, so %s is not applied; remove it",
			finding.Quote(value))
	case strings.Contains(ids, "/"):
		out.errorf(codeInvalidValue, scwIPs,
			"the controller does not take the zone off %s, so it matches no address; give the bare IDs", finding.Quote(ids))
	case ids != "" && ip != "":
		out.warnf(codeNoEffect, FieldLoadBalancerIP, "%s wins, so %s is not read; keep one of them", scwIPs, finding.Quote(ip))
	case strings.Count(ids, ",") > 1:
		out.warnf(codeInvalidValue, scwIPs,
			"a load balancer takes one IPv4 and one IPv6 address, and %s names more; keep at most two", finding.Quote(ids))
	}
	if s.Annotations[scwIPTypes] != "" && !scwPicksOwnIP(s) {
		out.warnf(codeNoEffect, scwIPTypes, "this key is read only when Scaleway picks the public addresses; remove it")
	}
}

// scwFixedIP returns the field that fixes the public addresses, and its value.
func scwFixedIP(s service) (field, value string) {
	if ids := s.get(scwIPs); ids != "" {
		return scwIPs, ids
	}
	return FieldLoadBalancerIP, s.specIP()
}

func checkScalewayNetworks(s service, out *report) {
	networks, ips := s.get(scwNetworks), s.get(scwPrivateIPs)
	switch {
	case networks != "" && s.isTrue(scwExternal):
		out.warnf(codeNoEffect, scwNetworks,
			"an externally managed load balancer keeps its own networks, so %s is not read; remove the key",
			finding.Quote(networks))
	case networks != "":
		out.notef(codePrivateNetwork, scwNetworks,
			"these networks replace the cluster's own, and are attached only if the controller has PN_ID set; "+
				"include one from which the nodes can be reached")
	case s.isTrue(scwPrivate):
		out.notef(codePrivateNetwork, scwPrivate, "the controller fails on a private load balancer unless it has PN_ID set")
	}
	if ips != "" && len(commaSet(ips)) > max(1, len(commaSet(networks))) {
		out.errorf(codeInvalidCombination, scwPrivateIPs,
			"the controller fails because %s names more addresses than there are networks in %s; "+
				"name at most one for each", finding.Quote(ips), scwNetworks)
	}
}

// scwBalancer is the load balancer that an ID names. The controller takes a region, such as fr-par, for its first zone.
func scwBalancer(zonedID string) string {
	zone, id, _ := strings.Cut(strings.ToLower(zonedID), "/")
	if strings.Count(zone, "-") == 1 {
		zone += "-1"
	}
	return zone + "/" + id
}

func checkScalewayChange(old, s service, out *report) {
	if was, id := old.get(scwID), s.get(scwID); was != "" && id != "" && scwBalancer(was) != scwBalancer(id) {
		out.disruptive(scwID, was, id, "takes over that load balancer, or builds a new one on a new IP")
	}
	if s.isTrue(scwExternal) {
		return
	}
	if private, set := s.lookup(scwPrivate); old.isTrue(scwPrivate) != s.isTrue(scwPrivate) && (!set || boolean.accepts(private)) {
		out.disruptive(scwPrivate, old.get(scwPrivate), private, "deletes the load balancer and builds one on a new address")
	}
	_, was := scwFixedIP(old)
	switch field, value := scwFixedIP(s); {
	case slices.Equal(commaSet(was), commaSet(value)) && !old.isTrue(scwExternal):
	case value == "" && was != "":
		field, _ = scwFixedIP(old)
		out.warnf(codeRiskyChange, field,
			"the load balancer keeps %s for now, but the address is released when the load balancer is deleted; "+
				"keep the setting to keep the address", finding.Quote(was))
	case value != "" && !slices.Equal(StatusIPs(old.Service), []string{value}):
		out.disruptive(field, was, value, "deletes the load balancer unless that is exactly what it has, before the new address is checked")
	}
	checkScalewayNetworkChange(old, s, out)
}

func checkScalewayNetworkChange(old, s service, out *report) {
	for _, name := range []string{scwNetworks, scwPrivateIPs} {
		was, now := commaSet(old.get(name)), commaSet(s.get(name))
		drops := slices.ContainsFunc(was, func(id string) bool { return !slices.Contains(now, id) })
		switch replacesDefault := len(was) == 0 && len(now) > 0; {
		case !drops && !replacesDefault, name == scwPrivateIPs && len(now) == 0:
		case s.isTrue(scwPrivate):
			out.disruptive(name, old.get(name), s.get(name),
				"can detach the private load balancer from a network, which loses its address there")
		default:
			out.warnf(codeRiskyChange, name,
				"the change to %s can detach the load balancer from a private network, "+
					"and cut it off from the nodes there; keep the network that the nodes are on", finding.Quote(s.get(name)))
		}
	}
}

// checkScalewayPeers lets externally managed Services share, as each then touches only its own frontends.
// Any other deletes all but its own.
func checkScalewayPeers(s service, peers []service, out *report) {
	owners := slices.DeleteFunc(slices.Clone(peers), func(peer service) bool { return peer.isTrue(scwExternal) })
	if s.isTrue(scwExternal) {
		checkSoleUser(s, owners, scwID, out)
		return
	}
	checkSoleUser(s, peers, scwID, out)
	field, value := scwFixedIP(s)
	for _, item := range commaSet(value) {
		if slices.ContainsFunc(owners, func(peer service) bool {
			return hasPriorClaim(peer, s, item) || slices.Contains(strings.Split(peer.get(scwIPs), ","), item)
		}) {
			out.errorf(CodeAddressInUse, field,
				"another Service has %s, and an address serves one load balancer, so the controller fails; "+
					"reserve another", finding.Quote(item))
		}
	}
}

func writeScalewayProxy(s service, version ProxyVersion) (Edit, error) {
	var edit Edit
	switch {
	case version == ProxyV1, version == ProxyOn && scwOnSomePort(s, scwProxyV1):
		edit = setKey(scwProxyV1, "true")
	case version != ProxyNone:
		edit = setKey(scwProxyV2, "true")
	}
	for _, name := range []string{scwProxyV1, scwProxyV2} {
		if edit.Set[name] == "" && scwOnSomePort(s, name) {
			edit = edit.without(s, name)
		}
	}
	// The deprecated key applies to every port that the other two leave out.
	if value, set := s.lookup(scwSendProxy); set && !looksOff(value) && edit.Set[scwProxyV2] == "" {
		edit = edit.without(s, scwSendProxy)
	}
	return edit, nil
}

func writeScalewayL4(s service, l4 bool) (Edit, error) {
	switch {
	case l4:
		return setKey(scwHTTP, "false").without(s, scwCertificates), nil
	case !readScaleway(s).L4():
		return Edit{}, nil
	}
	return setKey(scwHTTP, "true"), nil
}
