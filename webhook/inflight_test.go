package webhook

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/lbshim/lbshim/internal/api"
)

// hold starts a review whose body stops arriving, and returns once the handler reads it.
func (e *edge) hold(t *testing.T, path string, length int64) (release func()) {
	body, sender := io.Pipe()
	request := httptest.NewRequest(http.MethodPost, path, body)
	request.ContentLength = length
	done := make(chan struct{})
	go func() {
		defer close(done)
		e.ServeHTTP(httptest.NewRecorder(), request)
	}()
	if _, err := io.WriteString(sender, "{"); err != nil {
		t.Fatal(err)
	}
	return func() {
		_ = sender.Close()
		<-done
	}
}

func TestLargeReviewsWaitTheirTurnAndHoldUpNoOthers(t *testing.T) {
	e := newEdge(t)
	small := ingressService(t)
	notes := `"annotations":{"example.com/notes":"` + strings.Repeat("x", 200<<10) + `",`
	large := bytes.Replace(small, []byte(`"annotations":{`), []byte(notes), 1)
	// The caller gives up soon. One that finds room is answered however long that takes.
	expect := func(path string, service []byte, status int) {
		t.Helper()
		ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
		defer cancel()
		recorder, body := httptest.NewRecorder(), bytes.NewReader(reviewOf(t, path, service))
		e.ServeHTTP(recorder, httptest.NewRequestWithContext(ctx, http.MethodPost, path, body))
		if recorder.Code != status {
			t.Errorf("%s, %d bytes: got %d %.200s, want %d", path, len(service), recorder.Code, recorder.Body, status)
		}
	}
	for _, length := range []int64{queueBytes - 1, 2 * queueBytes, -1} {
		release := e.hold(t, api.PathValidate, length)
		expect(api.PathMutate, large, http.StatusServiceUnavailable)
		expect(api.PathMutate, small, http.StatusOK)
		expect(api.PathMutateStatus, large, http.StatusOK)
		release()
		expect(api.PathMutate, large, http.StatusOK)
	}
	for range queueBytes / smallReviewBytes {
		defer e.hold(t, api.PathValidate, smallReviewBytes)()
	}
	expect(api.PathMutate, small, http.StatusServiceUnavailable)
	expect(api.PathMutateStatus, small, http.StatusOK)
	if got := e.count(t, resultBusy); got != 4 {
		t.Errorf("%v reviews were counted as busy", got)
	}
}
