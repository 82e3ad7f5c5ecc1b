package provider

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/lbshim/lbshim/internal/finding"
)

// DigitalOcean has two kinds of load balancer: REGIONAL proxies, and REGIONAL_NETWORK passes packets through.
const DigitalOcean Name = "digitalocean"

const (
	doPrefix          = "service.beta.kubernetes.io/do-loadbalancer-"
	doType            = doPrefix + "type"
	doProxy           = doPrefix + "enable-proxy-protocol"
	doProtocol        = doPrefix + "protocol"
	doHTTPPorts       = doPrefix + "http-ports"
	doTLSPorts        = doPrefix + "tls-ports"
	doHTTP2Ports      = doPrefix + "http2-ports"
	doHTTP3Port       = doPrefix + "http3-port"
	doCertificateID   = doPrefix + "certificate-id"
	doCertificateName = doPrefix + "certificate-name"
	doPassThrough     = doPrefix + "tls-passthrough"
	doHostname        = doPrefix + "hostname"
	doName            = doPrefix + "name"
	doNetwork         = doPrefix + "network"
	doNetworkStack    = doPrefix + "network-stack"
	doSubnet          = doPrefix + "subnet-uuid"
	doSizeSlug        = doPrefix + "size-slug"
	doSizeUnit        = doPrefix + "size-unit"
	doSticky          = doPrefix + "sticky-sessions-type"
	doCookieName      = doPrefix + "sticky-sessions-cookie-name"
	doCookieTTL       = doPrefix + "sticky-sessions-cookie-ttl"
	doOverrideCheck   = doPrefix + "override-health-check"
	doCheckPort       = doPrefix + "healthcheck-port"
	doCheckProtocol   = doPrefix + "healthcheck-protocol"
	doCheckPath       = doPrefix + "healthcheck-path"
	doAllowRules      = doPrefix + "allow-rules"
	doID              = "kubernetes.digitalocean.com/load-balancer-id"
	doDisown          = "service.kubernetes.io/do-loadbalancer-disown"

	doRegional        = "REGIONAL"
	doRegionalNetwork = "REGIONAL_NETWORK"
	// doTypesSince is the first version with two kinds of load balancer.
	doTypesSince = "v0.1.51"
	// doUnreleased stands for the code that follows the newest release.
	doUnreleased = "v0.1.69-unreleased"
)

const codeWrongKind finding.Code = "wrong-kind-of-load-balancer"

var (
	doPortList  = listOf(valueType{"a port number", integer.valid})
	doHostnames = valueType{"a DNS name without a final dot",
		func(v string) bool { return v == "" || statusHostname.accepts(strings.ToLower(v)) }}
	doUnsigned = valueType{"a whole number, not negative", parses(func(v string) (uint64, error) { return strconv.ParseUint(v, 10, 64) })}
	doSize     = valueType{"a number of nodes", func(v string) bool { n, err := strconv.Atoi(v); return err == nil && n >= 0 }}
	doRules    = valueType{"a list of ip:ADDRESS or cidr:RANGE joined by commas",
		orEmpty(listOf(trimmed(valueType{valid: func(rule string) bool {
			kind, value, _ := strings.Cut(rule, ":")
			return kind == "ip" && ipAddress.accepts(value) || kind == "cidr" && cidr.accepts(value)
		}}))).valid}
)

func doFilter(s service) clientFilter {
	return onlyFromList(strings.NewReplacer("ip:", "", "cidr:", "").Replace(s.get(doAllowRules)))
}

var digitalOcean = vendor{
	name: DigitalOcean, title: "DigitalOcean",
	source: "digitalocean/digitalocean-cloud-controller-manager", versionRead: "v0.1.68",
	rewritesIPModeSince: "v0.1.46", appliesEveryEdit: true, ignoresRangesAnnotation: true,
	providerIDs: []string{"digitalocean://"},
	prefixes:    []string{doPrefix, "service.kubernetes.io/do-loadbalancer-", "kubernetes.digitalocean.com/"},
	keys: slices.Concat(
		[]key{
			{name: doType, value: orEmpty(oneOf(doRegional, doRegionalNetwork)), since: doTypesSince, choosesKind: true,
				writtenBack: true, undoKeeps: true},
			{name: doProxy, value: boolean, topic: topicProxy},
			{name: doProtocol, value: oneOf("tcp", "http", "https", "http2", "http3"), readIf: doProxies, topic: topicL4},
			{name: doHTTPPorts, value: doPortList, readIf: doProxies, topic: topicL4},
			{name: doTLSPorts, mistakenAs: doPrefix + "https-ports", value: doPortList, readIf: doProxies, topic: topicL4},
			{name: doHTTP2Ports, value: doPortList, readIf: doProxies, topic: topicL4},
			{name: doHTTP3Port, value: integer, readIf: doProxies, since: "v0.1.40", topic: topicL4},
			{name: doCertificateID, value: text, topic: topicCertificate, writtenBack: true},
			{name: doCertificateName, value: text, since: "v0.1.51", topic: topicCertificate},
			{name: doPassThrough, value: boolean, onBad: readAsOff, readIf: doProxies, topic: topicL4},
			{name: doPrefix + "redirect-http-to-https", value: boolean, topic: topicRedirect},
			{name: doHostname, value: doHostnames, since: "v0.1.17", topic: topicHostname},
			{name: doName, value: text, topic: topicAdoption},
			{name: doID, value: text, topic: topicAdoption, writtenBack: true},
			{name: doNetwork, value: orEmpty(oneOf("EXTERNAL", "INTERNAL")), since: "v0.1.53", topic: topicInternal},
			{name: doNetworkStack, value: orEmpty(oneOf("IPV4", "DUALSTACK")), since: "v0.1.63"},
			{name: doPrefix + "ip", value: orEmpty(trimmed(ipAddress)), onBad: unchecked, since: doUnreleased,
				topic: topicAddress, creationOnly: true},
			{name: doSubnet, value: text, since: doUnreleased, topic: topicPool},
			{name: doSizeUnit, value: orEmpty(doSize), since: "v0.1.35", topic: topicSize},
			{name: doSizeSlug, value: orEmpty(oneOf("lb-small", "lb-medium", "lb-large")),
				deprecated: "use " + doSizeUnit, successor: doSizeUnit, deprecatedSince: "v0.1.35", topic: topicSize},
			{name: doPrefix + "algorithm", value: oneOf("round_robin", "least_connections"), onBad: readAsDefault,
				deprecated: "it has no effect, so remove it", topic: topicAlgorithm},
			{name: doSticky, value: oneOf("none", "cookies"), onBad: readAsOff, topic: topicStickiness},
			{name: doCookieTTL, value: integer, readIf: doUsesCookies},
			{name: doCheckPort, value: integer, readIf: doOverridesCheck},
			{name: doCheckProtocol, value: orEmpty(oneOf("tcp", "http", "https")), readIf: doOverridesCheck},
			{name: doAllowRules, value: doRules, onBad: unchecked, topic: topicSourceRanges, filter: doFilter, since: "v0.1.41"},
			{name: doPrefix + "deny-rules", value: doRules, onBad: unchecked, since: "v0.1.41"},
			{name: doPrefix + "http-idle-timeout-seconds", value: doUnsigned, since: "v0.1.41"},
			{name: doOverrideCheck, value: text, since: "v0.1.52"},
			{name: doPrefix + "healthcheck-check-interval-seconds", value: integer, documented: between(3, 300)},
			{name: doPrefix + "healthcheck-response-timeout-seconds", value: integer, documented: between(3, 300)},
			{name: doPrefix + "healthcheck-unhealthy-threshold", value: integer, documented: between(2, 10)},
			{name: doPrefix + "healthcheck-healthy-threshold", value: integer, documented: between(2, 10)},
			{name: doDisown, value: boolean, choosesKind: true},
			{name: "kubernetes.digitalocean.com/firewall-managed", value: boolean, onBad: readAsDefault},
		},
		plainKeys(doPrefix, boolean, "enable-backend-keepalive", "disable-lets-encrypt-dns-records"),
		plainKeys(doPrefix, text, "healthcheck-path", "sticky-sessions-cookie-name"),
	),
	support: map[Intent]string{
		IntentProxyProtocol: "version 1 on all ports, on a REGIONAL load balancer",
		IntentClientIP:      "REGIONAL_NETWORK with externalTrafficPolicy Local, or the PROXY protocol on REGIONAL",
		IntentIPPool:        "no released controller lets a Service choose its address",
		IntentL4:            "TCP by default; HTTP needs a REGIONAL load balancer",
	},
	notes: []string{
		"With no `type`, controllers from v0.1.61 build a `REGIONAL_NETWORK` load balancer, " +
			"which never gets `Proxy`. If yours is older, set `providerVersion`; if it runs with `DEFAULT_LB_TYPE`, " +
			"put that `type` in `providerDefaults`.",
		"Controllers write `type` back from v0.1.60. A live Service without it probably has an older controller and " +
			"a `REGIONAL` load balancer, but stays at `VIP` until `providerVersion` or `type` says so.",
		"Editing `type` converts nothing: the controller writes the real type back. Enforce mode denies that edit. " +
			"lbshim records which kind is at each address, so a network load balancer never gets `Proxy` from such an edit.",
	},
	read:          readDigitalOcean,
	check:         checkDigitalOcean,
	checkChange:   checkDigitalOceanChange,
	checkPeers:    checkDigitalOceanPeers,
	writeProxy:    writeDigitalOceanProxy,
	writeClientIP: writeDigitalOceanClientIP,
	writeL4:       writeDigitalOceanL4,
	// A certificate is a choice against L4: it turns port 443 into HTTPS by itself.
	spellings: alsoSetBy(IntentL4, doCertificateID, doCertificateName),
}

// doKind returns the type of load balancer, and whether it is stated and not just this version's default.
func doKind(s service) (kind string, stated bool) {
	if !s.atLeast(doTypesSince) {
		return doRegional, true
	}
	if kind := cmp.Or(s.Annotations[doType], s.provider.defaults[doType]); kind != "" {
		return kind, true
	}
	if s.atLeast("v0.1.61") {
		return doRegionalNetwork, false
	}
	return doRegional, false
}

func doProxies(s service) bool        { kind, _ := doKind(s); return kind == doRegional }
func doUsesCookies(s service) bool    { return s.get(doSticky) == "cookies" }
func doOverridesCheck(s service) bool { return s.has(doOverrideCheck) || !s.atLeast(doTypesSince) }

func readDigitalOcean(s service) Reading {
	r := Reading{HostnameOnly: s.get(doHostname) != "",
		cause: cause{proxy: doProxy, tls: doProtocol, http: doProtocol, hostname: doHostname}}
	if !s.atLeast("v0.1.52") {
		r.cause.rangesUnused = "the controller reads them from v0.1.52, so use " + doAllowRules
	}
	kind, stated := doKind(s)
	r.PathAssumed, r.PathEditable = !stated, s.atLeast(doTypesSince)
	if kind == doRegionalNetwork {
		r.Path, r.Ports, r.PreservesClientIP = PathPassThrough, s.readPorts(plainPort), s.local()
		return r
	}
	rules := doRulesOf(s)
	r.Ports = s.readPorts(rules.read)
	r.PreservesClientIP = r.carriesClientIP()
	if rules.tlsPorts != "" && rules.protocol != "https" {
		r.cause.tls = doTLSPorts
	}
	if rules.httpPorts != "" && rules.protocol != "http" {
		r.cause.http = doHTTPPorts
	}
	switch {
	case kind != doRegional:
		r.Unsure = "set " + doType + " to REGIONAL or REGIONAL_NETWORK"
	case s.isTrue(doDisown):
		r.Unsure = "the annotations no longer describe the load balancer; remove " + doDisown
	default:
		r.Path = PathProxying
	}
	return r
}

// doForwarding holds what a REGIONAL load balancer's forwarding rules are built from.
type doForwarding struct {
	protocol, httpPorts, tlsPorts, http2Ports, http3Port string
	proxy, certificate, passThrough                      bool
}

func doRulesOf(s service) doForwarding {
	f := doForwarding{
		protocol: s.get(doProtocol), httpPorts: s.get(doHTTPPorts), tlsPorts: s.get(doTLSPorts),
		http2Ports: s.get(doHTTP2Ports), http3Port: s.get(doHTTP3Port),
		proxy: s.isTrue(doProxy), certificate: s.get(doCertificateID) != "" || s.get(doCertificateName) != "",
		passThrough: s.isTrue(doPassThrough),
	}
	if f.tlsPorts == "" && (f.certificate || f.passThrough) {
		f.tlsPorts = "443"
	}
	return f
}

func (f doForwarding) entryProtocol(port *corev1.ServicePort) string {
	switch {
	case !isTCP(port):
		return "udp"
	case listsPort(f.http2Ports, port.Port):
		return "http2"
	case listsPort(f.tlsPorts, port.Port):
		return "https"
	case listsPort(f.httpPorts, port.Port):
		return "http"
	}
	return f.protocol
}

func (f doForwarding) secure(port *corev1.ServicePort) bool {
	protocol := f.entryProtocol(port)
	return protocol == "https" || protocol == "http2"
}

func (f doForwarding) read(port *corev1.ServicePort) (Port, bool) {
	protocol := f.entryProtocol(port)
	tls := !f.passThrough && (f.secure(port) || protocol == "http3" || listsPort(f.http3Port, port.Port))
	return Port{Proxy: proxyIf(f.proxy, ProxyV1), TLS: tls, HTTP: tls || protocol == "http"}, true
}

func checkDigitalOcean(s service, r Reading, out *report) {
	for i := range s.Spec.Ports {
		if port := &s.Spec.Ports[i]; port.Protocol == corev1.ProtocolSCTP {
			out.errorf(codeUnsupportedPort, portField(i, "protocol"), "the controller fails on SCTP port %d; use TCP or UDP", port.Port)
		}
	}
	if r.Path == PathPassThrough {
		checkDONetworkKind(s, out)
	} else if doProxies(s) {
		checkDOForwarding(s, r, out)
	}
	checkDOHealthCheck(s, r, out)
	if slug, unit := s.get(doSizeSlug), s.get(doSizeUnit); slug != "" && strings.Trim(unit, "+-0") != "" {
		out.errorf(codeInvalidCombination, doSizeSlug,
			"the controller fails on %s together with %s in %s; remove this key", finding.Quote(slug),
			finding.Quote(unit), doSizeUnit)
	}
	if s.get(doNetwork) == "INTERNAL" && s.get(doNetworkStack) == "DUALSTACK" {
		out.errorf(codeInvalidCombination, doNetworkStack, `the controller fails on "DUALSTACK" for an INTERNAL load balancer; use "IPV4"`)
	}
	for _, name := range []string{doCookieName, doCookieTTL} {
		if doUsesCookies(s) && s.get(name) == "" {
			out.errorf(codeMissingKey, name, "the controller fails on cookie stickiness without this key; set it")
		}
	}
	if s.get(doAllowRules) != "" && len(s.Spec.LoadBalancerSourceRanges) > 0 && r.cause.rangesUnused == "" {
		out.warnf(codeNoEffect, doAllowRules, "%s wins, so %s is not read; keep one of them", fieldSourceRanges,
			finding.Quote(s.get(doAllowRules)))
	}
}

// checkDONetworkKind names the settings that a pass-through load balancer cannot have. They are errors only where the
// type is stated, since the controller's own default can differ from the one assumed here.
func checkDONetworkKind(s service, out *report) {
	severity, why := finding.Error, "a REGIONAL_NETWORK load balancer passes packets through"
	fix := "set " + doType + ` to "REGIONAL" before it is created, or remove this key`
	switch _, stated := doKind(s); {
	case stated:
	case s.built():
		severity, why = finding.Warning, "with no type, lbshim must assume a REGIONAL_NETWORK load balancer, which passes packets through"
		fix = "state the real type in " + doType +
			", or set providerVersion if the controller is older than v0.1.60 and so never writes it back"
	default:
		severity, why = finding.Warning,
			"with no type, controllers from v0.1.61 build a REGIONAL_NETWORK load balancer, which passes packets through"
	}
	if s.isTrue(doProxy) {
		out.addf(severity, codeWrongKind, doProxy, "%s and adds no PROXY header; %s", why, fix)
	}
	if doUsesCookies(s) {
		out.warnf(codeWrongKind, doSticky, "%s and sets no cookie; %s", why, fix)
	}
	for _, name := range []string{doProtocol, doHTTPPorts, doTLSPorts, doHTTP2Ports, doHTTP3Port, doCertificateID, doCertificateName} {
		// With TLS passed through, the ports would be forwarded untouched anyway.
		harmless := s.isTrue(doPassThrough) && name != doHTTPPorts && s.get(name) != "http"
		if value := s.Annotations[name]; value != "" && !strings.EqualFold(value, "tcp") && !harmless {
			out.addf(severity, codeWrongKind, name, "%s and silently ignores %s; %s", why, finding.Quote(value), fix)
		}
	}
}

func checkDOForwarding(s service, r Reading, out *report) {
	f := doRulesOf(s)
	for i := range s.Spec.Ports {
		switch port := &s.Spec.Ports[i]; {
		case !f.secure(port):
		case f.certificate && f.passThrough:
			out.errorf(codeInvalidCombination, doPassThrough,
				"the controller fails on port %d with both a certificate and passthrough; keep one of them", port.Port)
		case !f.certificate && !f.passThrough:
			out.errorf(codeMissingKey, doCertificateID,
				`the controller fails on the TLS port %d without a certificate; name one, or set %s to "true"`,
				port.Port, doPassThrough)
		}
	}
	if f.http3Port != "" && (f.passThrough || !f.certificate) {
		out.errorf(codeInvalidCombination, doHTTP3Port,
			"the controller fails on HTTP/3 port %s unless TLS ends at the load balancer; "+
				"name a certificate and turn passthrough off", finding.Quote(f.http3Port))
	}
	if slices.ContainsFunc(s.Spec.Ports, func(port corev1.ServicePort) bool { return f.entryProtocol(&port) == "http3" }) {
		out.warnf(codeInvalidCombination, doProtocol,
			`with "http3" the controller sends rules that lack the certificate, which DigitalOcean may refuse; use %s with %s`,
			doHTTP3Port, doCertificateID)
	}
	if integer.accepts(f.http3Port) && !slices.ContainsFunc(s.Spec.Ports,
		func(p corev1.ServicePort) bool { return listsPort(f.http3Port, p.Port) }) {
		out.warnf(codeNoEffect, doHTTP3Port,
			"the Service has no port %s, so the controller builds no HTTP/3 rule; name one of its ports", finding.Quote(f.http3Port))
	}
	if s.get(doCertificateID) != "" && s.get(doCertificateName) != "" {
		out.notef(codeNoEffect, doCertificateName, "%s wins over this key; keep one of them", doCertificateID)
	}
	if f.certificate && !f.passThrough && !r.AnyTLS() {
		for _, name := range s.appendNonEmpty(nil, []string{doCertificateID, doCertificateName}) {
			out.warnf(codeNoEffect, name,
				"no port terminates TLS, so the certificate is not used; list the port in %s, or remove this key", doTLSPorts)
		}
	}
	listed := map[int]bool{}
	for _, name := range []string{doHTTPPorts, doTLSPorts, doHTTP2Ports} {
		for item := range strings.SplitSeq(s.get(name), ",") {
			if item == "" {
				break
			}
			port, err := strconv.Atoi(item)
			if err == nil && listed[port] {
				out.errorf(codeInvalidCombination, name,
					"the controller fails because port %d is listed twice in the *-ports keys; list it once", port)
				break
			}
			listed[port] = err == nil
		}
	}
}

func checkDOHealthCheck(s service, r Reading, out *report) {
	override, overrides := s.lookup(doOverrideCheck)
	if r.AnyProxy() && s.atLeast("v0.1.51") && !s.atLeast("v0.1.54") && !overrides {
		out.warnf(codeInvalidCombination, doProxy,
			"controllers v0.1.51 to v0.1.53 send the PROXY header to kube-proxy's health port, "+
				"which marks every node down; upgrade, or from v0.1.52 set %s", doOverrideCheck)
	}
	if !overrides {
		for _, name := range []string{doCheckPort, doCheckProtocol, doCheckPath} {
			if s.has(name) && s.atLeast(doTypesSince) {
				out.warnf(codeNoEffect, name,
					"the controller checks kube-proxy and does not read this key; add %s, or remove it", doOverrideCheck)
			}
		}
		return
	}
	if override != "" && looksOff(override) {
		out.warnf(codeIgnoredValue, doOverrideCheck,
			"any value turns the override on, %s too; remove the key to turn it off", finding.Quote(override))
	}
	number, named := s.lookup(doCheckPort)
	switch i := slices.IndexFunc(s.Spec.Ports,
		func(p corev1.ServicePort) bool { return listsPort(number, p.Port) || !named && isTCP(&p) }); {
	case named && !integer.accepts(number):
	case i < 0 || s.Spec.Ports[i].Protocol == corev1.ProtocolUDP:
		out.errorf(codeInvalidValue, doCheckPort,
			"the controller fails because %s is not a TCP port of the Service; name one, or remove %s",
			finding.Quote(number), doOverrideCheck)
	}
}

func checkDigitalOceanChange(old, s service, out *report) {
	if was, id := old.get(doID), s.get(doID); was != "" && id != "" && id != was {
		out.disruptive(doID, was, id, "takes over that load balancer, or builds a new one on a new IP")
	}
	// Without an ID the controller searches by the name in this key, and by the default one.
	if was := old.get(doName); was != "" && changed(old, s, doName) && old.get(doID) != "" && s.get(doID) == "" {
		out.disruptive(doName, was, s.get(doName), "builds a second load balancer on a new IP, as no ID leads to the old one")
	}
	was, stated := doKind(old)
	if kind := s.get(doType); kind != "" && kind != was && (was == doRegional || was == doRegionalNetwork) {
		severity, fix := finding.Warning, "unless it is one already, create a new Service for that"
		if stated && old.Annotations[doType] != "" {
			severity, fix = finding.Error, "create a new Service for that"
		}
		out.addf(severity, codeChangeIgnored, doType,
			"a load balancer keeps its type, and the controller sets this key back to it, so a %s one does not become %s; %s",
			was, finding.Quote(kind), fix)
	}
	if was, network := cmp.Or(old.get(doNetwork), "EXTERNAL"), cmp.Or(s.get(doNetwork), "EXTERNAL"); was != network {
		out.warnf(codeRiskyChange, doNetwork,
			"the controller never rebuilds a load balancer, and DigitalOcean may refuse to make this one %s; "+
				"create a new Service for that", finding.Quote(network))
	}
	for _, name := range []string{doNetworkStack, doSubnet} {
		if changed(old, s, name) && s.get(name) != "" {
			out.warnf(codeRiskyChange, name,
				"the controller never rebuilds a load balancer, and DigitalOcean may refuse the change to %s; "+
					"watch the Service's events", finding.Quote(s.get(name)))
		}
	}
}

// checkDigitalOceanPeers lets a disowned Service hand its load balancer over, which is the vendor's way to migrate.
func checkDigitalOceanPeers(s service, peers []service, out *report) {
	if s.isTrue(doDisown) {
		return
	}
	owners := slices.DeleteFunc(peers, func(peer service) bool { return peer.isTrue(doDisown) })
	checkSoleUser(s, owners, doID, out)
	checkSoleUser(s, owners, doName, out)
}

// doAs adds the type to an edit that needs that kind of load balancer.
func doAs(s service, want string, edit Edit) (Edit, error) {
	kind, _ := doKind(s)
	switch {
	case kind == want && (s.built() && s.Annotations[doType] == "" || !s.atLeast(doTypesSince)):
		// The controller records the real type, which an assumed one must not overwrite.
		return edit, nil
	case kind != want && s.built():
		return Edit{}, errors.New("this needs a " + want +
			" load balancer, and DigitalOcean cannot convert the one that exists; " +
			"create a new Service with this annotation, or if it is " + want + " already, say so in " + doType)
	}
	return edit.with(doType, want), nil
}

func writeDigitalOceanProxy(s service, version ProxyVersion) (Edit, error) {
	switch version {
	case ProxyNone:
		return setKey(doProxy, "false"), nil
	case ProxyV2:
		return Edit{}, errors.New(`the PROXY protocol on DigitalOcean is always version 1; use "v1" or "true"`)
	default:
		return doAs(s, doRegional, setKey(doProxy, "true"))
	}
}

func writeDigitalOceanClientIP(s service, preserve bool) (Edit, error) {
	if !doProxies(s) {
		if !preserve {
			return trafficPolicyFor(false), nil
		}
		return doAs(s, doRegionalNetwork, trafficPolicyFor(true))
	}
	r := readDigitalOcean(s)
	// Before v0.1.55 the controller does not open the cluster's firewall for a network load balancer.
	if free := !s.built() && s.Annotations[doType] == "" && s.atLeast("v0.1.55"); preserve && free && r.L4() && !r.AnyProxy() {
		return doAs(s, doRegionalNetwork, trafficPolicyFor(true))
	}
	return clientIPByHeader(s, preserve)
}

func writeDigitalOceanL4(s service, l4 bool) (Edit, error) {
	if l4 {
		return setKey(doProtocol, "tcp").without(s, doHTTPPorts, doTLSPorts, doHTTP2Ports, doHTTP3Port, doCertificateID,
			doCertificateName), nil
	}
	f := doRulesOf(s)
	switch {
	case (Reading{Ports: s.readPorts(f.read)}).AnyHTTP():
		return doAs(s, doRegional, Edit{})
	case f.passThrough:
		return doAs(s, doRegional, setKey(doProtocol, "http").without(s, doPassThrough, doTLSPorts, doHTTP2Ports))
	}
	return doAs(s, doRegional, setKey(doProtocol, "http"))
}
