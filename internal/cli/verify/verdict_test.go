package verify

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/lbshim/lbshim/internal/cli/status"
	"github.com/lbshim/lbshim/internal/cli/verify/probe"
	"github.com/lbshim/lbshim/internal/testing/fixture"
)

// What a target does, in the order HTTP, HTTP after PROXY, TLS, TLS after PROXY.
// "tls:" is a handshake, and "text:" an HTTP reply to the hello.
const (
	plainOff   = "404 400 text:400 text:400"
	plainOn    = "closed 404 closed text:400"
	secureOff  = "400 400 tls:404 text:400"
	secureOn   = "closed 400 closed tls:404"
	traefikOff = "404 400 tls:404 text:400"
	traefikOn  = "404 404 tls:404 tls:404"
	greeting   = "other other other other"
	rejected   = "400 400 text:400 text:400"
	closed     = "closed closed closed closed"
	dropped    = "unreachable unreachable unreachable unreachable"
	refusing   = "refused refused refused refused"
)

func seen(text string) (result probe.Result) {
	for i, attempt := range []*probe.Attempt{&result.Bare.Plain, &result.Header.Plain, &result.Bare.TLS, &result.Header.TLS} {
		word, secure := strings.CutPrefix(strings.Fields(text)[i], "tls:")
		word, unasked := strings.CutPrefix(word, "text:")
		*attempt = probe.Attempt{Handshake: secure, Outcome: probe.Outcome(word)}
		if attempt.Status, _ = strconv.Atoi(word); unasked {
			attempt.Outcome = probe.Other
		} else if attempt.Status != 0 {
			attempt.Outcome = probe.HTTP
		} else if attempt.Outcome == probe.Other {
			attempt.Reply = []byte("220 \x1b[2J")
		}
	}
	return result
}

func TestWhatABackendTakes(t *testing.T) {
	for text, want := range map[string]string{
		// Measured on nginx, HAProxy and Traefik.
		plainOff:                          "refused plain",
		plainOn:                           "required plain",
		secureOff:                         "refused tls",
		"closed closed tls:404 closed":    "refused tls",
		secureOn:                          "required tls",
		"closed closed closed tls:404":    "required tls",
		traefikOff:                        "refused both",
		traefikOn:                         "accepted both",
		"closed closed tls:silent closed": "refused tls",
		"400 400 declined text:400":       "refused tls",
		"other other tls:404 declined":    "refused tls",
		"closed closed declined declined": "unknown tls",
		// A 400 is no success: this server closes on a host that it does not know.
		"closed 400 text:400 text:400": "unknown unknown",
		// Slowness proves nothing.
		"silent 404 closed text:400": "unknown plain",
		rejected:                     "unknown unknown",
		greeting:                     "unknown unknown",
		dropped:                      "unknown unknown",
	} {
		if got := readPod(seen(text)); fmt.Sprint(got.Proxy, " ", got.Protocol) != want || got.known() == (got.doubt != "") {
			t.Errorf("%s: got %+v, want %s", text, got, want)
		}
	}
}

func TestVerdicts(t *testing.T) {
	const vip, proxy, hostname = corev1.LoadBalancerIPModeVIP, corev1.LoadBalancerIPModeProxy, ""
	sends, plain, endsTLS, unknown := LoadBalancer{Yes, No}, LoadBalancer{No, No}, LoadBalancer{No, Yes}, LoadBalancer{Unknown, Unknown}
	ranges := func(f *portFacts) { f.svc.Object.Spec.LoadBalancerSourceRanges = []string{"198.51.100.0/24"} }
	for _, tc := range []struct {
		name string
		lb   LoadBalancer
		// pods are separated by commas.
		pods   string
		mode   corev1.LoadBalancerIPMode
		call   string
		change func(*portFacts)
		// want is the result, the match, whether the call is answered and goes through, and the findings.
		want, says string
	}{
		{"both ends are plain", plain, plainOff, vip, plainOff, nil, "pass yes yes unknown", ""},
		{"both ends use PROXY", sends, plainOn, proxy, plainOff, nil, "pass yes yes yes", ""},
		{"VIP skips the header", sends, plainOn, vip, plainOn, nil, "fail yes no no error:pods-bypass-load-balancer", "install lbshim"},
		{"the API server drops ipMode", sends, plainOn, vip, plainOn, func(f *portFacts) {
			f.svc.Object.Status.LoadBalancer.Ingress = []corev1.LoadBalancerIngress{{IP: "192.0.2.1"}}
		}, "fail yes no no error:pods-bypass-load-balancer", "upgrade the cluster"},
		{"the dataplane skips it", sends, secureOn, proxy, secureOn, nil, "fail yes no no error:pods-bypass-load-balancer", "ignores ipMode"},
		{"a backend that takes both hides a bypass", sends, traefikOn, vip, traefikOn, nil, "pass yes yes no note:pods-bypass-load-balancer", ""},
		{"two headers show the way through", sends, traefikOn, proxy, traefikOff, nil, "pass yes yes yes", ""},
		{"a bypass hides an outage", sends, plainOff, vip, plainOff, nil, "fail no yes no error:backend-rejects-proxy", ""},
		{"only the load balancer uses PROXY", sends, secureOff, proxy, rejected, nil, "fail no no unknown error:backend-rejects-proxy", ""},
		{"only the backend uses PROXY", plain, plainOn, vip, plainOn, nil, "fail no no unknown error:backend-expects-proxy", ""},
		{"a lingering header is needed", plain, plainOn, proxy, plainOff, nil, "pass yes yes yes note:backend-expects-proxy", ""},
		{"a lingering header is refused", unknown, plainOff, proxy, rejected, nil, "fail no no unknown error:backend-rejects-proxy", "explicitly"},
		{"half a rollout", plain, plainOff + "," + plainOn, vip, plainOff, nil, "fail no yes unknown error:backend-expects-proxy", "one of the backend's pods"},
		{"a lenient pod's answer proves no header", plain, traefikOn + "," + plainOn, vip, traefikOn, nil, "fail no yes unknown error:backend-expects-proxy", ""},
		{"one pod cannot be told", plain, plainOff + "," + dropped, vip, plainOff, nil, "unknown yes yes unknown warning:traffic-unknown", "pod web-1"},

		{"TLS ends at the load balancer", endsTLS, plainOff, proxy, "closed closed tls:404 closed", nil, "pass yes yes yes", ""},
		{"VIP skips that", endsTLS, plainOff, vip, plainOff, nil, "fail yes no no error:pods-bypass-load-balancer", "TLS termination"},
		{"it encrypts again", endsTLS, secureOff, proxy, "closed closed tls:404 closed", nil, "pass yes yes yes", ""},
		{"it does not", endsTLS, secureOff, proxy, "closed closed tls:400 closed", nil, "fail unknown no unknown error:pods-cannot-reach-load-balancer", "takes only TLS"},
		{"VIP hides whether it does", endsTLS, secureOff, vip, secureOff, nil, "unknown unknown yes unknown warning:traffic-unknown", "encrypts again"},
		{"its own handshake is no answer", endsTLS, plainOff, proxy, "closed closed tls:502 closed", nil, "fail yes no unknown error:pods-cannot-reach-load-balancer", "502"},
		{"it wants a server name", endsTLS, plainOff, proxy, "closed closed declined closed", nil, "unknown yes unknown unknown warning:traffic-unknown", "server name"},
		{"a backend's own 503 is an answer", plain, "503 400 text:400 text:400", vip, "503 400 text:400 text:400", nil, "pass yes yes unknown", ""},

		{"an unknown provider under VIP", unknown, plainOff, vip, plainOff, nil, "unknown unknown yes unknown warning:traffic-unknown", "from outside"},
		{"an unknown provider's header is seen", unknown, plainOn, proxy, plainOff, nil, "pass yes yes yes", ""},
		{"an unknown provider's header is missed", unknown, plainOn, vip, plainOn, nil, "fail unknown no unknown error:pods-bypass-load-balancer", "if clients outside"},
		{"a hostname goes through", unknown, plainOff, hostname, plainOff, nil, "pass yes yes yes", ""},
		{"a hostname is never bypassed", sends, plainOn, hostname, plainOn, nil, "fail no no unknown error:backend-expects-proxy", "has not applied"},
		{"a header that is yet to come", sends, plainOff, hostname, plainOff, nil, "unknown yes yes yes warning:backend-rejects-proxy", ""},
		{"a hostname that does not resolve", plain, plainOff, hostname, "no-name no-name no-name no-name", nil, "unknown yes unknown unknown warning:traffic-unknown", "DNS"},

		{"source ranges close", sends, plainOn, proxy, closed, ranges, "fail yes no unknown error:pods-cannot-reach-load-balancer", "source ranges"},
		{"source ranges answer 403", sends, plainOn, proxy, "403 400 closed closed", ranges, "fail yes no unknown error:pods-cannot-reach-load-balancer", "source ranges"},
		{"source ranges admit the pod", sends, plainOn, proxy, plainOff, ranges, "pass yes yes yes", ""},
		{"a local policy", plain, plainOff, vip, dropped, func(f *portFacts) { f.svc.Object.Spec.ExternalTrafficPolicy = "Local" },
			"fail yes no unknown error:pods-cannot-reach-load-balancer", "Local"},
		{"Proxy on a pass-through", plain, plainOff, proxy, dropped, func(f *portFacts) { f.settings.passThrough = true },
			"fail yes no unknown error:pods-cannot-reach-load-balancer", "back to VIP"},
		{"a policy guards the backend", sends, dropped, proxy, plainOff, nil, "unknown unknown yes unknown warning:traffic-unknown", "NetworkPolicy"},
		{"a policy guards a backend that is bypassed", plain, refusing, vip, refusing, nil, "unknown unknown no unknown warning:pods-cannot-reach-load-balancer", "NetworkPolicy"},
		{"a policy shuts the probe in", sends, plainOn, proxy, dropped, func(f *portFacts) { f.policies.egress = []string{"deny"} },
			"unknown yes no unknown warning:pods-cannot-reach-load-balancer", "NetworkPolicy deny"},
		{"nothing listens", plain, refusing, vip, refusing, func(f *portFacts) { f.policies.none = true }, "fail unknown no unknown error:backend-not-listening", ""},
		{"no pod is ready", plain, "", vip, refusing, nil, "fail unknown no unknown error:no-ready-pod", "app=web"},
		{"no selector", plain, "", vip, plainOff, func(f *portFacts) { f.svc.Object.Spec.Selector = nil }, "unknown unknown yes unknown warning:traffic-unknown", "no selector"},
		{"a greeting", sends, greeting, proxy, greeting, nil, "unknown unknown unknown unknown warning:traffic-unknown", `"220 \x1b[2J"`},
		{"a greeting under VIP", sends, greeting, vip, greeting, nil, "unknown unknown unknown unknown warning:pods-bypass-load-balancer", "probably"},
		{"an address of the other family", plain, plainOff, vip, plainOff, func(f *portFacts) {
			f.calls = append(f.calls, callSeen{address: "[2001:db8::1]:443", mode: vip, seen: seen("no-route no-route no-route no-route")})
		}, "pass yes yes unknown note:traffic-unknown", "no route"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			facts := &portFacts{
				svc: status.Service{Object: fixture.New(selecting), Wanted: proxy}, settings: settings{LoadBalancer: tc.lb},
				calls: []callSeen{{address: "192.0.2.1:443", mode: tc.mode, seen: seen(tc.call)}},
			}
			for i, text := range slices.DeleteFunc(strings.Split(tc.pods, ","), func(text string) bool { return text == "" }) {
				facts.pods = append(facts.pods, podSeen{name: fmt.Sprint("web-", i), address: "10.0.0.1:80", seen: seen(text)})
			}
			if tc.change != nil {
				tc.change(facts)
			}
			port, findings := judge(facts)
			got := fmt.Sprintf("%s %s %s %s", port.Result, port.Match, port.Calls[0].Answered, port.Calls[0].Through)
			for _, f := range findings {
				got += fmt.Sprintf(" %s:%s", f.Severity, f.Code)
			}
			if got != tc.want || !strings.Contains(fmt.Sprint(findings), tc.says) {
				t.Errorf("got %s\nwant %s, saying %s\n%v", got, tc.want, tc.says, findings)
			}
		})
	}
}

func selecting(svc *corev1.Service) { svc.Spec.Selector = map[string]string{"app": "web"} }
