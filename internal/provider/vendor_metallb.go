package provider

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/lbshim/lbshim/internal/finding"
)

// MetalLB is MetalLB, with or without a controller that moves floating IPs between nodes.
const MetalLB Name = "metallb"

const (
	mlbPrefix    = "metallb.io/"
	mlbOldPrefix = "metallb.universe.tf/"
	// mlbRenamed is the first version that reads mlbPrefix.
	mlbRenamed = "v0.14.9"
)

const codeLocalNeedsPod finding.Code = "local-policy-needs-pod"

func mlbKey(name string) twoNames { return twoNames{mlbPrefix + name, mlbOldPrefix + name} }

var (
	mlbPool      = mlbKey("address-pool")
	mlbAddresses = mlbKey("loadBalancerIPs")
	mlbSharing   = mlbKey("allow-shared-ip")
	mlbAllocated = mlbKey("ip-allocated-from-pool")
)

var mlbAddressList = valueType{"one IP address, or one of each family joined by a comma", func(v string) bool {
	return v == "" || parseMetalLBAddresses(v) != nil
}}

var metalLB = vendor{
	name: MetalLB, title: "MetalLB",
	source: "metallb/metallb", versionRead: "v0.16.1",
	marked: func(svc *corev1.Service) bool {
		return svc.Annotations[mlbAllocated.current] != "" || svc.Annotations[mlbAllocated.old] != ""
	},
	prefixes:       []string{mlbPrefix, mlbOldPrefix},
	specIPSince:    always,
	strictFamilies: true,
	// kube-proxy enforces the ranges.
	ignoresRangesAnnotation: true,
	keys: slices.Concat(
		mlbKeys(mlbPool, key{value: text, topic: topicPool}),
		mlbKeys(mlbAddresses, key{value: mlbAddressList, topic: topicAddress, since: "v0.12.0"}),
		mlbKeys(mlbSharing, key{value: text}),
		mlbKeys(mlbAllocated, key{value: text, writtenBack: true}),
	),
	support: map[Intent]string{
		IntentProxyProtocol: "MetalLB is not in the data path, so it adds no header",
		IntentClientIP:      "through externalTrafficPolicy Local",
		IntentIPPool:        "an IPAddressPool by name, or fixed addresses",
		IntentL4:            "always L4",
	},
	notes: []string{
		"Packets arrive addressed to the Service's IP, so it never gets `Proxy`.",
		"Before v0.14.9 only `metallb.universe.tf/` is read. Set `providerVersion` there, and lbshim writes that prefix.",
	},
	read:          readMetalLB,
	check:         checkMetalLB,
	checkChange:   checkMetalLBChange,
	checkPeers:    checkMetalLBPeers,
	writeClientIP: writeTrafficPolicy,
	writePool:     func(s service, name string) (Edit, error) { return mlbWrite(s, mlbPool, name), nil },
	writeAddress:  writeMetalLBAddress,
}

func mlbKeys(n twoNames, like key) []key {
	keys := n.keys(like)
	current, old := &keys[0], &keys[1]
	current.since = mlbRenamed
	if !like.writtenBack {
		old.deprecated, old.deprecatedSince = "use "+n.current+", which MetalLB reads from "+mlbRenamed, mlbRenamed
	}
	return keys
}

// mlbWrite sets the name that this version prefers, and removes a value that says otherwise.
func mlbWrite(s service, k twoNames, value string) Edit {
	if !s.atLeast(mlbRenamed) {
		return setKey(k.old, value)
	}
	if s.Annotations[k.old] == value {
		return setKey(k.current, value)
	}
	return setKey(k.current, value).without(s, k.old)
}

// parseMetalLBAddresses returns nil for a list that MetalLB refuses.
func parseMetalLBAddresses(list string) []netip.Addr {
	var addresses []netip.Addr
	for item := range strings.SplitSeq(list, ",") {
		address, ok := parseAddress(strings.TrimSpace(item))
		if !ok || slices.ContainsFunc(addresses, func(other netip.Addr) bool { return other.Is4() == address.Is4() }) {
			return nil
		}
		addresses = append(addresses, address)
	}
	return addresses
}

func readMetalLB(s service) Reading {
	r := readUntouched(s)
	r.Pool, r.Addresses = mlbPool.get(s), parseMetalLBAddresses(mlbAddresses.get(s))
	return r
}

// mlbRequest returns the field that requests fixed addresses, its text, and the addresses as a status shows them.
func mlbRequest(s service) (field, value string, ips []string) {
	if field, value = mlbAddresses.inForce(s), mlbAddresses.get(s); value == "" {
		field, value = FieldLoadBalancerIP, s.specIP()
	}
	for _, address := range parseMetalLBAddresses(value) {
		ips = append(ips, address.String())
	}
	return field, value, ips
}

func checkMetalLB(s service, r Reading, out *report) {
	checkNamesAgree(s, out, mlbPool, mlbAddresses, mlbSharing)
	if list, ip := mlbAddresses.get(s), s.specIP(); list != "" && ip != "" {
		out.errorf(codeInvalidCombination, FieldLoadBalancerIP,
			"MetalLB fails on %s here together with %s in %s; keep one of them", finding.Quote(ip), finding.Quote(list),
			mlbAddresses.inForce(s))
	}
	// Only the cluster IPs show that the cluster has one family: the API server adds the second to a list of one.
	if s.familyPolicy() == corev1.IPFamilyPolicyPreferDualStack && len(r.Addresses) == 1 && len(s.Spec.ClusterIPs) != 1 {
		field, value, _ := mlbRequest(s)
		out.warnf(codeAddressFamily, field,
			"on a dual-stack cluster the Service gets both families, and MetalLB then refuses the lone %s; "+
				"request one address of each family, or make it single-stack", finding.Quote(value))
	}
	if s.local() {
		out.notef(codeLocalNeedsPod, FieldTrafficPolicy,
			"with Local, the node that holds the IP drops traffic unless it runs a ready pod; "+
				"where something other than MetalLB places the IP, such as a floating IP controller, "+
				"run a pod on every node that it can pick")
	}
}

func checkMetalLBChange(old, s service, out *report) {
	const effect = "releases the IP before a new one is sought, so a typo leaves the Service with none"
	if pool, was := mlbPool.get(s), mlbPool.get(old); pool != "" && pool != was && pool != cmp.Or(mlbAllocated.get(old), was) {
		out.disruptive(mlbPool.inForce(s), was, pool, effect)
	}
	_, was, _ := mlbRequest(old)
	field, value, ips := mlbRequest(s)
	held := StatusIPs(old.Service)
	if len(ips) > 0 && value != was && !mlbKeepsAddresses(held, ips) {
		out.disruptive(field, was, value, effect)
	}
	policy := s.familyPolicy()
	addsFamily := policy == corev1.IPFamilyPolicyRequireDualStack && len(held) == 1
	dropsFamily := policy == corev1.IPFamilyPolicySingleStack && len(held) > 1
	if policy != old.familyPolicy() && len(ips) == 0 && (addsFamily || dropsFamily) {
		out.disruptive("spec.ipFamilyPolicy", string(old.familyPolicy()), string(policy),
			"releases the Service's addresses, and it may not get the same ones back")
	}
	if policy != old.familyPolicy() && policy == corev1.IPFamilyPolicyPreferDualStack && len(ips) == 1 {
		out.warnf(codeRiskyChange, "spec.ipFamilyPolicy",
			"if the pool has both families, MetalLB adds a second address, finds that the pair is not the requested %s, "+
				"and releases both; request one address of each family", finding.Quote(value))
	}
}

// mlbKeepsAddresses reports whether a request is for the held addresses, give or take a second family.
func mlbKeepsAddresses(held, requested []string) bool {
	kept := slices.DeleteFunc(slices.Clone(held), func(ip string) bool { return !slices.Contains(requested, ip) })
	return len(kept) > 0 && len(kept) == min(len(held), len(requested))
}

func checkMetalLBPeers(s service, peers []service, out *report) {
	field, _, ips := mlbRequest(s)
	if len(ips) == 0 {
		// Every version reads the old name.
		if field, ips = mlbSharing.old, StatusIPs(s.Service); s.has(mlbSharing.current) {
			field = mlbSharing.current
		}
	}
	for _, ip := range ips {
		for _, peer := range peers {
			if !mlbHasPriorClaim(peer, s, ip) {
				continue
			}
			switch obstacle := mlbSharingObstacle(s, peer); {
			case obstacle == "":
			case s.holdsIP(ip):
				out.errorf(CodeDisruptive, field,
					"the Service would lose %s, which it shares with another one: %s; "+
						"or accept that with lbshim.io/allow-disruption", finding.Plain(ip), obstacle)
			default:
				out.errorf(CodeAddressInUse, field,
					"another Service has %s, so this one gets no IP; pick a free address, or to share it, %s",
					finding.Plain(ip), obstacle)
			}
		}
	}
}

func mlbHasPriorClaim(peer, s service, ip string) bool {
	if peer.live() || s.holdsIP(ip) {
		return peer.holdsIP(ip)
	}
	_, _, requested := mlbRequest(peer)
	return slices.Contains(requested, ip)
}

// mlbSharingObstacle says what must change for two Services to have one IP. It is empty when they can.
func mlbSharingObstacle(s, peer service) string {
	if sharing := mlbSharing.get(s); sharing == "" || sharing != mlbSharing.get(peer) {
		return "give both the same " + mlbSharing.current
	}
	if port, ok := commonPort(s, peer); ok {
		return fmt.Sprintf("use port %d in only one of them", port)
	}
	if !maps.Equal(mlbBackend(s), mlbBackend(peer)) {
		return "give both externalTrafficPolicy Cluster, or both Local and the same selector"
	}
	return ""
}

func mlbBackend(s service) map[string]string {
	if s.local() {
		return s.Spec.Selector
	}
	return nil
}

func writeMetalLBAddress(s service, addresses []netip.Addr) (Edit, error) {
	switch list := joinAddresses(addresses); {
	case list == s.specIP():
		return setKey(FieldLoadBalancerIP, list), nil
	case s.specIP() != "":
		return Edit{}, fmt.Errorf("%s already requests %s, and MetalLB takes one request; remove that field",
			FieldLoadBalancerIP, finding.Quote(s.specIP()))
	case s.atLeast("v0.12.0"):
		return mlbWrite(s, mlbAddresses, list), nil
	case len(addresses) == 1:
		return setKey(FieldLoadBalancerIP, list), nil
	}
	return Edit{}, fmt.Errorf("before v0.12.0 MetalLB takes one fixed address, not %d; make the Service single-stack",
		len(addresses))
}
