package webhook

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"runtime/debug"
	"time"

	kwhhttp "github.com/slok/kubewebhook/v2/pkg/http"
)

// guard adds what kubewebhook's handler lacks: a bound on memory, clear refusals, panic recovery and counted errors.
type guard struct {
	next     http.Handler
	inFlight *inFlight
	log      *slog.Logger
	observe  func(result, time.Duration)
}

// exchange carries a review's objects past kubewebhook's handler to the hook, and the result back.
type exchange struct {
	objects objects
	result  result
	header  http.Header
}

type exchangeKey struct{}

func exchangeOf(ctx context.Context) *exchange { return ctx.Value(exchangeKey{}).(*exchange) }

func (g *guard) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	start, current := time.Now(), &exchange{result: resultRejected, header: w.Header()}
	defer func() {
		if cause := recover(); cause != nil {
			current.result = resultError
			g.log.Error("review panicked", "cause", fmt.Sprint(cause), "stack", string(debug.Stack()))
			http.Error(w, "lbshim failed on this review; its log has the cause", http.StatusInternalServerError)
		}
		g.observe(current.result, time.Since(start))
	}()

	leave, err := g.inFlight.enter(r.Context(), r.ContentLength)
	if err != nil {
		current.result = resultBusy
		http.Error(w, "lbshim is busy with other reviews; try again", http.StatusServiceUnavailable)
		return
	}
	defer leave()
	// The time in the queue is not the sender's. A writer without deadlines has none to move.
	_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(readTimeout))

	body, refused := readReview(w, r, current)
	if refused != nil {
		g.log.Debug("request refused", "cause", refused.cause)
		http.Error(w, refused.cause, refused.status)
		return
	}
	r = r.WithContext(context.WithValue(r.Context(), exchangeKey{}, current))
	r.Body = io.NopCloser(bytes.NewReader(body))
	g.next.ServeHTTP(w, r)
}

type refusal struct {
	status int
	cause  string
}

var tooLarge = &refusal{
	http.StatusRequestEntityTooLarge,
	fmt.Sprintf("the review is over the limit of %d MiB", kwhhttp.MaxRequestBodyBytes>>20),
}

// readReview puts the review's objects into the exchange and returns the rest.
func readReview(w http.ResponseWriter, r *http.Request, into *exchange) ([]byte, *refusal) {
	if r.ContentLength > kwhhttp.MaxRequestBodyBytes {
		return nil, tooLarge
	}
	// Room for a usual review at once; a claimed length alone must not cost megabytes.
	body := bytes.NewBuffer(make([]byte, 0, min(max(r.ContentLength, 0), 64<<10)+bytes.MinRead))
	_, err := body.ReadFrom(http.MaxBytesReader(w, r.Body, kwhhttp.MaxRequestBodyBytes))
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return nil, tooLarge
	}
	if err != nil {
		return nil, &refusal{http.StatusBadRequest, "the body did not arrive whole: " + err.Error()}
	}
	if body.Len() == 0 {
		return nil, &refusal{http.StatusBadRequest, "the body is empty; send an AdmissionReview"}
	}
	rest, taken, err := splitReview(body.Bytes())
	if err != nil {
		return nil, &refusal{http.StatusBadRequest, err.Error()}
	}
	into.objects = taken
	return rest, nil
}
