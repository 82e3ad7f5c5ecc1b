package charts

import (
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/lbshim/lbshim/internal/config"
	"github.com/lbshim/lbshim/internal/testing/apiserver"
)

func TestRendersTheSameTwiceAndUnderHelm3And4(t *testing.T) {
	for _, values := range []string{"", everyPart, policyValues} {
		var renderings []manifest
		for _, version := range []string{apiserver.Helm3, apiserver.Helm4} {
			first, err := template(t, version, values)
			must(t, err)
			if second, err := template(t, version, values); second != first || err != nil {
				t.Errorf("helm %s renders differently the second time, error %v", version, err)
			}
			renderings = append(renderings, parse(t, first))
		}
		if !reflect.DeepEqual(renderings[0], renderings[1]) {
			t.Errorf("Helm 3 and 4 differ for values:\n%s", values)
		}
	}
}

func TestBadValuesAreRefusedByName(t *testing.T) {
	for values, want := range map[string]string{
		"replicas: 3":                                              "replicas",
		"webhook: {prot: 1}":                                       "prot",
		"webhook: {port: 70000}":                                   "/webhook/port",
		"webhook: {shutdownDelay: soon}":                           "/webhook/shutdownDelay",
		"patcher: {metricsPort: 8080}":                             "must differ",
		"certificates: {mode: acme}":                               "/certificates/mode",
		"certificates: {mode: secret}":                             "certificates.secretName",
		"{webhook: {enabled: false}, patcher: {enabled: false}}":   "nothing to run",
		"config: {policy: {mode: enforced}}":                       "/config/policy/mode",
		"config: {policy: {ccmUsers: someone}}":                    "/config/policy/ccmUsers",
		"config: {policy: {rules: [{namespaceSelector: {a: b}}]}}": "namespaceSelector",
	} {
		if _, err := template(t, "", values); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want an error with %q", values, err, want)
		}
	}
	if _, err := template(t, "", "", "--kube-version=1.27.9"); err == nil {
		t.Error("Kubernetes 1.27, which drops matchConditions, is accepted")
	}
}

func TestValuesAddAndRemoveObjects(t *testing.T) {
	base := render(t, "", "--skip-tests")
	for _, test := range []struct{ values, added, removed string }{
		{"webhook: {enabled: false}", "", "MutatingWebhookConfiguration/lbshim Secret/lbshim-tls ValidatingWebhookConfiguration/lbshim"},
		{"certificates: {mode: secret, secretName: mine}", "", "Secret/lbshim-tls"},
		{"certificates: {mode: cert-manager}", "Certificate/lbshim Certificate/lbshim-ca Issuer/lbshim Issuer/lbshim-selfsigned", "Secret/lbshim-tls"},
		{"certificates: {mode: cert-manager, issuerRef: {name: mine}}", "Certificate/lbshim", "Secret/lbshim-tls"},
		{"podDisruptionBudget: {enabled: false}", "", "PodDisruptionBudget/lbshim"},
		{"networkPolicy: {enabled: true}", "NetworkPolicy/lbshim", ""},
		{"{serviceMonitor: {enabled: true}, prometheusRule: {enabled: true}}", "PrometheusRule/lbshim ServiceMonitor/lbshim", ""},
		{"grafanaDashboard: {enabled: true}", "ConfigMap/lbshim-dashboard", ""},
		{"holdPolicy: {apiVersion: v1}", "MutatingAdmissionPolicy/lbshim MutatingAdmissionPolicyBinding/lbshim", ""},
		{"holdPolicy: {apiVersion: v1, enabled: false}", "", ""},
		{"{holdPolicy: {apiVersion: v1}, config: {ipMode: {action: observe}}}", "", ""},
		{"config: null", "", ""},
	} {
		got := render(t, test.values, "--skip-tests")
		if added, removed := got.without(base), base.without(got); added != test.added || removed != test.removed {
			t.Errorf("%s adds %q and removes %q", test.values, added, removed)
		}
	}
}

func (m manifest) without(other manifest) string {
	return strings.Join(slices.DeleteFunc(slices.Sorted(maps.Keys(m)), func(key string) bool { return other[key] != nil }), " ")
}

func TestHoldPolicyUsesTheNewestServedVersion(t *testing.T) {
	const group = "admissionregistration.k8s.io/"
	for want, served := range map[string][]string{"v1beta1": {"v1beta1"}, "v1": {"v1beta1", "v1"}} {
		var flags []string
		for _, version := range served {
			flags = append(flags, "--api-versions="+group+version+"/MutatingAdmissionPolicy")
		}
		if got := typed[admissionv1.MutatingAdmissionPolicy](t, render(t, "", flags...), "MutatingAdmissionPolicy/lbshim").APIVersion; got != group+want {
			t.Errorf("with %v served: %s", served, got)
		}
	}
}

func TestEntriesAreAFixedSetWithoutCABundle(t *testing.T) {
	names := func(values string) (all []string) {
		objects := render(t, values)
		for _, entry := range typed[admissionv1.MutatingWebhookConfiguration](t, objects, "MutatingWebhookConfiguration/lbshim").Webhooks {
			all = append(all, entry.Name+string(entry.ClientConfig.CABundle))
		}
		for _, entry := range typed[admissionv1.ValidatingWebhookConfiguration](t, objects, "ValidatingWebhookConfiguration/lbshim").Webhooks {
			all = append(all, entry.Name+string(entry.ClientConfig.CABundle))
		}
		return all
	}
	want := names("")
	if slices.ContainsFunc(want, func(entry string) bool { return !strings.HasSuffix(entry, ".lbshim.io") }) {
		t.Errorf("an entry has a caBundle: %q", want)
	}
	for _, values := range []string{policyValues, manySelectorsValues, "config: {ipMode: {action: disabled}}"} {
		if got := names(values); !slices.Equal(got, want) {
			t.Errorf("got %q, want %q, for values:\n%s", got, want, values)
		}
	}
}

func TestConfigReachesThePodsAndRollsThem(t *testing.T) {
	objects := render(t, policyValues)
	cfg, err := config.Parse([]byte(typed[corev1.ConfigMap](t, objects, "ConfigMap/lbshim").Data["config.yaml"]))
	must(t, err)
	if !cfg.Policy.Exempt.Users.Match(awkwardUser) {
		t.Errorf("the exempt users arrived as %q", cfg.Policy.Exempt.Users)
	}
	if reflect.DeepEqual(pod(t, objects).Annotations, pod(t, render(t, "")).Annotations) {
		t.Error("another config leaves the pod template as it was")
	}
}

func pod(t *testing.T, objects manifest) *corev1.PodTemplateSpec {
	t.Helper()
	return &typed[appsv1.Deployment](t, objects, "Deployment/lbshim").Spec.Template
}

func TestPodSettings(t *testing.T) {
	spec := pod(t, render(t, `
hostNetwork: true
webhook: {port: 10260}
image: {repository: example.com/lbshim, tag: "1.2"}
extraEnv: [{name: GOMEMLIMIT, value: 90MiB}]
priorityClassName: high`)).Spec
	if !spec.HostNetwork || spec.PriorityClassName != "high" || len(spec.Containers) != 2 {
		t.Fatalf("hostNetwork %t, priority class %q, %d containers", spec.HostNetwork, spec.PriorityClassName, len(spec.Containers))
	}
	if webhook := spec.Containers[0]; !slices.Contains(webhook.Args, "--listen=:10260") || webhook.Ports[0].ContainerPort != 10260 {
		t.Errorf("the webhook has arguments %q and ports %v", webhook.Args, webhook.Ports)
	}
	for _, c := range spec.Containers {
		if c.Image != "example.com/lbshim:1.2" || len(c.Env) != 2 ||
			c.Env[0].Name != "LBSHIM_MEMORY_LIMIT" || c.Env[1] != (corev1.EnvVar{Name: "GOMEMLIMIT", Value: "90MiB"}) {
			t.Errorf("%s has image %s and environment %v", c.Name, c.Image, c.Env)
		}
		if limit := c.Resources.Limits.Memory(); limit.Cmp(resource.MustParse("100Mi")) <= 0 {
			t.Errorf("%s may use only %s", c.Name, limit)
		}
	}
	for off, left := range map[string]string{"webhook": "patcher", "patcher": "webhook"} {
		if got := pod(t, render(t, off+": {enabled: false}")).Spec.Containers; len(got) != 1 || got[0].Name != left {
			t.Errorf("without the %s: %v", off, got)
		}
	}
}

func TestOnlyTheWebhookGetsTheClientCA(t *testing.T) {
	const flag = "--client-ca-file=/etc/lbshim-client-ca/ca.crt"
	if args := pod(t, render(t, "")).Spec.Containers[0].Args; slices.Contains(args, flag) {
		t.Errorf("by default the webhook has the arguments %q", args)
	}
	spec := pod(t, render(t, "webhook: {clientCA: {configMapName: clients}}")).Spec
	webhook, patcher, volume := spec.Containers[0], spec.Containers[1], spec.Volumes[len(spec.Volumes)-1]
	mount := webhook.VolumeMounts[len(webhook.VolumeMounts)-1]
	if volume.ConfigMap == nil || volume.ConfigMap.Name != "clients" || !slices.Contains(webhook.Args, flag) ||
		mount.Name != volume.Name || mount.MountPath != "/etc/lbshim-client-ca" || len(patcher.VolumeMounts) != 1 {
		t.Errorf("got %s", spec.String())
	}
}
