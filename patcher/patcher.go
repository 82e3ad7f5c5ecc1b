// Package patcher repairs ipMode where admission could not: on Services older than the install,
// after an outage, and when a decision changes. It also tells owners which policy rules their Services break.
package patcher

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"

	"github.com/lbshim/lbshim/internal/api"
	"github.com/lbshim/lbshim/internal/cluster"
	"github.com/lbshim/lbshim/internal/config"
	"github.com/lbshim/lbshim/internal/ipam"
)

// With jitter, these put a killed leader's successor in place within 17 seconds.
const (
	leaseDuration = 10 * time.Second
	renewDeadline = 7 * time.Second
	retryPeriod   = 1500 * time.Millisecond
)

// Options is what the patcher works with.
type Options struct {
	Config *config.Config
	Client kubernetes.Interface
	// View is run by the caller.
	View    *cluster.View
	Log     *slog.Logger
	Metrics prometheus.Registerer

	// Lease is where the replicas elect a leader, and Identity is unique to this one.
	Lease    types.NamespacedName
	Identity string
	// ProbeService, when set, is a Service beside the Lease. The leader makes dry runs on it to see that the API server
	// reaches the status webhook, whose registration must then match them.
	ProbeService string
	// PolicyReports has the leader keep a PolicyReport in each namespace with violations.
	PolicyReports bool
	// Claims, when set, lets the audit count the addresses that are parked on Services of other types against quotas.
	Claims func() (all []ipam.Claim, known bool)
	// WhileLeading are further tasks for the leader. Each starts anew with every term, after the View has synced.
	WhileLeading []func(context.Context)
}

// Run stands for election until the context ends, and repairs Services while it leads.
// It outlives a lost Lease: a sidecar that exits takes its pod, and so the webhook, out of service.
func Run(ctx context.Context, options Options) error {
	p := &patcher{Options: options, metrics: newMetrics(options), auditor: &auditor{Options: options}}
	options.Metrics.MustRegister(p.auditor)
	p.support = newSupport(options.Log, p.metrics.supported)
	if !options.View.WaitForSync(ctx) {
		return nil
	}
	for ctx.Err() == nil {
		elector, err := leaderelection.NewLeaderElector(leaderelection.LeaderElectionConfig{
			Lock: &resourcelock.LeaseLock{
				LeaseMeta:  metav1.ObjectMeta{Namespace: options.Lease.Namespace, Name: options.Lease.Name},
				Client:     options.Client.CoordinationV1(),
				LockConfig: resourcelock.ResourceLockConfig{Identity: options.Identity},
				// The Lease outlives the release; `lbshim cleanup` finds it by this label.
				Labels: map[string]string{api.LabelName: api.Name},
			},
			LeaseDuration: leaseDuration, RenewDeadline: renewDeadline, RetryPeriod: retryPeriod,
			// Safe before the term has ended, since every write is guarded by resourceVersion.
			ReleaseOnCancel: true,
			Callbacks:       leaderelection.LeaderCallbacks{OnStartedLeading: p.lead, OnStoppedLeading: func() {}},
		})
		if err != nil {
			return fmt.Errorf("set up leader election: %w", err)
		}
		elector.Run(ctx)
	}
	p.term.Lock()
	defer p.term.Unlock()
	return nil
}

type patcher struct {
	Options
	metrics *metrics
	support *support
	auditor *auditor
	// term is held while leading, so that terms never overlap.
	term sync.Mutex
}

func (p *patcher) lead(ctx context.Context) {
	p.term.Lock()
	defer p.term.Unlock()
	p.Log.Info("leading", "identity", p.Identity)
	p.metrics.leading.Store(true)
	defer p.metrics.leading.Store(false)

	var tasks sync.WaitGroup
	tasks.Go(func() { p.probeWebhook(ctx) })
	tasks.Go(func() { p.auditor.lead(ctx) })
	for _, task := range p.WhileLeading {
		tasks.Go(func() { task(ctx) })
	}
	newController(ctx, p).run(ctx)
	tasks.Wait()
	p.Log.Info("no longer leading")
}
