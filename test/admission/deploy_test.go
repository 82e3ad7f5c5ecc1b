package admission

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/lbshim/lbshim/internal/config"
	"github.com/lbshim/lbshim/internal/provider"
	"github.com/lbshim/lbshim/internal/testing/apiserver"
)

const (
	proxyIntent = "lbshim.io/proxy-protocol"
	doPrefix    = "service.beta.kubernetes.io/do-loadbalancer-"
	doType      = doPrefix + "type"
	doProxy     = doPrefix + "enable-proxy-protocol"
	doID        = "kubernetes.digitalocean.com/load-balancer-id"
)

// tool is a way to bring a Service to what its manifest says.
type tool struct {
	name string
	// Exactly one of these is set.
	kubectl []string
	helm    string
}

var (
	clientSideApply = tool{name: "apply", kubectl: []string{"apply"}}
	helm3           = tool{name: "helm3", helm: apiserver.Helm3}
	tools           = []tool{
		clientSideApply,
		{name: "server-side", kubectl: []string{"apply", "--server-side", "--force-conflicts"}},
		{name: "replace", kubectl: []string{"replace"}},
		helm3,
		{name: "helm4", helm: apiserver.Helm4},
	}
)

// manifest is also the values of the chart in testdata.
type manifest struct {
	Annotations   annotations                         `json:"annotations,omitempty"`
	Type          corev1.ServiceType                  `json:"type,omitempty"`
	TrafficPolicy corev1.ServiceExternalTrafficPolicy `json:"trafficPolicy,omitempty"`
	Class         *string                             `json:"class,omitempty"`
}

// app is one Service that one tool manages, beside a cloud controller that gives it an address.
type app struct {
	space
	tool     tool
	name     string
	provider string
	// revisions holds each manifest that was tried, as Helm's history does.
	revisions []manifest
}

func (s space) app(with tool, provider, name string) *app {
	return &app{space: s, tool: with, provider: provider, name: with.name + "-" + provider + name}
}

// deploy returns the warnings.
func (a *app) deploy(t *testing.T, m manifest) (string, error) {
	t.Helper()
	svc := service(a.name, a.provider, m.Annotations)
	svc.Spec.ExternalTrafficPolicy, m.Class = m.TrafficPolicy, svc.Spec.LoadBalancerClass
	if a.tool.helm != "" {
		return a.run(t, m, m, "upgrade", "--install", a.name, "testdata/app", "--reset-values", "--values", "-", "--history-max=0")
	}
	if m.Type == corev1.ServiceTypeClusterIP {
		svc.Spec.Type, svc.Spec.LoadBalancerClass, svc.Spec.ExternalTrafficPolicy = m.Type, nil, ""
	}
	verb := a.tool.kubectl
	if len(a.revisions) == 0 && verb[0] == "replace" {
		verb = []string{"create"}
	}
	return a.run(t, m, svc, slices.Concat(verb, []string{"--validate=false", "--filename", "-"})...)
}

// rollBack goes to a revision, counted from 1. For kubectl that is its manifest again.
func (a *app) rollBack(t *testing.T, revision int) (string, error) {
	t.Helper()
	if a.tool.helm == "" {
		return a.deploy(t, a.revisions[revision-1])
	}
	return a.run(t, a.revisions[revision-1], nil, "rollback", a.name, strconv.Itoa(revision), "--history-max=0")
}

func (a *app) run(t *testing.T, m manifest, input any, args ...string) (string, error) {
	t.Helper()
	program, err := apiserver.KubernetesProgram("kubectl", "")
	if a.tool.helm != "" {
		program, err = apiserver.HelmProgram(a.tool.helm)
	}
	apiserver.Must(t, err)
	stdin, err := json.Marshal(input)
	apiserver.Must(t, err)
	a.revisions = append(a.revisions, m)
	out, err := apiserver.Run(a.Command(t.Context(), program, append(args, "--namespace", a.space.name)...), string(stdin))
	if err == nil && m.Type != corev1.ServiceTypeClusterIP {
		a.sync(t)
	}
	return out.Stderr, err
}

func (a *app) mustDeploy(t *testing.T, manifests ...manifest) (warnings string) {
	t.Helper()
	for _, m := range manifests {
		var err error
		warnings, err = a.deploy(t, m)
		apiserver.Must(t, err)
	}
	return warnings
}

// sync writes what a cloud controller would.
func (a *app) sync(t *testing.T) {
	t.Helper()
	if a.provider == "digitalocean" {
		apiserver.Must(t, a.patch(t, controller, a.name, annotate(doID, a.space.name+a.name)))
	}
	apiserver.Must(t, a.patch(t, controller, a.name, `{"status":{"loadBalancer":{"ingress":[{"hostname":"lb.example.com"}]}}}`, "status"))
}

// behaviour is what a load balancer does to traffic.
type behaviour struct {
	proxy       provider.ProxyVersion
	http, local bool
}

func (a *app) behaviour(t *testing.T) behaviour {
	t.Helper()
	svc := a.get(t, a.name)
	serving, _ := config.Default().Providers().Get(provider.Name(cmp.Or(a.provider, "scaleway")))
	port := serving.Read(svc).Ports[0]
	got := behaviour{port.Proxy, port.HTTP, svc.Spec.ExternalTrafficPolicy == corev1.ServiceExternalTrafficPolicyLocal}
	if got.proxy == provider.ProxyNone {
		got.proxy = ""
	}
	return got
}

func wantWarning(t *testing.T, warnings, code string) {
	t.Helper()
	if !strings.Contains(warnings, "["+code+"]") {
		t.Errorf("no warning %s in %q", code, warnings)
	}
}
