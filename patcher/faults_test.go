package patcher

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lbshim/lbshim/internal/api"
	"github.com/lbshim/lbshim/internal/ipmode"
	"github.com/lbshim/lbshim/internal/testing/apiserver"
	"github.com/lbshim/lbshim/internal/testing/fixture"
)

// beforeFirstWrite lets another writer get in between the patcher's read and its write.
func beforeFirstWrite(interfere func()) fault {
	var once sync.Once
	return func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
		if isStatusWrite(r) {
			once.Do(interfere)
		}
		return next.RoundTrip(r)
	}
}

// watch calls back for each stored revision from now on.
func (s *scene) watch(each func(*corev1.Service)) {
	list, err := s.services.List(s.Context(), metav1.ListOptions{})
	apiserver.Must(s, err)
	revisions, err := s.services.Watch(s.Context(), metav1.ListOptions{ResourceVersion: list.ResourceVersion})
	apiserver.Must(s, err)
	var running sync.WaitGroup
	running.Go(func() {
		for event := range revisions.ResultChan() {
			if svc, ok := event.Object.(*corev1.Service); ok {
				each(svc)
			}
		}
	})
	s.Cleanup(running.Wait)
}

func TestAStaleAddressIsNeverRestored(t *testing.T) {
	const moved = "203.0.113.99"
	s := newScene(t)
	s.provision("edge", vip, proxyOn)
	s.watch(func(svc *corev1.Service) {
		if ip := svc.Status.LoadBalancer.Ingress[0].IP; ip != moved {
			t.Errorf("revision %s has %s again", svc.ResourceVersion, ip)
		}
	})
	s.start(hetzner, beforeFirstWrite(func() { s.setStatus("edge", vip, moved) }))
	s.expect("edge", proxy, true)
}

func TestAWriteDecidedOnAStaleServiceIsRefused(t *testing.T) {
	s := newScene(t)
	s.provision("edge", vip, proxyOn)
	s.watch(func(svc *corev1.Service) {
		if svc.Name == "edge" && ipmode.HasCondition(svc) {
			t.Error("claimed a Proxy that the vendor had just set")
		}
	})
	raced := make(chan struct{})
	s.start(hetzner, beforeFirstWrite(func() { s.setStatus("edge", proxy, address); close(raced) }))
	<-raced
	s.settle()
	s.expect("edge", proxy, false)
}

func TestItConvergesThroughConflictsAndThrottling(t *testing.T) {
	s := newScene(t)
	s.provision("edge", vip, proxyOn)
	s.provision("vendor", proxy)
	refusals := []int{http.StatusConflict, http.StatusTooManyRequests, http.StatusTooManyRequests, http.StatusServiceUnavailable, http.StatusConflict}
	var attempts atomic.Int32
	s.start(hetzner, func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
		if isStatusWrite(r) {
			if n := int(attempts.Add(1)); n <= len(refusals) {
				return &http.Response{StatusCode: refusals[n-1], Request: r, Header: http.Header{}, Body: io.NopCloser(strings.NewReader("refused"))}, nil
			}
		}
		return next.RoundTrip(r)
	})
	s.expect("edge", proxy, true)
	s.expect("vendor", proxy, false)
}

// expiringWatch loses the first watch's events from when it is stalled, and ends it as expired when it is released.
type expiringWatch struct {
	stall   chan context.CancelFunc
	release chan struct{}
}

func (e *expiringWatch) roundTrip(r *http.Request, next http.RoundTripper) (*http.Response, error) {
	if r.URL.Path != "/api/v1/services" || !r.URL.Query().Has("watch") || isClosed(e.release) {
		return next.RoundTrip(r)
	}
	ctx, stall := context.WithCancel(r.Context())
	r = r.Clone(ctx)
	r.Header.Set("Accept", "application/json")
	response, err := next.RoundTrip(r)
	if err != nil || response.StatusCode != http.StatusOK {
		stall()
		return response, err
	}
	e.stall <- stall
	events := response.Body
	spliced, splice := io.Pipe()
	response.Body = spliced
	go func() {
		defer splice.Close()
		_, _ = io.Copy(splice, events)
		<-e.release
		_, _ = io.WriteString(splice, `{"type":"ERROR","object":{"kind":"Status","apiVersion":"v1","status":"Failure","reason":"Expired","code":410}}`)
	}()
	return response, nil
}

func isClosed(signal chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}

func TestItCatchesUpAfterAnExpiredWatch(t *testing.T) {
	s := newScene(t)
	s.provision("missed", vip, proxyOn)
	s.provision("steady", vip, proxyOn)
	watch := &expiringWatch{stall: make(chan context.CancelFunc, 8), release: make(chan struct{})}
	s.start(hetzner, watch.roundTrip)
	s.expectEvents("missed", api.EventSet)
	s.expectEvents("steady", api.EventSet)
	steady := s.get("steady").ResourceVersion

	for stall := range watch.stall {
		if stall(); len(watch.stall) == 0 {
			break
		}
	}
	s.setStatus("missed", vip, address)
	close(watch.release)
	s.expect("missed", proxy, true)
	if s.get("steady").ResourceVersion != steady {
		t.Error("a Service that was right got a write")
	}
}

func TestALostLeaseIsWonAgainWithoutARestart(t *testing.T) {
	s := newScene(t)
	var cutOff atomic.Bool
	r := s.start(hetzner, func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
		if cutOff.Load() && strings.Contains(r.URL.Path, "/leases") {
			return nil, errors.New("cut off")
		}
		return next.RoundTrip(r)
	})
	s.expectMetric(r, "lbshim_leader", "", 1)
	cutOff.Store(true)
	s.expectMetric(r, "lbshim_leader", "", 0)
	s.provision("edge", vip, proxyOn)
	cutOff.Store(false)
	s.expect("edge", proxy, true)
}

func TestItBacksOffFromAControllerThatRevertsAtOnce(t *testing.T) {
	s := newScene(t)
	s.provision("edge", vip, proxyOn)
	s.watch(func(svc *corev1.Service) {
		if svc.Name == "edge" && ipmode.Current(svc) == proxy && svc.Annotations[api.AnnotationIPMode] == "" {
			s.setStatus("edge", vip, address)
		}
	})
	r := s.start(hetzner, nil)
	apiserver.Eventually(t, func() error {
		if events := s.events("edge"); !slices.Contains(events, api.EventContested) {
			return fmt.Errorf("Events are %v", events)
		}
		return nil
	})
	s.expectMetric(r, "lbshim_ipmode_contested_total", "", 1)

	// The rate is the subject here, and a slow machine only lowers it.
	began, before := time.Now(), r.writes.Load()
	apiserver.Eventually(t, func() error {
		if r.writes.Load() < before+2 {
			return errors.New("it has stopped trying")
		}
		return nil
	})
	if took := time.Since(began); took < 2*time.Second {
		t.Errorf("2 writes in %v while contested", took)
	}
	s.edit("edge", fixture.Annotated(api.AnnotationIPMode, "VIP"))
	s.expect("edge", vip, false)
}

func TestDeletionCausesNoRetriesAndNoErrors(t *testing.T) {
	s := newScene(t)
	s.provision("doomed", vip, proxyOn)
	s.provision("terminating", vip)
	deleted := make(chan error, 1)
	r := s.start(hetzner, beforeFirstWrite(func() { deleted <- s.services.Delete(t.Context(), "doomed", metav1.DeleteOptions{}) }))
	apiserver.Must(t, <-deleted)
	s.settle()

	apiserver.Must(t, s.server.Client.CoreV1().Namespaces().Delete(t.Context(), s.namespace, metav1.DeleteOptions{}))
	s.edit("terminating", proxyOn)
	s.expect("terminating", proxy, true)
	r.stop()
	if writes, errs := r.writes.Load(), r.logged("level=ERROR"); writes != 3 || errs != 0 {
		t.Errorf("%d writes and %d errors, want one write for each of three Services and no error", writes, errs)
	}
}
