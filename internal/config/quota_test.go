package config

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"
)

func TestABadReservationOrQuotaNamesTheFieldAndTheCause(t *testing.T) {
	const pool = "pools: [{name: a, addresses: [192.0.2.0/28], exclude: [192.0.2.1], reserved: %s}]"
	const quota = "{pools: [{name: a, addresses: [192.0.2.1]}, {name: alias, annotations: {}}], policy: {rules: [{quota: %s}]}}"
	for _, tc := range []struct{ config, value, want string }{
		{pool, "{t/web: 192.0.2.16}", `pools[0].reserved[t/web]: Invalid value: "192.0.2.16": outside this pool`},
		{pool, "{t/web: 192.0.2.1}", `pools[0].reserved[t/web]: Invalid value: "192.0.2.1": in this pool's exclude`},
		{pool, "{t/api: 192.0.2.2, t/web: 192.0.2.2}", `reserved[t/web]: Invalid value: "192.0.2.2": already reserved for t/api`},
		{pool, "{t/web: 192.0.2.2, t/web: 192.0.2.3}", `key "t/web" is given twice`},
		{pool, "{t/web: '192.0.2.2,192.0.2.3'}", "a second address of one family"},
		{pool, "{t/web: 192.0.2.0/30}", "not an address"},
		{pool, "{t/web: null}", "not an address"},
		{pool, "{web: 192.0.2.2}", `pools[0].reserved: Invalid value: "web": not a Service's namespace/name`},
		{pool, "{t/*: 192.0.2.2}", "there are no wildcards"},
		{"pools: [{name: a, annotations: {}, reserved: %s}]", "{t/web: 192.0.2.2}", "pools[0].reserved: Forbidden: needs addresses"},
		{quota, "{b: 1}", `policy.rules[0].quota[b]: Invalid value: 1: no pool is named "b"`},
		{quota, "{alias: 1}", "quota[alias]: Invalid value: 1: this pool has no addresses"},
		{quota, "{a: -1}", "quota[a]: Invalid value: -1: must be 0 or more"},
		{quota, "{a: null}", "quota[a]: Required value"},
	} {
		if _, err := Parse(fmt.Appendf(nil, tc.config, tc.value)); err == nil || !strings.Contains(err.Error(), tc.want) {
			t.Errorf("%s: got %v, want %q", tc.value, err, tc.want)
		}
	}
}

func TestAReservationMayHoldOneAddressOfEachFamily(t *testing.T) {
	pool := mustParse(t, "pools: [{name: a, addresses: [192.0.2.0/28, '2001:db8::/64'], reserved: {t/web: '192.0.2.2, 2001:DB8::2'}}]").Pools[0]
	if got := fmt.Sprint(pool.Reservation("t", "web")); got != "[192.0.2.2 2001:db8::2]" {
		t.Errorf("got %s", got)
	}
	if owner, _ := pool.ReservedFor(netip.MustParseAddr("2001:db8::2")); owner.String() != "t/web" {
		t.Errorf("got %s", owner)
	}
}
