package manifest

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/lbshim/lbshim/internal/provider"
)

// KeyNginxProxy makes ingress-nginx require a PROXY header.
const KeyNginxProxy = "use-proxy-protocol"

// Related are the objects of a file that can show a mistake in a load balancer.
type Related struct {
	Pools    []Pool
	Backends []Backend
	Gateways []Gateway
	// ClassProxies gives each GatewayClass's EnvoyProxy.
	ClassProxies map[string]Owner
}

// Pool is an address pool of MetalLB or Cilium.
type Pool struct {
	Provider provider.Name
	Name     string
	// Ranges are CIDRs or first-last ranges, as written.
	Ranges []string
}

// Gateway is what a Gateway says of its Service, beside the annotations.
type Gateway struct {
	Owner
	Class, EnvoyProxy string
	Addresses         []string
	// Line is that of the addresses, if it has any.
	Line int
}

// ProxyUse is what a backend does with a PROXY header.
type ProxyUse uint8

// The uses.
const (
	ProxyRefused ProxyUse = iota
	ProxyOptional
	ProxyRequired
	// ProxyUnknown is set by a variable.
	ProxyUnknown
)

// Backend is one object's word on the PROXY protocol, and what tells which load balancer is in front of it.
type Backend struct {
	Owner
	Use ProxyUse
	// Setting is the key or argument that decides, or would.
	Setting string
	Line    int

	// Labels are a ConfigMap's own, or those of a workload's pods.
	Labels map[string]string
	// Ports, for a workload, are the number and the name of the container port that this is about.
	Ports []string
	// Gateways are those that a policy targets.
	Gateways []string
	// Fragments are those beside it in a chart's values.
	Fragments []*Fragment
}

func (w *walker) noteRelated(o object) {
	related, spec := &w.file.Related, valueOf(o.node, "spec")
	owner := Owner{o.kind, textOf(valueOf(o.node, "metadata", "name")), textOf(valueOf(o.node, "metadata", "namespace"))}
	switch o.kind {
	case "IPAddressPool", "AddressPool":
		pool := Pool{Provider: provider.MetalLB, Name: owner.Name}
		for _, item := range items(valueOf(spec, "addresses")) {
			pool.Ranges = append(pool.Ranges, item.Value)
		}
		related.Pools = append(related.Pools, pool)
	case "CiliumLoadBalancerIPPool":
		pool := Pool{Provider: provider.Cilium, Name: owner.Name}
		for _, block := range slices.Concat(items(valueOf(spec, "blocks")), items(valueOf(spec, "cidrs"))) {
			start := textOf(valueOf(block, "start"))
			pool.Ranges = append(pool.Ranges, cmp.Or(textOf(valueOf(block, "cidr")),
				start+"-"+cmp.Or(textOf(valueOf(block, "stop")), start)))
		}
		related.Pools = append(related.Pools, pool)
	case KindGateway:
		addresses := valueOf(spec, "addresses")
		gateway := Gateway{
			Owner: owner, Class: textOf(valueOf(spec, "gatewayClassName")), Line: cmp.Or(addresses, o.node).Line,
			EnvoyProxy: textOf(valueOf(spec, "infrastructure", "parametersRef", "name")),
		}
		for _, address := range items(addresses) {
			if value := textOf(valueOf(address, "value")); value != "" {
				gateway.Addresses = append(gateway.Addresses, value)
			}
		}
		related.Gateways = append(related.Gateways, gateway)
	case "GatewayClass":
		if related.ClassProxies == nil {
			related.ClassProxies = map[string]Owner{}
		}
		ref := valueOf(spec, "parametersRef")
		related.ClassProxies[owner.Name] = Owner{KindEnvoyProxy, textOf(valueOf(ref, "name")), textOf(valueOf(ref, "namespace"))}
	case "ConfigMap":
		related.Backends = append(related.Backends, nginxConfig(owner, o.node)...)
	case "ClientTrafficPolicy":
		related.Backends = append(related.Backends, clientTrafficPolicy(owner, o.node))
	case "Deployment", "DaemonSet", "StatefulSet":
		for _, container := range items(valueOf(spec, "template", "spec", "containers")) {
			related.Backends = append(related.Backends,
				traefikEntryPoints(owner, textsOf(valueOf(spec, "template", "metadata", "labels")), container)...)
		}
	}
}

// useOf reads a switch that makes the header a must.
func useOf(value *yaml.Node) ProxyUse {
	switch on, _ := strconv.ParseBool(textOf(value)); {
	case HasVariable(textOf(value)):
		return ProxyUnknown
	case on:
		return ProxyRequired
	}
	return ProxyRefused
}

// nginxConfig takes a missing key for off only in a ConfigMap that is plainly the controller's own.
func nginxConfig(owner Owner, configMap *yaml.Node) []Backend {
	labels, value := textsOf(valueOf(configMap, "metadata", "labels")), valueOf(configMap, "data", KeyNginxProxy)
	if value == nil && (labels["app.kubernetes.io/name"] != "ingress-nginx" || !strings.HasSuffix(owner.Name, "-controller")) {
		return nil
	}
	return []Backend{{Owner: owner, Use: useOf(value), Setting: KeyNginxProxy, Line: cmp.Or(value, configMap).Line, Labels: labels}}
}

// noteNginxValues takes a chart's section that has the key in its config for the backend of the fragments in it.
func (w *walker) noteNginxValues(section *yaml.Node, fragments []*Fragment) {
	if value := valueOf(section, "config", KeyNginxProxy); value != nil && len(fragments) > 0 {
		w.file.Related.Backends = append(w.file.Related.Backends, Backend{
			Owner: w.top, Use: useOf(value), Setting: KeyNginxProxy, Line: value.Line, Fragments: slices.Clone(fragments),
		})
	}
}

func clientTrafficPolicy(owner Owner, policy *yaml.Node) Backend {
	spec := valueOf(policy, "spec")
	old, current := valueOf(spec, "enableProxyProtocol"), valueOf(spec, "proxyProtocol")
	backend := Backend{Owner: owner, Use: useOf(old), Setting: "proxyProtocol", Line: cmp.Or(current, old, policy).Line}
	if !isNull(current) {
		if backend.Use = ProxyRequired; useOf(valueOf(current, "optional")) != ProxyRefused {
			backend.Use = ProxyOptional
		}
	} else if old != nil {
		backend.Setting = "enableProxyProtocol"
	}
	for _, target := range append(slices.Clone(items(valueOf(spec, "targetRefs"))), valueOf(spec, "targetRef")) {
		// A policy for one listener says nothing of the others, unless it asks for a header.
		if textOf(valueOf(target, "kind")) == KindGateway && (valueOf(target, "sectionName") == nil || backend.Use != ProxyRefused) {
			backend.Gateways = append(backend.Gateways, textOf(valueOf(target, "name")))
		}
	}
	return backend
}

var (
	traefikAddress = regexp.MustCompile(`(?i)^--entrypoints\.([^.=]+)\.address=.*:(\d+)(/tcp)?$`)
	traefikProxy   = regexp.MustCompile(`(?i)^--entrypoints\.([^.=]+)\.proxyprotocol`)
)

// traefikEntryPoints gives one Backend for each. Traefik takes connections without a header in any case.
func traefikEntryPoints(owner Owner, podLabels map[string]string, container *yaml.Node) []Backend {
	args := slices.Concat(items(valueOf(container, "command")), items(valueOf(container, "args")))
	proxyLines, portNames := map[string]int{}, map[string]string{}
	for _, arg := range args {
		if match := traefikProxy.FindStringSubmatch(arg.Value); match != nil {
			proxyLines[strings.ToLower(match[1])] = arg.Line
		}
	}
	for _, port := range items(valueOf(container, "ports")) {
		if textOf(valueOf(port, "protocol")) != "UDP" {
			portNames[textOf(valueOf(port, "containerPort"))] = textOf(valueOf(port, "name"))
		}
	}
	var backends []Backend
	for _, arg := range args {
		match := traefikAddress.FindStringSubmatch(arg.Value)
		if match == nil {
			continue
		}
		backend := Backend{
			Owner: owner, Setting: "--entryPoints." + match[1] + ".proxyProtocol", Line: arg.Line,
			Labels: podLabels, Ports: []string{match[2], portNames[match[2]]},
		}
		if line, on := proxyLines[strings.ToLower(match[1])]; on {
			backend.Use, backend.Line = ProxyOptional, line
		}
		backends = append(backends, backend)
	}
	return backends
}
