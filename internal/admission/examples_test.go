package admission

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/lbshim/lbshim/internal/config"
	"github.com/lbshim/lbshim/internal/testing/fixture"
)

func TestTheExamplesDoWhatTheySay(t *testing.T) {
	const examples = "../../examples"
	for _, tc := range []struct {
		config, service string
		want            settings
		denied          string
	}{
		{"ingress-proxy-protocol", "proxy-protocol", settings{hzProxy: "true", hzProtocol: "tcp"}, ""},
		{"neutral-keys-only", "client-ip", settings{mlbPool: "internet", fieldTrafficPolicy: "Local"}, ""},
		{"private-tenants", "private-address", settings{"service.beta.kubernetes.io/vcloud-avi-ssl-no-termination": "true"}, ""},
		{"neutral-keys-only", "private-address", settings{mlbPool: "private"}, "policy-ip-pool"},
	} {
		cfg, err := config.Load(filepath.Join(examples, "configs", tc.config+".yaml"))
		if err != nil {
			t.Fatal(err)
		}
		svc := &corev1.Service{}
		manifest, err := os.ReadFile(filepath.Join(examples, "services", tc.service+".yaml"))
		if err == nil {
			err = yaml.UnmarshalStrict(manifest, svc)
		}
		if err != nil {
			t.Fatal(err)
		}
		mutation, verdict := Review(cfg, (&cluster{cfg: cfg}).request(svc))
		if got := vendorSettings(mutation.Service); !maps.Equal(got, tc.want) || codes(verdict.Denials) != tc.denied {
			t.Errorf("%s under %s: got %v, denied for %v", tc.service, tc.config, got, verdict.Denials)
		}
	}
}

func TestTheFleetPolicyWorksUnchangedOnEachProvider(t *testing.T) {
	const beta, costCenter = "service.beta.kubernetes.io/", "example.com/cost-center"
	text, err := os.ReadFile("../../examples/configs/fleet.yaml")
	if err != nil {
		t.Fatal(err)
	}
	in := func(namespace, name string) func(*corev1.Service) {
		return func(svc *corev1.Service) { svc.Namespace, svc.Name = namespace, name }
	}
	team, legacy := in("team-a", "web"), in("team-billing", "legacy")
	stories := map[string]story{}
	for name, size := range map[string]struct{ key, small, large string }{
		"hetzner":      {hzType, "lb11", "lb31"},
		"digitalocean": {doSize, "1", "9"},
		"linode":       {beta + "linode-loadbalancer-nodebalancer-type", "common", "premium"},
		"oci":          {beta + "oci-load-balancer-shape", "10Mbps", "8000Mbps"},
		"scaleway":     {beta + "scw-loadbalancer-type", "LB-S", "LB-GP-L"},
		"vultr":        {beta + "vultr-loadbalancer-node-count", "1", "9"},
		"metallb":      {},
		"openstack":    {},
	} {
		config := strings.Replace(string(text), "\nprovider: hetzner\n", "\nprovider: "+name+"\n", 1)
		if warnings := parseConfig(t, config).Warnings(); len(warnings) > 0 {
			t.Errorf("%s: %q", name, warnings)
		}
		paid, want, large := settings{costCenter: "cc-1234"}, settings{costCenter: "cc-1234"}, settings{costCenter: "mine"}
		if size.key != "" {
			want[size.key], large = size.small, settings{size.key: size.large}
		}
		stories[name] = story{config, []step{
			{replace: settings{}, shape: team, denied: "policy-required-annotation"},
			{replace: paid, shape: team, want: want},
			{patch: large, denied: "policy-annotation-value", warned: "*"},
			{patch: settings{}, shape: labelled("example.com/tier", "edge"), warned: "*", want: want},
			{patch: settings{}, shape: fixture.ClusterIP, denied: "type-change"},
		}}
		stories[name+", excused"] = story{config, []step{{replace: large, shape: legacy}}}
	}
	tell(t, stories)
}
