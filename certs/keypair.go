package certs

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"slices"
	"time"

	"github.com/cert-manager/cert-manager/pkg/util/pki"
	corev1 "k8s.io/api/core/v1"
)

// The Secret's keys beside tls.crt and tls.key. Every release must go on reading this
// format, which docs/reference/entries-and-formats.md describes: old and new pods share the Secret in an upgrade.
const (
	caCertKey = "ca.crt"
	caKeyKey  = "ca.key"
)

// keyPair is a Secret's serving certificate with the CAs that vouch for it.
type keyPair struct {
	cert          *tls.Certificate
	intermediates *x509.CertPool
	authorities   []*x509.Certificate
}

func readKeyPair(data map[string][]byte) (*keyPair, error) {
	cert, err := tls.X509KeyPair(data[corev1.TLSCertKey], data[corev1.TLSPrivateKeyKey])
	if err != nil {
		return nil, fmt.Errorf("%s and %s: %w", corev1.TLSCertKey, corev1.TLSPrivateKeyKey, err)
	}
	chain, err := x509.ParseCertificates(bytes.Join(cert.Certificate, nil))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", corev1.TLSCertKey, err)
	}
	// `kubectl create secret tls` writes no ca.crt. The top of the chain serves as well.
	pair := &keyPair{cert: &cert, intermediates: poolOf(chain[1:]), authorities: chain[len(chain)-1:]}
	if len(data[caCertKey]) > 0 {
		if pair.authorities, err = pki.DecodeX509CertificateSetBytes(data[caCertKey]); err != nil {
			return nil, fmt.Errorf("%s: %w", caCertKey, err)
		}
	}
	return pair, nil
}

// verify checks the certificate as an API server with these roots would.
func (p *keyPair) verify(roots []*x509.Certificate, dnsName string, now time.Time) error {
	_, err := p.cert.Leaf.Verify(x509.VerifyOptions{
		Roots:         poolOf(roots),
		Intermediates: p.intermediates,
		DNSName:       dnsName,
		CurrentTime:   now,
	})
	return err
}

func poolOf(certs []*x509.Certificate) *x509.CertPool {
	pool := x509.NewCertPool()
	for _, cert := range certs {
		pool.AddCert(cert)
	}
	return pool
}

func sameCertificates(a, b [][]byte) bool { return slices.EqualFunc(a, b, bytes.Equal) }

func (p *keyPair) sameAs(other *keyPair) bool {
	return sameCertificates(p.cert.Certificate, other.cert.Certificate)
}
