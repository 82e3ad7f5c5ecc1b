package certs

import (
	"crypto/x509"
	"slices"
	"time"

	"github.com/cert-manager/cert-manager/pkg/util/pki"
)

// overlap is how long a CA stays in the caBundle after this replica stops needing it,
// because another replica may still be serving under it.
const overlap = 10 * time.Minute

// bundler works out what the caBundle should hold.
type bundler struct {
	spareSince map[string]time.Time // by the CA's DER
}

// merge returns the needed CAs and those published ones that are still within their overlap.
func (b *bundler) merge(needed, published []*x509.Certificate, now time.Time) []*x509.Certificate {
	var merged []*x509.Certificate
	spareSince := map[string]time.Time{}
	for _, ca := range slices.Concat(needed, published) {
		if holds(merged, ca) {
			continue
		}
		if !holds(needed, ca) {
			since, seen := b.spareSince[string(ca.Raw)]
			if !seen {
				since = now
			}
			spareSince[string(ca.Raw)] = since
			if now.Sub(since) >= overlap || now.After(ca.NotAfter) {
				continue
			}
		}
		merged = append(merged, ca)
	}
	b.spareSince = spareSince
	return merged
}

// decodeBundle takes a bundle that cannot be read for an empty one.
func decodeBundle(pem []byte) []*x509.Certificate {
	certs, _ := pki.DecodeX509CertificateSetBytes(pem)
	return certs
}

func holds(bundle []*x509.Certificate, cert *x509.Certificate) bool {
	return slices.ContainsFunc(bundle, cert.Equal)
}

// sameSet ignores order, so that two replicas do not keep reordering one bundle.
func sameSet(bundle, want []*x509.Certificate) bool {
	return len(bundle) == len(want) && !slices.ContainsFunc(want, func(ca *x509.Certificate) bool { return !holds(bundle, ca) })
}
