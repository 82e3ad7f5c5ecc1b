package conformance

import (
	"crypto/rand"
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/lbshim/lbshim/internal/api"
)

// doFailingTypeEdit stops the controller before it writes the real type back, and reads as a proxy that ends TLS.
var doFailingTypeEdit = with(doRegional, set(doCertificateName, "missing"))

// longerThanAnyTimer outlasts the two minutes after which lbshim's first release believed an edit of the type.
const longerThanAnyTimer = 130 * time.Second

func TestFailedTypeEditNeverGivesProxy(t *testing.T) {
	onDigitalOcean(t, func(t *testing.T, r *rig) {
		release := r.install(t, "")
		passThrough := func(t *testing.T, name string) *corev1.Service {
			svc := r.create(t, name, doNetworkKind).succeeded(t)
			r.awaitPatcher(t)
			return svc
		}

		t.Run("through another status write", func(t *testing.T) {
			svc := passThrough(t, "status-write")
			r.edit(t, svc, doFailingTypeEdit...).failed(t)
			r.writeForeignCondition(t, svc)
			r.expectPassThroughUnharmed(t, svc)
		})
		t.Run("under a new leader", func(t *testing.T) {
			svc := passThrough(t, "new-leader")
			r.edit(t, svc, doFailingTypeEdit...).failed(t)
			must(t, release.Start(t.Context()))
			r.expectPassThroughUnharmed(t, svc)
		})
		t.Run("made while lbshim was down", func(t *testing.T) {
			svc := passThrough(t, "lbshim-down")
			release.Stop()
			r.edit(t, svc, doFailingTypeEdit...).failed(t)
			r.forgetEvents(t) // They expire after an hour.
			must(t, release.Start(t.Context()))
			r.writeForeignCondition(t, svc)
			r.expectPassThroughUnharmed(t, svc)
		})
		t.Run("made while the controller was down", func(t *testing.T) {
			svc := passThrough(t, "controller-down")
			r.stopController()
			r.write(t, svc, doRegional, doProxyOn)
			r.writeForeignCondition(t, svc)
			r.restartController(t)
			r.settle(t, svc).succeeded(t)
			r.expectPassThroughUnharmed(t, svc)
		})
		t.Run("in the write that repairs it", func(t *testing.T) {
			svc := passThrough(t, "repaired")
			r.edit(t, svc, doFailingTypeEdit...).failed(t)
			r.edit(t, svc, unset(doCertificateName), doCertificate).succeeded(t)
			r.expectPassThroughUnharmed(t, svc)
		})
		t.Run("later", func(t *testing.T) {
			svc := passThrough(t, "later")
			r.edit(t, svc, doFailingTypeEdit...).failed(t)
			time.Sleep(longerThanAnyTimer) // No condition shows that nothing will happen.
			r.expectPassThroughUnharmed(t, svc)
		})
	})
}

func TestFirstInstallHoldsBackWhileTheLastSyncFailed(t *testing.T) {
	onDigitalOcean(t, func(t *testing.T, r *rig) {
		edited := r.create(t, "edited", doNetworkKind).succeeded(t)
		r.edit(t, edited, doFailingTypeEdit...).failed(t)
		// This one is a proxy, and lbshim cannot tell it from the other.
		broken := r.create(t, "broken", doRegional, doProxyOn).succeeded(t)
		r.edit(t, broken, doBadSize).failed(t)
		healthy := r.create(t, "healthy", doRegional, doProxyOn).succeeded(t)

		r.install(t, "")

		r.awaitMode(t, healthy, proxy)
		r.writeForeignCondition(t, edited)
		r.expectPassThroughUnharmed(t, edited)
		r.expectNever(t, broken, proxy)
		if status := r.lbshim(t, "status", "--namespace", broken.Namespace); !strings.Contains(status, "LastSyncFailed") {
			t.Errorf("lbshim status does not say why it holds back:\n%s", status)
		}

		r.edit(t, broken, unset(doSizeUnit)).succeeded(t)
		r.awaitMode(t, broken, proxy)
		r.edit(t, edited, unset(doCertificateName), doProxyOn).succeeded(t)
		r.expectPassThroughUnharmed(t, edited)
	})
}

func TestDroppingTheTypeStoresNoVIP(t *testing.T) {
	onDigitalOcean(t, func(t *testing.T, r *rig) {
		r.install(t, "")
		for name, drop := range map[string]func(*testing.T, *corev1.Service){
			"synced": func(t *testing.T, svc *corev1.Service) { r.edit(t, svc, unset(doType)).succeeded(t) },
			"failing": func(t *testing.T, svc *corev1.Service) {
				r.edit(t, svc, unset(doType), doBadSize).failed(t)
				r.writeForeignCondition(t, svc)
				r.awaitPatcher(t)
				r.edit(t, svc, unset(doSizeUnit)).succeeded(t)
			},
			"replaced": func(t *testing.T, svc *corev1.Service) { r.edit(t, svc, unset(doType, doID)).succeeded(t) },
			"edited":   func(t *testing.T, svc *corev1.Service) { r.edit(t, svc, doNetworkKind).succeeded(t) },
		} {
			t.Run(name, func(t *testing.T) {
				held := r.awaitMode(t, r.create(t, name, doRegional, doProxyOn).succeeded(t), proxy)
				drop(t, held)
				r.awaitPatcher(t)
				if b, _ := r.cloud.Balancer(r.get(t, held)); !b.ChangesBytes() {
					t.Fatalf("the load balancer no longer sends PROXY: %+v", b)
				}
				r.expectNever(t, held, vip)
			})
		}
	})
}

// onDigitalOcean runs the test with and without the hold policy. lbshim is not yet installed.
func onDigitalOcean(t *testing.T, test func(*testing.T, *rig)) {
	for name, policy := range map[string]holdPolicy{"with the hold policy": withHoldPolicy, "without it": withoutHoldPolicy} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, newRig(t, &digitalOcean, doVersion, policy))
		})
	}
}

// awaitPatcher returns once a leader has seen every write so far. It orders VIP for a new Service in an edit that
// fails the sync: with no status write for the webhook to change, only the patcher can obey.
func (r *rig) awaitPatcher(t *testing.T) {
	t.Helper()
	canary := r.create(t, "canary-"+strings.ToLower(rand.Text()), doRegional, doProxyOn).succeeded(t)
	r.awaitMode(t, canary, proxy)
	r.awaitMode(t, r.write(t, canary, set(api.AnnotationIPMode, string(vip)), doBadSize), vip)
	r.remove(t, canary)
}

func (r *rig) expectPassThroughUnharmed(t *testing.T, from *corev1.Service) {
	t.Helper()
	r.awaitPatcher(t)
	if b, _ := r.cloud.Balancer(r.get(t, from)); !b.PassThrough {
		t.Fatalf("the load balancer does not pass packets through: %+v", b)
	}
	r.expectNever(t, from, proxy)
}

// writeForeignCondition is another controller's write to the status, which passes lbshim's webhook.
func (r *rig) writeForeignCondition(t *testing.T, svc *corev1.Service) {
	t.Helper()
	patch := fmt.Appendf(nil, `{"status": {"conditions": [{"type": "example.com/Checked", "status": "True",
		"reason": "Checked", "message": %q, "lastTransitionTime": "2030-01-01T00:00:00Z"}]}}`, rand.Text())
	services := r.Client.CoreV1().Services(svc.Namespace)
	_, err := services.Patch(t.Context(), svc.Name, types.StrategicMergePatchType, patch, metav1.PatchOptions{}, "status")
	must(t, err)
}

func (r *rig) forgetEvents(t *testing.T) {
	t.Helper()
	must(t, r.Client.CoreV1().Events(metav1.NamespaceDefault).DeleteCollection(t.Context(), metav1.DeleteOptions{}, metav1.ListOptions{}))
}
