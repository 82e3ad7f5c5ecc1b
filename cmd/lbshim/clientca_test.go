package main

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/lbshim/lbshim/internal/testing/apiserver"
)

// presentingToWebhooks returns the API server's flag for a client certificate, which is its own CA, and that file.
func presentingToWebhooks(t *testing.T) (flag, certificate string) {
	public, private, err := ed25519.GenerateKey(rand.Reader)
	apiserver.Must(t, err)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour)}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	apiserver.Must(t, err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	apiserver.Must(t, err)

	dir := t.TempDir()
	write := func(name string, content []byte) string {
		apiserver.Must(t, os.WriteFile(filepath.Join(dir, name), content, 0o600))
		return filepath.Join(dir, name)
	}
	certificate = write("ca.crt", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}))
	kubeconfig := write("kubeconfig", fmt.Appendf(nil, "users: [{name: %s.%s.svc, user: {client-certificate: %q, client-key: %q}}]",
		apiserver.ReleaseName, apiserver.ReleaseNamespace,
		certificate, write("tls.key", pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}))))
	return "--admission-control-config-file=" + write("admission.yaml", fmt.Appendf(nil, `
apiVersion: apiserver.config.k8s.io/v1
kind: AdmissionConfiguration
plugins:
  - name: MutatingAdmissionWebhook
    configuration: &client {apiVersion: apiserver.config.k8s.io/v1, kind: WebhookAdmissionConfiguration, kubeConfigFile: %q}
  - name: ValidatingAdmissionWebhook
    configuration: *client`, kubeconfig)), certificate
}

func TestTheChartsClientCAAdmitsOnlyAnAPIServerWithItsCertificate(t *testing.T) {
	flag, certificate := presentingToWebhooks(t)
	o := operated{apiserver.New(t, apiserver.Options{Flags: []string{flag}})}
	o.kubectl(t, "create", "namespace", apiserver.ReleaseNamespace)
	o.kubectl(t, "create", "configmap", "client-ca", "--namespace", apiserver.ReleaseNamespace, "--from-file", certificate)
	// Install returns once the API server reaches the webhooks.
	release, err := o.Install(t.Context(), "{replicaCount: 1, patcher: {enabled: false}, webhook: {clientCA: {configMapName: client-ca}}}")
	apiserver.Must(t, err)

	apiserver.Must(t, o.Restart(t.Context(), apiserver.Options{}))
	o.awaitRows(t, "doctor", "fail webhook-mutate-status the API server does not reach")
	apiserver.Eventually(t, func() error {
		if log := release.Replicas()[0].Webhook.Log(); !strings.Contains(log, "didn't provide a certificate") {
			return errors.New(log)
		}
		return nil
	})
}
