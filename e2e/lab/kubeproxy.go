package lab

import (
	"context"
	"errors"
	"strings"

	"github.com/lbshim/lbshim/e2e/probe"
	"github.com/lbshim/lbshim/internal/testing/apiserver"
)

// ProxyMode is how kube-proxy programs the kernel.
type ProxyMode string

// The modes that need no further kernel module.
const (
	IPTables ProxyMode = "iptables"
	NFTables ProxyMode = "nftables"
)

// SetProxyMode replaces kube-proxy, and returns when the new one has written its rules.
func (c *Cluster) SetProxyMode(ctx context.Context, mode ProxyMode) error {
	return c.SetKubeProxy(ctx, mode, c.options.Version)
}

// SetKubeProxy is SetProxyMode with the kube-proxy of any version of Kubernetes.
func (c *Cluster) SetKubeProxy(ctx context.Context, mode ProxyMode, version string) error {
	program, err := apiserver.KubernetesProgram("kube-proxy", version)
	if err != nil {
		return err
	}
	if c.kubeProxy != nil {
		c.kubeProxy.Kill()
		// An older one's clean-up fails without ipset.
		own, err := apiserver.KubernetesProgram("kube-proxy", c.options.Version)
		if err != nil {
			return err
		}
		if _, err := c.OnNode(ctx, own, "--cleanup"); err != nil {
			return err
		}
	}
	const metrics = NodeIP + ":10249"
	args := append([]string{
		enterNode, program, "--proxy-mode=" + string(mode), "--kubeconfig=" + c.path("kubeconfig"),
		"--hostname-override=" + NodeName, "--cluster-cidr=" + podRange, "--metrics-bind-address=" + metrics,
		"--conntrack-max-per-core=0", "--oom-score-adj=0", // Both reach beyond the node's network.
	}, c.options.KubeProxyFlags...)
	if c.kubeProxy, err = start(ctx, c.path("kube-proxy.log"), "nsenter", args...); err != nil {
		return err
	}
	return c.kubeProxy.WaitUntil(ctx, func() error {
		_, err := probe.Get(ctx, nil, "http://"+metrics+"/healthz")
		if err != nil {
			return err
		}
		rules, err := c.ProxyRules(ctx, mode)
		if err == nil && !strings.Contains(rules, "default/kubernetes") {
			return errors.New("kube-proxy has written no rules")
		}
		return err
	})
}

// ProxyRules returns the rules that kube-proxy keeps in that mode.
func (c *Cluster) ProxyRules(ctx context.Context, mode ProxyMode) (string, error) {
	if mode == NFTables {
		return c.OnNode(ctx, "nft", "list", "table", "ip", "kube-proxy")
	}
	return c.OnNode(ctx, "iptables-save", "-t", "nat")
}
