package provider

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// Azure is Azure Load Balancer.
const Azure Name = "azure"

const (
	azurePrefix = "service.beta.kubernetes.io/azure-"

	azureInternal      = azurePrefix + "load-balancer-internal"
	azureSubnet        = azurePrefix + "load-balancer-internal-subnet"
	azureAllPorts      = azurePrefix + "load-balancer-enable-high-availability-ports"
	azureNoFloatingIP  = azurePrefix + "disable-load-balancer-floating-ip"
	azureBalancers     = azurePrefix + "load-balancer-configurations"
	azureResourceGroup = azurePrefix + "load-balancer-resource-group"
	azureDNSLabel      = azurePrefix + "dns-label-name"
	azureTags          = azurePrefix + "pip-tags"
	azureIPTags        = azurePrefix + "pip-ip-tags"

	azureRanges      = azurePrefix + "allowed-ip-ranges"
	azureServiceTags = azurePrefix + "allowed-service-tags"
	azureDenyOthers  = azurePrefix + "deny-all-except-load-balancer-source-ranges"

	azureLink          = azurePrefix + "pls-create"
	azureLinkName      = azurePrefix + "pls-name"
	azureLinkProxy     = azurePrefix + "pls-proxy-protocol"
	azureLinkAddresses = azurePrefix + "pls-ip-configuration-ip-address"
	azureLinkCount     = azurePrefix + "pls-ip-configuration-ip-address-count"
)

// azureFamily holds the keys that choose the address of one IP family. On a public frontend the first that is set wins.
type azureFamily struct{ name, prefix, address string }

var (
	azureV4 = azureFamily{azurePrefix + "pip-name", azurePrefix + "pip-prefix-id", azurePrefix + "load-balancer-ipv4"}
	azureV6 = azureFamily{azurePrefix + "pip-name-ipv6", azurePrefix + "pip-prefix-id-ipv6", azurePrefix + "load-balancer-ipv6"}
)

var (
	azureSwitch   = oneOfAnyCase("true", "false")
	azureIPv4List = valueType{"IPv4 addresses joined by spaces", func(v string) bool {
		return every(strings.Fields(v), azureAddress(corev1.IPv4Protocol).accepts)
	}}
	azureTagList = valueType{"KEY=VALUE pairs joined by commas",
		orEmpty(listOf(valueType{valid: func(pair string) bool { return strings.Count(pair, "=") == 1 }})).valid}

	// azureLinkKeys are the settings that only the Service which owns a Private Link service may have.
	azureLinkKeys = slices.Concat([]key{
		{name: azureLinkProxy, value: trimmed(azureSwitch), onBad: readAsOff, readIf: azureHasLink, topic: topicProxy},
		{name: azureLinkAddresses, value: azureIPv4List, readIf: azureHasLink},
		{name: azureLinkCount, value: trimmed(between(1, 8)), readIf: azureHasLink},
	}, plainKeys(azurePrefix+"pls-", text, "name", "ip-configuration-subnet", "fqdns", "visibility", "auto-approval"))
)

var azure = vendor{
	name: Azure, title: "Azure",
	source: "kubernetes-sigs/cloud-provider-azure", versionRead: "commit 7b31c76",
	providerIDs:       []string{"azure://"},
	prefixes:          []string{azurePrefix, azurePortPrefix},
	specIPSince:       always,
	completesFamilies: true,
	keys: slices.Concat(
		[]key{
			{name: azureInternal, value: orOff(oneOf("true", "false")), topic: topicInternal,
				onBad: misread, instead: "the load balancer is public"},
			{name: azureSubnet, value: valueType{want: "the name of a subnet"}, topic: topicPool},
			{name: azureRanges, value: valueType{want: "CIDR ranges without host bits, joined by commas"}, topic: topicSourceRanges},
			{name: azureLink, value: trimmed(azureSwitch), onBad: readAsOff},
			{name: azureTags, value: azureTagList, onBad: readAsDefault},
			{name: azureIPTags, value: azureTagList, onBad: readAsDefault},
			{name: azurePrefix + "additional-public-ips", value: trimmed(listOf(ipAddress))},
			{name: azurePrefix + "load-balancer-tcp-idle-timeout", value: azureNumber("minutes, from 4 to 100", 4, 100)},
			{name: azurePrefix + "shared-securityrule", value: valueType{want: "any text, which is no longer read"}},
		},
		azureV4.keys(corev1.IPv4Protocol), azureV6.keys(corev1.IPv6Protocol),
		keysLike(key{value: azureSwitch, onBad: readAsOff}, "", azureAllPorts, azureNoFloatingIP, azureDenyOthers,
			azurePrefix+"load-balancer-disable-tcp-reset", azurePrefix+"disable-load-balancer-nsg-rule"),
		plainKeys("", text, azureBalancers, azureResourceGroup, azureDNSLabel, azureServiceTags,
			azurePrefix+"load-balancer-mode", azurePrefix+"pls-resource-group"),
		azureLinkKeys, azureProbeKeys,
	),
	support: map[Intent]string{
		IntentProxyProtocol: "version 2, only on connections through a Private Link service",
		IntentClientIP:      "through externalTrafficPolicy Local",
		IntentIPPool:        "fixed addresses, or by name a subnet for an internal load balancer or the ID of a public IP prefix",
		IntentL4:            "always L4",
	},
	notes: []string{
		"Packets arrive addressed to the Service's IP, so it never gets `Proxy`. With floating IP disabled they go to node ports: " +
			"`lbshim.io/ip-mode: Proxy` then works, and nothing else sets it.",
		"lbshim never makes a load balancer internal or creates a Private Link service. A pool of private addresses needs " +
			"`azure-load-balancer-internal` on the Service, and the PROXY protocol needs `azure-pls-create`.",
		"Clients that come through Private Link have a translated address, which only the PROXY header undoes.",
		"lbshim assumes the Standard SKU and one health probe for each port. A cluster with the shared probe reads no probe key " +
			"under `externalTrafficPolicy: Cluster`.",
	},
	read:          readAzure,
	check:         checkAzure,
	checkChange:   checkAzureChange,
	checkPeers:    checkAzurePeers,
	writeProxy:    writeAzureProxy,
	writeClientIP: writeAzureClientIP,
	writePool:     writeAzurePool,
	writeAddress:  writeAzureAddress,
}

func (f azureFamily) keys(family corev1.IPFamily) []key {
	return []key{
		{name: f.address, value: orEmpty(azureAddress(family)), topic: topicAddress},
		{name: f.name, value: valueType{want: "the name of a public IP"}, topic: topicAddress},
		{name: f.prefix, value: valueType{want: "the resource ID of a public IP prefix"}, topic: topicPool},
	}
}

func azureAddress(family corev1.IPFamily) valueType {
	return valueType{"one " + string(family) + " address", func(v string) bool {
		address, ok := parseAddress(v)
		return ok && FamilyOf(address) == family
	}}
}

// azureNumber words a range that has a unit, or no upper end.
func azureNumber(want string, least, most int) valueType {
	return valueType{want, trimmed(between(least, most)).valid}
}

func azureIsOn(s service, name string) bool { return strings.EqualFold(s.get(name), "true") }

// azureIsInternal is stricter than the controller's other tests of this key, but it is the one that picks the load balancer.
func azureIsInternal(s service) bool { return s.get(azureInternal) == "true" }

func azureHasLink(s service) bool {
	return strings.EqualFold(strings.TrimSpace(s.get(azureLink)), "true")
}

func azureSendsProxy(s service) bool {
	return azureHasLink(s) && strings.EqualFold(strings.TrimSpace(s.get(azureLinkProxy)), "true")
}

// azureHasOneRule is true when one rule forwards all ports. It keeps its floating IP, and ignores the keys for single rules.
func azureHasOneRule(s service) bool {
	return azureIsOn(s, azureInternal) && azureIsOn(s, azureAllPorts)
}

func azureServes(s service, port int32) bool {
	return azureHasOneRule(s) || !azureIsOn(s, azurePortKey(port, azureNoRule))
}

func azureFamilyOf(address netip.Addr) azureFamily {
	if address.Is4() {
		return azureV4
	}
	return azureV6
}

// request returns the setting that names this family's address.
func (f azureFamily) request(s service) (field, value string) {
	if address, ok := parseAddress(s.specIP()); ok && s.get(f.address) == "" && azureFamilyOf(address) == f {
		return FieldLoadBalancerIP, s.specIP()
	}
	return f.address, s.get(f.address)
}

// choice returns the setting that decides this family's address. Its value is empty when Azure picks one.
func (f azureFamily) choice(s service) (field, value string) {
	names := []string{f.name, f.prefix}
	if f == azureV6 && s.isIPv6Only() {
		names = []string{f.name, azureV4.name, f.prefix, azureV4.prefix}
	}
	for _, name := range names {
		if s.get(name) != "" && !azureIsInternal(s) {
			return name, s.get(name)
		}
	}
	return f.request(s)
}

var azureReserved = []netip.Prefix{netip.MustParsePrefix("100.64.0.0/10"), netip.MustParsePrefix("168.63.129.16/32")}

func azureCanBePublic(address netip.Addr) bool {
	return address.IsGlobalUnicast() && !address.IsPrivate() &&
		!slices.ContainsFunc(azureReserved, func(reserved netip.Prefix) bool { return reserved.Contains(address) })
}

func readAzure(s service) Reading {
	proxy := azureSendsProxy(s)
	r := Reading{
		Path: PathPassThrough,
		Ports: s.readPorts(func(port *corev1.ServicePort) (Port, bool) {
			return Port{Proxy: proxyIf(proxy && isTCP(port), ProxyV2)}, azureServes(s, port.Port)
		}),
		Addresses: parseAddresses(s.get(azureV4.address), s.get(azureV6.address)),
		Pool:      s.get(azureSubnet),
		cause:     cause{proxy: azureLinkProxy},
	}
	r.PreservesClientIP = s.local() || r.AnyProxy()
	if address, ok := parseAddress(s.specIP()); ok {
		r.specIPOutranked = s.get(azureFamilyOf(address).address) != ""
	}
	if !azureIsInternal(s) {
		r.Pool = strings.Trim(s.get(azureV4.prefix)+","+s.get(azureV6.prefix), ",")
	}
	if azureIsOn(s, azureNoFloatingIP) && !azureHasOneRule(s) {
		r.Path, r.ProxyOnRequest = PathProxying, true
	}
	return r
}

func writeAzureProxy(s service, version ProxyVersion) (Edit, error) {
	switch {
	case version == ProxyNone && azureSendsProxy(s):
		return setKey(azureLinkProxy, "false"), nil
	case version == ProxyNone:
		// Even "false" would fail a Service that shares another's Private Link service.
		return Edit{}, nil
	case !azureHasLink(s):
		return Edit{}, errors.New("on Azure only connections through a Private Link service get a PROXY header; " +
			"use lbshim.io/preserve-client-ip in its place, or set " + azureLink)
	case version == ProxyV1:
		return Edit{}, errors.New(`the PROXY protocol on Azure is always version 2; use "true"`)
	case !slices.ContainsFunc(s.Spec.Ports, func(port corev1.ServicePort) bool { return isTCP(&port) && azureServes(s, port.Port) }):
		return Edit{}, errors.New("on Azure only TCP ports get a PROXY header, and the load balancer serves none; remove the annotation")
	}
	return setKey(azureLinkProxy, "true"), nil
}

func writeAzureClientIP(s service, preserve bool) (Edit, error) {
	if !preserve && readAzure(s).AnyProxy() {
		return clientIPByHeader(s, preserve)
	}
	return trafficPolicyFor(preserve), nil
}

func writeAzurePool(s service, name string) (Edit, error) {
	switch {
	case azureIsInternal(s):
		return setKey(azureSubnet, name), nil
	case !strings.HasPrefix(strings.ToLower(name), "/subscriptions/"):
		return Edit{}, errors.New("a public load balancer on Azure takes only the resource ID of a public IP prefix; " +
			"for a subnet, set " + azureInternal + `: "true"`)
	}
	if named := cmp.Or(s.get(azureV4.name), s.get(azureV6.name)); named != "" {
		return Edit{}, errors.New("a public IP that is named wins over a prefix; remove " + azureV4.name)
	}
	return setKey(azureV4.prefix, name).without(s, azureV6.prefix), nil
}

func writeAzureAddress(s service, addresses []netip.Addr) (Edit, error) {
	var edit Edit
	for _, address := range addresses {
		family := azureFamilyOf(address)
		if !azureIsInternal(s) && !azureCanBePublic(address) {
			return Edit{}, errors.New("a private address needs an internal load balancer on Azure; set " + azureInternal + `: "true"`)
		}
		if field, _ := family.choice(s); field != family.address && field != FieldLoadBalancerIP {
			return Edit{}, fmt.Errorf("%s wins over a fixed address; remove that key", field)
		}
		edit = edit.with(family.address, address.String())
	}
	return edit, nil
}
