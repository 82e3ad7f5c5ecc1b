package pools

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/lbshim/lbshim/internal/cli/status"
	"github.com/lbshim/lbshim/internal/testing/apiserver"
	"github.com/lbshim/lbshim/internal/testing/fixture"
)

const overOne = `[policy-quota] lbshim.io/ip-pool: rule "one" gives each namespace a quota of 1 in pool "shared"`

// account is a tenant who may edit the Services of one namespace and do nothing else.
type account struct {
	tenant
	kubeconfig string
}

// newAccount makes the namespace of exactly this name, as the config's exceptions and reservations name it.
func newAccount(t *testing.T, namespace string) account {
	u := newTenant(t, "unused")
	ctx, admin, named := t.Context(), u.server.Client, metav1.ObjectMeta{Name: namespace}
	_, err := admin.CoreV1().Namespaces().Create(ctx, &corev1.Namespace{ObjectMeta: named}, metav1.CreateOptions{})
	apiserver.Must(t, err)
	_, err = admin.RbacV1().Roles(namespace).Create(ctx, &rbacv1.Role{ObjectMeta: named, Rules: []rbacv1.PolicyRule{
		{APIGroups: []string{""}, Resources: []string{"services", "services/status"}, Verbs: []string{"*"}},
	}}, metav1.CreateOptions{})
	apiserver.Must(t, err)
	_, err = admin.RbacV1().RoleBindings(namespace).Create(ctx, &rbacv1.RoleBinding{
		ObjectMeta: named, RoleRef: rbacv1.RoleRef{Kind: "Role", Name: namespace},
		Subjects: []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: namespace}},
	}, metav1.CreateOptions{})
	apiserver.Must(t, err)
	u.namespace, u.services = namespace, u.server.ClientAs(namespace).CoreV1().Services(namespace)
	apiserver.Eventually(t, func() error {
		_, err := u.services.List(ctx, metav1.ListOptions{})
		return err
	})
	kubeconfig, err := u.server.WriteKubeconfig(u.server.ConfigAs(namespace))
	apiserver.Must(t, err)
	return account{u, kubeconfig}
}

// service has a port name of its own, since Cloud Director confuses namesakes in different namespaces.
func (a account) service(name, pool string) *corev1.Service {
	svc := service(name, pool)
	svc.Spec.Ports[0].Name = a.namespace
	return svc
}

// send gives kubectl a manifest, and returns its warnings and errors.
func (a account) send(svc *corev1.Service, args ...string) (string, error) {
	svc.APIVersion, svc.Kind = "v1", "Service"
	manifest, err := json.Marshal(svc)
	apiserver.Must(a, err)
	out, err := a.server.Kubectl(a.Context(), string(manifest),
		append(args, "--kubeconfig", a.kubeconfig, "--namespace", a.namespace, "--validate=false", "--filename", "-")...)
	return out.Stderr, err
}

func (a account) mustSend(svc *corev1.Service, args ...string) (warnings string) {
	a.Helper()
	warnings, err := a.send(svc, args...)
	apiserver.Must(a, err)
	return warnings
}

func (u tenant) patch(name, patch string, subresource ...string) error {
	_, err := u.services.Patch(u.Context(), name, types.MergePatchType, []byte(patch), metav1.PatchOptions{}, subresource...)
	return err
}

func (u tenant) retype(name string, to corev1.ServiceType) error {
	return u.patch(name, fmt.Sprintf(`{"spec":{"type":%q}}`, to))
}

func onMetalLB(svc *corev1.Service) { svc.Spec.LoadBalancerClass = new("example.com/metallb") }

func TestAHundredCreatesAgainstAQuotaOfTenGiveExactlyTen(t *testing.T) {
	for _, pool := range []string{"shared", "tight"} {
		a := newAccount(t, "ten-"+pool)
		before := a.mutations()
		failures := a.burst(100, pool, func(int) {})
		if len(failures) != 90 {
			t.Errorf("%d of 100 creates failed, want 90", len(failures))
		}
		for _, err := range failures {
			// Requests also race for the addresses of a small pool, and on a slow machine one can lose long before the quota fills.
			if pool == "tight" && strings.Contains(err.Error(), "[pool-full]") {
				t.Log(err)
				continue
			}
			a.expectOnly(err, `[policy-quota] lbshim.io/ip-pool: rule "ten" gives each namespace a quota of 10 in pool "`+pool)
			if !strings.Contains(err.Error(), "Ask the platform team") {
				t.Fatalf("the rule's message is missing from %v", err)
			}
		}
		if after := a.mutations(); after[0] == before[0] || after[1] == before[1] {
			t.Error("one replica served them all")
		}
		if pool == "shared" {
			a.expectInStep()
		}
	}
}

func TestNoWayOfWritingGetsPastAQuota(t *testing.T) {
	a, unruled := newAccount(t, "one-ways"), newAccount(t, "outage")
	a.mustSend(a.service("first", "shared"), "apply")
	a.create(fixture.With(a.service("unpooled", ""), onMetalLB))
	a.create(fixture.With(naming("10.9.0.200", a.service("internal", "")), fixture.ClusterIP))

	second, joining := a.service("second", "shared"), fixture.With(a.service("unpooled", "shared"), onMetalLB)
	for _, way := range []struct {
		svc  *corev1.Service
		args string
	}{
		{second, "apply"}, {second, "apply --server-side"}, {second, "create --dry-run=server"},
		{joining, "replace"}, {naming("10.9.0.201", a.service("by-hand", "")), "create"},
	} {
		if said, err := a.send(way.svc, strings.Fields(way.args)...); err == nil || !strings.Contains(said, overOne) {
			t.Errorf("%s of %s gave %q", way.args, way.svc.Name, said)
		}
	}
	a.expectOnly(a.patch("unpooled", `{"metadata":{"annotations":{"metallb.io/loadBalancerIPs":"10.9.0.202"}}}`, "status"), overOne)
	a.expectOnly(a.retype("internal", corev1.ServiceTypeLoadBalancer), overOne)
	forged := a.service("forged", "shared")
	forged.Labels = map[string]string{"gateway.envoyproxy.io/owning-gateway-namespace": "elsewhere"}
	a.expectDenied(forged, overOne)

	apiserver.Must(t, a.retype("first", corev1.ServiceTypeClusterIP))
	a.expectDenied(second, overOne)
	apiserver.Must(t, a.retype("first", corev1.ServiceTypeLoadBalancer))
	a.mustSend(a.service("first", "shared"), "replace")

	installed.release.Stop()
	a.expectDenied(second, "failed calling webhook")
	a.expectDenied(naming("10.9.0.201", a.service("by-hand", "")), "failed calling webhook")
	unruled.expectDenied(a.service("web", ""), "failed calling webhook")
	unruled.create(a.service("unreserved", ""))
	apiserver.Must(t, installed.release.Start(context.WithoutCancel(t.Context())))
	a.expectDenied(second, overOne)
	if claims := a.claims(); len(claims) != 1 {
		t.Errorf("the claims are %v, want only the first Service's", claims)
	}

	a.remove("first")
	apiserver.Eventually(t, func() error {
		_, err := a.services.Create(t.Context(), second, metav1.CreateOptions{})
		return err
	})
}

func TestANamespaceOverItsQuotaKeepsWhatItHas(t *testing.T) {
	a := newAccount(t, "one-over")
	a.create(a.service("first", "shared"))
	a.create(a.service("excepted", "shared"))
	late, err := a.server.ClientAs("platform", "system:masters").CoreV1().Services(a.namespace).
		Create(t.Context(), a.service("late", "shared"), metav1.CreateOptions{})
	apiserver.Must(t, err)

	a.awaitMetrics(`lbshim_policy_violations{rule="one"} 1`)

	edited := a.service("late", "shared")
	edited.Spec.Ports[0].Port = 8080
	a.mustSend(edited, "replace")
	apiserver.Must(t, a.retype("late", corev1.ServiceTypeClusterIP))
	apiserver.Must(t, a.retype("late", corev1.ServiceTypeLoadBalancer))
	a.expectAddress(a.get("late"), late.Spec.LoadBalancerIP)
	a.expectDenied(a.service("more", "shared"), overOne)
	a.expectInStep()
}

func TestAQuotaFollowsItsMode(t *testing.T) {
	for namespace, warns := range map[string]bool{"warned": true, "audited": false, "softened": true} {
		a := newAccount(t, namespace)
		if said := a.mustSend(a.service("web", "shared"), "create"); strings.Contains(said, "a quota of 0") != warns {
			t.Errorf("%s: kubectl said %q", namespace, said)
		}
		a.expectInStep()
	}
}

func TestAGatewaysServiceCountsAgainstTheGatewaysNamespace(t *testing.T) {
	a, controller := newAccount(t, "one-gateway"), newAccount(t, "gateways")
	generated := func(name string) *corev1.Service {
		svc := a.service(name, "shared")
		svc.Labels = map[string]string{"gateway.envoyproxy.io/owning-gateway-namespace": a.namespace}
		return svc
	}
	controller.create(generated("first"))
	controller.expectDenied(generated("second"), overOne)
	apiserver.Must(t, controller.retype("first", corev1.ServiceTypeClusterIP))
	a.expectDenied(a.service("own", "shared"), overOne)
}

func TestAServiceThatLeavesItsReservationUnusedIsToldInStatus(t *testing.T) {
	a := newAccount(t, "elsewhere")
	a.expectAddress(a.create(naming("10.9.0.203", a.service("web", ""))), "10.9.0.203")
	report, err := status.Run(t.Context(), a.server.Client, status.Options{Namespace: a.namespace, Name: "web"})
	apiserver.Must(t, err)
	if got := fmt.Sprint(report.Services[0].Findings); !strings.Contains(got, "reserves 10.9.0.2 for this Service") {
		t.Errorf("got %s", got)
	}
}

func TestAServiceMadeAgainGetsItsReservedAddress(t *testing.T) {
	a := newAccount(t, "one-reserved")
	a.expectDenied(naming("10.9.0.0", a.service("other", "")), "[pool-address-reserved] spec.loadBalancerIP")
	for _, pool := range []string{"shared", "", "shared"} {
		a.expectAddress(a.create(a.service("web", pool)), "10.9.0.0")
		a.remove("web")
	}
	a.mustSend(a.service("web", ""), "apply", "--server-side")
	a.mustSend(a.service("web", ""), "replace", "--force")
	a.mustSend(a.service("web", ""), "replace")
	a.expectAddress(a.get("web"), "10.9.0.0")
	a.expectDenied(a.service("other", "shared"), overOne)
	a.expectInStep()
}
