package admission

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lbshim/lbshim/internal/testing/apiserver"
)

// defaulted is what the rule "defaults" writes on each provider: between them, a key, both fields and an address.
var defaulted = map[string][]string{
	"":        {scw + "proxy-protocol-v2=true", "spec.loadBalancerIP=192.0.2."},
	"metallb": {"metallb.io/loadBalancerIPs=192.0.2.", "spec.externalTrafficPolicy=Local"},
}

func wantDefaults(t *testing.T, svc *corev1.Service, provider string) string {
	t.Helper()
	got := written(t, svc)
	for _, want := range defaulted[provider] {
		if !strings.Contains(got, want) {
			t.Fatalf("lbshim wrote %s, want %s", got, want)
		}
	}
	return got
}

func TestKubectlKeepsDefaults(t *testing.T) {
	s := newSpace(t, "defaults", nil)
	for provider := range defaulted {
		for name, verbs := range map[string][2][]string{
			"client-side": {{"apply"}, {"apply"}},
			"server-side": {{"apply", "--server-side"}, {"apply", "--server-side"}},
			"replace":     {{"create"}, {"replace"}},
		} {
			name += provider
			t.Run(name, func(t *testing.T) {
				manifest := service(name, provider, nil)
				s.kubectl(t, manifest, verbs[0]...)
				first := s.get(t, name)
				want := wantDefaults(t, first, provider)

				s.kubectl(t, manifest, verbs[1]...)
				second := s.get(t, name)
				if verbs[1][0] == "replace" {
					// The API server moves a field's ownership before admission puts its value back.
					second.ManagedFields, second.ResourceVersion = first.ManagedFields, first.ResourceVersion
				}
				if !reflect.DeepEqual(second, first) {
					t.Errorf("the same manifest changed the Service:\n%v\n%v", first, second)
				}

				manifest.Annotations = annotations{"example.com/note": "edited"}
				s.kubectl(t, manifest, verbs[1]...)
				third := s.get(t, name)
				if got := written(t, third); got != want || third.Annotations["example.com/note"] != "edited" {
					t.Errorf("after an edit: got %s in %v, want %s", got, third.Annotations, want)
				}
				if third.Spec.HealthCheckNodePort != first.Spec.HealthCheckNodePort {
					t.Errorf("the health check moved from port %d to %d", first.Spec.HealthCheckNodePort, third.Spec.HealthCheckNodePort)
				}
			})
		}
	}
}

func TestADryRunShowsTheDefaultsAndStoresNothing(t *testing.T) {
	s := newSpace(t, "defaults", nil)
	manifest := service("web", "hetzner", nil)
	out := s.kubectl(t, manifest, "apply", "--dry-run=server", "--output=json")
	var shown corev1.Service
	apiserver.Must(t, json.Unmarshal([]byte(out.Stdout), &shown))
	if _, err := s.as(tenant).Get(t.Context(), "web", metav1.GetOptions{}); !apierrors.IsNotFound(err) {
		t.Errorf("after a dry run: %v", err)
	}
	if !strings.Contains(out.Stderr, "Warning: [default-skipped] lbshim.io/ip-pool") {
		t.Errorf("no warning that Hetzner takes no address: %q", out.Stderr)
	}
	s.kubectl(t, manifest, "apply")
	if got, want := written(t, s.get(t, "web")), written(t, &shown); got != want || shown.Annotations[hzProxy] != "true" {
		t.Errorf("stored %s, but the dry run showed %s", got, want)
	}
}

func TestHelmKeepsDefaults(t *testing.T) {
	s := newSpace(t, "defaults", nil)
	for _, version := range []string{apiserver.Helm3, apiserver.Helm4} {
		t.Run(version, func(t *testing.T) {
			program, err := apiserver.HelmProgram(version)
			apiserver.Must(t, err)
			name := "helm" + version[:1]
			helm := func(values string, args ...string) *corev1.Service {
				t.Helper()
				_, err := apiserver.Run(s.Command(t.Context(), program, append(args, "--namespace", s.name)...), values)
				apiserver.Must(t, err)
				return s.get(t, name)
			}
			upgrade := func(annotations string) *corev1.Service {
				t.Helper()
				return helm(fmt.Sprintf("{class: example.com/metallb, annotations: {%s}}", annotations), "upgrade", "--install", name, "testdata/app", "--values", "-")
			}

			want := wantDefaults(t, upgrade(""), "metallb")
			edited := upgrade("example.com/note: edited")
			if got := written(t, edited); got != want {
				t.Errorf("after an upgrade: got %s, want %s", got, want)
			}
			if again := upgrade("example.com/note: edited"); again.ResourceVersion != edited.ResourceVersion {
				t.Errorf("the same values changed the Service:\n%v\n%v", edited, again)
			}
			if got := upgrade(`lbshim.io/preserve-client-ip: "false"`).Spec.ExternalTrafficPolicy; got != corev1.ServiceExternalTrafficPolicyCluster {
				t.Errorf("with the default overridden: got %s", got)
			}
			if got := written(t, helm("", "rollback", name, "1")); got != want {
				t.Errorf("after a rollback: got %s, want %s", got, want)
			}
		})
	}
}

func TestApplyCanSwapAnIntentForItsVendorKey(t *testing.T) {
	s := newSpace(t, "free", nil)
	for name, apply := range map[string][]string{"client-side": {"apply"}, "server-side": {"apply", "--server-side"}} {
		for _, step := range []struct {
			manifest annotations
			want     string
		}{
			{annotations{"lbshim.io/proxy-protocol": "true"}, "true"},
			{annotations{"example.com/note": "no intent"}, "false"},
			{annotations{"lbshim.io/proxy-protocol": "true"}, "true"},
			{annotations{hzProxy: "true"}, "true"},
		} {
			s.kubectl(t, service(name, "hetzner", step.manifest), apply...)
			if got := s.get(t, name).Annotations[hzProxy]; got != step.want {
				t.Errorf("%s apply of %v: PROXY is %q, want %q", name, step.manifest, got, step.want)
			}
		}
	}
}
