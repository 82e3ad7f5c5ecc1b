package certs

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/lbshim/lbshim/internal/api"
)

const (
	// syncGap bounds our writes should another controller keep undoing them.
	syncGap     = 200 * time.Millisecond
	syncTimeout = 10 * time.Second
)

type secretSource struct {
	*served
	opts    SecretOptions
	objects *objects
	// Once set it stays set: a wiped caBundle fails every replica alike, so leaving the Service helps nobody.
	everTrusted atomic.Bool

	// The rest belongs to Run.
	bundler  bundler
	handover handover
	// blank stands in for a deleted Secret. It keeps the labels and annotations by which Helm knows its own.
	blank metav1.ObjectMeta
}

// FromSecret serves the certificate in a Secret. It watches through the API, as a mounted Secret lags by a minute.
func FromSecret(client kubernetes.Interface, opts SecretOptions, log *slog.Logger, reg prometheus.Registerer) (Source, error) {
	if err := opts.validate(); err != nil {
		return nil, err
	}
	served, err := newServed(log, reg)
	if err != nil {
		return nil, err
	}
	return &secretSource{
		served:   served,
		opts:     opts,
		objects:  newObjects(client, opts),
		handover: handover{settle: opts.settle()},
		blank:    metav1.ObjectMeta{Namespace: opts.Namespace, Name: opts.Secret, Labels: map[string]string{api.LabelName: api.Name}},
	}, nil
}

func (s *secretSource) Ready() error {
	if err := s.served.Ready(); err != nil {
		return err
	}
	if !s.everTrusted.Load() {
		return s.withLastProblem(errors.New("the caBundle does not hold the serving certificate's CA yet"))
	}
	return nil
}

func (s *secretSource) Run(ctx context.Context) error {
	var informers sync.WaitGroup
	defer informers.Wait()
	if !s.objects.start(ctx, &informers) {
		return nil
	}
	for {
		err := s.sync(ctx, time.Now())
		if ctx.Err() != nil {
			return nil
		}
		s.report(err)
		time.Sleep(syncGap)
		select {
		case <-ctx.Done():
		case <-s.objects.changed:
		case <-time.After(checkInterval - syncGap):
		}
	}
}

// sync takes each step even if the one before failed: a broken Secret must not stop the caBundle from healing.
func (s *secretSource) sync(ctx context.Context, now time.Time) error {
	ctx, cancel := context.WithTimeout(ctx, syncTimeout)
	defer cancel()
	secret := cached[corev1.Secret](s.objects.secret)
	registrations := s.objects.registrations()

	offered, err := s.read(secret, now)
	if s.opts.Mode == ModeBuiltin {
		// What is wrong with the Secret is ours to mend, so only a failure to mend it is news.
		err = unlessRaced(s.issue(ctx, secret, now))
	}

	trusted := func(pair *keyPair) bool { return s.isTrusted(pair, registrations, now) }
	if pair := s.handover.choose(offered, trusted, now); pair != nil {
		s.serve(pair.cert)
		if !s.everTrusted.Load() && trusted(pair) {
			s.everTrusted.Store(true)
		}
	}
	if s.opts.Mode != ModeCertManager {
		return errors.Join(err, s.publish(ctx, registrations, now, offered, s.handover.inUse))
	}
	if offered != nil && !trusted(offered) {
		return errors.New("waiting for cert-manager's injector to put the Secret's CA in the caBundle")
	}
	return err
}

// read returns the Secret's certificate, unless no API server could accept it.
func (s *secretSource) read(secret *corev1.Secret, now time.Time) (*keyPair, error) {
	if secret == nil {
		return nil, fmt.Errorf("the Secret %s/%s does not exist", s.opts.Namespace, s.opts.Secret)
	}
	pair, err := readKeyPair(secret.Data)
	if err == nil {
		err = pair.verify(pair.authorities, s.opts.dnsName(), now)
	}
	if invalid := (x509.CertificateInvalidError{}); errors.As(err, &invalid) && invalid.Reason == x509.Expired {
		// The original quotes the time, so it would be logged anew each second.
		err = fmt.Errorf("a certificate is valid only from %s to %s", invalid.Cert.NotBefore.Format(time.RFC3339),
			invalid.Cert.NotAfter.Format(time.RFC3339))
	}
	if err != nil {
		return nil, fmt.Errorf("the Secret %s/%s is unusable: %w", s.opts.Namespace, s.opts.Secret, err)
	}
	return pair, nil
}

func (s *secretSource) issue(ctx context.Context, secret *corev1.Secret, now time.Time) error {
	if secret == nil {
		secret = &corev1.Secret{ObjectMeta: s.blank}
	}
	s.blank.Labels, s.blank.Annotations = secret.Labels, secret.Annotations

	data, err := issuer{dnsName: s.opts.dnsName(), leafLifetime: s.opts.Lifetime, caLifetime: s.opts.CALifetime}.renew(secret.Data, now)
	if data == nil {
		return err
	}
	secret = secret.DeepCopy()
	secret.Data = data
	if err := s.objects.saveSecret(ctx, secret); err != nil {
		return err
	}
	s.log.Info("issued a certificate", "secret", secret.Name)
	return nil
}

func (s *secretSource) isTrusted(pair *keyPair, registrations []registration, now time.Time) bool {
	var accepted []*x509.Certificate
	for _, r := range registrations {
		for _, e := range r.entries {
			if accepted != nil && sameSet(e.caBundle, accepted) {
				continue
			}
			if pair.verify(e.caBundle, s.opts.dnsName(), now) != nil {
				return false
			}
			accepted = e.caBundle
		}
	}
	return true
}

func (s *secretSource) publish(ctx context.Context, registrations []registration, now time.Time, pairs ...*keyPair) error {
	var needed, published []*x509.Certificate
	for _, pair := range pairs {
		if pair != nil {
			needed = append(needed, pair.authorities...)
		}
	}
	if len(needed) == 0 {
		return nil
	}
	for _, r := range registrations {
		for _, e := range r.entries {
			published = append(published, e.caBundle...)
		}
	}
	want := s.bundler.merge(needed, published, now)

	var failures error
	for _, r := range registrations {
		if !slices.ContainsFunc(r.entries, func(e entry) bool { return !sameSet(e.caBundle, want) }) {
			continue
		}
		err := s.objects.setCABundle(ctx, r, want)
		if err == nil {
			s.log.Info("published the caBundle", "resource", r.resource, "authorities", len(want))
		}
		failures = errors.Join(failures, unlessRaced(err))
	}
	return failures
}

// unlessRaced drops the error of a write that another replica made first. Its event follows.
func unlessRaced(err error) error {
	if apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) {
		return nil
	}
	return err
}
