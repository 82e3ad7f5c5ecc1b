package patcher

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lbshim/lbshim/internal/api"
	"github.com/lbshim/lbshim/internal/ipmode"
	"github.com/lbshim/lbshim/internal/testing/apiserver"
	"github.com/lbshim/lbshim/internal/testing/fixture"
)

const (
	digitalOcean = "provider: digitalocean\n"
	doPrefix     = "service.beta.kubernetes.io/do-loadbalancer-"

	started, succeeded, failed = api.EventSyncStarted, api.EventSyncSucceeded, api.EventSyncFailed
)

var (
	network  = fixture.Annotated(doPrefix+"type", "REGIONAL_NETWORK")
	regional = []fixture.Option{
		fixture.Annotated(doPrefix+"type", "REGIONAL"), fixture.Annotated(doPrefix+"enable-proxy-protocol", "true"),
	}
)

func (s *scene) expectEvidence(name, text string) {
	s.Helper()
	apiserver.Eventually(s, func() error {
		condition := meta.FindStatusCondition(s.get(name).Status.Conditions, api.ConditionEvidence)
		if condition == nil || !strings.Contains(condition.Message, text) {
			return fmt.Errorf("%s has the evidence %v, want %s", name, condition, text)
		}
		return nil
	})
}

func TestOnlyASuccessfulSyncAfterTheEditGivesProxyBack(t *testing.T) {
	s := newScene(t)
	s.start(hetzner, nil)
	stories := map[string]struct{ before, after []api.EventReason }{
		"no-sync":     {before: []api.EventReason{started, succeeded}},
		"failed":      {after: []api.EventReason{started, failed}},
		"began-early": {before: []api.EventReason{started}, after: []api.EventReason{succeeded}},
		"then-failed": {after: []api.EventReason{started, succeeded, started, failed}},
	}
	for name, story := range stories {
		s.provision(name, vip, proxyOn)
		s.expect(name, proxy, true)
		s.report(name, story.before...)
	}
	s.provision("synced", vip, proxyOn)
	s.expect("synced", proxy, true)
	for name, story := range stories {
		s.edit(name, proxyOff)
		s.expectEvidence(name, "awaiting")
		s.report(name, story.after...)
	}
	s.edit("synced", proxyOff)
	s.report("synced", started, succeeded)

	s.expect("synced", vip, false)
	s.settle()
	for name := range stories {
		s.expect(name, proxy, true)
		s.report(name, started, succeeded)
	}
	for name := range stories {
		s.expect(name, vip, false)
	}
}

func TestASyncDuringAnOutageCountsOnlyIfItFollowedTheEdit(t *testing.T) {
	s := newScene(t)
	first := s.start(hetzner, nil)
	for _, name := range []string{"before", "after"} {
		s.provision(name, vip, proxyOn)
		s.expect(name, proxy, true)
	}
	first.stop()
	s.report("before", started, succeeded)
	s.edit("before", proxyOff)
	s.edit("after", proxyOff)
	s.report("after", started, succeeded)

	s.start(hetzner, nil)
	s.expect("after", vip, false)
	s.settle()
	s.expect("before", proxy, true)
}

func TestATriggerThatCameAndWentBeforeThePatcherActedStillCounts(t *testing.T) {
	s := newScene(t)
	s.provision("edge", vip)
	s.start(hetzner, beforeFirstWrite(func() { s.edit("edge", proxyOff) }))
	s.edit("edge", proxyOn)
	s.expect("edge", proxy, true)
	s.report("edge", started, succeeded)
	s.expect("edge", vip, false)
}

func TestAnEditedKindOfLoadBalancerIsNotBelievedByTheNextLeader(t *testing.T) {
	s := newScene(t)
	s.provision("stated", vip, network)
	s.provision("assumed", vip)
	first := s.start(digitalOcean, nil)
	s.expectEvidence("stated", "PassThrough")
	first.stop()

	s.edit("stated", regional...)
	s.edit("assumed", regional...)
	s.start(digitalOcean, nil)
	s.expect("assumed", proxy, true)
	s.expectEvents("stated", api.EventUnsure)
	s.expect("stated", vip, false)
	s.setStatus("stated", vip, "203.0.113.99")
	s.expect("stated", proxy, true)
}

func TestAFirstInstallHoldsBackWhileTheLastSyncFailed(t *testing.T) {
	s := newScene(t)
	s.provision("edge", vip, regional...)
	s.report("edge", started, succeeded, started, failed)
	s.start(digitalOcean, nil)
	s.expectEvents("edge", api.EventUnsure)
	s.expect("edge", vip, false)
	s.report("edge", started, succeeded)
	s.expect("edge", proxy, true)
}

func TestWithoutTheRightToListEventsTheServiceIsBelieved(t *testing.T) {
	s := newScene(t)
	s.provision("edge", vip, regional...)
	s.start(digitalOcean, func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
		if r.Method == http.MethodGet && strings.HasSuffix(r.URL.Path, "/events") {
			r = r.Clone(r.Context())
			r.Header.Set("Impersonate-User", "nobody")
		}
		return next.RoundTrip(r)
	})
	s.expect("edge", proxy, true)
}

func TestASyncIsPlacedAfterAnEdit(t *testing.T) {
	now := time.Unix(1000, 0)
	seen := edit{seenAt: now.Add(-time.Minute), version: "500", stillLatestAt: "510", before: ipmode.Sync{EndVersion: "40"}}
	for _, tc := range []struct {
		name, service, start string
		began, lastEvent     time.Duration
		sharesOrder, want    bool
	}{
		{name: "by the Events' own order, where they have another etcd", start: "41", want: true},
		{name: "by the Service's order, where they share one", start: "501", sharesOrder: true, want: true},
		{name: "not when that puts it first", start: "41", sharesOrder: true},
		{name: "not when it was on record already", start: "39"},
		{name: "not when it comes from a backlog", start: "41", began: -time.Minute},
		{name: "not before it has stayed the latest", start: "41", lastEvent: time.Minute},
		{name: "not for a revision that the handler has yet to see", service: "511", start: "41"},
	} {
		svc, lastEdit := &corev1.Service{ObjectMeta: metav1.ObjectMeta{ResourceVersion: tc.service}}, seen
		lastEdit.lastEventAt = seen.seenAt.Add(tc.lastEvent)
		latest := ipmode.Sync{Outcome: ipmode.SyncSucceeded, StartVersion: tc.start, Began: seen.seenAt.Add(tc.began)}
		if got, _ := lastEdit.relate(svc, latest, tc.sharesOrder, now); got.AfterEdit != tc.want {
			t.Errorf("%s: got %+v", tc.name, got)
		}
	}
}
