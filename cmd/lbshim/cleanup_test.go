package main

import (
	"os"
	"regexp"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lbshim/lbshim/internal/testing/apiserver"
)

func (o operated) kubectl(t *testing.T, args ...string) string {
	t.Helper()
	out, err := o.Kubectl(t.Context(), "", args...)
	apiserver.Must(t, err)
	return strings.TrimSpace(out.Stdout)
}

func (o operated) expectStatus(t *testing.T, name, want string) {
	t.Helper()
	const path = "{.status.loadBalancer.ingress[*].ip} {.status.loadBalancer.ingress[*].ipMode} {.status.conditions[*].type}"
	if got := o.kubectl(t, "get", "service", name, "-o", "jsonpath="+path); got != want {
		t.Errorf("%s has %q, want %q", name, got, want)
	}
}

func TestCleanupAfterAnUninstall(t *testing.T) {
	o := operated{apiserver.New(t, apiserver.Options{})}
	release, err := o.Install(t.Context(),
		"{replicaCount: 1, config: {provider: vcd, ipMode: {when: [Always]}, pools: [{name: p, addresses: [192.0.2.1-192.0.2.9]}]}}")
	apiserver.Must(t, err)
	o.provision(t, "default", "web", map[string]string{"lbshim.io/ip-pool": "p"}, corev1.LoadBalancerIngress{IP: "192.0.2.1"})
	o.provision(t, "default", "native", nil, corev1.LoadBalancerIngress{IP: "192.0.2.20", IPMode: new(corev1.LoadBalancerIPModeProxy)})
	o.awaitRows(t, "status", "web vcd 192.0.2.1 Proxy Proxy Always lbshim")
	const held = "192.0.2.1 Proxy lbshim.io/IPModeManaged"
	withCondition := o.kubectl(t, "get", "service", "web", "-o", "jsonpath={.status}")

	o.cli(t, "cleanup").expectOneLine(t, 1, "still installed as lbshim-system/lbshim")
	o.kubectl(t, "delete", "configmap", "lbshim", "-n", apiserver.ReleaseNamespace)
	o.cli(t, "cleanup").expectOneLine(t, 1, "MutatingWebhookConfiguration lbshim still exists")
	apiserver.Must(t, release.Uninstall(t.Context()))
	o.kubectl(t, "create", "serviceaccount", "pod")
	o.kubectl(t, "run", "ending", "--image=none", "--labels=app.kubernetes.io/name=lbshim", `--overrides={"spec":{"serviceAccountName":"pod"}}`)
	o.cli(t, "cleanup").expectOneLine(t, 1, "default/ending has not ended")
	o.kubectl(t, "patch", "pod", "ending", "--subresource=status", "-p", `{"status":{"phase":"Succeeded"}}`)

	apiserver.Must(t, o.Grant(t.Context(), "reader", mayList("*", "*")))
	o.awaitRows(t, "cleanup --as reader", `missing permission: User "reader" cannot patch resource "services/status"`)
	o.cli(t, "cleanup", "-n", "default").expectOneLine(t, 1, "whole cluster")
	o.cli(t, "cleanup", "--dry-run", "--revert").expect(t, 0, "default/web: condition removed, ipMode set to VIP (dry run)", "lbshim-ip-192.0.2.1: deleted (dry run)")
	for _, flag := range []string{"--dry-run=client", "--dry-run=server", "--dry-run=true"} {
		o.cli(t, "cleanup", flag).expect(t, 0, "default/web: condition removed (dry run)")
	}
	o.cli(t, "cleanup", "--dry-run=maybe").expectOneLine(t, 1, "use client, server or none")
	o.expectStatus(t, "web", held)

	o.cli(t, "cleanup", "--dry-run=none").expect(t, 0, "Service default/web: condition removed\n", "lbshim-system/lbshim-ip-192.0.2.1: deleted\n")
	o.expectStatus(t, "web", "192.0.2.1 Proxy")
	o.awaitRows(t, "status web", "Set by: unproven")
	if leases, err := o.Client.CoordinationV1().Leases(apiserver.ReleaseNamespace).List(t.Context(), metav1.ListOptions{}); err != nil || len(leases.Items) > 0 {
		t.Errorf("Leases are left: %v, %v", leases, err)
	}
	o.cli(t, "cleanup").expect(t, 0, "Nothing to clean up")

	o.kubectl(t, "patch", "service", "web", "--subresource=status", "--type=merge", "-p", `{"status":`+withCondition+"}")
	o.cli(t, "cleanup", "--revert", "-o", "json").expect(t, 0, `"action": "revert"`, "An upgraded cloud controller may want Proxy")
	o.expectStatus(t, "web", "192.0.2.1 VIP")
	o.expectStatus(t, "native", "192.0.2.20 Proxy")
}

func TestTheDocumentedEmergencyCommandSwitchesEverythingOff(t *testing.T) {
	page, err := os.ReadFile("../../docs/troubleshooting.md")
	apiserver.Must(t, err)
	command := regexp.MustCompile(`(?m)^kubectl (delete .*)$`).FindStringSubmatch(string(page))
	for kinds, options := range map[string]apiserver.Options{
		"": {Version: apiserver.Kubernetes130},
		",mutatingadmissionpolicies,mutatingadmissionpolicybindings": {Flags: apiserver.MutatingPolicyFlags()},
	} {
		t.Run(kinds, func(t *testing.T) {
			o := operated{apiserver.New(t, options)}
			release, err := o.InstallChart(t.Context(), "")
			apiserver.Must(t, err)
			list := []string{"get", "-A", "-o", "name", "deployments,mutatingwebhookconfigurations,validatingwebhookconfigurations" + kinds}
			installed := o.kubectl(t, list...)
			out, err := o.Kubectl(t.Context(), "", strings.Fields(command[1])...)
			if err != nil && (kinds != "" || strings.TrimSpace(strings.ReplaceAll(out.Stderr, "resource name may not be empty", "")) != "") {
				t.Errorf("an error that the page does not mention: %v", err)
			}
			deleted := strings.TrimSpace(out.Stdout)
			if left := o.kubectl(t, list...); left != "" || strings.Count(deleted, "\n") != strings.Count(list[4], ",") {
				t.Errorf("deleted:\n%s\nleft:\n%s", deleted, left)
			}
			apiserver.Must(t, release.UpgradeChart(t.Context(), ""))
			if restored := o.kubectl(t, list...); restored != installed {
				t.Errorf("an upgrade restored only:\n%s", restored)
			}
		})
	}
}
