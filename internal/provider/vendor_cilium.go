package provider

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
)

// Cilium is Cilium's LB-IPAM.
const Cilium Name = "cilium"

var cilium = vendor{
	name: Cilium, title: "Cilium LB-IPAM",
	source: "cilium/cilium", versionRead: "commit 023375f",
	leftAlone: "nodes announce the address themselves, so they need ipMode VIP",
	classes:   []string{"io.cilium/bgp-control-plane", "io.cilium/l2-announcer"},
	// The condition is also there, as False, on Services that none of Cilium's pools serves.
	marked: func(svc *corev1.Service) bool {
		return meta.IsStatusConditionTrue(svc.Status.Conditions, "cilium.io/IPAMRequestSatisfied") ||
			meta.IsStatusConditionTrue(svc.Status.Conditions, "io.cilium/lb-ipam-request-satisfied")
	},
	// Keys under service.cilium.io/ belong to the network plugin, and are at home on any cloud.
	prefixes: []string{"lbipam.cilium.io/", "io.cilium/lb-ipam-"},
	keys: slices.Concat(
		keysOn(topicAddress, "lbipam.cilium.io/", "ips"),
		keysOn(topicAddress, "io.cilium/lb-ipam-", "ips"),
	),
	read: readPassThrough,
}
