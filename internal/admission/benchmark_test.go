package admission

import "testing"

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
