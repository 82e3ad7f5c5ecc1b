package provider

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// Cloudscale is cloudscale.ch's load balancer.
const Cloudscale Name = "cloudscale"

const (
	cloudscalePrefix   = "k8s.cloudscale.ch/loadbalancer-"
	cloudscaleIPMode   = cloudscalePrefix + "ip-mode"
	cloudscaleHostname = cloudscalePrefix + "force-hostname"

	cloudscaleNativeSince = "1.1.0"
)

var cloudscale = vendor{
	name: Cloudscale, title: "cloudscale.ch",
	source: "cloudscale-ch/cloudscale-cloud-controller-manager", versionRead: "1.3.0",
	nativeSince: cloudscaleNativeSince, nativeWhen: "on every Service, unless its own annotation says VIP",
	leftAlone:   "its controller sets ipMode Proxy by itself, from version " + cloudscaleNativeSince,
	providerIDs: []string{"cloudscale://"},
	prefixes:    []string{cloudscalePrefix},
	keys: slices.Concat(
		[]key{
			{name: cloudscaleIPMode, value: oneOf("Proxy", "VIP"), topic: topicIPMode, since: cloudscaleNativeSince},
			{name: cloudscaleHostname, value: text, topic: topicHostname},
		},
		keysOn(topicProxy, cloudscalePrefix, "pool-protocol"),
		keysOn(topicAddress, cloudscalePrefix, "floating-ips", "vip-addresses"),
		keysOn(topicAdoption, cloudscalePrefix, "uuid"),
		keysOn(topicAlgorithm, cloudscalePrefix, "pool-algorithm"),
		keysOn(topicSize, cloudscalePrefix, "flavor"),
		keysOn(topicSourceRanges, cloudscalePrefix, "listener-allowed-cidrs"),
		keysOn(topicNodes, cloudscalePrefix, "node-selector"),
	),
	read: readCloudscale,
}

func readCloudscale(s service) Reading {
	r := Reading{Unsure: s.provider.vendor.leftAlone, HostnameOnly: s.get(cloudscaleHostname) != ""}
	if mode := corev1.LoadBalancerIPMode(s.get(cloudscaleIPMode)); mode == corev1.LoadBalancerIPModeProxy ||
		mode == corev1.LoadBalancerIPModeVIP {
		r.AskedIPMode = mode
	}
	r.NativeProxy = s.atLeast(cloudscaleNativeSince) && !r.HostnameOnly && r.AskedIPMode != corev1.LoadBalancerIPModeVIP
	return r
}
