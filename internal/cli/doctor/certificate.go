package doctor

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lbshim/lbshim/internal/cli/kube"
)

const renewCertificate = "a running lbshim or cert-manager mends this within a minute, so read their logs; " +
	"a Secret of your own you must replace"

func (c *checker) checkCertificate(ctx context.Context) Result {
	if !c.release.HasWebhook() {
		return result(Pass, "none is needed, as the release runs no webhook")
	}
	webhooks, err := c.webhooks()
	if err != nil {
		return couldNotCheck(err)
	}
	for _, w := range webhooks {
		if !x509.NewCertPool().AppendCertsFromPEM(w.CABundle) {
			return result(Fail, "the caBundle of webhook %s holds no certificate", w.name).fix(renewCertificate)
		}
	}
	name := c.release.Namespace + "/" + c.release.TLSSecret
	secret, err := c.client.CoreV1().Secrets(c.release.Namespace).Get(ctx, c.release.TLSSecret, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err):
		return result(Fail, "the Secret %s does not exist", name).fix(renewCertificate)
	case kube.LacksPermission(err):
		// Few may read a private key, and the probes show whether the certificate works today.
		return result(Unknown, "every caBundle is filled, but the expiry is not known: %s", kube.Explain(err))
	case err != nil:
		return couldNotCheck(err)
	}
	pair, err := tls.X509KeyPair(secret.Data[corev1.TLSCertKey], secret.Data[corev1.TLSPrivateKeyKey])
	if err != nil {
		return result(Fail, "the Secret %s holds no usable certificate: %s", name, err).fix(renewCertificate)
	}
	return judgeCertificate(pair, c.release.Name+"."+c.release.Namespace+".svc", webhooks, time.Now())
}

func judgeCertificate(pair tls.Certificate, dnsName string, webhooks []webhook, now time.Time) Result {
	leaf, expiry := pair.Leaf, pair.Leaf.NotAfter.UTC().Format(time.RFC3339)
	if now.After(leaf.NotAfter) {
		return result(Fail, "the certificate expired at %s", expiry).fix(renewCertificate)
	}
	intermediates := x509.NewCertPool()
	for _, der := range pair.Certificate[1:] {
		if certificate, err := x509.ParseCertificate(der); err == nil {
			intermediates.AddCert(certificate)
		}
	}
	for _, w := range webhooks {
		roots := x509.NewCertPool()
		roots.AppendCertsFromPEM(w.CABundle)
		options := x509.VerifyOptions{DNSName: dnsName, Roots: roots, Intermediates: intermediates, CurrentTime: now}
		if _, err := leaf.Verify(options); err != nil {
			return result(Fail, "the certificate does not verify against the caBundle of webhook %s: %s", w.name, err).
				fix(renewCertificate)
		}
	}
	// Renewal is due with a third of the life left. With half of that gone, it is not happening.
	const month = 30 * 24 * time.Hour
	if leaf.NotAfter.Sub(now) < min(leaf.NotAfter.Sub(leaf.NotBefore)/6, month) {
		return result(Warn, "the certificate expires soon, at %s", expiry).fix(renewCertificate)
	}
	return result(Pass, "the certificate matches every caBundle and is valid until %s", expiry)
}
