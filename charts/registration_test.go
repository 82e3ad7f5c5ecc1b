package charts

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/lbshim/lbshim/internal/api"
	"github.com/lbshim/lbshim/internal/config"
	"github.com/lbshim/lbshim/internal/intent"
	"github.com/lbshim/lbshim/internal/testing/apiserver"
)

// awkwardUser would break out of a CEL string or a regular expression, were it pasted into one.
const awkwardUser = `o'b") || true || ("|.+\é`

const policyValues = `
config:
  pools: [{name: private, addresses: [192.0.2.0/28]}]
  policy:
    mode: enforce
    exempt:
      namespaces: [team-free]
      users: ['o''b") || true || ("|.+\é', "admin-?"]
      groups: ["platform:*"]
    rules:
      - {name: enforced, namespaces: ["team-*"], allow: {proxyProtocol: [none]}}
      - {name: warned, namespaces: [warned], mode: warn, allow: {proxyProtocol: [none]}}
      - {name: defaulted, namespaces: [defaulted], mode: audit, defaults: {l4Mode: false}}
      - name: selected
        namespaces: ["app-*"]
        namespaceSelector:
          matchLabels: {tier: gold}
          matchExpressions: [{key: trial, operator: DoesNotExist}]
      - {name: zoned, namespaces: ["app-*"], namespaceSelector: {matchLabels: {zone: dmz}}, mode: warn}
`

// The second selector needs more entries than are left.
const manySelectorsValues = `
config:
  policy:
    ccmUsers: []
    rules:
      - {mode: enforce, namespaces: ["app-*"], namespaceSelector: {matchLabels: {tier: gold}}}
      - {mode: enforce, namespaces: ["app-*"], namespaceSelector: {matchLabels: {a: x, b: x, c: x}}}
`

const twoSelectorsValues = `
config:
  policy:
    rules:
      - {mode: enforce, namespaceSelector: {matchLabels: {tier: gold}}}
      - {mode: enforce, namespaceSelector: {matchExpressions: [{key: zone, operator: In, values: [dmz]}]}}
`

const targetedValues = `
config:
  policy:
    exempt: {namespaces: [team-free], users: [admin-1]}
    gatewayControllerNamespaces: [gold]
    rules:
      - name: edge
        namespaces: [team-*]
        mode: enforce
        serviceSelector: {matchLabels: {tier: edge}, matchExpressions: [{key: trial, operator: NotIn, values: ["yes"]}]}
      - {name: sized, namespaces: [defaulted], defaults: {annotations: {example.com/size: small}}}
      - {name: by-code, namespaces: [warned], findings: {policy-required-annotation: enforce}}
      - {name: kept, namespaces: [app-*], namespaceSelector: {matchLabels: {zone: dmz}}, findings: {type-change: enforce}}
`

const findingsValues = `
config:
  policy:
    exempt: {namespaces: [team-free]}
    findings: {disruptive-change: enforce, type-change: enforce, policy-quota: enforce, deprecated-key: ignore}
    rules: [{namespaces: [team-a]}]
`

var namespaceLabels = map[string]map[string]string{
	"plain": nil, "team-a": nil, "team-free": nil, "my-team-a": nil, "warned": nil, "defaulted": nil,
	"app-gold": {"tier": "gold"}, "app-trial": {"tier": "gold", "trial": "yes"}, "app-dmz": {"zone": "dmz"}, "gold": {"tier": "gold"},
}

// Patches.
const (
	loadBalancer = `{"spec": {"type": "LoadBalancer"}}`
	withIntent   = `{"metadata": {"annotations": {"lbshim.io/proxy-protocol": "v2"}}}`
	annotate     = `{"metadata": {"annotations": {"example.com/note": "x"}}}`
	label        = `{"metadata": {"labels": {"a": "b"}}}`
	changeSpec   = `{"spec": {"sessionAffinity": "ClientIP"}}`
	setStatus    = `{"status": {"loadBalancer": {"ingress": [{"ip": "192.0.2.1"}]}}}`
	toClusterIP  = `{"spec": {"type": "ClusterIP"}}`
	unlabel      = `{"metadata": {"labels": null}}`
	fixAddress   = `{"spec": {"loadBalancerIP": "192.0.2.1"}}`
)

func createdBy(user string) string {
	return annotation(api.AnnotationApplied, fmt.Sprintf(`{"creator":%q}`, user))
}

const both = "/mutate /validate"

const unlistedCCM, editor = "managed-cloud", "editor"

// limitedUsers may patch these resources and do nothing else. Every other user may do anything.
var limitedUsers = map[string][]string{unlistedCCM: {"services", "services/status"}, editor: {"services"}}

func (r request) client(server *apiserver.Server) kubernetes.Interface {
	if limitedUsers[r.user] != nil {
		return server.ClientAs(r.user)
	}
	return server.ClientAs(cmp.Or(r.user, "tenant"), "system:masters", cmp.Or(r.group, "tenants"))
}

// request is a dry run, the paths that it must call once each, and whether an outage must stop it.
type request struct {
	name, in, user, group string
	do                    action
	calls                 string
	blocked               bool
}

var policyRequests = []request{
	{name: "a ClusterIP create", in: "team-a", do: create(withIntent)},
	{name: "a ClusterIP update", in: "team-a", do: update("", annotate)},
	{name: "a ClusterIP status write", in: "team-a", do: writeStatus("", annotate)},
	{name: "leaving LoadBalancer", in: "team-a", do: update(lb(withIntent), `{"spec": {"type": "ClusterIP"}}`)},
	{name: "leaving a live LoadBalancer", in: "team-a", do: updateLive(lb(withIntent), toClusterIP), calls: "/validate"},
	{name: "a delete", in: "team-a", do: remove(lb(withIntent))},

	{name: "a create with no rule", in: "plain", do: create(lb()), calls: both},
	{name: "removing an intent", in: "plain", do: update(lb(withIntent), `{"metadata": {"annotations": null}}`), calls: both, blocked: true},
	{name: "editing what lbshim wrote to", in: "plain", do: update(lb(annotation(api.AnnotationApplied, "{}")), changeSpec), calls: both, blocked: true},
	{name: "overriding ipMode", in: "plain", do: update(lb(), annotation(api.AnnotationIPMode, "VIP")), calls: both},
	{name: "naming an address", in: "plain", do: update(lb(), fixAddress), calls: both, blocked: true},
	{name: "an address on OCI's network load balancer", in: "plain", calls: both, blocked: true,
		do: create(lb(annotation("oci-network-load-balancer.oraclecloud.com/assigned-private-ipv4", "192.0.2.1")))},
	{name: "so many annotations that CEL's cost counts", in: "team-a", do: update(lb(manyAnnotations(10_000)), annotate), calls: both, blocked: true},
	{name: "keeping an address", in: "plain", do: update(lb(fixAddress), annotate), calls: both},

	{name: "an enforced create", in: "team-a", do: create(lb()), calls: both, blocked: true},
	{name: "an enforced change of type", in: "team-a", do: update("", loadBalancer), calls: both, blocked: true},
	{name: "an enforced change of spec", in: "team-a", do: update(lb(), changeSpec), calls: both, blocked: true},
	{name: "an enforced annotation", in: "team-a", do: update(lb(), annotate), calls: both, blocked: true},
	{name: "an enforced annotation by way of status", in: "team-a", do: writeStatus(lb(), annotate), calls: "/validate", blocked: true},
	{name: "a status write", in: "team-a", do: writeStatus(lb(withIntent), setStatus)},
	{name: "one that may need Proxy", in: "team-a", do: writeStatus(lb(annotation(proxyOnKey, "true")), setStatus), calls: "/mutate-status"},
	{name: "one among so many annotations that CEL's cost counts", in: "team-a", calls: "/mutate-status",
		do: writeStatus(lb(manyAnnotations(10_000), annotation(proxyOnKey, "true")), setStatus)},
	{name: "an update that changes nothing", in: "team-a", do: update(lb(withIntent), "{}")},
	{name: "a label", in: "team-a", do: update(lb(withIntent), label)},
	{name: "removing a finalizer", in: "team-a", do: update(lb(withIntent, finalizer), `{"metadata": {"finalizers": null}}`)},
	{name: "editing a Service that is being deleted", in: "team-a", do: updateTerminating(annotate), calls: both},
	{name: "a glob covers the whole name", in: "my-team-a", do: create(lb()), calls: both},
	{name: "a rule that only warns", in: "warned", do: create(lb()), calls: both},
	{name: "a default on create", in: "defaulted", do: create(lb()), calls: both, blocked: true},
	{name: "a default on a change of type", in: "defaulted", do: update("", loadBalancer), calls: both, blocked: true},
	{name: "no default on update", in: "defaulted", do: update(lb(), annotate), calls: both},

	{name: "selected", in: "app-gold", do: create(lb()), calls: both, blocked: true},
	{name: "selected, but only a label", in: "app-gold", do: update(lb(), label)},
	{name: "failing the first requirement", in: "app-dmz", do: create(lb()), calls: both},
	{name: "failing the second requirement", in: "app-trial", do: create(lb()), calls: both},
	{name: "not selected, with an intent", in: "app-trial", do: create(lb(withIntent)), calls: both, blocked: true},
	{name: "selected by label but not by name", in: "gold", do: create(lb()), calls: both},

	{name: "a Gateway's Service", in: "plain", do: create(lb(forGateway("team-a"))), calls: both, blocked: true},
	{name: "the same in an exempt namespace", in: "team-free", do: create(lb(forGateway("team-a"))), calls: both, blocked: true},
	{name: "the same where a selector may apply", in: "plain", do: create(lb(forGateway("app-dmz"))), calls: both, blocked: true},
	{name: "labelled for a Gateway", in: "plain", do: update(lb(), forGateway("team-a")), calls: both, blocked: true},
	{name: "an exempt namespace's Gateway", in: "plain", do: create(lb(forGateway("team-free"))), calls: both},
	{name: "a label that claims an exemption", in: "team-a", do: create(lb(forGateway("team-free"))), calls: both, blocked: true},
	{name: "a label that claims a default", in: "plain", do: create(lb(forGateway("defaulted"))), calls: both},
	{name: "a CCM's write-back to a Gateway's", in: "plain", user: ccm, do: update(lb(forGateway("team-a")), annotate), calls: both},

	{name: "a CCM's create", in: "team-a", user: ccm, do: create(lb(withIntent)), calls: both, blocked: true},
	{name: "a CCM's create with no rule", in: "plain", user: ccm, do: create(lb()), calls: both},
	{name: "a CCM's change of type", in: "team-a", user: ccm, do: update("", loadBalancer), calls: both, blocked: true},
	{name: "a CCM's write-back", in: "team-a", user: "system:cloud-controller-manager", do: update(lb(withIntent), annotate), calls: both},
	{name: "a CCM's first annotation", in: "app-gold", user: ccm, do: update(lb(), annotate), calls: both},
	{name: "a CCM's write-back by way of status", in: "team-a", user: ccm, do: writeStatus(lb(withIntent), annotate)},
	{name: "a CCM's label", in: "team-a", user: ccm, do: update(lb(withIntent), label)},
	{name: "a CCM's finalizer", in: "team-a", user: ccm, do: update(lb(withIntent), finalizer)},
	{name: "a CCM's address", in: "team-a", user: ccm, do: update(lb(withIntent), fixAddress), calls: both},
	{name: "an old CCM dropping a field", in: "team-a", user: ccm, do: dropTrafficDistribution, calls: both},
	{name: "a CCM's other address", in: "team-a", user: ccm, do: update(lb(fixAddress), `{"spec": {"loadBalancerIP": "192.0.2.2"}}`), calls: both},
	{name: "a CCM dropping the address", in: "team-a", user: ccm, do: update(lb(fixAddress), `{"spec": {"loadBalancerIP": null}}`), calls: both, blocked: true},
	{name: "a CCM's change of spec", in: "team-a", user: ccm, do: update(lb(), changeSpec), calls: both, blocked: true},
	{name: "a CCM's new field", in: "team-a", user: ccm, do: update(lb(), `{"spec": {"selector": {"a": "b"}}}`), calls: both, blocked: true},
	{name: "a CCM's change of spec with no rule", in: "plain", user: ccm, do: update(lb(), changeSpec), calls: both},
	{name: "a CCM adding an intent", in: "plain", user: ccm, do: update(lb(), withIntent), calls: both, blocked: true},
	{name: "a CCM changing an intent", in: "plain", user: ccm, do: update(lb(withIntent), annotation(api.AnnotationProxyProtocol, "v1")), calls: both, blocked: true},
	{name: "a CCM removing an intent", in: "plain", user: ccm, do: update(lb(withIntent), `{"metadata": {"annotations": null}}`), calls: both, blocked: true},
	{name: "a CCM editing its own Service", in: "team-a", user: ccm, do: update(lb(createdBy(ccm)), annotate), calls: both, blocked: true},
	{name: "a CCM's write-back to another's", in: "team-a", user: ccm, do: update(lb(createdBy(ccm+"-2")), annotate), calls: both},

	{name: "an unlisted controller's write-back", in: "team-a", user: unlistedCCM, do: update(lb(withIntent), annotate), calls: both},
	{name: "the same where a selector decides", in: "app-gold", user: unlistedCCM, do: update(lb(), annotate), calls: both},
	{name: "the same by way of status", in: "team-a", user: unlistedCCM, do: writeStatus(lb(), annotate), calls: "/validate"},
	{name: "an unlisted controller's change of spec", in: "team-a", user: unlistedCCM, do: update(lb(), changeSpec), calls: both, blocked: true},
	{name: "an unlisted controller's intent", in: "team-a", user: unlistedCCM, do: update(lb(), withIntent), calls: both, blocked: true},
	{name: "an editor without the status", in: "team-a", user: editor, do: update(lb(), annotate), calls: both, blocked: true},

	{name: "the patcher's write", in: "team-a", user: account, do: storeStatus(lb(withIntent))},
	{name: "the patcher's dry run", in: "team-a", user: account, do: writeStatus(lb(), setStatus), calls: "/mutate-status"},
	{name: "lbshim's own namespace", in: namespace, do: create(lb(withIntent)), calls: both},
	{name: "an exempt namespace", in: "team-free", do: create(lb()), calls: both},
	{name: "an exempt user", in: "app-gold", user: "admin-1", do: create(lb()), calls: both},
	{name: "? is one character", in: "team-a", user: "admin-12", do: create(lb()), calls: both, blocked: true},
	{name: "an exempt group", in: "team-a", group: "platform:a/b", do: create(lb()), calls: both},
	{name: "an exempt user gets no default", in: "defaulted", user: "admin-1", do: create(lb()), calls: both},
	{name: "an exempt namespace's intent", in: "team-free", do: create(lb(withIntent)), calls: both, blocked: true},
	{name: "an exempt user's intent", in: "app-gold", user: "admin-1", do: update(lb(withIntent), annotate), calls: both, blocked: true},
	{name: "an exempt user's replace", in: "plain", user: "admin-1", do: update(lb(annotation(api.AnnotationApplied, "{}")), `{"metadata": {"annotations": null}}`), calls: both, blocked: true},
	{name: "an exempt group's address", in: "team-a", group: "platform:a/b", do: create(lb(fixAddress)), calls: both, blocked: true},
	{name: "a user's name is text", in: "team-a", user: awkwardUser, do: create(lb()), calls: both},
	{name: "and no regular expression", in: "team-a", user: `x\é`, do: create(lb()), calls: both, blocked: true},
}

func intentRequests() (requests []request) {
	for _, each := range intent.All {
		key := intent.Key(each)
		requests = append(requests, request{name: key, in: "plain", do: create(lb(annotation(key, "x"))), calls: both, blocked: true})
	}
	return requests
}

// addressRequests name an address in each key that a provider is seen to read one from, or to write one to.
func addressRequests(t *testing.T) (requests []request) {
	address := netip.MustParseAddr("192.0.2.1")
	providers := config.Default().Providers()
	for _, described := range providers.Describe() {
		p, _ := providers.Get(described.Name)
		edit, _ := p.WriteAddress(service(t, lb()), address)
		for _, key := range described.Keys {
			patch := lb(annotation(key.Name, address.String()))
			if edit.Set[key.Name] == address.String() || slices.Contains(p.Read(service(t, patch)).Addresses, address) {
				requests = append(requests, request{name: key.Name, in: "plain", do: create(patch), calls: both, blocked: true})
			}
		}
	}
	if len(requests) == 0 {
		t.Fatal("no provider has an address key")
	}
	return requests
}

type registration struct {
	values   string
	requests []request
}

var edge = labelled("tier", "edge")

var otherRegistrations = []registration{
	{targetedValues, []request{
		{name: "a selected Service", in: "team-a", do: create(lb(edge)), calls: both, blocked: true},
		{name: "one with no labels", in: "team-a", do: create(lb()), calls: both},
		{name: "one that fails NotIn", in: "team-a", do: create(lb(edge, labelled("trial", "yes"))), calls: both},
		{name: "labelled in", in: "team-a", do: update(lb(), edge), calls: both, blocked: true},
		{name: "unlabelled in", in: "team-a", calls: both, blocked: true,
			do: update(lb(edge, labelled("trial", "yes")), `{"metadata": {"labels": {"trial": null}}}`)},
		{name: "labelled in by way of status", in: "team-a", do: writeStatus(lb(), edge), calls: "/validate", blocked: true},
		{name: "labelled out", in: "team-a", do: update(lb(edge, withIntent), unlabel), calls: both},
		{name: "a label that no rule reads", in: "team-a", do: update(lb(edge), label)},
		{name: "the same by way of status", in: "team-a", do: writeStatus(lb(edge), label)},
		{name: "a ClusterIP Service's label", in: "team-a", do: update("", edge)},
		{name: "an exempt user's label", in: "team-a", user: "admin-1", do: update(lb(), edge), calls: both},
		{name: "a CCM's label", in: "team-a", user: ccm, do: update(lb(), edge)},
		{name: "an unlisted controller's label", in: "team-a", user: unlistedCCM, do: update(lb(), edge), calls: both},

		{name: "an annotation default", in: "defaulted", do: create(lb()), calls: both, blocked: true},
		{name: "one that follows a believed label", in: "gold", do: create(lb(forGateway("defaulted"))), calls: both, blocked: true},
		{name: "a violation enforced by its code", in: "warned", do: create(lb()), calls: both, blocked: true},
		{name: "a rule's type change", in: "app-dmz", do: updateLive(lb(), toClusterIP), calls: "/validate", blocked: true},
		{name: "one outside its selector", in: "app-gold", do: updateLive(lb(), toClusterIP), calls: "/validate"},
		{name: "an edit under that rule", in: "app-dmz", do: updateLive(lb(), annotate), calls: both},
	}},
	{findingsValues, []request{
		{name: "a type change", in: "team-free", do: updateLive(lb(), toClusterIP), calls: "/validate", blocked: true},
		{name: "one with nothing to lose", in: "plain", do: update(lb(), toClusterIP)},
		{name: "one in lbshim's own namespace", in: namespace, do: updateLive(lb(), toClusterIP), calls: "/validate"},
		{name: "an edit that may disrupt", in: "plain", do: updateLive(lb(), annotate), calls: both, blocked: true},
		{name: "a CCM's write-back", in: "plain", user: ccm, do: updateLive(lb(), annotate), calls: both},
		{name: "a create, which cannot", in: "plain", do: create(lb()), calls: both},
		{name: "an enforced quota", in: "team-a", do: create(lb()), calls: both, blocked: true},
	}},
	{twoSelectorsValues, []request{
		{name: "the first selector", in: "gold", do: create(lb()), calls: both, blocked: true},
		{name: "the second selector", in: "app-dmz", do: create(lb()), calls: both, blocked: true},
		{name: "lbshim's own namespace, which no selector decides", in: namespace, do: create(lb()), calls: both},
		{name: "neither selector", in: "team-a", do: create(lb()), calls: both},
		{name: "an address without pools", in: "plain", do: create(lb(fixAddress)), calls: both},
	}},
	{manySelectorsValues, []request{
		{name: "selected", in: "app-gold", do: create(lb()), calls: both, blocked: true},
		{name: "undecided fails closed", in: "app-dmz", do: create(lb()), calls: both, blocked: true},
		{name: "another name", in: "gold", do: create(lb()), calls: both},
		{name: "an empty ccmUsers is nobody", in: "plain", user: ccm, do: create(lb(withIntent)), calls: both, blocked: true},
	}},
}

func TestRegistration(t *testing.T) {
	t.Run("newest", func(t *testing.T) { testRegistration(t, shared.Server(t)) })
	t.Run("oldest", func(t *testing.T) {
		testRegistration(t, apiserver.New(t, apiserver.Options{Version: apiserver.Kubernetes129}))
	})
}

func testRegistration(t *testing.T, server *apiserver.Server) {
	for name, labels := range namespaceLabels {
		_, err := server.Client.CoreV1().Namespaces().Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: labels}}, metav1.CreateOptions{})
		must(t, err)
	}
	for user, resources := range limitedUsers {
		must(t, server.Grant(t.Context(), user, rbacv1.PolicyRule{APIGroups: []string{""}, Resources: resources, Verbs: []string{"patch"}}))
	}
	release := installChart(t, server, "")
	webhooks := startRecorder(t, server)
	must(t, release.WaitUntilReached(t.Context()))

	first := registration{policyValues, slices.Concat(policyRequests, intentRequests(), addressRequests(t))}
	for _, registration := range append([]registration{first}, otherRegistrations...) {
		must(t, release.UpgradeChart(t.Context(), registration.values))
		var checks []func() error
		for _, r := range registration.requests {
			as := r.client(server).CoreV1().Services(r.in)
			send := r.do(t, server.Client.CoreV1().Services(r.in), as)
			checks = append(checks, func() error { return r.check(webhooks, send) })
		}
		// The API server takes a moment to load the new registration.
		apiserver.Eventually(t, func() (failures error) {
			for _, check := range checks {
				failures = errors.Join(failures, check())
			}
			return failures
		})
	}
}

func (r request) check(webhooks *recorder, send func() error) error {
	if calls, err := webhooks.during("", send); calls != r.calls || err != nil {
		return fmt.Errorf("%s: called %q, want %q; error %w", r.name, calls, r.calls, err)
	}
	for path := range strings.FieldsSeq(r.calls) {
		want := r.blocked && path != "/mutate-status"
		if _, err := webhooks.during(path, send); (err != nil) != want {
			return fmt.Errorf("%s: with %s down, want blocked=%t; error %w", r.name, path, want, err)
		}
	}
	return nil
}
