package probe

import (
	"errors"
	"net/netip"
	"slices"
	"syscall"
)

var errForbidden = errors.New("the probe does not call this address")

// special are the ranges that pass for global unicast, and lead to the host itself or to a cloud's metadata service.
var special = []netip.Prefix{
	netip.MustParsePrefix("0.0.0.0/8"),
	netip.MustParsePrefix("::/96"),
	netip.MustParsePrefix("100.100.100.200/32"),
	netip.MustParsePrefix("168.63.129.16/32"),
	netip.MustParsePrefix("fd00:ec2::254/128"),
}

// nat64 carries an IPv4 address in its last four bytes.
var nat64 = netip.MustParsePrefix("64:ff9b::/96")

// allowed refuses loopback, link-local, unspecified, multicast and broadcast addresses, however they are written.
// A Service's status and a hostname's records are not the user's own words.
func allowed(address netip.Addr) bool {
	address = address.WithZone("").Unmap()
	if nat64.Contains(address) {
		address = netip.AddrFrom4([4]byte(address.AsSlice()[12:]))
	}
	return address.IsGlobalUnicast() &&
		!slices.ContainsFunc(special, func(prefix netip.Prefix) bool { return prefix.Contains(address) })
}

// guard runs just before each connect, on the resolved address, so a name cannot change its answer after the check.
func (p prober) guard(_, address string, _ syscall.RawConn) error {
	if resolved, err := netip.ParseAddrPort(address); err != nil || !p.allows(resolved.Addr()) {
		return errForbidden
	}
	return nil
}
