package patcher

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"
	"unique"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/lbshim/lbshim/internal/admission"
	"github.com/lbshim/lbshim/internal/config"
	"github.com/lbshim/lbshim/internal/finding"
	"github.com/lbshim/lbshim/internal/ipam"
	"github.com/lbshim/lbshim/internal/policy"
	"github.com/lbshim/lbshim/internal/policyreport"
	"github.com/lbshim/lbshim/internal/provider"
)

// The pause between audits is a multiple of the time that one took, so that they take a small share of a core.
const (
	auditPauseFactor = 50
	minAuditPause    = time.Second
	maxAuditPause    = time.Minute
)

const (
	// writeGap paces the Events, and likewise the reports, so that thousands of them leave room for the repairs.
	writeGap = 50 * time.Millisecond
	// retryPause follows a failure to write either.
	retryPause = 5 * time.Second
)

// errClaimsUnknown is usual at the start of a term.
var errClaimsUnknown = errors.New("the claims have not been read yet")

// violation is one way in which a stored Service breaks one rule.
type violation struct {
	namespace, name string
	uid             types.UID
	mode            config.Mode
	finding.Finding
}

func (v *violation) service() corev1.ObjectReference {
	return corev1.ObjectReference{APIVersion: "v1", Kind: "Service", Namespace: v.namespace, Name: v.name, UID: v.uid}
}

// audit is what was found in the whole cluster at one time. It is not modified once it is the latest.
type audit struct {
	// violations are sorted by namespace, name and rule.
	violations []violation
	detected   provider.Name
}

func (a *audit) add(svc *corev1.Service, violations []policy.Violation) {
	for _, v := range violations {
		// A rule that hits thousands of Services mostly says the same of each.
		v.Message = unique.Make(v.Message).Value()
		a.violations = append(a.violations, violation{svc.Namespace, svc.Name, svc.UID, v.Mode, v.Finding})
	}
}

// breaches groups the violations by Service and rule.
func (a *audit) breaches() [][]violation {
	return runs(a.violations, func(a, b *violation) bool { return a.uid == b.uid && a.Rule == b.Rule })
}

func runs(violations []violation, together func(a, b *violation) bool) [][]violation {
	var groups [][]violation
	for start, end := 0, 1; start < len(violations); end++ {
		if end == len(violations) || !together(&violations[start], &violations[end]) {
			groups, start = append(groups, violations[start:end]), end
		}
	}
	return groups
}

// auditor judges the whole cache again and again, for the metric, the Events and the reports. That needs no list of
// what can change a verdict: an edit, a namespace's label, another Service's address or the end of an exception.
type auditor struct {
	Options
	// latest is nil unless this replica leads. It is replaced only by an audit that differs.
	latest atomic.Pointer[audit]
	// large spares reading a Service that is too large to cache at each audit.
	large map[types.UID]largeVerdict
}

type largeVerdict struct {
	// inputs spells out all that the violations depend on.
	inputs     string
	violations []policy.Violation
}

// lead runs until the context ends. The View must be synced.
func (a *auditor) lead(ctx context.Context) {
	var followers sync.WaitGroup
	followers.Go(func() { a.follow(ctx, "cannot tell owners of violations", (&notifier{Options: a.Options}).sync) })
	if a.PolicyReports {
		reports := &reporter{store: policyreport.NewStore(a.Client), log: a.Log}
		followers.Go(func() { a.follow(ctx, "cannot update PolicyReports", reports.sync) })
	}
	for pause := time.Duration(0); sleep(ctx, pause); {
		start := time.Now()
		found, err := a.audit(ctx, start)
		pause = min(max(auditPauseFactor*time.Since(start), minAuditPause), maxAuditPause)
		switch last := a.latest.Load(); {
		case ctx.Err() != nil, errors.Is(err, errClaimsUnknown):
		case err != nil:
			// An old audit is better than a partial one, after which owners would be told again.
			a.Log.Warn("cannot audit the Services; will retry", "error", err)
		case last == nil || last.detected != found.detected || !slices.Equal(last.violations, found.violations):
			a.latest.Store(found)
		}
	}
	followers.Wait()
	a.latest.Store(nil)
}

// follow hands sync each new audit, and the same one again after the time that it asks for.
func (a *auditor) follow(ctx context.Context, failure string, sync func(context.Context, *audit) (time.Duration, error)) {
	var seen *audit
	var due time.Time
	for sleep(ctx, minAuditPause/4) {
		latest := a.latest.Load()
		if latest == nil || latest == seen && time.Now().Before(due) {
			continue
		}
		again, err := sync(ctx, latest)
		if err != nil && ctx.Err() == nil {
			a.Log.Warn(failure+"; will retry", "error", err)
			again = 0
			sleep(ctx, retryPause)
		}
		seen, due = latest, time.Now().Add(again)
	}
}

func (a *auditor) audit(ctx context.Context, now time.Time) (*audit, error) {
	found := &audit{detected: a.View.Detected()}
	if len(a.Config.Policy.Rules) == 0 {
		return found, nil
	}
	var claims []ipam.Claim
	if a.Claims != nil && len(a.Config.Pools) > 0 {
		known := false
		if claims, known = a.Claims(); !known {
			return nil, errClaimsUnknown
		}
	}
	large, forQuotas := map[types.UID]largeVerdict{}, []admission.Request{}
	for _, svc := range a.View.LoadBalancers() {
		labels, known := a.View.CachedNamespaceLabels(svc.Namespace)
		if !known {
			continue
		}
		req := admission.Request{Service: svc, Selection: a.View.Select(svc), NamespaceLabels: labels, Now: now}
		req.GatewayNamespaceLabels, _ = a.View.CachedNamespaceLabels(policy.GatewayNamespace(svc))
		violations, err := a.judge(ctx, req, large)
		if err != nil && !apierrors.IsNotFound(err) {
			return nil, err
		}
		found.add(svc, violations)
		if len(a.Config.Pools) > 0 {
			forQuotas = append(forQuotas, req)
		}
	}
	for svc, violations := range ipam.OverQuota(a.Config, claims, forQuotas) {
		found.add(svc, violations)
	}
	a.large = large
	slices.SortFunc(found.violations, func(a, b violation) int {
		return cmp.Or(cmp.Compare(a.namespace, b.namespace), cmp.Compare(a.name, b.name), cmp.Compare(a.Rule, b.Rule),
			cmp.Compare(a.Field, b.Field), cmp.Compare(a.Message, b.Message))
	})
	return found, nil
}

// judge never goes by a part of a Service, which may lack an annotation that a rule requires.
func (a *auditor) judge(ctx context.Context, req admission.Request, large map[types.UID]largeVerdict) ([]policy.Violation, error) {
	cached := req.Service
	if known, isLarge := a.large[cached.UID]; isLarge && known.inputs == a.inputs(req) {
		large[cached.UID] = known
		return known.violations, nil
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	whole, err := a.View.Whole(ctx, cached)
	if err != nil || whole.UID != cached.UID {
		return nil, err
	}
	judged := req
	judged.Service = whole
	violations := admission.Audit(a.Config, judged)
	if whole != cached {
		// A tenant can add forbidden annotations by the thousand.
		violations = fewOfEachRule(violations)
		large[cached.UID] = largeVerdict{a.inputs(req), violations}
	}
	return violations, nil
}

func (a *auditor) inputs(req admission.Request) string {
	ended := 0
	for i := range a.Config.Policy.Exceptions {
		if !a.Config.Policy.Exceptions[i].Holds(req.Now) {
			ended++
		}
	}
	return fmt.Sprintln(req.Service.ResourceVersion, req.NamespaceLabels, req.GatewayNamespaceLabels, a.View.Detected(), ended)
}

func fewOfEachRule(violations []policy.Violation) (kept []policy.Violation) {
	const most = 10
	slices.SortStableFunc(violations, func(a, b policy.Violation) int { return cmp.Compare(a.Field, b.Field) })
	counts := map[*config.Rule]int{}
	for _, v := range violations {
		if counts[v.Rule]++; counts[v.Rule] <= most {
			kept = append(kept, v)
		}
	}
	return kept
}

// sleep reports whether the context is still live afterwards.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err() == nil
}
