package admission

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/lbshim/lbshim/internal/provider"
)

var (
	walkSeed  = flag.Uint64("walk.seed", 1, "the seed of TestWalk")
	walkSteps = flag.Int("walk.steps", 12, "the steps of each walk in TestWalk")
)

// choice is a manifest and what it means, by the vendor's and lbshim's documentation.
type choice struct {
	manifest
	means behaviour
}

func annotated(means behaviour, pairs ...string) choice {
	c := choice{manifest{Annotations: annotations{}}, means}
	for pair := range slices.Chunk(pairs, 2) {
		c.Annotations[pair[0]] = pair[1]
	}
	return c
}

// route is the choices that a walk moves among. It starts at the first.
type route struct {
	namespace, provider string
	choices             []choice
}

func routes() []route {
	const hzProtocol, clientIP = "load-balancer.hetzner.cloud/protocol", "lbshim.io/preserve-client-ip"
	off, on, v1, v2 := behaviour{}, behaviour{proxy: provider.ProxyOn}, behaviour{proxy: provider.ProxyV1}, behaviour{proxy: provider.ProxyV2}
	local, http := behaviour{local: true}, behaviour{http: true}
	return []route{
		{"free", "hetzner", []choice{
			annotated(on, hzProxy, "true"), annotated(on, proxyIntent, "true"), annotated(on, proxyIntent, "true", hzProxy, "true"),
			annotated(off), annotated(off, proxyIntent, "false"), annotated(http, hzProtocol, "http"), annotated(http, "lbshim.io/l4-mode", "false"),
		}},
		{"free", "", []choice{
			annotated(v2, scw+"proxy-protocol-v2", "*"), annotated(v2, scw+"proxy-protocol-v2", "true"), annotated(v2, proxyIntent, "v2"),
			annotated(v1, proxyIntent, "v1"), annotated(off),
		}},
		{"limited", "digitalocean", []choice{
			annotated(v1, doType, "REGIONAL", doProxy, "true"), annotated(v1, proxyIntent, "true"), annotated(off, doType, "REGIONAL"),
		}},
		{"free", "metallb", []choice{
			{manifest{TrafficPolicy: corev1.ServiceExternalTrafficPolicyLocal}, local}, annotated(local, clientIP, "true"), annotated(off),
		}},
		{"defaults", "hetzner", []choice{
			annotated(on), annotated(off, hzProxy, "false"), annotated(off, proxyIntent, "false"), annotated(on, proxyIntent, "true"),
		}},
	}
}

// TestWalk deploys random manifests and rolls back to random revisions, with each tool. After every step the load
// balancer must do what the manifest means. Only Helm 3, whose manifest lbshim cannot see, may fall short: then the
// step that did so must have warned, and no later one may change the load balancer unasked and unannounced.
func TestWalk(t *testing.T) {
	for i, r := range routes() {
		s := newSpace(t, r.namespace, nil)
		for j, with := range tools {
			w := &walk{app: s.app(with, r.provider, "walk"), route: r, random: rand.New(rand.NewPCG(*walkSeed, uint64(i*len(tools)+j)))}
			t.Run(r.namespace+"/"+w.name, func(t *testing.T) {
				t.Parallel()
				w.mustDeploy(t, r.choices[0].manifest)
				w.meanings, w.did = map[int]behaviour{1: r.choices[0].means}, w.behaviour(t)
				for range *walkSteps {
					w.step(t)
				}
			})
		}
	}
}

type walk struct {
	*app
	route  route
	random *rand.Rand
	// meanings holds the revisions that were deployed as a LoadBalancer.
	meanings map[int]behaviour
	did      behaviour
	// astray is set once a warning has said that the Service has other keys than its manifest.
	astray bool
	log    string
}

func (w *walk) step(t *testing.T) {
	next := w.route.choices[w.random.IntN(len(w.route.choices))]
	var warnings string
	var err error
	switch roll := w.random.IntN(6); {
	case roll < 2:
		revisions := slices.Sorted(maps.Keys(w.meanings))
		revision := revisions[w.random.IntN(len(revisions))]
		next = choice{w.revisions[revision-1], w.meanings[revision]}
		w.log += fmt.Sprintf("\nroll back to %d: ", revision)
		warnings, err = w.rollBack(t, revision)
	case roll == 2 && w.route.namespace != "defaults":
		// Not under a default, which a Service gets or misses anew when it becomes a LoadBalancer.
		w.log += "\nthrough ClusterIP: "
		w.mustDeploy(t, manifest{Annotations: next.Annotations, Type: corev1.ServiceTypeClusterIP})
		warnings, err = w.deploy(t, next.manifest)
	default:
		w.log += "\ndeploy: "
		warnings, err = w.deploy(t, next.manifest)
	}
	does := w.behaviour(t)
	w.log += fmt.Sprintf("%v %s\n  gave %+v %s%v", next.Annotations, next.TrafficPolicy, does, warnings, err)
	warned := strings.Contains(warnings, "[intent-taken-back]") || strings.Contains(warnings, "[default-restored]")
	w.astray = w.astray || w.tool.name == helm3.name && strings.Contains(warnings, "[intent-setting-kept]")
	excused := w.tool.name == helm3.name && warned || w.astray && w.onlyTowards(next.means, does)
	switch {
	case err != nil && w.astray && strings.Contains(err.Error(), "[intent-contradiction]"):
		return
	case err != nil:
		t.Fatalf("seed %d: refused:%s", *walkSeed, w.log)
	case does != next.means && !excused:
		t.Fatalf("seed %d: the manifest means %+v:%s", *walkSeed, next.means, w.log)
	}
	w.meanings[len(w.revisions)], w.did = next.means, does
}

// onlyTowards reports whether each thing that the load balancer does is either as before or as the manifest means.
func (w *walk) onlyTowards(means, does behaviour) bool {
	return (does.proxy == means.proxy || does.proxy == w.did.proxy) && (does.http == means.http || does.http == w.did.http) &&
		(does.local == means.local || does.local == w.did.local)
}
