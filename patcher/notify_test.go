package patcher

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/lbshim/lbshim/internal/api"
	"github.com/lbshim/lbshim/internal/testing/apiserver"
	"github.com/lbshim/lbshim/internal/testing/fixture"
)

const (
	forbidsCost = hetzner + "policy: {rules: [{name: cost, mode: audit, forbidAnnotations: [example.com/size]}]}"
	violations  = "lbshim_policy_violations"
)

var oversized = fixture.Annotated("example.com/size", "xl")

func affordable(svc *corev1.Service) { delete(svc.Annotations, "example.com/size") }

func (s *scene) violationEvents(fieldSelector string) []corev1.Event {
	s.Helper()
	list, err := s.server.Client.CoreV1().Events(s.namespace).List(s.Context(),
		metav1.ListOptions{FieldSelector: "type=Warning,reason=" + string(api.EventViolation) + fieldSelector})
	apiserver.Must(s, err)
	return list.Items
}

// expectTold waits for exactly this many Events on a Service, one of which has all of the texts.
func (s *scene) expectTold(name string, count int, texts ...string) (event corev1.Event) {
	s.Helper()
	apiserver.Eventually(s, func() error {
		events := s.violationEvents(",involvedObject.name=" + name)
	candidates:
		for _, event = range events {
			for _, text := range texts {
				if !strings.Contains(event.Message, text) {
					continue candidates
				}
			}
			if len(events) == count {
				return nil
			}
		}
		return fmt.Errorf("%s has Events %v, want %d, with %q", name, events, count, texts)
	})
	return event
}

// settleAudit returns once owners have been told of all that came before. Events go out in the order of names.
func (s *scene) settleAudit() {
	s.Helper()
	name := fmt.Sprintf("zz-marker-%d", markers.Add(1))
	s.provision(name, vip, oversized)
	s.expectTold(name, 1)
	apiserver.Must(s, s.services.Delete(s.Context(), name, metav1.DeleteOptions{}))
}

func TestOneEventWhenAServiceStartsToBreakARule(t *testing.T) {
	s := newScene(t)
	s.provision("old", vip, oversized)
	s.provision("edited", vip)
	s.provision("labelled", vip, fixture.Annotated("example.com/zone", "a"))
	s.provision("excused", vip, oversized)
	stored := s.get("old").ResourceVersion
	end := time.Now().Add(5 * time.Second).Truncate(time.Second)
	config := hetzner + fmt.Sprintf(`
policy:
  exceptions: [{services: ["*/excused"], rules: [cost], until: %q, reason: moving}]
  rules:
  - {name: cost, mode: audit, message: Ask the platform team, forbidAnnotations: [example.com/size]}
  - {name: zones, mode: enforce, namespaceSelector: {matchLabels: {tier: strict}}, forbidAnnotations: [example.com/zone]}
  - {name: kept, forbidAnnotations: [example.com/other]}`, end.Format(time.RFC3339))
	r := s.start(config, nil)

	s.expectTold("old", 1, `rule "cost"`, "mode audit", "example.com/size", "Ask the platform team")
	s.edit("edited", oversized)
	s.expectTold("edited", 1, `rule "cost"`)
	s.expectEvents("labelled")
	_, err := s.server.Client.CoreV1().Namespaces().Patch(t.Context(), s.namespace, types.MergePatchType,
		[]byte(`{"metadata": {"labels": {"tier": "strict"}}}`), metav1.PatchOptions{})
	apiserver.Must(t, err)
	s.expectTold("labelled", 1, `rule "zones"`, "mode enforce")
	if event := s.expectTold("excused", 1, `rule "cost"`); event.FirstTimestamp.Time.Before(end) {
		t.Errorf("told at %s, before the exception ended at %s", event.FirstTimestamp, end)
	}
	s.expectMetric(r, violations, "cost", 3)
	s.expectMetric(r, violations, "", 4)
	s.expectMetric(r, "lbshim_policy_exception_end_timestamp_seconds", "0", float64(end.Unix()))

	s.edit("edited", affordable)
	s.settleAudit()
	s.edit("edited", oversized)
	s.expectTold("edited", 2)
	s.edit("edited", fixture.Annotated("example.com/size", "xxl"))
	s.settleAudit()
	if told := len(s.violationEvents(",involvedObject.name=old")) + len(s.violationEvents(",involvedObject.name=edited")); told != 3 {
		t.Errorf("old and edited have %d Events, want 1 and 2", told)
	}

	// The Events expire, and another replica takes over.
	standby := s.start(config, nil)
	s.settleAudit()
	s.expectMetric(standby, violations, "", 0)
	r.stop()
	apiserver.Must(t, s.server.Client.CoreV1().Events(s.namespace).DeleteCollection(t.Context(), metav1.DeleteOptions{}, metav1.ListOptions{}))
	s.expectMetric(r, violations, "", 0)
	s.settleAudit()
	if events := s.violationEvents(""); len(events) != 1 {
		t.Errorf("want the marker's Event alone, got %v", events)
	}
	if s.get("old").ResourceVersion != stored {
		t.Error("the Service was written")
	}
}

func TestALeaderThatCouldNotRecordAnEventCausesNoSecond(t *testing.T) {
	s := newScene(t)
	s.provision("web", vip, oversized)
	r := s.start(forbidsCost, func(request *http.Request, next http.RoundTripper) (*http.Response, error) {
		if request.Method == http.MethodPost && strings.HasSuffix(request.URL.Path, "/leases") && len(s.violationEvents("")) > 0 {
			return nil, errors.New("lost")
		}
		return next.RoundTrip(request)
	})
	s.expectLogged(r, "record who was told")
	r.stop()
	s.start(forbidsCost, nil)
	s.settleAudit()
	s.expectEvents("web", api.EventViolation)
}

func (s *scene) expectLogged(r *replica, text string) {
	s.Helper()
	apiserver.Eventually(s, func() error {
		if r.logged(text) == 0 {
			return fmt.Errorf("the log lacks %q", text)
		}
		return nil
	})
}

func TestManyViolationsHoldUpNeitherRepairsNorOtherNamespaces(t *testing.T) {
	s, refusing := newScene(t), newScene(t)
	if s.namespace < refusing.namespace {
		s, refusing = refusing, s
	}
	refusing.provision("web", vip, oversized)
	const many = eventsPerRound + 5
	for i := range many {
		svc := fixture.New(oversized)
		svc.Namespace, svc.Name = s.namespace, fmt.Sprint("many-", i)
		_, err := s.services.Create(t.Context(), svc, metav1.CreateOptions{})
		apiserver.Must(t, err)
	}
	var refuse atomic.Bool
	refuse.Store(true)
	s.start(forbidsCost, func(request *http.Request, next http.RoundTripper) (*http.Response, error) {
		if refuse.Load() && strings.HasSuffix(request.URL.Path, refusing.namespace+"/events") {
			return nil, errors.New("refused")
		}
		return next.RoundTrip(request)
	})
	s.expectTold("many-0", 1)
	s.provision("ingress", vip, proxyOn, fixture.Annotated(api.AnnotationIPMode, "Proxy"))
	s.expectEvents("ingress", api.EventSet)
	if len(s.violationEvents("")) == many {
		t.Error("the repair's Event came after all of the violations'")
	}
	s.expectTold("many-1", 1)
	refuse.Store(false)
	refusing.expectTold("web", 1)
	s.settleAudit()
	if told := len(s.violationEvents("")); told != many+1 {
		t.Errorf("%d Events for %d Services and the marker", told, many)
	}
}

func TestAServiceTooLargeToCacheIsJudgedWholeAndReadOnce(t *testing.T) {
	s := newScene(t)
	const key = "load-balancer.hetzner.cloud/name"
	s.provision("large", vip, fixture.Annotated(key, strings.Repeat("a", 40<<10)))
	var reads atomic.Int32
	s.start(hetzner+"policy: {rules: [{name: cost, forbidAnnotations: [example.com/size, "+key+"]}]}",
		func(request *http.Request, next http.RoundTripper) (*http.Response, error) {
			if request.Method == http.MethodGet && strings.HasSuffix(request.URL.Path, "/services/large") {
				reads.Add(1)
			}
			return next.RoundTrip(request)
		})
	s.expectTold("large", 1, key)
	s.settleAudit()
	before := reads.Load()
	s.settleAudit()
	if again := reads.Load() - before; again > 0 {
		t.Errorf("read %d more times with nothing changed", again)
	}
}

func TestTheAPIServerStoresAFullLedger(t *testing.T) {
	s := newScene(t)
	leases := s.server.Client.CoordinationV1().Leases(s.namespace)
	saved, err := loadLedger(t.Context(), leases, "full")
	apiserver.Must(t, err)
	saved.told, saved.epoch = sets.New[breachKey](), 10
	for i := range maxTold {
		saved.told.Insert(keyOf(&violation{uid: types.UID(fmt.Sprint(i))}))
	}
	apiserver.Must(t, saved.save(t.Context(), "hetzner"))
	loaded, err := loadLedger(t.Context(), leases, "full")
	apiserver.Must(t, err)
	if len(loaded.told) != maxTold || !loaded.told.Equal(saved.told) || loaded.epoch != saved.epoch {
		t.Errorf("loaded %d keys of epoch %d", len(loaded.told), loaded.epoch)
	}
}
