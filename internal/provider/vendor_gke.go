package provider

import (
	"cmp"
	"errors"
	"net/netip"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
)

// GKE is Google Cloud's passthrough network load balancer, on GKE or on any cluster with Google's cloud controller.
const GKE Name = "gke"

const (
	// These two domains also hold the keys of Ingress, Gateway and endpoint groups, so neither is among the prefixes.
	gkeDomain    = "networking.gke.io/"
	gkeOldDomain = "cloud.google.com/"

	gkeType           = gkeDomain + "load-balancer-type"
	gkeOldType        = gkeOldDomain + "load-balancer-type"
	gkeBackendService = gkeOldDomain + "l4-rbs"
	gkeTier           = gkeOldDomain + "network-tier"
	gkeGlobalAccess   = gkeDomain + "internal-load-balancer-allow-global-access"
	gkeInternalSubnet = gkeDomain + "internal-load-balancer-subnet"
	gkeSubnet         = gkeDomain + "load-balancer-subnet"
	gkeAddressNames   = gkeDomain + "load-balancer-ip-addresses"
	gkeWeighted       = gkeDomain + "weighted-load-balancing"
	gkeStrongAffinity = gkeDomain + "l4-strong-session-affinity"
	gkeCollection     = gkeDomain + "ip-collection-v6"
	gkeOwnRules       = gkeDomain + "custom-forwarding-rule"

	gkeExternalClass   = gkeDomain + "l4-regional-external"
	gkeInternalClass   = gkeDomain + "l4-regional-internal"
	gkeLegacySuffix    = "-legacy"
	gkeStandaloneClass = gkeDomain + "standalone-passthrough-lb-neg"

	gkeFinalizer = "gke.networking.io/l4-"
)

var (
	gkeTypeNames = twoNames{gkeType, gkeOldType}

	gkeTypes = valueType{`exactly "Internal", or "External"`, func(v string) bool {
		return v == "Internal" || v == "internal" || strings.EqualFold(v, "External") || looksOff(v)
	}}
	gkeName  = valueType{"the name of a subnet", func(v string) bool { return v == "" || len(validation.IsDNS1035Label(v)) == 0 }}
	gkeNames = valueType{"the names of one or two reserved addresses, joined by a comma", func(v string) bool {
		return strings.Count(strings.TrimRight(v, ", "), ",") < 2 && listOf(trimmed(gkeName)).accepts(v)
	}}
)

var gke = vendor{
	name: GKE, title: "GKE",
	source: "kubernetes/ingress-gce", versionRead: "commit acbcf5d",
	providerIDs: []string{"gce://"},
	classes: []string{
		gkeExternalClass, gkeInternalClass, gkeExternalClass + gkeLegacySuffix, gkeInternalClass + gkeLegacySuffix, gkeStandaloneClass,
	},
	prefixes: []string{
		gkeDomain + "load-balancer-", gkeDomain + "internal-load-balancer-", gkeOldDomain + "load-balancer-", gkeFinalizer,
	},
	specIPSince:       always,
	completesFamilies: true,
	keys: slices.Concat(
		gkeTypeNames.keys(key{value: gkeTypes, topic: topicInternal, onBad: misread, instead: "the load balancer is public",
			readIf: func(s service) bool { return s.class() == "" }}),
		[]key{
			// The newer controller removes it from a Service that the older one serves.
			{name: gkeBackendService, value: orOff(oneOf("enabled")), onBad: readAsOff, readIf: gkeIsExternal, writtenBack: true},
			{name: gkeTier, value: oneOf("Standard", "Premium"), readIf: gkeIsExternal,
				onBad: misread, instead: "the older one fails and the newer one uses Premium"},
			{name: gkeGlobalAccess, value: orOff(oneOf("true", "false")), onBad: readAsOff, readIf: gkeIsInternal},
			{name: gkeInternalSubnet, value: gkeName, onBad: unchecked, topic: topicPool},
			{name: gkeSubnet, value: gkeName, onBad: unchecked, topic: topicPool},
			{name: gkeCollection, value: valueType{want: "a collection of IPv6 addresses"}, topic: topicPool},
			// It takes names, so it is no equivalent of the keys that take addresses.
			{name: gkeAddressNames, value: gkeNames, topic: topicConditionalAddress,
				onBad: misread, instead: "the Service gets an ephemeral address"},
			{name: gkeWeighted, value: orOff(oneOf("pods-per-node")), onBad: readAsOff},
			{name: gkeStrongAffinity, value: orOff(oneOf("enabled")), onBad: readAsOff},
			{name: gkeOwnRules, value: valueType{want: "forwarding rules"}, topic: topicAdoption},
			{name: gkeDomain + "l4lb-config", value: valueType{want: "the name of an L4LBConfig"}},
			{name: "service.kubernetes.io/<resource>", matches: gkeIsResourceKey, value: text, writtenBack: true, anywhere: true},
		},
		keysLike(key{value: orOff(oneOf("true", "false")), onBad: readAsOff}, "",
			"alpha."+gkeOldDomain+"load-balancer-backend-share", gkeOldDomain+"load-balancer-backend-share"),
		keysLike(key{value: text, writtenBack: true, anywhere: true}, "",
			gkeDomain+"backend-service", gkeDomain+"target-pool", gkeOldDomain+"neg-status"),
	),
	support: map[Intent]string{
		IntentProxyProtocol: "no proxy is in the path, so nothing adds a header",
		IntentClientIP:      "through externalTrafficPolicy Local",
		IntentIPPool:        "one fixed IPv4 address, or by name a subnet for an internal load balancer",
		IntentL4:            "always L4",
	},
	notes: []string{
		"Packets arrive addressed to the Service's IP, so it never gets `Proxy`.",
		"Two controllers share the work. The older, in kubernetes/cloud-provider-gcp (read at commit 4e24531), ignores several keys. " +
			"A class, `l4-rbs` or a live Service's finalizer shows which one serves it. Without them the cluster decides, " +
			"and what would fail under only one is a warning or a note.",
		"lbshim never makes a load balancer internal. A pool of private addresses needs `load-balancer-type: Internal` on the Service.",
		"Keys for Ingress, Gateway and endpoint groups under the same domains get no finding.",
		"On GKE the newer controller runs on the control plane. If its user is not in `policy.ccmUsers`, its writes under an " +
			"enforced rule wait while lbshim is down: take the name from the audit log.",
	},
	read:          readGKE,
	check:         checkGKE,
	checkChange:   checkGKEChange,
	checkPeers:    checkGKEPeers,
	writeClientIP: writeTrafficPolicy,
	writePool:     writeGKEPool,
	writeAddress:  writeGKEAddress,
	spellings:     alsoSetBy(IntentIPPool, gkeAddressNames),
}

// gkeIsResourceKey recognises the keys in which the newer controller names what it made. Kubernetes uses that domain too.
func gkeIsResourceKey(name string) bool {
	resource, ok := strings.CutPrefix(name, "service.kubernetes.io/")
	return ok && slices.Contains([]string{
		"backend-service", "healthcheck", "tcp-forwarding-rule", "udp-forwarding-rule", "l3-forwarding-rule",
		"firewall-rule", "firewall-rule-deny", "firewall-rule-for-hc",
	}, strings.TrimSuffix(resource, "-ipv6"))
}

// gkeController is which of Google's two controllers serves a Service.
type gkeController uint8

const (
	// gkeEither means that a setting of the cluster decides.
	gkeEither gkeController = iota
	gkeOlder
	gkeNewer
)

func gkeControllerOf(s service) gkeController {
	finalized := func(names ...string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return slices.Contains(s.Finalizers, gkeFinalizer+name) })
	}
	// An edit of the type leaves the other kind's finalizer in place for a while.
	switch class, internal := s.class(), gkeIsInternal(s); {
	case strings.HasSuffix(class, gkeLegacySuffix):
		return gkeOlder
	case class != "":
		return gkeNewer
	case internal && finalized("ilb-v1"), !internal && finalized("netlb-v1"):
		return gkeOlder
	case internal && finalized("ilb-v2"), !internal && (finalized("netlb-v2", "netlb-v3") || s.get(gkeBackendService) == "enabled"):
		return gkeNewer
	}
	return gkeEither
}

func gkeAsksInternal(s service) bool {
	kind := gkeTypeNames.get(s)
	return kind == "Internal" || kind == "internal"
}

func gkeIsInternal(s service) bool {
	if class := s.class(); class != "" {
		return strings.HasPrefix(class, gkeInternalClass)
	}
	return gkeAsksInternal(s)
}

// gkeIsExternal is false also for the standalone class, whose forwarding rules are the user's.
func gkeIsExternal(s service) bool { return !gkeIsInternal(s) && s.class() != gkeStandaloneClass }

// gkeSubnetKey is the key that names an internal load balancer's subnet.
func gkeSubnetKey(s service) string {
	if s.has(gkeSubnet) && gkeControllerOf(s) != gkeOlder {
		return gkeSubnet
	}
	return gkeInternalSubnet
}

func readGKE(s service) Reading {
	r := readUntouched(s)
	r.AddressFields = s.appendNonEmpty(nil, []string{gkeAddressNames})
	r.Pool = cmp.Or(s.get(gkeCollection), s.get(gkeSubnet))
	if gkeIsInternal(s) {
		r.Pool = s.get(gkeSubnetKey(s))
		if other := s.get(gkeInternalSubnet); other != "" && other != r.Pool && gkeControllerOf(s) == gkeEither {
			// Either may be used, so neither name alone may pass a rule.
			r.Pool += "," + other
		}
	}
	return r
}

func writeGKEPool(s service, name string) (Edit, error) {
	switch {
	case !gkeIsInternal(s):
		return Edit{}, errors.New("on GKE a name is that of a subnet, which only an internal load balancer takes; " +
			"set " + gkeType + `: "Internal", or name a pool from lbshim's config`)
	case s.has(gkeSubnet) && s.get(gkeSubnet) != name:
		return setKey(gkeInternalSubnet, name).without(s, gkeSubnet), nil
	}
	return setKey(gkeInternalSubnet, name), nil
}

func writeGKEAddress(s service, addresses []netip.Addr) (Edit, error) {
	switch address := addresses[0]; {
	case s.class() == gkeStandaloneClass:
		return Edit{}, errors.New("under this class the address is that of your own forwarding rule; remove the annotation")
	case len(addresses) > 1 || !address.Is4():
		return Edit{}, errors.New("GKE takes an IPv6 address only by its name; use a pool of IPv4 addresses, " +
			"or one that stands for annotations")
	case address.IsPrivate() && !gkeIsInternal(s):
		return Edit{}, errors.New("a private address needs an internal load balancer on GKE; set " + gkeType + `: "Internal"`)
	}
	return setKey(FieldLoadBalancerIP, addresses[0].String()), nil
}

func gkeIsDualStack(s service) bool { return s.familyPolicy() == corev1.IPFamilyPolicyRequireDualStack }
