package admission

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lbshim/lbshim/internal/testing/apiserver"
)

func TestAClusterIPServiceCausesNoCall(t *testing.T) {
	s := newSpace(t, "private", plain)
	calls := func() []string {
		metrics, err := s.Client.Discovery().RESTClient().Get().AbsPath("/metrics").DoRaw(t.Context())
		apiserver.Must(t, err)
		return regexp.MustCompile(`(?m)^apiserver_admission_webhook_request_total\{.*lbshim\.io.*$`).FindAllString(string(metrics), -1)
	}
	before := calls()
	svc := service("inner", "", annotations{"lbshim.io/proxy-protocol": "nonsense"})
	svc.Spec.Type = corev1.ServiceTypeClusterIP
	apiserver.Must(t, s.create(t, tenant, svc))
	apiserver.Must(t, s.patch(t, tenant, "inner", annotate("example.com/billing-id", "1")))
	apiserver.Must(t, s.patch(t, tenant, "inner", annotate("example.com/billing-id", "2"), "status"))
	apiserver.Must(t, s.as(tenant).Delete(t.Context(), "inner", metav1.DeleteOptions{}))
	if after := calls(); !slices.Equal(after, before) {
		t.Errorf("calls went from\n%s\nto\n%s", strings.Join(before, "\n"), strings.Join(after, "\n"))
	}
	apiserver.Must(t, s.create(t, tenant, service("outer", "", nil)))
	if slices.Equal(calls(), before) {
		t.Error("the API server's counter does not see calls at all")
	}
}

func TestMetalLBMayMarkAServiceWhoseKeysAreForbidden(t *testing.T) {
	s := newSpace(t, "shop", plain)
	apiserver.Must(t, s.create(t, tenant, service("web", "metallb", nil)))
	mark := annotate("metallb.io/ip-allocated-from-pool", "inner")
	wantDenied(t, s.patch(t, tenant, "web", mark), "policy-forbidden-annotation")
	apiserver.Must(t, s.patch(t, "system:serviceaccount:metallb-system:controller", "web", mark, "status"))
}

// legacy is a namespace that comes under the rule "plain" after it got a Service that breaks it.
func legacy(t *testing.T) space {
	t.Helper()
	s := newSpace(t, "legacy", nil)
	svc := service("old", "", annotations{scw + "proxy-protocol-v2": "80", "example.com/billing-id": "1"})
	svc.Finalizers = []string{"example.com/hold"}
	apiserver.Must(t, s.create(t, tenant, svc))
	_, err := s.Kubectl(t.Context(), "", "label", "namespace", s.name, "policy=plain")
	apiserver.Must(t, err)
	svc.Name = "new"
	apiserver.Eventually(t, func() error {
		if _, err := s.as(tenant).Create(t.Context(), svc, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}}); err == nil {
			return fmt.Errorf("the rule does not cover %s yet", s.name)
		}
		return nil
	})
	return s
}

func (s space) controllerWritesBack(t *testing.T) {
	t.Helper()
	apiserver.Must(t, s.patch(t, controller, "old", annotate(scw+"id", "fr-par-1/own")))
	apiserver.Must(t, s.patch(t, controller, "old", `{"status":{"loadBalancer":{"ingress":[{"ip":"203.0.113.1"}]}}}`, "status"))
	if got := s.get(t, "old").Annotations[scw+"id"]; got != "fr-par-1/own" {
		t.Errorf("the controller's ID is %q", got)
	}
}

func (s space) ownerLabelsAndDeletes(t *testing.T) {
	t.Helper()
	apiserver.Must(t, s.patch(t, tenant, "old", `{"metadata":{"labels":{"tier":"web"}}}`))
	apiserver.Must(t, s.as(tenant).Delete(t.Context(), "old", metav1.DeleteOptions{}))
	apiserver.Must(t, s.patch(t, controller, "old", `{"metadata":{"annotations":{"`+scw+`id":null}}}`))
	apiserver.Must(t, s.patch(t, tenant, "old", `{"metadata":{"finalizers":null}}`))
	if _, err := s.as(tenant).Get(t.Context(), "old", metav1.GetOptions{}); !apierrors.IsNotFound(err) {
		t.Errorf("the Service is not gone: %v", err)
	}
}

func TestAnOldServiceOutlivesANewRule(t *testing.T) {
	s := legacy(t)
	s.controllerWritesBack(t)
	apiserver.Must(t, s.patch(t, tenant, "old", annotate("example.com/note", "edited")))
	apiserver.Must(t, s.patch(t, tenant, "old", `{"spec":{"selector":{"app":"web"}}}`))
	wantDenied(t, s.patch(t, tenant, "old", annotate(scw+"proxy-protocol-v2", "*")), "policy-proxy-protocol")
	wantDenied(t, s.patch(t, tenant, "old", annotate("example.com/billing-id", "2")), "policy-forbidden-annotation")
	apiserver.Must(t, s.patch(t, exemptUser, "old", annotate("example.com/billing-id", "2")))
	wantViolations(t, 1)
	s.ownerLabelsAndDeletes(t)
	wantViolations(t, 0)
}

func wantViolations(t *testing.T, count int) {
	t.Helper()
	want := fmt.Sprintf("lbshim_policy_violations{rule=\"plain\"} %d\n", count)
	apiserver.Eventually(t, func() error {
		metrics, err := release.Replicas()[0].Patcher.Get(t.Context(), "/metrics")
		if err == nil && !strings.Contains(metrics, want) {
			return fmt.Errorf("want %q, got %q", want, regexp.MustCompile(`(?m)^lbshim_policy.*$`).FindAllString(metrics, -1))
		}
		return err
	})
}

func TestWhileLbshimIsDown(t *testing.T) {
	s, free, defaults := legacy(t), newSpace(t, "free", nil), newSpace(t, "defaults", nil)
	apiserver.Must(t, defaults.create(t, tenant, service("web", "hetzner", nil)))
	release.Stop()

	const closed = "failed calling webhook"
	wantDenied(t, s.create(t, tenant, service("new", "", nil)), closed)
	wantDenied(t, s.patch(t, tenant, "old", annotate(scw+"proxy-protocol-v2", "*")), closed)
	wantDenied(t, free.create(t, tenant, service("intent", "", annotations{"lbshim.io/proxy-protocol": "v2"})), closed)
	wantDenied(t, defaults.create(t, tenant, service("new", "", nil)), closed)
	stripped := defaults.get(t, "web")
	stripped.Annotations = nil
	wantDenied(t, defaults.update(t, tenant, stripped), closed)

	apiserver.Must(t, free.create(t, tenant, service("plain", "", nil)))
	s.controllerWritesBack(t)
	s.ownerLabelsAndDeletes(t)
}
