package webhook

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/lbshim/lbshim/internal/api"
	"github.com/lbshim/lbshim/internal/testing/apiserver"
)

// listening is a Server on loopback, with a client that trusts it.
type listening struct {
	address string
	client  *http.Client
	stop    context.CancelFunc
	stopped chan error
}

func listen(t *testing.T, e *edge, shutdownDelay time.Duration) *listening {
	t.Helper()
	// Only for its certificate and its client.
	donor := httptest.NewTLSServer(nil)
	t.Cleanup(donor.Close)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	apiserver.Must(t, err)
	ctx, stop := context.WithCancel(t.Context())
	l := &listening{address: listener.Addr().String(), client: donor.Client(), stop: stop, stopped: make(chan error, 1)}
	server := Server{
		Handler: e, Log: e.Log, ShutdownDelay: shutdownDelay,
		GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return &donor.TLS.Certificates[0], nil },
	}
	go func() { l.stopped <- server.Serve(ctx, listener) }()
	return l
}

// post returns whether the server closed the connection, and an error unless it answered 200.
func (l *listening) post(scheme string, body io.Reader) (closed bool, err error) {
	response, err := l.client.Post(scheme+"://"+l.address+api.PathMutateStatus, "application/json", body)
	if err != nil {
		return false, err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = errors.New(response.Status + ": " + string(text))
	}
	return response.Close, err
}

func TestItNeverServesPlainHTTP(t *testing.T) {
	review := reviewOf(t, api.PathMutateStatus, ingressService(t))
	if _, err := listen(t, newEdge(t), 0).post("http", bytes.NewReader(review)); err == nil {
		t.Error("a review over plain HTTP was answered")
	}
}

func TestConcurrentClientsAreAllAnswered(t *testing.T) {
	e := newEdge(t)
	l, review := listen(t, e, 0), reviewOf(t, api.PathMutateStatus, ingressService(t))
	var clients sync.WaitGroup
	for range 20 {
		clients.Go(func() {
			if _, err := l.post("https", bytes.NewReader(review)); err != nil {
				t.Error(err)
			}
		})
	}
	clients.Wait()
	if got := e.count(t, resultMutated); got != 20 {
		t.Errorf("%v reviews mutated", got)
	}
}

func TestAStalledClientIsCutOffAndHoldsNobodyUp(t *testing.T) {
	l := listen(t, newEdge(t), 0)
	stalled, err := tls.Dial("tcp", l.address, l.client.Transport.(*http.Transport).TLSClientConfig)
	apiserver.Must(t, err)
	defer stalled.Close()
	apiserver.Must(t, stalled.SetDeadline(time.Now().Add(time.Minute)))
	_, err = io.WriteString(stalled, "POST /validate HTTP/1.1\r\nHost: lbshim\r\nContent-Length: 100\r\n\r\n{")
	apiserver.Must(t, err)

	if _, err := l.post("https", bytes.NewReader(reviewOf(t, api.PathMutateStatus, ingressService(t)))); err != nil {
		t.Error(err)
	}
	if answer, err := io.ReadAll(stalled); err != nil || !strings.Contains(string(answer), "did not arrive whole") {
		t.Errorf("got %q, %v", answer, err)
	}
}

func TestAStoppingServerAnswersAndShedsItsConnections(t *testing.T) {
	l, review := listen(t, newEdge(t), 3*time.Second), reviewOf(t, api.PathMutateStatus, ingressService(t))
	if closed, err := l.post("https", bytes.NewReader(review)); err != nil || closed {
		t.Fatalf("while running: closed %v, %v", closed, err)
	}
	l.stop()
	if closed, err := l.post("https", bytes.NewReader(review)); err != nil || !closed {
		t.Errorf("while stopping: closed %v, %v", closed, err)
	}
	apiserver.Must(t, <-l.stopped)
}
