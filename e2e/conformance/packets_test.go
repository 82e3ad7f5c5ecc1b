package conformance

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/lbshim/lbshim/e2e/cloud"
	"github.com/lbshim/lbshim/e2e/fakecloud"
	"github.com/lbshim/lbshim/e2e/lab"
	"github.com/lbshim/lbshim/e2e/probe"
	"github.com/lbshim/lbshim/internal/testing/apiserver"
	"github.com/lbshim/lbshim/internal/testing/fixture"
)

func TestPacketsBesideDigitalOceansController(t *testing.T) {
	c, r := startLab(t)
	proxied := r.create(t, "proxied", toBackend(probe.ProxyPort), doRegional, doProxyOn).succeeded(t)
	direct := r.create(t, "direct", toBackend(probe.PlainPort), doNetworkKind).succeeded(t)
	awaitCall(t, c.FromOutside, proxied)
	awaitCall(t, c.FromOutside, direct)
	apiserver.Eventually(t, func() error {
		if _, err := c.FromPod(t.Context(), proxied); !lab.IsReset(err) {
			return errors.Join(errors.New("without lbshim, the pod's call was not reset"), err)
		}
		return nil
	})

	must(t, c.Install(t.Context(), ""))
	must(t, c.Settle(t.Context()))

	if source := awaitCall(t, c.FromPod, proxied); source != c.ClientIP {
		t.Errorf("the PROXY header names %s, want the client pod, %s", source, c.ClientIP)
	}
	if source := awaitCall(t, c.FromOutside, proxied); source != lab.OutsideIP {
		t.Errorf("the PROXY header names %s, want the outside client, %s", source, lab.OutsideIP)
	}

	held := r.get(t, proxied)
	for _, step := range []struct {
		name string
		run  func()
	}{
		{"a sync", func() { r.edit(t, proxied, touch).succeeded(t) }},
		{"a restart of the controller", func() { r.restartController(t); r.settle(t, proxied).succeeded(t) }},
		{"a failed edit that turns PROXY off", func() { r.edit(t, proxied, unset(doProxy), doBadSize).failed(t) }},
		{"a failed edit of the type", func() { r.edit(t, direct, doFailingTypeEdit...).failed(t) }},
	} {
		step.run()
		r.awaitPatcher(t)
		if _, err := c.FromPod(t.Context(), proxied); err != nil {
			t.Errorf("after %s, a pod's call fails: %v", step.name, err)
		}
		if _, err := c.FromOutside(t.Context(), direct); err != nil {
			t.Errorf("after %s, an outside call to the pass-through load balancer fails: %v", step.name, err)
		}
	}
	r.expectNever(t, held, vip)
	r.expectNever(t, direct, proxy)
}

// startLab runs a real node, and DigitalOcean's controller on a fake that drives the lab's load balancers.
func startLab(t *testing.T) (*lab.Cluster, *rig) {
	requireBinary(t, &digitalOcean, doVersion)
	if err := lab.Check(t.Context()); err != nil {
		t.Skip(err)
	}
	must(t, lab.BuildImages(t.Context()))
	account := fakecloud.NewDigitalOcean()
	options := lab.Options{NoCloud: true, ProviderID: account.Node(lab.NodeName, lab.NodeIP).Spec.ProviderID}
	c, err := lab.Start(t.Context(), options, func(string) {})
	must(t, err)
	t.Cleanup(c.Stop)

	// The rig's node stands for the same server, with the public address that the kubelet does not report.
	fake := &wiredCloud{DigitalOcean: account, network: c.Network, open: map[netip.Addr]cloud.Balancer{}}
	r := attach(t, c.Server, &digitalOcean, fake)
	r.startController(t, doVersion)
	return c, r
}

func toBackend(targetPort int32) fixture.Option {
	return func(svc *corev1.Service) {
		svc.Spec.Selector = lab.PlainService(svc.Name).Spec.Selector
		svc.Spec.Ports = []corev1.ServicePort{{Port: 80, TargetPort: intstr.FromInt32(targetPort)}}
	}
}

// awaitCall returns the address that the backend saw, once the call works.
func awaitCall(t *testing.T, call func(context.Context, *corev1.Service) (string, error), svc *corev1.Service) (source string) {
	t.Helper()
	apiserver.Eventually(t, func() (err error) {
		source, err = call(t.Context(), svc)
		return err
	})
	return source
}

// wiredCloud brings the lab's load balancers in line with the fake's before it answers the controller.
type wiredCloud struct {
	*fakecloud.DigitalOcean
	network cloud.Network

	mu   sync.Mutex
	open map[netip.Addr]cloud.Balancer
}

func (w *wiredCloud) ServeHTTP(response http.ResponseWriter, request *http.Request) {
	w.mu.Lock()
	defer w.mu.Unlock()
	answer := httptest.NewRecorder()
	w.DigitalOcean.ServeHTTP(answer, request)
	if err := w.wire(context.WithoutCancel(request.Context())); err != nil {
		http.Error(response, err.Error(), http.StatusInternalServerError)
		return
	}
	response.WriteHeader(answer.Code)
	_, _ = answer.Body.WriteTo(response)
}

func (w *wiredCloud) wire(ctx context.Context) error {
	wanted := map[netip.Addr]cloud.Balancer{}
	for _, b := range w.Balancers() {
		wanted[b.IP] = labBalancer(b)
	}
	for ip, b := range w.open {
		if !b.Equal(wanted[ip]) {
			delete(w.open, ip)
			if err := w.network.Close(ctx, b); err != nil {
				return err
			}
		}
	}
	for ip, b := range wanted {
		if _, ok := w.open[ip]; !ok {
			if err := w.network.Open(ctx, b); err != nil {
				return err
			}
			w.open[ip] = b
		}
	}
	return nil
}

func labBalancer(b fakecloud.Balancer) cloud.Balancer {
	versions := map[fakecloud.Proxy]int{fakecloud.ProxyV1: 1, fakecloud.ProxyV2: 2}
	wired := cloud.Balancer{IP: b.IP, PassThrough: b.PassThrough}
	for _, l := range b.Listeners {
		wired.Listeners = append(wired.Listeners, cloud.Listener{
			Port: l.Port, NodePort: l.TargetPort, ProxyVersion: versions[l.Proxy], EndsTLS: l.TLS,
		})
	}
	return wired
}
