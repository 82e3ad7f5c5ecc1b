package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/lbshim/lbshim/e2e/cloud"
	"github.com/lbshim/lbshim/e2e/lab"
	"github.com/lbshim/lbshim/e2e/probe"
	"github.com/lbshim/lbshim/internal/cli/verify"
	"github.com/lbshim/lbshim/internal/finding"
	"github.com/lbshim/lbshim/internal/testing/apiserver"
)

const labImage = lab.Repository + ":" + lab.Version

// trafficCase is a Service, and what verify should say of it when pods skip its load balancer and when they do not.
type trafficCase struct {
	svc *corev1.Service
	// backend is its protocol and its stance on PROXY.
	backend string
	// The errors' codes. Real requests are checked against them before verify is.
	direct, through []finding.Code
	// notHTTP is set where the lab has no client.
	notHTTP bool
}

func ingressService(name string, ingress lab.Ingress, takesProxy, tls, sends bool) *corev1.Service {
	svc := lab.PlainService(name)
	svc.Spec.Selector["app"] = string(ingress)
	svc.Spec.Ports[0].TargetPort = intstr.FromInt32(lab.IngressPort(takesProxy, tls))
	if tls {
		svc.Spec.Ports[0].Port = 443
	}
	if sends {
		svc.Annotations[cloud.ScalewayProxyV2] = "true"
	}
	return svc
}

func ingressCases() (cases []trafficCase) {
	for _, ingress := range []lab.Ingress{lab.Nginx, lab.Traefik} {
		for bits := range 8 {
			takes, tls, sends := bits&4 != 0, bits&2 != 0, bits&1 != 0
			name := strings.Join([]string{string(ingress), pick(takes, "on", "off"), pick(tls, "tls", "plain"), pick(sends, "sent", "unsent")}, "-")
			tc := trafficCase{svc: ingressService(name, ingress, takes, tls, sends), backend: "both " + pick(takes, "accepted", "refused")}
			if ingress == lab.Nginx {
				tc.backend = pick(tls, "tls ", "plain ") + pick(takes, "required", "refused")
			}
			switch {
			case sends && !takes:
				tc.direct = []finding.Code{finding.BackendRejectsProxy}
				tc.through = tc.direct
			case ingress == lab.Nginx && takes && !sends:
				tc.direct = []finding.Code{finding.BackendExpectsProxy}
				tc.through = tc.direct
			case ingress == lab.Nginx && takes:
				tc.direct = []finding.Code{finding.PodsBypass}
			}
			cases = append(cases, tc)
		}
	}
	return cases
}

func pick(condition bool, yes, no string) string {
	if condition {
		return yes
	}
	return no
}

func otherCases() []trafficCase {
	ranges := ingressService("ranges", lab.Nginx, true, false, true)
	ranges.Spec.LoadBalancerSourceRanges = []string{lab.OutsideIP + "/32"}
	greeting := lab.PlainService("greeting")
	greeting.Spec.Ports[0].TargetPort = intstr.FromInt32(probe.GreetingPort)
	empty := lab.PlainService("empty")
	empty.Spec.Selector["app"] = "absent"
	deaf := lab.PlainService("deaf")
	deaf.Spec.Ports[0].TargetPort = intstr.FromInt32(9)
	unreached, noPod, notListening := []finding.Code{finding.PodsCannotReach}, []finding.Code{"no-ready-pod"}, []finding.Code{"backend-not-listening"}
	return []trafficCase{
		{svc: lab.TLSService("ended"), backend: "plain refused", direct: []finding.Code{finding.PodsBypass}},
		{svc: ranges, backend: "plain required", direct: unreached, through: unreached},
		{svc: greeting, backend: "unknown unknown", notHTTP: true},
		{svc: empty, backend: "unknown unknown", direct: noPod, through: noPod},
		{svc: deaf, backend: "unknown unknown", direct: notListening, through: notListening},
	}
}

func TestVerify(t *testing.T) {
	c := sharedCluster(t)
	c.uninstall(t)
	for _, ingress := range []lab.Ingress{lab.Nginx, lab.Traefik} {
		must(t, c.StartIngress(t.Context(), ingress))
		t.Cleanup(func() { c.kubectl(t, "delete", "pod", string(ingress), "--now") })
	}
	cases := append(ingressCases(), otherCases()...)
	for i := range cases {
		cases[i].svc = c.provision(t, cases[i].svc)
	}

	t.Run("before the install", func(t *testing.T) {
		said := c.expectVerdicts(t, cases, false, "--image", labImage)
		expectMessages(t, said, map[string]string{
			"nginx-on-tls-sent": "install lbshim", "ended": "TLS termination", "ranges": "source ranges", "greeting": `"SSH-2.0-lab\r\n"`,
		})
	})
	t.Run("Ctrl-C removes the pod", func(t *testing.T) { c.interruptVerify(t) })
	t.Run("a pod that cannot run is explained", func(t *testing.T) {
		_, err := c.BuildReleased(t.Context())
		must(t, err)
		for image, want := range map[string]string{
			lab.Registry + "/absent:1":                 "cannot pull image " + lab.Registry + "/absent:1",
			lab.Repository + ":" + lab.ReleasedVersion: "is an older lbshim",
		} {
			if out, err := c.lbshim(t, "verify", "ended", "--image", image); err == nil || !strings.Contains(out.Stderr, want) {
				t.Errorf("want a failure with %q, got %v:\n%s%s", want, err, out.Stdout, out.Stderr)
			}
		}
		c.expectNoProbe(t)
	})

	c.install(t, "{replicaCount: 1}")
	for _, tc := range cases {
		if len(tc.svc.Annotations) > 0 {
			c.await(t, tc.svc, isHeld)
		}
	}
	t.Run("after the install", func(t *testing.T) {
		said := c.expectVerdicts(t, cases, true)
		expectMessages(t, said, map[string]string{"ranges": "source ranges"})
		for _, name := range []string{"nginx-on-plain-sent", "nginx-on-tls-sent", "traefik-on-plain-sent", "traefik-on-tls-sent", "ended"} {
			if call := said[name].Ports[0].Calls[0]; call.Through != verify.Yes {
				t.Errorf("%s: the call is not shown to go through the load balancer: %+v", name, call)
			}
		}
	})
	t.Run("with a kube-proxy that ignores ipMode", func(t *testing.T) {
		must(t, c.SetKubeProxy(t.Context(), lab.IPTables, apiserver.Kubernetes129))
		t.Cleanup(func() { must(t, c.SetProxyMode(context.Background(), lab.IPTables)) })
		expectMessages(t, c.expectVerdicts(t, cases, false), map[string]string{
			"nginx-on-plain-sent": "the dataplane ignores ipMode", "ended": "the dataplane ignores ipMode",
			"traefik-on-tls-sent": "bypass the load balancer",
		})
	})
}

// expectVerdicts runs verify once, and compares each verdict with the case and with real requests.
func (c cluster) expectVerdicts(t *testing.T, cases []trafficCase, through bool, flags ...string) map[string]verify.Service {
	t.Helper()
	wanted, podAnswered := map[string][]finding.Code{}, map[string]bool{}
	for _, tc := range cases {
		name := tc.svc.Name
		if wanted[name] = tc.direct; through {
			wanted[name] = tc.through
		}
		if !tc.notHTTP {
			podAnswered[name] = c.awaitTraffic(t, tc.svc, wanted[name], through)
		}
	}

	_, err := c.Binary(t.Context()) // Built before the clock starts.
	must(t, err)
	start := time.Now()
	out, err := c.lbshim(t, append([]string{"verify", "-A", "-o", "json"}, flags...)...)
	t.Logf("%d Services took %s", len(cases), since(start))
	var report verify.Report
	if err == nil || json.Unmarshal([]byte(out.Stdout), &report) != nil || len(report.Problems) > 0 || len(report.Services) != len(cases) {
		t.Fatalf("want exit code 1 and every Service, got %v:\n%s", err, out.Stdout)
	}
	c.expectNoProbe(t)
	said := map[string]verify.Service{}
	for _, svc := range report.Services {
		said[svc.Name] = svc
	}
	for _, tc := range cases {
		got, want := said[tc.svc.Name], wanted[tc.svc.Name]
		var codes []finding.Code
		for _, f := range got.Findings {
			if f.Severity == finding.Error {
				codes = append(codes, f.Code)
			}
		}
		port := got.Ports[0]
		result := pick(len(want) > 0, "fail", pick(tc.notHTTP, "unknown", "pass"))
		answered := pick(podAnswered[got.Name], "yes", pick(tc.notHTTP, "unknown", "no"))
		if !slices.Equal(codes, want) || string(got.Result) != result || string(port.Calls[0].Answered) != answered ||
			fmt.Sprint(port.Backend.Protocol, " ", port.Backend.Proxy) != tc.backend {
			t.Errorf("want %s with errors %v, backend %s, answered %s; got %+v", result, want, tc.backend, answered, got)
		}
	}
	return said
}

// awaitTraffic waits until real requests fare as those errors imply, and returns whether a pod's is answered.
func (c cluster) awaitTraffic(t *testing.T, svc *corev1.Service, codes []finding.Code, through bool) bool {
	t.Helper()
	onlyPodsFail := slices.Contains(codes, finding.PodsBypass) || slices.Contains(codes, finding.PodsCannotReach)
	wantOutside := len(codes) == 0 || onlyPodsFail
	// A pod that skips the load balancer also skips the header that the backend refuses.
	wantPod := len(codes) == 0 || !through && slices.Contains(codes, finding.BackendRejectsProxy)
	apiserver.Eventually(t, func() error {
		_, outside := c.FromOutside(t.Context(), svc)
		_, pod := c.FromPod(t.Context(), svc)
		if (outside == nil) != wantOutside || (pod == nil) != wantPod {
			return fmt.Errorf("%s should have %v, but from outside: %v; from a pod: %v", svc.Name, codes, fmt.Sprint(outside), fmt.Sprint(pod))
		}
		return nil
	})
	return wantPod
}

func expectMessages(t *testing.T, said map[string]verify.Service, wanted map[string]string) {
	t.Helper()
	for name, text := range wanted {
		if !slices.ContainsFunc(said[name].Findings, func(f finding.Finding) bool { return strings.Contains(f.Message, text) }) {
			t.Errorf("%s: no %q in %v", name, text, said[name].Findings)
		}
	}
}

func (c cluster) probes(t *testing.T) []corev1.Pod {
	t.Helper()
	list, err := c.Client.CoreV1().Pods("").List(t.Context(), metav1.ListOptions{LabelSelector: "lbshim.io/verify"})
	must(t, err)
	return list.Items
}

func (c cluster) expectNoProbe(t *testing.T) {
	t.Helper()
	for _, pod := range c.probes(t) {
		t.Errorf("pod %s is left", pod.Name)
	}
}

// interruptVerify takes the Service whose calls time out, so that the probe is still at work.
func (c cluster) interruptVerify(t *testing.T) {
	binary, err := c.Binary(t.Context())
	must(t, err)
	var said strings.Builder
	cmd := c.Command(t.Context(), binary, "verify", "ranges", "--image", labImage)
	cmd.Stdout, cmd.Stderr = &said, &said
	must(t, cmd.Start())
	apiserver.Eventually(t, func() error {
		if pods := c.probes(t); len(pods) == 0 || pods[0].Status.Phase != corev1.PodRunning {
			return errors.New("the probe is not running")
		}
		return nil
	})
	must(t, cmd.Process.Signal(syscall.SIGINT))
	if err := cmd.Wait(); err == nil || !strings.Contains(said.String(), "interrupted") {
		t.Errorf("got %v:\n%s", err, &said)
	}
	c.expectNoProbe(t)
}
