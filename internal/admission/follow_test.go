package admission

import (
	"fmt"
	"net/netip"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/lbshim/lbshim/internal/provider"
)

func withUDP(svc *corev1.Service) {
	svc.Spec.Ports = append(svc.Spec.Ports, corev1.ServicePort{Name: "dns", Port: 53, NodePort: 30053, Protocol: corev1.ProtocolUDP})
}

// outcome is what the stored Service's load balancer does on each port, and what is wrong with it.
func outcome(c *cluster) string {
	p := c.request(c.stored).Selection.Provider
	return fmt.Sprint(p.Read(c.stored).Ports, p.Check(c.stored))
}

func TestAChangeOfPortsEndsWhereACreateWould(t *testing.T) {
	for _, name := range provider.Names() {
		for _, asked := range []settings{{proxy: "true"}, {l4: "true"}, {l4: "false"}, {proxy: "true", l4: "true"}, {proxy: "true", clientIP: "true"}} {
			plain, mixed := newService(asked), newService(asked)
			withUDP(mixed)
			for _, move := range [][2]*corev1.Service{{plain, mixed}, {mixed, plain}} {
				cfg := parseConfig(t, "provider: "+string(name))
				live, fresh := &cluster{cfg: cfg}, &cluster{cfg: cfg}
				if live.write(t, move[0]).Denied() {
					continue
				}
				updated := live.stored.DeepCopy()
				updated.Spec.Ports = move[1].Spec.Ports
				got, want := live.write(t, updated), fresh.write(t, move[1])
				if got.Denied() != want.Denied() {
					t.Errorf("%s %v to %d ports: denied for %v, and a create for %v", name, asked, len(updated.Spec.Ports), got.Denials, want.Denials)
				} else if !got.Denied() && outcome(live) != outcome(fresh) {
					t.Errorf("%s %v to %d ports: got %s, and a create %s", name, asked, len(updated.Spec.Ports), outcome(live), outcome(fresh))
				}
			}
		}
	}
}

func TestADefaultFollowsThePortsOrWarns(t *testing.T) {
	const linode, civoProxy = "service.beta.kubernetes.io/linode-loadbalancer-", "kubernetes.civo.com/loadbalancer-enable-proxy-protocol"
	const v2 = `{"proxy-protocol":"v2"}`
	tell(t, map[string]story{
		"follows": {withDefaults("linode", "{proxyProtocol: v2}"), []step{
			{replace: settings{}, warned: "*"},
			{patch: settings{}, shape: withUDP, warned: "*",
				want: settings{linode + "default-proxy-protocol": "none", linode + "port-80": v2, linode + "port-8080": v2}},
		}},
		"warns": {withDefaults("civo", "{proxyProtocol: v2}"), []step{
			{replace: settings{}, warned: "*"},
			{patch: settings{}, shape: withUDP, want: settings{civoProxy: "send-proxy-v2"}, warned: "default-skipped proxy-protocol-on-udp"},
		}},
	})
}

func TestASecondAddressNeedsASecondFamily(t *testing.T) {
	c := &cluster{cfg: parseConfig(t, `{provider: metallb, pools: [{name: a, addresses: [192.0.2.0/28, "2001:db8::/120"]}]}`)}
	c.write(t, newService(settings{ipPool: "a"}))
	dual := c.stored.DeepCopy()
	dual.Spec.IPFamilyPolicy, dual.Spec.IPFamilies = new(corev1.IPFamilyPolicyPreferDualStack), []corev1.IPFamily{corev1.IPv4Protocol}
	mutation, err := Mutate(c.cfg, c.request(dual)).Assign(netip.MustParseAddr("192.0.2.0"), netip.MustParseAddr("2001:db8::"))
	if got := Validate(c.cfg, c.request(mutation.Service)); err != nil || codes(got.Denials) != "intent-unsupported" {
		t.Errorf("on a single-stack cluster: %v, %v", got.Denials, err)
	}
}
