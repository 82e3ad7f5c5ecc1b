package provider

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func mustSet(t *testing.T, settings Settings) *Set {
	t.Helper()
	set, err := NewSet(settings)
	if err != nil {
		t.Fatal(err)
	}
	return set
}

func TestBadSettingsNameTheField(t *testing.T) {
	for want, settings := range map[string]Settings{
		`provider: unknown provider "hetzer"; use one of`: {Default: "hetzer"},
		`classes[a]: unknown provider "auto"`:             {Classes: map[string]Name{"a": Auto}},
		`providerVersion: "latest" is not`:                {Version: "latest"},
		`providerVersion: "1" is not`:                     {Version: "1"},
		`providerVersion: "1.2.3.4" is not`:               {Version: "1.2.3.4"},
		`customProviders: the name "vcd" is taken`:        {Custom: []Custom{{Name: VCD}}},
	} {
		if _, err := NewSet(settings); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestVersionsCompareByNumber(t *testing.T) {
	for version, want := range map[string]bool{"": true, "v0.14.9": true, "0.14.10": true, "v0.15": true, "1.0.0-rc.1+a": true, "v0.14.8": false, "0.9.20": false} {
		if got := providerAt(t, MetalLB, version, nil).atLeast("v0.14.9"); got != want {
			t.Errorf("%q: got %t", version, got)
		}
	}
}

func TestVersionBelongsToTheMainProvider(t *testing.T) {
	for _, name := range []Name{Auto, DigitalOcean} {
		set := mustSet(t, Settings{Default: name, Version: "v0.1.55", Classes: map[string]Name{"metal": MetalLB}})
		cloud, _ := set.Get(DigitalOcean)
		metal, _ := set.Get(MetalLB)
		if cloud.atLeast("v0.1.61") || !metal.atLeast(mlbRenamed) {
			t.Errorf("under %s the versions are %q and %q", name, cloud.version, metal.version)
		}
	}
}

func TestDetectReadsTheProviderID(t *testing.T) {
	set := mustSet(t, Settings{})
	for id, want := range map[string]Name{
		"hcloud://1": Hetzner, "hrobot://1": Hetzner, "scaleway://instance/fr-par-1/a": Scaleway, "digitalocean://1": DigitalOcean,
		"vmware-cloud-director://urn": VCD, "": "", "kind://docker/a": "",
	} {
		if got, ok := set.Detect(id); got != want || ok != (want != "") {
			t.Errorf("%q: got %q, %t", id, got, ok)
		}
	}
}

func TestSelect(t *testing.T) {
	for _, tc := range []struct {
		name            string
		named, detected Name
		class, want     string
	}{
		{"the config beats the nodes", MetalLB, Hetzner, "", "metallb guessed=false unmapped=false"},
		{"auto guesses from the nodes", Auto, Hetzner, "", "hetzner guessed=true unmapped=false"},
		{"auto may know nothing", Auto, "", "", " guessed=false unmapped=false"},
		{"a mapped class beats both", Hetzner, Hetzner, "metal", "metallb guessed=false unmapped=false"},
		{"an unmapped class has no provider", Hetzner, Hetzner, "other", " guessed=false unmapped=true"},
		{"a well-known class is named", Hetzner, "", "ako.vmware.com/avi-lb", "avi guessed=false unmapped=true"},
	} {
		svc := &corev1.Service{}
		if tc.class != "" {
			svc.Spec.LoadBalancerClass = &tc.class
		}
		sel := mustSet(t, Settings{Default: tc.named, Classes: map[string]Name{"metal": MetalLB}}).Select(svc, tc.detected)
		var name Name
		if sel.Provider != nil {
			name = sel.Provider.Name()
		}
		if got := fmt.Sprintf("%s guessed=%t unmapped=%t", name, sel.Guessed, sel.UnmappedClass); got != tc.want {
			t.Errorf("%s: got %q", tc.name, got)
		}
	}
}

func TestOnlyMetalLBsOwnWriteMarksAService(t *testing.T) {
	p := providerAt(t, MetalLB, "", nil)
	for name, want := range map[string]Name{mlbAllocated.current: MetalLB, mlbAllocated.old: MetalLB, mlbPool.current: ""} {
		if got, _ := OtherImplementation(Fixture{Keys: Keys{name: "a"}}.Service(p)); got != want || p.WritesBack(name) != (want != "") {
			t.Errorf("%s: got %q", name, got)
		}
	}
}

func TestSpellings(t *testing.T) {
	for _, tc := range []struct {
		provider Name
		intent   Intent
		svc      Fixture
		want     []string
	}{
		{Scaleway, IntentProxyProtocol, Fixture{Keys: Keys{scwProxyV1: "false", scwSendProxy: "", scwHTTP: "*"}}, []string{scwProxyV1, scwSendProxy}},
		{Scaleway, IntentIPPool, Fixture{Keys: Keys{scwIPs: "a"}, IP: liveIP}, []string{scwIPs, FieldLoadBalancerIP}},
		{Hetzner, IntentIPPool, Fixture{IP: liveIP}, nil},
		{MetalLB, IntentIPPool, Fixture{Keys: Keys{mlbPool.old: ""}}, []string{mlbPool.old}},
		{MetalLB, IntentClientIP, Fixture{Local: true}, []string{FieldTrafficPolicy}},
		{MetalLB, IntentClientIP, Fixture{}, nil},
		{DigitalOcean, IntentL4, Fixture{Keys: Keys{doCertificateName: "c"}}, []string{doCertificateName}},
		// Charts set appProtocol for other reasons, and a default of L4 is there to overrule it.
		{VCD, IntentL4, Fixture{Ports: "80@http"}, nil},
	} {
		p := providerAt(t, tc.provider, "", nil)
		if got := p.KeysFor(Stored(tc.svc.Service(p)), tc.intent); !slices.Equal(got, tc.want) {
			t.Errorf("%s %s: got %v, want %v", tc.provider, tc.intent, got, tc.want)
		}
	}
}

func TestUndoLeavesWhatSomeoneChanged(t *testing.T) {
	p := providerAt(t, MetalLB, "", nil)
	svc := Fixture{Keys: Keys{mlbPool.current: "theirs", mlbSharing.current: "ours"}}.Service(p)
	edit := p.Undo(svc, map[string]string{mlbPool.current: "ours", mlbSharing.current: "ours", mlbAddresses.current: ""})
	if got := describeEdit(p, edit); got != "-allow-shared-ip" {
		t.Errorf("got %q", got)
	}
}

func TestAVendorsOwnClassSelectsIt(t *testing.T) {
	for _, p := range managedProviders(t) {
		for _, class := range p.vendor.classes {
			svc := &corev1.Service{Spec: corev1.ServiceSpec{LoadBalancerClass: &class}}
			if sel := mustSet(t, Settings{Default: VCD}).Select(svc, ""); sel.UnmappedClass || sel.Provider.Name() != p.Name() {
				t.Errorf("%s: got %+v", class, sel)
			}
			if sel := mustSet(t, Settings{Classes: map[string]Name{class: VCD}}).Select(svc, ""); sel.Provider.Name() != VCD {
				t.Errorf("%s: the config's entry lost to %s", class, sel.Provider.Name())
			}
		}
	}
}
