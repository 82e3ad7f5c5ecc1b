package apiserver

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
)

const egressConfigFormat = `apiVersion: apiserver.k8s.io/v1beta1
kind: EgressSelectorConfiguration
egressSelections:
- name: cluster
  connection: {proxyProtocol: HTTPConnect, transport: {uds: {udsName: %q}}}
`

// router stands in for kube-proxy. The API server tunnels its calls to Services through it,
// so webhook registrations work as the chart renders them and no packet leaves loopback.
type router struct {
	egressConfig string
	client       kubernetes.Interface
	server       *http.Server

	mu     sync.Mutex
	routes map[types.NamespacedName]func() []string
	turn   int
}

// Route sends the API server's connections to a Service to the loopback addresses that
// backends returns at the time, in turn. A Service without a route refuses connections.
func (s *Server) Route(namespace, service string, backends func() []string) {
	s.router.mu.Lock()
	defer s.router.mu.Unlock()
	s.router.routes[types.NamespacedName{Namespace: namespace, Name: service}] = backends
}

func startRouter(ctx context.Context, dir string, client kubernetes.Interface) (*router, error) {
	socket := filepath.Join(dir, "egress")
	r := &router{egressConfig: socket + ".yaml", client: client, routes: map[types.NamespacedName]func() []string{}}
	if err := os.WriteFile(r.egressConfig, fmt.Appendf(nil, egressConfigFormat, socket), 0o600); err != nil {
		return nil, err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "unix", socket)
	if err != nil {
		return nil, err
	}
	r.server = &http.Server{Handler: http.HandlerFunc(r.tunnel), ReadHeaderTimeout: time.Minute}
	go func() { _ = r.server.Serve(listener) }()
	return r, nil
}

func (r *router) close() { _ = r.server.Close() }

func (r *router) tunnel(w http.ResponseWriter, req *http.Request) {
	backend, err := r.dial(req.Context(), req.RequestURI)
	if err != nil {
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
		return
	}
	defer func() { _ = backend.Close() }()
	caller, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer func() { _ = caller.Close() }()
	_, _ = io.WriteString(caller, "HTTP/1.1 200 OK\r\n\r\n")
	go func() {
		_, _ = io.Copy(backend, caller)
		_ = backend.Close()
	}()
	_, _ = io.Copy(caller, backend)
}

func (r *router) dial(ctx context.Context, target string) (net.Conn, error) {
	name, err := r.serviceAt(ctx, target)
	if err != nil {
		return nil, err
	}
	r.mu.Lock()
	r.turn++
	route, turn := r.routes[name], r.turn
	r.mu.Unlock()
	var backends []string
	if route != nil {
		backends = route()
	}
	if len(backends) == 0 {
		return nil, fmt.Errorf("no endpoints for %s", name)
	}
	return new(net.Dialer).DialContext(ctx, "tcp", backends[turn%len(backends)])
}

func (r *router) serviceAt(ctx context.Context, target string) (types.NamespacedName, error) {
	r.mu.Lock()
	names := make([]types.NamespacedName, 0, len(r.routes))
	for name := range r.routes {
		names = append(names, name)
	}
	r.mu.Unlock()
	for _, name := range names {
		svc, err := r.client.CoreV1().Services(name.Namespace).Get(ctx, name.Name, metav1.GetOptions{})
		if err != nil {
			continue
		}
		for _, port := range svc.Spec.Ports {
			if target == net.JoinHostPort(svc.Spec.ClusterIP, strconv.Itoa(int(port.Port))) {
				return name, nil
			}
		}
	}
	return types.NamespacedName{}, errors.New("no routed Service listens on " + target)
}
