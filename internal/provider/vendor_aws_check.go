package provider

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/lbshim/lbshim/internal/finding"
)

func checkAWS(s service, _ Reading, out *report) {
	a := awsOf(s)
	for i, f := range out.findings {
		// The key table tells what the other controllers do with a bad value.
		if k := s.provider.keys.find(f.Field); a.is(awsAutoMode) && f.Code == codeIgnoredValue && k != nil {
			out.findings[i] = finding.New(finding.Warning, f.Code, f.Field,
				"%s is not valid, and the guide to EKS Auto Mode does not say what happens then; use %s",
				finding.Quote(s.get(f.Field)), k.value.want)
		}
	}
	a.addReadings(out, awsService.findings)
}

// addReadings checks the Service as each controller that may come to serve it.
func (a awsService) addReadings(out *report, check func(awsService) []finding.Finding) {
	if !a.undecided() {
		out.findings = append(out.findings, check(a)...)
		return
	}
	without, with := check(a), check(awsService{a.service, awsController})
	a.addReading(out, "if the cluster adds no class: ", without, with)
	a.addReading(out, "if the cluster adds the class "+awsControllerClass+": ", with, without)
}

// addReading adds one reading's findings, and lowers by one step those that the other reading does not share.
// That a load balancer may be public by mistake stays a warning.
func (a awsService) addReading(out *report, condition string, findings, other []finding.Finding) {
	for _, f := range findings {
		if !slices.Contains(other, f) {
			f.Message = condition + f.Message
			meantInternal := f.Field == awsIngressScheme || f.Field == awsInternal && !looksOff(a.get(awsInternal))
			f.Severity = warningIf(f.Severity == finding.Error || meantInternal)
		}
		out.findings = append(out.findings, f)
	}
}

func (a awsService) findings() []finding.Finding {
	var out report
	if a.is(awsNobody) {
		out.errorf(codeMissingKey, awsTargetType,
			`with type "external" and the target type %s no controller takes the Service, so it stays pending; `+
				`set this key to "ip" or "instance"`, finding.Quote(a.Annotations[awsTargetType]))
		return out.findings
	}
	a.checkValues(&out)
	a.checkUnreadKeys(&out)
	a.checkMeantInternal(&out)
	a.checkTargets(&out)
	a.checkAddressCounts(&out)
	a.checkOwnGroups(&out)
	if a.is(awsLegacy) {
		a.checkLegacySpec(&out)
		a.checkLegacyKeys(&out)
	} else {
		a.checkListeners(&out)
		a.checkNetwork(&out)
	}
	for i, f := range out.findings {
		if a.is(awsAutoMode) && f.Severity == finding.Error {
			out.findings[i].Severity = finding.Warning
		}
	}
	return out.findings
}

func (a awsService) checkValues(out *report) {
	for _, rule := range awsStricter {
		value, set := a.Annotations[rule.name]
		unparsed := rule.name == awsInternal && a.Annotations[awsScheme] != "" || rule.name == awsNodeLabels && a.targetsPods()
		if set && a.is(rule.kinds) && !unparsed && !rule.value.accepts(value) && a.provider.keys.find(rule.name).value.accepts(value) {
			out.errorf(codeInvalidValue, rule.name, "the controller fails on %s, and the load balancer is not created or updated; use %s",
				finding.Quote(value), rule.value.want)
		}
	}
	if !a.is(awsNewer) {
		return
	}
	for _, name := range []string{awsGroupAttributes, awsAttributes} {
		if value := a.Annotations[name]; strings.HasSuffix(strings.TrimSpace(value), ",") && awsGroupMap.accepts(value) {
			out.warnf(codeInvalidValue, name, "the last comma of %s goes to AWS as part of a value; remove it", finding.Quote(value))
		}
	}
	if value := a.mapAt(awsGroupAttributes)[awsProxyAttribute]; value != "" && !boolean.accepts(strings.TrimSuffix(value, ",")) {
		out.warnf(codeInvalidValue, awsGroupAttributes, "%s goes to AWS unchecked as %s; use true or false",
			finding.Quote(value), awsProxyAttribute)
	}
}

// checkUnreadKeys finds the keys of another of the three controllers.
func (a awsService) checkUnreadKeys(out *report) {
	internal, _ := a.isInternal()
	for name, value := range a.Annotations {
		k := a.provider.keys.find(name)
		if k == nil || a.reads(k) || a.provider.tooNew[k.name] {
			continue
		}
		unread := fmt.Sprintf("%s does not read this key", awsKindNames[a.kind])
		switch {
		case name == awsScheme && value == "internal" && !internal:
			out.errorf(codeNoEffect, name, `%s, so the load balancer is public; set %s: "true", or the class %s`,
				unread, awsInternal, awsControllerClass)
		case name == awsProxy && value == "*" && a.is(awsLegacyNLB) && !a.read().AnyProxy():
			out.errorf(codeNoEffect, name, "%s, so it sends no PROXY header; use lbshim.io/proxy-protocol, or put %s=true in %s",
				unread, awsProxyAttribute, awsGroupAttributes)
		case name == awsGroupAttributes, name == awsExtraGroups && a.is(awsLegacyNLB):
			out.errorf(codeInvalidCombination, name, "%s fails on this key, with %s as with any value; remove it",
				awsKindNames[a.kind], finding.Quote(value))
		case name == awsScheme && (value == "internal") == internal, name == awsTargetType && value == "instance":
			// The load balancer is as the key says.
		case a.is(awsAutoMode):
			out.warnf(codeNoEffect, name, "by its guide %s, so %s may have no effect; use the class, %s or %s",
				unread, finding.Quote(value), awsScheme, awsAttributes)
		default:
			out.warnf(codeNoEffect, name, "%s, so %s has no effect; remove it", unread, finding.Quote(value))
		}
	}
}

func (a awsService) checkMeantInternal(out *report) {
	switch internal, _ := a.isInternal(); {
	case internal:
	case a.is(awsController) && a.isTrue(awsInternal):
		out.warnf(codeNoEffect, awsInternal, `%s wins with "internet-facing", so the load balancer is public; keep one of the two keys`,
			awsScheme)
	case a.Annotations[awsIngressScheme] == "internal" && a.Annotations[awsScheme]+a.Annotations[awsInternal] == "":
		fix := awsScheme + `: "internal"`
		if a.is(awsLegacy) {
			fix = awsInternal + `: "true"`
		}
		out.warnf(codeNoEffect, awsIngressScheme, "only an Ingress reads this key, so the load balancer is public; set %s", fix)
	}
}

func (a awsService) reads(k *key) bool {
	among := func(keys []key) bool {
		return slices.ContainsFunc(keys, func(other key) bool { return other.name == k.name })
	}
	switch k.name {
	case awsProxy:
		return a.is(awsClassic | awsController)
	case awsInternal, awsCrossZone, awsAccessLog:
		return !a.is(awsAutoMode)
	case awsGroupAttributes, awsEIPs, awsPrivateAddresses:
		return !a.is(awsClassic)
	}
	return a.is(awsClassic) && among(awsClassicKeys) || a.is(awsNewer) && among(awsNewerKeys) || among(awsSharedKeys)
}

func (a awsService) checkTargets(out *report) {
	if a.failsHealthChecks() {
		out.warnf(codeInvalidCombination, FieldTrafficPolicy,
			`with "Local", %s; use "Cluster", since the header carries the client's address, or ip targets`, awsHealthFault)
	}
	for i := range a.Spec.Ports {
		port := &a.Spec.Ports[i]
		if keeps := a.attribute(port, awsClientIPAttribute); keeps == "false" && protocolOf(port) == corev1.ProtocolUDP {
			out.addf(errorIf(a.is(awsLegacyNLB)), codeInvalidCombination, awsGroupAttributes,
				"%s cannot be false on UDP port %d, so the sync fails; remove the item", awsClientIPAttribute, port.Port)
		}
		if a.lacksNodePort(port) && !a.targetsPods() {
			out.addf(errorIf(a.is(awsLegacy) || a.has(awsTargetType)), codeNoNodePort, "spec.allocateLoadBalancerNodePorts",
				"instance targets need a node port, and port %d has none; remove this field, or use ip targets", port.Port)
		}
	}
}

func (a awsService) checkAddressCounts(out *report) {
	subnets := len(trimmedItems(a.get(awsSubnets)))
	for _, name := range []string{awsEIPs, awsPrivateAddresses, awsIPv6Addresses, awsNATPrefixes} {
		switch count := len(trimmedItems(a.get(name))); {
		case !a.has(name) || !a.reads(a.provider.keys.find(name)):
		case count == 0 && a.is(awsNewer):
			out.errorf(codeInvalidValue, name, "the controller fails on an empty list; remove the key")
		case subnets > 0 && count != subnets:
			// The legacy provider counts only when it creates the NLB.
			out.addf(errorIf(a.is(awsNewer) || !a.live()), codeInvalidCombination, name,
				"%s has %d items for %d subnets, so the controller fails; give one for each subnet",
				finding.Quote(a.get(name)), count, subnets)
		}
	}
}

func (a awsService) checkOwnGroups(out *report) {
	if len(trimmedItems(a.get(awsGroups))) == 0 || a.is(awsLegacyNLB) || a.isTrue(awsNoGroups) {
		return
	}
	field, ranges := a.standardRanges()
	if ranges == "" && a.is(awsNewer) {
		field, ranges = awsPrefixLists, a.get(awsPrefixLists)
	}
	if ranges != "" && !onlyFromList(ranges).isOpen() {
		out.warnf(codeNoEffect, field,
			"the controller adds no rules to the groups in %s, so %s limits nobody; put the limit in those groups",
			awsGroups, finding.Quote(ranges))
	}
}

func (a awsService) checkLegacySpec(out *report) {
	if ip := a.Spec.LoadBalancerIP; ip != "" {
		out.errorf(codeInvalidCombination, FieldLoadBalancerIP, "the legacy cloud provider fails on %s, as on any address here; remove it",
			finding.Quote(ip))
	}
	if a.Spec.SessionAffinity == corev1.ServiceAffinityClientIP {
		out.errorf(codeInvalidCombination, "spec.sessionAffinity", `the legacy cloud provider fails on "ClientIP"; remove it`)
	}
	for i := range a.Spec.Ports {
		port := &a.Spec.Ports[i]
		switch protocol := protocolOf(port); {
		case protocol != corev1.ProtocolTCP && (a.is(awsClassic) || protocol != corev1.ProtocolUDP):
			out.errorf(codeUnsupportedPort, portField(i, "protocol"), "%s fails on %s port %d; remove the port",
				awsKindNames[a.kind], finding.Plain(string(protocol)), port.Port)
		case protocol != protocolOf(&a.Spec.Ports[0]) && a.is(awsLegacyNLB):
			out.errorf(codeUnsupportedPort, portField(i, "protocol"),
				"the legacy cloud provider fails on mixed protocols; move port %d to a Service of its own", port.Port)
		}
	}
}

func (a awsService) checkLegacyKeys(out *report) {
	if value := a.get(awsInternal); value != "" && value != "false" && looksOff(value) {
		out.errorf(codeIgnoredValue, awsInternal,
			`the legacy cloud provider takes %s for true, so the load balancer is internal; use "false"`,
			finding.Quote(value))
	}
	backends := orEmpty(oneOf("http", "https", "ssl", "tcp"))
	if value := a.get(awsBackendProtocol); a.is(awsClassic) && a.read().AnyTLS() && !backends.accepts(value) {
		out.errorf(codeInvalidValue, awsBackendProtocol, "the controller fails on %s next to a certificate; use %s",
			finding.Quote(value), backends.want)
	}
	for i := range a.Spec.Ports {
		if port := &a.Spec.Ports[i]; isTCP(port) && a.get(awsCertificate) != "" &&
			awsNames(trimmedItems(a.get(awsTLSPorts)), port) && !a.endsTLS(port) {
			out.errorf(codeIgnoredValue, awsTLSPorts,
				"the legacy cloud provider keeps the spaces in %s, so port %d gets no TLS; remove them",
				finding.Quote(a.get(awsTLSPorts)), port.Port)
		}
	}
}

func (a awsService) portNamed(item string) *corev1.ServicePort {
	for i := range a.Spec.Ports {
		if awsNames([]string{item}, &a.Spec.Ports[i]) {
			return &a.Spec.Ports[i]
		}
	}
	return nil
}

func (a awsService) checkListeners(out *report) {
	items := trimmedItems(a.get(awsTLSPorts))
	if at := slices.IndexFunc(items, func(item string) bool { return a.portNamed(item) == nil }); at >= 0 {
		out.errorf(codeInvalidValue, awsTLSPorts, "the controller fails on %s, which is no port of this Service; "+
			"list its ports' numbers or names, or remove the key for all ports", finding.Quote(items[at]))
	}
	if value, set := a.lookup(awsHealthPort); set && value != "traffic-port" && !awsInteger.accepts(value) {
		if port := a.portNamed(value); port == nil || a.targetsPods() && port.TargetPort.StrVal != "" {
			out.errorf(codeInvalidValue, awsHealthPort, "the controller finds no port number for %s, and fails; "+
				`use a number or "traffic-port"`, finding.Quote(value))
		}
	}
	for i := range a.Spec.Ports {
		port := &a.Spec.Ports[i]
		merged := a.mergesUDP(port)
		switch {
		case protocolOf(port) == corev1.ProtocolSCTP:
			out.warnf(codeUnsupportedPort, portField(i, "protocol"), "an NLB is not known to take SCTP; remove port %d", port.Port)
		case isTCP(port) && !merged && awsNames(trimmedItems(a.get(awsQUICPorts)), port):
			// A feature gate can merge the two listeners, here and below.
			out.addf(errorIf(!a.sharesNumber(port) || a.has(awsTCPUDP)), codeInvalidCombination, awsQUICPorts,
				"the controller fails on QUIC for TCP port %d; list only UDP ports", port.Port)
		case isTCP(port) && !merged && a.sharesNumber(port):
			out.warnf(codeMissingKey, awsTCPUDP,
				`port %d is both TCP and UDP, and only the first gets a listener; set this key to "true"`, port.Port)
		}
	}
}

func (a awsService) checkNetwork(out *report) {
	switch internal, stated := a.isInternal(); {
	case internal && a.has(awsEIPs):
		out.addf(errorIf(stated), codeInvalidCombination, awsEIPs,
			`the controller fails on %s for an internal NLB; set %s: "internet-facing"`,
			finding.Quote(a.get(awsEIPs)), awsScheme)
	case !internal && a.has(awsPrivateAddresses):
		out.addf(errorIf(stated), codeInvalidCombination, awsPrivateAddresses,
			`the controller fails on %s for a public NLB; set %s: "internal"`,
			finding.Quote(a.get(awsPrivateAddresses)), awsScheme)
	}
	if a.has(awsNATPrefixes) && a.get(awsSourceNAT) != "on" {
		out.errorf(codeMissingKey, awsSourceNAT, `the controller fails on %s without this key; set it to "on"`, awsNATPrefixes)
	}
	if a.get(awsAddressType) == "dualstack" {
		return
	}
	needsDualStack := func(when, certain bool, field string) {
		if when {
			out.addf(errorIf(certain), codeInvalidCombination, field,
				`the controller fails on IPv6 here unless the NLB is dual-stack; set %s: "dualstack"`, awsAddressType)
		}
	}
	field, ranges := a.standardRanges()
	// The ranges are parsed only for a security group that the controller makes, and an old NLB may have none.
	makesGroup := len(trimmedItems(a.get(awsGroups))) == 0 && !a.isTrue(awsNoGroups)
	needsDualStack(makesGroup && strings.Contains(ranges, ":"), !a.live(), field)
	needsDualStack(a.has(awsIPv6Addresses), true, awsIPv6Addresses)
	needsDualStack(a.get(awsSourceNAT) == "on", true, awsSourceNAT)
	needsDualStack(slices.Contains(a.Spec.IPFamilies, corev1.IPv6Protocol) || a.familyPolicy() == corev1.IPFamilyPolicyRequireDualStack,
		true, "spec.ipFamilies")
}

func checkAWSPeers(s service, peers []service, out *report) {
	for _, peer := range peers {
		if name := s.Annotations[awsName]; name != "" && name == peer.Annotations[awsName] &&
			awsOf(peer).is(awsNewer) && !awsOf(s).is(awsLegacy) {
			out.warnf(codeSharedBalancer, awsName,
				"another Service also names its load balancer %s, and AWS has one of each name; choose another", finding.Quote(name))
		}
		for _, name := range []string{awsEIPs, awsPrivateAddresses, awsIPv6Addresses} {
			theirs := sets.New(trimmedItems(peer.Annotations[name])...)
			mine := trimmedItems(s.Annotations[name])
			if at := slices.IndexFunc(mine, theirs.Has); at >= 0 {
				out.warnf(CodeAddressInUse, name,
					"another Service also asks for %s, and AWS gives it to one load balancer only; choose another", finding.Quote(mine[at]))
			}
		}
	}
}
