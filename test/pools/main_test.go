// Package pools tests address pools through a real API server, the chart and two real replicas.
package pools

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/lbshim/lbshim/internal/ipam"
	"github.com/lbshim/lbshim/internal/testing/apiserver"
	"github.com/lbshim/lbshim/internal/testing/fixture"
)

// usualValues allow the longest timeout, so that a burst of creates does not test the machine's speed.
const usualValues = "webhook: {timeoutSeconds: 30}" + usualConfig

// Each test has a pool of its own. The grace period is the default, which no test waits out.
const usualConfig = `
config:
  provider: vcd
  classes: {example.com/metallb: metallb, example.com/hetzner: hetzner}
  policy:
    mode: audit
    exempt: {namespaces: [exempt-*], users: [platform]}
    gatewayControllerNamespaces: [gateways]
    exceptions: [{services: [one-over/excepted], rules: [one], until: "2999-01-01", reason: a test}]
    rules:
      - {name: tenants, namespaces: [tenant-*], mode: enforce, defaults: {ipPool: tenants}, allow: {ipPool: [tenants]}}
      - {name: strict, namespaces: [strict-*], mode: enforce}
      - {name: ten, namespaces: [ten-*], mode: enforce, quota: {shared: 10, tight: 10}, message: Ask the platform team}
      - {name: one, namespaces: [one-*], mode: enforce, quota: {shared: 1}}
      - {name: warned, namespaces: [warned], mode: warn, quota: {shared: 0}}
      - {name: audited, namespaces: [audited], quota: {shared: 0}}
      - {name: softened, namespaces: [softened], mode: enforce, quota: {shared: 0}, findings: {policy-quota: warn}}
  pools:
    - {name: shared, addresses: [10.9.0.0/24], reserved: {one-reserved/web: 10.9.0.0, outage/web: 10.9.0.1, elsewhere/web: 10.9.0.2}}
    - {name: tight, addresses: [10.9.1.0/28]}
    - {name: huge, addresses: [11.0.0.0/8, "2001:db8::/64"]}
    - {name: fifty, addresses: [198.51.100.0/26], exclude: [198.51.100.0-198.51.100.13]}
    - {name: killed, addresses: [203.0.113.0/24]}
    - {name: tenants, addresses: [192.0.2.10-192.0.2.19]}
    - {name: kept, addresses: [192.0.2.20-192.0.2.29]}
    - {name: copied, addresses: [192.0.2.30-192.0.2.39]}
    - {name: dry, addresses: [192.0.2.40]}
    - {name: retried, addresses: [192.0.2.50-192.0.2.51]}
    - {name: named, addresses: [192.0.2.60-192.0.2.69]}
    - {name: single, addresses: [192.0.2.70]}
    - {name: reinvoked, addresses: [192.0.2.80-192.0.2.89]}
    - {name: rebuilt, addresses: [192.0.2.90-192.0.2.99]}
    - {name: small, addresses: [192.0.2.100-192.0.2.103]}
    - {name: reapplied, addresses: [192.0.2.110-192.0.2.129]}
    - {name: restored, addresses: [192.0.2.130-192.0.2.139]}
    - {name: v6, addresses: ["2001:db8:1::/64"]}
`

var (
	shared    apiserver.Shared
	installed struct {
		release *apiserver.Release
		values  string
	}
)

func TestMain(m *testing.M) { os.Exit(shared.Run(m)) }

// tenant is a user of one namespace.
type tenant struct {
	*testing.T
	server    *apiserver.Server
	namespace string
	services  corev1client.ServiceInterface
}

func newTenant(t *testing.T, namespacePrefix string) tenant {
	server := shared.Server(t)
	namespace := server.Namespace(t, namespacePrefix, nil)
	u := tenant{t, server, namespace, server.Client.CoreV1().Services(namespace)}
	u.install(usualValues)
	return u
}

func (u tenant) install(values string) {
	var err error
	switch {
	case installed.release == nil:
		installed.release, err = u.server.Install(context.WithoutCancel(u.Context()), values)
	case installed.values != values:
		err = installed.release.Upgrade(u.Context(), values)
	}
	apiserver.Must(u, err)
	installed.values = values
}

// service takes a name that ends in a dash as a generateName, and leaves out an empty pool.
func service(name, pool string) *corev1.Service {
	svc := fixture.New(fixture.Named("", name), fixture.Ports(corev1.ServicePort{Name: "web", Port: 80}))
	if strings.HasSuffix(name, "-") {
		svc.Name, svc.GenerateName = "", name
	}
	if pool != "" {
		svc.Annotations = map[string]string{"lbshim.io/ip-pool": pool}
	}
	return svc
}

func naming(address string, svc *corev1.Service) *corev1.Service {
	svc.Spec.LoadBalancerIP = address
	return svc
}

func (u tenant) create(svc *corev1.Service) *corev1.Service {
	u.Helper()
	created, err := u.services.Create(u.Context(), svc, metav1.CreateOptions{})
	apiserver.Must(u, err)
	return created
}

func (u tenant) get(name string) *corev1.Service {
	u.Helper()
	svc, err := u.services.Get(u.Context(), name, metav1.GetOptions{})
	apiserver.Must(u, err)
	return svc
}

func (u tenant) remove(name string) {
	u.Helper()
	apiserver.Must(u, u.services.Delete(u.Context(), name, metav1.DeleteOptions{}))
}

func (u tenant) kubectl(stdin string, args ...string) string {
	u.Helper()
	out, err := u.server.Kubectl(u.Context(), stdin, append(args, "--namespace", u.namespace)...)
	apiserver.Must(u, err)
	return out.Stdout
}

func (u tenant) expectDenied(svc *corev1.Service, want string) {
	u.Helper()
	if _, err := u.services.Create(u.Context(), svc, metav1.CreateOptions{}); err == nil || !strings.Contains(err.Error(), want) {
		u.Fatalf("creating %s%s gave %v, want %q", svc.Name, svc.GenerateName, err, want)
	}
}

func (u tenant) expectAddress(svc *corev1.Service, want string) {
	u.Helper()
	if svc.Spec.LoadBalancerIP != want {
		u.Fatalf("%s has address %q, want %q", svc.Name, svc.Spec.LoadBalancerIP, want)
	}
}

// claims returns those made for this namespace.
func (u tenant) claims() []ipam.Claim {
	claims, err := ipam.NewStore(u.server.Client, apiserver.ReleaseNamespace).List(u.Context())
	apiserver.Must(u, err)
	return slices.DeleteFunc(claims, func(c ipam.Claim) bool { return c.Namespace != u.namespace })
}

// inStep checks that the namespace's Services have different addresses, each with its bound claim, and that there is no other claim.
func (u tenant) inStep() error {
	services, err := u.services.List(u.Context(), metav1.ListOptions{})
	if err != nil {
		return err
	}
	claims := u.claims()
	for _, svc := range services.Items {
		if !slices.ContainsFunc(claims, func(c ipam.Claim) bool {
			return c.State == ipam.Bound && c.UID == svc.UID && c.Address.String() == svc.Spec.LoadBalancerIP
		}) {
			return fmt.Errorf("%s has no claim on its address %q", svc.Name, svc.Spec.LoadBalancerIP)
		}
	}
	if len(claims) != len(services.Items) {
		return fmt.Errorf("%d claims for %d Services", len(claims), len(services.Items))
	}
	return nil
}

func (u tenant) expectInStep() {
	u.Helper()
	apiserver.Must(u, u.inStep())
}

func (u tenant) awaitMetrics(lines ...string) {
	u.Helper()
	apiserver.Eventually(u, func() error {
		var all string
		for _, replica := range installed.release.Replicas() {
			metrics, err := replica.Patcher.Get(u.Context(), "/metrics")
			if err != nil {
				return err
			}
			all += metrics
		}
		for _, line := range lines {
			if count := strings.Count(all, line+"\n"); count != 1 {
				return fmt.Errorf("%d replicas report %s", count, line)
			}
		}
		return nil
	})
}
