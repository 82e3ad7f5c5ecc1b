package pools

import (
	"errors"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lbshim/lbshim/internal/testing/apiserver"
)

var dryRun = metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}}

func TestAPolicyDefaultIsAllThatATenantNeeds(t *testing.T) {
	u := newTenant(t, "tenant")
	u.expectAddress(u.create(service("plain", "")), "192.0.2.10")
	u.expectAddress(u.create(naming("192.0.2.15", service("chosen", ""))), "192.0.2.15")
	u.expectDenied(service("other-pool-", "named"), "tenants")
	u.expectDenied(naming("192.0.2.69", service("other-pools-address", "")), "tenants")
	u.expectDenied(naming("198.18.0.1", service("outside", "")), "tenants")
	u.expectInStep()
}

func TestTheAddressGoesWhereTheProviderReadsIt(t *testing.T) {
	u := newTenant(t, "providers")
	svc := service("metallb", "huge")
	svc.Spec.LoadBalancerClass = new("example.com/metallb")
	svc, err := u.services.Create(t.Context(), svc, dryRun)
	apiserver.Must(t, err)
	if address := svc.Annotations["metallb.io/loadBalancerIPs"] + svc.Annotations["metallb.universe.tf/loadBalancerIPs"]; !strings.HasPrefix(address, "11.") {
		t.Errorf("MetalLB is given %v", svc.Annotations)
	}

	svc = service("hetzner", "huge")
	svc.Spec.LoadBalancerClass = new("example.com/hetzner")
	u.expectDenied(svc, "[intent-unsupported]")
	u.expectDenied(service("ipv4", "v6"), "[pool-family]")
	u.expectInStep()
}

func TestADryRunClaimsNothing(t *testing.T) {
	u := newTenant(t, "dry")
	for _, svc := range []*corev1.Service{service("dry", "dry"), service("dry-", "dry"), naming("192.0.2.40", service("dry", ""))} {
		svc, err := u.services.Create(t.Context(), svc, dryRun)
		apiserver.Must(t, err)
		u.expectAddress(svc, "192.0.2.40")
	}
	u.expectInStep()
	u.create(service("real", "dry"))
	if _, err := u.services.Create(t.Context(), service("dry", "dry"), dryRun); err == nil {
		t.Error("a dry run passed on a full pool")
	}
}

func TestANamedAddressMustBeFreeForEveryone(t *testing.T) {
	u := newTenant(t, "named")
	u.create(naming("192.0.2.60", service("first", "")))
	u.create(service("next", "named"))
	u.expectDenied(naming("192.0.2.60", service("second", "named")), "[pool-address-taken] spec.loadBalancerIP")
	u.expectDenied(naming("198.18.0.1", service("outside", "named")), "[intent-contradiction]")
	newTenant(t, "exempt").expectDenied(naming("192.0.2.60", service("exempt", "")), "[pool-address-taken]")

	controller := u
	controller.services = u.server.ClientAs("system:serviceaccount:kube-system:installer", "system:masters").CoreV1().Services(u.namespace)
	controller.expectDenied(naming("192.0.2.60", service("by-controller", "")), "[pool-address-taken]")

	if _, err := u.services.Update(t.Context(), naming("192.0.2.60", u.get("next")), metav1.UpdateOptions{}); err == nil {
		t.Error("an update took another Service's address")
	}
	u.expectInStep()
}

func TestACopiedManifestGetsAnAddressOfItsOwnAndARestoredOneItsOld(t *testing.T) {
	u := newTenant(t, "copied")
	u.create(service("filler", "copied"))
	original := u.create(service("original", "copied"))
	export := func(name string) *corev1.Service {
		svc := naming(original.Spec.LoadBalancerIP, service(name, ""))
		svc.Annotations = original.Annotations
		return svc
	}
	if copied := u.create(export("copy")); copied.Spec.LoadBalancerIP == original.Spec.LoadBalancerIP {
		t.Error("the copy has the original's address")
	}
	u.remove("filler")
	u.remove("original")
	apiserver.Eventually(t, u.inStep)
	u.expectAddress(u.create(export("original")), original.Spec.LoadBalancerIP)
	u.expectInStep()
}

func TestRetriesOfADeniedCreateDoNotDrainThePool(t *testing.T) {
	u := newTenant(t, "retried")
	// A quota denies after lbshim has bound the address. No controller runs here to fill in its status.
	u.kubectl("", "create", "quota", "none", "--hard=services=0")
	u.kubectl("", "patch", "quota", "none", "--subresource=status", "--type=merge", `--patch={"status": {"hard": {"services": "0"}, "used": {"services": "0"}}}`)
	for range 5 {
		u.expectDenied(service("retried", "retried"), "quota")
	}
	u.kubectl("", "delete", "quota", "none")
	apiserver.Eventually(t, func() error {
		_, err := u.services.Create(t.Context(), service("probe", ""), dryRun)
		return err
	})

	// The API server's own validation denies between reserving and binding.
	invalid := service("invalid-", "retried")
	invalid.Spec.Ports[0].Port = 0
	for range 5 {
		u.expectDenied(invalid, "is invalid")
	}
	u.create(service("other", "retried"))
	u.create(service("retried", "retried"))
	u.expectInStep()
}

func TestAReinvocationKeepsTheAddress(t *testing.T) {
	u := newTenant(t, "reinvoked")
	u.registerLaterWebhook()
	for _, name := range []string{"reinvoked", "reinvoked-"} {
		before := u.mutations()
		u.create(service(name, "reinvoked"))
		if after := u.mutations(); after[0]+after[1]-before[0]-before[1] != 2 {
			t.Errorf("/mutate was not called twice: %v, then %v", before, after)
		}
	}
	u.expectInStep()
}

// registerLaterWebhook labels this namespace's Services after lbshim has seen them, so that it is called again.
func (u tenant) registerLaterWebhook() {
	u.server.AddOtherWebhook(u, u.namespace, u.namespace, func([]byte) string {
		return `[{"op": "add", "path": "/metadata/labels", "value": {"later": "yes"}}]`
	})
	apiserver.Eventually(u, func() error {
		svc, err := u.services.Create(u.Context(), service("probe", ""), dryRun)
		if err == nil && svc.Labels["later"] == "" {
			return errors.New("the webhook is not called yet")
		}
		return err
	})
}
