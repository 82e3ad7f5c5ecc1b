package provider

import (
	"cmp"
	"encoding/json"
	"errors"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/lbshim/lbshim/internal/finding"
)

// OCI is Oracle Cloud Infrastructure's load balancer and network load balancer.
const OCI Name = "oci"

const (
	ociPrefix    = "oci.oraclecloud.com/"
	ociLBPrefix  = "service.beta.kubernetes.io/oci-load-balancer-"
	ociNLBPrefix = "oci-network-load-balancer.oraclecloud.com/"

	ociType     = ociPrefix + "load-balancer-type"
	ociIPMode   = ociPrefix + "ingress-ip-mode"
	ociRuleSets = ociPrefix + "oci-load-balancer-rule-sets"

	ociCompartment = ociPrefix + "compartment-id"
	ociRuleMode    = ociPrefix + "security-rule-management-mode"

	// Only OKE's own build of the controller reads these.
	ociReserved       = ociPrefix + "reserved-ips"
	ociCertificateMap = "oci-load-balancer.oraclecloud.com/tls-certificate-map"
	ociPodCheck       = "oci-load-balancer.oraclecloud.com/health-check"
	ociNLBPodCheck    = ociNLBPrefix + "health-check"

	ociProxy         = ociLBPrefix + "connection-proxy-protocol-version"
	ociIdleTimeout   = ociLBPrefix + "connection-idle-timeout"
	ociProtocol      = ociLBPrefix + "backend-protocol"
	ociTLSPorts      = ociLBPrefix + "ssl-ports"
	ociTLSSecret     = ociLBPrefix + "tls-secret"
	ociBackendSecret = ociLBPrefix + "tls-backendset-secret"
	ociInternal      = ociLBPrefix + "internal"
	ociShape         = ociLBPrefix + "shape"
	ociListMode      = ociLBPrefix + "security-list-management-mode"
	ociFlexMin       = ociLBPrefix + "shape-flex-min"
	ociFlexMax       = ociLBPrefix + "shape-flex-max"

	ociNLBProxy        = ociNLBPrefix + "is-ppv2-enabled"
	ociNLBPreserve     = ociNLBPrefix + "is-preserve-source"
	ociNLBInternal     = ociNLBPrefix + "internal"
	ociNLBExternalOnly = ociNLBPrefix + "external-ip-only"
	ociNLBListMode     = ociNLBPrefix + "security-list-management-mode"
	ociNLBIPv4         = ociNLBPrefix + "assigned-private-ipv4"
	ociNLBIPv6         = ociNLBPrefix + "assigned-ipv6"

	ociIPModeSince = "v1.29.2"
)

var (
	ociPunctuation = regexp.MustCompile(`[^[:alnum:]]`)
	ociBandwidth   = valueType{`a number of Mbps, such as "10" or "10Mbps"`, func(v string) bool {
		v = ociPunctuation.ReplaceAllString(v, "")
		return integer.accepts(strings.TrimSuffix(v, "Mbps")) || integer.accepts(strings.TrimSuffix(v, "mbps"))
	}}
	ociGroupList = valueType{"OCIDs joined by commas", func(v string) bool { return v == "" || !slices.Contains(ociGroups(v), "") }}
	ociFewGroups = valueType{"at most five OCIDs joined by commas",
		func(v string) bool { return ociGroupList.accepts(v) && len(ociGroups(v)) <= 5 }}
	ociFreeTags  = ociJSON[map[string]string]("a JSON object of strings")
	ociDefTags   = ociJSON[map[string]map[string]json.RawMessage]("a JSON object of objects")
	ociTLSConfig = ociJSON[struct {
		CipherSuiteName string
		Protocols       []string
	}]("a JSON object with CipherSuiteName and Protocols")
	ociListModes = oneOf("All", "Frontend", "None")
	ociRuleModes = valueType{`"NSG", "SL-All", "SL-Frontend" or exactly "None"`, func(v string) bool {
		return v == "None" || oneOfAnyCase("NSG", "SL-All", "SL-Frontend").accepts(v)
	}}
)

// ociLBKeys are read only for the type lb, and ociNLBKeys only for nlb.
var (
	ociLBKeys = slices.Concat([]key{
		{name: ociProxy, value: orEmpty(integer), topic: topicProxy},
		// The controller notices that the PROXY key is gone only while this one is set.
		{name: ociIdleTimeout, value: orEmpty(integer), undoKeeps: true},
		{name: ociProtocol, value: orEmpty(oneOfAnyCase("TCP", "HTTP", "HTTP2", "GRPC")), topic: topicL4},
		{name: ociTLSPorts, value: valueType{"port numbers joined by commas", orEmpty(listOf(trimmed(integer))).valid}, topic: topicL4},
		{name: ociTLSSecret, value: text, topic: topicCertificate},
		{name: ociCertificateMap, value: text, topic: topicCertificate},
		{name: ociPodCheck, value: text},
		{name: ociBackendSecret, value: text},
		{name: ociPrefix + "oci-load-balancer-listener-ssl-config", value: ociTLSConfig,
			readIf: ociEncrypts(ociTLSSecret),
			since:  "v1.28.2", missingIn: []string{"v1.29.0"}},
		{name: ociPrefix + "oci-load-balancer-backendset-ssl-config", value: ociTLSConfig,
			readIf: ociEncrypts(ociBackendSecret),
			since:  "v1.28.2", missingIn: []string{"v1.29.0"}},
		{name: ociInternal, value: boolean, topic: topicInternal, creationOnly: true},
		{name: ociShape, value: text, topic: topicSize},
		{name: ociFlexMin, value: ociBandwidth, readIf: ociIsFlexible},
		{name: ociFlexMax, value: ociBandwidth, readIf: ociIsFlexible},
		{name: ociLBPrefix + "subnet1", value: text, creationOnly: true},
		{name: ociLBPrefix + "subnet2", value: text, creationOnly: true},
		{name: ociListMode, value: ociListModes, onBad: readAsDefault},
		{name: ociLBPrefix + "health-check-interval", value: ociInterval(1000)},
		{name: ociPrefix + "loadbalancer-policy", value: oneOf("ROUND_ROBIN", "LEAST_CONNECTIONS", "IP_HASH"), topic: topicAlgorithm},
		{name: ociPrefix + "oci-network-security-groups", value: ociFewGroups},
		{name: ociPrefix + "node-label-selector", value: labelSelector, topic: topicNodes},
		{name: ociPrefix + "initial-freeform-tags-override", value: ociFreeTags, creationOnly: true},
		{name: ociPrefix + "initial-defined-tags-override", value: ociDefTags, creationOnly: true},
	}, plainKeys(ociLBPrefix, integer, "health-check-retries", "health-check-timeout"))

	ociNLBKeys = slices.Concat([]key{
		{name: ociNLBProxy, value: oneOfAnyCase("true", "false"), onBad: readAsOff, topic: topicProxy, undoTo: "false",
			since: "v1.28.2", missingIn: []string{"v1.29.0"}},
		{name: ociNLBPreserve, value: boolean, readIf: ociCanPreserve, topic: topicClientIP, since: "v1.24.0"},
		{name: ociNLBInternal, value: boolean, topic: topicInternal, creationOnly: true},
		{name: ociNLBExternalOnly, value: boolean,
			readIf: func(s service) bool { return ociIsNLB(s) && !ociIsInternal(s) },
			since:  "v1.29.2", missingIn: []string{"v1.30.0"}},
		{name: ociNLBIPv4, value: ipAddress, onBad: unchecked, topic: topicConditionalAddress, creationOnly: true,
			since: "v1.30.2", missingIn: []string{"v1.31.0"}},
		{name: ociNLBIPv6, value: ipAddress, onBad: unchecked, topic: topicConditionalAddress, creationOnly: true,
			since: "v1.30.2", missingIn: []string{"v1.31.0"}},
		{name: ociNLBPrefix + "subnet", value: text, creationOnly: true},
		{name: ociNLBPodCheck, value: text},
		{name: ociNLBListMode, value: ociListModes},
		{name: ociNLBPrefix + "health-check-interval", value: ociInterval(10000)},
		{name: ociNLBPrefix + "backend-policy", value: oneOf("TWO_TUPLE", "THREE_TUPLE", "FIVE_TUPLE")},
		{name: ociNLBPrefix + "oci-network-security-groups", value: ociFewGroups},
		{name: ociNLBPrefix + "node-label-selector", value: labelSelector},
		{name: ociNLBPrefix + "initial-freeform-tags-override", value: ociFreeTags, creationOnly: true},
		{name: ociNLBPrefix + "initial-defined-tags-override", value: ociDefTags, creationOnly: true},
		{name: ociNLBPrefix + "freeform-tags", value: ociFreeTags, readIf: ociUnless(ociNLBPrefix + "initial-freeform-tags-override")},
		{name: ociNLBPrefix + "defined-tags", value: ociDefTags, readIf: ociUnless(ociNLBPrefix + "initial-defined-tags-override")},
	}, plainKeys(ociNLBPrefix, integer, "health-check-retries", "health-check-timeout"))
)

var oci = vendor{
	name: OCI, title: "Oracle Cloud",
	source: "oracle/oci-cloud-controller-manager", versionRead: "v1.35.0",
	rewritesIPModeSince: ociIPModeSince,
	nativeSince:         ociIPModeSince, nativeWhen: "only as its own annotation says, whether or not the PROXY protocol is on",
	providerIDs: []string{"oci://", "ocid1"},
	prefixes:    []string{ociPrefix, ociLBPrefix, ociNLBPrefix},
	specIPSince: always,
	keys: slices.Concat([]key{
		{name: ociType, value: oneOfAnyCase("lb", "nlb"), onBad: readAsDefault, choosesKind: true},
		{name: ociIPMode, value: oneOfAnyCase("proxy", "vip"), topic: topicIPMode, since: ociIPModeSince},
		{name: ociRuleSets, value: ociJSON[map[string]struct{ Items []json.RawMessage }]("a JSON object of rule sets"),
			since: "v1.30.2", missingIn: []string{"v1.31.0"}},
		{name: ociRuleMode, value: ociRuleModes,
			since: "v1.26.3", missingIn: []string{"v1.27.0", "v1.27.1"}},
		{name: ociPrefix + "oci-backend-network-security-group", value: ociGroupList,
			since: "v1.26.3", missingIn: []string{"v1.27.0", "v1.27.1"}},
		{name: ociPrefix + "workload-service-account", value: text,
			since: "v1.25.2", missingIn: []string{"v1.26.0"}},
		{name: ociCompartment, value: text},
		{name: ociReserved, value: orEmpty(listOf(trimmed(ipAddress))), onBad: unchecked, topic: topicAddress},
		{name: ociPrefix + "reserved-private-ips", value: text, topic: topicAddress | topicInternal},
	}, ociKeysOf(false, ociLBKeys), ociKeysOf(true, ociNLBKeys)),
	support: map[Intent]string{
		IntentProxyProtocol: "v1 or v2 on lb, v2 on nlb; on all ports or none",
		IntentClientIP:      "through the PROXY protocol or HTTP mode; on nlb also externalTrafficPolicy Local",
		IntentIPPool:        "one reserved public address can be requested, or private ones on an internal nlb",
		IntentL4:            "TCP by default on lb, where HTTP covers all ports; always on nlb",
	},
	notes: []string{
		"Only OKE reads `reserved-ips`, `reserved-private-ips`, `tls-certificate-map`, `health-check` and the protocol `HTTP2`. " +
			"There `reserved-ips` wins over `spec.loadBalancerIP`.",
		"Oracle says that a backend cannot call its own `nlb`, so `ipMode.when: Always` leaves those at `VIP`.",
		"lbshim never changes `" + ociType + "`. Each type ignores the other's keys.",
		"On `lb`, removing the PROXY key has no effect unless `" + ociIdleTimeout +
			"` is set. So lbshim writes that key too, with the controller's own default, " +
			"and leaves it there. Even then Oracle says that a listener cannot turn PROXY off, so `Proxy` stays.",
	},
	read: readOCI, check: checkOCI, checkChange: checkOCIChange, checkPeers: checkOCIPeers,
	writeProxy: writeOCIProxy, writeClientIP: writeOCIClientIP, writeL4: writeOCIL4, writeAddress: writeOCIAddress,
	// The private addresses have no topic, as they are no equivalent of another cloud's public IP.
	spellings: alsoSetBy(IntentIPPool, ociNLBIPv4, ociNLBIPv6),
}

func ociKeysOf(nlb bool, keys []key) []key {
	keys = slices.Clone(keys)
	for i := range keys {
		if keys[i].readIf == nil {
			keys[i].readIf = func(s service) bool { return ociIsNLB(s) == nlb }
		}
	}
	return keys
}

func ociJSON[T any](want string) valueType {
	return orEmpty(valueType{want, func(v string) bool { return json.Unmarshal([]byte(v), new(T)) == nil }})
}

func ociInterval(least int) valueType {
	const most = 1800000
	return valueType{"milliseconds, from " + strconv.Itoa(least) + " to " + strconv.Itoa(most), between(least, most).valid}
}

func ociGroups(list string) []string {
	return slices.Compact(slices.Sorted(strings.SplitSeq(strings.ReplaceAll(list, " ", ""), ",")))
}

func ociEncrypts(secretKey string) func(service) bool {
	return func(s service) bool { return !ociIsNLB(s) && s.get(ociTLSPorts) != "" && s.get(secretKey) != "" }
}

func ociUnless(override string) func(service) bool {
	return func(s service) bool { return ociIsNLB(s) && !s.has(override) }
}

func ociIsNLB(s service) bool { return strings.EqualFold(s.get(ociType), "nlb") }

// ociCanPreserve is stricter than ociIsNLB: this one comparison in the controller minds the case.
func ociCanPreserve(s service) bool { return s.get(ociType) == "nlb" }

func ociIsFlexible(s service) bool {
	return !ociIsNLB(s) && strings.EqualFold(s.get(ociShape), "flexible")
}

func ociIsInternal(s service) bool {
	if ociIsNLB(s) {
		return s.isTrue(ociNLBInternal)
	}
	return s.isTrue(ociInternal)
}

func ociKeepsSource(s service) bool {
	return ociCanPreserve(s) && s.local() && (!s.has(ociNLBPreserve) || s.isTrue(ociNLBPreserve))
}

// readOCI takes both types for proxying: the network load balancer also rewrites the destination to a node port.
func readOCI(s service) Reading {
	var r Reading
	if ociIsNLB(s) {
		r = readOCINLB(s)
	} else {
		r = readOCILB(s)
	}
	r.Path, r.PreservesClientIP = PathProxying, r.carriesClientIP() || ociKeepsSource(s)
	r.cause.toPods = s.has(ociPodCheck) || s.has(ociNLBPodCheck)
	if !ociWritesRules(s) {
		r.cause.rangesUnused = "the ranges only become security rules, and this Service's mode writes none, so set " + ociRuleMode
	}
	for _, address := range parseAddresses(trimmedItems(s.get(ociReserved))...) {
		if address.String() != s.specIP() {
			r.Addresses = append(r.Addresses, address)
		}
	}
	switch mode := s.get(ociIPMode); {
	case strings.EqualFold(mode, "proxy"):
		r.AskedIPMode, r.NativeProxy = corev1.LoadBalancerIPModeProxy, true
	case strings.EqualFold(mode, "vip"):
		r.AskedIPMode = corev1.LoadBalancerIPModeVIP
	}
	return r
}

func ociWritesRules(s service) bool {
	mode := s.get(ociListMode)
	if ociIsNLB(s) {
		mode = cmp.Or(s.get(ociNLBListMode), "None")
	}
	return cmp.Or(s.get(ociRuleMode), mode) != "None"
}

func ociHasCertificate(s service) bool {
	return s.get(ociTLSSecret) != "" || s.get(ociCertificateMap) != ""
}

func ociVersion(value string) ProxyVersion {
	if value == "" {
		return ProxyNone
	}
	switch n, _ := strconv.Atoi(value); n {
	case 0:
		return ProxyNone
	case 1:
		return ProxyV1
	case 2:
		return ProxyV2
	}
	return ProxyOn
}

func readOCILB(s service) Reading {
	version, protocol := ociVersion(s.get(ociProxy)), s.get(ociProtocol)
	http := strings.EqualFold(protocol, "HTTP") || strings.EqualFold(protocol, "HTTP2") || strings.EqualFold(protocol, "GRPC")
	var tlsPorts string
	if ociHasCertificate(s) {
		tlsPorts = strings.Join(strings.Fields(s.get(ociTLSPorts)), "")
	}
	return Reading{
		Ports: s.readPorts(func(port *corev1.ServicePort) (Port, bool) {
			return Port{Proxy: version, TLS: listsPort(tlsPorts, port.Port), HTTP: http, reencrypts: s.get(ociBackendSecret) != ""}, true
		}),
		// The controller fails on any UDP port here, and checkOCILB says so.
		cause: cause{proxy: ociProxy, tls: ociTLSPorts, http: ociProtocol, udpProxyFails: true},
	}
}

func readOCINLB(s service) Reading {
	proxy := s.get(ociNLBProxy)
	each := Port{Proxy: proxyIf(strings.EqualFold(proxy, "true"), ProxyV2)}
	r := Reading{
		Ports:              s.readPorts(func(*corev1.ServicePort) (Port, bool) { return each, true }),
		ClearsProxy:        strings.EqualFold(proxy, "false"),
		RefusesOwnBackends: true,
		cause:              cause{proxy: ociNLBProxy},
	}
	if !ociIsInternal(s) && !s.isTrue(ociNLBExternalOnly) && !s.provider.tooNew[ociNLBExternalOnly] {
		r.cause.privateAddress = ociNLBExternalOnly
	}
	r.AddressFields = s.appendNonEmpty(nil, []string{ociNLBIPv4, ociNLBIPv6})
	for _, name := range r.AddressFields {
		r.Addresses = append(r.Addresses, parseAddresses(s.get(name))...)
	}
	return r
}

func checkOCI(s service, r Reading, out *report) {
	checkOCIOtherType(s, r, out)
	if ociIsNLB(s) {
		checkOCINLB(s, r, out)
	} else {
		checkOCILB(s, r, out)
	}
	if s.Spec.SessionAffinity == corev1.ServiceAffinityClientIP {
		out.errorf(codeInvalidValue, "spec.sessionAffinity",
			`the controller fails on "ClientIP"; use "None", and choose a balancing policy that hashes the client's address`)
	}
	for _, name := range []string{ociPrefix + "oci-network-security-groups", ociNLBPrefix + "oci-network-security-groups"} {
		if ociIsNLB(s) == strings.HasPrefix(name, ociNLBPrefix) && strings.EqualFold(s.get(ociRuleMode), "NSG") &&
			len(ociGroups(s.get(name))) == 5 {
			out.errorf(codeInvalidCombination, name,
				"in the mode NSG the controller adds a group of its own, and fails on six; name at most four")
		}
	}
	if address, ok := parseAddress(s.specIP()); ok && address.Is6() {
		out.errorf(codeInvalidValue, FieldLoadBalancerIP,
			"the field names a reserved public IPv4 address, so the controller fails on %s; remove it", address)
	} else if s.specIP() != "" && ociIsInternal(s) {
		out.errorf(codeInvalidCombination, FieldLoadBalancerIP,
			"the controller fails on %s for an internal load balancer, "+
				"as the field names a reserved public IP; remove it", finding.Quote(s.specIP()))
	}
}

// checkOCIOtherType reports the keys of the type that the Service is not.
func checkOCIOtherType(s service, r Reading, out *report) {
	other, others := "nlb", ociNLBKeys
	fatal := []string{ociNLBIPv4, ociNLBIPv6}
	if ociIsNLB(s) {
		other, others, fatal = "lb", ociLBKeys, []string{ociRuleSets}
	}
	for _, name := range fatal {
		if s.has(name) {
			out.errorf(codeInvalidCombination, name, "the controller fails on this key unless %s is %q; remove it", ociType, other)
		}
	}
	for _, k := range others {
		value := s.Annotations[k.name]
		if looksOff(value) || slices.Contains(fatal, k.name) {
			continue
		}
		// A backend that waits for a PROXY header, or a Service that is public by mistake, is worse than a lost setting.
		severity := errorIf(k.topic == topicProxy && !r.AnyProxy() || k.topic == topicInternal && !ociIsInternal(s))
		out.addf(severity, codeNoEffect, k.name,
			"the controller silently ignores %s unless %s is %q; use the keys of this Service's type",
			finding.Quote(value), ociType, other)
	}
}

func checkOCILB(s service, r Reading, out *report) {
	refusePorts(s, corev1.ProtocolUDP, "set "+ociType+` to "nlb"`, out)
	if s.isIPv6Only() {
		out.errorf(codeAddressFamily, "spec.ipFamilies",
			`the controller fails on a Service with IPv6 alone; add IPv4, or set %s to "nlb"`, ociType)
	}
	if !s.has(ociShape) && !s.live() {
		out.notef(codeMissingKey, ociShape,
			`the default is the deprecated fixed shape of 100 Mbps, for which a tenancy may have no quota; `+
				`use "flexible" with its two bounds`)
	}
	if strings.EqualFold(s.get(ociProtocol), "HTTP2") {
		out.notef(codeInvalidValue, ociProtocol, `only OKE takes "HTTP2", from Kubernetes 1.32; the open-source controller fails on it`)
	}
	if value := s.get(ociProxy); integer.accepts(value) && ociVersion(value) != ProxyV1 && ociVersion(value) != ProxyV2 {
		out.warnf(codeInvalidValue, ociProxy,
			`%s goes to the cloud unchecked, and is no version of the PROXY protocol; use "1", "2", `+
				`or no value for off`, finding.Quote(value))
	}
	if r.AnyProxy() && r.AnyHTTP() {
		out.warnf(codeInvalidCombination, ociProxy,
			"this is a setting of TCP listeners, and %s makes them HTTP; keep one of the two", ociProtocol)
	}
	if strings.EqualFold(s.get(ociProtocol), "GRPC") && slices.ContainsFunc(r.Ports, func(p Port) bool { return !p.TLS }) {
		out.errorf(codeMissingKey, ociTLSPorts,
			"the controller fails on GRPC unless every port terminates TLS; list them all here, and set %s", ociTLSSecret)
	}
	switch ports, secret := s.get(ociTLSPorts) != "", ociHasCertificate(s); {
	case s.get(ociTLSSecret) != "" && s.get(ociCertificateMap) != "":
		out.warnf(codeInvalidCombination, ociCertificateMap, "OKE fails on this key beside %s; keep one of the two", ociTLSSecret)
	case ports && !secret && s.get(ociBackendSecret) == "":
		out.warnf(codeMissingKey, ociTLSSecret,
			"without a certificate, the ports in %s do not terminate TLS; name a Secret here", ociTLSPorts)
	case secret && !r.AnyTLS():
		out.warnf(codeMissingKey, ociTLSPorts,
			"no port of the Service is listed here, so the certificate is not used; list those that terminate TLS")
	}
	// A live flexible load balancer supplies its own bounds.
	for _, name := range []string{ociFlexMin, ociFlexMax} {
		if ociIsFlexible(s) && !s.has(name) && !s.live() {
			out.errorf(codeMissingKey, name,
				`the controller cannot create the shape "flexible" without this key; set it to a number of Mbps`)
		}
	}
}

func checkOCINLB(s service, r Reading, out *report) {
	if r.AnyProxy() {
		out.notef(finding.PodsCannotReach, ociNLBProxy,
			"Oracle says that a backend cannot call its own network load balancer, so pods may fail even with ipMode Proxy; "+
				"test it with lbshim verify")
	}
	refusePorts(s, corev1.ProtocolSCTP, "remove the port", out)
	if mode := s.get(ociNLBListMode); s.carries(corev1.ProtocolUDP) && (mode == "All" || mode == "Frontend") {
		out.errorf(codeInvalidCombination, ociNLBListMode, `the controller fails on %q with a UDP port; use "None"`, mode)
	}
	switch {
	case ociCanPreserve(s) && s.has(ociNLBPreserve) && !s.local():
		out.errorf(codeInvalidCombination, ociNLBPreserve,
			`the controller fails on this key, even as "false", unless %s is Local; remove it`, FieldTrafficPolicy)
	case !ociCanPreserve(s) && (s.local() || s.isTrue(ociNLBPreserve)):
		out.warnf(codeIgnoredValue, ociType,
			`%s builds a network load balancer that does not keep the client's address; write "nlb" in lower case`,
			finding.Quote(s.get(ociType)))
	}
}

func ociFixedIP(s service) string { return cmp.Or(s.get(ociReserved), s.specIP()) }

func checkOCIChange(old, s service, out *report) {
	if ociIsNLB(old) != ociIsNLB(s) {
		out.disruptive(ociType, old.get(ociType), s.get(ociType),
			"creates a new load balancer with another IP, and leaves the old one behind")
		return
	}
	const second = "creates a second load balancer, as the controller looks for the old one only in the new compartment"
	switch from, to := old.get(ociCompartment), s.get(ociCompartment); {
	case from == to:
	case from != "" && to != "":
		out.disruptive(ociCompartment, from, to, second)
	default:
		out.warnf(codeRiskyChange, ociCompartment, "unless %s is the cluster's own compartment, the change %s; keep it as it was",
			finding.Quote(from+to), second)
	}
	switch from, to := ociFixedIP(old), ociFixedIP(s); {
	// Going back to what the load balancer has is the cure, so it passes.
	case from == to || s.holdsIP(to) || to == "" && !s.holdsIP(from):
	case old.get(ociReserved)+s.get(ociReserved) != "":
		out.warnf(codeRiskyChange, ociReserved,
			"OKE may refuse to move a live load balancer from %s to %s; watch the Service's events",
			finding.Quote(from), finding.Quote(to))
	default:
		out.errorf(codeChangeFails, FieldLoadBalancerIP,
			"the controller fails on a change from %s to %s; keep the old value, or recreate the Service",
			finding.Quote(from), finding.Quote(to))
	}
	if r := readOCI(s); !r.AnyProxy() && !r.ClearsProxy && readOCI(old).AnyProxy() {
		fix := "Oracle says that a listener cannot turn it off, so create a new Service"
		if ociIsNLB(s) {
			fix = `set the key to "false"`
		}
		out.warnf(codeChangeIgnored, r.cause.proxy, "expect the PROXY protocol to stay on; %s", fix)
	}
}

func checkOCIPeers(s service, peers []service, out *report) {
	field := FieldLoadBalancerIP
	if s.get(ociReserved) != "" {
		field = ociReserved
	}
	checkSoleHolder(s, peers, field, ociFixedIP, out)
}

func writeOCIProxy(s service, version ProxyVersion) (Edit, error) {
	r := readOCI(s)
	switch version = versionInUse(version, r, ProxyV2); {
	case version != ProxyNone && (!s.onlyTCP() || r.AnyHTTP()):
		return Edit{}, errors.New("the PROXY protocol on Oracle Cloud covers every port, " +
			"and is known to work only on plain TCP; remove the UDP ports and HTTP mode, or this annotation")
	case !ociIsNLB(s):
		return writeOCILBProxy(s, version, r), nil
	case version == ProxyV1:
		return Edit{}, errors.New(`the PROXY protocol on a network load balancer is always version 2; use "v2"`)
	case !s.provider.tooNew[ociNLBProxy]:
		return setKey(ociNLBProxy, strconv.FormatBool(version != ProxyNone)), nil
	case version == ProxyNone:
		return Edit{}, nil
	}
	return Edit{}, errors.New("the PROXY protocol on a network load balancer needs controller v1.28.2; " +
		"upgrade it or correct providerVersion")
}

func writeOCILBProxy(s service, version ProxyVersion, r Reading) Edit {
	edit := setKey(ociProxy, map[ProxyVersion]string{ProxyNone: "", ProxyV1: "1", ProxyV2: "2"}[version])
	if s.get(ociIdleTimeout) != "" || version == ProxyNone && !s.live() {
		return edit
	}
	// These are the timeouts that the load balancer has anyway.
	if r.AnyHTTP() {
		return edit.with(ociIdleTimeout, "60")
	}
	return edit.with(ociIdleTimeout, "300")
}

func writeOCIClientIP(s service, preserve bool) (Edit, error) {
	switch r := readOCI(s); {
	case !ociIsNLB(s) || r.AnyProxy():
		return clientIPByHeader(s, preserve)
	case !preserve && s.local() && !r.PreservesClientIP:
		return Edit{}, nil
	case !preserve:
		// The controller fails on the key with the policy Cluster.
		return trafficPolicyFor(false).without(s, ociNLBPreserve), nil
	case !ociCanPreserve(s):
		return Edit{}, errors.New("the controller keeps the client's address only if " + ociType + ` is "nlb" in lower case; correct it`)
	case s.has(ociNLBPreserve):
		return trafficPolicyFor(true).with(ociNLBPreserve, "true"), nil
	}
	return trafficPolicyFor(true), nil
}

func writeOCIL4(s service, l4 bool) (Edit, error) {
	switch r := readOCI(s); {
	case ociIsNLB(s) && l4:
		return Edit{}, nil
	case ociIsNLB(s):
		return Edit{}, errors.New("a network load balancer has no HTTP mode; create the Service with " + ociType + `: "lb"`)
	case l4 && r.AnyTLS():
		return setKey(ociProtocol, "TCP").without(s, ociTLSPorts, ociTLSSecret, ociCertificateMap), nil
	case l4:
		return setKey(ociProtocol, "TCP"), nil
	case !r.L4():
		return Edit{}, nil
	case r.AnyProxy() || !s.onlyTCP():
		return Edit{}, errors.New("HTTP mode on Oracle Cloud covers every port, " +
			"and suits neither the PROXY protocol nor UDP; remove those or this annotation")
	}
	return setKey(ociProtocol, "HTTP"), nil
}

func writeOCIAddress(s service, addresses []netip.Addr) (Edit, error) {
	switch {
	case !ociIsInternal(s) && (len(addresses) > 1 || !addresses[0].Is4()):
		return Edit{}, errors.New("a public load balancer on Oracle Cloud takes one reserved IPv4 address; " +
			"use an IPv4 pool and a single-stack Service")
	case !ociIsInternal(s):
		return setKey(FieldLoadBalancerIP, addresses[0].String()), nil
	case !ociIsNLB(s) || s.provider.tooNew[ociNLBIPv4]:
		return Edit{}, errors.New("an internal load balancer on Oracle Cloud takes a fixed address only with the " +
			"type nlb, from controller v1.30.2; use a pool that stands for annotations")
	}
	var edit Edit
	for _, address := range addresses {
		name := ociNLBIPv6
		if address.Is4() {
			name = ociNLBIPv4
		}
		edit = edit.with(name, address.String())
	}
	return edit, nil
}
