package provider

import (
	"fmt"
	"maps"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/lbshim/lbshim/internal/finding"
)

// Cilium is Cilium's LB-IPAM.
const Cilium Name = "cilium"

const (
	ciliumPrefix    = "lbipam.cilium.io/"
	ciliumOldPrefix = "io.cilium/lb-ipam-"
	// ciliumAgentPrefix belongs to the network plugin, whoever gives the address.
	ciliumAgentPrefix = "service.cilium.io/"
	ciliumExposure    = ciliumAgentPrefix + "type"

	ciliumL2Class = "io.cilium/l2-announcer"
)

func ciliumKey(name string) twoNames { return twoNames{ciliumPrefix + name, ciliumOldPrefix + name} }

var (
	ciliumAddresses     = ciliumKey("ips")
	ciliumSharing       = ciliumKey("sharing-key")
	ciliumNamespaces    = ciliumKey("sharing-cross-namespace")
	ciliumDifferentPods = ciliumKey("sharing-permit-different-pods")
)

var (
	// An empty item is dropped too, but nobody meant anything by it.
	ciliumAddressList   = valueType{"IP addresses joined by commas", listOf(trimmed(orEmpty(ipAddress))).valid}
	ciliumNamespaceList = orEmpty(listOf(valueType{`a namespace or "*"`, func(v string) bool {
		return v == "*" || v != "true" && len(validation.IsDNS1123Label(v)) == 0
	}}))
)

var cilium = vendor{
	name: Cilium, title: "Cilium LB-IPAM",
	source: "cilium/cilium", versionRead: "commit 023375f",
	classes: []string{"io.cilium/bgp-control-plane", ciliumL2Class},
	// The condition is also there, as False, on Services that none of Cilium's pools serves.
	marked: func(svc *corev1.Service) bool {
		return meta.IsStatusConditionTrue(svc.Status.Conditions, "cilium.io/IPAMRequestSatisfied") ||
			meta.IsStatusConditionTrue(svc.Status.Conditions, "io.cilium/lb-ipam-request-satisfied")
	},
	prefixes:                []string{ciliumPrefix, ciliumOldPrefix},
	specIPSince:             always,
	ignoresRangesAnnotation: true,
	keys: slices.Concat(
		ciliumAddresses.keys(key{value: ciliumAddressList, topic: topicAddress,
			onBad: misread, instead: "it drops that item, and with none left gives any free address"}),
		ciliumSharing.keys(key{value: text}),
		ciliumNamespaces.keys(key{value: valueType{want: ciliumNamespaceList.want}}),
		ciliumDifferentPods.keys(key{value: boolean, onBad: readAsOff}),
		[]key{
			{name: ciliumExposure, value: oneOf("LoadBalancer", "NodePort", "ClusterIP"), onBad: readAsDefault, anywhere: true},
			{name: ciliumAgentPrefix + "forwarding-mode", value: oneOfAnyCase("dsr", "snat"), onBad: readAsDefault, anywhere: true},
			{name: ciliumAgentPrefix + "node-selector", value: labelSelector, anywhere: true,
				onBad: misread, instead: "every node serves the Service"},
		},
	),
	support: map[Intent]string{
		IntentProxyProtocol: "no proxy is in the path, so nothing adds a header",
		IntentClientIP:      "through externalTrafficPolicy Local",
		IntentIPPool:        "fixed addresses; a CiliumLoadBalancerIPPool selects Services by their labels, and cannot be named",
		IntentL4:            "always L4",
	},
	notes: []string{
		"Packets arrive addressed to the Service's IP, so it never gets `Proxy`.",
		"Cilium as the network plugin need not serve load balancers, so nodes do not reveal it: set `provider`, or use one of its classes.",
		"lbshim does not read Cilium's pools. A fixed address must lie in one that selects the Service, and a changed label " +
			"can take a live Service out of its pool.",
		"Other keys under `service.cilium.io/` belong to the network plugin, and get no finding on any provider.",
	},
	read:          readCilium,
	check:         checkCilium,
	checkChange:   checkCiliumChange,
	checkPeers:    checkCiliumPeers,
	writeClientIP: writeTrafficPolicy,
	writeAddress:  writeCiliumAddress,
}

func readCilium(s service) Reading {
	r := readUntouched(s)
	r.Addresses = parseAddresses(trimmedItems(ciliumAddresses.get(s))...)
	if address, ok := parseAddress(s.specIP()); ok {
		r.specIPOutranked = slices.Contains(r.Addresses, address)
	}
	return r
}

// ciliumRequest returns the addresses of the key and the field, which add up, and the setting to blame.
func ciliumRequest(s service) (field string, addresses []netip.Addr) {
	if field = ciliumAddresses.inForce(s); s.get(field) == "" {
		field = FieldLoadBalancerIP
	}
	return field, s.provider.Read(s.Service).Addresses
}

func checkCilium(s service, r Reading, out *report) {
	checkNamesAgree(s, out, ciliumAddresses, ciliumSharing, ciliumNamespaces, ciliumDifferentPods)
	if ip, ok := parseAddress(s.specIP()); ok && !r.specIPOutranked &&
		slices.ContainsFunc(r.Addresses, func(other netip.Addr) bool { return other != ip && other.Is4() == ip.Is4() }) {
		out.warnf(codeInvalidCombination, FieldLoadBalancerIP,
			"the Service gets %s in addition to the addresses in %s; keep one of the two",
			finding.Quote(s.specIP()), ciliumAddresses.inForce(s))
	}
	if exposure := s.get(ciliumExposure); exposure == "ClusterIP" || exposure == "NodePort" {
		out.warnf(codeInvalidCombination, ciliumExposure,
			`with %s the Service gets an address, but Cilium serves it on no node; use "LoadBalancer", or remove the key`,
			finding.Quote(exposure))
	}
	if list := ciliumNamespaces.get(s); !ciliumNamespaceList.accepts(list) {
		out.warnf(codeIgnoredValue, ciliumNamespaces.inForce(s),
			"Cilium looks for namespaces of exactly the names in %s; use %s", finding.Quote(list), ciliumNamespaceList.want)
	}
	sharing := ciliumSharing.get(s)
	if sharing == "" {
		warnIgnored(s, "without "+ciliumSharing.current+"; add that key, or remove this one", out,
			ciliumNamespaces.inForce(s), ciliumDifferentPods.inForce(s))
	}
	if s.class() != ciliumL2Class {
		return
	}
	if sharing != "" {
		out.warnf(codeInvalidCombination, ciliumSharing.inForce(s),
			"L2 announcements elect a node for each Service, so several can answer for the address that %s shares; "+
				"give each Service its own", finding.Quote(sharing))
	}
	if s.local() {
		out.notef(codeLocalNeedsPod, FieldTrafficPolicy,
			"with Local, the node that announces the address may have no pod and then drops traffic; "+
				"run a pod on every node that can announce it")
	}
}

func checkCiliumChange(old, s service, out *report) {
	_, was := ciliumRequest(old)
	field, requested := ciliumRequest(s)
	held := old.heldAddresses()
	if len(requested) == 0 || slices.Equal(was, requested) {
		return
	}
	if old.addressUnknown() {
		out.mayMove(field, joinAddresses(requested))
	} else if at := slices.IndexFunc(held, func(address netip.Addr) bool { return !slices.Contains(requested, address) }); at >= 0 {
		out.disruptive(field, joinAddresses(was), joinAddresses(requested),
			"releases "+held[at].String()+" first, and the Service gets nothing in its place unless a pool has the new request")
	}
}

func checkCiliumPeers(s service, peers []service, out *report) {
	field, addresses := ciliumRequest(s)
	if len(addresses) == 0 {
		field, addresses = ciliumSharing.inForce(s), s.heldAddresses()
		checkCiliumFollower(s, peers, out)
	}
	for _, address := range addresses {
		for _, peer := range rivalsFor(address, s, peers) {
			switch obstacle := ciliumSharingObstacle(s, peer); {
			case obstacle == "":
			case s.holds(address):
				out.errorf(CodeDisruptive, field,
					"the Service would lose %s, which it shares with another one: %s; or accept that with lbshim.io/allow-disruption",
					address, obstacle)
			default:
				out.errorf(CodeAddressInUse, field,
					"another Service has or requests %s, so this one does not get it; pick a free address, or to share it under %s, %s",
					address, ciliumSharing.current, obstacle)
			}
		}
	}
}

// checkCiliumFollower is for a Service that requests no address and counts on its sharing key for one.
func checkCiliumFollower(s service, peers []service, out *report) {
	sharing, obstacle, joins := ciliumSharing.get(s), "", false
	for _, peer := range peers {
		// Two namespaces may use one key by chance.
		if sharing == "" || ciliumSharing.get(peer) != sharing || peer.Namespace != s.Namespace && !ciliumAdmits(s, peer) {
			continue
		}
		if found := ciliumSharingObstacle(s, peer); found != "" {
			obstacle = max(obstacle, found)
			continue
		}
		joins = true
		if _, theirs := ciliumRequest(peer); len(theirs) > 2 || len(theirs) == 2 && theirs[0].Is4() == theirs[1].Is4() {
			out.warnf(codeMissingKey, ciliumAddresses.current,
				"another Service with the sharing key %s requests several addresses of a family, and this one joins only one; "+
					"list here those that it needs", finding.Quote(sharing))
		}
	}
	if obstacle != "" && !joins && !s.live() {
		out.warnf(CodeAddressInUse, ciliumSharing.inForce(s),
			"the Service cannot join the others with the key %s, and gets another address; to share theirs, %s",
			finding.Quote(sharing), obstacle)
	}
}

// ciliumSharingObstacle says what must change for two Services to have one address. It is empty when they can.
func ciliumSharingObstacle(s, peer service) string {
	port, overlap := commonPort(s, peer)
	permits := func(s service) bool { return s.isTrue(ciliumDifferentPods.inForce(s)) }
	switch sharing := ciliumSharing.get(s); {
	case sharing == "" || sharing != ciliumSharing.get(peer):
		return "give both the same key"
	case s.Namespace != peer.Namespace && (!ciliumAdmits(s, peer) || !ciliumAdmits(peer, s)):
		return "have each list the other's namespace in " + ciliumNamespaces.current
	case overlap:
		return fmt.Sprintf("use port %d in only one of them", port)
	case s.local() != peer.local():
		return "give both the same externalTrafficPolicy"
	case !s.local():
	case len(s.Spec.Selector) == 0 || len(peer.Spec.Selector) == 0,
		!maps.Equal(s.Spec.Selector, peer.Spec.Selector) && (!permits(s) || !permits(peer)):
		return "give both the same selector, or externalTrafficPolicy Cluster"
	}
	return ""
}

func ciliumAdmits(s, peer service) bool {
	listed := trimmedItems(ciliumNamespaces.get(s))
	return slices.Contains(listed, "*") || slices.Contains(listed, peer.Namespace)
}

func writeCiliumAddress(s service, addresses []netip.Addr) (Edit, error) {
	if ip, ok := parseAddress(s.specIP()); ok && !slices.Contains(addresses, ip) {
		return Edit{}, fmt.Errorf("%s already requests %s, and Cilium would give both; remove that field", FieldLoadBalancerIP, ip)
	}
	return setKey(ciliumAddresses.inForce(s), joinAddresses(addresses)), nil
}
