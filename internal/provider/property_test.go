package provider

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode"

	corev1 "k8s.io/api/core/v1"
)

// Request is one value of an intent, and how to see that it holds.
type Request struct {
	Name  string
	Write writer
	Holds func(Reading) bool
}

// Requests has every value of every intent.
var Requests = []Request{
	{"proxy=none", askProxy(ProxyNone), func(r Reading) bool { return !r.AnyProxy() }},
	{"proxy=true", askProxy(ProxyOn), func(r Reading) bool { return r.Ports[0].hasProxy() }},
	{"proxy=v1", askProxy(ProxyV1), func(r Reading) bool { return r.Ports[0].Proxy == ProxyV1 }},
	{"proxy=v2", askProxy(ProxyV2), func(r Reading) bool { return r.Ports[0].Proxy == ProxyV2 }},
	{"l4=true", askL4(true), Reading.L4},
	{"l4=false", askL4(false), func(r Reading) bool { return !r.L4() }},
	{"clientIP=true", askClientIP(true), func(r Reading) bool { return r.PreservesClientIP }},
	{"clientIP=false", askClientIP(false), func(r Reading) bool { return !r.PreservesClientIP }},
	{"pool", askPool("blue"), func(r Reading) bool { return r.Pool == "blue" }},
	{"address", askAddress("10.0.0.5"), func(r Reading) bool {
		return strings.Contains(fmt.Sprint(r.Addresses), "10.0.0.5") && len(r.AddressFields) > 0
	}},
}

// sampleValues are values that some parser takes, and near misses.
var sampleValues = []string{
	"", "true", "True", "false", "1", "0", "*", "yes", "none", "v1", "v2", "2", "80", "443", "80,443", "80, x", "443:a;b", "15s",
	"tcp", "udp", "http", "https", "http2", "HTTP", "REGIONAL", "REGIONAL_NETWORK", "nlb", "Proxy", "VIP", "send-proxy", "cookies", "managed",
	"ip", "proxy_protocol_v2.enabled=true", "preserve_client_ip.enabled=false",
	"192.0.2.1", "192.0.2.1,2001:db8::1", "10.0.0.0/24", "zone/id", `{"proxy-protocol":"v2"}`, `{"protocol":"https"}`, "a\n\x1b[31m",
}

func pick[T any](random *rand.Rand, from []T) T { return from[random.IntN(len(from))] }

// RandomService has a few of the provider's keys, mostly those that bear on an intent. Its first port is TCP.
func RandomService(random *rand.Rand, p *Provider) *corev1.Service {
	f := Fixture{
		Keys: Keys{}, Ports: pick(random, []string{"80", "443", "80 443>https", "443@https 443/UDP", "80@http 53/UDP"}),
		Status: pick(random, []string{"", liveIP}), IP: pick(random, []string{"", "", "", "192.0.2.1"}), Local: random.IntN(3) == 0,
	}
	for _, k := range p.vendor.keys {
		odds := 30
		if k.topic&(topicProxy|topicClientIP|topicL4|topicCertificate|topicPool) != 0 || k.undoKeeps {
			odds = 3
		} else if slices.Contains([]string{awsType, awsTargetType, awsGroupAttributes}, k.name) {
			odds = 2
		}
		if random.IntN(odds) != 0 {
			continue
		}
		value := pick(random, sampleValues)
		for try := 0; try < 20 && !k.value.accepts(value); try++ {
			value = pick(random, sampleValues)
		}
		f.Keys[instanceOf(k)] = value
	}
	svc := f.Service(p)
	if classes := p.vendor.classes; len(classes) > 0 && random.IntN(2) == 0 {
		svc.Spec.LoadBalancerClass = new(pick(random, classes))
	}
	return svc
}

// instanceOf turns the name of a family of keys into that for port 80.
func instanceOf(k key) string {
	if k.matches == nil {
		return k.name
	}
	if strings.Contains(k.name, "<port>") {
		return strings.NewReplacer("<protocol>", "TCP", "<port>", "80").Replace(k.name)
	}
	return k.name[:strings.LastIndexAny(k.name, "-.")+1] + "80"
}

func managedProviders(t testing.TB) []*Provider {
	var providers []*Provider
	for _, v := range builtIn {
		if v.leftAlone == "" {
			providers = append(providers, providerAt(t, v.name, "", nil))
		}
	}
	return providers
}

func TestEditsReadBackOnAnyValidService(t *testing.T) {
	for _, p := range managedProviders(t) {
		t.Run(string(p.Name()), func(t *testing.T) {
			random := rand.New(rand.NewPCG(3, 4))
			for range 400 {
				svc := RandomService(random, p)
				if !strings.Contains(summarise(p, p.Check(svc), false), "error ") {
					expectEditsReadBack(t, p, svc)
				}
			}
		})
	}
}

func expectEditsReadBack(t *testing.T, p *Provider, original *corev1.Service) {
	t.Helper()
	for _, request := range Requests {
		svc := original.DeepCopy()
		edit, err := request.Write(p, svc)
		if err != nil {
			continue
		}
		edit.Apply(svc)
		if r := p.Read(svc); !request.Holds(r) {
			t.Fatalf("%s on %v: %q reads back as %q", request.Name, original.Annotations, describeEdit(p, edit), describeReading(p, svc, r))
		}
		again := svc.DeepCopy()
		edit, err = request.Write(p, again)
		if edit.Apply(again); err != nil || !reflect.DeepEqual(again, svc) {
			t.Fatalf("%s on %v: a second pass gives %q, %v", request.Name, original.Annotations, describeEdit(p, edit), err)
		}
	}
}

func TestVerdictsDoNotDependOnServerDefaults(t *testing.T) {
	for _, p := range managedProviders(t) {
		random := rand.New(rand.NewPCG(5, 6))
		for range 200 {
			svc := RandomService(random, p)
			if offline, stored := p.Check(svc), p.Check(Stored(svc)); !slices.Equal(offline, stored) {
				t.Fatalf("%s with %v:\nmanifest %v\nstored   %v", p.Name(), svc.Annotations, offline, stored)
			}
		}
	}
}

// Admission denies only what an update adds or changes, so one bad value must not pass for another.
func TestAnotherBadValueIsAnotherFinding(t *testing.T) {
	for _, p := range managedProviders(t) {
		for _, k := range p.vendor.keys {
			check := func(value string) string {
				return fmt.Sprint(p.Check(Fixture{Keys: Keys{instanceOf(k): value}}.Service(p)))
			}
			if a, b := "? one:x", "? two:x"; !k.value.accepts(a) && p.atLeast(k.since) && check(a) == check(b) {
				t.Errorf("%s: both values give %s", k.name, check(a))
			}
		}
	}
}

func FuzzAnnotationValue(f *testing.F) {
	for i, value := range append(sampleValues, strings.Repeat("9,", 2000), "\xff", "fe80::1%\n") {
		f.Add(uint64(i), value)
	}
	providers := managedProviders(f)
	f.Fuzz(func(t *testing.T, seed uint64, value string) {
		random := rand.New(rand.NewPCG(seed, 0))
		for _, p := range providers {
			old := RandomService(random, p)
			svc := old.DeepCopy()
			for range 4 {
				svc.Annotations[instanceOf(pick(random, p.vendor.keys))] = value
			}
			svc.Annotations[p.vendor.prefixes[0]+value] = value
			expectSafeFindings(t, p, old, svc)
		}
	})
}

func expectSafeFindings(t *testing.T, p *Provider, old, svc *corev1.Service) {
	t.Helper()
	untouched, peer := svc.DeepCopy(), svc.DeepCopy()
	peer.Namespace = "secret-tenant"
	run := func() []string {
		var lines []string
		for _, f := range slices.Concat(p.Check(svc), p.CheckChange(old, svc), p.CheckPeers(svc, []*corev1.Service{peer})) {
			lines = append(lines, f.String())
		}
		for _, request := range Requests {
			if _, err := request.Write(p, svc); err != nil {
				lines = append(lines, err.Error())
			}
		}
		return lines
	}
	lines := run()
	for _, line := range lines {
		if len(line) > 2000 || strings.ContainsFunc(line, unicode.IsControl) || strings.Contains(line, peer.Namespace) {
			t.Errorf("%s: unsafe message %q", p.Name(), line)
		}
	}
	if again := run(); !slices.Equal(lines, again) {
		t.Errorf("%s: got %v, then %v", p.Name(), lines, again)
	}
	if !reflect.DeepEqual(svc, untouched) {
		t.Errorf("%s changed the Service that it was given", p.Name())
	}
}
