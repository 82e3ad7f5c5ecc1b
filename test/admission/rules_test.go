package admission

import (
	"encoding/json"
	"maps"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	typedv1 "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/lbshim/lbshim/internal/policy"
	"github.com/lbshim/lbshim/internal/testing/apiserver"
	"github.com/lbshim/lbshim/internal/testing/fixture"
)

const (
	size, owner       = "example.com/size", "example.com/owner"
	badValue, missing = "policy-annotation-value", "policy-required-annotation"
	down              = "failed calling webhook"
)

// account is a ServiceAccount that may write the Services of its namespace, their status included, and nothing else.
type account struct {
	space
	services   typedv1.ServiceInterface
	kubeconfig string
}

func newAccount(t *testing.T, prefix string) account {
	t.Helper()
	s, ctx, named, create := newSpace(t, prefix, nil), t.Context(), metav1.ObjectMeta{Name: "deployer"}, metav1.CreateOptions{}
	_, err := s.Client.CoreV1().ServiceAccounts(s.name).Create(ctx, &corev1.ServiceAccount{ObjectMeta: named}, create)
	apiserver.Must(t, err)
	_, err = s.Client.RbacV1().Roles(s.name).Create(ctx, &rbacv1.Role{ObjectMeta: named, Rules: []rbacv1.PolicyRule{
		{APIGroups: []string{""}, Resources: []string{"services", "services/status"}, Verbs: []string{"*"}},
	}}, create)
	apiserver.Must(t, err)
	_, err = s.Client.RbacV1().RoleBindings(s.name).Create(ctx, &rbacv1.RoleBinding{
		ObjectMeta: named, RoleRef: rbacv1.RoleRef{Kind: "Role", Name: named.Name},
		Subjects: []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Name: named.Name}},
	}, create)
	apiserver.Must(t, err)
	config, err := s.ServiceAccountConfig(ctx, s.name, named.Name)
	apiserver.Must(t, err)
	a := account{space: s, services: kubernetes.NewForConfigOrDie(config).CoreV1().Services(s.name)}
	a.kubeconfig, err = s.WriteKubeconfig(config)
	apiserver.Must(t, err)
	apiserver.Eventually(t, func() error { _, err := a.services.List(ctx, metav1.ListOptions{}); return err })
	return a
}

// writePath is one way to bring a stored Service to what a manifest says.
type writePath func(t *testing.T, a account, svc *corev1.Service) error

func viaApply(t *testing.T, a account, svc *corev1.Service) error {
	_, err := a.Kubectl(t.Context(), string(encode(t, svc)),
		"apply", "--kubeconfig", a.kubeconfig, "--namespace", a.name, "--validate=false", "--filename", "-")
	return err
}

func viaServerSide(t *testing.T, a account, svc *corev1.Service) error {
	_, err := a.services.Patch(t.Context(), svc.Name, types.ApplyPatchType, encode(t, svc), metav1.PatchOptions{FieldManager: "git", Force: new(true)})
	return err
}

func viaReplace(t *testing.T, a account, svc *corev1.Service) error {
	_, err := a.services.Update(t.Context(), svc, metav1.UpdateOptions{})
	return err
}

func viaStatus(t *testing.T, a account, svc *corev1.Service) error {
	stored := a.get(t, svc.Name)
	stored.Labels = svc.Labels
	delete(stored.Annotations, owner)
	maps.Copy(stored.Annotations, svc.Annotations)
	_, err := a.services.UpdateStatus(t.Context(), stored, metav1.UpdateOptions{})
	return err
}

// viaClusterIP makes the edit where no webhook sees it.
func viaClusterIP(t *testing.T, a account, svc *corev1.Service) error {
	hidden := fixture.With(svc, notLoadBalancer)
	hidden.Annotations = maps.Collect(maps.All(svc.Annotations))
	hidden.Annotations[applied] = a.get(t, svc.Name).Annotations[applied]
	apiserver.Must(t, viaReplace(t, a, hidden))
	return viaReplace(t, a, svc)
}

func notLoadBalancer(svc *corev1.Service) {
	svc.Spec.Type, svc.Spec.LoadBalancerClass = corev1.ServiceTypeClusterIP, nil
}

func encode(t *testing.T, svc *corev1.Service) []byte {
	t.Helper()
	text, err := json.Marshal(svc)
	apiserver.Must(t, err)
	return text
}

func (a account) make(t *testing.T, svc *corev1.Service) error {
	_, err := a.services.Create(t.Context(), svc, metav1.CreateOptions{})
	return err
}

func owned(name string, options ...fixture.Option) *corev1.Service {
	return fixture.With(service(name, "metallb", annotations{owner: "a"}), options...)
}

func labelled(key, value string) fixture.Option {
	return func(svc *corev1.Service) { metav1.SetMetaDataLabel(&svc.ObjectMeta, key, value) }
}

func (a account) wantSize(t *testing.T, name, want string) {
	t.Helper()
	if got := a.get(t, name).Annotations; got[size] != want {
		t.Errorf("%s has %v, want size %q", name, got, want)
	}
}

var large = fixture.Annotated(size, "large")

func TestNoRouteGetsRoundAnAnnotationRule(t *testing.T) {
	a, free := newAccount(t, "sized"), newSpace(t, "free", nil)
	routes := map[string]writePath{
		"apply": viaApply, "server-side": viaServerSide, "replace": viaReplace, "status": viaStatus, "type": viaClusterIP,
	}
	breaches := []struct {
		denial string
		edits  []fixture.Option
	}{
		{`not "large"; choose an allowed value (Ask the platform team)`, []fixture.Option{large}},
		{missing, []fixture.Option{func(svc *corev1.Service) { svc.Annotations = nil }}},
		{badValue, []fixture.Option{fixture.Annotated("metallb.universe.tf/address-pool", "internet")}},
		{badValue, []fixture.Option{large, labelled(policy.GatewayNamespaceLabel, free.name)}},
		{badValue, []fixture.Option{large, labelled(policy.GatewayNamespaceLabel, "absent")}},
		{`rule "edge" requires`, []fixture.Option{labelled("tier", "edge")}},
	}
	for name, send := range routes {
		t.Run(name, func(t *testing.T) {
			// Each apply removes only what it set itself.
			if name == "apply" || name == "server-side" {
				apiserver.Must(t, send(t, a, owned(name)))
			} else {
				apiserver.Must(t, a.make(t, owned(name)))
			}
			for _, breach := range breaches {
				wantDenied(t, send(t, a, owned(name, breach.edits...)), breach.denial)
			}
			apiserver.Must(t, send(t, a, owned(name, fixture.Annotated(owner, "b"))))
			a.wantSize(t, name, "small")
		})
	}

	release.Stop()
	for _, name := range slices.Sorted(maps.Keys(routes)) {
		for _, breach := range breaches {
			wantDenied(t, routes[name](t, a, owned(name, breach.edits...)), down)
		}
	}
	wantDenied(t, a.make(t, owned("new", labelled(policy.GatewayNamespaceLabel, free.name))), down)
}

func TestAGatewaysServiceIsUnderItsNamespacesRules(t *testing.T) {
	team, gateways, other := newSpace(t, "sized", nil), newAccount(t, "gateways"), newAccount(t, "free")
	forTeam := labelled(policy.GatewayNamespaceLabel, team.name)
	for a, wantSize := range map[*account]string{&gateways: "small", &other: ""} {
		wantDenied(t, a.make(t, owned("legacy", forTeam, large)), badValue)
		apiserver.Must(t, a.make(t, owned("web", forTeam)))
		a.wantSize(t, "web", wantSize)
	}
	// A namespace that is not there must not make the review fail, since this entry fails open.
	wantDenied(t, other.make(t, owned("refused", labelled(policy.GatewayNamespaceLabel, "absent"), fixture.Annotated("lbshim.io/ip-mode", "Proxy"))),
		"intent-unsupported")
}

func TestAnExceptedServiceKeepsItsDefaultsAndCanBeRestored(t *testing.T) {
	a := newAccount(t, "sized")
	wantDenied(t, a.make(t, service("ended", "metallb", nil)), missing)
	apiserver.Must(t, viaServerSide(t, a, service("legacy", "metallb", nil)))
	apiserver.Must(t, viaReplace(t, a, service("legacy", "metallb", annotations{"example.com/note": "x"})))
	exported := a.get(t, "legacy")
	apiserver.Must(t, a.services.Delete(t.Context(), "legacy", metav1.DeleteOptions{}))
	exported.ResourceVersion = ""
	apiserver.Must(t, a.make(t, exported))
	apiserver.Must(t, viaReplace(t, a, service("legacy", "metallb", nil)))
	a.wantSize(t, "legacy", "small")

	// The exempt make what an exception that has ended leaves behind.
	apiserver.Must(t, a.create(t, exemptUser, owned("ended", large)))
	apiserver.Must(t, viaReplace(t, a, owned("ended", large, fixture.Annotated(owner, "b"))))
	wantDenied(t, viaReplace(t, a, owned("ended", fixture.Annotated(size, "larger"))), badValue)
}

func TestChangingALiveLoadBalancersType(t *testing.T) {
	enforced, free := newAccount(t, "sized"), newAccount(t, "free")
	for _, a := range []account{enforced, free} {
		apiserver.Must(t, a.make(t, owned("web")))
		apiserver.Must(t, a.patch(t, controller, "web", `{"status":{"loadBalancer":{"ingress":[{"ip":"203.0.113.1"}]}}}`, "status"))
	}
	inner := owned("web", notLoadBalancer)
	wantWarning(t, free.kubectl(t, inner, "replace").Stderr, "type-change")
	wantDenied(t, viaReplace(t, enforced, inner), "type-change")
	apiserver.Must(t, viaReplace(t, enforced, fixture.With(inner, fixture.Annotated("lbshim.io/allow-disruption", "1"))))
}
