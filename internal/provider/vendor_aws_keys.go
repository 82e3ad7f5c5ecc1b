package provider

import (
	"encoding/json"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/sets"
)

const (
	awsPrefix = "service.beta.kubernetes.io/aws-load-balancer-"

	awsType             = awsPrefix + "type"
	awsTargetType       = awsPrefix + "nlb-target-type"
	awsName             = awsPrefix + "name"
	awsScheme           = awsPrefix + "scheme"
	awsInternal         = awsPrefix + "internal"
	awsProxy            = awsPrefix + "proxy-protocol"
	awsProxyPorts       = awsPrefix + "proxy-protocol-per-target-group"
	awsAttributes       = awsPrefix + "attributes"
	awsGroupAttributes  = awsPrefix + "target-group-attributes"
	awsCertificate      = awsPrefix + "ssl-cert"
	awsTLSPorts         = awsPrefix + "ssl-ports"
	awsBackendProtocol  = awsPrefix + "backend-protocol"
	awsHealthProtocol   = awsPrefix + "healthcheck-protocol"
	awsHealthPort       = awsPrefix + "healthcheck-port"
	awsCrossZone        = awsPrefix + "cross-zone-load-balancing-enabled"
	awsAccessLog        = awsPrefix + "access-log-enabled"
	awsTags             = awsPrefix + "additional-resource-tags"
	awsNodeLabels       = awsPrefix + "target-node-labels"
	awsSubnets          = awsPrefix + "subnets"
	awsEIPs             = awsPrefix + "eip-allocations"
	awsPrivateAddresses = awsPrefix + "private-ipv4-addresses"
	awsIPv6Addresses    = awsPrefix + "ipv6-addresses"
	awsAddressType      = awsPrefix + "ip-address-type"
	awsSourceNAT        = awsPrefix + "enable-prefix-for-ipv6-source-nat"
	awsNATPrefixes      = awsPrefix + "source-nat-ipv6-prefixes"
	awsGroups           = awsPrefix + "security-groups"
	awsExtraGroups      = awsPrefix + "extra-security-groups"
	awsPrefixLists      = awsPrefix + "security-group-prefix-lists"
	awsNoGroups         = awsPrefix + "disable-nlb-sg"
	awsTCPUDP           = awsPrefix + "enable-tcp-udp-listener"
	awsQUICPorts        = awsPrefix + "quic-enabled-ports"

	// awsIngressScheme is read only on an Ingress, unlike several keys of its domain.
	awsIngressScheme = "alb.ingress.kubernetes.io/scheme"

	awsProxyAttribute    = "proxy_protocol_v2.enabled"
	awsClientIPAttribute = "preserve_client_ip.enabled"

	awsPortAttributesSince = "v2.14.0"
	awsMaxName             = 32
)

var (
	awsInteger = valueType{integer.want, func(v string) bool { _, err := strconv.ParseInt(v, 10, 32); return err == nil }}
	awsAnyList = valueType{want: "a list joined by commas"}
	awsAnyMap  = awsMapOf("name=value items joined by commas", func(string, string) bool { return true })

	awsGroupMap = awsMapOf(awsAnyMap.want+", with "+awsClientIPAttribute+" true or false", func(name, value string) bool {
		return name != awsClientIPAttribute || boolean.accepts(value)
	})
	awsRoutingPolicy = oneOf("availability_zone_affinity", "partial_availability_zone_affinity", "any_availability_zone")
	awsBalancerMap   = awsMapOf(awsAnyMap.want+", with a known dns_record.client_routing_policy", func(name, value string) bool {
		return name != "dns_record.client_routing_policy" || awsRoutingPolicy.accepts(value)
	})
	awsAction = valueType{`JSON with the type "forward" and a forwardConfig, whose targetGroups each have a targetGroupARN or else ` +
		"a serviceName and servicePort, and a weight from 0 to 999 if there are several", awsIsAction}
	awsNATPrefixList = valueType{`IPv6 /80 ranges or "auto_assigned", joined by commas`, func(v string) bool {
		return every(trimmedItems(v), func(item string) bool {
			prefix, err := netip.ParsePrefix(item)
			return item == "auto_assigned" || err == nil && prefix.Bits() == 80
		})
	}}
	awsEachOnce = valueType{"each address only once", func(v string) bool {
		items := trimmedItems(v)
		return sets.New(items...).Len() == len(items)
	}}
)

// awsSharedKeys take what some controller takes. awsStricter has each controller's own limits.
var awsSharedKeys = slices.Concat(
	[]key{
		{name: awsType, value: orEmpty(oneOf("nlb", "external", "nlb-ip")), onBad: readAsDefault},
		{name: awsInternal, value: valueType{want: boolean.want}, topic: topicInternal},
		{name: awsProxy, value: orEmpty(oneOf("*")), topic: topicProxy, readIf: awsServedBy(awsClassic | awsController)},
		{name: awsGroupAttributes, value: valueType{want: awsAnyMap.want}},
		{name: awsCertificate, value: valueType{want: "certificate ARNs joined by commas; one for the legacy provider"},
			topic: topicCertificate | topicL4},
		{name: awsTLSPorts, value: valueType{want: "port numbers or names, joined by commas"}},
		{name: awsBackendProtocol, value: valueType{want: `"tcp" or "ssl"; on Classic also "http" or "https"`}, topic: topicL4},
		{name: awsHealthProtocol, value: valueType{want: `"tcp", "http" or "https"; on Classic also "ssl"`}},
		{name: awsHealthPort, value: valueType{want: `"traffic-port" or a number; for the newer controllers also a port's name`}},
		{name: awsCrossZone, value: orEmpty(boolean), readIf: awsServedBy(awsLegacy | awsController)},
		{name: awsAccessLog, value: orEmpty(boolean), readIf: awsServedBy(awsLegacy | awsController)},
		{name: awsTags, value: valueType{want: awsAnyMap.want}},
		{name: awsNodeLabels, value: valueType{want: awsAnyMap.want}, topic: topicNodes},
		{name: awsSubnets, value: awsAnyList},
		{name: awsGroups, value: awsAnyList},
		{name: awsEIPs, value: awsAnyList, topic: topicAddress, creationOnly: true, rereadIf: awsRemapsSubnets},
		{
			name: awsPrivateAddresses, value: awsAddresses("IPv4", netip.Addr.Is4), topic: topicAddress | topicInternal,
			creationOnly: true, rereadIf: awsRemapsSubnets, readIf: awsServedBy(awsLegacyNLB | awsController),
		},
	},
	awsReadBy(awsLegacy|awsController, plainKeys(awsPrefix+"healthcheck-", awsInteger,
		"interval", "timeout", "healthy-threshold", "unhealthy-threshold")),
	plainKeys(awsPrefix, text, "ssl-negotiation-policy", "healthcheck-path", "access-log-s3-bucket-name", "access-log-s3-bucket-prefix"),
)

var awsClassicKeys = awsReadBy(awsClassic, slices.Concat(
	plainKeys(awsPrefix, orEmpty(awsInteger), "connection-idle-timeout", "connection-draining-timeout", "access-log-emit-interval"),
	plainKeys(awsPrefix, orEmpty(boolean), "connection-draining-enabled"),
	[]key{{name: awsExtraGroups, value: awsAnyList}},
))

var awsNewerKeys = awsReadBy(awsController, []key{
	{name: awsScheme, value: oneOf("internal", "internet-facing"), since: "v2.2.0", topic: topicInternal},
	{name: awsTargetType, value: oneOf("ip", "instance"), onBad: readAsDefault, since: "v2.2.0"},
	{
		name: awsName, value: valueType{"at most 32 characters", func(v string) bool { return len(v) <= awsMaxName }},
		since: "v2.2.0", creationOnly: true, rereadIf: awsChangesScheme,
	},
	{name: awsAddressType, value: oneOf("ipv4", "dualstack"), since: "v2.1.0"},
	{
		name: awsPrefix + "alpn-policy", value: oneOf("None", "HTTP1Only", "HTTP2Only", "HTTP2Optional", "HTTP2Preferred"),
		since: "v2.1.0", readIf: func(s service) bool { return awsOf(s).read().AnyTLS() },
	},
	{name: awsAttributes, value: awsBalancerMap, since: "v2.3.0"},
	{
		name: awsPrefix + "manage-backend-security-group-rules", value: boolean, since: "v2.4.0",
		readIf: func(s service) bool { return s.isTrue(awsNoGroups) || len(trimmedItems(s.get(awsGroups))) > 0 },
	},
	{name: awsIPv6Addresses, value: awsAddresses("IPv6", netip.Addr.Is6), since: "v2.4.4", topic: topicAddress},
	{name: awsPrefix + "healthcheck-success-codes", value: text, since: "v2.4.6"},
	{name: awsPrefix + "inbound-sg-rules-on-private-link-traffic", value: oneOf("on", "off"), since: "v2.8.0"},
	{name: awsPrefixLists, value: awsAnyList, since: "v2.8.0"},
	{name: awsPrefix + "multi-cluster-target-group", value: boolean, since: "v2.10.0"},
	{name: awsSourceNAT, value: oneOf("on", "off"), since: "v2.10.0"},
	{name: awsNATPrefixes, value: awsNATPrefixList, since: "v2.10.0"},
	{
		name: awsPrefix + "minimum-load-balancer-capacity", since: "v2.11.0",
		value: awsMapOf("CapacityUnits= and a whole number", func(name, value string) bool {
			return name == "CapacityUnits" && awsInteger.accepts(value)
		}),
	},
	{name: awsPrefix + "enable-icmp-for-path-mtu-discovery", value: oneOf("on", "off"), onBad: readAsOff, since: "v2.12.0"},
	{
		name: awsProxyPorts, since: "v2.13.0", topic: topicProxy,
		value: valueType{"port numbers joined by commas", func(v string) bool { return every(trimmedItems(v), integer.accepts) }},
	},
	{name: awsTCPUDP, value: boolean, onBad: readAsDefault, since: "v2.13.0"},
	{name: awsNoGroups, value: boolean, since: "v2.14.0"},
	{name: awsQUICPorts, value: awsAnyList, since: "v2.15.0"},
	awsPerPort(awsGroupAttributes+".", "<port>", awsGroupMap, awsPortAttributesSince),
	awsPerPort(awsPrefix+"listener-attributes.", "<protocol>-<port>", awsAnyMap, "v2.9.0"),
	awsPerPort("service.beta.kubernetes.io/actions.", "<protocol>-<port>", awsAction, "v2.16.0"),
})

var awsKeys = slices.Concat(awsSharedKeys, awsClassicKeys, awsNewerKeys)

// awsStricter lists the values that the key table takes, and on which a controller still fails.
var awsStricter = []struct {
	kinds awsKind
	name  string
	value valueType
}{
	{awsNewer, awsInternal, boolean},
	{awsNewer, awsProxy, oneOf("*")},
	{awsNewer, awsCrossZone, boolean},
	{awsNewer, awsAccessLog, boolean},
	{awsNewer, awsTags, awsAnyMap},
	{awsNewer, awsNodeLabels, awsAnyMap},
	{awsNewer, awsGroupAttributes, awsGroupMap},
	{awsNewer, awsSubnets, valueType{"at least one subnet", func(v string) bool { return len(trimmedItems(v)) > 0 }}},
	{awsNewer, awsPrivateAddresses, awsEachOnce},
	{awsNewer, awsIPv6Addresses, awsEachOnce},
	{awsNewer | awsLegacyNLB, awsHealthProtocol, oneOfAnyCase("tcp", "http", "https")},
	{awsLegacyNLB, awsHealthPort, valueType{`"traffic-port" or a number`,
		func(v string) bool { return v == "traffic-port" || integer.accepts(v) }}},
	{awsLegacyNLB, awsGroupAttributes, valueType{
		"only " + awsProxyAttribute + " and " + awsClientIPAttribute + ", each =true or =false", func(v string) bool {
			for name, value := range awsLegacyMap(v) {
				if name != awsProxyAttribute && name != awsClientIPAttribute || value != "true" && value != "false" {
					return false
				}
			}
			return true
		},
	}},
}

// awsServedBy holds where one of these controllers reads the Service, and so does the other reading, if there is one.
func awsServedBy(kinds awsKind) func(service) bool {
	return func(s service) bool {
		a := awsOf(s)
		return a.is(kinds) && (!a.undecided() || kinds&awsController != 0)
	}
}

func awsReadBy(kinds awsKind, keys []key) []key {
	for i, k := range keys {
		keys[i].readIf = func(s service) bool { return awsServedBy(kinds)(s) && (k.readIf == nil || k.readIf(s)) }
	}
	return keys
}

var awsPortSuffixes = map[string]*regexp.Regexp{
	"<port>":            regexp.MustCompile(`^\d+$`),
	"<protocol>-<port>": regexp.MustCompile(`^(TCP|UDP|TLS|TCP_UDP|QUIC|TCP_QUIC)-\d+$`),
}

// awsPerPort declares a family of keys. The controller parses only those that match a listener.
func awsPerPort(stem, suffix string, value valueType, since string) key {
	return key{
		name: stem + suffix, value: value, since: since,
		namesRead: func(s service) (names []string) {
			for i := range s.Spec.Ports {
				port := &s.Spec.Ports[i]
				fill := strings.NewReplacer("<protocol>", awsOf(s).listenerProtocol(port), "<port>", strconv.Itoa(int(port.Port)))
				names = append(names, stem+fill.Replace(suffix))
			}
			return names
		},
		matches: func(name string) bool {
			rest, ok := strings.CutPrefix(name, stem)
			return ok && awsPortSuffixes[suffix].MatchString(rest)
		},
	}
}

func awsIsAction(text string) bool {
	var action struct {
		Type          string
		ForwardConfig *struct {
			TargetGroups []struct {
				TargetGroupARN, ServiceName *string
				ServicePort                 *intstr.IntOrString
				Weight                      *int32
			}
		}
	}
	// Without a forwardConfig the controller panics.
	if json.Unmarshal([]byte(text), &action) != nil || action.Type != "forward" || action.ForwardConfig == nil {
		return false
	}
	groups := action.ForwardConfig.TargetGroups
	for _, group := range groups {
		byARN := group.TargetGroupARN != nil && group.ServiceName == nil
		byService := group.TargetGroupARN == nil && group.ServiceName != nil && group.ServicePort != nil
		weighted := group.Weight != nil && 0 <= *group.Weight && *group.Weight <= 999
		if !byARN && !byService || !weighted && (group.Weight != nil || len(groups) > 1) {
			return false
		}
	}
	return true
}

func awsNames(items []string, port *corev1.ServicePort) bool {
	return slices.Contains(items, port.Name) || slices.Contains(items, strconv.Itoa(int(port.Port)))
}

func awsAddresses(family string, inFamily func(netip.Addr) bool) valueType {
	return valueType{family + " addresses joined by commas", func(v string) bool {
		return every(trimmedItems(v), func(item string) bool {
			address, err := netip.ParseAddr(item)
			return err == nil && inFamily(address)
		})
	}}
}

var awsEscape = regexp.MustCompile(`(?s)\\(.)`)

// awsMap reads name=value items as AWS Load Balancer Controller does. A comma at the end is part of the last value.
func awsMap(list string) (map[string]string, bool) {
	if list == "" {
		return nil, true
	}
	items := splitItems(list)
	if last := len(items) - 1; last > 0 && strings.TrimSpace(items[last]) == "" {
		items = append(items[:last-1], items[last-1]+",")
	}
	values := map[string]string{}
	for _, item := range items {
		item = awsEscape.ReplaceAllString(item, "$1")
		name, value := cutItem(item)
		if name == "" || !strings.Contains(item, "=") {
			return nil, false
		}
		values[name] = value
	}
	return values, len(items) > 0
}

func awsMapOf(want string, valid func(name, value string) bool) valueType {
	return valueType{want, func(v string) bool {
		items, ok := awsMap(v)
		for name, value := range items {
			ok = ok && valid(name, value)
		}
		return ok
	}}
}

// awsLegacyMap keeps the spaces around "=", and takes a bare name.
func awsLegacyMap(list string) map[string]string {
	values := map[string]string{}
	for _, item := range trimmedItems(list) {
		if name, value, _ := strings.Cut(item, "="); name != "" {
			values[name], _, _ = strings.Cut(value, "=")
		}
	}
	return values
}
