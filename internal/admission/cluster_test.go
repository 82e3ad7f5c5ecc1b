package admission

import (
	"maps"
	"net/netip"
	"slices"
	"strings"
	"testing"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/lbshim/lbshim/internal/config"
	"github.com/lbshim/lbshim/internal/finding"
	"github.com/lbshim/lbshim/internal/intent"
	"github.com/lbshim/lbshim/internal/testing/fixture"
)

const (
	proxy    = "lbshim.io/proxy-protocol"
	l4       = "lbshim.io/l4-mode"
	clientIP = "lbshim.io/preserve-client-ip"
	ipPool   = "lbshim.io/ip-pool"

	hzProxy    = "load-balancer.hetzner.cloud/uses-proxyprotocol"
	hzProtocol = "load-balancer.hetzner.cloud/protocol"
	scwV1      = "service.beta.kubernetes.io/scw-loadbalancer-proxy-protocol-v1"
	scwV2      = "service.beta.kubernetes.io/scw-loadbalancer-proxy-protocol-v2"
	scwPrivate = "service.beta.kubernetes.io/scw-loadbalancer-private"
	scwID      = "service.beta.kubernetes.io/scw-loadbalancer-id"
	doType     = "service.beta.kubernetes.io/do-loadbalancer-type"
	mlbPool    = "metallb.io/address-pool"
	mlbIPs     = "metallb.io/loadBalancerIPs"

	controller = "system:cloud-controller-manager"
	// gone, as a value in an edit, removes the setting.
	gone = "<gone>"
)

// settings are annotations and the two fields that lbshim writes.
type settings = map[string]string

func parseConfig(t testing.TB, text string) *config.Config {
	t.Helper()
	cfg, err := config.Parse([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return cfg
}

func newService(with settings) *corev1.Service {
	svc := fixture.New(fixture.Named("shop", "web"), fixture.Ports(
		corev1.ServicePort{Name: "a", Port: 80, NodePort: 30080, Protocol: corev1.ProtocolTCP},
		corev1.ServicePort{Name: "b", Port: 8080, NodePort: 30081, Protocol: corev1.ProtocolTCP},
	))
	svc.Spec.ExternalTrafficPolicy = corev1.ServiceExternalTrafficPolicyCluster
	return edited(svc, with)
}

func edited(svc *corev1.Service, edit settings) *corev1.Service {
	svc = svc.DeepCopy()
	for key, value := range edit {
		if value == gone {
			unset(key).Apply(svc)
		} else {
			set(key, value).Apply(svc)
		}
	}
	return svc
}

// cluster admits the writes of one Service as an API server with both webhooks would.
type cluster struct {
	cfg    *config.Config
	user   string
	stored *corev1.Service
}

func (c *cluster) request(svc *corev1.Service) Request {
	return Request{Service: svc, Old: c.stored, Selection: c.cfg.Providers().Select(svc, ""), Now: today,
		User: authenticationv1.UserInfo{Username: c.user}}
}

// mutate gives a pool's first address, unless the Service prefers its own.
func (c *cluster) mutate(t testing.TB, svc *corev1.Service) Mutation {
	t.Helper()
	mutation := Mutate(c.cfg, c.request(svc))
	if mutation.Pool == nil {
		return mutation
	}
	addresses := mutation.Preferred
	if len(addresses) == 0 {
		addresses = []netip.Addr{mutation.Pool.Range().Firsts()[0]}
	}
	mutation, err := mutation.Assign(addresses...)
	if err != nil {
		t.Fatal(err)
	}
	return mutation
}

// write stores the Service, with a live load balancer, unless it is denied.
func (c *cluster) write(t testing.TB, svc *corev1.Service) Verdict {
	t.Helper()
	mutation := c.mutate(t, svc)
	verdict := Validate(c.cfg, c.request(mutation.Service))
	verdict.Warnings = append(verdict.Warnings, mutation.Warnings...)
	if !verdict.Denied() {
		c.store(mutation.Service)
	}
	return verdict
}

func (c *cluster) store(svc *corev1.Service) {
	ip := "203.0.113.1"
	if p := c.request(svc).Selection.Provider; p != nil && len(p.Read(svc).Addresses) > 0 {
		ip = p.Read(svc).Addresses[0].String()
	}
	c.stored = svc.DeepCopy()
	c.stored.Status.LoadBalancer.Ingress = []corev1.LoadBalancerIngress{{IP: ip}}
}

// step is one write, and what should come of it.
type step struct {
	// Exactly one of these is set. A replace with nothing stored is the create. Unseen skips admission.
	replace, patch, unseen settings
	user                   string
	// config replaces the story's from this step on.
	config string
	shape  func(*corev1.Service)

	// want holds every stored setting but the lbshim.io ones. Nil is no check.
	want settings
	// denied and warned are the codes, in order, with spaces between them.
	denied, warned string
}

type story struct {
	config string
	steps  []step
}

func tell(t *testing.T, stories map[string]story) {
	for name, story := range stories {
		t.Run(name, func(t *testing.T) {
			c := &cluster{cfg: parseConfig(t, story.config)}
			for i, step := range story.steps {
				c.user = step.user
				if step.config != "" {
					c.cfg = parseConfig(t, step.config)
				}
				verdict := c.take(t, step)
				if got := codes(verdict.Denials); got != step.denied {
					t.Fatalf("step %d: denied for %v, want %q", i, verdict.Denials, step.denied)
				}
				// Most stories turn PROXY on and off, or change the type, in passing.
				verdict.Warnings = slices.DeleteFunc(verdict.Warnings, func(f finding.Finding) bool {
					return (f.Code == proxyChange || f.Code == codeTypeChange) && !strings.Contains(step.warned, string(f.Code))
				})
				if got := codes(verdict.Warnings); got != step.warned && step.warned != "*" {
					t.Errorf("step %d: warned of %v, want %q", i, verdict.Warnings, step.warned)
				}
				if step.want != nil && !maps.Equal(vendorSettings(c.stored), step.want) {
					t.Fatalf("step %d: stored %v, want %v", i, vendorSettings(c.stored), step.want)
				}
			}
		})
	}
}

func (c *cluster) take(t *testing.T, step step) Verdict {
	svc := newService(step.replace)
	if step.patch != nil {
		svc = edited(c.stored, step.patch)
	} else if step.unseen != nil {
		svc = newService(step.unseen)
	}
	if step.shape != nil {
		step.shape(svc)
	}
	if step.unseen != nil {
		c.store(svc)
		return Verdict{}
	}
	return c.write(t, svc)
}

func vendorSettings(svc *corev1.Service) settings {
	found := settings{}
	for key, value := range Changes(newService(nil), svc).Set {
		if !intent.IsOurs(key) && key != corev1.LastAppliedConfigAnnotation {
			found[key] = value
		}
	}
	return found
}

func codes(findings []finding.Finding) string {
	var list []string
	for _, f := range findings {
		list = append(list, string(f.Code))
	}
	slices.Sort(list)
	return strings.Join(slices.Compact(list), " ")
}
