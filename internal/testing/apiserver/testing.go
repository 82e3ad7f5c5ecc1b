package apiserver

import (
	"context"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// New starts a server that ends with the test.
func New(t testing.TB, opts Options) *Server {
	t.Helper()
	skipIfShort(t)
	s, err := Start(t.Context(), opts)
	Must(t, err)
	t.Cleanup(s.Stop)
	return s
}

// Shared is one server for a package's tests, started by the first that needs it:
//
//	var shared apiserver.Shared
//
//	func TestMain(m *testing.M) { os.Exit(shared.Run(m)) }
type Shared struct {
	Options Options

	once   sync.Once
	server *Server
	err    error
}

// Server returns the shared server.
func (s *Shared) Server(t testing.TB) *Server {
	t.Helper()
	skipIfShort(t)
	s.once.Do(func() { s.server, s.err = Start(context.Background(), s.Options) })
	Must(t, s.err)
	return s.server
}

// Run runs the tests, stops the server and returns the exit code.
func (s *Shared) Run(m *testing.M) int {
	code := m.Run()
	if s.server != nil {
		s.server.Stop()
	}
	return code
}

// Namespace creates a namespace whose name starts with prefix and a dash.
func (s *Server) Namespace(t testing.TB, prefix string, labels map[string]string) string {
	t.Helper()
	namespace, err := s.Client.CoreV1().Namespaces().Create(t.Context(), &corev1.Namespace{
		ObjectMeta: metav1.ObjectMeta{GenerateName: prefix + "-", Labels: labels},
	}, metav1.CreateOptions{})
	Must(t, err)
	return namespace.Name
}

func skipIfShort(t testing.TB) {
	t.Helper()
	if testing.Short() {
		t.Skip("needs an API server")
	}
}
