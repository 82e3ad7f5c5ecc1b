package provider

import (
	"math"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/lbshim/lbshim/internal/finding"
)

const codeProbePath finding.Code = "health-probe-path"

const (
	azurePortPrefix = "service.beta.kubernetes.io/port_"
	azureProbeWide  = azurePrefix + "load-balancer-health-probe-"

	// These follow the port's number.
	azureNoRule   = "no_lb_rule"
	azureNoProbe  = "no_probe_rule"
	azureProbeOwn = "health-probe_"

	// These follow azureProbeWide or azureProbeOwn.
	azureProbePort     = "port"
	azureProbeProtocol = "protocol"
	azureProbePath     = "request-path"
	azureProbeInterval = "interval"
	azureProbeCount    = "num-of-probe"
)

var azureProbeKeys = slices.Concat(
	azureProbeSetting(azureProbeProtocol, key{value: trimmed(oneOfAnyCase("tcp", "http", "https")), onBad: readAsDefault}),
	azureProbeSetting(azureProbePath, key{value: text}),
	azureProbeSetting(azureProbeInterval, key{value: azureNumber("seconds, at least 5", 5, math.MaxInt32), readIf: azureProbesAny}),
	azureProbeSetting(azureProbeCount, key{value: azureNumber("a number, at least 2", 2, math.MaxInt32), readIf: azureProbesAny}),
	[]key{
		azurePerPort(azureProbeOwn+azureProbePort, key{value: valueType{want: "the name of a port of the Service, or a port number"}}),
		azurePerPort(azureNoRule, key{value: azureSwitch, onBad: readAsOff}),
		azurePerPort(azureNoProbe, key{value: azureSwitch, onBad: readAsOff}),
	},
)

func azureProbeSetting(setting string, like key) []key {
	like.name = azureProbeWide + setting
	return []key{like, azurePerPort(azureProbeOwn+setting, like)}
}

func azurePerPort(suffix string, k key) key {
	k.name = azurePortPrefix + "<port>_" + suffix
	k.matches = func(name string) bool {
		_, rest, ok := parseAzurePortKey(name)
		return ok && rest == suffix
	}
	return k
}

func parseAzurePortKey(name string) (port int32, suffix string, ok bool) {
	rest, prefixed := strings.CutPrefix(name, azurePortPrefix)
	if !prefixed {
		return 0, "", false
	}
	digits, suffix, _ := strings.Cut(rest, "_")
	n, err := strconv.ParseUint(digits, 10, 16)
	return int32(n), suffix, err == nil && azurePortKey(int32(n), suffix) == name
}

func azurePortKey(port int32, suffix string) string {
	return azurePortPrefix + strconv.Itoa(int(port)) + "_" + suffix
}

// azureProbeKey returns the key that gives one setting of a port's probe: its own, or else the Service's.
func azureProbeKey(s service, port int32, setting string) string {
	if own := azurePortKey(port, azureProbeOwn+setting); s.has(own) {
		return own
	}
	return azureProbeWide + setting
}

// azureProbesNode is true when Azure asks the node's health port. Behind a link with PROXY, that port could not answer.
func azureProbesNode(s service) bool {
	return s.local() && (!azureIsOn(s, azureLink) || !azureIsOn(s, azureLinkProxy))
}

// azureProbes reports whether a port has a probe of its own.
func azureProbes(s service, port *corev1.ServicePort) bool {
	if azureHasOneRule(s) {
		first := slices.IndexFunc(s.Spec.Ports, func(other corev1.ServicePort) bool { return isTCP(&other) })
		return isTCP(port) && port.Port == s.Spec.Ports[first].Port && !azureProbesNode(s)
	}
	return isTCP(port) && azureServes(s, port.Port) && !azureIsOn(s, azurePortKey(port.Port, azureNoProbe)) &&
		(!azureProbesNode(s) || s.has(azurePortKey(port.Port, azureProbeOwn+azureProbePort)))
}

func azureProbesAny(s service) bool {
	return azureProbesNode(s) || slices.ContainsFunc(s.Spec.Ports, func(port corev1.ServicePort) bool { return azureProbes(s, &port) })
}

func checkAzureProbes(s service, r Reading, out *report) {
	checkAzurePortKeys(s, out)
	if azureProbesNode(s) {
		checkAzureProbeTime(s, s.Spec.HealthCheckNodePort, out)
	}
	for i := range s.Spec.Ports {
		if port := &s.Spec.Ports[i]; azureProbes(s, port) {
			checkAzureProbeTime(s, port.Port, out)
			checkAzureProbeTarget(s, r, port, out)
			checkAzureProbePath(s, i, out)
		}
	}
}

func checkAzurePortKeys(s service, out *report) {
	for name := range s.Annotations {
		number, suffix, ok := parseAzurePortKey(name)
		if !ok || slices.ContainsFunc(s.Spec.Ports, func(port corev1.ServicePort) bool { return port.Port == number }) {
			continue
		}
		// The node's probe takes these two under the number of the health check node port, which a manifest may lack.
		if !s.local() || suffix != azureProbeOwn+azureProbeInterval && suffix != azureProbeOwn+azureProbeCount {
			out.warnf(codeNoEffect, name, "the Service has no port %d, so this key is not read; name a port from spec.ports", number)
		}
	}
}

func checkAzureProbeTime(s service, port int32, out *report) {
	const defaultInterval, defaultCount, limit = 5, 2, 120
	field := ""
	read := func(setting string, otherwise int64) int64 {
		name := azureProbeKey(s, port, setting)
		n, err := strconv.ParseInt(strings.TrimSpace(s.get(name)), 10, 32)
		if err != nil || n < otherwise {
			return otherwise
		}
		field = name
		return n
	}
	count, interval := read(azureProbeCount, defaultCount), read(azureProbeInterval, defaultInterval)
	if count*interval >= limit {
		out.errorf(codeInvalidCombination, field,
			"the controller fails on %d probes %d seconds apart; bring their product under %d", count, interval, limit)
	}
}

func checkAzureProbeTarget(s service, r Reading, port *corev1.ServicePort, out *report) {
	name := azurePortKey(port.Port, azureProbeOwn+azureProbePort)
	target, set := s.lookup(name)
	named := func(other corev1.ServicePort) bool { return strings.EqualFold(other.Name, target) }
	switch {
	case set && !slices.ContainsFunc(s.Spec.Ports, named) && !between(0, math.MaxUint16).accepts(target):
		out.errorf(codeInvalidValue, name,
			"the controller fails on %s; use the name of a port of the Service, or a port number", finding.Quote(target))
	// checkNodePorts covers the load balancer that also forwards to node ports.
	case !set && s.lacksNodePort(port) && r.Path != PathProxying:
		out.warnf(codeNoNodePort, "spec.allocateLoadBalancerNodePorts",
			"the health probe goes to a node port, and port %d has none; remove this field, or use externalTrafficPolicy Local", port.Port)
	}
}

// checkAzureProbePath finds the HTTP probe that nobody asked for: appProtocol outranks the Service's probe protocol.
func checkAzureProbePath(s service, index int, out *report) {
	port := &s.Spec.Ports[index]
	own := azurePortKey(port.Port, azureProbeOwn+azureProbeProtocol)
	isHTTP := oneOfAnyCase("http", "https").accepts
	if port.AppProtocol == nil || !isHTTP(*port.AppProtocol) || s.has(own) || s.has(azureProbeKey(s, port.Port, azureProbePath)) {
		return
	}
	// Whoever asks for HTTP probes, or tunes this port's, has most likely seen what it is.
	tuned := func(setting string) bool { return s.has(azurePortKey(port.Port, azureProbeOwn+setting)) }
	seen := isHTTP(s.get(azureProbeWide+azureProbeProtocol)) || tuned(azureProbeInterval) || tuned(azureProbeCount)
	out.addf(warningIf(!seen), codeProbePath, portField(index, "appProtocol"),
		"%s makes Azure probe port %d with GET /, and it gets no traffic unless the answer is 200; "+
			`set %s, or %s: "tcp"`, finding.Quote(*port.AppProtocol), port.Port, azureProbeWide+azureProbePath, own)
}
