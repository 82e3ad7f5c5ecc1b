package provider

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// K3s is ServiceLB, which comes with k3s.
const K3s Name = "k3s"

const k3sPrefix = "svccontroller.k3s.cattle.io/"

var k3s = vendor{
	name: K3s, title: "k3s ServiceLB",
	source: "k3s-io/k3s", versionRead: "commit 0821db5",
	leftAlone:   "it publishes the nodes' own addresses and adds nothing to the stream",
	providerIDs: []string{"k3s://"},
	// Only older releases leave this finalizer.
	marked:   func(svc *corev1.Service) bool { return slices.Contains(svc.Finalizers, k3sPrefix+"daemonset") },
	prefixes: []string{k3sPrefix},
	notes:    []string{"Nodes show `k3s://` also where ServiceLB is disabled. If MetalLB serves the cluster, set `provider: metallb`."},
	read:     readPassThrough,
}
