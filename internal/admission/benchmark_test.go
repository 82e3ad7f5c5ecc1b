package admission

import (
	"fmt"
	"testing"
)

// typical is an ingress controller's Service under one rule: one intent, one default and a few other keys.
func typical(b *testing.B) (c *cluster, create, update Request) {
	c = &cluster{user: "alice", cfg: parseConfig(b,
		enforcing("hetzner", `{namespaces: ["sh*"], defaults: {l4Mode: true}, allow: {proxyProtocol: [true, none], l4Mode: [true]}}`))}
	create = c.request(newService(settings{
		proxy: "true", "load-balancer.hetzner.cloud/location": "fsn1",
		"meta.helm.sh/release-name": "ingress", "meta.helm.sh/release-namespace": "shop",
	}))
	if verdict := c.write(b, create.Service); verdict.Denied() {
		b.Fatal(verdict.Denials)
	}
	return c, create, c.request(edited(c.stored, settings{"example.com/revision": "2"}))
}

func BenchmarkMutate(b *testing.B) {
	c, create, update := typical(b)
	for name, req := range map[string]Request{"create": create, "update": update} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				Mutate(c.cfg, req)
			}
		})
	}
}

func BenchmarkValidate(b *testing.B) {
	c, create, update := typical(b)
	for name, req := range map[string]Request{"create": create, "update": update} {
		req.Service = Mutate(c.cfg, req).Service
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				Validate(c.cfg, req)
			}
		})
	}
}

// BenchmarkOldFaults is an unrelated edit of a Service that has many faults. The time for each must not grow with their number.
func BenchmarkOldFaults(b *testing.B) {
	const prefix = "service.beta.kubernetes.io/linode-loadbalancer-port-"
	for _, faults := range []int{500, 4000} {
		c := &cluster{cfg: parseConfig(b, enforcing("linode", `{forbidAnnotations: ["`+prefix+`*"]}`))}
		bad := settings{}
		for port := range faults {
			bad[fmt.Sprint(prefix, port+1)] = "x"
		}
		c.store(newService(bad))
		req := c.request(edited(c.stored, settings{"note": "x"}))
		b.Run(fmt.Sprint(faults), func(b *testing.B) {
			for b.Loop() {
				if _, verdict := Review(c.cfg, req); verdict.Denied() || len(verdict.Warnings) < 2*faults {
					b.Fatalf("%d denials, %d warnings", len(verdict.Denials), len(verdict.Warnings))
				}
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*faults), "ns/fault")
		})
	}
}
