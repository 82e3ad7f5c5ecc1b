package webhook

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admission/v1"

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

func listen(t *testing.T, e *edge, server Server) *listening {
	t.Helper()
	// Only for its certificate and its client.
	donor := httptest.NewTLSServer(nil)
	t.Cleanup(donor.Close)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	apiserver.Must(t, err)
	ctx, stop := context.WithCancel(t.Context())
	l := &listening{address: listener.Addr().String(), client: donor.Client(), stop: stop, stopped: make(chan error, 1)}
	server.Handler, server.Log = e, e.Log
	server.GetCertificate = func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return &donor.TLS.Certificates[0], nil }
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
	if _, err := listen(t, newEdge(t), Server{}).post("http", bytes.NewReader(review)); err == nil {
		t.Error("a review over plain HTTP was answered")
	}
}

func TestConcurrentClientsAreAllAnswered(t *testing.T) {
	e := newEdge(t)
	l, review := listen(t, e, Server{}), reviewOf(t, api.PathMutateStatus, ingressService(t))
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
	l := listen(t, newEdge(t), Server{})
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
	l, review := listen(t, newEdge(t), Server{ShutdownDelay: 3 * time.Second}), reviewOf(t, api.PathMutateStatus, ingressService(t))
	if closed, err := l.post("https", bytes.NewReader(review)); err != nil || closed {
		t.Fatalf("while running: closed %v, %v", closed, err)
	}
	l.stop()
	if closed, err := l.post("https", bytes.NewReader(review)); err != nil || !closed {
		t.Errorf("while stopping: closed %v, %v", closed, err)
	}
	apiserver.Must(t, <-l.stopped)
}

// clientCertificate is its own CA.
func clientCertificate(t *testing.T) (pair []tls.Certificate, ca []byte) {
	t.Helper()
	public, private, err := ed25519.GenerateKey(rand.Reader)
	apiserver.Must(t, err)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour)}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	apiserver.Must(t, err)
	ca = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
	return []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: private}}, ca
}

func TestWithAClientCAOnlyItsClientsAreAnswered(t *testing.T) {
	e, file := newEdge(t), filepath.Join(t.TempDir(), "ca.crt")
	apiserver.Must(t, os.WriteFile(file, []byte("not PEM"), 0o600))
	if err := <-listen(t, e, Server{ClientCAFile: file}).stopped; err == nil || !strings.Contains(err.Error(), file) {
		t.Errorf("with a bad file the server ended with %v", err)
	}

	first, firstCA := clientCertificate(t)
	second, secondCA := clientCertificate(t)
	apiserver.Must(t, os.WriteFile(file, firstCA, 0o600))
	l, review := listen(t, e, Server{ClientCAFile: file}), reviewOf(t, api.PathMutateStatus, ingressService(t))
	transport := l.client.Transport.(*http.Transport)
	expect := func(name string, certificates []tls.Certificate, answered bool) {
		t.Helper()
		fresh := transport.Clone()
		fresh.TLSClientConfig.Certificates, l.client.Transport = certificates, fresh
		if _, err := l.post("https", bytes.NewReader(review)); (err == nil) != answered {
			t.Errorf("%s: got %v", name, err)
		}
	}
	expect("no certificate", nil, false)
	expect("another CA's", second, false)
	expect("the CA's", first, true)
	apiserver.Must(t, os.WriteFile(file, secondCA, 0o600))
	expect("the replaced CA's", first, false)
	expect("the new CA's", second, true)
}

func TestOnlyAStoppingServerSendsBackAPoolThatItDoesNotKnow(t *testing.T) {
	e := unsyncedEdge(t, plainConfig+"pools: [{name: known, annotations: {}}]").synced(t)
	stopped, stop := context.WithCancel(t.Context())
	stop()
	create := func(*admissionv1.AdmissionRequest) {}
	update := func(r *admissionv1.AdmissionRequest) { r.Operation, r.OldObject = admissionv1.Update, r.Object }
	for _, tc := range []struct {
		server    context.Context
		pool      string
		operation func(*admissionv1.AdmissionRequest)
		sentBack  bool
	}{
		{stopped, "new", create, true},
		{stopped, "new", update, false},
		{stopped, "known", create, false},
		{t.Context(), "new", create, false},
	} {
		service := []byte(`{"metadata":{"annotations":{"lbshim.io/ip-pool":"` + tc.pool + `"}},"spec":{"type":"LoadBalancer"}}`)
		for _, path := range []string{api.PathMutate, api.PathValidate} {
			got := (&edge{Handler: closeConnectionsAfter(tc.server, e)}).post(path, reviewOf(t, path, service, tc.operation))
			if (got.Header().Get("Retry-After") != "") != tc.sentBack || (got.Code == http.StatusOK) == tc.sentBack {
				t.Errorf("%s, %+v: got %d %v", path, tc, got.Code, got.Header())
			}
		}
	}
}
