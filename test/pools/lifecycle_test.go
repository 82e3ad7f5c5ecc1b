package pools

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lbshim/lbshim/internal/ipam"
	"github.com/lbshim/lbshim/internal/testing/apiserver"
)

func manifest(name, pool string, targetPort any) string {
	return fmt.Sprintf(`{"apiVersion": "v1", "kind": "Service", "metadata": {"name": %q, "annotations": {"lbshim.io/ip-pool": %q}},
"spec": {"type": "LoadBalancer", "ports": [{"name": "web", "port": 80, "targetPort": %v }]}}`, name, pool, targetPort)
}

func TestAServiceKeepsItsAddressThroughApplyAndReplace(t *testing.T) {
	u := newTenant(t, "kept")
	u.kubectl(manifest("kept", "kept", 80), "apply", "--filename=-")
	address := u.get("kept").Spec.LoadBalancerIP
	for i, command := range []string{"apply", "replace", "apply --server-side --force-conflicts"} {
		u.kubectl(manifest("kept", "kept", 81+i), append(strings.Fields(command), "--filename=-")...)
		u.expectAddress(u.get("kept"), address)
		u.expectInStep()
	}
}

func TestAServiceKeepsItsAddressThroughAHelmUpgradeAndRollback(t *testing.T) {
	u := newTenant(t, "helm")
	chart := t.TempDir()
	apiserver.Must(t, os.Mkdir(filepath.Join(chart, "templates"), 0o700))
	apiserver.Must(t, os.WriteFile(filepath.Join(chart, "Chart.yaml"), []byte("{apiVersion: v2, name: app, version: 1.0.0}"), 0o600))
	apiserver.Must(t, os.WriteFile(filepath.Join(chart, "templates", "service.yaml"), []byte(manifest("app", "kept", "{{ .Values.port }}")), 0o600))
	helm := func(args ...string) {
		_, err := u.server.Helm(t.Context(), "", append(args, "--namespace", u.namespace)...)
		apiserver.Must(t, err)
		u.expectInStep()
	}
	helm("install", "app", chart, "--set=port=80")
	address := u.get("app").Spec.LoadBalancerIP
	helm("upgrade", "app", chart, "--set=port=81")
	u.expectAddress(u.get("app"), address)
	helm("rollback", "app")
	u.expectAddress(u.get("app"), address)
}

func TestAnAddressReturnsOnlyWhenItsServiceIsReallyGone(t *testing.T) {
	u := newTenant(t, "single")
	// With one address in the pool, each round would fail if the last had leaked it.
	for range 10 {
		u.expectAddress(u.create(service("recreated", "single")), "192.0.2.70")
		u.remove("recreated")
	}
	svc := service("recreated", "single")
	svc.Finalizers = []string{"service.kubernetes.io/load-balancer-cleanup"}
	u.create(svc)
	u.remove("recreated")
	u.expectDenied(service("waiting", "single"), "[pool-full]")
	u.expectInStep()

	u.kubectl("", "patch", "service", "recreated", "--type=merge", `--patch={"metadata": {"finalizers": null}}`)
	apiserver.Eventually(t, func() error {
		_, err := u.services.Create(t.Context(), service("waiting", "single"), metav1.CreateOptions{})
		return err
	})
	u.expectInStep()
}

func TestALostClaimIsRebuilt(t *testing.T) {
	u := newTenant(t, "rebuilt")
	u.create(service("lost", "rebuilt"))
	apiserver.Must(t, ipam.NewStore(u.server.Client, apiserver.ReleaseNamespace).Delete(t.Context(), u.claims()[0]))
	apiserver.Eventually(t, u.inStep)
}

func TestAPoolCanBeLaidOverLiveServicesAndTakenAwayAgain(t *testing.T) {
	u := newTenant(t, "overlay")
	u.create(naming("192.0.2.200", service("requests", "")))
	u.create(service("holds", ""))
	u.kubectl("", "patch", "service", "holds", "--subresource=status", "--type=merge", `--patch={"status": {"loadBalancer": {"ingress": [{"ip": "192.0.2.201"}]}}}`)

	u.install(usualValues + `    - {name: shrunk, addresses: [192.0.2.200-192.0.2.203]}
    - {name: removed, addresses: [192.0.2.210]}`)
	u.expectAddress(u.create(service("shrunk", "shrunk")), "192.0.2.202")
	u.expectAddress(u.create(service("removed", "removed")), "192.0.2.210")
	u.kubectl("", "annotate", "service", "holds", "lbshim.io/ip-pool=shrunk")
	u.expectAddress(u.get("holds"), "192.0.2.201")
	apiserver.Eventually(t, u.inStep)

	u.install(usualValues + `    - {name: shrunk, addresses: [192.0.2.203]}`)
	for name, address := range map[string]string{"shrunk": "192.0.2.202", "removed": "192.0.2.210"} {
		u.kubectl(manifest(name, name, 81), "replace", "--filename=-")
		u.expectAddress(u.get(name), address)
	}
	u.awaitMetrics(`lbshim_pool_addresses{pool="shrunk",state="free"} 1`)
	u.expectInStep()
	u.remove("removed")
	apiserver.Eventually(t, u.inStep)
}

func TestNoAddressIsNamedUnseenDuringAnOutage(t *testing.T) {
	u := newTenant(t, "outage")
	u.create(service("live", "rebuilt"))
	installed.release.Stop()
	installed.values = ""
	u.expectDenied(naming("192.0.2.99", service("named", "")), "failed calling webhook")
	u.expectDenied(service("pooled", "rebuilt"), "failed calling webhook")
	u.remove("live")
}

func TestAServiceThatBecameClusterIPFreesItsAddressWhenDeleted(t *testing.T) {
	u := newTenant(t, "former")
	svc := service("former", "kept")
	svc.Spec.LoadBalancerClass = new("example.com/metallb")
	u.create(svc)
	u.kubectl("", "patch", "service", "former", "--type=merge", `--patch={"spec": {"type": "ClusterIP"}}`)
	u.remove("former")
	// Well inside the grace period, after which it would return anyway.
	soon, cancel := context.WithTimeout(t.Context(), ipam.DefaultGracePeriod/2)
	defer cancel()
	apiserver.Must(t, apiserver.Poll(soon, u.inStep))
}
