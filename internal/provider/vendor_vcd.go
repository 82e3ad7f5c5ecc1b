package provider

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/lbshim/lbshim/internal/api"
	"github.com/lbshim/lbshim/internal/finding"
)

// VCD is the Avi load balancer behind VMware Cloud Director.
const VCD Name = "vcd"

const (
	vcdPrefix        = "service.beta.kubernetes.io/vcloud-avi-"
	vcdSSLPorts      = vcdPrefix + "ssl-ports"
	vcdCertificate   = vcdPrefix + "ssl-cert-alias"
	vcdNoTermination = vcdPrefix + "ssl-no-termination"
)

const (
	codeImplicitL7    finding.Code = "app-protocol-selects-l7"
	codeHealthMonitor finding.Code = "health-monitor-lost"
	codeNameTooLong   finding.Code = "name-too-long"
	codeNameCollision finding.Code = "name-collision"
	codePortLeftOver  finding.Code = "port-left-behind"
)

// A port profile's name leaves 102 characters for the Service's name, the port's name and the cluster's ID.
// Cluster API's IDs take 50 of them.
const vcdMaxNames = 102 - 50

var vcdPortNumber = valueType{"a port number", parses(func(v string) (int64, error) { return strconv.ParseInt(v, 10, 32) })}

var vcd = vendor{
	name: VCD, title: "VMware Cloud Director",
	source: "vmware/cloud-provider-for-cloud-director", versionRead: "1.6.1",
	providerIDs:         []string{"vmware-cloud-director://"},
	prefixes:            []string{vcdPrefix},
	specIPSince:         "1.3.0",
	ignoresSourceRanges: true,
	keys: []key{
		{name: vcdNoTermination, value: oneOfAnyCase("true", "false"), onBad: readAsOff, since: "1.3.0", topic: topicL4, undoKeeps: true},
		{name: vcdSSLPorts, value: listOf(vcdPortNumber), since: "1.1.0", topic: topicL4 | topicCertificate},
		{name: vcdCertificate, value: text, since: "1.1.0", topic: topicCertificate, creationOnly: true},
	},
	support: map[Intent]string{
		IntentProxyProtocol: "the controller has no PROXY protocol",
		IntentClientIP:      "the controller never turns on transparent mode",
		IntentIPPool:        "only a fixed address can be chosen",
		IntentL4:            "chosen when a port is created; appProtocol selects HTTP",
	},
	notes: []string{
		"A port keeps the TLS and HTTP settings that it was created with, " +
			"so lbshim keeps a `Proxy` that it holds after such an edit. `lbshim.io/ip-mode: VIP` takes it back.",
		"Put the controller's `certAlias` in `providerDefaults`, as `ssl-cert-alias` with its prefix.",
	},
	read:        readVCD,
	check:       checkVCD,
	checkChange: checkVCDChange,
	checkPeers:  checkVCDPeers,
	writeL4:     writeVCDL4,
}

func readVCD(s service) Reading {
	return Reading{
		Path:  PathProxying,
		Ports: s.readPorts(func(port *corev1.ServicePort) (Port, bool) { return vcdProfile(s, port), isTCP(port) }),
		cause: cause{tls: vcdSSLPorts},
	}
}

func vcdPassesThrough(s service) bool { return strings.EqualFold(s.get(vcdNoTermination), "true") }

func vcdAppProtocol(s service, port *corev1.ServicePort) string {
	if port.AppProtocol == nil || !s.atLeast("1.1.0") {
		return ""
	}
	return strings.ToLower(*port.AppProtocol)
}

// vcdProfile is the Avi profile that a port gets when it is created.
func vcdProfile(s service, port *corev1.ServicePort) Port {
	if vcdPassesThrough(s) {
		return Port{}
	}
	app := vcdAppProtocol(s, port)
	return Port{TLS: app == "https" || listsPort(s.get(vcdSSLPorts), port.Port), HTTP: app == "http" || app == "https"}
}

func checkVCD(s service, r Reading, out *report) {
	for i := range s.Spec.Ports {
		checkVCDPort(s, i, out)
	}
	sslPorts := s.get(vcdSSLPorts)
	switch terminates := slices.ContainsFunc(r.Ports, func(p Port) bool { return listsPort(sslPorts, s.Spec.Ports[p.Index].Port) }); {
	case vcdPassesThrough(s):
	case terminates && s.get(vcdCertificate) == "":
		out.warnf(codeMissingKey, vcdCertificate,
			"the controller fails on the SSL ports %s unless its own config has a certAlias; "+
				"name the certificate in this key, or in providerDefaults",
			finding.Quote(sslPorts))
	case !terminates && s.Annotations[vcdCertificate] != "":
		out.warnf(codeNoEffect, vcdCertificate,
			"no port of the Service is in %s, so the certificate is not used; list the port there, or remove this key",
			vcdSSLPorts)
	}
}

func checkVCDPort(s service, i int, out *report) {
	port := &s.Spec.Ports[i]
	if !isTCP(port) {
		out.errorf(codeUnsupportedPort, portField(i, "protocol"),
			"the controller fails on %s port %d and leaves a half-built load balancer; use only TCP ports",
			finding.Plain(string(port.Protocol)), port.Port)
		return
	}
	if length := len(s.Name) + len(port.Name); length > vcdMaxNames {
		out.warnf(codeNameTooLong, portField(i, "name"),
			"the names of the Service and of port %d take %d characters, "+
				"and with the cluster's ID they may overflow a 128-character object name; keep them within %d",
			port.Port, length, vcdMaxNames)
	}
	app, profile := vcdAppProtocol(s, port), vcdProfile(s, port)
	switch {
	case !profile.HTTP && app != "tcp" && s.atLeast("1.2.0"):
		out.notef(codeHealthMonitor, portField(i, "appProtocol"),
			`port %d loses its health monitor at the next node change; set appProtocol to "tcp"`, port.Port)
	case !profile.HTTP || listsPort(s.get(vcdSSLPorts), port.Port):
	case app == "https":
		out.warnf(codeImplicitL7, portField(i, "appProtocol"),
			`appProtocol "https" makes port %d an HTTPS listener, and it has no certificate; `+
				`set %s to "true" to pass TLS through, or list the port in %s`,
			port.Port, vcdNoTermination, vcdSSLPorts)
	case s.Annotations[api.AnnotationL4Mode] != "false":
		out.warnf(codeImplicitL7, portField(i, "appProtocol"),
			`appProtocol "http" makes the load balancer parse port %d as HTTP; `+
				`set %s to "true" to forward it as TCP, or confirm it with lbshim.io/l4-mode: "false"`,
			port.Port, vcdNoTermination)
	}
	if app != "" && !slices.Contains([]string{"tcp", "http", "https"}, app) && s.atLeast("1.1.0") && !s.atLeast("1.2.0") {
		out.errorf(codeInvalidValue, portField(i, "appProtocol"),
			`controller 1.1 fails on %s; use "tcp", "http" or "https"`, finding.Quote(app))
	}
}

// checkVCDChange follows ports by name, as the controller does.
func checkVCDChange(old, s service, out *report) {
	if ip := s.specIP(); ip != old.specIP() && ip != "" && !old.holdsIP(ip) {
		out.disruptive(FieldLoadBalancerIP, old.specIP(), ip,
			"moves the load balancer to another address, or fails where its virtual services share one")
	}
	keepsIP := s.specIP() != "" || slices.ContainsFunc(old.Spec.Ports, func(p corev1.ServicePort) bool { return portNamed(s, p.Name) >= 0 })
	for i := range old.Spec.Ports {
		was := &old.Spec.Ports[i]
		if now := portNamed(s, was.Name); now >= 0 {
			checkVCDProfileChange(old, s, was, now, out)
			continue
		}
		switch renamed := slices.IndexFunc(s.Spec.Ports, func(p corev1.ServicePort) bool { return p.Port == was.Port }); {
		case renamed >= 0 && keepsIP:
			out.disruptive(portField(renamed, "name"), was.Name, s.Spec.Ports[renamed].Name,
				"asks for a second virtual service on an address and port that the old one still has, which fails")
		case renamed >= 0:
			out.disruptive(portField(renamed, "name"), was.Name, s.Spec.Ports[renamed].Name,
				"builds a new load balancer, on a new IP unless the gateway uses IP Spaces, and leaves the old one behind")
		case !keepsIP:
			out.errorf(CodeDisruptive, "spec.ports",
				"with %s gone no port keeps its name, so the Service gets a new IP unless the gateway uses IP Spaces; keep one name, "+
					"or accept that with lbshim.io/allow-disruption", finding.Quote(was.Name))
		default:
			out.warnf(codePortLeftOver, "spec.ports",
				"the virtual service and pool of port %d stay for good, and keep forwarding to its node port; "+
					"delete them in Cloud Director", was.Port)
		}
	}
}

func checkVCDProfileChange(old, s service, was *corev1.ServicePort, index int, out *report) {
	if now := &s.Spec.Ports[index]; vcdProfile(old, was) != vcdProfile(s, now) {
		out.warnf(codeChangeIgnored, portField(index, "port"),
			"port %d keeps the TLS and HTTP settings that it was created with, "+
				"whatever appProtocol and the annotations now say; recreate the Service to apply them", now.Port)
	}
}

func portNamed(s service, name string) int {
	return slices.IndexFunc(s.Spec.Ports, func(p corev1.ServicePort) bool { return p.Name == name })
}

func checkVCDPeers(s service, peers []service, out *report) {
	for i := range s.Spec.Ports {
		name := s.Spec.Ports[i].Name
		if slices.ContainsFunc(peers, func(peer service) bool { return peer.Name == s.Name && portNamed(peer, name) >= 0 }) {
			out.errorf(codeNameCollision, "metadata.name",
				"the controller leaves the namespace out of its object names, "+
					"and another namespace has a Service %s with a port named %s, "+
					"whose load balancer this one would take over; rename the Service or the port",
				finding.Quote(s.Name), finding.Quote(name))
		}
	}
	ip := s.specIP()
	for _, peer := range peers {
		if !hasPriorClaim(peer, s, ip) {
			continue
		}
		if port, ok := commonPort(s, peer); ok {
			out.errorf(CodeAddressInUse, FieldLoadBalancerIP,
				"another Service has port %d on %s, so the controller fails; pick another address or port", port,
				finding.Quote(ip))
		}
	}
}

func writeVCDL4(s service, l4 bool) (Edit, error) {
	r := readVCD(s)
	switch {
	case l4 != r.L4() && s.live():
		return Edit{}, errors.New("on VMware Cloud Director a port keeps the mode that it was created with; " +
			"recreate the Service with this annotation")
	case !l4 && r.L4():
		return Edit{}, errors.New(`on VMware Cloud Director HTTP mode is chosen per port; ` +
			`set appProtocol: http on the port, and remove ` + vcdNoTermination)
	case !l4:
		return Edit{}, nil
	case s.atLeast("1.3.0"):
		return setKey(vcdNoTermination, "true").without(s, vcdSSLPorts), nil
	case !r.L4():
		return Edit{}, errors.New(`before 1.3.0 the Cloud Director controller has no key for this; ` +
			`set appProtocol: tcp on each port, and remove ` + vcdSSLPorts)
	}
	return Edit{}, nil
}
