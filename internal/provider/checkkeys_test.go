package provider

import (
	"slices"
	"strings"
	"testing"

	"github.com/lbshim/lbshim/internal/finding"
)

func TestMisspeltKeysGetASuggestion(t *testing.T) {
	for _, tc := range []struct {
		provider     Name
		given, meant string
	}{
		{Hetzner, hzPrefix + "use-proxyprotocol", hzProxy},
		{Hetzner, hzPrefix + "uses-proxy-protocol", hzProxy},
		{Hetzner, hzPrefix + "proxy-protocol", hzProxy},
		{Hetzner, hzPrefix + "http-redirect-https", hzRedirect},
		{Hetzner, hzPrefix + "LOCATION", hzLocation},
		{Hetzner, "loadbalancer.hetzner.cloud/uses-proxyprotocol", hzProxy},
		{Hetzner, "load-balancer.hetzer.cloud/name", hzName},
		{Hetzner, "hetzner.cloud/location", hzLocation},
		{Hetzner, "lb.hetzner.com/use-proxyprotocol", hzProxy},
		{Scaleway, "service.beta.kubernetes.io/scw-load-balancer-proxy-protocol-v1", scwProxyV1},
		{Scaleway, "service.beta.kubernetes.io/scaleway-loadbalancer-pn-ids", scwNetworks},
		{Scaleway, "service.kubernetes.io/scw-loadbalancer-zone", scwPrefix + "zone"},
		{Scaleway, scwPrefix + "pn-id", scwNetworks},
		{Scaleway, scwPrefix + "proxy-protocol", scwProxyV2},
		{DigitalOcean, "service.kubernetes.io/do-loadbalancer-protocol", doProtocol},
		{DigitalOcean, "service.kubernetes.io/do-loadbalancer-enabled-proxy-protocol", doProxy},
		{DigitalOcean, doPrefix + "https-ports", doTLSPorts},
		{DigitalOcean, doPrefix + "disown", doDisown},
		{DigitalOcean, doPrefix + "health-check-port", doCheckPort},
		{MetalLB, "metallb.io/loadbalancerips", mlbAddresses.current},
		{MetalLB, "metallb.universe.io/address-pool", mlbPool.old},
		{MetalLB, "metalb.io/address-pool", mlbPool.current},
		{VCD, vcdPrefix + "ssl-port", vcdSSLPorts},
		{VCD, "service.beta.kubernetes.io/vcloud-ssl-ports", vcdSSLPorts},
	} {
		p := providerAt(t, tc.provider, "", nil)
		got := withoutNotes(p.Check(Fixture{Keys: Keys{tc.given: "x"}, Ports: "80@tcp"}.Service(p)))
		if len(got) != 1 || got[0].Severity != "warning" || got[0].Code != codeUnknownKey || !strings.HasSuffix(got[0].Message, "did you mean "+tc.meant+"?") {
			t.Errorf("%s: want a warning that suggests %s, got %v", tc.given, tc.meant, got)
		}
	}
}

func withoutNotes(findings []finding.Finding) []finding.Finding {
	return slices.DeleteFunc(findings, func(f finding.Finding) bool { return f.Severity == finding.Note })
}

// otherToolsKeys are common on Services, and several end like a vendor's key.
var otherToolsKeys = Keys{
	"kubectl.kubernetes.io/last-applied-configuration": "{}", "meta.helm.sh/release-name": "a", "meta.helm.sh/release-namespace": "a",
	"argocd.argoproj.io/tracking-id": "a", "prometheus.io/port": "1", "prometheus.io/scrape": "true", externalDNSHostname: "a.example.com",
	"app.kubernetes.io/name": "a", "example.com/protocol": "a", "service.kubernetes.io/topology-mode": "Auto", "lbshim.io/proxy-protocol": "true",
	"lbshim.io/ip-mode": "VIP", "lbshim.io/ip-pool": "a", "service.beta.kubernetes.io/load-balancer-source-ranges": "0.0.0.0/0", "konghq.com/protocol": "tcp",
}

func TestOtherToolsKeysAreNotJudged(t *testing.T) {
	for _, p := range managedProviders(t) {
		if got := withoutNotes(p.Check(Fixture{Keys: otherToolsKeys, Ports: "80@tcp"}.Service(p))); len(got) > 0 {
			t.Errorf("%s: got %v", p.Name(), got)
		}
	}
}

func TestKeysThatTheControllerDoesNotRead(t *testing.T) {
	runFindingCases(t, Hetzner, []findingCase{
		{name: "one newer than our list", svc: Fixture{Keys: Keys{"quantum-mode": "on"}}, want: "warning unknown-key quantum-mode", says: "newer controller"},
		{name: "one newer than the controller", version: "v1.34.0", svc: Fixture{Keys: Keys{"http-timeout-idle": "?"}}, want: "warning key-too-new http-timeout-idle"},
		{name: "another cloud's PROXY key", svc: Fixture{Keys: Keys{doProxy: "true"}}, want: "warning foreign-key " + doProxy, says: "here is " + hzProxy},
		{name: "one with the same words", svc: Fixture{Keys: Keys{doCheckPort: "80"}}, want: "warning foreign-key " + doCheckPort, says: "here is " + hzPrefix + "health-check-port"},
		{name: "one that its own cloud does not know", svc: Fixture{Keys: Keys{doPrefix + "x": ""}}, want: "warning foreign-key " + doPrefix + "x", says: "remove it"},
	})
	runFindingCases(t, VCD, []findingCase{
		{name: "an intent that is missing here", svc: Fixture{Keys: Keys{hzProxy: "true"}}, want: "warning foreign-key " + hzProxy, says: "has no PROXY protocol"},
		{name: "an address goes in the spec", svc: Fixture{Keys: Keys{mlbAddresses.old: liveIP}}, want: "warning foreign-key " + mlbAddresses.old, says: "here is spec.loadBalancerIP"},
	})
	runFindingCases(t, MetalLB, []findingCase{
		{name: "the equivalent suits the version", version: "v0.13.0", svc: Fixture{Keys: Keys{scwIPs: "a"}}, want: "warning foreign-key " + scwIPs, says: "here is " + mlbAddresses.old},
	})
}

func TestSuggestionsForShortAndBareNames(t *testing.T) {
	for _, tc := range []struct {
		provider    Name
		given, says string
	}{
		{Hetzner, "uses-proxyprotocol", "did you mean " + hzProxy},
		{Hetzner, "uses-proxy-protocol", "did you mean " + hzProxy},
		{Scaleway, "proxy-protocol-v2", "did you mean " + scwProxyV2},
		{DigitalOcean, "enable-proxy-protocol", "did you mean " + doProxy},
		{MetalLB, "loadBalancerIPs", "did you mean " + mlbAddresses.current},
		{Hetzner, hzPrefix + "anme", "did you mean " + hzName},
		{Linode, linodePrefix + "tag", "did you mean " + linodePrefix + "tags"},
		{Linode, linodePrefix + "logs", "newer controller"},
		{Linode, linodePrefix + "tls", "did you mean " + linodePortPrefix + "<port>"},
		{Linode, linodePortPrefix + "https", "the port's number"},
	} {
		p := providerAt(t, tc.provider, "", nil)
		svc := Fixture{}.Service(p)
		svc.Annotations = Keys{tc.given: "x"}
		if got := withoutNotes(p.Check(svc)); len(got) != 1 || got[0].Code != codeUnknownKey || !strings.Contains(got[0].Message, tc.says) {
			t.Errorf("%s: want %q, got %v", tc.given, tc.says, got)
		}
	}
	for _, p := range managedProviders(t) {
		svc := Fixture{Ports: "80@tcp"}.Service(p)
		svc.Annotations = Keys{"name": "a", "type": "a", "id": "a", "hostname": "a", "location": "a", "protocol": "a", "algorithm": "a", "description": "a"}
		if got := withoutNotes(p.Check(svc)); len(got) > 0 {
			t.Errorf("%s: got %v", p.Name(), got)
		}
	}
}

func TestKeyTablesAreWellFormed(t *testing.T) {
	owners := map[string]Name{}
	for _, v := range builtIn {
		versions := []string{v.specIPSince, v.nativeSince}
		for _, k := range v.keys {
			if other, taken := owners[k.name]; taken {
				t.Errorf("%s is listed by %s and by %s", k.name, other, v.name)
			}
			owners[k.name] = v.name
			if k.undoTo != "" && !k.value.accepts(k.undoTo) {
				t.Errorf("%s: the controller refuses undoTo", k.name)
			}
			versions = append(versions, k.since, k.deprecatedSince)
		}
		for _, version := range versions {
			if _, ok := parseRelease(version); !ok && version != "" {
				t.Errorf("%s: %q is not a version", v.name, version)
			}
		}
		if v.leftAlone == "" && (v.read == nil || v.versionRead == "" || len(v.support) != len(intentTopics)) {
			t.Errorf("%s needs read, versionRead and a support text for each intent", v.name)
		}
	}
}
