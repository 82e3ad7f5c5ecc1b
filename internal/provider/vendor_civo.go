package provider

import (
	"errors"
	"net/netip"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/lbshim/lbshim/internal/finding"
)

// Civo is Civo's load balancer.
const Civo Name = "civo"

const (
	civoPrefix      = "kubernetes.civo.com/"
	civoProxy       = civoPrefix + "loadbalancer-enable-proxy-protocol"
	civoProtocol    = civoPrefix + "protocol"
	civoAddress     = civoPrefix + "ipv4-address"
	civoID          = civoPrefix + "loadbalancer-id"
	civoName        = civoPrefix + "loadbalancer-name"
	civoMaxRequests = civoPrefix + "max-concurrent-requests"
)

var civoVersions = map[ProxyVersion]string{ProxyNone: "", ProxyV1: "send-proxy", ProxyV2: "send-proxy-v2"}

// The controller copies the API's values back as they are, so every key that it writes may be empty.
var civo = vendor{
	name: Civo, title: "Civo",
	source: "civo/civo-cloud-controller-manager", versionRead: "v0.1.9",
	providerIDs:         []string{"civo://"},
	prefixes:            []string{civoPrefix},
	ignoresSourceRanges: true,
	keys: []key{
		{name: civoProxy, value: valueType{`"send-proxy", "send-proxy-v2", or no value for off`,
			oneOf("", "send-proxy", "send-proxy-v2").valid}, onBad: unchecked, topic: topicProxy, writtenBack: true},
		{name: civoProtocol, value: orEmpty(oneOfAnyCase("tcp", "udp", "http")), onBad: unchecked, topic: topicL4, since: "v0.0.8"},
		{name: civoAddress, value: valueType{want: "a reserved IP or its name"}, topic: topicAddress, since: "v0.0.7"},
		{name: civoPrefix + "loadbalancer-algorithm", value: orEmpty(oneOf("round_robin", "least_connections")),
			onBad: unchecked, topic: topicAlgorithm, writtenBack: true},
		{name: civoMaxRequests, value: orEmpty(integer), topic: topicSize, writtenBack: true, since: "v0.1.0"},
		{name: civoPrefix + "server-timeout", value: orEmpty(duration), onBad: unchecked, writtenBack: true, since: "v0.1.4"},
		{name: civoPrefix + "client-timeout", value: orEmpty(duration), onBad: unchecked, writtenBack: true, since: "v0.1.4"},
		{name: civoPrefix + "firewall-id", value: text, writtenBack: true},
		{name: civoPrefix + "cluster-id", value: text, writtenBack: true},
		{name: civoID, value: text, documented: nonEmpty("an ID"), topic: topicAdoption, writtenBack: true},
		{name: civoName, value: text, documented: nonEmpty("a name"), topic: topicAdoption, writtenBack: true},
	},
	support: map[Intent]string{
		IntentProxyProtocol: "v1 or v2, on all ports or none",
		IntentClientIP:      "only through the PROXY protocol or HTTP mode",
		IntentIPPool:        "one reserved IPv4 address can be requested",
		IntentL4:            "the port's own protocol by default; HTTP covers all ports",
	},
	notes: []string{"With the PROXY protocol on, the controller publishes a hostname and no IP, " +
		"so pods already go through the load balancer and there is no ipMode to set."},
	read: readCivo, check: checkCivo, checkChange: checkCivoChange, checkPeers: checkCivoPeers,
	writeProxy: writeCivoProxy, writeL4: writeCivoL4, writeAddress: writeCivoAddress,
}

// civoVersion takes any text for on, "false" too: the controller passes it to the API.
func civoVersion(s service) ProxyVersion {
	for version, value := range civoVersions {
		if s.get(civoProxy) == value {
			return version
		}
	}
	return ProxyOn
}

func readCivo(s service) Reading {
	each := Port{Proxy: civoVersion(s), HTTP: strings.EqualFold(s.get(civoProtocol), "http")}
	r := Reading{
		Path:         PathProxying,
		Ports:        s.readPorts(func(*corev1.ServicePort) (Port, bool) { return each, true }),
		HostnameOnly: each.hasProxy(),
		// The status gets an IP again only once the cloud reports PROXY as off.
		ClearsProxy: true,
		cause:       cause{proxy: civoProxy, http: civoProtocol},
	}
	r.PreservesClientIP = r.carriesClientIP()
	r.Addresses = parseAddresses(s.get(civoAddress))
	return r
}

func checkCivo(s service, _ Reading, out *report) {
	forwarded, known := map[string]corev1.Protocol{"tcp": corev1.ProtocolTCP, "http": corev1.ProtocolTCP,
		"udp": corev1.ProtocolUDP}[strings.ToLower(s.get(civoProtocol))]
	if !known {
		return
	}
	for i := range s.Spec.Ports {
		checkTransport(&s.Spec.Ports[i], forwarded, civoProtocol, "remove the key, which covers every port", out)
	}
}

func checkCivoChange(old, s service, out *report) {
	switch was, is := old.get(civoProxy), s.get(civoProxy); {
	case was != "" && is == "":
		out.warnf(codeChangeIgnored, civoProxy,
			"the controller sends no value in place of %s, so the PROXY protocol may stay on; "+
				"recreate the Service to be sure", finding.Quote(was))
	case was == "" && is != "":
		out.warnf(codeRiskyChange, civoProxy,
			"%s takes the IP out of the status; point whatever reads it there at the hostname", finding.Quote(is))
	}
	if changed(old, s, civoAddress) && !s.holdsIP(s.get(civoAddress)) {
		out.disruptive(civoAddress, old.get(civoAddress), s.get(civoAddress), "gives the load balancer another IP")
	}
	// The controller looks for the ID, and for the name only without one.
	name := civoID
	if !s.has(civoID) {
		name = civoName
	}
	if s.has(name) && old.get(name) != "" && changed(old, s, name) {
		out.disruptive(name, old.get(name), s.get(name), "makes the controller lose the load balancer, and fail or create another")
	}
	if requests := s.get(civoMaxRequests); requests != "" && old.get(civoMaxRequests) != "" && changed(old, s, civoMaxRequests) {
		out.warnf(codeRiskyChange, civoMaxRequests,
			"resizing to %s takes the load balancer down briefly; do it at a quiet time", finding.Quote(requests))
	}
}

func checkCivoPeers(s service, peers []service, out *report) {
	checkSoleUser(s, peers, civoID, out)
	checkSoleUser(s, peers, civoName, out)
	checkSoleHolder(s, peers, civoAddress, func(s service) string { return s.get(civoAddress) }, out)
}

func writeCivoProxy(s service, version ProxyVersion) (Edit, error) {
	if version != ProxyNone && !s.onlyTCP() {
		return Edit{}, errors.New("the PROXY protocol on Civo covers every port, and is not known to work over UDP; " +
			"keep it to Services that have only TCP ports")
	}
	return setKey(civoProxy, civoVersions[versionInUse(version, readCivo(s), ProxyV2)]), nil
}

func writeCivoL4(s service, l4 bool) (Edit, error) {
	switch {
	case l4 && s.onlyTCP():
		return setKey(civoProtocol, "tcp"), nil
	case l4 && readCivo(s).L4():
		return Edit{}, nil
	case l4:
		return Edit{}.without(s, civoProtocol), nil
	case !s.onlyTCP():
		return Edit{}, errors.New("HTTP mode on Civo covers every port; move the UDP ports to a Service of their own")
	}
	return setKey(civoProtocol, "http"), nil
}

func writeCivoAddress(_ service, addresses []netip.Addr) (Edit, error) {
	if len(addresses) > 1 || !addresses[0].Is4() {
		return Edit{}, errors.New("a Civo load balancer takes one reserved IPv4 address; use an IPv4 pool and a single-stack Service")
	}
	return setKey(civoAddress, addresses[0].String()), nil
}
