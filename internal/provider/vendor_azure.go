package provider

import "slices"

// Azure is Azure Load Balancer.
const Azure Name = "azure"

const azurePrefix = "service.beta.kubernetes.io/azure-"

var azure = vendor{
	name: Azure, title: "Azure",
	source: "kubernetes-sigs/cloud-provider-azure", versionRead: "commit 7b31c76",
	leftAlone:   "its load balancer passes packets through with their destination unchanged, so nodes need ipMode VIP",
	providerIDs: []string{"azure://"},
	prefixes:    []string{azurePrefix},
	keys: slices.Concat(
		keysOn(topicPool, azurePrefix, "pip-prefix-id", "pip-prefix-id-ipv6", "load-balancer-internal-subnet"),
		keysOn(topicAddress, azurePrefix, "load-balancer-ipv4", "load-balancer-ipv6", "pip-name", "pip-name-ipv6"),
		keysOn(topicInternal, azurePrefix, "load-balancer-internal"),
		keysOn(topicSourceRanges, azurePrefix, "allowed-ip-ranges"),
	),
	read: readPassThrough,
}
