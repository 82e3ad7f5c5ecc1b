package provider

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestNoOtherKeyCanChangeIPMode(t *testing.T) {
	decisive := func(r Reading) string {
		return fmt.Sprint(r.Path, r.PathAssumed, r.PathEditable, r.ProxyOnRequest, r.RefusesOwnBackends, len(r.Ports),
			r.AnyProxy(), r.AnyTLS(), r.AnyHTTP())
	}
	for _, p := range managedProviders(t) {
		if plain := p.Read(Fixture{}.Service(p)); plain.Path != PathProxying && !plain.PathEditable {
			continue
		}
		random, listed := rand.New(rand.NewPCG(5, 6)), p.IPModeKeys()
		for range 20 {
			svc := RandomService(random, p)
			want := decisive(p.Read(svc))
			for _, k := range p.vendor.keys {
				if slices.Contains(listed, k.name) {
					continue
				}
				for _, value := range append(sampleValues, "iolb") {
					edited := svc.DeepCopy()
					edited.Annotations[instanceOf(k)] = value
					if got := decisive(p.Read(edited)); got != want {
						t.Fatalf("%s: %s=%q turns %s into %s; give the key a topic or choosesKind", p.Name(), k.name, value, want, got)
					}
				}
			}
		}
	}
}
