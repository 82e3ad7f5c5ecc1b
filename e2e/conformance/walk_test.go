package conformance

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/lbshim/lbshim/e2e/lab"
	"github.com/lbshim/lbshim/internal/testing/apiserver"
)

var walkSeed = flag.Uint64("seed", 1, "the seed of the random walks")

const (
	walkers    = 12
	walkRounds = 14
)

func TestRandomWalkOnDigitalOcean(t *testing.T) {
	births := []step{
		do("network", doNetworkKind), do("no type"), do("regional", doRegional),
		do("regional with PROXY", doRegional, doProxyOn), do("regional with TLS", doRegional, doCertificate),
	}
	edits := []step{
		do("PROXY on", doProxyOn), do("PROXY off", unset(doProxy)),
		do("TLS on", doCertificate), do("TLS off", unset(doCertificateID)),
		do("regional", doRegional), do("network", doNetworkKind), do("no type", unset(doType)),
		do("failing type edit", doFailingTypeEdit...), do("all off beside a bad size", unset(doProxy, doCertificateID), doBadSize),
		do("repair", unset(doSizeUnit, doCertificateName)), do("repair", unset(doSizeUnit, doCertificateName)),
		do("hostname", set(doPrefix+"hostname", "lb.example.com")), do("no hostname", unset(doPrefix+"hostname")),
		do("NodePort", ofType(corev1.ServiceTypeNodePort)),
		do("LoadBalancer", ofType(corev1.ServiceTypeLoadBalancer)), do("LoadBalancer", ofType(corev1.ServiceTypeLoadBalancer)),
	}
	onDigitalOcean(t, func(t *testing.T, r *rig) { r.walk(t, r.install(t, ""), births, edits) })
}

// walker is a Service, and what has happened to it.
type walker struct {
	*corev1.Service
	trail []string
	// passedThrough holds the addresses of its pass-through load balancers.
	passedThrough []string
}

// trouble is what goes on while a round's edits are made.
type trouble struct {
	name       string
	begin, end func()
}

// walk edits Services at random through outages and restarts, and judges ipMode by the fake cloud alone.
// A Service gets one edit a round: of two made while lbshim is down, it could not know the first.
func (r *rig) walk(t *testing.T, release *apiserver.Release, births, edits []step) {
	random := rand.New(rand.NewPCG(*walkSeed, 0))
	all := make([]*walker, walkers)
	for i := range all {
		birth := births[i%len(births)]
		all[i] = &walker{Service: r.create(t, fmt.Sprintf("walker-%d", i), birth.changes...).succeeded(t), trail: []string{birth.name}}
	}
	nothing, startLbshim := func() {}, func() { must(t, release.Start(t.Context())) }
	troubles := []trouble{
		{"all is well", nothing, nothing},
		{"all is well", nothing, nothing},
		{"the cloud is out", func() { r.cloud.SetOutage(true) }, func() { r.cloud.SetOutage(false) }},
		{"the controller is down", r.stopController, func() { r.restartController(t) }},
		{"lbshim is down", release.Stop, startLbshim},
		{"lbshim is replaced", nothing, startLbshim},
	}
	r.expectSuited(t, all)
	for range walkRounds {
		trouble := troubles[random.IntN(len(troubles))]
		trouble.begin()
		for _, w := range all {
			edit := edits[random.IntN(len(edits))]
			w.trail = append(w.trail, edit.name+" while "+trouble.name)
			r.write(t, w.Service, edit.changes...)
		}
		if r.controllerRuns() {
			must(t, r.syncs.catchUp(t.Context()))
		}
		trouble.end()
		r.expectSuited(t, all)
	}
}

func (r *rig) controllerRuns() bool {
	select {
	case <-r.controller.Exited():
		return false
	default:
		return true
	}
}

// expectSuited gives lbshim time to replace a wrong VIP. A Proxy that cuts off traffic must never have been stored.
func (r *rig) expectSuited(t *testing.T, all []*walker) {
	t.Helper()
	for _, w := range all {
		if b, _ := r.cloud.Balancer(r.settle(t, w.Service).Service); b.PassThrough {
			w.passedThrough = append(w.passedThrough, b.IP.String())
		}
	}
	r.awaitPatcher(t)
	for _, w := range all {
		revisions, err := lab.History(t.Context(), r.Server, w.Service)
		must(t, err)
		for _, svc := range revisions {
			if lab.IPMode(svc) == proxy && slices.Contains(w.passedThrough, svc.Status.LoadBalancer.Ingress[0].IP) {
				t.Fatal(w.fault("Proxy on a pass-through load balancer", svc))
			}
		}
		apiserver.Eventually(t, func() error {
			svc := r.get(t, w.Service)
			if b, _ := r.cloud.Balancer(svc); lab.IPMode(svc) == vip && b.ChangesBytes() {
				return w.fault("VIP on a load balancer that changes the bytes", svc)
			}
			return nil
		})
	}
}

func (w *walker) fault(what string, svc *corev1.Service) error {
	return fmt.Errorf("%s has %s, with -seed=%d, after:\n%s\nannotations: %v\nconditions: %v",
		svc.Name, what, *walkSeed, strings.Join(w.trail, "\n"), svc.Annotations, svc.Status.Conditions)
}
