package provider_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/lbshim/lbshim/internal/api"
	"github.com/lbshim/lbshim/internal/config"
	"github.com/lbshim/lbshim/internal/finding"
	"github.com/lbshim/lbshim/internal/ipmode"
	"github.com/lbshim/lbshim/internal/provider"
)

// supported lists the requests that each provider honours on a new, plain Service. It must refuse all others.
// A provider that is left alone honours only what is known to hold already.
var supported = map[provider.Name]string{
	provider.Exoscale:     "proxy=none l4=true clientIP=false",
	provider.K3s:          "proxy=none l4=true clientIP=false",
	provider.AWS:          "proxy=none proxy=true proxy=v1 l4=true l4=false clientIP=false",
	provider.Scaleway:     "proxy=none proxy=true proxy=v1 proxy=v2 l4=true l4=false clientIP=false address",
	provider.Hetzner:      "proxy=none proxy=true l4=true l4=false clientIP=false address",
	provider.VCD:          "proxy=none l4=true clientIP=false address",
	provider.MetalLB:      "proxy=none l4=true clientIP=true clientIP=false pool address",
	provider.DigitalOcean: "proxy=none proxy=true proxy=v1 l4=true l4=false clientIP=true clientIP=false",
	provider.OpenStack:    "proxy=none proxy=true proxy=v1 proxy=v2 l4=true l4=false clientIP=false pool address",
	provider.Linode:       "proxy=none proxy=true proxy=v1 proxy=v2 l4=true l4=false clientIP=false address",
	provider.Vultr:        "proxy=none proxy=true l4=true l4=false clientIP=false",
	provider.CloudStack:   "proxy=none proxy=true proxy=v1 l4=true clientIP=false address",
	provider.OCI:          "proxy=none proxy=true proxy=v1 proxy=v2 l4=true l4=false clientIP=false address",
	provider.Civo:         "proxy=none proxy=true proxy=v1 proxy=v2 l4=true l4=false clientIP=false address",
	provider.Azure:        "proxy=none l4=true clientIP=true clientIP=false",
	provider.GKE:          "proxy=none l4=true clientIP=true clientIP=false",
	provider.KubeVIP:      "proxy=none l4=true clientIP=true clientIP=false address",
	provider.Cilium:       "proxy=none l4=true clientIP=true clientIP=false address",
}

func forEachProvider(t *testing.T, test func(t *testing.T, cfg *config.Config, p *provider.Provider)) {
	for _, name := range provider.Names() {
		t.Run(string(name), func(t *testing.T) {
			cfg, p := configFor(t, name)
			test(t, cfg, p)
		})
	}
}

func TestContractIntentsReadBackOrAreRefused(t *testing.T) {
	forEachProvider(t, func(t *testing.T, _ *config.Config, p *provider.Provider) {
		var honoured []string
		for _, request := range provider.Requests {
			svc := fixture{}.Service(p)
			edit, err := request.Write(p, svc)
			if err != nil {
				if reason, wayOut, _ := strings.Cut(err.Error(), "; "); len(reason) < 20 || wayOut == "" {
					t.Errorf("%s: want a reason and a way out, got %q", request.Name, err)
				}
				continue
			}
			honoured = append(honoured, request.Name)
			edit.Apply(svc)
			if r := p.Read(svc); !request.Holds(r) {
				t.Errorf("%s: %+v reads back as %+v", request.Name, edit, r)
			}
			if problems := problems(p.Check(svc)); problems != "" {
				t.Errorf("%s: %+v does not validate clean: %s", request.Name, edit, problems)
			}
		}
		if got := strings.Join(honoured, " "); got != supported[p.Name()] {
			t.Errorf("honours %q, want %q", got, supported[p.Name()])
		}
	})
}

// problems leaves out notes, and the warning that comes with every Local policy on MetalLB.
func problems(findings []finding.Finding) string {
	var text string
	for _, f := range findings {
		if f.Severity != finding.Note {
			text += fmt.Sprintln(f)
		}
	}
	return text
}

func TestContractProxyCarriesTheClientIPAndCanBeUndone(t *testing.T) {
	forEachProvider(t, func(t *testing.T, _ *config.Config, p *provider.Provider) {
		svc := fixture{}.Service(p)
		edit, err := p.WriteProxyProtocol(svc, provider.ProxyOn)
		if err != nil {
			return
		}
		edit.Apply(svc)
		if _, err := p.WriteClientIP(svc, true); err != nil || !p.Read(svc).PreservesClientIP {
			t.Errorf("PROXY does not count as preserving the client's address: %v", err)
		}
		if len(p.KeysFor(svc, provider.IntentProxyProtocol)) == 0 {
			t.Errorf("%v is not known as a spelling of PROXY", edit.Set)
		}
		p.Undo(svc, edit.Set).Apply(svc)
		if r := p.Read(svc); r.AnyProxy() || problems(p.Check(svc)) != "" {
			t.Errorf("undoing leaves %v, which reads as %+v", svc.Annotations, r)
		}
	})
}

func TestContractPlainServiceNeedsNothing(t *testing.T) {
	forEachProvider(t, func(t *testing.T, cfg *config.Config, p *provider.Provider) {
		manifest := fixture{Keys: keys{"meta.helm.sh/release-name": "edge", externalDNS: "a.example.com"}, Ports: "http=80@tcp https=443@tcp", Status: ip}.Service(p)
		for _, svc := range []*corev1.Service{manifest, provider.Stored(manifest)} {
			findings := append(p.Check(svc), p.CheckChange(svc, svc)...)
			findings = append(findings, p.CheckPeers(svc, []*corev1.Service{svc, fixture{Name: "team-b/other", Status: "203.0.113.11"}.Service(p)})...)
			if len(findings) > 0 {
				t.Errorf("got %v", findings)
			}
			if got := patchedIPMode(cfg, p, svc); got != corev1.LoadBalancerIPModeVIP {
				t.Errorf("got ipMode %s", got)
			}
		}
	})
}

// TestContractPassThroughNeverGetsProxy asks for Proxy in every way at once, among random keys.
func TestContractPassThroughNeverGetsProxy(t *testing.T) {
	for _, tc := range []struct {
		provider provider.Name
		keys     keys
		defaults map[string]string
	}{
		{provider: provider.MetalLB},
		{provider: provider.OpenStack, defaults: map[string]string{"lb-provider": "ovn"}},
		{provider: provider.Azure, keys: keys{"disable-load-balancer-floating-ip": "false"}},
		{provider: provider.GKE},
		{provider: provider.KubeVIP},
		{provider: provider.Cilium},
		{provider: provider.DigitalOcean, keys: keys{"type": ""}},
		{provider: provider.DigitalOcean, keys: keys{"type": "REGIONAL_NETWORK"}, defaults: map[string]string{"service.beta.kubernetes.io/do-loadbalancer-type": "REGIONAL"}},
	} {
		set, err := provider.NewSet(provider.Settings{Default: tc.provider, Defaults: tc.defaults})
		if err != nil {
			t.Fatal(err)
		}
		p, _ := set.Get(tc.provider)
		cfg := config.Default()
		cfg.IPMode.When = append(cfg.IPMode.When, config.TriggerAlways)
		random := rand.New(rand.NewPCG(1, 2))
		for range 200 {
			svc := provider.RandomService(random, p)
			provider.Edit{Set: fixture{Keys: tc.keys}.Service(p).Annotations}.Apply(svc)
			provider.Edit{Set: map[string]string{api.AnnotationIPMode: "Proxy"}}.Apply(svc)
			if mode, decision := ipmode.Predict(cfg, svc, provider.Selection{Provider: p}); mode != corev1.LoadBalancerIPModeVIP || decision.Action != ipmode.Revert {
				t.Fatalf("%s with %v: got %s by %+v", tc.provider, svc.Annotations, mode, decision)
			}
		}
	}
}

func TestAzureWithoutFloatingIPGetsProxyOnlyOnRequest(t *testing.T) {
	cfg, p := configFor(t, provider.Azure)
	cfg.IPMode.When = append(cfg.IPMode.When, config.TriggerAlways)
	sel := provider.Selection{Provider: p}
	svc := fixture{Keys: keys{"disable-load-balancer-floating-ip": "true", "pls-create": "true", "pls-proxy-protocol": "true"}, Status: ip}.Service(p)
	if mode, decision := ipmode.Predict(cfg, svc, sel); mode != corev1.LoadBalancerIPModeVIP || decision.Action != ipmode.Revert {
		t.Errorf("unasked: got %s by %+v", mode, decision)
	}
	svc.Annotations[api.AnnotationIPMode] = "Proxy"
	if mode, decision := ipmode.Predict(cfg, svc, sel); mode != corev1.LoadBalancerIPModeProxy {
		t.Errorf("asked: got %s by %+v", mode, decision)
	}
}
