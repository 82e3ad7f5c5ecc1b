package webhook

import (
	"bytes"
	"encoding/json"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/lbshim/lbshim/internal/api"
	"github.com/lbshim/lbshim/internal/cluster"
	"github.com/lbshim/lbshim/internal/config"
	"github.com/lbshim/lbshim/internal/testing/apiserver"
)

var (
	shared   apiserver.Shared
	allPaths = []string{api.PathMutate, api.PathValidate, api.PathMutateStatus}
)

func TestMain(m *testing.M) { os.Exit(shared.Run(m)) }

// edge is the handler under test, called in process.
type edge struct {
	http.Handler
	Options
	registry *prometheus.Registry
}

const (
	plainConfig  = "provider: hetzner\n"
	policyConfig = plainConfig + "policy: {rules: [{defaults: {l4Mode: true}, allow: {l4Mode: [true]}}]}"
)

func unsyncedEdge(t testing.TB, configText string) *edge {
	t.Helper()
	cfg, err := config.Parse([]byte(configText))
	apiserver.Must(t, err)
	view, err := cluster.NewView(shared.Server(t).Client, cfg)
	apiserver.Must(t, err)
	e := &edge{registry: prometheus.NewRegistry()}
	e.Options = Options{Config: cfg, View: view, Log: slog.New(slog.DiscardHandler), Metrics: e.registry}
	e.Handler, err = NewHandler(e.Options)
	apiserver.Must(t, err)
	return e
}

func newEdge(t testing.TB) *edge {
	t.Helper()
	return unsyncedEdge(t, policyConfig).synced(t)
}

func (e *edge) synced(t testing.TB) *edge {
	go e.View.Run(t.Context())
	e.View.WaitForSync(t.Context())
	return e
}

// ingressService is an ingress controller's Service with PROXY on, as the API server sends it.
func ingressService(t testing.TB) []byte {
	t.Helper()
	saved, err := os.ReadFile("testdata/ingress-service.json")
	apiserver.Must(t, err)
	var compact bytes.Buffer
	apiserver.Must(t, json.Compact(&compact, saved))
	return compact.Bytes()
}

// reviewOf is a status write for the status path, and a create for the others.
func reviewOf(t testing.TB, path string, service []byte, changes ...func(*admissionv1.AdmissionRequest)) []byte {
	t.Helper()
	request := &admissionv1.AdmissionRequest{
		UID: "7d1e", Namespace: "ingress", Name: "ingress-controller", Operation: admissionv1.Create,
		Kind:     metav1.GroupVersionKind{Version: "v1", Kind: "Service"},
		Resource: metav1.GroupVersionResource{Version: "v1", Resource: "services"},
		Object:   runtime.RawExtension{Raw: service},
	}
	request.UserInfo.Username, request.UserInfo.Groups = "alice", []string{"system:authenticated"}
	if path == api.PathMutateStatus {
		request.Operation, request.SubResource, request.OldObject = admissionv1.Update, "status", request.Object
	}
	for _, change := range changes {
		change(request)
	}
	body, err := json.Marshal(admissionv1.AdmissionReview{
		TypeMeta: metav1.TypeMeta{APIVersion: "admission.k8s.io/v1", Kind: "AdmissionReview"}, Request: request,
	})
	apiserver.Must(t, err)
	return body
}

func (e *edge) post(path string, body []byte) *httptest.ResponseRecorder {
	recorder := httptest.NewRecorder()
	e.ServeHTTP(recorder, httptest.NewRequest(http.MethodPost, path, bytes.NewReader(body)))
	return recorder
}

func (e *edge) answer(t testing.TB, path string, body []byte) *admissionv1.AdmissionResponse {
	t.Helper()
	recorder := e.post(path, body)
	var review admissionv1.AdmissionReview
	if err := json.Unmarshal(recorder.Body.Bytes(), &review); err != nil || recorder.Code != http.StatusOK || review.Response.UID != "7d1e" {
		t.Fatalf("%s answered %d: %s", path, recorder.Code, recorder.Body)
	}
	return review.Response
}

func (e *edge) count(t testing.TB, wanted result) (sum float64) {
	t.Helper()
	families, err := e.registry.Gather()
	apiserver.Must(t, err)
	for _, family := range families {
		for _, series := range family.GetMetric() {
			if series.GetLabel()[0].GetValue() == string(wanted) {
				sum += series.GetCounter().GetValue()
			}
		}
	}
	return sum
}
