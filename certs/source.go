// Package certs supplies the webhook's serving certificate and replaces it without a restart.
//
// The certificate comes from a pair of files or from a Secret. With a Secret, three steps run
// in every replica, and the mode says which are lbshim's to do: issue into the Secret (issuer.go),
// publish its CA as the caBundle (bundle.go), and serve it once the API server trusts it (secret.go).
package certs

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

// checkInterval is how often a source looks for work that no event announces.
const checkInterval = time.Second

var errNoCertificate = errors.New("no serving certificate yet")

// Source keeps a serving certificate current.
type Source interface {
	// Run returns when ctx ends.
	Run(ctx context.Context) error
	// GetCertificate is for tls.Config.
	GetCertificate(*tls.ClientHelloInfo) (*tls.Certificate, error)
	// Ready says why a caller could not connect yet.
	Ready() error
}

// served is the certificate in use. A failed reload leaves it in place.
type served struct {
	current atomic.Pointer[tls.Certificate]
	log     *slog.Logger
	// A vector without labels has no sample until it is set, so no alert sees a zero.
	expiry      *prometheus.GaugeVec
	lastProblem atomic.Pointer[string]
}

func newServed(log *slog.Logger, reg prometheus.Registerer) (*served, error) {
	expiry := prometheus.NewGaugeVec(prometheus.GaugeOpts{
		Name: "lbshim_certificate_expiry_timestamp_seconds",
		Help: "When the certificate that this replica serves expires, in Unix time.",
	}, nil)
	return &served{log: log, expiry: expiry}, reg.Register(expiry)
}

func (s *served) GetCertificate(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	if current := s.current.Load(); current != nil {
		return current, nil
	}
	return nil, errNoCertificate
}

func (s *served) Ready() error {
	current := s.current.Load()
	switch {
	case current == nil:
		return s.withLastProblem(errNoCertificate)
	case time.Now().After(current.Leaf.NotAfter):
		return s.withLastProblem(fmt.Errorf("the serving certificate expired at %s", current.Leaf.NotAfter.Format(time.RFC3339)))
	}
	return nil
}

func (s *served) serve(cert *tls.Certificate) {
	if current := s.current.Load(); current != nil && sameCertificates(current.Certificate, cert.Certificate) {
		return
	}
	s.expiry.WithLabelValues().Set(float64(cert.Leaf.NotAfter.Unix()))
	s.current.Store(cert)
	s.log.Info("serving a new certificate", "serial", cert.Leaf.SerialNumber.Text(16), "expires", cert.Leaf.NotAfter)
}

// report takes the outcome of every check, and logs a problem once however long it lasts.
func (s *served) report(err error) {
	if err == nil {
		s.lastProblem.Store(nil)
		return
	}
	problem := err.Error()
	if last := s.lastProblem.Swap(&problem); last == nil || *last != problem {
		s.log.Warn("cannot update the serving certificate", "error", problem)
	}
}

func (s *served) withLastProblem(err error) error {
	if problem := s.lastProblem.Load(); problem != nil {
		return fmt.Errorf("%w: %s", err, *problem)
	}
	return err
}
