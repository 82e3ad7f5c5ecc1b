package ipam

import (
	"context"
	"net/netip"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/lbshim/lbshim/internal/api"
	"github.com/lbshim/lbshim/internal/config"
	"github.com/lbshim/lbshim/internal/finding"
	"github.com/lbshim/lbshim/internal/policy"
)

// An enforced quota needs no lock or counter, because the API server puts the writes of claims in order:
//
//  1. A request takes a place in line, by binding one of its claims with the mark waitingFor.
//  2. It lists its namespace's claims, and counts those that were granted and those ahead of it in line.
//  3. If it fits, it removes the mark by compare-and-swap. If not, Abandon deletes the claim.
//
// Of any two requests the later one counts the earlier, so the quota is never exceeded. The earlier does not count the
// later, so the quota is filled. A place that a dead replica leaves is a claim with no Service, which the collector frees.

// A request that does not fit counts again before it is denied. The cache may lag behind a delete, the collector
// may be about to free that Service's claim, and a request ahead in line may give up.
const (
	recountEvery = 250 * time.Millisecond
	recountFor   = time.Second
)

// judgeQuotas returns the quotas that the request exceeds. It may turn one of the claims into a place in line.
func (b *binding) judgeQuotas(ctx context.Context, claims []Claim, refused bool) ([]policy.Violation, error) {
	// What a Service was granted counts already. It keeps that even over a lowered quota.
	isNew := func(claim Claim) bool { return !claim.grantedTo(b.Service) }
	quotas := slices.DeleteFunc(b.Scope.Quotas(), func(quota policy.Quota) bool {
		return !slices.ContainsFunc(claims, func(claim Claim) bool { return isNew(claim) && claim.Pool == quota.Pool })
	})
	if len(quotas) == 0 {
		return nil, nil
	}
	check := &quotaCheck{binding: b, quotas: quotas, namespace: policy.QuotaNamespace(b.cfg, b.Service), asked: claims}
	check.enforced = slices.ContainsFunc(quotas, func(quota policy.Quota) bool { return quota.IfExceeded.Mode == config.ModeEnforce })
	if check.enforced && !refused && !b.DryRun {
		check.place = &claims[slices.IndexFunc(claims, isNew)]
	}
	// A request that has lost its address waits for the opposite: early in a burst, the quota is about to be the real cause.
	awaitFull := refused && check.enforced
	for began := time.Now(); ; {
		over, err := check.count(ctx)
		if err != nil || denies(over) == awaitFull || time.Since(began) >= recountFor {
			return over, err
		}
		time.Sleep(recountEvery)
		if b.known, err = b.ledger(ctx); err != nil {
			return nil, err
		}
	}
}

// quotaCheck is one attempt to fit a request into its quotas.
type quotaCheck struct {
	*binding
	quotas    []policy.Quota
	enforced  bool
	namespace string
	asked     []Claim
	// place is the one among asked that gets in line, if any does.
	place  *Claim
	inLine bool
}

// count lets the caches say no, which spares the API server most of a burst. Only a live list may say yes.
func (q *quotaCheck) count(ctx context.Context) ([]policy.Violation, error) {
	var cached, unlabelled []Claim
	for _, claim := range q.known.claims {
		if claim.quotaNamespace == q.namespace {
			cached = append(cached, claim)
		} else if claim.quotaNamespace == "" && claim.Namespace == q.namespace {
			// The first release made these. No more appear, so the cache will do.
			unlabelled = append(unlabelled, claim)
		}
	}
	over := q.exceeded(append(cached, unlabelled...))
	if denies(over) {
		return over, nil
	}
	if err := q.getInLine(ctx); err != nil {
		return nil, err
	}
	live, err := q.store.list(ctx, metav1.ListOptions{LabelSelector: api.LabelQuotaNamespace + "=" + q.namespace})
	if err != nil && !q.enforced {
		return over, nil
	}
	return q.exceeded(append(live, unlabelled...)), err
}

// getInLine shares the place of an equal request, since two of one name could keep undoing each other's.
func (q *quotaCheck) getInLine(ctx context.Context) error {
	if q.place == nil {
		return nil
	}
	q.inLine = true
	waitingFor := finding.Join(q.addresses, ",")
	if q.place.waitingFor == waitingFor && q.place.quotaNamespace == q.namespace {
		return nil
	}
	*q.place = q.place.boundTo(q.cfg, q.Service)
	q.place.waitingFor = waitingFor
	return q.write(ctx, q.place)
}

// exceeded counts what the namespace's Services use, what it was granted, and what is asked for ahead of this request.
func (q *quotaCheck) exceeded(claims []Claim) []policy.Violation {
	others := sets.New(q.known.usedIn(q.cfg, q.namespace)...)
	for _, claim := range claims {
		if q.known.holders.countsClaim(claim) {
			others.Insert(claim.Address)
		} else if claim.waitingFor != "" && (!q.inLine || !claim.isBehind(q.place)) {
			for text := range strings.SplitSeq(claim.waitingFor, ",") {
				others.Insert(appendAddress(nil, text)...)
			}
		}
	}
	// An address that went to a neighbour counts for both, so that the loser of that race hears of the quota.
	var wanted []share
	for i, claim := range q.asked {
		if q.bindable(claim) {
			others.Delete(claim.Address)
		}
		wanted = append(wanted, share{pool: claim.Pool, number: i})
	}
	counted := tally{}
	counted.add(q.namespace, sharesOf(q.cfg, others.UnsortedList()...))
	return counted.exceeded(q.quotas, q.namespace, wanted)
}

// isBehind is false when the order is unknown, which errs towards the quota.
func (c Claim) isBehind(place *Claim) bool {
	order, err := resourceversion.CompareResourceVersion(c.version.resourceVersion, place.version.resourceVersion)
	return err == nil && order > 0
}

// usedIn returns the addresses of the LoadBalancer Services that count against a namespace.
func (l ledger) usedIn(cfg *config.Config, namespace string) (addresses []netip.Addr) {
	for address, services := range l.holders {
		if slices.ContainsFunc(services, func(svc *corev1.Service) bool { return policy.QuotaNamespace(cfg, svc) == namespace }) {
			addresses = append(addresses, address)
		}
	}
	return addresses
}

// countsClaim reports whether a granted address counts through its claim, as when its Service is not stored yet or is
// no longer a LoadBalancer. Otherwise it counts through the Service, which knows better whose it is.
func (h holders) countsClaim(claim Claim) bool {
	return claim.granted() && !slices.ContainsFunc(h[claim.Address], claim.isFor)
}

func denies(violations []policy.Violation) bool {
	return slices.ContainsFunc(violations, func(v policy.Violation) bool { return v.Mode == config.ModeEnforce })
}
