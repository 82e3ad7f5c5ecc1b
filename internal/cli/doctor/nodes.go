package doctor

import (
	"context"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/lbshim/lbshim/internal/finding"
	"github.com/lbshim/lbshim/internal/provider"
)

// uninitializedTaint stays on a node until the cloud controller has given it its addresses and providerID.
const uninitializedTaint = "node.cloudprovider.kubernetes.io/uninitialized"

func (c *checker) checkNodes(context.Context) Result {
	var uninitialized, unaddressed []string
	backends := 0
	for _, node := range c.nodes {
		if _, excluded := node.Labels[corev1.LabelNodeExcludeBalancers]; excluded {
			continue
		}
		backends++
		switch {
		case slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool { return taint.Key == uninitializedTaint }):
			uninitialized = append(uninitialized, node.Name)
		case !slices.ContainsFunc(node.Status.Addresses, isInternalIP):
			unaddressed = append(unaddressed, node.Name)
		}
	}
	var faults []string
	if len(uninitialized) > 0 {
		faults = append(faults, "still uninitialized: "+finding.Some(uninitialized))
	}
	if len(unaddressed) > 0 {
		faults = append(faults, "no InternalIP: "+finding.Some(unaddressed))
	}
	switch {
	case len(c.nodes) == 0:
		return result(Unknown, "the cluster has no nodes")
	case backends == 0:
		return result(Warn, "every node is labelled %s, so load balancers have no backends", corev1.LabelNodeExcludeBalancers).
			fix("remove the label from the nodes that should take traffic")
	case len(faults) == 0:
		return result(Pass, "every node that takes traffic is initialized and has an InternalIP")
	}
	status := Warn
	if len(uninitialized)+len(unaddressed) == backends {
		status = Fail
	}
	return result(status, "nodes that a load balancer may leave out of its backends; %s", strings.Join(faults, "; ")).
		fix("read the cloud controller's log: it initializes nodes and sets their addresses; check the kubelet's --node-ip")
}

func isInternalIP(address corev1.NodeAddress) bool { return address.Type == corev1.NodeInternalIP }

func (c *checker) checkProvider(context.Context) Result {
	configured := c.cfg.Provider
	if configured != provider.Auto {
		onAnyNodes := slices.Contains([]provider.Name{provider.MetalLB, provider.Cilium, provider.KubeVIP}, configured)
		if c.detected != "" && c.detected != configured && !onAnyNodes {
			return result(Warn, "the config names %s, but the nodes belong to %s", configured, c.detected).
				fix("set config.provider to the controller that serves Services without a loadBalancerClass")
		}
		return result(Pass, "%s, from the config", configured)
	}
	detected, known := c.cfg.Providers().Get(c.detected)
	if !known {
		status := Fail
		if len(c.cfg.Classes) > 0 {
			status = Warn
		}
		return result(status,
			"provider is auto and %s, so Services without a loadBalancerClass are left alone", c.whyUndetected()).
			fix("set config.provider in the chart's values; lbshim providers lists the names")
	}
	if why, leftAlone := detected.LeftAlone(); leftAlone {
		return result(Warn, "the nodes belong to %s, which lbshim leaves alone: %s", c.detected, why).
			fix("if another controller serves the load balancers, set config.provider; otherwise you do not need lbshim")
	}
	return result(Pass, "%s, from the nodes' providerID", c.detected)
}

func (c *checker) whyUndetected() string {
	schemes := map[string]bool{}
	for _, node := range c.nodes {
		if scheme, _, _ := strings.Cut(node.Spec.ProviderID, "://"); scheme != "" {
			schemes[finding.Quote(scheme)] = true
		}
	}
	if len(schemes) == 0 {
		return "no node has a providerID"
	}
	return "the nodes' providerIDs (" + finding.Some(slices.Sorted(maps.Keys(schemes))) + ") do not show one known provider"
}
