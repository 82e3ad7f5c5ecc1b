package cluster

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
)

// outageLogInterval is the least time between two warnings that the API server does not answer.
const outageLogInterval = 30 * time.Second

// NewClient returns the client for a View. It bounds the View's list pages by bytes, and logs an outage of the
// API server, which informers retry in silence.
func NewClient(config *rest.Config, log *slog.Logger) (kubernetes.Interface, error) {
	config = rest.CopyConfig(config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return pageLimiter{&outageLogger{next: next, log: log}}
	})
	return kubernetes.NewForConfig(config)
}

type outageLogger struct {
	next http.RoundTripper
	log  *slog.Logger

	mu       sync.Mutex
	warnedAt time.Time
	// warned is set from a warning until the next answer.
	warned bool
}

func (o *outageLogger) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := o.next.RoundTrip(request)
	o.mu.Lock()
	defer o.mu.Unlock()
	switch {
	case err == nil && o.warned:
		o.warned = false
		o.log.Info("the API server answers again")
	case err != nil && !errors.Is(request.Context().Err(), context.Canceled) && time.Since(o.warnedAt) >= outageLogInterval:
		o.warned, o.warnedAt = true, time.Now()
		o.log.Warn("cannot reach the API server; retrying", "server", request.URL.Host, "error", err)
	}
	return response, err
}
