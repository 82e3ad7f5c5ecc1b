package admission

import (
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/lbshim/lbshim/internal/provider"
	"github.com/lbshim/lbshim/internal/testing/apiserver"
)

func TestARollbackReturnsToTheVendorsKey(t *testing.T) {
	s := newSpace(t, "limited", nil)
	for _, with := range tools {
		for cloud, keys := range map[string]annotations{
			"hetzner":      {hzProxy: "true"},
			"":             {scw + "proxy-protocol-v2": "true"},
			"digitalocean": {doType: "REGIONAL", doProxy: "true"},
		} {
			a := s.app(with, cloud, "back")
			t.Run(a.name, func(t *testing.T) {
				t.Parallel()
				a.mustDeploy(t, manifest{Annotations: keys}, manifest{Annotations: annotations{proxyIntent: "true"}})
				warnings, err := a.rollBack(t, 1)
				apiserver.Must(t, err)
				got := a.get(t, a.name).Annotations
				for key, value := range keys {
					if got[key] != value || got[applied] != "" {
						t.Errorf("want %s as the user's, got %v", key, got)
					}
				}
				if with.name == helm3.name {
					wantWarning(t, warnings, "intent-setting-kept")
				} else if strings.Contains(warnings, "[intent-") {
					t.Errorf("the manifest was visible, yet: %s", warnings)
				}
			})
		}
	}
}

func TestAStatedKeyOutlastsClusterIP(t *testing.T) {
	s := newSpace(t, "free", nil)
	for _, with := range tools {
		a := s.app(with, "hetzner", "")
		t.Run(a.name, func(t *testing.T) {
			t.Parallel()
			key := annotations{hzProxy: "true"}
			a.mustDeploy(t, manifest{Annotations: key}, manifest{Annotations: annotations{proxyIntent: "true"}},
				manifest{Annotations: key, Type: corev1.ServiceTypeClusterIP}, manifest{Annotations: key})
			if got := a.get(t, a.name).Annotations; got[hzProxy] != "true" {
				t.Errorf("got %v", got)
			}
		})
	}
}

func TestATakeBackWarns(t *testing.T) {
	s := newSpace(t, "free", nil)
	for _, with := range tools {
		a := s.app(with, "hetzner", "")
		t.Run(a.name, func(t *testing.T) {
			t.Parallel()
			wantWarning(t, a.mustDeploy(t, manifest{Annotations: annotations{proxyIntent: "true"}}, manifest{}), "intent-taken-back")
			if got := a.get(t, a.name).Annotations; got[hzProxy] != "false" {
				t.Errorf("got %v", got)
			}
		})
	}
}

func TestDigitalOceanReturnsFromClusterIP(t *testing.T) {
	proxied := annotations{proxyIntent: "true"}
	for _, s := range []space{newSpace(t, "free", nil), newSpace(t, "limited", nil)} {
		for _, with := range []tool{clientSideApply, helm3} {
			a := s.app(with, "digitalocean", "")
			t.Run(s.name+"/"+a.name, func(t *testing.T) {
				t.Parallel()
				m := manifest{Annotations: proxied}
				a.mustDeploy(t, m, manifest{Annotations: proxied, Type: corev1.ServiceTypeClusterIP}, m)
				if got := a.behaviour(t).proxy; got != provider.ProxyV1 {
					t.Errorf("PROXY is %q", got)
				}
			})
		}
	}
}

func TestALeftoverIDIsNoAdoption(t *testing.T) {
	s := newSpace(t, "limited", nil)
	for _, with := range []tool{clientSideApply, helm3} {
		a := s.app(with, "digitalocean", "")
		wantWarning(t, a.mustDeploy(t, manifest{}, manifest{Type: corev1.ServiceTypeClusterIP}, manifest{}), "leftover-removed")
	}
}

func TestATranslationFollowsThePorts(t *testing.T) {
	s := newSpace(t, "free", nil)
	grown := service("grown", "linode", annotations{proxyIntent: "v2"})
	s.kubectl(t, grown, "apply")
	grown.Spec.Ports = append(grown.Spec.Ports, corev1.ServicePort{Name: "dns", Port: 53, Protocol: corev1.ProtocolUDP})
	s.kubectl(t, grown, "apply")
	grown.Name = "fresh"
	s.kubectl(t, grown, "apply")
	if got, want := written(t, s.get(t, "grown")), written(t, s.get(t, "fresh")); got != want {
		t.Errorf("got %s, but a create gives %s", got, want)
	}
}

func TestAPooledServiceMovesBetweenSingleAndDualStack(t *testing.T) {
	s := newSpace(t, "limited", nil)
	for _, with := range tools[:3] {
		t.Run(with.name, func(t *testing.T) {
			svc := service(with.name, "metallb", annotations{"lbshim.io/ip-pool": "dual"})
			// moveTo also gives the Service what it asks for, as MetalLB would.
			moveTo := func(policy corev1.IPFamilyPolicy, verb ...string) []string {
				t.Helper()
				svc.Spec.IPFamilyPolicy = &policy
				s.kubectl(t, svc, verb...)
				addresses := strings.Split(s.get(t, svc.Name).Annotations["metallb.io/loadBalancerIPs"], ",")
				status := `{"status":{"loadBalancer":{"ingress":[{"ip":"` + strings.Join(addresses, `"},{"ip":"`) + `"}]}}}`
				apiserver.Must(t, s.patch(t, controller, svc.Name, status, "status"))
				return addresses
			}
			create := with.kubectl
			if with.name == "replace" {
				create = []string{"create"}
			}
			single := moveTo(corev1.IPFamilyPolicySingleStack, create...)
			dual := moveTo(corev1.IPFamilyPolicyRequireDualStack, with.kubectl...)
			if len(single) != 1 || len(dual) != 2 || dual[0] != single[0] || !strings.HasPrefix(dual[1], "2001:db8::") {
				t.Fatalf("went from %v to %v", single, dual)
			}
			if again := moveTo(corev1.IPFamilyPolicySingleStack, with.kubectl...); !slices.Equal(again, single) {
				t.Errorf("went from %v back to %v", dual, again)
			}
		})
	}
}
