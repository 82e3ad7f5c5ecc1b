package provider

import (
	"fmt"
	"strings"
	"testing"
)

func TestTurningProxyOnOrOffWarns(t *testing.T) {
	const proxy = "default-proxy-protocol"
	live := func(ports string, keys Keys) Fixture { return Fixture{Ports: ports, Keys: keys, Status: liveIP} }
	p := providerAt(t, Linode, "", nil)
	for _, tc := range []struct {
		name     string
		old, svc Fixture
		says     string
	}{
		{"on", live("80 443", nil), live("443 80", Keys{proxy: "v2"}), "on for port 443, 80 of a live"},
		{"off", live("80", Keys{proxy: "v1"}), live("80", nil), proxy + ": this turns the PROXY protocol off for port 80 "},
		{"one port", live("80 443", nil), live("80 443", Keys{"port-443": `{"proxy-protocol":"v2"}`}), "on for port 443 of"},
		{"the command", live("80", nil), live("80", Keys{proxy: "v2"}), "lbshim verify -n team-a edge"},
		{"another version", live("80", Keys{proxy: "v1"}), live("80", Keys{proxy: "v2"}), ""},
		{"a new port", live("80", Keys{proxy: "v1"}), live("80 443", Keys{proxy: "v1"}), ""},
		{"no load balancer yet", Fixture{Ports: "80"}, Fixture{Ports: "80", Keys: Keys{proxy: "v2"}}, ""},
	} {
		got := p.CheckProxyChange(tc.old.Service(p), tc.svc.Service(p))
		if (len(got) == 0) != (tc.says == "") || !strings.Contains(fmt.Sprint(got), tc.says) {
			t.Errorf("%s: got %v, want %q", tc.name, got, tc.says)
		}
	}
}
