package admission

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/lbshim/lbshim/internal/testing/apiserver"
)

var gatewayCalls = regexp.MustCompile(`(?m)^apiserver_admission_webhook_request_total\{.*name="open\.validate\.lbshim\.io".*$`)

// Every other test shows that the registration is harmless without the CRD.
func TestAGatewayIsWarnedOfItsServiceAndNeverRefused(t *testing.T) {
	s := newSpace(t, "gateways", plain)
	crd, err := apiserver.ModuleFile(t.Context(), apiserver.GatewayAPI, "config/crd/standard/gateway.networking.k8s.io_gateways.yaml")
	apiserver.Must(t, err)
	kubectl := func(stdin string, args ...string) apiserver.Output {
		t.Helper()
		out, err := s.Kubectl(t.Context(), stdin, append(args, "--namespace", s.name)...)
		apiserver.Must(t, err)
		return out
	}
	kubectl("", "create", "--validate=false", "--filename", crd)
	kubectl("", "wait", "--for=condition=Established", "--filename", crd)
	apply := func(version, name, infrastructure string) string {
		t.Helper()
		return kubectl(fmt.Sprintf(`---
{apiVersion: gateway.networking.k8s.io/%s, kind: Gateway, metadata: {name: %s},
  spec: {gatewayClassName: any, listeners: [{name: web, port: 80, protocol: HTTP}], infrastructure: %s}}`,
			version, name, infrastructure), "apply", "--validate=false", "--filename=-").Stderr
	}

	const badValue = `{annotations: {` + scw + `proxy-protocol-v2: maybe}}`
	for _, tc := range []struct{ version, name, infrastructure, want string }{
		{"v1", "good", `{annotations: {example.com/note: a}}`, ""},
		{"v1", "good", `{annotations: {` + scw + `proxy-protocol-vv2: "*"}}`, "Warning: [unknown-key]"},
		{"v1beta1", "beta", badValue, "Warning: [invalid-value] " + scw + "proxy-protocol-v2"},
		{"v1", "denied", `{annotations: {lbshim.io/proxy-protocol: v9}}`, "a new Service with this is denied"},
	} {
		if got := apply(tc.version, tc.name, tc.infrastructure); !strings.Contains(got, tc.want) || (got == "") != (tc.want == "") {
			t.Errorf("%s: got %q, want %q", tc.infrastructure, got, tc.want)
		}
	}

	calls := func() string {
		return fmt.Sprint(gatewayCalls.FindAllString(kubectl("", "get", "--raw=/metrics").Stdout, -1))
	}
	before := calls()
	apply("v1", "none", "null")
	apply("v1", "labels", "{labels: {a: b}, annotations: {}}")
	kubectl("", "label", "gateway/beta", "a=b")
	if after := calls(); after != before || before == "[]" {
		t.Errorf("lbshim was called without need:\n%s\n%s", before, after)
	}

	release.Stop()
	if got := apply("v1", "outage", badValue); got != "" {
		t.Errorf("with lbshim down: %s", got)
	}
}
