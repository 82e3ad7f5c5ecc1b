package webhook

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	rfc6902 "gopkg.in/evanphx/json-patch.v4"

	"github.com/lbshim/lbshim/internal/admission"
	"github.com/lbshim/lbshim/internal/api"
	"github.com/lbshim/lbshim/internal/ipmode"
	"github.com/lbshim/lbshim/internal/testing/apiserver"
)

// eachReview benchmarks every path on the Service as that path sees it, with and without a policy that changes it.
func eachReview(b *testing.B, prepare func(e *edge, path string, service []byte) (once func())) {
	for _, setting := range []struct{ name, config string }{{"plain", plainConfig}, {"policy", policyConfig}} {
		e, service := unsyncedEdge(b, setting.config).synced(b), ingressService(b)
		for _, path := range allPaths {
			once := prepare(e, path, service)
			b.Run(setting.name+path, func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					once()
				}
			})
			if answer := e.answer(b, path, reviewOf(b, path, service)); path == api.PathMutate {
				patch, err := rfc6902.DecodePatch(answer.Patch)
				apiserver.Must(b, err)
				service, err = patch.Apply(service)
				apiserver.Must(b, err)
			}
		}
	}
}

// BenchmarkReview is one review in process, from the request's bytes to the answer's.
func BenchmarkReview(b *testing.B) {
	eachReview(b, func(e *edge, path string, service []byte) func() {
		body := reviewOf(b, path, service)
		request := httptest.NewRequest(http.MethodPost, path, bytes.NewReader(body))
		return func() {
			request.Body = io.NopCloser(bytes.NewReader(body))
			e.ServeHTTP(httptest.NewRecorder(), request)
		}
	})
}

// BenchmarkCore starts from the decoded Service.
func BenchmarkCore(b *testing.B) {
	eachReview(b, func(e *edge, path string, service []byte) func() {
		svc, err := decodeService(service, "")
		apiserver.Must(b, err)
		request, reviews := admission.Request{Service: svc, Selection: e.View.Select(svc)}, &reviewer{e.Options}
		return map[string]func(){
			api.PathMutate:       func() { admission.Mutate(e.Config, request) },
			api.PathValidate:     func() { admission.Validate(e.Config, request) },
			api.PathMutateStatus: func() { ipmode.PlanInFlight(reviews.decide, svc, svc) },
		}[path]
	})
}

// BenchmarkLargeReview is an update of a Service with 200 KiB of someone else's annotation.
func BenchmarkLargeReview(b *testing.B) {
	e := unsyncedEdge(b, plainConfig).synced(b)
	notes := `"annotations":{"example.com/notes":"` + strings.Repeat("x", 200<<10) + `",`
	service := bytes.Replace(ingressService(b), []byte(`"annotations":{`), []byte(notes), 1)
	body := reviewOf(b, api.PathMutateStatus, service)
	b.ReportAllocs()
	for b.Loop() {
		e.post(api.PathMutateStatus, body)
	}
}
