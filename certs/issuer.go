package certs

import (
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"fmt"
	"maps"
	"time"

	"github.com/cert-manager/cert-manager/pkg/util/pki"
	corev1 "k8s.io/api/core/v1"
)

// backdate lets an API server whose clock is behind accept a new certificate.
const backdate = time.Hour

// issuer is the built-in CA. All its state is the Secret's data, so any replica can do the next step.
type issuer struct {
	dnsName      string
	leafLifetime time.Duration
	caLifetime   time.Duration
}

// renew returns the data with whatever is missing, broken or due replaced, or nil if nothing is.
func (i issuer) renew(data map[string][]byte, now time.Time) (map[string][]byte, error) {
	renewed := map[string][]byte{}
	maps.Copy(renewed, data)

	ca, err := tls.X509KeyPair(data[caCertKey], data[caKeyKey])
	if err != nil || !ca.Leaf.IsCA || isDue(ca.Leaf, now) {
		if renewed[caCertKey], renewed[caKeyKey], err = sign(i.caTemplate(now), nil); err != nil {
			return nil, fmt.Errorf("make a CA: %w", err)
		}
		if ca, err = tls.X509KeyPair(renewed[caCertKey], renewed[caKeyKey]); err != nil {
			return nil, err
		}
	} else if pair, err := readKeyPair(data); err == nil && !isDue(pair.cert.Leaf, now) &&
		pair.verify(pair.authorities, i.dnsName, now) == nil {
		return nil, nil
	}
	if renewed[corev1.TLSCertKey], renewed[corev1.TLSPrivateKeyKey], err = sign(i.leafTemplate(ca.Leaf, now), &ca); err != nil {
		return nil, fmt.Errorf("issue a certificate: %w", err)
	}
	return renewed, nil
}

// isDue holds in the last third of a certificate's life, and before it starts. It goes by the
// certificate's own dates, so that replicas with different settings do not undo each other's work.
func isDue(cert *x509.Certificate, now time.Time) bool {
	lifetime := cert.NotAfter.Sub(cert.NotBefore.Add(backdate))
	return now.Before(cert.NotBefore) || cert.NotAfter.Sub(now) < max(lifetime, 0)/3
}

func (i issuer) caTemplate(now time.Time) *x509.Certificate {
	return &x509.Certificate{
		Subject:               pkix.Name{CommonName: "lbshim-ca"},
		NotBefore:             now.Add(-backdate),
		NotAfter:              now.Add(i.caLifetime),
		KeyUsage:              x509.KeyUsageCertSign,
		IsCA:                  true,
		BasicConstraintsValid: true,
		MaxPathLenZero:        true,
	}
}

func (i issuer) leafTemplate(ca *x509.Certificate, now time.Time) *x509.Certificate {
	return &x509.Certificate{
		Subject:     pkix.Name{CommonName: "lbshim"},
		DNSNames:    []string{i.dnsName},
		NotBefore:   now.Add(-backdate),
		NotAfter:    now.Add(min(i.leafLifetime, ca.NotAfter.Sub(now))),
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
}

// sign makes a key and its certificate, which is self-signed if ca is nil.
func sign(template *x509.Certificate, ca *tls.Certificate) (certPEM, keyPEM []byte, err error) {
	key, err := pki.GenerateECPrivateKey(pki.ECCurve256)
	if err != nil {
		return nil, nil, err
	}
	if ca == nil {
		ca = &tls.Certificate{Leaf: template, PrivateKey: key}
	}
	if certPEM, _, err = pki.SignCertificate(template, ca.Leaf, key.Public(), ca.PrivateKey); err != nil {
		return nil, nil, err
	}
	keyPEM, err = pki.EncodePKCS8PrivateKey(key)
	return certPEM, keyPEM, err
}
