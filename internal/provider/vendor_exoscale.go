package provider

import "slices"

// Exoscale is Exoscale's network load balancer.
const Exoscale Name = "exoscale"

const exoscalePrefix = "service.beta.kubernetes.io/exoscale-loadbalancer-"

var exoscale = vendor{
	name: Exoscale, title: "Exoscale",
	source: "exoscale/exoscale-cloud-controller-manager", versionRead: "v0.34.0",
	leftAlone:   "its load balancer passes packets through and adds nothing to the stream",
	providerIDs: []string{"exoscale://"},
	prefixes:    []string{exoscalePrefix},
	keys: slices.Concat(
		keysOn(topicAdoption, exoscalePrefix, "id", "name"),
		keysOn(topicAlgorithm, exoscalePrefix, "service-strategy"),
	),
	read: readPassThrough,
}
