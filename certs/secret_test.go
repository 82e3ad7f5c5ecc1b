package certs

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lbshim/lbshim/internal/testing/apiserver"
)

func (in *installation) startReadyReplicas(t *testing.T) []*secretSource {
	t.Helper()
	replicas := []*secretSource{in.startReplica(t), in.startReplica(t)}
	for _, replica := range replicas {
		apiserver.Eventually(t, replica.Ready)
		apiserver.Must(t, in.accepts(t.Context(), replica))
	}
	return replicas
}

func allServe(replicas []*secretSource, data map[string][]byte) error {
	var errs error
	for _, replica := range replicas {
		errs = errors.Join(errs, serves(replica, data))
	}
	return errs
}

func TestBuiltinReplicasShareOneCertificateAndThenWriteNothing(t *testing.T) {
	t.Parallel()
	in := install(t, ModeBuiltin)
	replicas := in.startReadyReplicas(t)
	versions := func() string {
		out, err := in.Kubectl(t.Context(), "", "get", "--namespace", in.opts.Namespace, "--output=jsonpath={.items[*].metadata.resourceVersion}",
			"secret/tls", "mutatingwebhookconfiguration/"+in.opts.Webhook, "validatingwebhookconfiguration/"+in.opts.Webhook)
		apiserver.Must(t, err)
		return out.Stdout
	}
	before := versions()

	replicas = append(replicas, in.startReadyReplicas(t)...)

	apiserver.Must(t, allServe(replicas, in.secret(t).Data))
	if after := versions(); after != before {
		t.Errorf("resourceVersions went from %s to %s", before, after)
	}
}

func TestBuiltinRotationIsNeverRefused(t *testing.T) {
	t.Parallel()
	in := install(t, ModeBuiltin)
	in.opts.Lifetime, in.opts.CALifetime = 21*time.Second, 33*time.Second
	replicas := in.startReadyReplicas(t)

	leaves, authorities := map[string]bool{}, map[string]bool{}
	in.acceptsThroughout(t, replicas, func() error {
		data := in.secret(t).Data
		if err := allServe(replicas, data); err != nil {
			return err
		}
		leaves[string(data["tls.crt"])], authorities[string(data[caCertKey])] = true, true
		if len(authorities) < 2 || len(leaves) <= len(authorities) {
			return fmt.Errorf("saw %d leaves under %d CAs", len(leaves), len(authorities))
		}
		return nil
	})
}

func TestBuiltinReplacesADeletedSecret(t *testing.T) {
	t.Parallel()
	in := install(t, ModeBuiltin)
	in.store(t, nil)
	replicas := in.startReadyReplicas(t)
	before := in.secret(t)

	apiserver.Must(t, in.Client.CoreV1().Secrets(in.opts.Namespace).Delete(t.Context(), in.opts.Secret, metav1.DeleteOptions{}))

	after := in.secret(t)
	in.acceptsThroughout(t, replicas, func() error { return allServe(replicas, after.Data) })
	if bytes.Equal(before.Data[caCertKey], after.Data[caCertKey]) || after.Annotations["owner"] != "helm" {
		t.Errorf("want a new CA and the old annotations, got annotations %v", after.Annotations)
	}
}

func TestADamagedCABundleHeals(t *testing.T) {
	t.Parallel()
	for _, mode := range []Mode{ModeBuiltin, ModeSecret} {
		in := install(t, mode)
		in.store(t, in.issue(t))
		replicas := in.startReadyReplicas(t)
		for _, damage := range []string{"", base64.StdEncoding.EncodeToString([]byte("not PEM"))} {
			in.register(t, damage)
			apiserver.Eventually(t, func() error { return in.accepts(t.Context(), replicas...) })
		}
	}
}

func TestAUsersSecret(t *testing.T) {
	t.Parallel()
	in := install(t, ModeSecret)
	replica := in.startReplica(t)
	replicas := []*secretSource{replica}
	awaitProblem(t, replica.served, "does not exist")
	if err := replica.Ready(); err == nil || !strings.Contains(err.Error(), in.opts.Namespace+"/tls") {
		t.Fatalf("without the Secret: Ready() = %v", err)
	}

	first := in.issue(t)
	in.store(t, first)
	apiserver.Eventually(t, replica.Ready)

	for problem, data := range map[string]map[string][]byte{
		"tls.crt and tls.key":      {"tls.crt": []byte("x")},
		"ca.crt":                   {"tls.crt": first["tls.crt"], "tls.key": first["tls.key"], caCertKey: []byte("x")},
		"unknown authority":        {"tls.crt": first["tls.crt"], "tls.key": first["tls.key"], caCertKey: in.issue(t)[caCertKey]},
		"not " + in.opts.dnsName(): mustRenew(t, testIssuer, nil, time.Now()),
		"valid only from":          mustRenew(t, testIssuer, nil, time.Now().Add(-100*day)),
	} {
		in.store(t, data)
		awaitProblem(t, replica.served, problem)
		apiserver.Must(t, errors.Join(serves(replica, first), replica.Ready(), in.accepts(t.Context(), replica)))
	}

	withoutCA := in.issue(t)
	delete(withoutCA, caCertKey)
	in.store(t, withoutCA)
	in.acceptsThroughout(t, replicas, func() error { return serves(replica, withoutCA) })
}

func TestCertManagerModeFollowsTheInjector(t *testing.T) {
	t.Parallel()
	in := install(t, ModeCertManager)
	inject := func(cas ...[]byte) { in.register(t, base64.StdEncoding.EncodeToString(slices.Concat(cas...))) }
	first, second := in.issue(t), in.issue(t)
	in.store(t, first)
	replica := in.startReplica(t)
	awaitProblem(t, replica.served, "injector")
	if err := replica.Ready(); err == nil {
		t.Error("ready before the CA was injected")
	}
	inject(first[caCertKey])
	apiserver.Eventually(t, replica.Ready)

	in.store(t, second)
	late := in.startReplica(t)
	apiserver.Eventually(t, func() error { return serves(late, second) })
	awaitProblem(t, replica.served, "injector")
	apiserver.Must(t, serves(replica, first))
	if in.accepts(t.Context(), late) == nil {
		t.Error("lbshim wrote the caBundle, which is cert-manager's")
	}

	inject(first[caCertKey], second[caCertKey])
	in.acceptsThroughout(t, []*secretSource{replica}, func() error { return serves(replica, second) })
}

func TestBadOptionsAreNamed(t *testing.T) {
	for want, change := range map[string]func(*SecretOptions){
		`mode "acme"`:       func(o *SecretOptions) { o.Mode = "acme" },
		"must all be named": func(o *SecretOptions) { o.Secret = "" },
		"under the minimum": func(o *SecretOptions) { o.Lifetime = time.Second },
		"is shorter":        func(o *SecretOptions) { o.CALifetime = time.Hour },
	} {
		opts := SecretOptions{Mode: ModeBuiltin, Namespace: "a", Secret: "b", Webhook: "c", Lifetime: day, CALifetime: day}
		change(&opts)
		if _, err := FromSecret(nil, opts, slog.Default(), prometheus.NewRegistry()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
