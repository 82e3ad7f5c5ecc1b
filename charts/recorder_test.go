package charts

import (
	"crypto/tls"
	"encoding/json"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	admissionv1 "k8s.io/api/admission/v1"

	"github.com/lbshim/lbshim/certs"
	"github.com/lbshim/lbshim/internal/testing/apiserver"
)

// recorder takes lbshim's place behind the chart's Service, and notes which paths are called.
type recorder struct {
	mu     sync.Mutex
	paths  []string
	broken string
	// timeouts are those of each path's latest call, which tell one registration from the next.
	timeouts map[string]string
}

func startRecorder(t *testing.T, server *apiserver.Server) *recorder {
	t.Helper()
	source, err := certs.FromSecret(server.Client, certs.SecretOptions{
		Mode: certs.ModeBuiltin, Namespace: namespace, Secret: name + "-tls", Webhook: name, Lifetime: certs.DefaultLifetime, CALifetime: certs.DefaultCALifetime,
	}, slog.New(slog.DiscardHandler), prometheus.NewRegistry())
	must(t, err)
	var running sync.WaitGroup
	running.Go(func() { _ = source.Run(t.Context()) })
	t.Cleanup(running.Wait)
	apiserver.Eventually(t, source.Ready)

	r := &recorder{timeouts: map[string]string{}}
	backend := httptest.NewUnstartedServer(r)
	backend.TLS = &tls.Config{GetCertificate: source.GetCertificate}
	backend.StartTLS()
	t.Cleanup(backend.Close)
	server.Route(namespace, name, func() []string { return []string{backend.Listener.Addr().String()} })
	return r
}

func (r *recorder) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.paths = append(r.paths, request.URL.Path)
	r.timeouts[request.URL.Path] = request.URL.Query().Get("timeout")
	var review admissionv1.AdmissionReview
	if err := json.NewDecoder(request.Body).Decode(&review); err != nil || request.URL.Path == r.broken {
		w.WriteHeader(http.StatusInternalServerError)
		return
	}
	review.Request, review.Response = nil, &admissionv1.AdmissionResponse{UID: review.Request.UID, Allowed: true}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(review)
}

// during returns the paths called by request while the broken one, if any, fails.
func (r *recorder) during(broken string, request func() error) (string, error) {
	r.mu.Lock()
	r.paths, r.broken = nil, broken
	r.mu.Unlock()
	err := request()
	r.mu.Lock()
	defer r.mu.Unlock()
	r.broken = ""
	return strings.Join(r.paths, " "), err
}

func (r *recorder) timeoutOf(path string) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.timeouts[path]
}
