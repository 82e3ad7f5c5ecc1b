package certs

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lbshim/lbshim/internal/testing/apiserver"
)

var shared apiserver.Shared

func TestMain(m *testing.M) { os.Exit(shared.Run(m)) }

// The entries have no rules, so the API server never calls them.
const registrationFormat = `
apiVersion: admissionregistration.k8s.io/v1
kind: %[1]sWebhookConfiguration
metadata: {name: %[2]s}
webhooks:
- {name: z.example.com, sideEffects: None, admissionReviewVersions: [v1], clientConfig: {caBundle: %[3]q, service: {namespace: %[2]s, name: %[2]s}}}
- {name: a.example.com, sideEffects: None, admissionReviewVersions: [v1], clientConfig: {caBundle: %[3]q, service: {namespace: %[2]s, name: %[2]s}}}
---`

// installation is a namespace and two webhook configurations of one test's own.
type installation struct {
	*apiserver.Server
	opts SecretOptions
}

func install(t *testing.T, mode Mode) *installation {
	t.Helper()
	server := shared.Server(t)
	name := server.Namespace(t, "certs", nil)
	in := &installation{server, SecretOptions{Mode: mode, Namespace: name, Secret: "tls", Webhook: name, Lifetime: day, CALifetime: day}}
	in.register(t, "")
	return in
}

// register puts this caBundle, in base64, in every entry.
func (in *installation) register(t *testing.T, caBundle string) {
	t.Helper()
	manifest := fmt.Sprintf(registrationFormat, "Mutating", in.opts.Webhook, caBundle) + fmt.Sprintf(registrationFormat, "Validating", in.opts.Webhook, caBundle)
	_, err := in.Kubectl(t.Context(), manifest, "apply", "--server-side", "--force-conflicts", "--filename=-")
	apiserver.Must(t, err)
}

func (in *installation) startReplica(t *testing.T) *secretSource {
	t.Helper()
	source, err := FromSecret(in.Client, in.opts, slog.New(slog.NewTextHandler(t.Output(), nil)), prometheus.NewRegistry())
	apiserver.Must(t, err)
	run(t, source)
	return source.(*secretSource)
}

func run(t *testing.T, source Source) {
	var running sync.WaitGroup
	running.Go(func() {
		if err := source.Run(t.Context()); err != nil {
			t.Error(err)
		}
	})
	t.Cleanup(running.Wait)
}

// issue makes a Secret's data as a user's own CA would.
func (in *installation) issue(t *testing.T) map[string][]byte {
	t.Helper()
	data := mustRenew(t, issuer{dnsName: in.opts.dnsName(), leafLifetime: day, caLifetime: day}, nil, time.Now())
	delete(data, caKeyKey)
	return data
}

func (in *installation) store(t *testing.T, data map[string][]byte) {
	t.Helper()
	secrets := in.Client.CoreV1().Secrets(in.opts.Namespace)
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: in.opts.Secret, Annotations: map[string]string{"owner": "helm"}}, Data: data}
	_, err := secrets.Update(t.Context(), secret, metav1.UpdateOptions{})
	if apierrors.IsNotFound(err) {
		_, err = secrets.Create(t.Context(), secret, metav1.CreateOptions{})
	}
	apiserver.Must(t, err)
}

func (in *installation) secret(t *testing.T) *corev1.Secret {
	t.Helper()
	var secret *corev1.Secret
	apiserver.Eventually(t, func() (err error) {
		secret, err = in.Client.CoreV1().Secrets(in.opts.Namespace).Get(t.Context(), in.opts.Secret, metav1.GetOptions{})
		return err
	})
	return secret
}

// caBundles returns the stored one of each entry.
func (in *installation) caBundles(ctx context.Context) (map[string][]byte, error) {
	api := in.Client.AdmissionregistrationV1()
	mutating, err := api.MutatingWebhookConfigurations().Get(ctx, in.opts.Webhook, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	validating, err := api.ValidatingWebhookConfigurations().Get(ctx, in.opts.Webhook, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	if mutating.Webhooks[0].Name != "z.example.com" {
		return nil, errors.New("the entries were reordered")
	}
	bundles := map[string][]byte{}
	for i := range mutating.Webhooks {
		bundles["mutating "+mutating.Webhooks[i].Name] = mutating.Webhooks[i].ClientConfig.CABundle
		bundles["validating "+validating.Webhooks[i].Name] = validating.Webhooks[i].ClientConfig.CABundle
	}
	return bundles, nil
}

// accepts checks what the replicas serve against caBundles read just before, as a lagging API server would.
func (in *installation) accepts(ctx context.Context, replicas ...*secretSource) error {
	bundles, err := in.caBundles(ctx)
	if err != nil {
		return err
	}
	for _, replica := range replicas {
		cert, err := replica.GetCertificate(nil)
		if err != nil {
			return err
		}
		for name, bundle := range bundles {
			if err := (&keyPair{cert: cert}).verify(decodeBundle(bundle), in.opts.dnsName(), time.Now()); err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
		}
	}
	return nil
}

// acceptsThroughout waits for done, and fails the test if a replica is refused at any moment before.
func (in *installation) acceptsThroughout(t *testing.T, replicas []*secretSource, done func() error) {
	t.Helper()
	apiserver.Eventually(t, func() error {
		apiserver.Must(t, in.accepts(t.Context(), replicas...))
		return done()
	})
}

func serves(source Source, data map[string][]byte) error {
	pair, err := readKeyPair(data)
	if err != nil {
		return err
	}
	cert, err := source.GetCertificate(nil)
	if err == nil && !cert.Leaf.Equal(pair.cert.Leaf) {
		err = errors.New("another certificate is served")
	}
	return err
}

func awaitProblem(t *testing.T, s *served, want string) {
	t.Helper()
	apiserver.Eventually(t, func() error {
		if err := s.withLastProblem(errors.New("problem")); !strings.Contains(err.Error(), want) {
			return fmt.Errorf("%w, want %q", err, want)
		}
		return nil
	})
}
