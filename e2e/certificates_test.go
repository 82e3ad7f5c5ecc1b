package e2e

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lbshim/lbshim/e2e/certmanager"
	"github.com/lbshim/lbshim/e2e/lab"
	"github.com/lbshim/lbshim/internal/testing/apiserver"
)

const healLimit = 30 * time.Second

// issued is what a serving Secret holds, in PEM.
type issued struct{ leaf, ca string }

// served returns the Secret's certificate if every pod presents it and both caBundles vouch for it.
func (c cluster) served(t *testing.T, secretName string) (issued, error) {
	ctx, api := t.Context(), c.Client.AdmissionregistrationV1()
	secret, secretErr := c.Client.CoreV1().Secrets(lab.ReleaseNamespace).Get(ctx, secretName, metav1.GetOptions{})
	mutating, mutatingErr := api.MutatingWebhookConfigurations().Get(ctx, lab.Release, metav1.GetOptions{})
	validating, validatingErr := api.ValidatingWebhookConfigurations().Get(ctx, lab.Release, metav1.GetOptions{})
	if err := errors.Join(secretErr, mutatingErr, validatingErr); err != nil {
		return issued{}, err
	}
	want, err := tls.X509KeyPair(secret.Data[corev1.TLSCertKey], secret.Data[corev1.TLSPrivateKeyKey])
	if err != nil {
		return issued{}, err
	}
	for _, pod := range c.pods(t) {
		for _, caBundle := range [][]byte{mutating.Webhooks[0].ClientConfig.CABundle, validating.Webhooks[0].ClientConfig.CABundle} {
			if got, err := handshake(ctx, pod.Status.PodIP, caBundle); !want.Leaf.Equal(got) {
				return issued{}, errors.Join(fmt.Errorf("pod %s does not present the Secret's certificate", pod.Name), err)
			}
		}
	}
	return issued{leaf: string(secret.Data[corev1.TLSCertKey]), ca: string(secret.Data["ca.crt"])}, nil
}

func handshake(ctx context.Context, podIP string, caBundle []byte) (*x509.Certificate, error) {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(caBundle)
	dialer := tls.Dialer{
		NetDialer: &net.Dialer{Timeout: 5 * time.Second},
		Config:    &tls.Config{RootCAs: roots, ServerName: lab.Release + "." + lab.ReleaseNamespace + ".svc"},
	}
	conn, err := dialer.DialContext(ctx, "tcp", net.JoinHostPort(podIP, "9443"))
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	return conn.(*tls.Conn).ConnectionState().PeerCertificates[0], nil
}

// change says how the next certificate must differ from the last.
type change func(before, after issued) bool

func anyCertificate(_, _ issued) bool   { return true }
func newLeaf(before, after issued) bool { return after.leaf != before.leaf && after.ca == before.ca }
func newCA(before, after issued) bool   { return after.ca != before.ca }

// awaitChange makes the fault, and returns how long it took until a changed certificate was served and trusted.
func (c cluster) awaitChange(t *testing.T, secretName string, want change, fault func()) time.Duration {
	t.Helper()
	var before issued
	apiserver.Eventually(t, func() (err error) {
		before, err = c.served(t, secretName)
		return err
	})
	began := time.Now()
	fault()
	apiserver.Eventually(t, func() error {
		after, err := c.served(t, secretName)
		if err == nil && !want(before, after) {
			before, err = after, errors.New("the certificate has not changed in the way awaited")
		}
		return err
	})
	return time.Since(began)
}

// keepConnecting matters because the API server keeps its connections, so its calls alone would not notice a bad certificate.
func (c cluster) keepConnecting(t *testing.T) *loop {
	pods := c.pods(t)
	return repeat(t, func(ctx context.Context, run int) error {
		config, err := c.Client.AdmissionregistrationV1().MutatingWebhookConfigurations().Get(ctx, lab.Release, metav1.GetOptions{})
		if err != nil {
			return err
		}
		_, err = handshake(ctx, pods[run%len(pods)].Status.PodIP, config.Webhooks[0].ClientConfig.CABundle)
		return err
	})
}

// expectUnnoticed runs the steps under load. No revision may lose Proxy, no call or handshake may fail, and no pod may restart.
func (c cluster) expectUnnoticed(t *testing.T, steps func()) {
	t.Helper()
	containers := c.containerIDs(t)
	load, handshakes := c.startLoad(t), c.keepConnecting(t)
	steps()
	handshakes.expectNoFailure(t, "handshakes")
	load.expectUnharmed(t)
	if now := c.containerIDs(t); !slices.Equal(now, containers) {
		t.Errorf("the containers went from %v to %v", containers, now)
	}
}

func (c cluster) deleteSecret(t *testing.T, name string) {
	c.kubectl(t, "delete", "secret", name, "--namespace", lab.ReleaseNamespace)
}

// expectWipeHeals allows for failed calls while the caBundle is empty: the patcher repairs what they miss.
func (c cluster) expectWipeHeals(t *testing.T, secretName string) {
	load := c.startLoad(t)
	expectWithin(t, "a wiped caBundle healed after", c.awaitChange(t, secretName, anyCertificate, func() {
		for _, kind := range []string{"mutatingwebhookconfiguration", "validatingwebhookconfiguration"} {
			var entries []string
			for name := range strings.FieldsSeq(c.kubectl(t, "get", kind, lab.Release, "--output=jsonpath={.webhooks[*].name}")) {
				entries = append(entries, fmt.Sprintf(`{"name": %q, "clientConfig": {"caBundle": null}}`, name))
			}
			c.kubectl(t, "patch", kind, lab.Release, "--patch", `{"webhooks": [`+strings.Join(entries, ",")+`]}`)
		}
	}), healLimit)
	load.awaitSyncs(t, 3)
	load.edits.stop()
	for _, svc := range load.services {
		revisions := c.history(t, svc)
		wrong := slices.DeleteFunc(slices.Clone(revisions), func(revision *corev1.Service) bool { return lab.IPMode(revision) != vip })
		t.Logf("%s: VIP in %d of %d stored revisions", svc.Name, len(wrong), len(revisions))
		c.await(t, svc, isHeld)
		must(t, lab.Touch(t.Context(), c.Server, svc))
	}
	t.Logf("%d of %d edits failed", len(load.edits.failures), load.edits.runs)
}

func TestBuiltinCertificates(t *testing.T) {
	const secret = lab.Release + "-tls"
	c := sharedCluster(t)
	// A certificate issued earlier would keep its own lifetime, and a short one must not reach the next test.
	c.uninstall(t)
	c.install(t, "certificates: {lifetime: 24s, caLifetime: 36s}")
	t.Cleanup(func() { must(t, c.Uninstall(context.Background())) })

	t.Run("leaf and CA rotation, then the Secret deleted", func(t *testing.T) {
		c.expectUnnoticed(t, func() {
			c.awaitChange(t, secret, newLeaf, func() {})
			c.awaitChange(t, secret, newCA, func() {})
			expectWithin(t, "a deleted Secret healed after", c.awaitChange(t, secret, newCA, func() { c.deleteSecret(t, secret) }), healLimit)
		})
	})
	t.Run("caBundle wiped", func(t *testing.T) { c.expectWipeHeals(t, secret) })
}

func TestCertManagerCertificates(t *testing.T) {
	const secret, ca = lab.Release + "-issued-tls", lab.Release + "-ca"
	c := sharedCluster(t)
	must(t, certmanager.InstallCRDs(t.Context(), c.Server))
	var running sync.WaitGroup
	running.Go(func() {
		if err := certmanager.Run(t.Context(), c.Server); err != nil {
			t.Error(err)
		}
	})
	t.Cleanup(running.Wait)
	c.uninstall(t)
	c.install(t, "certificates: {mode: cert-manager}")

	t.Run("leaf and CA rotation, then the Secret deleted", func(t *testing.T) {
		c.expectUnnoticed(t, func() {
			c.awaitChange(t, secret, newLeaf, func() { c.renew(t, lab.Release) })
			// Deleting its Secret gives the CA a new key, which is harder than a renewal.
			c.awaitChange(t, secret, newCA, func() {
				c.deleteSecret(t, ca)
				c.kubectl(t, "wait", "--for=create", "secret/"+ca, "--namespace", lab.ReleaseNamespace)
				c.renew(t, lab.Release)
			})
			expectWithin(t, "a deleted Secret healed after", c.awaitChange(t, secret, newLeaf, func() { c.deleteSecret(t, secret) }), healLimit)
		})
	})
	t.Run("caBundle wiped", func(t *testing.T) { c.expectWipeHeals(t, secret) })
	t.Run("a change to the built-in mode", func(t *testing.T) {
		load := c.startLoad(t)
		c.install(t, "")
		load.expectUnharmed(t)
	})
}

// renew asks cert-manager for a new certificate in the way that cmctl does.
func (c cluster) renew(t *testing.T, certificate string) {
	const issuing = `[{"op": "add", "path": "/status/conditions/-", "value": {"type": "Issuing", "status": "True", "reason": "ManuallyTriggered"}}]`
	c.kubectl(t, "patch", "certificate", certificate, "--namespace", lab.ReleaseNamespace, "--subresource=status", "--type=json", "--patch", issuing)
}
