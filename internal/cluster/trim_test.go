package cluster

import (
	"fmt"
	"maps"
	"reflect"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"

	"github.com/lbshim/lbshim/internal/admission"
	"github.com/lbshim/lbshim/internal/api"
	"github.com/lbshim/lbshim/internal/config"
	"github.com/lbshim/lbshim/internal/ipmode"
	"github.com/lbshim/lbshim/internal/policy"
	"github.com/lbshim/lbshim/internal/provider"
	"github.com/lbshim/lbshim/internal/testing/apiserver"
	"github.com/lbshim/lbshim/internal/testing/fixture"
)

const proxyKey = "load-balancer.hetzner.cloud/uses-proxyprotocol"

var huge = strings.Repeat("x", 200<<10)

func many(format string) []string {
	names := make([]string, 2000)
	for i := range names {
		names[i] = fmt.Sprintf(format, i)
	}
	return names
}

func manyKeys(format string) map[string]string {
	keys := map[string]string{}
	for _, name := range many(format) {
		keys[name] = "value"
	}
	return keys
}

func manyPorts(svc *corev1.Service) {
	svc.Spec.AllocateLoadBalancerNodePorts = new(false)
	for i, name := range many("port-%d") {
		svc.Spec.Ports = append(svc.Spec.Ports, corev1.ServicePort{Name: name, Port: int32(1000 + i)})
	}
}

func manyConditions(svc *corev1.Service) {
	for _, name := range many("example.com/condition-%d") {
		fixture.Condition(name, "Because")(svc)
	}
}

// inflations are the ways in which the API server lets a Service grow.
var inflations = map[string]fixture.Option{
	"annotation":         fixture.Annotated("example.com/notes", huge),
	"annotations":        func(svc *corev1.Service) { maps.Copy(svc.Annotations, manyKeys("example.com/key-%d")) },
	"vendor-annotation":  fixture.Annotated("load-balancer.hetzner.cloud/name", huge),
	"vendor-annotations": func(svc *corev1.Service) { maps.Copy(svc.Annotations, manyKeys("metallb.io/key-%d")) },
	"record":             fixture.Annotated(api.AnnotationApplied, huge),
	"labels":             func(svc *corev1.Service) { svc.Labels = manyKeys("example.com/key-%d") },
	"selector":           func(svc *corev1.Service) { svc.Spec.Selector = manyKeys("example.com/key-%d") },
	"finalizers":         func(svc *corev1.Service) { svc.Finalizers = append(svc.Finalizers, many("example.com/wait-%d")...) },
	"vendor-finalizers":  func(svc *corev1.Service) { svc.Finalizers = append(svc.Finalizers, many("metallb.io/wait-%d")...) },
	"owner": func(svc *corev1.Service) {
		svc.OwnerReferences = []metav1.OwnerReference{{APIVersion: "v1", Kind: "Pod", Name: huge, UID: "1"}}
	},
	"address":       func(svc *corev1.Service) { svc.Spec.LoadBalancerIP = huge },
	"external-name": func(svc *corev1.Service) { svc.Spec.ExternalName = huge },
	"external-ips":  func(svc *corev1.Service) { svc.Spec.ExternalIPs = many("2001:db8::1%03x") },
	"ranges":        func(svc *corev1.Service) { svc.Spec.LoadBalancerSourceRanges = many("2001:db8::1%03x/128") },
	"ports":         manyPorts,
	"conditions":    manyConditions,
	"message": func(svc *corev1.Service) {
		fixture.Condition("example.com/wordy", "Because")(svc)
		svc.Status.Conditions[len(svc.Status.Conditions)-1].Message = huge[:32<<10]
	},
}

func heldService() *corev1.Service {
	return fixture.New(fixture.Annotated(proxyKey, "true"), fixture.Claimed,
		fixture.At(corev1.LoadBalancerIPModeProxy, "192.0.2.1"), fixture.Condition(api.ConditionIPModeManaged, "ProxyProtocol"))
}

func TestAnInflatedServiceIsCachedSmallAndStillReadRight(t *testing.T) {
	server := shared.Server(t)
	namespace := server.Namespace(t, "inflated", nil)
	services := server.Client.CoreV1().Services(namespace)
	for name, inflate := range inflations {
		svc := fixture.With(heldService(), inflate)
		svc.Namespace, svc.Name = namespace, name
		stored, err := services.Create(t.Context(), svc, metav1.CreateOptions{})
		apiserver.Must(t, err)
		stored.Status = svc.Status
		_, err = services.UpdateStatus(t.Context(), stored, metav1.UpdateOptions{})
		apiserver.Must(t, err)
	}
	view := start(t, newView(t, "provider: hetzner"))
	for name := range inflations {
		cached, _ := view.Service(cache.NewObjectName(namespace, name))
		if cached.Size() > 12<<10 {
			t.Errorf("%s: %d bytes are cached", name, cached.Size())
		}
		svc, err := view.Whole(t.Context(), cached)
		apiserver.Must(t, err)
		if got := ipmode.Decide(view.cfg, svc, view.Select(svc), ipmode.Sync{}); got.Action != ipmode.Hold || !ipmode.Held(cached) {
			t.Errorf("%s: held %v, decision %+v", name, ipmode.Held(cached), got)
		}
		if stored := fixture.With(heldService(), inflations[name]); len(svc.Spec.Ports) != len(stored.Spec.Ports) ||
			len(svc.Status.Conditions) != len(stored.Status.Conditions) {
			t.Errorf("%s: a patch would be planned on %d ports and %d conditions", name, len(svc.Spec.Ports), len(svc.Status.Conditions))
		}
	}
}

func parse(t *testing.T, text string) *config.Config {
	t.Helper()
	cfg, err := config.Parse([]byte(text))
	apiserver.Must(t, err)
	return cfg
}

// trimmed also checks that a second pass, which every listed object gets, changes nothing.
func trimmed(t *testing.T, cfg *config.Config, svc *corev1.Service) *corev1.Service {
	t.Helper()
	once := fixture.With(svc, newTrimmer(cfg).service)
	if twice := fixture.With(once, newTrimmer(cfg).service); !reflect.DeepEqual(once, twice) {
		t.Errorf("a second pass turned\n%.2000v\ninto\n%.2000v", once, twice)
	}
	return once
}

func TestTwoCachedRevisionsShowEveryEdit(t *testing.T) {
	cfg := config.Default()
	for inflation, inflate := range inflations {
		before := fixture.With(heldService(), inflate, fixture.Annotated("a", "1"), fixture.Annotated("z", "1"))
		cached := trimmed(t, cfg, before)
		for name, edit := range map[string]fixture.Option{
			"":               func(*corev1.Service) {},
			"a new key":      fixture.Annotated("m", ""),
			"a value":        fixture.Annotated("z", "2"),
			"a removed key":  func(svc *corev1.Service) { delete(svc.Annotations, "z") },
			"a vendor's key": fixture.Annotated("metallb.io/key-999", "other"),
			"the last port":  func(svc *corev1.Service) { svc.Spec.Ports[len(svc.Spec.Ports)-1].Port++ },
		} {
			after := trimmed(t, cfg, fixture.With(before, edit))
			if same := maps.Equal(cached.Annotations, after.Annotations) && reflect.DeepEqual(cached.Spec, after.Spec); same != (name == "") {
				t.Errorf("%s, edit %q: the revisions look the same: %v", inflation, name, same)
			}
		}
	}
}

func TestWhatTheConfigNamesIsStillRead(t *testing.T) {
	cfg := parse(t, `
provider: mine
customProviders: [{name: mine, proxies: true, proxyProtocol: [{annotation: example.com/proxy, values: ["on"]}]}]
pools: [{name: inner, annotations: {example.com/network: inner}}]
policy:
  rules:
    - {name: kept, allow: {ipPool: [inner], proxyProtocol: ["true"]}, forbidAnnotations: [absent.example.com/*]}
    - {name: one, forbidAnnotations: [example.com/key-1999]}
    - {name: other, forbidAnnotations: ["*/key-7*"]}`)
	svc := trimmed(t, cfg, fixture.With(heldService(), inflations["annotations"],
		fixture.Annotated("example.com/proxy", "on"), fixture.Annotated("example.com/network", "inner")))
	broken := map[string]bool{}
	for _, violation := range admission.Audit(cfg, admission.Request{Service: svc, Selection: cfg.Providers().Select(svc, "")}) {
		broken[violation.Rule.Name] = true
	}
	if !maps.Equal(broken, map[string]bool{"one": true, "other": true}) {
		t.Errorf("the broken rules are %v", broken)
	}
}

func TestACachedServiceBreaksTheSameAnnotationRules(t *testing.T) {
	cfg := parse(t, `
policy:
  rules:
    - {name: kept, requireAnnotations: [example.com/key-5], allow: {annotations: {example.com/key-6: [value]}}}
    - {name: once-a-default, forbidAnnotations: [example.com/key-8]}
    - {name: selected, serviceSelector: {matchLabels: {example.com/key-7: value}}, requireAnnotations: [absent]}
    - {name: gateways, namespaces: [team-a], requireAnnotations: [absent]}`)
	svc := trimmed(t, cfg, fixture.With(heldService(), inflations["annotations"], inflations["labels"],
		func(svc *corev1.Service) { svc.Labels[policy.GatewayNamespaceLabel] = "team-a" },
		fixture.Annotated(api.AnnotationApplied, `{"intents":{"annotations":{"wrote":{"example.com/key-8":"value"}}},"version":1}`)))
	var broken []string
	for _, violation := range admission.Audit(cfg, admission.Request{Service: svc}) {
		broken = append(broken, violation.Rule.Name)
	}
	if strings.Join(broken, " ") != "selected gateways" || len(svc.Labels) != 2 {
		t.Errorf("the broken rules are %v, and %d labels are cached", broken, len(svc.Labels))
	}
}

func TestOtherImplementationsMarksSurvive(t *testing.T) {
	for want, mark := range map[provider.Name]fixture.Option{
		provider.MetalLB: fixture.Annotated("metallb.io/ip-allocated-from-pool", "first"),
		provider.Cilium:  fixture.Condition("cilium.io/IPAMRequestSatisfied", "satisfied"),
		provider.K3s:     func(svc *corev1.Service) { svc.Finalizers = []string{"svccontroller.k3s.cattle.io/daemonset"} },
	} {
		svc := trimmed(t, config.Default(), fixture.New(mark, fixture.Annotated("a", huge)))
		if got, _ := provider.OtherImplementation(svc); got != want {
			t.Errorf("got the mark of %q, want %q", got, want)
		}
	}
}

func TestOurConditionsStayWholeAndInPlaceOnAnyType(t *testing.T) {
	svc := fixture.New(fixture.ClusterIP, fixture.Condition("example.com/other", "A"), fixture.Condition(api.Prefix+"Later", "B"))
	svc.Status.Conditions[1].Message = "evidence"
	if got := trimmed(t, config.Default(), svc).Status.Conditions; len(got) != 2 || got[1] != svc.Status.Conditions[1] {
		t.Errorf("got %+v", got)
	}
}

func TestAServiceThatIsNoLoadBalancerKeepsOnlyItsIdentity(t *testing.T) {
	for name, inflate := range inflations {
		svc := fixture.New(fixture.Annotated(proxyKey, "true"), fixture.Claimed, inflate, fixture.ClusterIP)
		if size := trimmed(t, config.Default(), svc).Size(); size > 200 {
			t.Errorf("%s: %d bytes are cached", name, size)
		}
	}
}

func TestANamespaceKeepsOnlyTheLabelsThatRulesSelectBy(t *testing.T) {
	cfg := parse(t, `policy: {rules: [{namespaceSelector: {matchLabels: {key-1: a}, matchExpressions: [{key: key-2, operator: Exists}]}}]}`)
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Labels: manyKeys("key-%d"), Annotations: manyKeys("key-%d")}}
	newTrimmer(cfg).namespace(namespace)
	if !maps.Equal(namespace.Labels, map[string]string{"key-1": "value", "key-2": "value"}) || namespace.Annotations != nil {
		t.Errorf("%d labels and %d annotations are cached", len(namespace.Labels), len(namespace.Annotations))
	}
}
