package provider

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/lbshim/lbshim/internal/finding"
)

// Linode is Akamai's NodeBalancer.
const Linode Name = "linode"

const (
	linodePrefix        = "service.beta.kubernetes.io/linode-loadbalancer-"
	linodePortPrefix    = linodePrefix + "port-"
	linodeProxy         = linodePrefix + "default-proxy-protocol"
	linodeOldProxy      = linodePrefix + "proxy-protocol"
	linodeProtocol      = linodePrefix + "default-protocol"
	linodeAlgorithm     = linodePrefix + "default-algorithm"
	linodeStickiness    = linodePrefix + "default-stickiness"
	linodeUDPCheckPort  = linodePrefix + "udp-check-port"
	linodeCheckType     = linodePrefix + "check-type"
	linodeCheckBody     = linodePrefix + "check-body"
	linodeHostnameOnly  = linodePrefix + "hostname-only-ingress"
	linodeReservedIP    = linodePrefix + "reserved-ipv4"
	linodeID            = linodePrefix + "nodebalancer-id"
	linodePreserve      = linodePrefix + "preserve"
	linodeFirewallID    = linodePrefix + "firewall-id"
	linodeACL           = linodePrefix + "firewall-acl"
	linodeFrontSubnetID = linodePrefix + "frontend-subnet-id"
	linodeFrontSubnet   = linodePrefix + "frontend-subnet-name"
	linodeFrontVPC      = linodePrefix + "frontend-vpc-name"
	linodeFrontIPv4     = linodePrefix + "frontend-ipv4-range"
	linodeFrontIPv6     = linodePrefix + "frontend-ipv6-range"

	// linodeUDPSince also brought the choice of algorithm and stickiness, and PROXY values in any case.
	linodeUDPSince = "v0.7.0"
)

var (
	linodeProtocols  = oneOfAnyCase("tcp", "udp", "http", "https")
	linodeVersions   = oneOfAnyCase("none", "v1", "v2")
	linodeAlgorithms = oneOfAnyCase("roundrobin", "leastconn", "source", "ring_hash")
	linodeStickies   = oneOfAnyCase("none", "table", "http_cookie", "session", "source_ip")
	linodePortNumber = valueType{"a port number", between(1, 65535).valid}
	linodeIDs        = valueType{"a NodeBalancer's ID", func(v string) bool { return parseLinodeID(v) != 0 }}
	linodePortJSON   = valueType{"a JSON object of strings: protocol, proxy-protocol, tls-secret-name, algorithm, " +
		"stickiness, udp-check-port", parses(parseLinodePort)}
	linodeACLJSON = valueType{"a JSON object with either allowList or denyList, holding ipv4 and ipv6 lists", parses(parseLinodeACL)}
)

var linode = vendor{
	name: Linode, title: "Linode",
	source: "linode/linode-cloud-controller-manager", versionRead: "v0.9.8",
	rewritesIPModeSince: "v0.4.3", appliesEveryEdit: true,
	providerIDs:         []string{"linode://"},
	prefixes:            []string{linodePrefix},
	ignoresSourceRanges: true,
	keys: slices.Concat([]key{
		{name: linodeProxy, value: linodeVersions, readIf: linodeInherits(linodeProxy), topic: topicProxy, since: "v0.3.9"},
		{name: linodeOldProxy, value: linodeVersions, readIf: linodeInherits(linodeOldProxy), topic: topicProxy,
			since: "v0.3.8", deprecated: "use " + linodeProxy, successor: linodeProxy, deprecatedSince: "v0.3.9"},
		{name: linodeProtocol, value: linodeProtocols, readIf: linodeInherits(linodeProtocol), topic: topicL4},
		{name: linodeAlgorithm, value: linodeAlgorithms, readIf: linodeInherits(linodeAlgorithm), topic: topicAlgorithm,
			since: linodeUDPSince},
		{name: linodeStickiness, value: linodeStickies, readIf: linodeInherits(linodeStickiness),
			topic: topicStickiness, since: linodeUDPSince},
		{name: linodeUDPCheckPort, value: linodePortNumber, readIf: linodeInherits(linodeUDPCheckPort), since: linodeUDPSince},
		// checkLinode judges the value, as only the keys of the Service's own ports are read.
		{name: linodePortPrefix + "<port>", mistakenAs: linodePrefix + "tls", matches: isLinodePortKey,
			value: valueType{want: linodePortJSON.want}, topic: topicCertificate},
		{name: linodeHostnameOnly, value: boolean, onBad: readAsOff, topic: topicHostname, since: "v0.3.13"},
		{name: linodeReservedIP, value: ipAddress, onBad: unchecked, topic: topicAddress, creationOnly: true, since: "v0.9.2"},
		{name: linodePrefix + "retain-reserved-ipv4", value: boolean, onBad: readAsOff, since: "v0.9.8"},
		// A live Service with no usable ID is looked up by its status.
		{name: linodeID, value: orEmpty(linodeIDs), readIf: func(s service) bool { return !s.live() }, topic: topicAdoption},
		{name: linodePreserve, value: boolean, onBad: readAsOff},
		{name: linodePrefix + "nodebalancer-type", value: oneOfAnyCase("common", "premium", "premium_40gb"),
			onBad: readAsDefault, topic: topicSize, creationOnly: true, since: "v0.4.25"},
		{name: linodePrefix + "throttle", value: orEmpty(integer), onBad: readAsOff},
		{name: linodePrefix + "tags", value: text, since: "v0.3.20"},
		{name: linodePrefix + "enable-ipv6-ingress", value: boolean, onBad: readAsOff, since: "v0.4.25"},
		{name: linodePrefix + "enable-ipv6-backends", value: boolean, onBad: readAsOff, since: "v0.9.5"},
		{name: linodeFirewallID, value: integer, since: "v0.3.21"},
		{name: linodeACL, value: linodeACLJSON, readIf: func(s service) bool { return !s.has(linodeFirewallID) }, since: "v0.3.23",
			topic: topicSourceRanges, filter: linodeFilter},
		{name: linodeFrontSubnetID, value: integer, topic: topicPool, since: "v0.9.3"},
		{name: linodeFrontVPC, value: text, topic: topicPool, creationOnly: true, since: "v0.9.3"},
		{name: linodeFrontSubnet, value: text, topic: topicPool, creationOnly: true, since: "v0.9.3"},
		{name: linodeFrontIPv4, value: orEmpty(cidr), topic: topicPool, creationOnly: true, since: "v0.9.3"},
		{name: linodeFrontIPv6, value: orEmpty(cidr), topic: topicPool, creationOnly: true, since: "v0.9.3"},
		// Whether these two are parsed depends on the controller's flags.
		{name: linodePrefix + "backend-ipv4-range", value: orEmpty(cidr), onBad: unchecked, since: "v0.4.25"},
		{name: linodePrefix + "backend-subnet-id", value: integer, onBad: unchecked, since: "v0.8.0"},
		{name: linodePrefix + "backend-vpc-name", value: text, since: "v0.4.25"},
		{name: linodePrefix + "backend-subnet-name", value: text, since: "v0.4.25"},
		{name: linodeCheckType, value: oneOf("none", "connection", "http", "http_body")},
		{name: linodePrefix + "check-passive", value: boolean, readIf: func(s service) bool { return s.carries(corev1.ProtocolTCP) }},
	},
		plainKeys(linodePrefix, text, "check-path", "check-body"),
		plainKeys(linodePrefix, integer, "check-interval", "check-timeout", "check-attempts"),
	),
	support: map[Intent]string{
		IntentProxyProtocol: "v1 or v2, on ports that are forwarded as TCP",
		IntentClientIP:      "only through the PROXY protocol or HTTP mode",
		IntentIPPool:        "one reserved IPv4 address can be requested",
		IntentL4:            "the port's own protocol by default; HTTP and HTTPS per port",
	},
	notes: []string{
		"If the controller runs with `LINODE_HOSTNAME_ONLY_INGRESS`, set `" + linodeHostnameOnly + "` under `providerDefaults`.",
		"Controller v0.9.2 crashes when a live Service's `firewall-acl` is changed to an object with neither list. " +
			"Enforce mode denies that edit.",
		"UDP ports need " + linodeUDPSince + ". Before that version the PROXY values must be in lower case.",
	},
	read: readLinode, check: checkLinode, checkChange: checkLinodeChange, checkPeers: checkLinodePeers,
	writeProxy: writeLinodeProxy, writeL4: writeLinodeL4, writeAddress: writeLinodeAddress,
	spellings: linodeSpellings,
}

// linodePortConfig is the value of a port's own key. An empty field inherits from the key for all ports.
type linodePortConfig struct {
	Protocol     string `json:"protocol,omitempty"`
	Proxy        string `json:"proxy-protocol,omitempty"`
	TLSSecret    string `json:"tls-secret-name,omitempty"`
	Algorithm    string `json:"algorithm,omitempty"`
	Stickiness   string `json:"stickiness,omitempty"`
	UDPCheckPort string `json:"udp-check-port,omitempty"`
}

func parseLinodePort(value string) (linodePortConfig, error) {
	var config linodePortConfig
	err := json.Unmarshal([]byte(value), &config)
	return config, err
}

func (c linodePortConfig) encode() string {
	encoded, _ := json.Marshal(c) // Strings always encode.
	return string(encoded)
}

func linodeFilter(s service) clientFilter {
	filter, _ := parseLinodeACL(s.get(linodeACL))
	return filter
}

// parseLinodeACL returns nil for a deny list.
func parseLinodeACL(value string) (clientFilter, error) {
	var acl struct {
		AllowList, DenyList *struct{ IPv4, IPv6 []string }
	}
	if err := json.Unmarshal([]byte(value), &acl); err != nil {
		return nil, err
	}
	if (acl.AllowList == nil) == (acl.DenyList == nil) {
		return nil, errors.New("want one list")
	}
	if acl.AllowList == nil {
		return nil, nil
	}
	return onlyFrom(slices.Concat(acl.AllowList.IPv4, acl.AllowList.IPv6)...), nil
}

// parseLinodeID returns 0, which the controller takes for no ID, for anything but a number.
func parseLinodeID(value string) int {
	id, _ := strconv.Atoi(value)
	return id
}

func isLinodePortKey(name string) bool {
	number, ok := strings.CutPrefix(name, linodePortPrefix)
	return ok && integer.accepts(number)
}

// linodeSetting is a value in force on a port, and the key that it came from: none for the controller's default.
type linodeSetting struct{ value, from string }

// linodePort is a Service port with its own key and the keys for all ports laid over each other.
type linodePort struct {
	*corev1.ServicePort
	key        string
	own        linodePortConfig
	unreadable bool
	// mode is protocol.value in lower case.
	mode                                              string
	protocol, proxy, algorithm, stickiness, checkPort linodeSetting
}

func resolveLinodePort(s service, port *corev1.ServicePort) linodePort {
	p := linodePort{ServicePort: port, key: linodePortPrefix + strconv.Itoa(int(port.Port))}
	if value, ok := s.lookup(p.key); ok {
		own, err := parseLinodePort(value)
		p.own, p.unreadable = own, err != nil
	}
	pick := func(own, otherwise string, inherited ...string) linodeSetting {
		if own != "" {
			return linodeSetting{own, p.key}
		}
		for _, name := range inherited {
			if value, ok := s.lookup(name); ok {
				return linodeSetting{value, name}
			}
		}
		return linodeSetting{value: otherwise}
	}
	p.protocol = pick(p.own.Protocol, string(protocolOf(port)), linodeProtocol)
	p.proxy = pick(p.own.Proxy, "none", linodeProxy, linodeOldProxy)
	p.mode = strings.ToLower(p.protocol.value)
	if s.atLeast(linodeUDPSince) {
		p.algorithm = pick(p.own.Algorithm, "", linodeAlgorithm)
		if p.mode != "tcp" {
			p.stickiness = pick(p.own.Stickiness, "", linodeStickiness)
		}
		if p.mode == "udp" {
			p.checkPort = pick(p.own.UDPCheckPort, "", linodeUDPCheckPort)
		}
	}
	return p
}

func linodePorts(s service) []linodePort {
	ports := make([]linodePort, len(s.Spec.Ports))
	for i := range ports {
		ports[i] = resolveLinodePort(s, &s.Spec.Ports[i])
	}
	return ports
}

func (p linodePort) http() bool { return p.mode == "http" || p.mode == "https" }

func (p linodePort) version() ProxyVersion {
	version := ProxyVersion(strings.ToLower(p.proxy.value))
	return proxyIf(version == ProxyV1 || version == ProxyV2, version)
}

// linodeInherits is the readIf of a key for all ports: the controller parses it only for a port that falls back on it.
func linodeInherits(name string) func(service) bool {
	return func(s service) bool {
		return slices.ContainsFunc(linodePorts(s), func(p linodePort) bool {
			return slices.Contains([]string{p.protocol.from, p.proxy.from, p.algorithm.from, p.stickiness.from, p.checkPort.from}, name)
		})
	}
}

func readLinode(s service) Reading {
	r := Reading{Path: PathProxying, HostnameOnly: s.isTrue(linodeHostnameOnly), cause: cause{hostname: linodeHostnameOnly}}
	r.Ports = s.readPorts(func(port *corev1.ServicePort) (Port, bool) {
		p := resolveLinodePort(s, port)
		read := Port{Proxy: p.version(), TLS: p.mode == "https", HTTP: p.http()}
		if read.hasProxy() {
			r.cause.proxy = p.proxy.from
		}
		if read.TLS && (r.cause.tls == "" || port.Port == 80) {
			r.cause.tls = p.protocol.from
		}
		if p.mode == "http" && (r.cause.http == "" || port.Port == 443) {
			r.cause.http = p.protocol.from
		}
		return read, true
	})
	r.cause.udpProxyFails = true
	r.PreservesClientIP = r.carriesClientIP()
	r.Addresses = parseAddresses(s.get(linodeReservedIP))
	return r
}

func checkLinode(s service, _ Reading, out *report) {
	read := map[string]bool{}
	for i, p := range linodePorts(s) {
		if read[p.key] {
			out.errorf(codeUnsupportedPort, portField(i, "port"),
				"the controller tells ports apart by number alone, so the two ports %d overwrite each other; "+
					"give one a Service of its own", p.Port)
		}
		read[p.key] = true
		if p.unreadable {
			out.errorf(codeInvalidValue, p.key, "the controller fails on %s; use %s", finding.Quote(s.get(p.key)), linodePortJSON.want)
			continue
		}
		checkLinodeFields(s, p, out)
		checkLinodeValues(s, p, out)
		checkLinodeMode(p, portField(i, "protocol"), out)
	}
	for name := range s.Annotations {
		if isLinodePortKey(name) && !read[name] {
			out.warnf(codeNoEffect, name,
				"the Service has no such port, so the key is not read; end the key with the number in spec.ports[].port")
		}
	}
	if !s.atLeast(linodeUDPSince) {
		refusePorts(s, corev1.ProtocolUDP, "upgrade the controller to "+linodeUDPSince, out)
	}
	if s.get(linodeCheckType) == "http_body" && s.get(linodeCheckBody) == "" {
		out.errorf(codeMissingKey, linodeCheckBody,
			`the controller fails on the check type "http_body" without this key; `+
				`set it to a pattern that a healthy response matches`)
	}
	checkLinodeNetwork(s, out)
}

// checkLinodeFields finds fields of a port's own key that the controller drops in silence.
func checkLinodeFields(s service, p linodePort, out *report) {
	known := oneOfAnyCase("protocol", "proxy-protocol", "tls-secret-name", "algorithm", "stickiness", "udp-check-port")
	var fields map[string]json.RawMessage
	if json.Unmarshal([]byte(s.get(p.key)), &fields) != nil {
		return
	}
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		if !known.accepts(name) {
			out.warnf(codeUnknownKey, p.key, "the controller ignores the field %s; use %s", finding.Quote(name), known.want)
			return
		}
	}
}

// checkLinodeValues judges what the key table cannot: a port's own fields, and values that suit only some protocols.
func checkLinodeValues(s service, p linodePort, out *report) {
	versions, algorithms, stickies := linodeVersions, oneOfAnyCase("roundrobin", "leastconn", "source"),
		oneOfAnyCase("none", "table", "http_cookie")
	if p.mode == "udp" {
		algorithms, stickies = oneOfAnyCase("roundrobin", "leastconn", "ring_hash"), oneOfAnyCase("none", "session", "source_ip")
	}
	if !s.atLeast(linodeUDPSince) {
		versions = oneOf("none", "v1", "v2")
	}
	for _, setting := range []struct {
		linodeSetting
		here, anywhere valueType
	}{
		{p.protocol, linodeProtocols, linodeProtocols},
		{p.proxy, versions, linodeVersions},
		{p.algorithm, algorithms, linodeAlgorithms},
		{p.stickiness, stickies, linodeStickies},
		{p.checkPort, linodePortNumber, linodePortNumber},
	} {
		reported := setting.from != p.key && !setting.anywhere.accepts(setting.value)
		if setting.from != "" && !reported && !setting.here.accepts(setting.value) {
			out.errorf(codeInvalidValue, setting.from, "the controller fails on %s for port %d; use %s",
				finding.Quote(setting.value), p.Port, setting.here.want)
		}
	}
}

func checkLinodeMode(p linodePort, protocolField string, out *report) {
	field := cmp.Or(p.protocol.from, protocolField)
	switch {
	case p.mode == "sctp" && p.protocol.from == "":
		out.errorf(codeUnsupportedPort, field, "the controller fails on SCTP port %d; remove the port", p.Port)
	case p.mode == "udp":
		checkTransport(p.ServicePort, corev1.ProtocolUDP, field, `give it {"protocol": "tcp"} in `+p.key, out)
	case p.mode == "tcp" || p.http():
		checkTransport(p.ServicePort, corev1.ProtocolTCP, field, `give it {"protocol": "udp"} in `+p.key, out)
	}
	switch {
	case p.mode == "https" && p.own.TLSSecret == "":
		out.errorf(codeMissingKey, p.key,
			`the controller fails on "https" for port %d without a certificate; set the field tls-secret-name here, `+
				`or use "tcp" to pass TLS through`, p.Port)
	case p.mode == "udp" && p.own.TLSSecret != "":
		out.errorf(codeInvalidCombination, p.key, "the controller fails on tls-secret-name for UDP port %d; remove the field", p.Port)
	case p.mode != "https" && p.own.TLSSecret != "":
		out.warnf(codeNoEffect, p.key, `port %d does not terminate TLS, so tls-secret-name is not used; add "protocol": "https"`, p.Port)
	}
	switch {
	case p.version() == ProxyNone:
	case p.mode == "udp":
		out.errorf(codeProxyOnUDP, p.proxy.from,
			`the controller fails on the PROXY protocol for UDP port %d; give it {"proxy-protocol": "none"} in %s`,
			p.Port, p.key)
	case p.http():
		out.warnf(codeInvalidCombination, p.proxy.from,
			`Linode's guide offers the PROXY protocol for TCP only, and port %d is %s; `+
				`give it {"proxy-protocol": "none"} in %s`, p.Port, p.mode, p.key)
	}
}

func checkLinodeNetwork(s service, out *report) {
	private := slices.ContainsFunc([]string{linodeFrontVPC, linodeFrontSubnet, linodeFrontIPv4, linodeFrontIPv6}, s.has)
	if located := s.has(linodeFrontSubnetID) || s.has(linodeFrontVPC) && s.has(linodeFrontSubnet); private &&
		!located && s.get(linodeID) == "" {
		out.errorf(codeMissingKey, linodeFrontSubnetID,
			"the controller cannot create a private front end without its subnet; set this key, or both %s and %s",
			linodeFrontVPC, linodeFrontSubnet)
	}
	if s.has(linodeACL) && s.has(linodeFirewallID) {
		out.warnf(codeNoEffect, linodeACL, "%s wins, so these rules are not applied; remove one of the two keys", linodeFirewallID)
	} else if linodeFilter(s) != nil && s.carries(corev1.ProtocolUDP) {
		out.errorf(codeInvalidCombination, linodeACL,
			"the controller writes an allow list for TCP only and drops the rest, so nobody reaches the UDP ports; "+
				"use a firewall of your own in %s",
			linodeFirewallID)
	}
}

func checkLinodeChange(old, s service, out *report) {
	// Without an ID the controller finds the NodeBalancer by the status, and with a subnet ID only in that subnet.
	id, subnet := s.get(linodeID), s.get(linodeFrontSubnetID)
	hasID := linodeIDs.accepts(id)
	switch moves := hasID && parseLinodeID(id) != parseLinodeID(old.get(linodeID)); {
	case moves && s.isTrue(linodePreserve):
		out.disruptive(linodeID, old.get(linodeID), id, "moves the Service to that NodeBalancer and its IP, unless it is the present one")
	case moves:
		out.disruptive(linodeID, old.get(linodeID), id, "deletes the present NodeBalancer and its IP, unless this is its ID")
	case !hasID && subnet != "" && changed(old, s, linodeFrontSubnetID):
		out.disruptive(linodeFrontSubnetID, old.get(linodeFrontSubnetID), subnet,
			"creates a new NodeBalancer with another IP, and leaves the old one behind")
	}
}

func checkLinodePeers(s service, peers []service, out *report) {
	checkSoleUser(s, peers, linodeID, out)
	checkSoleHolder(s, peers, linodeReservedIP, func(s service) string { return s.get(linodeReservedIP) }, out)
}

// writeLinodeProxy uses the key for all ports where it can. That key fails on UDP, so a mixed Service gets one per TCP port.
func writeLinodeProxy(s service, version ProxyVersion) (Edit, error) {
	version = versionInUse(version, readLinode(s), ProxyV2)
	ports := linodePorts(s)
	switch {
	case version == ProxyNone:
	case slices.ContainsFunc(ports, linodePort.http):
		return Edit{}, fmt.Errorf("a NodeBalancer is not known to send the PROXY protocol in HTTP mode; "+
			`set lbshim.io/l4-mode: "true", or remove this annotation and set `+
			"the field proxy-protocol in %s<port> for each TCP port", linodePortPrefix)
	case !slices.ContainsFunc(ports, func(p linodePort) bool { return p.mode == "tcp" }):
		return Edit{}, errors.New("a NodeBalancer sends the PROXY protocol only on ports that it forwards as TCP, " +
			"and this Service has none; remove the annotation")
	}
	inherited := version
	if slices.ContainsFunc(ports, func(p linodePort) bool { return p.mode != "tcp" && p.own.Proxy == "" }) {
		inherited = ProxyNone
	}
	edit := setKey(linodeProxy, string(inherited))
	if !strings.EqualFold(s.get(linodeOldProxy), string(inherited)) {
		edit = edit.without(s, linodeOldProxy)
	}
	for _, p := range ports {
		want := proxyIf(p.mode == "tcp", version)
		switch {
		case p.unreadable:
			return Edit{}, fmt.Errorf("%s is not %s; correct it first", p.key, linodePortJSON.want)
		case slices.ContainsFunc(ports, func(q linodePort) bool { return q.key == p.key && proxyIf(q.mode == "tcp", version) != want }):
			return Edit{}, fmt.Errorf("one key serves both ports %d, and the PROXY protocol fails on UDP; "+
				"move the UDP port to a Service of its own", p.Port)
		case p.own.Proxy != "" && p.version() == want:
			edit = edit.with(p.key, s.get(p.key))
		case p.own.Proxy != "" || want != inherited:
			p.own.Proxy = string(want)
			edit = edit.with(p.key, p.own.encode())
		}
	}
	return edit, nil
}

func writeLinodeL4(s service, l4 bool) (Edit, error) {
	r := readLinode(s)
	switch {
	case !l4 && !r.L4():
		return Edit{}, nil
	case !l4 && (r.AnyProxy() || !s.onlyTCP()):
		return Edit{}, fmt.Errorf("HTTP mode on all ports suits neither the PROXY protocol nor UDP; "+
			"set the protocol of single ports in %s<port>", linodePortPrefix)
	}
	mode := "http"
	if l4 {
		mode = "tcp"
	}
	var edit Edit
	if s.onlyTCP() {
		edit = setKey(linodeProtocol, mode)
	}
	for _, p := range linodePorts(s) {
		switch {
		case p.http() != l4:
		case p.protocol.from == p.key:
			p.own.Protocol = mode
			edit = edit.with(p.key, p.own.encode())
		case !s.onlyTCP():
			// "tcp" for all ports would turn the UDP ones into TCP.
			edit.Remove = []string{linodeProtocol}
		}
	}
	return edit, nil
}

func writeLinodeAddress(s service, addresses []netip.Addr) (Edit, error) {
	if s.provider.tooNew[linodeReservedIP] || len(addresses) > 1 || !addresses[0].Is4() {
		return Edit{}, errors.New("a NodeBalancer takes one reserved IPv4 address, from controller v0.9.2; " +
			"use an IPv4 pool and a single-stack Service")
	}
	return setKey(linodeReservedIP, addresses[0].String()), nil
}

func linodeSpellings(s service, intent Intent) []string {
	var names []string
	for _, p := range linodePorts(s) {
		proxy, protocol := p.unreadable || p.own.Proxy != "", p.unreadable || p.own.Protocol != ""
		if intent == IntentProxyProtocol && proxy || intent == IntentL4 && protocol {
			names = append(names, p.key)
		}
	}
	return names
}
