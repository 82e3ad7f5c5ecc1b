package conformance

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"hash/crc32"
	"maps"
	"math/rand/v2"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/lbshim/lbshim/e2e/lab"
	"github.com/lbshim/lbshim/internal/testing/apiserver"
	"github.com/lbshim/lbshim/internal/testing/fixture"
)

var (
	walkSeed   = flag.Uint64("seed", 1, "picks the random walk's steps")
	walkRounds = flag.Int("rounds", 5, "how many times the random walk settles and is judged")
)

const (
	walkServices      = 8
	walkStepsPerRound = 20
	// walkStaysRight is how long a right state must last. No condition shows that lbshim has nothing more to do.
	walkStaysRight = 2 * time.Second
)

// A walk may never settle with Proxy on a load balancer that passes packets through, or with VIP on one that changes
// the bytes. Only the fake cloud says which is which. The seed fixes the steps, though not their timing.
func TestRandomWalk(t *testing.T) {
	for _, ground := range walkGrounds {
		underEachPolicy(t, ground.vendor, ground.version, func(t *testing.T, r *rig) {
			w := &walk{t: t, rig: r, ground: ground, random: rand.New(rand.NewPCG(*walkSeed, nameHash(t.Name())))}
			t.Cleanup(func() {
				if t.Failed() {
					t.Logf("the steps of -seed %d:\n%s", *walkSeed, strings.Join(w.steps, "\n"))
				}
			})
			w.begin()
			for range *walkRounds {
				for range walkStepsPerRound {
					w.step()
				}
				w.judge()
			}
			w.expectNoProxyEverPassedThrough()
			t.Logf("%d steps; judged %+v", len(w.steps), w.judged)
			if w.judged.changingBytes == 0 || w.judged.failing == 0 {
				t.Error("the walk never settled on a load balancer that changes the bytes, or never on a failed sync")
			}
		})
	}
}

func nameHash(name string) uint64 { return uint64(crc32.ChecksumIEEE([]byte(name))) }

type walk struct {
	t       *testing.T
	rig     *rig
	ground  walkGround
	random  *rand.Rand
	release *watchedRelease

	services []*corev1.Service
	steps    []string

	cloudDown, controllerDown, lbshimDown bool
	// unseenEdits counts each Service's edits since the patcher was last known to have caught up.
	unseenEdits map[*corev1.Service]int
	// passThrough has the addresses at which the cloud was seen to pass packets through.
	passThrough map[string]bool
	judged      struct{ changingBytes, passThrough, plain, failing int }
}

func (w *walk) note(format string, args ...any) {
	w.steps = append(w.steps, time.Now().Format("04:05.000 ")+fmt.Sprintf(format, args...))
}

func (w *walk) begin() {
	w.release, w.passThrough = w.rig.installWatched(w.t), map[string]bool{}
	for i := range walkServices {
		birth := w.ground.births[i%len(w.ground.births)]
		w.note("web-%d: create %s", i, birth.name)
		w.services = append(w.services, w.rig.create(w.t, fmt.Sprint("web-", i), birth.changes...).succeeded(w.t))
	}
	w.awaitPatcher()
}

func (w *walk) awaitPatcher() {
	w.release.awaitPatcher(w.t)
	w.unseenEdits = map[*corev1.Service]int{}
}

func (w *walk) step() {
	svc := w.services[w.random.IntN(len(w.services))]
	// What is down comes back sooner than it goes.
	toggles := func(down bool) bool { return down || w.random.IntN(2) == 0 }
	switch n := w.random.IntN(20); {
	case n < 8:
		w.edit(svc)
		if !w.controllerDown {
			w.rig.settle(w.t, svc)
		}
	case n < 10:
		w.edit(svc)
	case n < 14:
		for range 2 + w.random.IntN(3) {
			w.edit(svc)
		}
	case n < 16 && toggles(w.cloudDown):
		w.cloudDown = !w.cloudDown
		w.note("cloud down: %t", w.cloudDown)
		w.rig.cloud.SetOutage(w.cloudDown)
	case n >= 16 && n < 18 && toggles(w.controllerDown):
		w.setControllerDown(!w.controllerDown)
	case n >= 18 && toggles(w.lbshimDown):
		w.setLbshimDown(!w.lbshimDown)
	}
}

// edit makes one write of one or two moves. lbshim cannot know of a setting that came and went while it was down,
// so a Service gets at most one edit in an outage.
func (w *walk) edit(svc *corev1.Service) {
	if w.lbshimDown && w.unseenEdits[svc] > 0 {
		return
	}
	w.unseenEdits[svc]++
	moves := slices.Concat(w.ground.moves, walkMoves)
	var names []string
	var changes []fixture.Option
	for range 1 + w.random.IntN(2) {
		move := moves[w.random.IntN(len(moves))]
		names, changes = append(names, move.name), append(changes, move.changes...)
	}
	stored := w.rig.write(w.t, svc, changes...)
	w.note("%s: %s (revision %s)", svc.Name, strings.Join(names, ", "), stored.ResourceVersion)
}

func (w *walk) setControllerDown(down bool) {
	if down == w.controllerDown {
		return
	}
	w.note("controller down: %t", down)
	if w.controllerDown = down; down {
		w.rig.stopController()
	} else {
		w.rig.restartController(w.t)
	}
}

func (w *walk) setLbshimDown(down bool) {
	if down == w.lbshimDown {
		return
	}
	w.note("lbshim down: %t", down)
	if w.lbshimDown = down; !down {
		must(w.t, w.release.Start(w.t.Context()))
		w.awaitPatcher()
		return
	}
	// An edit that the patcher may not have seen yet counts as one of the outage.
	if slices.ContainsFunc(w.services, func(svc *corev1.Service) bool { return w.unseenEdits[svc] > 1 }) {
		w.awaitPatcher()
	}
	w.release.Stop()
}

// judge lets the walk settle, with bad values and the cloud's outage left as they are.
func (w *walk) judge() {
	w.setControllerDown(false)
	w.setLbshimDown(false)
	w.note("judge")
	for _, svc := range w.services {
		w.count(w.rig.settle(w.t, svc))
	}
	w.awaitPatcher()
	var wrong *corev1.Service
	rightSince := time.Now()
	ctx, cancel := context.WithTimeout(w.t.Context(), 30*time.Second)
	defer cancel()
	err := apiserver.Poll(ctx, func() error {
		for _, svc := range w.services {
			if err := w.harm(w.rig.get(w.t, svc)); err != nil {
				wrong, rightSince = svc, time.Now()
				return err
			}
		}
		if time.Since(rightSince) < walkStaysRight {
			return errors.New("a right state does not last")
		}
		return nil
	})
	if err != nil {
		w.t.Fatalf("%v\n%s", err, w.history(cmp.Or(wrong, w.services[0])))
	}
}

func (w *walk) harm(svc *corev1.Service) error {
	balancer, built := w.rig.cloud.Balancer(svc)
	mode := lab.IPMode(svc)
	if built && (mode == proxy && balancer.PassThrough || mode == vip && balancer.ChangesBytes()) {
		return fmt.Errorf("%s has ipMode %s, and the cloud runs %+v", svc.Name, mode, balancer)
	}
	return nil
}

func (w *walk) count(svc synced) {
	if svc.failure != "" {
		w.judged.failing++
	}
	switch balancer, built := w.rig.cloud.Balancer(svc.Service); {
	case !built || lab.IPMode(svc.Service) == "":
	case balancer.PassThrough:
		w.judged.passThrough++
		w.passThrough[balancer.IP.String()] = true
	case balancer.ChangesBytes():
		w.judged.changingBytes++
	default:
		w.judged.plain++
	}
}

// expectNoProxyEverPassedThrough is stricter than judge, as a load balancer never changes its kind.
func (w *walk) expectNoProxyEverPassedThrough() {
	for _, svc := range w.services {
		if slices.ContainsFunc(w.revisions(svc), func(stored *corev1.Service) bool {
			return lab.IPMode(stored) == proxy && w.passThrough[stored.Status.LoadBalancer.Ingress[0].IP]
		}) {
			w.t.Errorf("%s had Proxy on a load balancer that passes packets through\n%s", svc.Name, w.history(svc))
		}
	}
}

func (w *walk) revisions(svc *corev1.Service) []*corev1.Service {
	revisions, err := lab.History(w.t.Context(), w.rig.Server, fromBirth(svc))
	must(w.t, err)
	return revisions
}

func (w *walk) history(svc *corev1.Service) string {
	var text strings.Builder
	for _, stored := range w.revisions(svc) {
		fmt.Fprintf(&text, "%s %s %q", stored.ResourceVersion, stored.Spec.Type, lab.IPMode(stored))
		for _, key := range slices.Sorted(maps.Keys(stored.Annotations)) {
			fmt.Fprintf(&text, " %s=%s", path.Base(key), stored.Annotations[key])
		}
		for _, condition := range stored.Status.Conditions {
			fmt.Fprintf(&text, " | %s: %s", condition.Reason, condition.Message)
		}
		text.WriteByte('\n')
	}
	return text.String()
}
