package conformance

import (
	"slices"

	"github.com/lbshim/lbshim/e2e/fakecloud"
	"github.com/lbshim/lbshim/internal/api"
	"github.com/lbshim/lbshim/internal/provider"
)

const (
	mlbPrefix    = "metallb.io/"
	mlbOldPrefix = "metallb.universe.tf/"
	mlbPool      = mlbPrefix + "address-pool"
	mlbAddresses = mlbPrefix + "loadBalancerIPs"
)

// mlbPools are the IPAddressPools. MetalLB picks from the first by itself.
var mlbPools = []struct{ name, addresses string }{
	{"public", "198.18.0.0/24"}, {"private", "198.18.1.0/24"}, {"reserved", fakecloud.Reserved.String()},
}

// mlbSamples tries the keys under one prefix, with the reserved addresses n and n+1.
func mlbSamples(prefix string, n byte) []sample {
	return []sample{
		{key: prefix + "address-pool", good: values("private", "public")},
		{
			key: prefix + "loadBalancerIPs", good: values(reserved(n), " "+reserved(n+1)),
			bad: values(badValue, reserved(200)+","+reserved(201), "2001:db8::1"),
		},
		{key: prefix + "allow-shared-ip", good: values(prefix), bad: noBadValue},
		{key: prefix + "ip-allocated-from-pool", good: values("private")},
	}
}

var metalLB = vendor{
	name:       provider.MetalLB,
	newCloud:   fakecloud.NewMetalLB,
	prepare:    prepareMetalLB,
	watch:      watchMetalLB,
	statusOnly: true,
	samples:    slices.Concat(mlbSamples(mlbPrefix, 1), mlbSamples(mlbOldPrefix, 3)),
	scenarios: []scenario{
		intentAtBirth(api.AnnotationIPPool, "private", "public"),
		intentLater(api.AnnotationIPPool, "private"),
		{"both prefixes", []step{
			do("create", set(mlbOldPrefix+"address-pool", "public"), set(mlbPool, "private")),
			do("the new key empty", set(mlbPool, "")),
			do("the old key alone", unset(mlbPool)),
		}},
		{"spec.loadBalancerIP", []step{
			do("create", loadBalancerIP(reserved(5))),
			do("another", loadBalancerIP(reserved(6))),
			do("the annotation too", set(mlbAddresses, reserved(6))),
			do("the annotation alone", loadBalancerIP("")),
			do("neither", unset(mlbAddresses)),
		}},
		{"an address in its pool", []step{do("create", set(mlbAddresses, reserved(7)), set(mlbPool, "reserved"))}},
		{"an address outside its pool", []step{do("create", set(mlbAddresses, reserved(8)), set(mlbPool, "private"))}},
	},
}
