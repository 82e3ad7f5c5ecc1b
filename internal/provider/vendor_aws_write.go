package provider

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
)

var (
	awsProxyItem    = itemKey(awsGroupAttributes, awsProxyAttribute)
	awsClientIPItem = itemKey(awsGroupAttributes, awsClientIPAttribute)
)

const awsHealthFault = "the NLB would send the PROXY header to the nodes' health port too, which cannot read it, " +
	"so every target would be unhealthy"

// refuse adds the way out for a manifest that the cluster will give a class.
func (a awsService) refuse(format string, args ...any) (Edit, error) {
	err := fmt.Errorf(format, args...)
	if a.undecided() {
		err = fmt.Errorf("%w (if the cluster adds a class, set %s under providerDefaults)", err, awsDefaultClass)
	}
	return Edit{}, err
}

// after returns the Service with the edit applied.
func (a awsService) after(edit Edit) awsService {
	a.Service = a.DeepCopy()
	edit.Apply(a.Service)
	return a
}

func writeAWSProxy(s service, version ProxyVersion) (Edit, error) {
	a, on := awsOf(s), version != ProxyNone
	var edit Edit
	switch {
	case a.is(awsClassic) && version == ProxyV2:
		return a.refuse(`a Classic load balancer sends only version 1; use "true", or ask for an NLB`)
	case !a.is(awsClassic) && version == ProxyV1:
		return a.refuse(`an NLB sends only version 2; use "true"`)
	case a.is(awsLegacyNLB):
		edit = setKey(awsProxyItem, strconv.FormatBool(on))
	case a.is(awsAutoMode), IsSet(s.Service, awsProxyItem) && !a.is(awsClassic):
		edit = setKey(awsProxyItem, strconv.FormatBool(on)).without(s, awsProxy, awsProxyPorts)
	case !on:
		edit = Edit{}.without(s, awsProxy, awsProxyPorts)
	case s.provider.SendsProxy(s.Service, version):
	case a.is(awsClassic) || !s.has(awsProxyPorts):
		edit = setKey(awsProxy, "*")
	}
	if !s.provider.SendsProxy(a.after(edit).Service, version) {
		return a.refuse("a setting for single ports, or one in providerDefaults, says otherwise; remove that, or this annotation")
	}
	return edit, nil
}

func awsObstacle(s service, intent Intent) (key, why string) {
	if intent == IntentProxyProtocol && awsOf(s).failsHealthChecks() {
		return FieldTrafficPolicy, awsHealthFault
	}
	return "", ""
}

func writeAWSClientIP(s service, preserve bool) (Edit, error) {
	a := awsOf(s)
	r := a.read()
	var edit Edit
	switch {
	case a.is(awsClassic):
		if _, err := clientIPByHeader(s, preserve); err != nil {
			return a.refuse("without a class or a type this is a Classic load balancer, where %w", err)
		}
	case r.carriesClientIP():
		return clientIPByHeader(s, preserve)
	case a.targetsPods() && (preserve || !a.carries(corev1.ProtocolUDP)):
		edit = setKey(awsClientIPItem, strconv.FormatBool(preserve))
	case a.targetsPods():
	case preserve && r.AnyProxy() && a.asksHealthPort():
		return a.refuse("some ports get no PROXY header, and with externalTrafficPolicy Local %s; "+
			"turn PROXY on for all ports, or use ip targets", awsHealthFault)
	case preserve && IsSet(s.Service, awsClientIPItem):
		edit = trafficPolicyFor(true).with(awsClientIPItem, "true")
	default:
		edit = trafficPolicyFor(preserve)
	}
	if a.after(edit).read().PreservesClientIP != preserve {
		return a.refuse("an NLB always keeps the address on UDP, and the attributes of single ports outrank the Service's; " +
			"change those ports, or remove this annotation")
	}
	return edit.keepEquivalentValues(s.Service, r.PreservesClientIP == preserve), nil
}

func writeAWSL4(s service, l4 bool) (Edit, error) {
	a := awsOf(s)
	switch r := a.read(); {
	case r.L4() == l4:
		return Edit{}, nil
	case r.AnyTLS():
		return a.refuse("the load balancer ends TLS while it has a certificate; remove %s, or this annotation", awsCertificate)
	case l4:
		return setKey(awsBackendProtocol, "tcp"), nil
	case a.is(awsClassic):
		return setKey(awsBackendProtocol, "http"), nil
	}
	return a.refuse("an NLB has no HTTP mode; set %s to end TLS there, or remove this annotation", awsCertificate)
}

func writeAWSAddress(s service, addresses []netip.Addr) (Edit, error) {
	a := awsOf(s)
	switch internal, _ := a.isInternal(); {
	case len(addresses) > 1 || !addresses[0].Is4():
		return Edit{}, errors.New("on AWS lbshim gives out one IPv4 address; use an IPv4 pool and a single-stack Service")
	case a.is(awsClassic) || !internal || len(trimmedItems(s.get(awsSubnets))) != 1:
		return a.refuse("only an internal NLB takes a private address, one for each subnet; "+
			"make it one and name a single subnet in %s, or use a pool that stands for annotations", awsSubnets)
	case s.live() && !slices.Equal(a.read().Addresses, addresses):
		return Edit{}, errors.New("an NLB takes its address only when it is created; create a new Service with this annotation")
	}
	return setKey(awsPrivateAddresses, addresses[0].String()), nil
}

// undoAWSItem gives AWS's default, since an attribute that is no longer listed keeps its value.
func undoAWSItem(s service, key string) string {
	a := awsOf(s)
	if a.is(awsClassic) || key == awsClientIPItem && (!a.targetsPods() || a.carries(corev1.ProtocolUDP)) {
		// Here "false" would be refused, or is not the default.
		return ""
	}
	return "false"
}

func awsSpellings(s service, intent Intent) []string {
	attribute, ok := map[Intent]string{IntentProxyProtocol: awsProxyAttribute, IntentClientIP: awsClientIPAttribute}[intent]
	if !ok {
		return nil
	}
	var names []string
	if item := itemKey(awsGroupAttributes, attribute); IsSet(s.Service, item) {
		names = append(names, item)
	}
	for _, port := range s.Spec.Ports {
		name := awsGroupAttributes + "." + strconv.Itoa(int(port.Port))
		if items, _ := awsMap(s.Annotations[name]); items[attribute] != "" {
			names = append(names, name)
		}
	}
	return names
}

// isItemList reports whether lbshim owns items of an annotation and not the whole. Only AWS has such a key.
func isItemList(annotation string) bool { return annotation == awsGroupAttributes }
