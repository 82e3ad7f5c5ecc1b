package certs

import (
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/util/wait"
)

type fileSource struct {
	*served
	certFile, keyFile string
}

// FromFiles serves a PEM certificate and key from disk. It fails if they cannot be read now.
func FromFiles(certFile, keyFile string, log *slog.Logger, reg prometheus.Registerer) (Source, error) {
	served, err := newServed(log, reg)
	if err != nil {
		return nil, err
	}
	source := &fileSource{served: served, certFile: certFile, keyFile: keyFile}
	if err := source.reload(); err != nil {
		return nil, err
	}
	return source, nil
}

// Run polls, because a watch on a file misses the symlink swap of a mounted volume.
func (f *fileSource) Run(ctx context.Context) error {
	wait.UntilWithContext(ctx, func(context.Context) { f.report(f.reload()) }, checkInterval)
	return nil
}

func (f *fileSource) reload() error {
	cert, err := tls.LoadX509KeyPair(f.certFile, f.keyFile)
	if err != nil {
		return fmt.Errorf("load certificate %s with key %s: %w", f.certFile, f.keyFile, err)
	}
	f.serve(&cert)
	return nil
}
