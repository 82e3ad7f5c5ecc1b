package webhook

import (
	"bytes"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/tidwall/gjson"
	rfc6902 "gopkg.in/evanphx/json-patch.v4"
	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	strictjson "sigs.k8s.io/json"

	"github.com/lbshim/lbshim/internal/api"
	"github.com/lbshim/lbshim/internal/testing/apiserver"
)

func TestFieldsThatOurTypesDoNotKnowSurviveEveryPatch(t *testing.T) {
	e := newEdge(t)
	service := []byte(strings.NewReplacer(
		`"spec":{`, `"spec":{"future":1,`, `"metadata":{`, `"metadata":{"future":2,`, `{"ip":`, `{"future":3,"ip":`,
		`"status":{`, `"status":{"future":4,"conditions":[{"type":"Other","future":5}],`,
	).Replace(string(ingressService(t))))
	for path, changed := range map[string]string{
		api.PathMutateStatus: `status.loadBalancer.ingress.#(ipMode=="Proxy")`,
		api.PathMutate:       `metadata.annotations.lbshim\.io/applied`,
	} {
		patch, err := rfc6902.DecodePatch(e.answer(t, path, reviewOf(t, path, service)).Patch)
		apiserver.Must(t, err)
		patched, err := patch.Apply(service)
		apiserver.Must(t, err)
		const unknown = "[spec.future,metadata.future,status.loadBalancer.ingress.#.future,status.future,status.conditions.0.future]"
		if kept := gjson.GetBytes(patched, unknown).Raw; kept != "[1,2,[3,3],4,5]" || !gjson.GetBytes(patched, changed).Exists() {
			t.Errorf("%s kept %s in %s", path, kept, patched)
		}
	}
}

func TestAServiceDecodesAsTheAPIServerWouldDecodeIt(t *testing.T) {
	raw := bytes.Replace(ingressService(t), []byte(`"spec":{`), []byte(`"spec":{"Type":"ClusterIP","externalIPs":null,`), 1)
	want := &corev1.Service{}
	apiserver.Must(t, strictjson.UnmarshalCaseSensitivePreserveInts(raw, want))
	if got, err := decodeService(raw, ""); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v\nwant %+v", got, err, want)
	}
}

func TestNothingIsTakenBeforeTheCachesSync(t *testing.T) {
	answer := unsyncedEdge(t, policyConfig).answer(t, api.PathMutateStatus, reviewOf(t, api.PathMutateStatus, ingressService(t)))
	if !answer.Allowed || string(answer.Patch) != "[]" {
		t.Errorf("got allowed: %v, patch %s", answer.Allowed, answer.Patch)
	}
}

func TestOnlyADryRunAnswersTheProbe(t *testing.T) {
	e := newEdge(t)
	service := bytes.Replace(ingressService(t), []byte(`"annotations":{`), []byte(`"annotations":{"`+api.AnnotationProbe+`":"",`), 1)
	for _, path := range allPaths {
		for _, dryRun := range []bool{true, false} {
			answer := e.answer(t, path, reviewOf(t, path, service, func(r *admissionv1.AdmissionRequest) { r.DryRun = &dryRun }))
			if slices.Contains(answer.Warnings, api.ProbeWarning(path)) != dryRun {
				t.Errorf("%s, dry run %v: warnings %q", path, dryRun, answer.Warnings)
			}
		}
	}
}

type badRequest struct {
	name   string
	body   []byte
	status int
	says   string
}

func badRequests(t testing.TB, path string) []badRequest {
	good := reviewOf(t, path, ingressService(t))
	const envelope = `{"apiVersion":"admission.k8s.io/v1","kind":"AdmissionReview"`
	return []badRequest{
		{"empty", nil, http.StatusBadRequest, "the body is empty"},
		{"truncated", good[:len(good)/2], http.StatusBadRequest, "JSON"},
		{"not JSON", []byte("hello"), http.StatusBadRequest, "not a JSON AdmissionReview"},
		{"no request", []byte(envelope + `}`), http.StatusBadRequest, "has no request"},
		{"a null request", []byte(envelope + `,"request":null}`), http.StatusBadRequest, "has no request"},
		{"a request that is cancelled by a later null", []byte(envelope + `,"request":{},"request":null}`), http.StatusBadRequest, "has no request"},
		{"not a review", []byte(`{"apiVersion":"v1","kind":"Pod","request":{}}`), http.StatusBadRequest, "could not decode"},
		{"a review of another kind", reviewOf(t, path, []byte(`{}`), func(r *admissionv1.AdmissionRequest) { r.Kind.Kind = "Pod" }), http.StatusOK, "only Services"},
		{"no object", reviewOf(t, path, nil), http.StatusInternalServerError, "request.object: it is missing"},
		{"an object of the wrong shape", reviewOf(t, path, []byte(`{"spec":[]}`)), http.StatusInternalServerError, "request.object"},
		{"endless nesting", []byte(envelope + `,"request":{"object":` + strings.Repeat("[", 20000)), http.StatusBadRequest, "JSON"},
	}
}

func TestBadRequestsGetAClearAnswer(t *testing.T) {
	e := newEdge(t)
	for _, path := range allPaths {
		for _, tc := range badRequests(t, path) {
			if got := e.post(path, tc.body); got.Code != tc.status || !strings.Contains(got.Body.String(), tc.says) {
				t.Errorf("%s, %s: got %d %.200s", path, tc.name, got.Code, got.Body)
			}
		}
	}
	if rejected, failed := e.count(t, resultRejected), e.count(t, resultError); rejected != 3*8 || failed != 3*2 {
		t.Errorf("counted %v rejected and %v errors", rejected, failed)
	}
}

type endless struct{ read int }

func (e *endless) Read(into []byte) (int, error) {
	e.read += len(into)
	return len(into), nil
}

func TestAnOversizedReviewIsRefusedWithoutReadingItAll(t *testing.T) {
	e := newEdge(t)
	for declared, mostRead := range map[int64]int{1 << 30: 0, -1: 7 << 20} {
		body, recorder := &endless{}, httptest.NewRecorder()
		request := httptest.NewRequest(http.MethodPost, api.PathValidate, io.NopCloser(body))
		request.ContentLength = declared
		e.ServeHTTP(recorder, request)
		if recorder.Code != http.StatusRequestEntityTooLarge || !strings.Contains(recorder.Body.String(), "6 MiB") || body.read > mostRead {
			t.Errorf("length %d: got %d %s after %d bytes", declared, recorder.Code, recorder.Body, body.read)
		}
	}
}

func TestAPanicIsACountedError(t *testing.T) {
	e := &edge{registry: prometheus.NewRegistry()}
	e.Handler = &guard{
		next:     http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic("bug") }),
		inFlight: newInFlight(), log: slog.New(slog.DiscardHandler), observe: newMetrics(e.registry).of("validate"),
	}
	if got := e.post(api.PathValidate, reviewOf(t, api.PathValidate, ingressService(t))); got.Code != http.StatusInternalServerError || e.count(t, resultError) != 1 {
		t.Errorf("got %d %s", got.Code, got.Body)
	}
}

func FuzzReview(f *testing.F) {
	e := newEdge(f)
	for _, path := range allPaths {
		f.Add(reviewOf(f, path, ingressService(f)))
		for _, tc := range badRequests(f, path) {
			f.Add(tc.body[:min(len(tc.body), 4096)])
		}
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		for _, path := range allPaths {
			if got := e.post(path, body); strings.Contains(got.Body.String(), "its log has the cause") {
				t.Errorf("%s panicked", path)
			}
		}
	})
}
