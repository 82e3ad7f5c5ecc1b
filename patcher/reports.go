package patcher

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/lbshim/lbshim/internal/policyreport"
)

const (
	// crdRecheck is how often the leader looks for the CRD while it is absent.
	crdRecheck = 5 * time.Second
	// reportsRecheck is how soon a report that someone else changed or deleted is restored.
	reportsRecheck = time.Minute
)

// reporter keeps a PolicyReport in each namespace that has violations, and in no other.
type reporter struct {
	store policyreport.Store
	log   *slog.Logger

	stored map[string]policyreport.Stored
	// trustedUntil is when stored has to be read again.
	trustedUntil time.Time
	saidNoCRD    bool
}

func (r *reporter) sync(ctx context.Context, latest *audit) (again time.Duration, err error) {
	if err := r.refresh(ctx); err != nil || r.stored == nil {
		return time.Until(r.trustedUntil), err
	}
	var failure error
	unneeded := maps.Clone(r.stored)
	for _, violations := range runs(latest.violations, func(a, b *violation) bool { return a.namespace == b.namespace }) {
		delete(unneeded, violations[0].namespace)
		if err := r.put(ctx, violations); err != nil {
			failure = err
		}
	}
	for namespace, old := range unneeded {
		sleep(ctx, writeGap)
		if err := r.store.Delete(ctx, namespace, old); err != nil {
			failure = err
		} else {
			delete(r.stored, namespace)
		}
	}
	if apierrors.IsConflict(failure) || apierrors.IsNotFound(failure) {
		r.trustedUntil = time.Time{}
	}
	return time.Until(r.trustedUntil), failure
}

// refresh leaves stored nil while there is no CRD.
func (r *reporter) refresh(ctx context.Context) error {
	if time.Now().Before(r.trustedUntil) {
		return nil
	}
	stored, err := r.store.List(ctx)
	noCRD := errors.Is(err, policyreport.ErrNoCRD)
	switch {
	case err == nil:
		r.trustedUntil = time.Now().Add(reportsRecheck)
	case !noCRD:
		return err
	default:
		r.trustedUntil = time.Now().Add(crdRecheck)
		if !r.saidNoCRD {
			r.log.Info("writing no PolicyReports until their CRD is installed")
		}
	}
	r.stored, r.saidNoCRD = stored, noCRD
	return nil
}

// put takes the violations of one namespace.
func (r *reporter) put(ctx context.Context, violations []violation) error {
	namespace, report := violations[0].namespace, &policyreport.Report{}
	for i := range violations {
		report.Add(violations[i].service(), violations[i].Finding, violations[i].mode)
	}
	if report.Digest() == r.stored[namespace].Digest || !sleep(ctx, writeGap) {
		return nil
	}
	written, err := r.store.Put(ctx, namespace, report, r.stored[namespace])
	if err == nil {
		r.stored[namespace] = written
	} else if apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) {
		return nil
	}
	return err
}
