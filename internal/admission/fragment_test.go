package admission

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lbshim/lbshim/internal/config"
	"github.com/lbshim/lbshim/internal/finding"
	"github.com/lbshim/lbshim/internal/provider"
	"github.com/lbshim/lbshim/internal/testing/fixture"
)

func TestAFragmentGetsOnlyTheFindingsThatHoldWhateverTheRestIs(t *testing.T) {
	const (
		aws = "service.beta.kubernetes.io/aws-load-balancer-"
		hz  = "load-balancer.hetzner.cloud/"
		do  = "service.beta.kubernetes.io/do-loadbalancer-"
		scw = "service.beta.kubernetes.io/scw-loadbalancer-"
	)
	rule := func(text string) string { return "{provider: hetzner, policy: {rules: [{name: r, " + text + "}]}}" }
	for _, tc := range []struct{ name, config, annotations, variable, want string }{
		{"a bad value", "provider: hetzner", hz + "uses-proxyprotocol=enabled", "", "invalid-value"},
		{"a misspelt key", "provider: hetzner", hz + "locaton=fsn1", "", "unknown-key"},
		{"a certificate may be named elsewhere", "provider: hetzner", hz + "protocol=https", "", ""},
		{"so may the protocol", "provider: hetzner", hz + "http-redirect-http=true", "", ""},
		{"but not when it is shown", "provider: hetzner", hz + "http-redirect-http=true " + hz + "protocol=tcp", "", "invalid-combination"},
		{"the ports may be others", "provider: hetzner", hz + "protocol=http", "", ""},
		{"or those that a key lists", "provider: scaleway", scw + "proxy-protocol-v2=8443", "", ""},
		{"or names", "{provider: aws, providerDefaults: {default-load-balancer-class: service.k8s.aws/nlb}}",
			aws + "ssl-cert=arn " + aws + "ssl-ports=websecure,8443 " + aws + "healthcheck-port=http", "", ""},
		{"a name beside a number", "provider: azure", "service.beta.kubernetes.io/port_8443_health-probe_port=metrics", "", ""},
		{"but not what no port can be called", "{provider: aws, providerDefaults: {default-load-balancer-class: service.k8s.aws/nlb}}",
			aws + "ssl-ports=*", "", "invalid-value"},
		{"the kind may be chosen elsewhere", "provider: digitalocean", do + "enable-proxy-protocol=true", "", ""},
		{"a cure may take two settings", "provider: oci", "oci-network-load-balancer.oraclecloud.com/is-preserve-source=true", "", ""},
		{"the families may be both", "provider: metallb", "metallb.io/loadBalancerIPs=192.0.2.1,2001:db8::1", "", ""},
		{"outranking a bad value is no cure", "provider: metallb", "metallb.universe.tf/loadBalancerIPs=192.0.2.300", "", "invalid-value deprecated-key"},
		{"another cloud's key", "provider: hetzner", "metallb.io/address-pool=a", "", "foreign-key"},
		{"may have its class", "{provider: hetzner, classes: {lan: metallb}}", "metallb.io/address-pool=a", "", ""},
		{"an intent may be met by a vendor key", "provider: hetzner", "lbshim.io/preserve-client-ip=true", "", ""},
		{"a malformed intent", "provider: hetzner", "lbshim.io/proxy-protocol=maybe", "", "intent-malformed"},
		{"a broken limit", rule("allow: {proxyProtocol: [none]}"), hz + "uses-proxyprotocol=true", "", "policy-proxy-protocol"},
		{"a limit may be met elsewhere", rule(`allow: {proxyProtocol: ["true"]}`), hz + "location=fsn1", "", ""},
		{"a variable is not judged", "provider: hetzner", hz + "uses-proxyprotocol=${ON}", hz + "uses-proxyprotocol", ""},
		{"nor is what depends on it", "provider: hetzner", hz + "http-redirect-http=true " + hz + "protocol=${P}", hz + "protocol", ""},
		{"its key is", rule("forbidAnnotations: ['*/name']"), hz + "name=${NAME}", hz + "name", "policy-forbidden-annotation"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			cfg, err := config.Parse([]byte(tc.config))
			if err != nil {
				t.Fatal(err)
			}
			shown := &corev1.Service{ObjectMeta: metav1.ObjectMeta{Namespace: "a"}}
			for pair := range strings.FieldsSeq(tc.annotations) {
				key, value, _ := strings.Cut(pair, "=")
				metav1.SetMetaDataAnnotation(&shown.ObjectMeta, key, value)
			}
			req := Request{Service: shown, Selection: cfg.Providers().Select(shown, "")}
			found := ReviewFragment(cfg, req, strings.Fields(tc.variable)...).Findings()
			var codes []string
			for _, f := range found {
				codes = append(codes, string(f.Code))
			}
			if strings.Join(codes, " ") != tc.want {
				t.Errorf("got %v, want %q", found, tc.want)
			}
		})
	}
}

func TestNoPartOfAServiceHasAFaultThatTheWholeLacks(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, name := range provider.Names() {
		cfg, err := config.Parse([]byte("provider: " + name))
		if err != nil {
			t.Fatal(err)
		}
		selection := cfg.Providers().Select(fixture.New(), "")
		samples := samplesOf(Request{Selection: selection})
		keys := slices.Sorted(maps.Keys(samples))
		for range min(len(keys), 1) * 600 {
			whole, part := fixture.New(), &corev1.Service{ObjectMeta: metav1.ObjectMeta{Namespace: "default"}}
			whole.Spec.Ports = append(whole.Spec.Ports, tcpPort(httpPort))[random.IntN(2):]
			if random.IntN(2) == 0 {
				whole.Spec.ExternalTrafficPolicy = corev1.ServiceExternalTrafficPolicyLocal
			}
			for range 8 {
				key := keys[random.IntN(len(keys))]
				if _, taken := whole.Annotations[key]; !taken {
					annotate := fixture.Annotated(key, samples[key][random.IntN(len(samples[key]))])
					if annotate(whole); random.IntN(2) == 0 {
						annotate(part)
					}
				}
			}
			if slices.ContainsFunc(findingsOf(cfg, Request{Service: whole, Selection: selection}).UnsortedList(), isFault) {
				continue
			}
			if found := ReviewFragment(cfg, Request{Service: part, Selection: selection}).Findings(); slices.ContainsFunc(found, isFault) {
				t.Errorf("%v\nare part of a sound Service, with\n%v\nand got %v", part.Annotations, whole.Annotations, found)
			}
		}
	}
}

func isFault(f finding.Finding) bool { return f.Severity != finding.Note }
