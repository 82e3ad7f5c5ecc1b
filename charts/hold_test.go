package charts

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/lbshim/lbshim/internal/api"
	"github.com/lbshim/lbshim/internal/testing/apiserver"
)

const (
	held       = `{"status": {"loadBalancer": {"ingress": [{"ip": "192.0.2.1", "ipMode": "Proxy"}]}, "conditions": [` + condition + `]}}`
	condition  = `{"type": "` + api.ConditionIPModeManaged + `", "status": "True", "reason": "Test", "message": "", "lastTransitionTime": "2030-01-01T00:00:00Z"}`
	proxyOnKey = "service.beta.kubernetes.io/scw-loadbalancer-proxy-protocol-v2"
)

// holdLab stores Services as lbshim left them, and writes to them as others.
type holdLab struct {
	*apiserver.Server
	in string
}

func (l holdLab) patch(t *testing.T, user, name, patch string, subresource ...string) (ipModes string) {
	t.Helper()
	svc, err := l.ClientAs(user, "system:masters").CoreV1().Services(l.in).Patch(t.Context(), name, types.MergePatchType, []byte(patch), metav1.PatchOptions{}, subresource...)
	must(t, err)
	var modes []string
	for _, entry := range svc.Status.LoadBalancer.Ingress {
		modes = append(modes, string(*cmp.Or(entry.IPMode, new(corev1.LoadBalancerIPMode("-")))))
	}
	return strings.Join(modes, " ")
}

func (l holdLab) storeWith(t *testing.T, spec, status string) (name string) {
	t.Helper()
	name = store(t, l.Client.CoreV1().Services(l.in), spec)
	l.patch(t, account, name, status, "status")
	return name
}

func (l holdLab) awaitSync(t *testing.T, want string) {
	t.Helper()
	name := l.storeWith(t, lb(), held)
	apiserver.Eventually(t, func() error {
		l.patch(t, account, name, held, "status")
		if got := l.patch(t, ccm, name, setStatus, "status"); got != want {
			return fmt.Errorf("a sync stores %s, want %s", got, want)
		}
		return nil
	})
}

func TestHoldPolicyWhileEveryReplicaIsDown(t *testing.T) {
	server := shared.Server(t)
	release := installChart(t, server, "")
	l := holdLab{server, server.Namespace(t, "hold", nil)}
	l.awaitSync(t, "Proxy")

	for _, test := range []struct {
		name, stored string
		edits        []string
		user, write  string
		want         string
	}{
		{name: "holds every entry that has an IP", want: "- Proxy Proxy",
			write: `{"status": {"loadBalancer": {"ingress": [{"hostname": "lb.example.com"}, {"ip": "192.0.2.2"}, {"ip": "2001:db8::1", "ipMode": "VIP"}]}}}`},
		{name: "passes an emptied status", write: `{"status": {"loadBalancer": {"ingress": null}}}`},
		{name: "passes a hostname alone", write: `{"status": {"loadBalancer": {"ingress": [{"hostname": "lb.example.com"}]}}}`, want: "-"},
		{name: "passes a write that drops the conditions", write: `{"status": {"conditions": null, "loadBalancer": {"ingress": [{"ip": "192.0.2.1"}]}}}`, want: "VIP"},
		{name: "leaves a vendor's Proxy to the vendor", stored: strings.Replace(held, condition, "", 1), want: "VIP"},
		{name: "ignores a false condition", stored: strings.Replace(held, `"True"`, `"False"`, 1), want: "VIP"},
		{name: "never makes Proxy anew", stored: strings.Replace(held, `"Proxy"`, `"VIP"`, 1), want: "VIP"},
		{name: "lets the patcher revert", user: account, want: "VIP"},
		{name: "obeys ip-mode VIP", edits: []string{annotation(api.AnnotationIPMode, "VIP")}, want: "VIP"},
		{name: "obeys ip-mode ignore", edits: []string{annotation(api.AnnotationIPMode, "ignore")}, want: "VIP"},
		{name: "holds under ip-mode Proxy", edits: []string{annotation(api.AnnotationIPMode, "Proxy")}, want: "Proxy"},
		{name: "lets go through a change of type and class", want: "VIP",
			edits: []string{`{"spec": {"type": "NodePort"}}`, `{"spec": {"type": "LoadBalancer", "loadBalancerClass": "example.com/other"}}`}},
	} {
		t.Run(test.name, func(t *testing.T) {
			name := l.storeWith(t, lb(), cmp.Or(test.stored, held))
			for _, edit := range test.edits {
				l.patch(t, "tenant", name, edit)
			}
			if got := l.patch(t, cmp.Or(test.user, ccm), name, cmp.Or(test.write, setStatus), "status"); got != test.want {
				t.Errorf("stored %q, want %q", got, test.want)
			}
		})
	}

	t.Run("does nothing under observe", func(t *testing.T) {
		must(t, release.UpgradeChart(t.Context(), "config: {ipMode: {action: observe}}"))
		l.awaitSync(t, "VIP")
	})
}

func TestHoldPolicyYieldsToTheWebhook(t *testing.T) {
	server := shared.Server(t)
	// Without the patcher, only the webhook can be what lets go.
	release := installChart(t, server, "{replicaCount: 1, patcher: {enabled: false}, config: {provider: scaleway}}")
	l := holdLab{server, server.Namespace(t, "hold", nil)}
	l.awaitSync(t, "Proxy")
	must(t, release.Start(t.Context()))

	name := store(t, server.Client.CoreV1().Services(l.in), lb(annotation(proxyOnKey, "true")))
	if got := l.patch(t, ccm, name, setStatus, "status"); got != "Proxy" {
		t.Fatalf("with PROXY on: stored %q", got)
	}
	l.patch(t, "tenant", name, annotation(proxyOnKey, "false"))
	// The first write starts the wait, and only then does the policy tell of the controller's VIP.
	for i, want := range []string{"Proxy", "Proxy", "VIP", "VIP"} {
		if got := l.patch(t, ccm, name, setStatus, "status"); got != want {
			t.Errorf("with PROXY off, sync %d stored %q, want %q", i+1, got, want)
		}
	}
}
