package main

import (
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/lbshim/lbshim/internal/testing/apiserver"
)

func (o operated) expectNone(t *testing.T, args string, texts ...string) {
	t.Helper()
	got := o.cli(t, strings.Fields(args)...)
	printed := strings.Join(strings.Fields(got.stdout+got.stderr), " ")
	for _, text := range texts {
		if strings.Contains(printed, text) {
			t.Errorf("%s shows %q:\n%s%s", args, text, got.stdout, got.stderr)
		}
	}
}

func TestOwnersLearnOfViolations(t *testing.T) {
	o := operated{apiserver.New(t, apiserver.Options{})}
	o.addHetznerNode(t)
	o.InstallPolicyReportCRD(t)
	o.kubectl(t, "create", "namespace", "shop")
	o.kubectl(t, "label", "namespace", "shop", "tier=tenant")
	costly := map[string]string{"example.com/size": "xl"}
	o.provision(t, "shop", "web", costly, corev1.LoadBalancerIngress{IP: "192.0.2.1"})
	o.provision(t, "shop", "excused", costly, corev1.LoadBalancerIngress{IP: "192.0.2.2"})
	o.provision(t, "default", "private", costly, corev1.LoadBalancerIngress{IP: "192.0.2.3"})
	o.provision(t, "default", "generated", costly, corev1.LoadBalancerIngress{IP: "192.0.2.4"})
	o.kubectl(t, "label", "service", "generated", "gateway.envoyproxy.io/owning-gateway-namespace=shop")
	soon := time.Now().AddDate(0, 0, 7).Format(time.DateOnly)
	release, err := o.Install(t.Context(), fmt.Sprintf(`
replicaCount: 1
policyReports: {enabled: true}
readerRole: {enabled: true, subjects: [{kind: User, name: tenant}]}
config:
  policy:
    exceptions:
    - {services: [shop/excused], rules: [tenants], until: %q, reason: moving out}
    - {services: [blog/*], rules: [tenants], until: "2999-01-01", reason: far off}
    - {services: [shop/web], rules: [tenants], until: "2020-01-01", reason: long over}
    rules:
    - {name: tenants, mode: warn, message: Ask us, namespaceSelector: {matchLabels: {tier: tenant}}, forbidAnnotations: [example.com/size]}
    - name: others
      mode: audit
      namespaceSelector: {matchExpressions: [{key: tier, operator: DoesNotExist}]}
      forbidAnnotations: [example.com/size]`, soon))
	apiserver.Must(t, err)
	const broken = `shop web tenants warn [policy-forbidden-annotation] example.com/size: rule "tenants" forbids`
	ending := "shop/excused tenants " + soon + " (ends soon) moving out"

	t.Run("the platform team sees who breaks what", func(t *testing.T) {
		o.awaitRows(t, "status -A --violations", broken, "Ask us", "default private others audit", "default generated tenants warn", ending, "far off")
		o.expectNone(t, "status -A --violations", "shop excused", "long over", "unchecked")
		o.awaitRows(t, "status -A --violations -o json", `"rule": "tenants", "mode": "warn"`, `"unchecked": []`, `"endsSoon": true`)
		o.awaitRows(t, "status -A", ending, "192.0.2.2 VIP VIP NoTrigger <none> <none>")
		o.expectNone(t, "status -A", "far off")
		o.awaitRows(t, "status -n shop excused --violations", "Service excused breaks no rule", ending)
	})

	o.kubectl(t, "create", "role", "services", "-n", "shop", "--verb=list", "--resource=services")
	o.kubectl(t, "create", "rolebinding", "services", "-n", "shop", "--role=services", "--user=tenant", "--user=stranger")
	t.Run("what was not checked never looks clean", func(t *testing.T) {
		o.awaitRows(t, "status -n shop --as stranger", "ask for lbshim's reader role")
		o.awaitRows(t, "status -n shop --as stranger --provider hetzner", "192.0.2.1 VIP VIP NoTrigger <none> unchecked:conflicts,unchecked:policy")
		o.awaitRows(t, "status -n shop --as stranger --provider hetzner -o json", `"unchecked": [ "conflicts", "policy" ]`)
		o.awaitRows(t, "status -n shop --as tenant --violations", "shop web <unchecked>", `cannot get resource "namespaces"`)
		o.expectNone(t, "status -n shop --as tenant web", "others")
	})

	o.kubectl(t, "create", "role", "namespace", "-n", "shop", "--verb=get", "--resource=namespaces")
	o.kubectl(t, "create", "rolebinding", "namespace", "-n", "shop", "--role=namespace", "--user=tenant")
	t.Run("a tenant with the reader role sees their own namespace", func(t *testing.T) {
		o.awaitRows(t, "status -n shop --as tenant --violations", broken, ending)
		o.awaitRows(t, "status -n shop --as tenant", "web hetzner 192.0.2.1 VIP VIP NoTrigger <none> 1 error,unchecked:conflicts")
		o.expectNone(t, "status -n shop --as tenant --violations", "private", "far off", "unchecked", "preview")
		for _, resource := range []string{"nodes", "namespaces", "configmaps", "leases"} {
			for _, scope := range []string{"-A", "--namespace=" + apiserver.ReleaseNamespace} {
				if _, err := o.Kubectl(t.Context(), "", "get", resource, scope, "--as=tenant"); err == nil || !strings.Contains(err.Error(), "Forbidden") {
					t.Errorf("the tenant lists %s %s: %v", resource, scope, err)
				}
			}
		}
	})

	const reports = "get policyreports -A -o jsonpath={.items[*].metadata.namespace}/{.items[*].metadata.name}/{.items[*].summary.fail}"
	t.Run("the chart's rights suffice for Events and reports", func(t *testing.T) {
		o.awaitKubectl(t, "get events -n shop --field-selector=reason=PolicyViolation -o jsonpath={.items[*].involvedObject.name}", "web")
		o.awaitKubectl(t, reports, "default shop/lbshim lbshim/3 1")
		o.kubectl(t, "delete", "service", "web", "-n", "shop", "--wait=false")
		o.kubectl(t, "patch", "service", "web", "-n", "shop", "--patch", `{"metadata": {"finalizers": null}}`)
		o.kubectl(t, "annotate", "service", "private", "example.com/size-")
		o.awaitKubectl(t, reports, "default/lbshim/2")
	})

	t.Run("an address parked on another Service puts one over its quota", func(t *testing.T) {
		const values = `{replicaCount: 1, readerRole: {enabled: true, subjects: [{kind: User, name: tenant}]}, config: {provider: vcd,
  pools: [{name: p, addresses: [192.0.2.101-192.0.2.109]}], policy: {rules: [{name: few, mode: enforce, namespaces: [shop], quota: {p: %d}}]}}}`
		apiserver.Must(t, release.Upgrade(t.Context(), fmt.Sprintf(values, 2)))
		for _, name := range []string{"parked", "pooled"} {
			o.provision(t, "shop", name, map[string]string{"lbshim.io/ip-pool": "p"}, corev1.LoadBalancerIngress{})
		}
		o.kubectl(t, "patch", "service", "parked", "-n", "shop", "--patch", `{"spec": {"type": "ClusterIP"}}`)
		o.awaitRows(t, "status -A --violations", "No Service breaks a rule")
		apiserver.Must(t, release.Upgrade(t.Context(), fmt.Sprintf(values, 1)))
		o.awaitRows(t, "status -A --violations", "shop pooled few enforce [policy-quota]")
		o.awaitRows(t, "status -n shop pooled", "error [policy-quota]")
		o.awaitRows(t, "status -n shop --as tenant --violations", "shop pooled <unchecked>", "unchecked:quota")
		o.expectNone(t, "status -n shop --as tenant --violations", "excused")
		o.awaitKubectl(t, "get events -n shop --field-selector=reason=PolicyViolation -o jsonpath={.items[*].involvedObject.name}", "pooled web")
	})

	t.Run("cleanup removes lbshim's reports and no others", func(t *testing.T) {
		apiserver.Must(t, release.Uninstall(t.Context()))
		_, err := o.Kubectl(t.Context(), `---
{apiVersion: wgpolicyk8s.io/v1alpha2, kind: PolicyReport, metadata: {name: lbshim, namespace: shop}}
---
{apiVersion: wgpolicyk8s.io/v1alpha2, kind: PolicyReport, metadata: {name: copy, namespace: shop, labels: {app.kubernetes.io/managed-by: lbshim}}}`,
			"create", "--filename=-")
		apiserver.Must(t, err)
		apiserver.Must(t, o.Grant(t.Context(), "admin",
			mayList("", "*"), mayList("admissionregistration.k8s.io", "*"), mayList("coordination.k8s.io", "*")))
		o.awaitRows(t, "cleanup --dry-run --as admin", "lbshim-audit: deleted (dry run)", "PolicyReports, if there are any, are left: missing permission")
		o.cli(t, "cleanup").expect(t, 0, "PolicyReport default/lbshim: deleted\n", "Lease lbshim-system/lbshim-audit: deleted\n")
		o.awaitKubectl(t, reports, "shop shop/copy lbshim/")
	})
}

func (o operated) awaitKubectl(t *testing.T, args, want string) {
	t.Helper()
	apiserver.Eventually(t, func() error {
		if got := o.kubectl(t, strings.Fields(args)...); got != want {
			return fmt.Errorf("kubectl %s prints %q, want %q", args, got, want)
		}
		return nil
	})
}
