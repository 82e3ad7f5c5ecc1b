package e2e

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/lbshim/lbshim/e2e/cloud"
	"github.com/lbshim/lbshim/e2e/lab"
	"github.com/lbshim/lbshim/internal/testing/apiserver"
)

const pace = 100 * time.Millisecond

// loop repeats a step in the background and keeps its failures.
type loop struct {
	stop     func()
	runs     int
	failures []error
}

// repeat runs step at a steady pace until the loop is stopped. Read the results only after that.
func repeat(t *testing.T, step func(ctx context.Context, run int) error) *loop {
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	l := &loop{stop: func() { cancel(); running.Wait() }}
	t.Cleanup(l.stop)
	running.Go(func() {
		ticker := time.NewTicker(pace)
		defer ticker.Stop()
		for ; ctx.Err() == nil; <-ticker.C {
			// The last step runs to its end, so stopping is never a failure.
			if err := step(context.WithoutCancel(ctx), l.runs); err != nil {
				l.failures = append(l.failures, fmt.Errorf("%s: %w", time.Now().Format(time.StampMilli), err))
			}
			l.runs++
		}
	})
	return l
}

func (l *loop) expectNoFailure(t *testing.T, what string) {
	t.Helper()
	l.stop()
	if l.runs == 0 || len(l.failures) > 0 {
		t.Errorf("%d of %d %s failed:\n%v", len(l.failures), l.runs, what, errors.Join(l.failures[:min(len(l.failures), 5)]...))
	}
}

// keepCalling has the client pod call these load balancers in turn.
func (c cluster) keepCalling(t *testing.T, services ...*corev1.Service) *loop {
	return repeat(t, func(ctx context.Context, run int) error {
		_, err := c.FromPod(ctx, services[run%len(services)])
		return err
	})
}

// load is what a fault happens under: Service edits, each of which makes the cloud controller
// write the status again, and requests from a pod.
type load struct {
	cluster  cluster
	services []*corev1.Service
	edits    *loop
	requests *loop
	// failedCalls is the API server's count at the start.
	failedCalls float64
}

// neutralService asks for PROXY in lbshim's words, so an edit of it fails unless the webhooks answer.
func neutralService(name string) *corev1.Service {
	svc := lab.ProxyService(name)
	delete(svc.Annotations, cloud.ScalewayProxyV2)
	svc.Annotations["lbshim.io/proxy-protocol"] = "v2"
	return svc
}

// startLoad needs lbshim installed. It creates these Services, or else one of each kind.
func (c cluster) startLoad(t *testing.T, services ...*corev1.Service) *load {
	t.Helper()
	if len(services) == 0 {
		services = []*corev1.Service{neutralService("load-neutral"), lab.TLSService("load-tls")}
	}
	l := &load{cluster: c}
	for _, svc := range services {
		l.services = append(l.services, c.await(t, c.create(t, svc), isHeld))
	}
	for _, svc := range l.services {
		c.awaitReachable(t, svc)
	}
	l.failedCalls = c.failedWebhookCalls(t)
	l.requests = c.keepCalling(t, l.services...)
	l.edits = repeat(t, func(ctx context.Context, run int) error {
		return lab.Touch(ctx, c.Server, l.services[run%len(l.services)])
	})
	l.awaitSyncs(t, 1)
	return l
}

// awaitSyncs returns when the cloud controller has synced each Service that many times more.
func (l *load) awaitSyncs(t *testing.T, more int) {
	t.Helper()
	var before []int
	for _, svc := range l.services {
		before = append(before, l.cluster.Cloud.Syncs(svc))
	}
	apiserver.Eventually(t, func() error {
		for i, svc := range l.services {
			if got := l.cluster.Cloud.Syncs(svc) - before[i]; got < more {
				return fmt.Errorf("%s was synced %d times, want %d", svc.Name, got, more)
			}
		}
		return nil
	})
}

// expectUnharmed ends the load. No revision may have lost Proxy, and no admission or request may have failed.
func (l *load) expectUnharmed(t *testing.T) {
	t.Helper()
	l.expectAlwaysHeld(t)
	l.edits.expectNoFailure(t, "edits")
	if failed := l.cluster.failedWebhookCalls(t) - l.failedCalls; failed != 0 {
		t.Errorf("%v of the API server's webhook calls failed", failed)
	}
}

// expectAlwaysHeld is expectUnharmed for a fault in which webhook calls and edits may fail.
func (l *load) expectAlwaysHeld(t *testing.T) {
	t.Helper()
	l.awaitSyncs(t, 3)
	l.edits.stop()
	l.requests.expectNoFailure(t, "requests from a pod")
	var revisions, syncs int
	for _, svc := range l.services {
		revisions += l.cluster.expectAlways(t, svc, isHeld)
		syncs += l.cluster.Cloud.Syncs(svc)
	}
	t.Logf("%d edits, %d cloud syncs, %d requests from a pod; Proxy in all %d stored revisions", l.edits.runs, syncs, l.requests.runs, revisions)
}
