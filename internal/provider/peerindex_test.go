package provider

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/lbshim/lbshim/internal/finding"
	"github.com/lbshim/lbshim/internal/testing/fixture"
)

var sharedKeys = []string{
	"load-balancer.hetzner.cloud/name", "load-balancer.hetzner.cloud/private-ipv4",
	"metallb.io/loadBalancerIPs", "metallb.universe.tf/loadBalancerIPs", "metallb.io/allow-shared-ip",
	"service.beta.kubernetes.io/scw-loadbalancer-id", "service.beta.kubernetes.io/scw-loadbalancer-ip-ids",
	"kubernetes.digitalocean.com/load-balancer-id", "loadbalancer.openstack.org/load-balancer-id",
	"service.beta.kubernetes.io/linode-loadbalancer-reserved-ipv4", "service.beta.kubernetes.io/vultr-loadbalancer-label",
	"kubernetes.civo.com/ipv4-address", "service.beta.kubernetes.io/aws-load-balancer-eip-allocations",
}

func randomService(random *rand.Rand, i int) *corev1.Service {
	address := func() string { return fmt.Sprint("192.0.2.", random.IntN(60)) }
	svc := fixture.New(fixture.Named(fmt.Sprintf("team-%03d", i), fmt.Sprint("web-", random.IntN(60))),
		fixture.Annotated("common", "to all"), fixture.Ports(corev1.ServicePort{Name: "a", Port: 80 + random.Int32N(2)}))
	for range 2 {
		svc.Annotations[sharedKeys[random.IntN(len(sharedKeys))]] = address()
	}
	if random.IntN(3) == 0 {
		svc.Spec.LoadBalancerIP = address()
	}
	if random.IntN(3) == 0 {
		svc.Status.LoadBalancer.Ingress = []corev1.LoadBalancerIngress{{IP: address()}}
	}
	return svc
}

func TestTheIndexFindsWhatComparingEveryPairFinds(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	services := make([]*corev1.Service, 200)
	for i := range services {
		services[i] = randomService(random, i)
	}
	for _, name := range Names() {
		set, err := NewSet(Settings{Default: name})
		if err != nil {
			t.Fatal(err)
		}
		sel := set.Select(services[0], "")
		if sel.Provider == nil || !sel.Provider.NeedsPeers() {
			continue
		}
		index := PeerIndex{}
		for _, svc := range services {
			index.Add(svc, sel)
		}
		var conflicts []finding.Finding
		for _, svc := range services {
			few := index.Of(svc, sel)
			got, want := sel.Provider.CheckPeers(svc, few), sel.Provider.CheckPeers(svc, services)
			if !slices.Equal(got, want) || len(few) > len(services)/3 {
				t.Fatalf("%s, among %d peers of %v:\n got %v\nwant %v", name, len(few), svc, got, want)
			}
			conflicts = append(conflicts, want...)
		}
		if len(conflicts) == 0 {
			t.Errorf("%s: the Services have no conflict; add its keys to sharedKeys", name)
		}
	}
}

func TestAPortConflictIsFoundAmongManyThatShareAnAddress(t *testing.T) {
	set, err := NewSet(Settings{Default: VCD})
	if err != nil {
		t.Fatal(err)
	}
	onPort := func(name string, port int32) *corev1.Service {
		return fixture.New(fixture.Named("", name), fixture.Requesting("192.0.2.1"), fixture.Ports(corev1.ServicePort{Port: port}))
	}
	index, late := PeerIndex{}, onPort("late", 99)
	sel := set.Select(late, "")
	for port := range int32(100) {
		index.Add(onPort(fmt.Sprint("web-", port), port), sel)
	}
	if found := sel.Provider.CheckPeers(late, index.Of(late, sel)); len(found) != 1 {
		t.Errorf("got %v", found)
	}
}

func TestAPortConflictIsFoundAmongManyThatShareALabel(t *testing.T) {
	p := providerAt(t, Vultr, "", nil)
	index, sel := PeerIndex{}, Selection{Provider: p}
	onPort := func(name string, port int) *corev1.Service {
		return Fixture{Name: "team-a/" + name, Ports: fmt.Sprint(port), Keys: Keys{"label": "edge"}}.Service(p)
	}
	for i := range 100 {
		index.Add(onPort(fmt.Sprint("web-", i), 1000+i), sel)
	}
	if late := onPort("late", 1099); len(p.CheckPeers(late, index.Of(late, sel))) != 1 {
		t.Error("the conflict with the last Service is not found")
	}
}
