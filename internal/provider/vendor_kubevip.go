package provider

import (
	"cmp"
	"errors"
	"net/netip"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/lbshim/lbshim/internal/finding"
)

// KubeVIP is kube-vip, which announces addresses, with or without its cloud provider, which allocates them.
const KubeVIP Name = "kube-vip"

const (
	kubeVIPPrefix = "kube-vip.io/"

	kubeVIPAddresses = kubeVIPPrefix + "loadbalancerIPs"
	kubeVIPHost      = kubeVIPPrefix + "vipHost"
	kubeVIPIgnore    = kubeVIPPrefix + "ignore"
	kubeVIPLease     = kubeVIPPrefix + "leaseName"
	kubeVIPInterface = kubeVIPPrefix + "serviceInterface"
	kubeVIPVLAN      = kubeVIPPrefix + "serviceVLAN"
	kubeVIPEgress    = kubeVIPPrefix + "egress"
)

var (
	kubeVIPAddressList = valueType{"IP addresses joined by commas without spaces",
		orEmpty(listOf(trimmed(valueType{valid: func(v string) bool { return ipAddress.accepts(v) || kubeVIPIsHostname(v) }}))).valid}
	kubeVIPSwitch  = orOff(oneOf("true", "false"))
	kubeVIPVLANTag = valueType{`an interface and a tag from 1 to 4094, such as "eth1.300"`, func(v string) bool {
		parent, tag, _ := strings.Cut(v, ".")
		return v == "" || parent != "" && between(1, 4094).accepts(tag)
	}}
	kubeVIPLeaseTime = valueType{duration.want,
		func(v string) bool { d, err := time.ParseDuration(v); return v == "" || err == nil && d >= 0 }}
	kubeVIPTwoAtMost = valueType{"at most one address of each family", func(v string) bool { return strings.Count(v, ",") < 2 }}
)

var kubeVIP = vendor{
	name: KubeVIP, title: "kube-vip",
	source: "kube-vip/kube-vip", versionRead: "commit bee5cfe",
	classes:                 []string{"kube-vip.io/kube-vip-class"},
	marked:                  func(svc *corev1.Service) bool { return svc.Annotations[kubeVIPHost] != "" },
	prefixes:                []string{kubeVIPPrefix},
	specIPSince:             always,
	ignoresRangesAnnotation: true,
	setsSpecIP:              true,
	keys: slices.Concat(
		[]key{
			{name: kubeVIPAddresses, value: kubeVIPAddressList, topic: topicAddress, writtenBack: true, since: "v0.5.12",
				onBad: misread, instead: "it looks for a host of that name, and its cloud provider stops allocating for other Services"},
			{name: kubeVIPInterface, value: valueType{want: `an interface, or "auto"`}, writtenBack: true},
			{name: kubeVIPVLAN, value: kubeVIPVLANTag, since: "v1.2.0"},
			{name: kubeVIPLease, value: valueType{want: "NAME or NAMESPACE/NAME"}, since: "v1.0.1"},
			{name: kubeVIPPrefix + "requestedIP", value: kubeVIPTwoAtMost, writtenBack: true},
			{name: kubeVIPPrefix + "ddns", value: boolean},
			{name: kubeVIPPrefix + "rp_filter", value: orEmpty(oneOf("0", "1", "2")), onBad: readAsDefault},
			{name: kubeVIPPrefix + "upnp-lease-duration", value: kubeVIPLeaseTime, onBad: readAsDefault},
			{name: kubeVIPPrefix + "allow-reconcile-without-endpoints", value: orOff(oneOfAnyCase("true", "false")), onBad: readAsOff},
			kubeVIPOnUnless("egress-internal", ""),
			kubeVIPOnUnless("egress-detect-api-server", ""),
			kubeVIPOnUnless("egress-no-internal-traffic", "false"),
		},
		keysLike(key{value: kubeVIPSwitch, onBad: readAsOff}, kubeVIPPrefix, "ignore", "ignore-service-security", "egress",
			"egress-ipv6", "flush-conntrack", "forwardUPNP", "dhcp-broadcast", "forcePerServiceElection"),
		keysLike(key{value: text, writtenBack: true}, kubeVIPPrefix,
			"vipHost", "hwaddr", "active-endpoint", "active-endpoint-ipv6", "egress-nftables-table"),
		plainKeys(kubeVIPPrefix, text, "loadbalancerHostname", "macvlanName",
			"egress-allowed-networks", "egress-denied-networks", "egress-destination-ports", "egress-source-ports"),
	),
	support: map[Intent]string{
		IntentProxyProtocol: "no proxy is in the path, so nothing adds a header",
		IntentClientIP:      "through externalTrafficPolicy Local, without a shared lease",
		IntentIPPool:        "fixed addresses; its cloud provider picks a range by namespace, and none can be named",
		IntentL4:            "always L4",
	},
	notes: []string{
		"A node holds the Service's IP, so it never gets `Proxy`.",
		"Nodes do not reveal kube-vip: set `provider`, or use its class.",
		"In ARP mode, `Local` needs an election for each Service (`svc_election`), which is off by default.",
		"Its cloud provider writes the address that it allocates into the Service, and lbshim lets that pass. Keep its ranges " +
			"apart from lbshim's pools: an address of a pool is judged like a user's.",
	},
	read:          readKubeVIP,
	check:         checkKubeVIP,
	checkChange:   checkKubeVIPChange,
	checkPeers:    checkKubeVIPPeers,
	writeClientIP: writeKubeVIPClientIP,
	writeAddress:  writeKubeVIPAddress,
}

// kubeVIPOnUnless declares a key that is on with any value but none or off.
func kubeVIPOnUnless(name, off string) key {
	return key{
		name: kubeVIPPrefix + name, onBad: misread, instead: "the feature is on",
		value: valueType{`"true", or remove the key`, func(v string) bool { return v == "" || v == off || !looksOff(v) }},
	}
}

// kubeVIPIsHostname does not take a mistyped address for a name.
func kubeVIPIsHostname(value string) bool {
	return len(validation.IsDNS1123Subdomain(strings.ToLower(strings.TrimSuffix(value, ".")))) == 0 &&
		strings.Trim(value, "0123456789.-") != ""
}

// kubeVIPRequest returns the setting that is announced. An empty key is one that the allocator has yet to fill.
func kubeVIPRequest(s service) (field, value string) {
	if list := s.get(kubeVIPAddresses); list != "" || s.specIP() == "" {
		return kubeVIPAddresses, list
	}
	return FieldLoadBalancerIP, s.specIP()
}

// kubeVIPFixed leaves out hostnames, and 0.0.0.0 and ::, which ask for DHCP.
func kubeVIPFixed(list string) []netip.Addr {
	return slices.DeleteFunc(parseAddresses(trimmedItems(list)...), netip.Addr.IsUnspecified)
}

func kubeVIPIgnores(s service) bool { return s.get(kubeVIPIgnore) == "true" }

func readKubeVIP(s service) Reading {
	r := readUntouched(s)
	r.cause.skipped = kubeVIPIgnores(s)
	list := s.get(kubeVIPAddresses)
	r.Addresses, r.specIPOutranked = parseAddresses(trimmedItems(list)...), list != ""
	if len(r.Addresses) > 0 && len(r.Addresses) < len(trimmedItems(list)) {
		// A hostname can stand for any address, as DHCP's 0.0.0.0 does, so the list does not lie within a pool.
		r.Addresses = append(r.Addresses, netip.IPv4Unspecified())
	}
	return r
}

func checkKubeVIP(s service, _ Reading, out *report) {
	checkKubeVIPAddresses(s, out)
	if s.local() && s.has(kubeVIPLease) {
		out.errorf(codeInvalidCombination, kubeVIPLease,
			"kube-vip fails on %s with externalTrafficPolicy Local, and does not announce the address; remove one of the two",
			finding.Quote(s.get(kubeVIPLease)))
	}
	if s.local() && len(s.Spec.Selector) == 0 {
		out.warnf(codeLocalNeedsPod, FieldTrafficPolicy,
			"with Local and no selector, only a node that an endpoint names announces the address; "+
				"set nodeName on the endpoints, or use Cluster")
	}
	if s.get(kubeVIPEgress) == "true" && !s.local() {
		out.warnf(codeInvalidCombination, kubeVIPEgress,
			"egress works only while the pod is on the node that holds the address; set externalTrafficPolicy Local")
	}
	if s.get(kubeVIPVLAN) != "" && s.get(kubeVIPInterface) != "" {
		out.notef(codeNoEffect, kubeVIPInterface, "%s wins, so %s is not used", kubeVIPVLAN, finding.Quote(s.get(kubeVIPInterface)))
	}
}

func checkKubeVIPAddresses(s service, out *report) {
	list := s.get(kubeVIPAddresses)
	if !kubeVIPAddressList.accepts(list) {
		return
	}
	addresses := parseAddresses(trimmedItems(list)...)
	if len(addresses) > 2 && slices.ContainsFunc(addresses, netip.Addr.IsUnspecified) {
		out.errorf(codeInvalidCombination, kubeVIPAddresses,
			"kube-vip fails on DHCP among the %d addresses in %s; list at most one of each family", len(addresses), finding.Quote(list))
	}
	// The label is the allocator's.
	allocated := s.Labels["implementation"] == "kube-vip"
	if ip, ok := parseAddress(s.specIP()); ok && list != "" && !slices.Contains(addresses, ip) {
		// The allocator writes both, and leaves the field behind when the key changes.
		out.addf(warningIf(!allocated && !s.live()), codeNoEffect, FieldLoadBalancerIP,
			"%s wins with %s, so %s is not requested; keep one of the two",
			kubeVIPAddresses, finding.Quote(list), finding.Quote(s.specIP()))
	}
	if orEmpty(listOf(ipAddress)).accepts(list) {
		return
	}
	// A hostname is a feature of clusters without the allocator.
	severity := warningIf(len(addresses) == len(trimmedItems(list)) || allocated)
	out.addf(severity, codeInvalidValue, kubeVIPAddresses,
		"kube-vip's cloud provider, if it runs, fails on %s and then allocates for no other Service that shares its range; use %s",
		finding.Quote(list), kubeVIPAddressList.want)
}

func checkKubeVIPChange(old, s service, out *report) {
	wasField, was := kubeVIPRequest(old)
	field, value := kubeVIPRequest(s)
	fixed := kubeVIPFixed(value)
	dropped := func(held netip.Addr) bool { return !slices.Contains(fixed, held) }
	switch {
	case slices.Equal(trimmedItems(was), trimmedItems(value)):
	case value == "":
		out.warnf(codeRiskyChange, wasField,
			"without %s, kube-vip's cloud provider, if it runs, allocates again and may pick another address; keep the setting",
			finding.Quote(was))
	case len(fixed) < len(trimmedItems(value)):
		out.warnf(codeRiskyChange, field, "the Service loses its address unless DHCP or DNS gives the same one for %s; "+
			"make sure that it does", finding.Quote(value))
	case old.addressUnknown():
		out.mayMove(field, value)
	case slices.ContainsFunc(old.heldAddresses(), dropped):
		out.disruptive(field, was, value, "drops an address that the Service has")
	}
	if ip := s.specIP(); field == kubeVIPAddresses && ip != "" && ip != old.specIP() && !slices.Contains(trimmedItems(value), ip) {
		out.warnf(codeChangeIgnored, FieldLoadBalancerIP, "%s wins, so the Service does not move to %s; change that key",
			kubeVIPAddresses, finding.Quote(ip))
	}
	for _, name := range []string{kubeVIPInterface, kubeVIPVLAN} {
		if changed(old, s, name) && s.get(name) != "" && was == value {
			out.warnf(codeChangeIgnored, name,
				"the address moves to %s only when kube-vip next announces it afresh; restart kube-vip to apply it",
				finding.Quote(s.get(name)))
		}
	}
}

func checkKubeVIPPeers(s service, peers []service, out *report) {
	if kubeVIPIgnores(s) {
		return
	}
	field, value := kubeVIPRequest(s)
	addresses := kubeVIPFixed(value)
	if len(addresses) == 0 {
		addresses = s.heldAddresses()
	}
	for _, address := range addresses {
		for _, peer := range slices.DeleteFunc(rivalsFor(address, s, peers), kubeVIPIgnores) {
			if port, ok := commonPort(s, peer); ok {
				out.errorf(CodeAddressInUse, field,
					"another Service has or requests port %d on %s, and kube-vip lets both, so connections reach either; "+
						"use another port or address", port, address)
			} else if kubeVIPLeaseOf(s) != kubeVIPLeaseOf(peer) {
				// Without a lease on either, the cluster most likely has one election for all Services.
				out.addf(warningIf(s.get(kubeVIPLease)+peer.get(kubeVIPLease) != ""), CodeAddressInUse, kubeVIPLease,
					"another Service has %s under another lease, so with an election for each Service two nodes can hold it; "+
						"give both the same NAMESPACE/NAME", address)
			}
		}
	}
}

func kubeVIPLeaseOf(s service) string {
	name := cmp.Or(s.get(kubeVIPLease), "kubevip-"+s.Name)
	if strings.Contains(name, "/") {
		return name
	}
	return s.Namespace + "/" + name
}

func writeKubeVIPClientIP(s service, preserve bool) (Edit, error) {
	if preserve && s.has(kubeVIPLease) {
		return Edit{}, errors.New("it needs externalTrafficPolicy Local, which kube-vip refuses with a shared " +
			"lease; remove " + kubeVIPLease)
	}
	return trafficPolicyFor(preserve), nil
}

// writeKubeVIPAddress avoids spec.loadBalancerIP where it can: the allocator does not count an address there as taken.
func writeKubeVIPAddress(s service, addresses []netip.Addr) (Edit, error) {
	switch {
	case !s.provider.tooNew[kubeVIPAddresses]:
		return setKey(kubeVIPAddresses, joinAddresses(addresses)), nil
	case len(addresses) > 1:
		return Edit{}, errors.New("this version of kube-vip takes one fixed address; make the Service single-stack")
	}
	return setKey(FieldLoadBalancerIP, addresses[0].String()), nil
}
