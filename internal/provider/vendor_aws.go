package provider

import (
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// AWS is Elastic Load Balancing, under any of Amazon's three controllers.
const AWS Name = "aws"

const (
	awsControllerClass = "service.k8s.aws/nlb"
	awsAutoModeClass   = "eks.amazonaws.com/nlb"
	// awsDefaultClass is the option that names the class which the cluster gives to a new Service.
	awsDefaultClass = "default-load-balancer-class"
	awsNoClass      = "none"
)

var aws = vendor{
	name: AWS, title: "AWS",
	source: "kubernetes-sigs/aws-load-balancer-controller", versionRead: "v3.5.0",
	providerIDs: []string{"aws://"},
	classes:     []string{awsControllerClass, awsAutoModeClass},
	classIsLate: true,
	prefixes:    []string{awsPrefix},
	keys:        awsKeys,
	options:     []key{{name: awsDefaultClass, value: oneOf(awsControllerClass, awsAutoModeClass, awsNoClass)}},
	support: map[Intent]string{
		IntentProxyProtocol: "version 2 on an NLB and version 1 on a Classic load balancer, on all ports",
		IntentClientIP: "on an NLB, by externalTrafficPolicy Local or, with ip targets, by a target group attribute; " +
			"on a Classic load balancer only through PROXY or HTTP mode",
		IntentIPPool: "a private IPv4 address, for a new internal NLB that names one subnet",
		IntentL4:     "L4 unless a certificate is set; HTTP mode only on a Classic load balancer",
	},
	notes: []string{
		"Three controllers read these keys. AWS Load Balancer Controller serves its class, `type: nlb-ip`, and `type: external` " +
			"with a `nlb-target-type`; its NLB is internal by default. EKS Auto Mode serves its own class. The legacy cloud " +
			"provider (read from kubernetes/cloud-provider-aws v1.36.1) serves the rest, with an NLB for `type: nlb` and otherwise " +
			"a Classic load balancer, both public by default. Auto Mode is known only from its guide, so it raises no error.",
		"Both newer controllers give their class to each new Service that has none. Admission sees the result, but " +
			"`lbshim check` does not: it shows the legacy reading, and lowers a finding that holds for only one of the two. The " +
			"exception is an intent that the legacy reading cannot meet, such as `preserve-client-ip` alone: `check` denies it, though " +
			"admission takes it once the class is there. To settle both, set `" + awsDefaultClass + "` under " +
			"`providerDefaults` to `" + awsControllerClass + "`, `" + awsAutoModeClass +
			"` or `" + awsNoClass + "`.",
		"`providerVersion` is that of AWS Load Balancer Controller. Put its `--default-target-type` and " +
			"`--default-load-balancer-scheme` in `providerDefaults`, as `nlb-target-type` and `scheme` with their prefix. The legacy " +
			"provider reads `target-group-attributes`, and so sends PROXY from an NLB, only from v1.34.0.",
		"In `target-group-attributes` lbshim owns only the items that it adds, at the front, and adds them again when an apply " +
			"replaces the list. A removed item keeps its value at AWS, so lbshim takes one back by setting it to `false`. " +
			"A rule's default for the whole key is not applied to a Service that has such an item.",
		"PROXY with `externalTrafficPolicy: Local` fails an NLB's health checks of instance targets. lbshim refuses PROXY next to " +
			"your `Local`, and takes back its own.",
	},
	read:          func(s service) Reading { return awsOf(s).read() },
	unchecked:     awsUnchecked,
	check:         checkAWS,
	checkChange:   checkAWSChange,
	checkPeers:    checkAWSPeers,
	writeProxy:    writeAWSProxy,
	writeClientIP: writeAWSClientIP,
	writeL4:       writeAWSL4,
	writeAddress:  writeAWSAddress,
	undoItem:      undoAWSItem,
	obstacle:      awsObstacle,
	spellings:     awsSpellings,
}

// awsKind is a controller and the load balancer that it builds, as a set of bits.
type awsKind uint8

const (
	awsClassic awsKind = 1 << iota
	awsLegacyNLB
	awsController
	awsAutoMode
	// awsNobody is a Service that the legacy provider leaves to a controller which does not take it.
	awsNobody

	awsLegacy = awsClassic | awsLegacyNLB
	awsNewer  = awsController | awsAutoMode | awsNobody
)

var awsKindNames = map[awsKind]string{
	awsClassic:    "the legacy cloud provider's Classic load balancer",
	awsLegacyNLB:  "the legacy cloud provider's NLB",
	awsController: "AWS Load Balancer Controller",
	awsAutoMode:   "EKS Auto Mode",
	awsNobody:     "no controller",
}

// awsService is a Service as one of the controllers sees it.
type awsService struct {
	service
	kind awsKind
}

func awsOf(s service) awsService {
	class := s.class()
	if s.Spec.LoadBalancerClass == nil && s.UID == "" {
		// The API server sets the UID after the last mutating webhook, so the class may be yet to come.
		class = s.provider.defaults[awsDefaultClass]
	}
	switch lbType, target := s.get(awsType), s.Annotations[awsTargetType]; {
	case class == awsAutoModeClass:
		return awsService{s, awsAutoMode}
	case class != "" && class != awsNoClass, lbType == "nlb-ip", lbType == "external" && (target == "ip" || target == "instance"):
		return awsService{s, awsController}
	case lbType == "external":
		return awsService{s, awsNobody}
	case lbType == "nlb":
		return awsService{s, awsLegacyNLB}
	}
	return awsService{s, awsClassic}
}

func (a awsService) is(kinds awsKind) bool { return a.kind&kinds != 0 }

// undecided reports whether a class that the cluster may yet add would give the Service to another controller.
func (a awsService) undecided() bool {
	return a.is(awsLegacy|awsNobody) && a.UID == "" && a.provider.defaults[awsDefaultClass] == ""
}

func awsUnchecked(s service) string {
	if !awsOf(s).undecided() {
		return ""
	}
	return "On AWS a Service without a class has two readings, since the cluster may add one; " +
		"set " + awsDefaultClass + " under providerDefaults to " + awsControllerClass + ", " + awsAutoModeClass + " or " + awsNoClass
}

func (a awsService) read() Reading {
	r := Reading{
		HostnameOnly: true, NeverIP: true,
		Unsure: "its controllers publish a hostname and no IP, so pods already go through the load balancer",
		Ports:  a.readPorts(func(port *corev1.ServicePort) (Port, bool) { return a.readPort(port), true }),
		// An NLB sends PROXY on UDP too, so there is nothing to warn of.
		cause: cause{tls: awsCertificate, http: awsBackendProtocol, udpProxyFails: true},
	}
	r.PreservesClientIP = len(r.Ports) > 0 && !slices.ContainsFunc(r.Ports, func(p Port) bool {
		return !p.hasProxy() && !p.HTTP && !a.keepsSource(&a.Spec.Ports[p.Index])
	})
	// IPv6 addresses are left out: they come in addition, whatever the Service's families are.
	r.Addresses = parseAddresses(trimmedItems(a.Annotations[awsPrivateAddresses])...)
	return r
}

func (a awsService) readPort(port *corev1.ServicePort) Port {
	backend, tls := a.get(awsBackendProtocol), a.endsTLS(port)
	if a.is(awsClassic) {
		return Port{
			Proxy: proxyIf(a.get(awsProxy) == "*", ProxyV1), TLS: tls, HTTP: backend == "http" || tls && backend == "https",
			reencrypts: tls && (backend == "ssl" || backend == "https"),
		}
	}
	return Port{Proxy: proxyIf(a.sendsProxy(port), ProxyV2), TLS: tls, reencrypts: tls && backend == "ssl"}
}

func (a awsService) sendsProxy(port *corev1.ServicePort) bool {
	switch {
	case a.is(awsLegacyNLB):
	case a.get(awsProxy) == "*":
		return true
	case a.has(awsProxyPorts):
		return slices.Contains(trimmedItems(a.get(awsProxyPorts)), strconv.Itoa(int(port.Port)))
	}
	on, _ := strconv.ParseBool(a.attribute(port, awsProxyAttribute))
	return on
}

func (a awsService) endsTLS(port *corev1.ServicePort) bool {
	certificate, ports := a.get(awsCertificate), a.get(awsTLSPorts)
	if a.is(awsLegacy) {
		return isTCP(port) && certificate != "" &&
			(ports == "" || ports == "*" || listsPort(ports, port.Port) || slices.Contains(strings.Split(ports, ","), port.Name))
	}
	return protocolOf(port) != corev1.ProtocolUDP && len(trimmedItems(certificate)) > 0 && !a.mergesUDP(port) &&
		(len(trimmedItems(ports)) == 0 || awsNames(trimmedItems(ports), port))
}

// keepsSource reports whether packets reach the pod from the client's own address.
func (a awsService) keepsSource(port *corev1.ServicePort) bool {
	keeps, err := strconv.ParseBool(a.attribute(port, awsClientIPAttribute))
	if err != nil {
		keeps = !a.targetsPods() || !isTCP(port) || a.mergesUDP(port)
	}
	return keeps && !a.is(awsClassic) && (a.targetsPods() || a.local())
}

func (a awsService) targetsPods() bool {
	return a.is(awsNewer) && (a.get(awsType) == "nlb-ip" || a.get(awsTargetType) == "ip" || a.is(awsAutoMode) && !a.has(awsTargetType))
}

// attribute is that of a port's target group. It is empty when unset.
func (a awsService) attribute(port *corev1.ServicePort, name string) string {
	if a.is(awsNewer) && a.atLeast(awsPortAttributesSince) {
		if own := a.mapAt(awsGroupAttributes + "." + strconv.Itoa(int(port.Port)))[name]; own != "" {
			return own
		}
	}
	return a.mapAt(awsGroupAttributes)[name]
}

func (a awsService) mapAt(name string) map[string]string {
	if a.is(awsLegacy) {
		return awsLegacyMap(a.get(name))
	}
	items, _ := awsMap(a.get(name))
	return items
}

// isInternal also reports whether a key says so. Otherwise a flag, or the load balancer that exists, may overrule the default.
func (a awsService) isInternal() (internal, stated bool) {
	_, hasScheme := a.Annotations[awsScheme]
	switch value := a.get(awsInternal); {
	case a.is(awsLegacy):
		return value != "" && value != "false", true
	case !hasScheme && a.has(awsInternal):
		return a.isTrue(awsInternal), true
	}
	return a.get(awsScheme) != "internet-facing", hasScheme
}

func (a awsService) sharesNumber(port *corev1.ServicePort) bool {
	return slices.ContainsFunc(a.Spec.Ports, func(other corev1.ServicePort) bool {
		return other.Port == port.Port && protocolOf(&other) != protocolOf(port)
	})
}

// mergesUDP reports whether one TCP_UDP listener serves the port, which then behaves as UDP does.
func (a awsService) mergesUDP(port *corev1.ServicePort) bool {
	return a.isTrue(awsTCPUDP) && a.sharesNumber(port)
}

// listenerProtocol is that of AWS Load Balancer Controller. It is empty for a port that may get no listener.
func (a awsService) listenerProtocol(port *corev1.ServicePort) string {
	switch quic := awsNames(trimmedItems(a.get(awsQUICPorts)), port); {
	case a.mergesUDP(port) && quic:
		return "TCP_QUIC"
	case a.mergesUDP(port):
		return "TCP_UDP"
	case a.sharesNumber(port):
		return ""
	case quic:
		return "QUIC"
	case a.endsTLS(port):
		return "TLS"
	}
	return string(protocolOf(port))
}

// asksHealthPort reports whether Local makes an NLB send HTTP to the nodes' health port, which takes no PROXY header.
func (a awsService) asksHealthPort() bool {
	return !a.is(awsClassic) && !a.targetsPods() && !a.has(awsHealthPort) && !strings.EqualFold(a.get(awsHealthProtocol), "tcp")
}

func (a awsService) failsHealthChecks() bool {
	return a.local() && a.asksHealthPort() && a.read().AnyProxy()
}

// AddsClass reports whether the config says that the cluster gives this class to each new Service without one.
func (p *Provider) AddsClass(class string) bool {
	return class != "" && class != awsNoClass && class == p.defaults[awsDefaultClass]
}
