package admission

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/lbshim/lbshim/internal/api"
	"github.com/lbshim/lbshim/internal/testing/apiserver"
)

const (
	operator = "system:serviceaccount:kube-system:cilium-operator"
	// allocation is what kube-vip's allocator writes.
	allocation = `{"metadata":{"annotations":{"kube-vip.io/loadbalancerIPs":"203.0.113.7"}},"spec":{"loadBalancerIP":"203.0.113.7"}}`
)

// reconcile overwrites the spec, as cilium-operator does for a Gateway.
func (s space) reconcile(t *testing.T, desired *corev1.Service) error {
	svc := s.get(t, desired.Name)
	svc.Spec = desired.Spec
	return s.update(t, operator, svc)
}

func TestAGatewaysServiceIsTranslatedKeptAndJudged(t *testing.T) {
	private, plainOnly := newSpace(t, "private", nil), newSpace(t, "shop", plain)
	desired := service("gateway", "", nil)
	apiserver.Must(t, private.create(t, operator, desired))
	want := written(t, private.get(t, "gateway"))
	apiserver.Must(t, private.reconcile(t, desired))
	if got := written(t, private.get(t, "gateway")); got != want || !strings.Contains(got, "loadBalancerIP=192.0.2.") {
		t.Errorf("after a reconcile: got %s, want %s", got, want)
	}
	apiserver.Must(t, private.patch(t, operator, "gateway", annotate(proxyIntent, "v2")))
	if got := private.get(t, "gateway").Annotations; got[scw+"proxy-protocol-v2"] != "true" {
		t.Errorf("the intent is not translated: %v", got)
	}

	wantDenied(t, plainOnly.create(t, operator, service("gateway", "", annotations{proxyIntent: "v2"})), "policy-proxy-protocol")
	apiserver.Must(t, plainOnly.create(t, operator, desired))
	for key, code := range map[string]string{
		scw + "proxy-protocol-v2": "policy-proxy-protocol", "example.com/billing-id": "policy-forbidden-annotation", scw + "id": "policy-adoption",
	} {
		wantDenied(t, plainOnly.patch(t, operator, "gateway", annotate(key, "true")), code)
	}
	apiserver.Must(t, plainOnly.patch(t, controller, "gateway", annotate(scw+"id", "fr-par-1/own")))
}

func TestARealControllerIsNeverBlocked(t *testing.T) {
	s, private := newSpace(t, "shop", plain), newSpace(t, "private", nil)
	for _, name := range []string{"up", "down"} {
		apiserver.Must(t, s.create(t, tenant, service(name, "", nil)))
		// MetalLB's key would count as a violation in another test.
		defer func() { apiserver.Must(t, s.as(tenant).Delete(t.Context(), name, metav1.DeleteOptions{})) }()
	}
	gateway := service("gateway", "", nil)
	apiserver.Must(t, private.create(t, operator, gateway))
	works := func(name string) {
		t.Helper()
		for _, patch := range []string{
			annotate(scw+"id", "fr-par-1/"+name), annotate("metallb.io/ip-allocated-from-pool", "inner"), allocation,
			`{"metadata":{"finalizers":["` + api.CleanupFinalizer + `"]}}`, `{"metadata":{"finalizers":null}}`,
		} {
			apiserver.Must(t, s.patch(t, controller, name, patch))
		}
		apiserver.Must(t, s.patch(t, controller, name, `{"status":{"loadBalancer":{"ingress":[{"ip":"203.0.113.7"}]}}}`, "status"))
	}
	works("up")
	release.Stop()
	works("down")
	wantDenied(t, private.reconcile(t, gateway), "failed calling webhook")
}

func TestAControllerOutsideCCMUsersIsKnownByItsRights(t *testing.T) {
	s := newSpace(t, "limited", nil)
	rule := func(resource string, verbs ...string) rbacv1.PolicyRule {
		return rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{resource}, Verbs: verbs}
	}
	patchAs := func(user, patch string) error {
		_, err := s.ClientAs(user).CoreV1().Services(s.name).Patch(t.Context(), "web", types.MergePatchType, []byte(patch), metav1.PatchOptions{})
		return err
	}
	apiserver.Must(t, s.create(t, tenant, service("web", "", nil)))
	for user, rules := range map[string][]rbacv1.PolicyRule{
		"managed-ccm": {rule("services", "patch"), rule("services/status", "patch")},
		"argocd":      {rule("services", "patch", "create"), rule("services/status", "patch")},
		"editor":      {rule("services", "patch")},
	} {
		apiserver.Must(t, s.Grant(t.Context(), user, rules...))
		apiserver.Eventually(t, func() error { return patchAs(user, annotate("example.com/note", user)) })
	}
	wantDenied(t, patchAs("argocd", annotate(scw+"id", "fr-par-1/theirs")), "policy-adoption")
	wantDenied(t, patchAs("editor", annotate(scw+"id", "fr-par-1/theirs")), "policy-adoption")
	wantDenied(t, patchAs("managed-ccm", annotate(scw+"protocol-http", "true")), "policy-l4-mode")
	apiserver.Must(t, patchAs("managed-ccm", annotate(scw+"id", "fr-par-1/own")))

	release.Stop()
	wantDenied(t, patchAs("argocd", annotate(scw+"id", "fr-par-1/theirs")), "failed calling webhook")
	apiserver.Must(t, patchAs("managed-ccm", annotate(scw+"id", "fr-par-1/rebuilt")))
}
