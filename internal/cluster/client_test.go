package cluster

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/lbshim/lbshim/internal/testing/apiserver"
	"github.com/lbshim/lbshim/internal/testing/fixture"
)

func TestAListOfLargeObjectsArrivesWholeInSmallPages(t *testing.T) {
	server := shared.Server(t)
	client, err := NewClient(server.Config, slog.New(slog.DiscardHandler))
	apiserver.Must(t, err)
	services := client.CoreV1().Services(server.Namespace(t, "pages", nil))
	// The small ones come first, so that no earlier page gives warning.
	const small, large = 10, 25
	for i := range small + large {
		svc := fixture.New(fixture.ClusterIP)
		svc.Namespace, svc.Name = "", fmt.Sprintf("service-%02d", i)
		if i >= small {
			fixture.Annotated("example.com/notes", huge)(svc)
		}
		_, err := services.Create(t.Context(), svc, metav1.CreateOptions{})
		apiserver.Must(t, err)
	}
	nextPage, listed := boundedPages(services.List), 0
	for page := new(corev1.ServiceList); listed == 0 || page.Continue != ""; listed += len(page.Items) {
		page, err = nextPage(t.Context(), metav1.ListOptions{Continue: page.Continue})
		apiserver.Must(t, err)
		if page.Size() > maxPageBytes {
			t.Errorf("a page of %d Services has %d bytes", len(page.Items), page.Size())
		}
	}
	if listed != small+large {
		t.Errorf("listed %d Services", listed)
	}
}

func TestAnOutageIsLoggedOnceAndSoIsItsEnd(t *testing.T) {
	server := httptest.NewUnstartedServer(http.NotFoundHandler())
	address := server.Listener.Addr().String()
	apiserver.Must(t, server.Listener.Close())
	var log strings.Builder
	client, err := NewClient(&rest.Config{Host: address, QPS: -1}, slog.New(slog.NewTextHandler(&log, nil)))
	apiserver.Must(t, err)
	expectAfterCalls := func(ctx context.Context, lines int, text string) {
		t.Helper()
		for range 5 {
			_, _ = client.CoreV1().Nodes().Get(ctx, "any", metav1.GetOptions{})
		}
		if strings.Count(log.String(), "\n") != lines || !strings.Contains(log.String(), text) {
			t.Fatalf("want %d lines with %q, got:\n%s", lines, text, &log)
		}
	}
	stopping, stop := context.WithCancel(t.Context())
	stop()
	expectAfterCalls(stopping, 0, "")
	expectAfterCalls(t.Context(), 1, "connection refused")

	server.Listener, err = net.Listen("tcp", address)
	apiserver.Must(t, err)
	server.Start()
	defer server.Close()
	expectAfterCalls(t.Context(), 2, "answers again")
}
