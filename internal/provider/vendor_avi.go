package provider

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// Avi is VMware's Avi load balancer under its Kubernetes operator, AKO.
const Avi Name = "avi"

const aviPrefix = "ako.vmware.com/"

var avi = vendor{
	name: Avi, title: "Avi",
	source: "vmware/load-balancer-and-ingress-services-for-kubernetes", versionRead: "commit ba495be",
	leftAlone: "the PROXY protocol and TLS are set in profiles on the Avi controller, which a Service does not show",
	classes:   []string{"ako.vmware.com/avi-lb"},
	marked: func(svc *corev1.Service) bool {
		return svc.Annotations[aviPrefix+"controller-cluster-uuid"] != "" || svc.Annotations[aviPrefix+"vs-uuid"] != ""
	},
	prefixes: []string{aviPrefix, "aviinfrasetting.ako.vmware.com/", "skipnodeport.ako.vmware.com/"},
	keys: slices.Concat(
		keysOn(topicPool, "aviinfrasetting.ako.vmware.com/", "name"),
		keysOn(topicAddress, aviPrefix, "load-balancer-ip"),
	),
}
