package webhook

import (
	"net/http"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lbshim/lbshim/internal/api"
	"github.com/lbshim/lbshim/internal/finding"
)

func TestPatchFor(t *testing.T) {
	service := func(annotations map[string]string, spec corev1.ServiceSpec) *corev1.Service {
		return &corev1.Service{ObjectMeta: metav1.ObjectMeta{Annotations: annotations}, Spec: spec}
	}
	cluster := corev1.ServiceSpec{ExternalTrafficPolicy: corev1.ServiceExternalTrafficPolicyCluster}
	pinned := corev1.ServiceSpec{ExternalTrafficPolicy: corev1.ServiceExternalTrafficPolicyLocal, LoadBalancerIP: "192.0.2.1"}
	for name, tc := range map[string]struct {
		before, after *corev1.Service
		want          string
	}{
		"nothing": {service(nil, pinned), service(map[string]string{}, pinned), `[]`},
		"the first annotation": {service(map[string]string{}, cluster), service(map[string]string{"a/b": "1"}, cluster),
			`[{"op":"add","path":"/metadata/annotations","value":{"a/b":"1"}}]`},
		"single keys": {service(map[string]string{"a/b": "1", "kept": "2"}, cluster), service(map[string]string{"c": "", "kept": "2"}, cluster),
			`[{"op":"remove","path":"/metadata/annotations/a~1b"},{"op":"add","path":"/metadata/annotations/c","value":""}]`},
		"fields set": {service(nil, cluster), service(nil, pinned),
			`[{"op":"add","path":"/spec/externalTrafficPolicy","value":"Local"},{"op":"add","path":"/spec/loadBalancerIP","value":"192.0.2.1"}]`},
		"fields taken back": {service(nil, pinned), service(nil, cluster),
			`[{"op":"add","path":"/spec/externalTrafficPolicy","value":"Cluster"},{"op":"remove","path":"/spec/loadBalancerIP"}]`},
	} {
		if got := string(patchFor(tc.before, tc.after).JSON()); got != tc.want {
			t.Errorf("%s: got %s, want %s", name, got, tc.want)
		}
	}
}

func TestUnsyncedCachesLiftNoRuleAndBlockNoController(t *testing.T) {
	e := unsyncedEdge(t, policyConfig)
	writeBack := func(request *admissionv1.AdmissionRequest) {
		request.Operation, request.UserInfo.Username = admissionv1.Update, "system:cloud-controller-manager"
		request.OldObject.Raw = []byte(`{"spec":{"type":"LoadBalancer"}}`)
		request.Object.Raw = []byte(`{"metadata":{"annotations":{"kubernetes.digitalocean.com/load-balancer-id":"1"}},"spec":{"type":"LoadBalancer"}}`)
	}
	for _, path := range []string{api.PathMutate, api.PathValidate} {
		if got := e.post(path, reviewOf(t, path, ingressService(t))); got.Code != http.StatusInternalServerError || !strings.Contains(got.Body.String(), "not synced") {
			t.Errorf("%s answered a user %d: %s", path, got.Code, got.Body)
		}
		if !e.answer(t, path, reviewOf(t, path, ingressService(t), writeBack)).Allowed {
			t.Errorf("%s denied a controller", path)
		}
	}
}

func TestAnAnswerIsBounded(t *testing.T) {
	if got := lines(make([]finding.Finding, 1000)); len(got) != maxLines+1 || !strings.HasPrefix(got[maxLines], "and 980 more") {
		t.Errorf("got %d lines, ending in %q", len(got), got[len(got)-1])
	}
}
