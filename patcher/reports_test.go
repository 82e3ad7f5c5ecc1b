package patcher

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"github.com/lbshim/lbshim/internal/api"
	"github.com/lbshim/lbshim/internal/testing/apiserver"
)

func (s *scene) reports() dynamic.ResourceInterface {
	resource := schema.GroupVersionResource{Group: "wgpolicyk8s.io", Version: "v1alpha2", Resource: "policyreports"}
	return dynamic.NewForConfigOrDie(s.server.Config).Resource(resource).Namespace(s.namespace)
}

// expectReport waits until the namespace's report, or the error in its place, has each text.
func (s *scene) expectReport(texts ...string) {
	s.Helper()
	apiserver.Eventually(s, func() error {
		got := fmt.Sprint(s.reports().Get(s.Context(), api.ReportName, metav1.GetOptions{}))
		for _, text := range texts {
			if !strings.Contains(got, text) {
				return fmt.Errorf("no %q in %s", text, got)
			}
		}
		return nil
	})
}

func TestPolicyReportsFollowTheViolations(t *testing.T) {
	const gone = `"lbshim" not found`
	s, other := newScene(t), newScene(t)
	s.policyReports = true
	var writes atomic.Int32
	countWrites := func(request *http.Request, next http.RoundTripper) (*http.Response, error) {
		if request.Method != http.MethodGet && strings.Contains(request.URL.Path, s.namespace+"/policyreports") {
			writes.Add(1)
		}
		return next.RoundTrip(request)
	}
	s.provision("web", vip, oversized)
	s.provision("fine", vip)
	r := s.start(forbidsCost, countWrites)
	s.expectLogged(r, "until their CRD is installed")
	s.expectTold("web", 1)

	s.server.InstallPolicyReportCRD(t)
	s.expectReport("fail:1", "policy:cost", "rule:policy-forbidden-annotation", "result:fail", "source:lbshim", "mode:audit",
		"field:example.com/size", "kind:Service name:web", "uid:"+string(s.get("web").UID), "forbids this annotation")

	// A report that comes and goes elsewhere shows that this namespace's was considered too.
	expectNoMoreWrites := func(when string) {
		t.Helper()
		other.provision("passing", vip, oversized)
		other.expectReport("fail:1")
		apiserver.Must(t, other.services.Delete(t.Context(), "passing", metav1.DeleteOptions{}))
		other.expectReport(gone)
		if got := writes.Load(); got != 1 {
			t.Fatalf("%d writes %s, want only the first", got, when)
		}
	}
	s.edit("web", proxyOff)
	expectNoMoreWrites("after an edit that changes no violation")
	r.stop()
	r = s.start(forbidsCost, countWrites)
	expectNoMoreWrites("after a restart")

	_, err := s.reports().Patch(t.Context(), api.ReportName, types.MergePatchType, []byte(`{"results": []}`), metav1.PatchOptions{})
	apiserver.Must(t, err)
	s.edit("fine", oversized)
	s.expectReport("fail:2", "name:fine", "name:web")

	foreign := &unstructured.Unstructured{}
	foreign.SetGroupVersionKind(schema.GroupVersionKind{Group: "wgpolicyk8s.io", Version: "v1alpha2", Kind: "PolicyReport"})
	foreign.SetName(api.ReportName)
	foreign, err = other.reports().Create(t.Context(), foreign, metav1.CreateOptions{})
	apiserver.Must(t, err)
	other.provision("web", vip, oversized)
	s.expectLogged(r, "already exists")
	r.stop()
	s.start(hetzner, nil)
	s.expectReport(gone)
	other.expectReport("resourceVersion:" + foreign.GetResourceVersion())
}
