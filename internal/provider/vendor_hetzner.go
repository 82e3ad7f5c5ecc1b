package provider

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/lbshim/lbshim/internal/finding"
)

// Hetzner is Hetzner Cloud's load balancer.
const Hetzner Name = "hetzner"

const (
	hzPrefix          = "load-balancer.hetzner.cloud/"
	hzProxy           = hzPrefix + "uses-proxyprotocol"
	hzProtocol        = hzPrefix + "protocol"
	hzHostname        = hzPrefix + "hostname"
	hzName            = hzPrefix + "name"
	hzCertificates    = hzPrefix + "http-certificates"
	hzCertificateType = hzPrefix + "certificate-type"
	hzManagedDomains  = hzPrefix + "http-managed-certificate-domains"
	hzManagedName     = hzPrefix + "http-managed-certificate-name"
	hzRedirect        = hzPrefix + "http-redirect-http"
	hzSticky          = hzPrefix + "http-sticky-sessions"
	hzLocation        = hzPrefix + "location"
	hzNetworkZone     = hzPrefix + "network-zone"
	hzCheckProtocol   = hzPrefix + "health-check-protocol"
	hzPrivateSubnet   = hzPrefix + "private-subnet-ip-range"
	hzPrivateIP       = hzPrefix + "private-ipv4"
	hzUsePrivateIP    = hzPrefix + "use-private-ip"
	hzNoPrivateStatus = hzPrefix + "disable-private-ingress"
	hzNoPublic        = hzPrefix + "disable-public-network"
)

var (
	hzProtocols = oneOfAnyCase("tcp", "http", "https")
	hzIdleTimes = valueType{"30s to 300s", func(v string) bool {
		idle, _ := time.ParseDuration(v)
		return idle >= 30*time.Second && idle <= 300*time.Second
	}}
	// hzUnread are in the controller's list of keys, and nothing uses them.
	hzUnread = []string{"id", "ipv4", "ipv6"}
)

var hetzner = vendor{
	name: Hetzner, title: "Hetzner Cloud",
	source: "hetznercloud/hcloud-cloud-controller-manager", versionRead: "v1.35.0",
	rewritesIPModeSince: "v1.20.0",
	nativeSince:         "v1.21.0", nativeWhen: "with the PROXY protocol, but not for TLS termination",
	providerIDs:         []string{"hcloud://", "hrobot://"},
	prefixes:            []string{hzPrefix},
	ignoresSourceRanges: true,
	keys: slices.Concat(
		[]key{
			{name: hzProxy, value: boolean, topic: topicProxy, undoTo: "false"},
			{name: hzProtocol, value: hzProtocols, topic: topicL4},
			{name: hzCertificates, value: nonEmpty("names or IDs joined by commas"),
				readIf: func(s service) bool { return !hzManagesCertificate(s) },
				topic:  topicCertificate},
			{name: hzCertificateType, value: oneOf("uploaded", "managed"), onBad: readAsDefault},
			{name: hzRedirect, value: boolean, topic: topicRedirect},
			{name: hzSticky, value: boolean, topic: topicStickiness},
			{name: hzHostname, value: orEmpty(statusHostname), topic: topicHostname},
			{name: hzName, value: nonEmpty("a name"), topic: topicAdoption},
			{name: hzLocation, value: text, creationOnly: true},
			{name: hzNetworkZone, value: text, creationOnly: true},
			{name: hzNoPublic, value: boolean, topic: topicInternal},
			{name: hzPrivateIP, value: ipAddress, since: "v1.21.0", topic: topicAddress | topicInternal},
			{name: hzPrivateSubnet, value: cidr, since: "v1.27.0", topic: topicPool, creationOnly: true},
			{name: hzPrefix + "type", value: nonEmpty("a name"), topic: topicSize},
			{name: hzPrefix + "algorithm-type", value: oneOfAnyCase("round_robin", "least_connections"), topic: topicAlgorithm},
			{name: hzPrefix + "node-selector", value: labelSelector, topic: topicNodes, since: "v1.18.0"},
			{name: hzPrefix + "http-timeout-idle", value: duration, documented: hzIdleTimes, since: "v1.35.0"},
			{name: hzPrefix + "http-managed-certificate-acme-staging", value: boolean, onBad: readAsDefault},
			{name: hzCheckProtocol, value: hzProtocols, documented: oneOfAnyCase("tcp", "http")},
			{name: hzPrefix + "health-check-http-validate-certificate", value: boolean, readIf: hzChecksHTTP},
		},
		plainKeys(hzPrefix, boolean, "ipv6-disabled", "disable-private-ingress", "use-private-ip"),
		plainKeys(hzPrefix, integer, "health-check-port", "health-check-retries"),
		plainKeys(hzPrefix, duration, "health-check-interval", "health-check-timeout", "http-cookie-lifetime"),
		plainKeys(hzPrefix, text, "http-managed-certificate-domains", "http-managed-certificate-name",
			"http-cookie-name", "http-status-codes",
			"health-check-http-domain", "health-check-http-path", "ipv4-rdns", "ipv6-rdns"),
		plainKeys(hzPrefix, text, hzUnread...),
	),
	support: map[Intent]string{
		IntentProxyProtocol: "on all ports or none, with no choice of version",
		IntentClientIP:      "only through the PROXY protocol or HTTP mode",
		IntentIPPool:        "a private address can be fixed, a public one cannot",
		IntentL4:            "TCP by default; HTTP covers all ports",
	},
	notes: []string{
		"Deleting `uses-proxyprotocol` sends no \"off\", so lbshim keeps `Proxy`, " +
			"also one that the controller had set, until the key says `false`.",
		"Put what the controller's `HCLOUD_LOAD_BALANCERS_*` variables set in `providerDefaults`, as the matching keys.",
		"MetalLB on Hetzner's servers looks the same from the nodes: set `provider: metallb` there.",
	},
	read:         readHetzner,
	check:        checkHetzner,
	checkChange:  checkHetznerChange,
	checkPeers:   checkHetznerPeers,
	writeAddress: writeHetznerAddress,
	writeProxy:   writeHetznerProxy,
	writeL4:      writeHetznerL4,
}

func readHetzner(s service) Reading {
	proxy, protocol := s.isTrue(hzProxy), strings.ToLower(s.get(hzProtocol))
	each := Port{Proxy: proxyIf(proxy, ProxyOn), TLS: protocol == "https", HTTP: protocol == "http" || protocol == "https"}
	r := Reading{
		Path:        PathProxying,
		Ports:       s.readPorts(func(port *corev1.ServicePort) (Port, bool) { return each, isTCP(port) }),
		ClearsProxy: s.has(hzProxy), ClearsListeners: true,
		HostnameOnly: s.has(hzHostname),
		cause:        cause{proxy: hzProxy, tls: hzProtocol, http: hzProtocol, hostname: hzHostname},
	}
	r.NativeProxy = proxy && !r.HostnameOnly && s.atLeast("v1.21.0")
	r.PreservesClientIP = r.carriesClientIP()
	r.Addresses = parseAddresses(s.get(hzPrivateIP))
	if (s.isTrue(hzUsePrivateIP) || s.has(hzPrivateIP)) && !s.isTrue(hzNoPrivateStatus) && !s.isTrue(hzNoPublic) {
		r.cause.privateAddress = hzNoPrivateStatus
	}
	return r
}

func hzChecksHTTP(s service) bool {
	return !strings.EqualFold(cmp.Or(s.get(hzCheckProtocol), s.get(hzProtocol), "tcp"), "tcp")
}

func checkHetzner(s service, _ Reading, out *report) {
	for i := range s.Spec.Ports {
		checkHetznerPort(s, i, out)
	}
	if protocol := strings.ToLower(cmp.Or(s.get(hzProtocol), "tcp")); hzProtocols.accepts(protocol) {
		checkHetznerHTTP(s, protocol, out)
	}
	for _, name := range hzUnread {
		if s.Annotations[hzPrefix+name] != "" {
			out.warnf(codeNoEffect, hzPrefix+name,
				"the controller does not read this key, and a public address cannot be chosen; remove it")
		}
	}
	if name, ok := s.lookup(hzHostname); ok && name == "" {
		out.errorf(codeIgnoredValue, hzHostname,
			"the key counts even when empty, so the status gets neither an IP nor a hostname; remove it")
	}
	checkHetznerNetwork(s, out)
}

// checkHetznerNetwork gives no errors: the controller's environment, which providerDefaults may not show, can set each key.
func checkHetznerNetwork(s service, out *report) {
	if s.get(hzLocation) == "" && s.get(hzNetworkZone) == "" && !s.live() && !s.has(hzName) {
		out.notef(codeMissingKey, hzLocation,
			"the controller creates no load balancer without a location or a network zone; set this key, "+
				"or put the one from its environment in providerDefaults")
	}
	if s.isTrue(hzNoPublic) && s.isTrue(hzNoPrivateStatus) && !s.has(hzHostname) {
		out.warnf(codeInvalidCombination, hzNoPrivateStatus,
			`with the public interface off too, the status has no address and the Service looks pending; set this key to "false"`)
	}
	if s.isTrue(hzNoPublic) && !s.isTrue(hzUsePrivateIP) {
		out.warnf(codeMissingKey, hzUsePrivateIP,
			`with the public interface off, Hetzner refuses the nodes' public addresses as targets; set this key to "true"`)
	}
	if s.Annotations[hzLocation] != "" && s.Annotations[hzNetworkZone] != "" {
		out.notef(codeNoEffect, hzNetworkZone, "%s wins over this key; keep one of them", hzLocation)
	}
	ip, okIP := parseAddress(s.get(hzPrivateIP))
	if prefix, err := netip.ParsePrefix(s.get(hzPrivateSubnet)); okIP && err == nil && !prefix.Contains(ip) {
		out.warnf(codeInvalidCombination, hzPrivateIP,
			"%s is outside %s, the range in %s, so attaching is likely to fail; keep one of the two keys", ip,
			prefix, hzPrivateSubnet)
	}
}

func checkHetznerPort(s service, i int, out *report) {
	port := &s.Spec.Ports[i]
	if isTCP(port) {
		return
	}
	field, protocol := portField(i, "protocol"), finding.Plain(string(port.Protocol))
	hasTwin := slices.ContainsFunc(s.Spec.Ports, func(p corev1.ServicePort) bool { return isTCP(&p) && p.Port == port.Port })
	if hasTwin && !s.atLeast("v1.22.0") {
		out.errorf(codeUnsupportedPort, field,
			"before v1.22.0 the controller takes %s port %d for a second TCP port of that number, and fails; "+
				"remove it from this Service", protocol, port.Port)
		return
	}
	out.warnf(codeUnsupportedPort, field,
		"Hetzner Cloud forwards only TCP, so %s port %d is not reachable from outside; remove it from this Service",
		protocol, port.Port)
}

func hzManagesCertificate(s service) bool { return s.get(hzCertificateType) == "managed" }

func checkHetznerHTTP(s service, protocol string, out *report) {
	managed := hzManagesCertificate(s)
	certificate := managed || s.get(hzCertificates) != ""
	switch {
	case managed && s.get(hzManagedDomains) == "":
		out.errorf(codeMissingKey, hzManagedDomains, "the controller fails on a managed certificate without domains; list them in this key")
	case protocol == "https" && !certificate:
		out.errorf(codeMissingKey, hzCertificates,
			`protocol "https" ends TLS at the load balancer, which Hetzner refuses without a certificate; `+
				`name one in this key, or use protocol "tcp" to pass TLS through`)
	case protocol != "https" && certificate:
		out.warnf(codeNoEffect, hzProtocol,
			`a certificate is set, and protocol %s does not use it; set "https" to end TLS at the load balancer, `+
				`or remove the certificate`, finding.Quote(protocol))
	case managed && s.has(hzCertificates):
		out.warnf(codeNoEffect, hzCertificates, "the managed certificate is used in place of %s; keep one of them",
			finding.Quote(s.get(hzCertificates)))
	}
	if s.isTrue(hzRedirect) && protocol != "https" {
		out.errorf(codeInvalidCombination, hzRedirect,
			`Hetzner redirects only with protocol "https" and refuses it with %s; `+
				`redirect in the backend and remove this key, or end TLS at the load balancer`, finding.Quote(protocol))
	}
	if s.isTrue(hzRedirect) && protocol == "https" &&
		slices.ContainsFunc(s.Spec.Ports, func(p corev1.ServicePort) bool { return isTCP(&p) && p.Port == 80 }) {
		out.warnf(codeInvalidCombination, hzRedirect,
			"the redirect takes port 80, so expect Hetzner to refuse the Service's own; remove that port")
	}
	if protocol != "tcp" && !s.has(hzCheckProtocol) && slices.ContainsFunc([]string{"port", "interval", "timeout", "retries"},
		func(name string) bool { return s.has(hzPrefix + "health-check-" + name) }) && !s.has(hzPrefix+"health-check-http-path") {
		out.warnf(codeMissingKey, hzCheckProtocol,
			`with any health check key the check takes the protocol %s, and fails on a backend that answers 404; `+
				`set this key to "tcp" or "http"`,
			finding.Quote(protocol))
	}
	if s.isTrue(hzSticky) && protocol == "tcp" {
		out.warnf(codeInvalidCombination, hzSticky,
			`Hetzner offers sticky sessions only with protocol "http" or "https"; set %s, or remove this key`, hzProtocol)
	}
}

func checkHetznerChange(old, s service, out *report) {
	if old.isTrue(hzProxy) && !s.has(hzProxy) {
		out.warnf(codeChangeIgnored, hzProxy,
			`removing this key sends no "off" to Hetzner, so the backend is likely to keep getting PROXY headers; `+
				`set it to "false"`)
	}
	if old.isTrue(hzNoPublic) && !s.has(hzNoPublic) {
		out.warnf(codeChangeIgnored, hzNoPublic, `removing this key leaves the public interface off; set it to "false"`)
	}
	switch domains := s.get(hzManagedDomains); {
	case !hzManagesCertificate(old) || !hzManagesCertificate(s):
	case changed(old, s, hzManagedName):
		out.errorf(codeChangeFails, hzManagedName,
			"for %s the controller makes a second certificate, and then fails on finding two; keep the old name",
			finding.Quote(s.get(hzManagedName)))
	case old.get(hzManagedDomains) != "" && !slices.Equal(commaSet(old.get(hzManagedDomains)), commaSet(domains)):
		out.warnf(codeChangeIgnored, hzManagedDomains,
			"the controller never changes a certificate that exists, so it is not issued for %s; "+
				"delete the old one at Hetzner, or create a new Service", finding.Quote(domains))
	}
	if ip := s.get(hzPrivateIP); changed(old, s, hzPrivateIP) && ip != "" && !old.holdsIP(ip) {
		out.disruptive(hzPrivateIP, old.get(hzPrivateIP), ip,
			"detaches the load balancer from its network, which drops its private address and targets")
	}
	if !old.isTrue(hzNoPublic) && s.isTrue(hzNoPublic) {
		out.disruptive(hzNoPublic, old.get(hzNoPublic), s.get(hzNoPublic), "takes the public addresses out of service")
	}
}

func checkHetznerPeers(s service, peers []service, out *report) {
	checkSoleUser(s, peers, hzName, out)
	if sharesValue(s, peers, hzPrivateIP) {
		out.warnf(CodeAddressInUse, hzPrivateIP,
			"another Service requests %s, and only one load balancer can have it; pick a free address",
			finding.Quote(s.get(hzPrivateIP)))
	}
}

func writeHetznerProxy(_ service, version ProxyVersion) (Edit, error) {
	if version == ProxyV1 || version == ProxyV2 {
		return Edit{}, errors.New(`there is no choice of PROXY version on Hetzner Cloud; use "true", and let the backend accept both`)
	}
	return setKey(hzProxy, strconv.FormatBool(version != ProxyNone)), nil
}

func writeHetznerL4(_ service, l4 bool) (Edit, error) {
	if l4 {
		return setKey(hzProtocol, "tcp"), nil
	}
	return setKey(hzProtocol, "http"), nil
}

func writeHetznerAddress(s service, addresses []netip.Addr) (Edit, error) {
	if address := addresses[0]; len(addresses) > 1 || !address.Is4() || !address.IsPrivate() {
		return Edit{}, fmt.Errorf("on Hetzner Cloud only one private IPv4 address can be fixed, not %s; "+
			"use a pool within the cluster's network", addresses)
	}
	if !s.atLeast("v1.21.0") {
		return Edit{}, errors.New("a fixed address on Hetzner Cloud needs controller v1.21.0 or later")
	}
	return setKey(hzPrivateIP, addresses[0].String()), nil
}
