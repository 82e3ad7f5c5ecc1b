package admission

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/lbshim/lbshim/internal/api"
	"github.com/lbshim/lbshim/internal/testing/fixture"
)

const proxyChange = "proxy-protocol-change"

func TestAnIntentThatTurnsProxyOnWarnsOnALiveLoadBalancer(t *testing.T) {
	tell(t, map[string]story{"scaleway": {config: "provider: scaleway", steps: []step{
		{replace: settings{}},
		{patch: settings{api.AnnotationProxyProtocol: "v2"}, warned: proxyChange},
		{patch: settings{api.AnnotationProxyProtocol: "none"}, warned: proxyChange},
	}}})
}

func TestSourceRangesMatterWherePodsWouldGoThroughTheLoadBalancer(t *testing.T) {
	const blocked = "source-ranges-block-pods"
	for _, tc := range []struct{ config, proxy, node, want string }{
		{"", "false", "", ""},
		{"", "true", "", blocked},
		{"", "true", "198.51.100.7", ""},
		{"", "true", "192.0.2.7", blocked},
		{"ipMode: {action: observe}", "true", "192.0.2.7", blocked},
		{"ipMode: {when: [Always]}", "false", "192.0.2.7", blocked},
	} {
		cfg := parseConfig(t, "provider: openstack\n"+tc.config)
		svc := fixture.New(fixture.Annotated("loadbalancer.openstack.org/proxy-protocol", tc.proxy))
		svc.Spec.LoadBalancerSourceRanges = []string{"198.51.100.0/24"}
		node := &corev1.Node{Status: corev1.NodeStatus{Addresses: []corev1.NodeAddress{{Type: corev1.NodeExternalIP, Address: tc.node}}}}
		req := Request{Service: svc, Selection: cfg.Providers().Select(svc, ""), Nodes: []*corev1.Node{node}}
		if atRest, admitted := codes(StoredFindings(cfg, req)), codes(Validate(cfg, req).Warnings); atRest != tc.want || admitted != tc.want {
			t.Errorf("%+v: %q at rest and %q at admission", tc, atRest, admitted)
		}
	}
}
