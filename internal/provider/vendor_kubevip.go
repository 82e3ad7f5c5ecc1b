package provider

import corev1 "k8s.io/api/core/v1"

// KubeVIP is kube-vip.
const KubeVIP Name = "kube-vip"

const kubeVIPPrefix = "kube-vip.io/"

var kubeVIP = vendor{
	name: KubeVIP, title: "kube-vip",
	source: "kube-vip/kube-vip", versionRead: "commit bee5cfe",
	leftAlone: "a node holds the address itself, so it needs ipMode VIP",
	classes:   []string{"kube-vip.io/kube-vip-class"},
	marked:    func(svc *corev1.Service) bool { return svc.Annotations[kubeVIPPrefix+"vipHost"] != "" },
	prefixes:  []string{kubeVIPPrefix},
	keys:      keysOn(topicAddress, kubeVIPPrefix, "loadbalancerIPs"),
	read:      readPassThrough,
}
