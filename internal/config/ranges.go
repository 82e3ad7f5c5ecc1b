package config

import (
	"errors"
	"fmt"
	"net/netip"
	"strings"

	"go4.org/netipx"

	"github.com/lbshim/lbshim/internal/finding"
)

// unusable holds what no load balancer can listen on. Controllers read the unspecified address as "choose one".
var unusable = []struct {
	prefix netip.Prefix
	what   string
}{
	{netip.MustParsePrefix("0.0.0.0/32"), "the unspecified address"},
	{netip.MustParsePrefix("::/128"), "the unspecified address"},
	{netip.MustParsePrefix("224.0.0.0/4"), "multicast addresses"},
	{netip.MustParsePrefix("ff00::/8"), "multicast addresses"},
	{netip.MustParsePrefix("::ffff:0:0/96"), "IPv4 addresses in IPv6 form"},
}

// parseAddresses reads CIDRs, first-last ranges and single addresses, and takes out the exclusions, which have the same forms.
// A CIDR stands for all of its addresses, the first and the last included.
func parseAddresses(addresses, exclude []string) (Addresses, error) {
	var builder netipx.IPSetBuilder
	var errs []error
	each := func(texts []string, label string, use func(netipx.IPRange)) {
		for _, text := range texts {
			if span, err := parseRange(text); err != nil {
				errs = append(errs, fmt.Errorf("%s%s %w", label, finding.Quote(text), err))
			} else {
				use(span)
			}
		}
	}
	each(addresses, "", builder.AddRange)
	each(exclude, "exclusion ", builder.RemoveRange)
	set, err := builder.IPSet()
	if err := errors.Join(append(errs, err)...); err != nil {
		return Addresses{}, errors.New(strings.ReplaceAll(err.Error(), "\n", "; "))
	}
	for _, bad := range unusable {
		if set.OverlapsPrefix(bad.prefix) {
			return Addresses{}, fmt.Errorf("includes %s (%s), which no load balancer can use", bad.what, bad.prefix)
		}
	}
	if len(set.Ranges()) == 0 {
		return Addresses{}, errors.New("holds no address once its exclusions are taken out")
	}
	return Addresses{set: *set}, nil
}

func parseRange(text string) (netipx.IPRange, error) {
	if strings.Contains(text, "/") {
		prefix, err := netip.ParsePrefix(strings.TrimSpace(text))
		if err != nil {
			return netipx.IPRange{}, errors.New("is not a CIDR such as 192.0.2.0/28")
		}
		// Cloud Director shows a block as gateway/length, and its gateway must not be handed out.
		if prefix != prefix.Masked() {
			return netipx.IPRange{}, fmt.Errorf("does not start its network: write %s, or a first-last range", prefix.Masked())
		}
		return netipx.RangeOfPrefix(prefix), nil
	}
	firstText, lastText, isRange := strings.Cut(text, "-")
	if !isRange {
		lastText = firstText
	}
	first, firstOK := parseAddress(firstText)
	last, lastOK := parseAddress(lastText)
	switch {
	case !firstOK || !lastOK:
		return netipx.IPRange{}, errors.New("is not an address, a CIDR or a range such as 192.0.2.10-192.0.2.20")
	case first.Is4() != last.Is4():
		return netipx.IPRange{}, errors.New("mixes IPv4 and IPv6")
	case last.Less(first):
		return netipx.IPRange{}, errors.New("ends before it starts")
	}
	return netipx.IPRangeFrom(first, last), nil
}

func parseAddress(text string) (netip.Addr, bool) {
	address, err := netip.ParseAddr(strings.TrimSpace(text))
	return address, err == nil && address.Zone() == ""
}
