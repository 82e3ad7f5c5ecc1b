package webhook

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"k8s.io/client-go/util/cert"
)

const (
	// The API server sends a review at once and waits 30 seconds at the most.
	readTimeout  = 5 * time.Second
	writeTimeout = 30 * time.Second
	// Longer than the API server's own 90 seconds, so that it is never we who close a connection as it is reused.
	idleTimeout  = 120 * time.Second
	drainTimeout = 10 * time.Second
)

// Server serves a handler over TLS only.
type Server struct {
	Handler http.Handler
	// GetCertificate is asked at each handshake, so a new certificate needs no restart.
	GetCertificate func(*tls.ClientHelloInfo) (*tls.Certificate, error)
	// ShutdownDelay is how long to go on serving once asked to stop, while endpoints catch up.
	ShutdownDelay time.Duration
	Log           *slog.Logger
	// ClientCAFile, when set, holds the PEM CAs that must have signed each caller's certificate.
	// It too is read at each handshake.
	ClientCAFile string
}

// Serve blocks until the context has ended and the requests in flight are answered.
func (s Server) Serve(ctx context.Context, listener net.Listener) error {
	tlsConfig, err := s.tlsConfig()
	if err != nil {
		return errors.Join(err, listener.Close())
	}
	// HTTP/1.1 alone, as the API server uses for a Service: it lets an answer close its connection.
	var protocols http.Protocols
	protocols.SetHTTP1(true)
	server := &http.Server{
		Handler:      closeConnectionsAfter(ctx, s.Handler),
		Protocols:    &protocols,
		TLSConfig:    tlsConfig,
		ReadTimeout:  readTimeout,
		WriteTimeout: writeTimeout,
		IdleTimeout:  idleTimeout,
		ErrorLog:     slog.NewLogLogger(s.Log.Handler(), slog.LevelWarn),
	}
	failed := make(chan error, 1)
	go func() { failed <- server.ServeTLS(listener, "", "") }()
	select {
	case err := <-failed:
		return fmt.Errorf("serve webhooks: %w", err)
	case <-ctx.Done():
	}

	time.Sleep(s.ShutdownDelay)
	drain, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainTimeout)
	defer cancel()
	if err := server.Shutdown(drain); err != nil {
		return fmt.Errorf("finish the requests in flight: %w", err)
	}
	return nil
}

// tlsConfig reads the client CA once now, so that a bad file stops the start and not every handshake.
func (s Server) tlsConfig() (*tls.Config, error) {
	config := &tls.Config{GetCertificate: s.GetCertificate, MinVersion: tls.VersionTLS12}
	if s.ClientCAFile == "" {
		return config, nil
	}
	verifying := config.Clone()
	verifying.ClientAuth = tls.RequireAndVerifyClientCert
	config.GetConfigForClient = func(*tls.ClientHelloInfo) (_ *tls.Config, err error) {
		current := verifying.Clone()
		if current.ClientCAs, err = cert.NewPool(s.ClientCAFile); err != nil {
			return nil, fmt.Errorf("read the client CA: %w", err)
		}
		return current, nil
	}
	_, err := config.GetConfigForClient(nil)
	return config, err
}
