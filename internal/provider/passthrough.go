package provider

import (
	"net/netip"
	"slices"
	"strings"

	"github.com/lbshim/lbshim/internal/finding"
)

// What the vendors share whose load balancers deliver packets unchanged.

// readUntouched is the start of their Reading.
func readUntouched(s service) Reading {
	return Reading{Path: PathPassThrough, Ports: s.readPorts(plainPort), PreservesClientIP: s.local()}
}

func writeTrafficPolicy(_ service, preserve bool) (Edit, error) {
	return trafficPolicyFor(preserve), nil
}

// twoNames is one setting under its current name and an older one, which counts only in the other's absence.
type twoNames struct{ current, old string }

// inForce is the name that the controller reads. The current one wins even when it is empty.
func (n twoNames) inForce(s service) string {
	if !s.has(n.current) && s.has(n.old) {
		return n.old
	}
	return n.current
}

func (n twoNames) get(s service) string { return s.get(n.inForce(s)) }

// keys declares the current key, then the old one.
func (n twoNames) keys(like key) []key {
	keys := keysLike(like, "", n.current, n.old)
	keys[1].successor = n.current
	keys[1].readIf = func(s service) bool { return !s.has(n.current) && (like.readIf == nil || like.readIf(s)) }
	return keys
}

func checkNamesAgree(s service, out *report, settings ...twoNames) {
	for _, n := range settings {
		if s.has(n.current) && s.has(n.old) && s.get(n.current) != s.get(n.old) {
			out.warnf(codeNoEffect, n.old, "%s wins with %s, so %s is not read; keep one of the two keys", n.current,
				finding.Quote(s.get(n.current)), finding.Quote(s.get(n.old)))
		}
	}
}

// orOff also takes the ways to say "off", for a key that is off unless it has one of t's values.
func orOff(t valueType) valueType {
	return valueType{t.want, func(v string) bool { return t.accepts(v) || looksOff(v) }}
}

// warnIgnored warns of each of the keys that is set to something. why completes "this key has no effect ...".
func warnIgnored(s service, why string, out *report, names ...string) {
	for _, name := range names {
		if value := s.Annotations[name]; !looksOff(value) {
			out.warnf(codeNoEffect, name, "%s has no effect %s", finding.Quote(value), why)
		}
	}
}

// parseAddresses leaves out what is no address.
func parseAddresses(values ...string) []netip.Addr {
	var addresses []netip.Addr
	for _, value := range values {
		if address, ok := parseAddress(value); ok {
			addresses = append(addresses, address)
		}
	}
	return addresses
}

func (s service) heldAddresses() []netip.Addr { return parseAddresses(StatusIPs(s.Service)...) }

func (s service) holds(address netip.Addr) bool { return slices.Contains(s.heldAddresses(), address) }

// addressUnknown is true of a manifest that stands for a live Service and requests no fixed address.
func (s service) addressUnknown() bool {
	return len(slices.DeleteFunc(s.heldAddresses(), netip.Addr.IsUnspecified)) == 0
}

// rivalsFor returns the peers that hold the address, and those that wait for it while s does too.
func rivalsFor(address netip.Addr, s service, peers []service) []service {
	var rivals []service
	waiting := !s.holds(address)
	for _, peer := range peers {
		if peer.holds(address) || waiting && slices.Contains(peer.provider.Read(peer.Service).Addresses, address) {
			rivals = append(rivals, peer)
		}
	}
	return rivals
}

// checkSubnetChange is for an internal load balancer. A subnet that is left out may be the one that the other side names.
func checkSubnetChange(field, from, to string, out *report) {
	switch {
	case from == to:
	case from != "" && to != "":
		out.disruptive(field, from, to, "gives the Service a new address in that subnet")
	default:
		out.warnf(codeRiskyChange, field,
			"the Service gets a new address unless %s is the cluster's default subnet; make sure that it is", finding.Quote(from+to))
	}
}

func joinAddresses(addresses []netip.Addr) string { return finding.Join(addresses, ",") }

// trimmedItems takes apart a list that is joined by commas, and leaves out empty items.
func trimmedItems(list string) []string {
	var items []string
	for item := range strings.SplitSeq(list, ",") {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}
