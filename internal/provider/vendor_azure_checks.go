package provider

import (
	"cmp"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/lbshim/lbshim/internal/finding"
)

func checkAzure(s service, r Reading, out *report) {
	if azureIsInternal(s) {
		warnIgnored(s, "on an internal load balancer; remove the key", out,
			azureV4.name, azureV6.name, azureV4.prefix, azureV6.prefix, azureDNSLabel, azureTags, azureIPTags)
	} else {
		warnIgnored(s, "on a public load balancer; remove the key, or set "+azureInternal+`: "true"`, out, azureSubnet, azureAllPorts)
	}
	for _, read := range r.Ports {
		if port := &s.Spec.Ports[read.Index]; port.Protocol == corev1.ProtocolSCTP && !azureIsOn(s, azureInternal) {
			out.errorf(codeUnsupportedPort, portField(read.Index, "protocol"),
				"the controller fails on SCTP port %d of a public load balancer; remove the port, or make it internal", port.Port)
		}
	}
	checkAzureAddress(s, azureV4, out)
	checkAzureAddress(s, azureV6, out)
	checkAzureClients(s, out)
	checkAzureLink(s, out)
	checkAzureProbes(s, r, out)
}

func checkAzureAddress(s service, family azureFamily, out *report) {
	field, value := family.request(s)
	winner, chosen := family.choice(s)
	address, valid := parseAddress(value)
	switch {
	case value != "" && winner != field:
		out.warnf(codeNoEffect, field, "%s wins with %s, so %s is not requested; keep one of the two",
			winner, finding.Quote(chosen), finding.Quote(value))
	case valid && !azureIsInternal(s) && !azureCanBePublic(address):
		out.errorf(codeInvalidCombination, field,
			`the controller fails on %s, which is no public address; set %s: "true"`, finding.Quote(value), azureInternal)
	}
	if other, ok := parseAddress(s.specIP()); ok && valid && other != address && azureFamilyOf(other) == family {
		out.warnf(codeNoEffect, FieldLoadBalancerIP, "%s wins with %s, so %s is not requested; keep one of the two",
			field, finding.Quote(value), finding.Quote(s.specIP()))
	}
	if balancers := s.get(azureBalancers); balancers != "" && value+s.get(family.name) != "" {
		out.warnf(codeInvalidCombination, azureBalancers,
			"on a cluster with several load balancers the controller fails on %s beside a fixed address; keep one of the two",
			finding.Quote(balancers))
	}
}

func checkAzureClients(s service, out *report) {
	inSpec := checkAzureRanges(fieldSourceRanges, s.Spec.LoadBalancerSourceRanges, out)
	inKeys := false
	for _, name := range []string{azureRanges, corev1.AnnotationLoadBalancerSourceRangesKey} {
		if list, set := s.lookup(name); set && checkAzureRanges(name, strings.Split(list, ","), out) {
			inKeys = true
			if inSpec {
				out.errorf(codeInvalidCombination, name,
					"the controller fails on %s here together with %s; keep one of the two", finding.Quote(list), fieldSourceRanges)
			}
		}
	}
	if tags := s.get(azureServiceTags); strings.TrimSpace(tags) != "" && inSpec && s.provider.LimitsClients(s.Service) {
		out.warnf(codeInvalidCombination, azureServiceTags,
			"Azure admits %s, but nodes drop every client outside %s; move those ranges to %s",
			finding.Quote(tags), fieldSourceRanges, azureRanges)
	}
	if !inSpec && !inKeys {
		warnIgnored(s, "without source ranges; add some, or remove the key", out, azureDenyOthers)
	}
}

// checkAzureRanges reports the first range that the controller drops, and returns whether it keeps any.
func checkAzureRanges(field string, ranges []string, out *report) (keepsAny bool) {
	dropped := slices.DeleteFunc(slices.Clone(ranges), func(item string) bool {
		prefix, err := netip.ParsePrefix(strings.TrimSpace(item))
		return err == nil && prefix == prefix.Masked()
	})
	if len(dropped) > 0 {
		out.errorf(codeIgnoredValue, field,
			"the controller drops the range %s, and shuts out every client that no other range admits; "+
				"use CIDR ranges without host bits, such as 192.0.2.0/24 or 192.0.2.7/32", finding.Quote(dropped[0]))
	}
	return len(dropped) < len(ranges)
}

func checkAzureLink(s service, out *report) {
	if !azureHasLink(s) {
		for i := range azureLinkKeys {
			warnIgnored(s, "without a Private Link service; remove the key, or set "+azureLink+`: "true"`, out, azureLinkKeys[i].name)
		}
		return
	}
	if !azureIsInternal(s) && !azureIsOn(s, azureNoFloatingIP) {
		out.errorf(codeInvalidCombination, azureLink,
			`the controller fails on a Private Link service for a public load balancer with floating IP; set %s or %s to "true"`,
			azureInternal, azureNoFloatingIP)
	}
	if s.isIPv6Only() {
		out.errorf(codeInvalidCombination, azureLink,
			"the controller fails on a Private Link service for an IPv6 Service; give it IPv4 too, or remove the key")
	}
	count, err := strconv.Atoi(strings.TrimSpace(cmp.Or(s.get(azureLinkCount), "1")))
	if static := slices.Compact(slices.Sorted(strings.FieldsSeq(s.get(azureLinkAddresses)))); err == nil && len(static) > max(count, 1) {
		out.errorf(codeInvalidCombination, azureLinkAddresses,
			"the controller fails on %d addresses where the link has %d; raise %s", len(static), count, azureLinkCount)
	}
}

func checkAzureChange(old, s service, out *report) {
	if azureIsInternal(old) != azureIsInternal(s) {
		out.disruptive(azureInternal, old.get(azureInternal), s.get(azureInternal),
			"moves the Service to another load balancer, where it gets a new address")
		return
	}
	for _, family := range []azureFamily{azureV4, azureV6} {
		if family.hasFrontend(old) {
			checkAzureAddressChange(old, s, family, out)
		}
	}
	if azureIsInternal(s) {
		checkSubnetChange(azureSubnet, strings.ToLower(old.get(azureSubnet)), strings.ToLower(s.get(azureSubnet)), out)
	} else {
		checkAzurePublicIPChange(old, s, out)
	}
	switch from, to := old.get(azureLinkName), s.get(azureLinkName); {
	case !azureHasLink(old):
	case !azureHasLink(s):
		out.warnf(codeChangeIgnored, azureLink,
			"the Private Link service stays as it is, with its PROXY setting, while the Service has this address; delete it in Azure")
	case from != "" && to != "" && !strings.EqualFold(strings.TrimSpace(from), strings.TrimSpace(to)):
		out.errorf(codeChangeFails, azureLinkName, "a Private Link service cannot be renamed, so the controller fails on %s; keep %s",
			finding.Quote(to), finding.Quote(from))
	}
}

// hasFrontend goes by the status, or by the spec where that shows no address.
func (f azureFamily) hasFrontend(s service) bool {
	if s.addressUnknown() {
		return s.familyPolicy() != corev1.IPFamilyPolicySingleStack || s.isIPv6Only() == (f == azureV6)
	}
	return slices.ContainsFunc(s.heldAddresses(), func(held netip.Addr) bool { return azureFamilyOf(held) == f })
}

func checkAzureAddressChange(old, s service, family azureFamily, out *report) {
	wasField, was := family.choice(old)
	field, value := family.choice(s)
	isPrefix := func(name string) bool { return name == azureV4.prefix || name == azureV6.prefix }
	address, isAddress := parseAddress(value)
	if value == "" {
		field = wasField
	}
	switch {
	case strings.EqualFold(was, value), isAddress && old.holds(address), value == "" && azureIsInternal(s):
	case isAddress && old.addressUnknown():
		out.mayMove(field, value)
	case isAddress, isPrefix(field), field == wasField && value != "":
		out.disruptive(field, was, value, "gives the Service another address, and deletes a public IP that the controller made")
	case value == "":
		out.warnf(codeRiskyChange, field,
			"without %s the Service gets a new address, unless the controller made that public IP; keep the setting", finding.Quote(was))
	default:
		out.warnf(codeRiskyChange, field,
			"the Service loses its address unless %s is the name of its present public IP; make sure that it is", finding.Quote(value))
	}
}

func checkAzurePublicIPChange(old, s service, out *report) {
	if tags := s.get(azureIPTags); tags != "" && !slices.Equal(commaSet(tags), commaSet(old.get(azureIPTags))) {
		out.warnf(codeRiskyChange, azureIPTags,
			"to apply %s the controller deletes a public IP that it made and takes a new one, unless the cluster lets it "+
				"change IP tags; keep the old value", finding.Quote(tags))
	}
	if group := s.get(azureResourceGroup); !strings.EqualFold(group, old.get(azureResourceGroup)) {
		out.warnf(codeRiskyChange, azureResourceGroup,
			"the Service loses its address unless its public IP is in the resource group that now applies; "+
				"make sure that it is before you change %s to %s", finding.Quote(old.get(azureResourceGroup)), finding.Quote(group))
	}
	if label := old.get(azureDNSLabel); label != "" && !s.has(azureDNSLabel) {
		out.warnf(codeChangeIgnored, azureDNSLabel, `the public IP keeps the label %s; to clear it, set the key to ""`,
			finding.Quote(label))
	}
}

// checkAzurePeers judges the Services on one frontend, which Azure lets them share.
func checkAzurePeers(s service, peers []service, out *report) {
	for _, family := range []azureFamily{azureV4, azureV6} {
		field, value := family.choice(s)
		for _, peer := range azureSharers(s, family, peers) {
			if port, ok := commonPort(s, peer); ok && azureServes(peer, port) && (peer.live() || !s.live()) {
				out.errorf(CodeAddressInUse, field,
					"another Service has port %d on %s, so the controller fails on this one; use another port or address",
					port, finding.Quote(value))
			}
			if !s.live() && peer.live() && azureHasLink(s) && azureHasLink(peer) {
				checkAzureSecondLink(s, out)
			}
		}
	}
}

func azureSharers(s service, family azureFamily, peers []service) []service {
	field, value := family.choice(s)
	if address, ok := parseAddress(value); ok {
		return rivalsFor(address, s, peers)
	}
	if field != family.name {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(peers), func(peer service) bool {
		_, theirs := family.choice(peer)
		return !strings.EqualFold(theirs, value) || !strings.EqualFold(peer.get(azureResourceGroup), s.get(azureResourceGroup))
	})
}

func checkAzureSecondLink(s service, out *report) {
	for i := range azureLinkKeys {
		if name := azureLinkKeys[i].name; s.has(name) {
			out.errorf(codeSharedBalancer, name,
				"another Service owns the Private Link service on this address, so the controller fails on %s; set it there",
				finding.Quote(s.get(name)))
		}
	}
}
