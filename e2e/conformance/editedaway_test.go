package conformance

import (
	"crypto/rand"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/lbshim/lbshim/e2e/lab"
	"github.com/lbshim/lbshim/internal/api"
	"github.com/lbshim/lbshim/internal/testing/fixture"
)

// feature is a setting that changes the bytes, with the edits that turn it on and off.
type feature struct {
	name    string
	on, off []fixture.Option
}

var (
	doFeatures = []feature{
		{"proxy", with(doRegional, doProxyOn), with(unset(doProxy))},
		{"tls", with(doRegional, doCertificate), with(unset(doCertificateID))},
	}
	linodeFeatures = []feature{
		{"proxy", with(linodeProxyOn), with(unset(linodeProxy))},
		{"tls", with(linodeTLS), with(unset(linodePort443))},
	}
	hzFeatures = []feature{
		{"proxy", with(hzProxyOn), with(hzProxyOff)},
		{"tls", with(hzHTTPS, hzCertificate), with(unset(hzProtocol, hzCertificates))},
	}
)

func TestProxyStaysUntilASyncSucceeds(t *testing.T) {
	for _, test := range []struct {
		vendor      *vendor
		version     string
		features    []feature
		bad, repair fixture.Option
	}{
		{&digitalOcean, doVersion, doFeatures, doBadSize, unset(doSizeUnit)},
		{&linode, linodeVersion, linodeFeatures, linodeBadInterval, unset(linodeInterval)},
		{&hetzner, hzOldVersion, hzFeatures, hzBadAlgorithm, unset(hzAlgorithm)},
		{&hetzner, hzVersion, hzFeatures, hzBadAlgorithm, unset(hzAlgorithm)},
	} {
		underEachPolicy(t, test.vendor, test.version, func(t *testing.T, r *rig) {
			release := r.installWatched(t)
			var held []*corev1.Service
			for _, f := range test.features {
				svc := r.createHeld(t, f.name, f.on...)
				r.edit(t, svc, append(slices.Clone(f.off), test.bad)...).failed(t)
				r.writeForeignCondition(t, svc)
				held = append(held, svc)
			}
			r.expectStillHeld(t, test.features[1], held)

			release.restart(t)
			r.restartController(t)
			r.expectStillHeld(t, test.features[1], held)

			for _, svc := range held {
				if r.changesBytes(t, r.edit(t, svc, test.repair).succeeded(t)) {
					t.Fatalf("%s: the load balancer still changes the bytes", svc.Name)
				}
				r.awaitMode(t, svc, vip)
			}
		})
	}
}

// From v1.21 the first Proxy is the controller's own, and it writes VIP once the key is gone.
func TestProxyStaysWhenHetznersKeyIsDeleted(t *testing.T) {
	for _, version := range []string{hzOldVersion, hzVersion} {
		underEachPolicy(t, &hetzner, version, func(t *testing.T, r *rig) {
			older := r.create(t, "older-than-lbshim", hzProxyOn).succeeded(t)
			release := r.installWatched(t)
			plain, repaired := r.createHeld(t, "plain", hzProxyOn), r.createHeld(t, "repaired", hzProxyOn)
			if isVendors := !isHeld(plain); isVendors != (version == hzVersion) {
				t.Fatalf("the Proxy is the vendor's: %t; conditions: %v", isVendors, plain.Status.Conditions)
			}
			r.awaitRelease(t, hzFeatures[1])
			held := []*corev1.Service{r.awaitMode(t, older, proxy), plain, repaired}

			r.edit(t, older, unset(hzProxy)).succeeded(t)
			r.edit(t, plain, unset(hzProxy)).succeeded(t)
			r.edit(t, repaired, unset(hzProxy), hzBadAlgorithm).failed(t)
			r.edit(t, repaired, unset(hzAlgorithm)).succeeded(t)
			r.expectStillHeld(t, hzFeatures[1], held)

			release.restart(t)
			r.restartController(t)
			r.expectStillHeld(t, hzFeatures[1], held)

			for _, svc := range held {
				r.awaitMode(t, r.edit(t, svc, hzProxyOff).succeeded(t), vip)
			}
		})
	}
}

// The API server empties the status with the type, though the load balancer lasts until the controller deletes it.
func TestHetznersProxyOutlastsAnEmptyStatus(t *testing.T) {
	underEachPolicy(t, &hetzner, hzVersion, func(t *testing.T, r *rig) {
		release := r.installWatched(t)
		expectProxy := func(t *testing.T, svc *corev1.Service) {
			r.awaitRelease(t, hzFeatures[1])
			if svc = r.get(t, svc); !r.changesBytes(t, svc) || lab.IPMode(svc) != proxy {
				t.Errorf("want PROXY and Proxy, got ipMode %s; conditions: %v", lab.IPMode(svc), svc.Status.Conditions)
			}
		}
		t.Run("after a deletion that failed", func(t *testing.T) {
			svc := r.createHeld(t, "retyped", hzProxyOn)
			r.edit(t, svc, unset(hzProxy)).succeeded(t)
			r.cloud.SetOutage(true)
			r.edit(t, svc, ofType(corev1.ServiceTypeNodePort)).failed(t)
			r.write(t, svc, ofType(corev1.ServiceTypeLoadBalancer))
			r.cloud.SetOutage(false)
			expectProxy(t, r.edit(t, svc, touch).succeeded(t))
		})
		t.Run("after a first sync that failed late", func(t *testing.T) {
			svc := r.create(t, "unfinished", hzProxyOn, set(hzPrivateTargets, "yes")).failed(t)
			r.awaitRelease(t, hzFeatures[1])
			r.edit(t, svc, unset(hzProxy)).failed(t)
			release.restart(t)
			expectProxy(t, r.edit(t, svc, unset(hzPrivateTargets)).succeeded(t))
		})
	})
}

// underEachPolicy runs the test with and without the hold policy. lbshim is not yet installed.
func underEachPolicy(t *testing.T, v *vendor, version string, test func(*testing.T, *rig)) {
	for name, policy := range map[string]holdPolicy{"policy": withHoldPolicy, "no policy": withoutHoldPolicy} {
		t.Run(string(v.name)+"-"+version+"/"+name, func(t *testing.T) {
			t.Parallel()
			test(t, newRig(t, v, version, policy))
		})
	}
}

func (r *rig) createHeld(t *testing.T, name string, changes ...fixture.Option) *corev1.Service {
	t.Helper()
	return r.awaitMode(t, r.create(t, name, changes...).succeeded(t), proxy)
}

func isHeld(svc *corev1.Service) bool {
	return meta.IsStatusConditionTrue(svc.Status.Conditions, api.ConditionIPModeManaged)
}

func (r *rig) changesBytes(t *testing.T, svc *corev1.Service) bool {
	t.Helper()
	balancer, ok := r.cloud.Balancer(r.get(t, svc))
	if !ok {
		t.Fatalf("%s has no load balancer", svc.Name)
	}
	return balancer.ChangesBytes()
}

// awaitRelease has lbshim give back the Proxy of a new Service, so it has had time to do that to any other.
func (r *rig) awaitRelease(t *testing.T, f feature) {
	t.Helper()
	witness := r.createHeld(t, "witness-"+strings.ToLower(rand.Text()), f.on...)
	r.awaitMode(t, r.edit(t, witness, f.off...).succeeded(t), vip)
}

// expectStillHeld checks every revision from the given ones on. witness is a feature whose Proxy is lbshim's.
func (r *rig) expectStillHeld(t *testing.T, witness feature, held []*corev1.Service) {
	t.Helper()
	for _, svc := range held {
		r.settle(t, svc)
	}
	r.awaitRelease(t, witness)
	for _, svc := range held {
		if !r.changesBytes(t, svc) {
			t.Fatalf("%s: the load balancer no longer changes the bytes, and the test needs it to", svc.Name)
		}
		r.expectNever(t, svc, vip)
	}
}
