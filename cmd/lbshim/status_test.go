package main

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/lbshim/lbshim/internal/testing/apiserver"
)

// awaitRows waits until the command prints each row, whatever its alignment.
func (o operated) awaitRows(t *testing.T, args string, rows ...string) {
	t.Helper()
	apiserver.Eventually(t, func() error {
		got := o.cli(t, strings.Fields(args)...)
		printed := strings.Join(strings.Fields(got.stdout+got.stderr), " ")
		for _, row := range rows {
			if !strings.Contains(printed, row) {
				return fmt.Errorf("no %q in:\n%s%s", row, got.stdout, got.stderr)
			}
		}
		return nil
	})
}

func TestStatusFromPreviewToHandover(t *testing.T) {
	o := operated{apiserver.New(t, apiserver.Options{})}
	o.addHetznerNode(t)
	o.provision(t, "default", "web", withProxy, corev1.LoadBalancerIngress{IP: "192.0.2.1"})
	o.provision(t, "default", "typo", map[string]string{hetznerProxyKey + "l": "true"}, corev1.LoadBalancerIngress{IP: "192.0.2.2"})
	o.provision(t, "default", "new", withProxy, corev1.LoadBalancerIngress{})
	o.provision(t, "kube-public", "native", withProxy, corev1.LoadBalancerIngress{IP: "192.0.2.3", IPMode: new(corev1.LoadBalancerIPModeProxy)})

	t.Run("a preview writes nothing", func(t *testing.T) {
		before := o.versions(t)
		o.awaitRows(t, "status -A", "NAMESPACE NAME PROVIDER ADDRESS IPMODE WANTED REASON SET-BY FINDINGS",
			"default new hetzner <pending> <none> Proxy ProxyProtocol <none>",
			"default typo hetzner 192.0.2.2 VIP VIP NoTrigger <none> 1 warning",
			"default web hetzner 192.0.2.1 VIP Proxy ProxyProtocol <none> 1 warning",
			"default/web: pods that call 192.0.2.1 bypass the load balancer",
			"kube-public native hetzner 192.0.2.3 Proxy Proxy ProxyProtocol vendor",
			"not installed", "would change ipMode on 1 Service", "the vendor sets Proxy itself on 1 Service")
		o.awaitRows(t, "status --provider metallb -o wide", "web metallb 192.0.2.1 VIP VIP PassThrough", "passes packets through")
		o.awaitRows(t, "status svc/typo", "Name: typo", "did you mean")
		o.awaitRows(t, "status -n kube-public -o yaml", "installed: false", "setBy: vendor")
		o.cli(t, "status", "native").expectOneLine(t, 1, `no LoadBalancer Service "native" in namespace "default"`)
		if o.versions(t) != before {
			t.Error("a Service was written")
		}
	})

	_, err := o.Install(t.Context(), `{replicaCount: 1, config: {pools: [{name: p, addresses: [192.0.2.1-192.0.2.10]}],
policy: {rules: [{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: kube-public}}, allow: {proxyProtocol: [none]}}]}}}`)
	apiserver.Must(t, err)
	t.Run("the installed config is used", func(t *testing.T) {
		o.awaitRows(t, "status -A", "web hetzner 192.0.2.1 Proxy Proxy ProxyProtocol lbshim <none>", "vendor 1 error", "POOL SIZE USED FREE p 10 3 7")
		o.awaitRows(t, "status web -o json", `"installed": true, "release": "lbshim-system/lbshim", "preview": false`)
	})
	t.Run("a released Proxy is not taken for the vendor's", func(t *testing.T) {
		_, err := o.Kubectl(t.Context(), "", "annotate", "service", "web", "lbshim.io/ip-mode=ignore")
		apiserver.Must(t, err)
		o.awaitRows(t, "status", "web hetzner 192.0.2.1 Proxy Proxy Ignored unproven")
	})
	t.Run("a user with few rights is told what to do", func(t *testing.T) {
		o.cli(t, "status", "--as", "tenant").expectOneLine(t, 1, `missing permission: User "tenant" cannot list resource "services" in the namespace "default"`)
		o.cli(t, "status", "--token", "wrong").expectOneLine(t, 1, "does not accept your credentials")
		_, err := o.Kubectl(t.Context(), "", "create", "role", "services", "--verb=list", "--resource=services")
		apiserver.Must(t, err)
		_, err = o.Kubectl(t.Context(), "", "create", "rolebinding", "tenant", "--role=services", "--user=tenant")
		apiserver.Must(t, err)
		o.awaitRows(t, "status --as tenant", `cannot list resource "configmaps"`, "--release-namespace", "--provider")
		o.awaitRows(t, "status --as tenant --provider hetzner", "typo hetzner 192.0.2.2 VIP", "conflicts with other namespaces", "installed config is not known")
	})
}

func TestStatusExplainsWhatLbshimLeavesAsItIs(t *testing.T) {
	o := operated{apiserver.New(t, apiserver.Options{})}
	o.provision(t, "default", "early", map[string]string{"lbshim.io/ip-pool": "p"}, corev1.LoadBalancerIngress{IP: "192.0.2.20"})
	o.provision(t, "default", "released", map[string]string{"lbshim.io/ip-mode": "VIP"},
		corev1.LoadBalancerIngress{IP: "192.0.2.21", IPMode: new(corev1.LoadBalancerIPModeProxy)})
	o.cli(t, "status", "early", "--provider=vcd").expect(t, 0, "intent-not-in-effect")

	_, err := o.Install(t.Context(), "{replicaCount: 1, config: {provider: vcd, pools: [{name: p, addresses: [192.0.2.1-192.0.2.9]}]}}")
	apiserver.Must(t, err)
	o.provision(t, "default", "inner", map[string]string{"lbshim.io/ip-pool": "p"}, corev1.LoadBalancerIngress{})
	o.kubectl(t, "patch", "service", "inner", "--patch", `{"spec": {"type": "ClusterIP"}}`)
	for args, want := range map[string]string{
		"status early":    "intent-not-in-effect",
		"status released": "lbshim.io/ip-mode is VIP, but lbshim takes back only a Proxy that it holds",
		"status":          "default/released stays Proxy",
		"status -A":       "192.0.2.1 stays claimed by default/inner, which is no longer a LoadBalancer",
	} {
		got := o.cli(t, strings.Fields(args)...)
		if printed := got.stdout + got.stderr; !strings.Contains(printed, want) {
			t.Errorf("%s: no %q in:\n%s", args, want, printed)
		}
	}
}

func TestSourceRangesAreWeighedAgainstTheNodes(t *testing.T) {
	o := operated{apiserver.New(t, apiserver.Options{})}
	o.addHetznerNode(t)
	o.kubectl(t, "patch", "node", o.kubectl(t, "get", "nodes", "-o", "jsonpath={.items[0].metadata.name}"), "--subresource=status",
		"--patch", `{"status": {"addresses": [{"type": "ExternalIP", "address": "198.51.100.7"}]}}`)
	limitedTo := func(ranges string) map[string]string {
		return map[string]string{"loadbalancer.openstack.org/proxy-protocol": "true", corev1.AnnotationLoadBalancerSourceRangesKey: ranges}
	}
	o.provision(t, "default", "open", limitedTo("198.51.100.0/24"), corev1.LoadBalancerIngress{IP: "192.0.2.1"})
	o.provision(t, "default", "shut", limitedTo("203.0.113.0/24"), corev1.LoadBalancerIngress{IP: "192.0.2.2"})
	o.awaitRows(t, "status --provider openstack", "default/shut: with ipMode Proxy", "not the node at 198.51.100.7")
	o.expectNone(t, "status open --provider openstack", "source-ranges-block-pods")

	_, err := o.Install(t.Context(), "{replicaCount: 1, config: {provider: openstack}}")
	apiserver.Must(t, err)
	apiserver.Eventually(t, func() error {
		for name, want := range map[string]bool{"open": false, "shut": true} {
			out, err := o.Kubectl(t.Context(), "", "annotate", "--dry-run=server", "service", name, "example.com/note=a")
			if warned := strings.Contains(out.Stderr, "source-ranges-block-pods"); err != nil || warned != want {
				return fmt.Errorf("admission of %s: %q, %w", name, out.Stderr, err)
			}
		}
		return nil
	})
}
