package charts

import (
	"cmp"
	"flag"
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	typedv1 "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/lbshim/lbshim/internal/admission"
	"github.com/lbshim/lbshim/internal/api"
	"github.com/lbshim/lbshim/internal/config"
	"github.com/lbshim/lbshim/internal/ipmode"
	"github.com/lbshim/lbshim/internal/provider"
	"github.com/lbshim/lbshim/internal/testing/apiserver"
	"github.com/lbshim/lbshim/internal/testing/fixture"
)

var (
	skipSeed     = flag.Uint64("seed", 1, "seeds TestSkippedRequestsNeededNoCall")
	skipServices = flag.Int("services", 25, "how many stored Services that test tries under each config")
)

// skipLab sends dry runs under one config after another, to webhooks that only note the call.
type skipLab struct {
	t        *testing.T
	server   *apiserver.Server
	release  *apiserver.Release
	webhooks *recorder
	in       string
	cfg      *config.Config
	text     string
	upgrades int
}

func newSkipLab(t *testing.T, server *apiserver.Server) *skipLab {
	l := &skipLab{t: t, server: server, release: installChart(t, server, ""), in: server.Namespace(t, "skips", nil)}
	l.webhooks = startRecorder(t, server)
	return l
}

func (l *skipLab) as(user string) typedv1.ServiceInterface {
	return typedv1.NewForConfigOrDie(l.server.ConfigAs(user, "system:masters")).Services(l.in)
}

// configure returns once the API server has loaded both registrations, which it shows by their new timeout.
func (l *skipLab) configure(text string) {
	var err error
	l.text, l.upgrades = text, l.upgrades+1
	l.cfg, err = config.Parse([]byte(text))
	must(l.t, err)
	seconds := 11 + l.upgrades%10
	must(l.t, l.release.UpgradeChart(l.t.Context(), fmt.Sprintf("{webhook: {timeoutSeconds: %d}, config: %s}", seconds, text)))
	apiserver.Eventually(l.t, func() error {
		_, err := l.as("tenant").Create(l.t.Context(), service(l.t, lb()), metav1.CreateOptions{DryRun: dryRun})
		for _, path := range []string{api.PathMutate, api.PathValidate} {
			if got := l.webhooks.timeoutOf(path); got != fmt.Sprint(seconds, "s") {
				return fmt.Errorf("%s was last called with the timeout %q (error: %w)", path, got, err)
			}
		}
		return err
	})
}

// store writes the status as the patcher, whose writes neither the hold policy nor a webhook sees.
func (l *skipLab) store(svc *corev1.Service) *corev1.Service {
	svc = fixture.With(svc, func(svc *corev1.Service) { svc.Namespace, svc.Name, svc.GenerateName = l.in, "", "edge-" })
	stored, err := l.as(account).Create(l.t.Context(), svc, metav1.CreateOptions{})
	must(l.t, err)
	stored.Status = svc.Status
	stored, err = l.as(account).UpdateStatus(l.t.Context(), stored, metav1.UpdateOptions{})
	must(l.t, err)
	return stored
}

// send returns the paths called, and the Service as the hold policy left it.
func (l *skipLab) send(w write, stored *corev1.Service) (calls string, admitted *corev1.Service) {
	update := l.as(w.user).Update
	if w.viaStatus {
		update = l.as(w.user).UpdateStatus
	}
	calls, err := l.webhooks.during("", func() (err error) {
		admitted, err = update(l.t.Context(), fixture.With(stored, w.edit), metav1.UpdateOptions{DryRun: dryRun})
		return err
	})
	must(l.t, err)
	return calls, admitted
}

func TestEverydayWritesMakeNoCall(t *testing.T) {
	l := newSkipLab(t, shared.Server(t))
	holdLab{l.server, l.in}.awaitSync(t, "Proxy")
	for _, test := range []struct {
		config string
		// resyncCalls are those of a plain LoadBalancer's resync and of one with PROXY.
		resyncCalls [2]bool
	}{
		{config: "{provider: linode}"},
		{config: "{provider: digitalocean, providerVersion: v0.1.68}"},
		{config: "{provider: hetzner, providerVersion: v1.20.0}"},
		{config: "{provider: scaleway, ipMode: {when: [ProxyProtocol, Always]}}"},
		{config: "{provider: acme, " + customProviders + "}"},
		{config: "{provider: auto}", resyncCalls: [2]bool{false, true}},
		{config: "{provider: digitalocean, providerVersion: v0.1.60}", resyncCalls: [2]bool{true, true}},
	} {
		l.configure(test.config)
		plain := fixture.New(fixture.Claimed, fixture.At(corev1.LoadBalancerIPModeVIP, "192.0.2.1", "2001:db8::1"))
		sel := l.cfg.Providers().Select(plain, "linode")
		edit, err := sel.Provider.WriteProxyProtocol(fixture.New(), provider.ProxyOn)
		must(t, err)
		for i, svc := range []*corev1.Service{plain, fixture.With(plain, edit.Apply)} {
			stored := l.store(repaired(t, l.cfg, svc, sel))
			calls, admitted := l.send(write{user: ccm, viaStatus: true, edit: resync}, stored)
			if (calls != "") != test.resyncCalls[i] || ipmode.Current(admitted) != ipmode.Current(stored) {
				t.Errorf("%s: a resync of %v called %q and stored %s", test.config, svc.Annotations, calls, ipmode.Current(admitted))
			}
			if calls, _ := l.send(write{user: "tenant", edit: withLabel("team", "a")}, stored); calls != "" {
				t.Errorf("%s: a label called %q", test.config, calls)
			}
		}
	}
}

// For more: go test ./charts -run TestSkippedRequests -seed 2 -services 200
func TestSkippedRequestsNeededNoCall(t *testing.T) {
	t.Run("newest", func(t *testing.T) { testSkippedRequests(t, shared.Server(t), 1) })
	t.Run("oldest", func(t *testing.T) {
		testSkippedRequests(t, apiserver.New(t, apiserver.Options{Version: apiserver.Kubernetes129}), 8)
	})
}

// testSkippedRequests takes every nth config.
func testSkippedRequests(t *testing.T, server *apiserver.Server, nth int) {
	l, random, skipped := newSkipLab(t, server), rand.New(rand.NewPCG(*skipSeed, 0)), map[string]int{}
	for i, text := range randomConfigs(random) {
		if i%nth != 0 {
			continue
		}
		l.configure(text)
		for range *skipServices {
			w := newWorld(t, random, l.cfg)
			stored := l.store(w.storedService())
			for _, write := range w.writes() {
				calls, admitted := l.send(write, stored)
				l.expectNoLoss(w, write, strings.Fields(calls), stored, admitted)
				if calls == "" {
					skipped[fmt.Sprintf("status=%t held=%t", write.viaStatus, ipmode.Held(stored))]++
				}
			}
		}
	}
	t.Logf("requests that made no call: %v", skipped)
	if nth == 1 && len(skipped) < 4 {
		t.Errorf("some kind of request was never skipped, so nothing is proven of it: %v", skipped)
	}
}

// expectNoLoss asks the core in place of each webhook that was not called.
func (l *skipLab) expectNoLoss(w world, write write, calls []string, stored, admitted *corev1.Service) {
	called := map[string]bool{}
	for _, path := range calls {
		called[path] = true
	}
	req := admission.Request{Service: admitted, Old: stored, Selection: w.selection(admitted), ViaStatus: write.viaStatus}
	req.User.Username = write.user
	var lost string
	if write.viaStatus && !called[api.PathMutateStatus] {
		decide := func(svc *corev1.Service, sync ipmode.Sync) ipmode.Decision {
			return ipmode.Decide(l.cfg, svc, req.Selection, sync)
		}
		if change := ipmode.PlanInFlight(decide, stored, admitted); !change.Empty() {
			lost = string(change.Patch(stored.CreationTimestamp.Time).JSON())
		}
	}
	if mutation := admission.Mutate(l.cfg, req); !write.viaStatus && !called[api.PathMutate] && !reflect.DeepEqual(mutation.Service, admitted) {
		lost = fmt.Sprint(admission.Changes(admitted, mutation.Service))
	}
	if verdict := admission.Validate(l.cfg, req); !called[api.PathValidate] && !reflect.DeepEqual(verdict, admission.Verdict{}) {
		lost = cmp.Or(lost, fmt.Sprint(verdict))
	}
	if lost != "" {
		l.t.Fatalf("config %s, nodes of %q: %s's write called only %q, and the core would have answered\n%s\nstored:  %v\nwritten: %v",
			l.text, w.detected, write.user, calls, lost, stored, admitted)
	}
}
