package certs

import (
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/testutil"
	corev1 "k8s.io/api/core/v1"

	"github.com/lbshim/lbshim/internal/testing/apiserver"
)

func TestFiles(t *testing.T) {
	dir := t.TempDir()
	certFile, keyFile := filepath.Join(dir, corev1.TLSCertKey), filepath.Join(dir, corev1.TLSPrivateKeyKey)
	write := func(data map[string][]byte, key string) {
		apiserver.Must(t, os.WriteFile(filepath.Join(dir, key), data[key], 0o600))
	}
	open := func() (Source, error) {
		return FromFiles(certFile, keyFile, slog.New(slog.DiscardHandler), prometheus.NewRegistry())
	}
	if _, err := open(); err == nil || !strings.Contains(err.Error(), certFile) {
		t.Fatalf("without the files: got %v, want an error that names them", err)
	}

	expired, fresh := mustRenew(t, testIssuer, nil, time.Now().Add(-100*day)), mustRenew(t, testIssuer, nil, time.Now())
	write(expired, corev1.TLSCertKey)
	write(expired, corev1.TLSPrivateKeyKey)
	source, err := open()
	apiserver.Must(t, err)
	run(t, source)
	if err := source.Ready(); err == nil || !strings.Contains(err.Error(), "expired") {
		t.Errorf("with an expired certificate: Ready() = %v", err)
	}

	write(fresh, corev1.TLSCertKey)
	awaitProblem(t, source.(*fileSource).served, "does not match")
	apiserver.Must(t, serves(source, expired))

	write(fresh, corev1.TLSPrivateKeyKey)
	apiserver.Eventually(t, func() error { return serves(source, fresh) })
	apiserver.Must(t, source.Ready())
	if got, want := testutil.ToFloat64(source.(*fileSource).expiry), mustRead(t, fresh).cert.Leaf.NotAfter.Unix(); int64(got) != want {
		t.Errorf("the expiry metric is %v, want %d", got, want)
	}
}
