package main

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/lbshim/lbshim/internal/testing/apiserver"
)

func TestDoctorProvesEachWebhookWithoutALoadBalancer(t *testing.T) {
	o := operated{apiserver.New(t, apiserver.Options{})}
	o.addHetznerNode(t)
	o.awaitRows(t, "doctor", "fail release lbshim is not installed", "pass provider hetzner", "unknown patcher not checked")

	// The rule denies the probe and makes its entries fail closed.
	release, err := o.Install(t.Context(), "{replicaCount: 1, config: {policy: {rules: [{namespaces: [kube-public], mode: enforce, allow: {ipPool: []}}]}}}")
	apiserver.Must(t, err)
	reached := []string{"pass webhook-mutate-status", "pass webhook-mutate ", "pass webhook-validate", "pass certificate", "pass patcher", "0 failed"}
	before := o.versions(t)
	o.awaitRows(t, "doctor", reached...)
	o.cli(t, "doctor", "--probe-namespace", "kube-public", "-o", "json").expect(t, 0, `"healthy": true`)
	if o.versions(t) != before {
		t.Error("a Service was written")
	}

	o.cli(t, "doctor", "--as", "reader").expectOneLine(t, 1, `missing permission: User "reader" cannot list resource "configmaps"`)
	apiserver.Must(t, o.Grant(t.Context(), "reader", mayList("", "services", "nodes", "configmaps"), mayList("admissionregistration.k8s.io", "*")))
	o.awaitRows(t, "doctor --as reader", `fail webhook-mutate could not check: missing permission: User "reader" cannot create resource "services"`,
		"fail patcher could not check", "unknown certificate", "unknown cloud-controller",
		"unknown dataplane missing permission")
	o.awaitRows(t, "doctor --probe-namespace absent", "fail webhook-validate could not check", "--probe-namespace")

	release.Stop()
	o.awaitRows(t, "doctor --probe-namespace kube-public", "fail webhook-mutate-status the API server does not reach /mutate-status: a dry run",
		`does not reach /mutate: Internal error occurred: failed calling webhook "closed.mutate.lbshim.io"`, "fail patcher")

	apiserver.Must(t, release.Upgrade(t.Context(), "{replicaCount: 1, patcher: {enabled: false}, config: {ipMode: {action: observe}}}"))
	o.awaitRows(t, "doctor", "warn release", "warn patcher the release runs no patcher", "0 failed")
	apiserver.Must(t, release.UpgradeChart(t.Context(), "webhook: {enabled: false}"))
	apiserver.Must(t, release.Start(t.Context()))
	o.awaitRows(t, "doctor", "warn webhook-mutate-status the release runs no webhook", "0 failed")
}

func TestDoctorSeesWhetherTheAPIServerKeepsIPMode(t *testing.T) {
	o := operated{apiserver.New(t, apiserver.Options{Version: apiserver.Kubernetes129})}
	o.awaitRows(t, "doctor", "fail api-server Kubernetes 1.29.4 drops ipMode by default")
	o.provision(t, "default", "web", nil, corev1.LoadBalancerIngress{IP: "192.0.2.1", IPMode: new(corev1.LoadBalancerIPModeProxy)})
	o.awaitRows(t, "doctor", "fail api-server the API server drops ipMode: default/web")
	o.awaitRows(t, "status", "this API server drops ipMode")

	apiserver.Must(t, o.Restart(t.Context(), apiserver.Options{Version: apiserver.Kubernetes129, Flags: []string{"--feature-gates=LoadBalancerIPMode=true"}}))
	o.awaitRows(t, "doctor", "pass api-server the API server keeps ipMode")
}

func TestDoctorWarnsOfWhatWillBreakLater(t *testing.T) {
	o := operated{apiserver.New(t, apiserver.Options{Flags: apiserver.MutatingPolicyFlags()})}
	const values = "{webhook: {enabled: false}, config: {providerDefaults: {" + hetznerProxyKey + "l: 'true'}, " +
		"policy: {ccmUsers: [listed, 'system:serviceaccount:kube-system:service-controller']}}}"
	_, err := o.InstallChart(t.Context(), values)
	apiserver.Must(t, err)
	may := func(verb, resource string) rbacv1.PolicyRule {
		return rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{resource}, Verbs: []string{verb}}
	}
	for _, user := range []string{"listed", "managed-ccm", "gitops"} {
		apiserver.Must(t, o.Grant(t.Context(), user, may("patch", "services/status")))
	}
	apiserver.Must(t, o.Grant(t.Context(), "gitops", may("*", "*")))
	o.awaitRows(t, "doctor", `warn cloud-controller policy.ccmUsers leaves out "managed-ccm", whom`,
		"pass hold-policy the release has the hold policy as v1beta1", "warn release", "did you mean "+hetznerProxyKey)

	apiserver.Must(t, o.Restart(t.Context(), apiserver.Options{}))
	o.awaitRows(t, "doctor", "warn hold-policy", "no longer serves", "docs/install.md#leaving-v1beta1")
}
