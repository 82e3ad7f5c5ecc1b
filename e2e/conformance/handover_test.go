package conformance

import (
	"encoding/json"
	"maps"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/lbshim/lbshim/internal/testing/fixture"
)

// The results of lbshim handover, spelled out since scripts rely on them.
const (
	done   = "done"
	notYet = "not-yet"
)

func TestHandoverAcrossAnUpgrade(t *testing.T) {
	for _, test := range []struct {
		vendor       *vendor
		old, current string
		proxy        fixture.Option
		// missed are the Services that the current controller still leaves at VIP.
		missed map[string][]fixture.Option
	}{
		{&hetzner, hzOldVersion, hzVersion, hzProxyOn, map[string][]fixture.Option{"tls": {hzHTTPS, hzCertificate}}},
		{&scaleway, scwOldVersion, scwVersion, scwProxyOn, map[string][]fixture.Option{
			"tls": {scwCertificate}, "one-port": {set(scwProxyV2, "443")},
		}},
	} {
		underEachPolicy(t, test.vendor, test.old, func(t *testing.T, r *rig) {
			r.installWatched(t)
			r.create(t, "plain").succeeded(t)
			proxied := r.createHeld(t, "proxied", test.proxy)
			all, want := []*corev1.Service{proxied}, map[string]string{proxied.Name: notYet}
			for name, changes := range test.missed {
				all, want[name] = append(all, r.createHeld(t, name, changes...)), notYet
			}
			expectHeld := func() {
				t.Helper()
				for _, svc := range all {
					if now := r.settle(t, svc).succeeded(t); isHeld(now) != (want[svc.Name] == notYet) {
						t.Errorf("%s is %s, and has the conditions %v", svc.Name, want[svc.Name], now.Status.Conditions)
					}
				}
			}

			r.expectHandover(t, want)
			expectHeld()

			r.startController(t, test.current)
			r.lbshim(t, "handover", "-A", "--dry-run")
			expectHeld()
			want[proxied.Name] = done
			r.expectHandover(t, want)
			expectHeld()

			r.restartController(t)
			r.expectHandover(t, want)
			expectHeld()
			for _, svc := range all {
				r.expectNever(t, fromBirth(svc), vip)
			}

			for _, svc := range all[1:] {
				r.remove(t, svc)
			}
			r.expectHandover(t, map[string]string{proxied.Name: done})
			r.expectNever(t, proxied, vip)
		})
	}
}

// fromBirth makes a history begin at the Service's first revision.
func fromBirth(svc *corev1.Service) *corev1.Service {
	return fixture.With(svc, func(svc *corev1.Service) { svc.ResourceVersion = "1" })
}

// expectHandover runs the command, and wants exactly these results by the Services' names.
func (r *rig) expectHandover(t *testing.T, want map[string]string) {
	t.Helper()
	var report struct {
		DryRun, Needed bool
		Services       []struct{ Namespace, Name, Result, Message string }
	}
	printed := r.lbshim(t, "handover", "-A", "-o", "json")
	must(t, json.Unmarshal([]byte(printed), &report))
	got := map[string]string{}
	for _, svc := range report.Services {
		got[svc.Name] = svc.Result
	}
	needed := slices.Contains(slices.Collect(maps.Values(want)), notYet)
	if !maps.Equal(got, want) || report.Needed != needed || report.DryRun {
		t.Fatalf("want %v and needed to be %t, got:\n%s", want, needed, printed)
	}
}
