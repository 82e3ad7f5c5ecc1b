package admission

import (
	"maps"
	"os"
	"path/filepath"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/lbshim/lbshim/internal/config"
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
