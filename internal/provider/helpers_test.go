package provider

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/lbshim/lbshim/internal/finding"
	"github.com/lbshim/lbshim/internal/testing/fixture"
)

// Keys are annotations. One without a slash gets the provider's first prefix.
type Keys map[string]string

// Fixture describes a Service as a manifest does, without the API server's defaults.
// It is exported for the tests in provider_test, which also need internal/ipmode.
type Fixture struct {
	// Name is "namespace/name".
	Name string
	Keys Keys
	// Ports are "[name=]port[/protocol][>targetPort][@appProtocol]", joined by spaces. The default is one port, 8000.
	Ports string
	// Status holds the entries' IPs or hostnames, joined by spaces.
	Status string
	IP     string
	Local  bool
	Tweak  func(*corev1.Service)
}

const liveIP = "203.0.113.10"

// Service builds the fixture for a provider.
func (f Fixture) Service(p *Provider) *corev1.Service {
	namespace, name, _ := strings.Cut(cmp.Or(f.Name, "team-a/edge"), "/")
	svc := fixture.New(fixture.Named(namespace, name), fixture.Annotations(f.Keys.under(p.vendor)), fixture.Requesting(f.IP), fixture.Ports())
	svc.Spec.Selector = map[string]string{"app": name}
	for port := range strings.FieldsSeq(cmp.Or(f.Ports, "8000")) {
		svc.Spec.Ports = append(svc.Spec.Ports, fixturePort(port))
	}
	for address := range strings.FieldsSeq(f.Status) {
		entry := corev1.LoadBalancerIngress{Hostname: address}
		if ipAddress.accepts(address) {
			entry = corev1.LoadBalancerIngress{IP: address, IPMode: new(corev1.LoadBalancerIPModeVIP)}
		}
		svc.Status.LoadBalancer.Ingress = append(svc.Status.LoadBalancer.Ingress, entry)
	}
	if f.Local {
		svc.Spec.ExternalTrafficPolicy = corev1.ServiceExternalTrafficPolicyLocal
	}
	if f.Tweak != nil {
		f.Tweak(svc)
	}
	return svc
}

func (k Keys) and(more Keys) Keys {
	all := maps.Clone(k)
	maps.Copy(all, more)
	return all
}

func (k Keys) under(v *vendor) map[string]string {
	if k == nil {
		return nil
	}
	full := map[string]string{}
	for name, value := range k {
		if !strings.Contains(name, "/") {
			name = v.prefixes[0] + name
		}
		full[name] = value
	}
	return full
}

func fixturePort(spec string) corev1.ServicePort {
	spec, app, _ := strings.Cut(spec, "@")
	spec, target, _ := strings.Cut(spec, ">")
	spec, protocol, _ := strings.Cut(spec, "/")
	name, number, named := strings.Cut(spec, "=")
	if !named {
		name, number = "p"+spec+strings.ToLower(protocol), spec
	}
	n, _ := strconv.ParseInt(number, 10, 32)
	port := corev1.ServicePort{Name: name, Port: int32(n), Protocol: corev1.Protocol(protocol)}
	if target != "" {
		port.TargetPort = intstr.Parse(target)
	}
	if app != "" {
		port.AppProtocol = &app
	}
	return port
}

// Stored returns the Service with the defaults that the API server fills in.
func Stored(svc *corev1.Service) *corev1.Service {
	svc = svc.DeepCopy()
	spec := &svc.Spec
	spec.ExternalTrafficPolicy = cmp.Or(spec.ExternalTrafficPolicy, corev1.ServiceExternalTrafficPolicyCluster)
	spec.SessionAffinity = cmp.Or(spec.SessionAffinity, corev1.ServiceAffinityNone)
	spec.AllocateLoadBalancerNodePorts = cmp.Or(spec.AllocateLoadBalancerNodePorts, new(true))
	spec.IPFamilyPolicy = cmp.Or(spec.IPFamilyPolicy, new(corev1.IPFamilyPolicySingleStack))
	if len(spec.IPFamilies) == 0 {
		spec.IPFamilies = []corev1.IPFamily{corev1.IPv4Protocol}
		if *spec.IPFamilyPolicy != corev1.IPFamilyPolicySingleStack {
			spec.IPFamilies = append(spec.IPFamilies, corev1.IPv6Protocol)
		}
	}
	for i := range spec.Ports {
		port := &spec.Ports[i]
		port.Protocol = protocolOf(port)
		if *spec.AllocateLoadBalancerNodePorts {
			port.NodePort = 30000 + port.Port%2000
		}
	}
	return svc
}

func withFamilies(policy corev1.IPFamilyPolicy, families ...corev1.IPFamily) func(*corev1.Service) {
	return func(svc *corev1.Service) { svc.Spec.IPFamilyPolicy, svc.Spec.IPFamilies = &policy, families }
}

func ofClass(class string) func(*corev1.Service) {
	return func(svc *corev1.Service) { svc.Spec.LoadBalancerClass = &class }
}

func withRanges(ranges ...string) func(*corev1.Service) {
	return func(svc *corev1.Service) { svc.Spec.LoadBalancerSourceRanges = ranges }
}

func providerAt(t testing.TB, name Name, version string, defaults Keys) *Provider {
	t.Helper()
	v := builtIn[slices.Index(Names(), name)]
	set, err := NewSet(Settings{Default: name, Version: version, Defaults: defaults.under(v)})
	if err != nil {
		t.Fatal(err)
	}
	p, _ := set.Get(name)
	return p
}

// findingCase expects exactly the findings in want, each "severity code field" and joined by "; ",
// with the field's vendor prefix left out. Notes count only when want has one.
// With old it tests CheckChange, with peers CheckPeers, and otherwise Check.
type findingCase struct {
	name     string
	version  string
	defaults Keys
	old      *Fixture
	svc      Fixture
	peers    []Fixture
	want     string
	// says is text that some message must hold.
	says string
}

func runFindingCases(t *testing.T, name Name, cases []findingCase) {
	t.Helper()
	for _, tc := range cases {
		t.Run(tc.name, func(t *testing.T) {
			p := providerAt(t, name, tc.version, tc.defaults)
			got := tc.run(p, func(svc *corev1.Service) *corev1.Service { return svc })
			if summary := summarise(p, got, strings.Contains(tc.want, "note ")); summary != tc.want {
				t.Errorf("got  %q\nwant %q\n%v", summary, tc.want, got)
			}
			if !strings.Contains(fmt.Sprint(got), tc.says) {
				t.Errorf("no message says %q: %v", tc.says, got)
			}
			if stored := tc.run(p, Stored); !slices.Equal(stored, got) {
				t.Errorf("the API server's defaults change the verdict to %v", stored)
			}
		})
	}
}

func (tc findingCase) run(p *Provider, fill func(*corev1.Service) *corev1.Service) []finding.Finding {
	svc := fill(tc.svc.Service(p))
	switch {
	case tc.old != nil:
		old := *tc.old
		old.Status = cmp.Or(old.Status, liveIP)
		before := fill(old.Service(p))
		svc.Status = before.Status
		return p.CheckChange(before, svc)
	case tc.peers != nil:
		peers := []*corev1.Service{svc}
		for _, peer := range tc.peers {
			peer.Name = cmp.Or(peer.Name, "team-b/other")
			peers = append(peers, fill(peer.Service(p)))
		}
		return p.CheckPeers(svc, peers)
	}
	return p.Check(svc)
}

func summarise(p *Provider, findings []finding.Finding, notes bool) string {
	var lines []string
	for _, f := range findings {
		if notes || f.Severity != finding.Note {
			lines = append(lines, fmt.Sprint(f.Severity, " ", f.Code, " ", strings.TrimPrefix(f.Field, p.vendor.prefixes[0])))
		}
	}
	return strings.Join(lines, "; ")
}

// readCase expects a Reading in the words of describeReading.
type readCase struct {
	name     string
	version  string
	defaults Keys
	svc      Fixture
	want     string
}

func runReadCases(t *testing.T, name Name, cases []readCase) {
	t.Helper()
	for _, tc := range cases {
		t.Run(tc.name, func(t *testing.T) {
			p := providerAt(t, name, tc.version, tc.defaults)
			svc := tc.svc.Service(p)
			r := p.Read(svc)
			if got := describeReading(p, svc, r); got != tc.want {
				t.Errorf("got  %q\nwant %q", got, tc.want)
			}
			if stored := p.Read(Stored(svc)); !reflect.DeepEqual(stored, r) {
				t.Errorf("the API server's defaults change the reading to %+v", stored)
			}
		})
	}
}

// describeReading gives the path, then each port such as "443:v2+tls+http", then whatever else is set.
func describeReading(p *Provider, svc *corev1.Service, r Reading) string {
	words := []string{map[Path]string{PathUnknown: "unknown", PathPassThrough: "pass-through", PathProxying: "proxying"}[r.Path]}
	add := func(to *[]string, when bool, word string) {
		if when {
			*to = append(*to, strings.ReplaceAll(word, p.vendor.prefixes[0], ""))
		}
	}
	for _, port := range r.Ports {
		var does []string
		add(&does, port.hasProxy(), string(port.Proxy))
		add(&does, port.TLS, "tls")
		add(&does, port.HTTP, "http")
		words = append(words, strings.TrimSuffix(fmt.Sprint(svc.Spec.Ports[port.Index].Port, ":", strings.Join(does, "+")), ":"))
	}
	add(&words, r.AskedIPMode != "", "asked="+string(r.AskedIPMode))
	add(&words, r.NativeProxy, "native")
	add(&words, r.HostnameOnly, "hostname-only")
	add(&words, r.PreservesClientIP, "client-ip")
	add(&words, r.Pool != "", "pool="+r.Pool)
	add(&words, len(r.Addresses) > 0, fmt.Sprint("addresses=", r.Addresses))
	add(&words, len(r.AddressFields) > 0, fmt.Sprint("by=", r.AddressFields))
	add(&words, len(r.AdoptionKeys) > 0, fmt.Sprint("adopts=", r.AdoptionKeys))
	return strings.Join(words, " ")
}

// writeCase expects an edit as "key=value -removed policy=Local ip=address", or an error that holds refused.
type writeCase struct {
	name     string
	version  string
	defaults Keys
	svc      Fixture
	write    writer
	want     string
	refused  string
}

type writer func(*Provider, *corev1.Service) (Edit, error)

func askProxy(version ProxyVersion) writer {
	return func(p *Provider, svc *corev1.Service) (Edit, error) { return p.WriteProxyProtocol(svc, version) }
}

func askClientIP(preserve bool) writer {
	return func(p *Provider, svc *corev1.Service) (Edit, error) { return p.WriteClientIP(svc, preserve) }
}

func askL4(l4 bool) writer {
	return func(p *Provider, svc *corev1.Service) (Edit, error) { return p.WriteL4(svc, l4) }
}

func askPool(name string) writer {
	return func(p *Provider, svc *corev1.Service) (Edit, error) { return p.WritePool(svc, name) }
}

func askAddress(ips ...string) writer {
	addresses := make([]netip.Addr, len(ips))
	for i, ip := range ips {
		addresses[i] = netip.MustParseAddr(ip)
	}
	return func(p *Provider, svc *corev1.Service) (Edit, error) { return p.WriteAddress(svc, addresses...) }
}

// undoAll takes back every annotation, as if lbshim had written them.
func undoAll(p *Provider, svc *corev1.Service) (Edit, error) {
	return p.Undo(svc, svc.Annotations), nil
}

func runWriteCases(t *testing.T, name Name, cases []writeCase) {
	t.Helper()
	for _, tc := range cases {
		t.Run(tc.name, func(t *testing.T) {
			p := providerAt(t, name, tc.version, tc.defaults)
			edit, err := tc.write(p, tc.svc.Service(p))
			if (err != nil) != (tc.refused != "") || err != nil && !strings.Contains(err.Error(), tc.refused) {
				t.Fatalf("got error %v, want %q", err, tc.refused)
			}
			if got := describeEdit(p, edit); got != tc.want {
				t.Errorf("got %q, want %q", got, tc.want)
			}
		})
	}
}

func describeEdit(p *Provider, edit Edit) string {
	var words []string
	keys := edit.Only(func(key string) bool { return !IsField(key) })
	for _, name := range slices.Sorted(maps.Keys(keys.Set)) {
		words = append(words, name+"="+keys.Set[name])
	}
	for _, name := range keys.Remove {
		words = append(words, "-"+name)
	}
	if slices.Contains(edit.Keys(), FieldTrafficPolicy) {
		words = append(words, "policy="+cmp.Or(edit.Set[FieldTrafficPolicy], "Cluster"))
	}
	if ip := edit.Set[FieldLoadBalancerIP]; ip != "" {
		words = append(words, "ip="+ip)
	}
	return strings.ReplaceAll(strings.Join(words, " "), p.vendor.prefixes[0], "")
}
