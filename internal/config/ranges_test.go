package config

import (
	"fmt"
	"math/rand/v2"
	"net/netip"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/lbshim/lbshim/internal/provider"
)

func TestParseAddressesCountsEveryForm(t *testing.T) {
	for _, tc := range []struct{ name, addresses, exclude, size string }{
		{"a CIDR includes its first and last address", "192.0.2.0/28", "", "16"},
		{"a range includes both ends", "192.0.2.100-192.0.2.110", "", "11"},
		{"spaces around a range's dash are allowed", " 192.0.2.1 - 192.0.2.2", "", "2"},
		{"a repeated address counts once", "192.0.2.1,192.0.2.1/32,192.0.2.0/31", "", "2"},
		{"exclusions have every form", "192.0.2.0/24", "192.0.2.0,192.0.2.10-192.0.2.19,192.0.2.128/25", "117"},
		{"an exclusion may lie outside, as after shrinking", "192.0.2.0/30", "198.51.100.1", "4"},
		{"a /8", "10.0.0.0/8", "", "16777216"},
		{"both families, with a /64", "2001:db8::/64,192.0.2.1", "", "18446744073709551617"},
	} {
		got, err := parseAddresses(split(tc.addresses), split(tc.exclude))
		if err != nil || got.Size().String() != tc.size {
			t.Errorf("%s: got %s, %v; want %s", tc.name, got.Size(), err, tc.size)
		}
	}
}

func TestParseAddressesNamesTheCause(t *testing.T) {
	for _, tc := range []struct{ addresses, exclude, want string }{
		{"192.0.2.1/24", "", "write 192.0.2.0/24"},
		{"192.0.2.0/33", "", "is not a CIDR"},
		{"192.0.2.9-192.0.2.1", "", "ends before it starts"},
		{"192.0.2.1-20", "", "is not an address"},
		{"192.0.2.01", "", "is not an address"},
		{"fe80::1%eth0", "", "is not an address"},
		{"192.0.2.1-2001:db8::1", "", "mixes IPv4 and IPv6"},
		{"::ffff:192.0.2.1", "", "IPv4 addresses in IPv6 form"},
		{"0.0.0.0/0", "", "the unspecified address"},
		{"239.1.1.1", "", "multicast"},
		{"192.0.2.1", "192.0.2.0/24", "holds no address"},
		{"one\n", "two", `"one\n" is not an address, a CIDR or a range such as 192.0.2.10-192.0.2.20; exclusion "two"`},
	} {
		if _, err := parseAddresses(split(tc.addresses), split(tc.exclude)); err == nil || !strings.Contains(err.Error(), tc.want) {
			t.Errorf("%q less %q: got %v, want %q", tc.addresses, tc.exclude, err, tc.want)
		}
	}
}

func TestAllStopsAtTheLastAddressThereIs(t *testing.T) {
	addresses, err := parseAddresses([]string{"255.255.255.254/31", "2001:db8::1"}, nil)
	if got := fmt.Sprint(slices.Collect(addresses.All(corev1.IPv4Protocol))); err != nil || got != "[255.255.255.254 255.255.255.255]" {
		t.Errorf("got %s, %v", got, err)
	}
}

// The model is one flag for each address of a /24.
func TestAddressesAgreeWithAPlainModel(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 5))
	var previous Addresses
	var previousWant []netip.Addr
	for range 500 {
		var model [256]bool
		included, excluded := randomEntries(random, &model, true), randomEntries(random, &model, false)
		got, err := parseAddresses(included, excluded)
		var want []netip.Addr
		for last, member := range model {
			address := netip.AddrFrom4([4]byte{192, 0, 2, byte(last)})
			if got.Contains(address) != member {
				t.Fatalf("%v less %v: Contains(%s) is %t", included, excluded, address, !member)
			}
			if member {
				want = append(want, address)
			}
		}
		if (err != nil) != (len(want) == 0) || got.Size().Int64() != int64(len(want)) || got.Has(corev1.IPv6Protocol) ||
			!slices.Equal(slices.Collect(got.All(corev1.IPv4Protocol)), want) {
			t.Fatalf("%v less %v: got %s addresses and %v, want %v", included, excluded, got.Size(), err, want)
		}
		shared := slices.ContainsFunc(want, func(address netip.Addr) bool { return slices.Contains(previousWant, address) })
		if got.Overlaps(previous) != shared {
			t.Fatalf("%v and %v: Overlaps is %t", want, previousWant, !shared)
		}
		previous, previousWant = got, want
	}
}

func randomEntries(random *rand.Rand, model *[256]bool, member bool) (entries []string) {
	for range random.IntN(4) {
		first, count := random.IntN(256), 1
		entry := fmt.Sprintf("192.0.2.%d", first)
		switch random.IntN(3) {
		case 0:
			count += random.IntN(256 - first)
			entry += fmt.Sprintf("-192.0.2.%d", first+count-1)
		case 1:
			bits := random.IntN(8)
			first, count = first>>bits<<bits, 1<<bits
			entry = fmt.Sprintf("192.0.2.%d/%d", first, 32-bits)
		}
		for i := range count {
			model[first+i] = member
		}
		entries = append(entries, entry)
	}
	return entries
}

func FuzzParseAddresses(f *testing.F) {
	f.Add("192.0.2.0/28,192.0.2.100-192.0.2.110", "192.0.2.1")
	f.Add("2001:db8::/64", "2001:db8::-2001:db8::ff")
	f.Add("::ffff:1.2.3.4/120,fe80::1%a-b", "\n")
	f.Fuzz(func(t *testing.T, addresses, exclude string) {
		got, err := parseAddresses(split(addresses), split(exclude))
		if err != nil {
			if strings.ContainsAny(err.Error(), "\n\x1b") {
				t.Fatalf("the error is not one plain line: %q", err)
			}
			return
		}
		if excluded, err := parseAddresses(split(exclude), nil); got.Size().Sign() <= 0 || err == nil && got.Overlaps(excluded) {
			t.Fatalf("%s addresses, or an excluded one among them", got.Size())
		}
		for _, family := range []corev1.IPFamily{corev1.IPv4Protocol, corev1.IPv6Protocol} {
			for first := range got.All(family) {
				if alone, err := parseAddresses([]string{first.String()}, nil); err != nil || !alone.Overlaps(got) || provider.FamilyOf(first) != family {
					t.Fatalf("%s does not read back: %v", first, err)
				}
				break
			}
		}
	})
}

func split(list string) []string {
	return strings.FieldsFunc(list, func(r rune) bool { return r == ',' })
}
