package cluster

import (
	"fmt"
	"os"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"

	"github.com/lbshim/lbshim/internal/config"
	"github.com/lbshim/lbshim/internal/provider"
	"github.com/lbshim/lbshim/internal/testing/apiserver"
	"github.com/lbshim/lbshim/internal/testing/fixture"
)

var shared apiserver.Shared

func TestMain(m *testing.M) { os.Exit(shared.Run(m)) }

func newView(t *testing.T, configText string) *View {
	t.Helper()
	cfg, err := config.Parse([]byte(configText))
	apiserver.Must(t, err)
	view, err := NewView(shared.Server(t).Client, cfg)
	apiserver.Must(t, err)
	return view
}

func start(t *testing.T, view *View) *View {
	t.Helper()
	if view.Synced() {
		t.Fatal("synced before it ran")
	}
	go view.Run(t.Context())
	view.WaitForSync(t.Context())
	return view
}

func TestDetectionNeedsTheNodesToAgree(t *testing.T) {
	nodes, view := shared.Server(t).Client.CoreV1().Nodes(), start(t, newView(t, ""))
	add := func(name, providerID string) {
		_, err := nodes.Create(t.Context(), &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: corev1.NodeSpec{ProviderID: providerID}}, metav1.CreateOptions{})
		apiserver.Must(t, err)
	}
	expect := func(want provider.Name) {
		t.Helper()
		apiserver.Eventually(t, func() error {
			if got := view.Detected(); got != want {
				return fmt.Errorf("detected %q, want %q", got, want)
			}
			return nil
		})
	}
	add("starting", "")
	add("cloud", "hcloud://1")
	expect("hetzner")
	add("stranger", "scaleway://1")
	expect("")
	apiserver.Must(t, nodes.Delete(t.Context(), "stranger", metav1.DeleteOptions{}))
	expect("hetzner")
}

func TestOnlyLoadBalancersAreKeptWhole(t *testing.T) {
	server := shared.Server(t)
	namespace := server.Namespace(t, "trim", nil)
	for _, svc := range []*corev1.Service{fixture.New(), fixture.New(fixture.ClusterIP, func(svc *corev1.Service) { svc.Name = "inner" })} {
		svc = fixture.With(svc, fixture.Annotated("a", "b"), fixture.Annotated(corev1.LastAppliedConfigAnnotation, "{}"))
		svc.Namespace = namespace
		_, err := server.Client.CoreV1().Services(namespace).Create(t.Context(), svc, metav1.CreateOptions{})
		apiserver.Must(t, err)
	}
	view := start(t, newView(t, ""))
	elsewhere := func(svc *corev1.Service) bool { return svc.Namespace != namespace }
	if got := slices.DeleteFunc(view.LoadBalancers(), elsewhere); len(got) != 1 || len(got[0].Annotations) != 1 || len(got[0].Spec.Ports) != 1 || got[0].ManagedFields != nil {
		t.Errorf("got LoadBalancers %+v", got)
	}
	if got, found := view.Service(cache.NewObjectName(namespace, "inner")); !found || got.UID == "" || got.Annotations != nil || got.Spec.Ports != nil {
		t.Errorf("got ClusterIP Service %+v", got)
	}
}

func TestNamespaceLabelsComeFromTheServerOnACacheMiss(t *testing.T) {
	namespace := shared.Server(t).Namespace(t, "labels", map[string]string{"tier": "tenant"})
	const byLabel = "policy: {rules: [{namespaceSelector: {matchLabels: {tier: tenant}}}]}"
	for name, view := range map[string]*View{"empty cache": newView(t, byLabel), "filled cache": start(t, newView(t, byLabel))} {
		if labels, err := view.NamespaceLabels(t.Context(), namespace); err != nil || labels["tier"] != "tenant" {
			t.Errorf("%s: got %v, %v", name, labels, err)
		}
		if _, err := view.NamespaceLabels(t.Context(), "missing"); err == nil {
			t.Errorf("%s: a missing namespace should be an error, not one without labels", name)
		}
	}
}
