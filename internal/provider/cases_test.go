package provider_test

import (
	"cmp"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/lbshim/lbshim/internal/config"
	"github.com/lbshim/lbshim/internal/finding"
	"github.com/lbshim/lbshim/internal/ipmode"
	"github.com/lbshim/lbshim/internal/provider"
)

const (
	ip          = "203.0.113.10"
	web         = "http=80>8080 https=443>8443"
	externalDNS = "external-dns.alpha.kubernetes.io/hostname"
	noIP        = "no entry has an IP"
)

type (
	keys    = provider.Keys
	fixture = provider.Fixture
)

// reportedCase is a Service of a kind that users have reported in public. The expected results are model-labelled.
type reportedCase struct {
	name     string
	provider provider.Name
	svc      fixture
	ipMode   corev1.LoadBalancerIPMode
	// worst is the severity of the worst finding, and names is a key or field that some finding names.
	// Without them there is no error and no warning.
	worst finding.Severity
	names string
}

var reportedCases = []reportedCase{
	{"PROXY hides the IP unasked", provider.Civo, fixture{Keys: keys{"loadbalancer-enable-proxy-protocol": "send-proxy-v2"}, Status: "lb.example.net"}, noIP, "", ""},
	{"pods bypass PROXY", provider.CloudStack, fixture{Keys: keys{"proxy-protocol": "true"}, Status: ip}, "Proxy", "", ""},

	{"pods bypass PROXY", provider.DigitalOcean, fixture{Keys: keys{"type": "REGIONAL", "enable-proxy-protocol": "true"}, Status: ip}, "Proxy", "", ""},
	{"PROXY without a type", provider.DigitalOcean, fixture{Keys: keys{"enable-proxy-protocol": "true"}, Status: ip}, "VIP", finding.Warning, "do-loadbalancer-type"},
	{
		"external-dns points a name at itself", provider.DigitalOcean,
		fixture{Keys: keys{"type": "REGIONAL", "enable-proxy-protocol": "true", "hostname": "lb.example.com", externalDNS: "lb.example.com"}, Status: "lb.example.com"},
		noIP, finding.Warning, "do-loadbalancer-hostname",
	},
	{
		"a hostname on a network balancer", provider.DigitalOcean,
		fixture{Keys: keys{"protocol": "tcp", "hostname": "lb.example.com"}, Status: "lb.example.com"}, noIP, finding.Warning, "do-loadbalancer-hostname",
	},
	{
		"pods bypass TLS termination", provider.DigitalOcean,
		fixture{Keys: keys{"type": "REGIONAL", "protocol": "https", "certificate-id": "c"}, Ports: "https=443>8080", Status: ip}, "Proxy", "", "",
	},
	{
		"plain text goes to a TLS port", provider.DigitalOcean,
		fixture{Keys: keys{"type": "REGIONAL", "enable-proxy-protocol": "true", "certificate-id": "c", "tls-ports": "443"}, Ports: "http=80>http https=443>https", Status: ip},
		"Proxy", finding.Warning, "targetPort",
	},

	{
		"the hostname workaround", provider.Hetzner,
		fixture{Keys: keys{"location": "fsn1", "uses-proxyprotocol": "true", "hostname": "lb.example.com"}, Status: "lb.example.com"}, noIP, finding.Note, "hetzner.cloud/hostname",
	},
	{"https without a certificate", provider.Hetzner, fixture{Keys: keys{"location": "fsn1", "protocol": "https"}, Ports: "https=443>8443"}, noIP, finding.Error, "http-certificates"},
	{"a redirect on tcp", provider.Hetzner, fixture{Keys: keys{"location": "fsn1", "http-redirect-http": "true"}}, noIP, finding.Error, "http-redirect-http"},
	{
		"a private address reaches DNS", provider.Hetzner,
		fixture{Keys: keys{"location": "fsn1", "use-private-ip": "true", externalDNS: "shop.example.com"}, Status: ip + " 2001:db8::10 10.0.0.2"},
		"VIP", finding.Warning, "disable-private-ingress",
	},

	{"a hostname beside the IP does not help", provider.Linode, fixture{Keys: keys{"default-proxy-protocol": "v2"}, Status: ip, Tweak: alsoNamed}, "Proxy", "", ""},

	{
		"one address for two families", provider.MetalLB,
		fixture{IP: ip, Ports: "dns=53", Tweak: families(corev1.IPFamilyPolicyRequireDualStack, corev1.IPv4Protocol, corev1.IPv6Protocol)}, noIP, finding.Error, "spec.loadBalancerIP",
	},
	{
		"a key copied from a guide for another cloud", provider.MetalLB,
		fixture{Keys: keys{"service.beta.kubernetes.io/do-loadbalancer-enable-proxy-protocol": "true"}, Status: ip}, "VIP", finding.Warning, "do-loadbalancer-enable-proxy-protocol",
	},

	{
		"a bandwidth with its unit", provider.OCI,
		fixture{Keys: keys{
			"oci.oraclecloud.com/load-balancer-type": "lb", "service.beta.kubernetes.io/oci-load-balancer-shape": "flexible",
			"service.beta.kubernetes.io/oci-load-balancer-shape-flex-min": "10Mbps", "service.beta.kubernetes.io/oci-load-balancer-shape-flex-max": "10Mbps",
		}, Status: ip}, "VIP", "", "",
	},

	{"pods bypass PROXY", provider.OpenStack, fixture{Keys: keys{"proxy-protocol": "true"}, Status: ip}, "Proxy", "", ""},
	{
		"and do so over IPv6", provider.OpenStack,
		fixture{Keys: keys{"proxy-protocol": "true"}, Status: "2001:db8::10", Tweak: families(corev1.IPFamilyPolicySingleStack, corev1.IPv6Protocol)}, "Proxy", "", "",
	},
	{"the controller's config hides the IP", provider.OpenStack, fixture{Keys: keys{"proxy-protocol": "true"}, Status: ip + ".example.net"}, noIP, "", ""},
	{
		"a leftover OVHcloud key", provider.OpenStack,
		fixture{Keys: keys{"service.beta.kubernetes.io/ovh-loadbalancer-proxy-protocol": "v2"}, Status: ip}, "VIP", finding.Warning, "ovh-loadbalancer-proxy-protocol",
	},
	{"PROXY covers a QUIC port", provider.OpenStack, fixture{Keys: keys{"proxy-protocol": "v2"}, Ports: "https=443 quic=443/UDP"}, noIP, finding.Error, "openstack.org/proxy-protocol"},
	{
		"source ranges shut pods out", provider.OpenStack,
		fixture{Keys: keys{"proxy-protocol": "true"}, Status: ip, Tweak: func(svc *corev1.Service) { svc.Spec.LoadBalancerSourceRanges = []string{"198.51.100.0/24"} }},
		"Proxy", finding.Warning, "spec.loadBalancerSourceRanges",
	},

	{"pods bypass PROXY", provider.Scaleway, fixture{Keys: keys{"proxy-protocol-v2": "true"}, Status: ip}, "Proxy", "", ""},
	{"a certificate covers port 80", provider.Scaleway, fixture{Keys: keys{"certificate-ids": "c"}, Status: ip}, "Proxy", finding.Warning, "certificate-ids"},

	{"appProtocol asks for HTTPS", provider.VCD, fixture{Ports: "http=80@http https=443@https"}, noIP, finding.Warning, "vcloud-avi-ssl-no-termination"},
	{"HTTP covers port 443", provider.Vultr, fixture{Keys: keys{"protocol": "http"}, Status: ip, Tweak: alsoNamed}, "VIP", finding.Warning, "vultr-loadbalancer-protocol"},
}

func alsoNamed(svc *corev1.Service) { svc.Status.LoadBalancer.Ingress[0].Hostname = "lb.example.net" }

func families(policy corev1.IPFamilyPolicy, list ...corev1.IPFamily) func(*corev1.Service) {
	return func(svc *corev1.Service) { svc.Spec.IPFamilyPolicy, svc.Spec.IPFamilies = &policy, list }
}

func TestReportedCases(t *testing.T) {
	for _, tc := range reportedCases {
		t.Run(string(tc.provider)+"/"+tc.name, func(t *testing.T) {
			cfg, p := configFor(t, tc.provider)
			tc.svc.Ports = cmp.Or(tc.svc.Ports, web)
			svc := provider.Stored(tc.svc.Service(p))

			if got := patchedIPMode(cfg, p, svc); got != tc.ipMode {
				t.Errorf("ipMode: got %q, want %q", got, tc.ipMode)
			}
			findings := append(p.Check(svc), p.CheckSourceRanges(svc, nil)...)
			finding.Sort(findings)
			var worst finding.Severity
			if len(findings) > 0 && (tc.worst != "" || findings[0].Severity != finding.Note) {
				worst = findings[0].Severity
			}
			named := slices.ContainsFunc(findings, func(f finding.Finding) bool { return strings.Contains(f.Field+" "+f.Message, tc.names) })
			if worst != tc.worst || tc.names != "" && !named {
				t.Errorf("want a worst severity of %q and a finding that names %q, got %q in %v", tc.worst, tc.names, worst, findings)
			}
		})
	}
}

func configFor(t *testing.T, name provider.Name) (*config.Config, *provider.Provider) {
	t.Helper()
	cfg, err := config.Default().WithProvider(name)
	if err != nil {
		t.Fatal(err)
	}
	p, _ := cfg.Providers().Get(name)
	return cfg, p
}

// patchedIPMode is what the status holds after the patcher has seen the Service.
func patchedIPMode(cfg *config.Config, p *provider.Provider, svc *corev1.Service) corev1.LoadBalancerIPMode {
	change := ipmode.Plan(ipmode.Decide(cfg, svc, provider.Selection{Provider: p}, ipmode.Sync{}), svc)
	switch {
	case change.Mode != "":
		return change.Mode
	case !ipmode.HasIP(svc):
		return noIP
	}
	return ipmode.Current(svc)
}
