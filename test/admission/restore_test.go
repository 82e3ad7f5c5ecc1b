package admission

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lbshim/lbshim/internal/testing/apiserver"
)

// restore creates what kubectl get printed in another namespace, once the original has gone, and returns the warnings.
func (s space) restore(t *testing.T, from space, name, verb string) string {
	t.Helper()
	export, err := from.Kubectl(t.Context(), "", "get", "service", name, "--namespace", from.name, "--output=yaml")
	apiserver.Must(t, err)
	apiserver.Must(t, from.as(tenant).Delete(t.Context(), name, metav1.DeleteOptions{}))
	out, err := s.Kubectl(t.Context(), strings.ReplaceAll(export.Stdout, "namespace: "+from.name, "namespace: "+s.name), verb, "--validate=false", "--filename", "-")
	apiserver.Must(t, err)
	return out.Stderr
}

func TestARestoreGetsNoNewProxyDefault(t *testing.T) {
	before, after := newSpace(t, "free", nil), newSpace(t, "defaults", nil)
	for _, verb := range []string{"create", "apply"} {
		before.kubectl(t, service(verb, "hetzner", nil), verb)
		wantWarning(t, after.restore(t, before, verb, verb), "default-skipped")
		if got := after.get(t, verb).Annotations; got[hzProxy] != "" {
			t.Errorf("kubectl %s of an export: got %v", verb, got)
		}
	}
	wantWarning(t, after.kubectl(t, service("new", "hetzner", nil), "create").Stderr, "default-proxy-protocol")
}

func TestARestoreKeepsItsRecord(t *testing.T) {
	free, defaults := newSpace(t, "free", nil), newSpace(t, "defaults", nil)
	withID, defaulted := free.app(clientSideApply, "digitalocean", ""), defaults.app(clientSideApply, "hetzner", "")
	withID.mustDeploy(t, manifest{Annotations: annotations{proxyIntent: "true"}})
	defaulted.mustDeploy(t, manifest{})
	for _, a := range []*app{withID, defaulted} {
		want := written(t, a.get(t, a.name))
		free.restore(t, a.space, a.name, "create")
		if got := written(t, free.get(t, a.name)); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestATakenAddressRenumbersNobodyElse(t *testing.T) {
	before, after := newSpace(t, "free", nil), newSpace(t, "free", nil)
	var exports []*corev1.Service
	for _, name := range []string{"first", "second", "third"} {
		apiserver.Must(t, before.create(t, tenant, service(name, "vcd", annotations{"lbshim.io/ip-pool": "public"})))
		exports = append(exports, before.get(t, name))
	}
	// The first keeps its address, so that its copy finds it taken.
	for _, export := range exports[1:] {
		apiserver.Must(t, before.as(tenant).Delete(t.Context(), export.Name, metav1.DeleteOptions{}))
		apiserver.Eventually(t, func() error {
			_, err := before.Client.CoordinationV1().Leases(apiserver.ReleaseNamespace).Get(t.Context(), "lbshim-ip-"+export.Spec.LoadBalancerIP, metav1.GetOptions{})
			if !apierrors.IsNotFound(err) {
				return fmt.Errorf("the claim is not freed: %w", err)
			}
			return nil
		})
	}
	for i, export := range exports {
		copied := service(export.Name, "vcd", export.Annotations)
		copied.Spec.LoadBalancerIP = export.Spec.LoadBalancerIP
		apiserver.Must(t, after.create(t, tenant, copied))
		if got := after.get(t, export.Name).Spec.LoadBalancerIP; (got == export.Spec.LoadBalancerIP) != (i > 0) {
			t.Errorf("%s went from %s to %s", export.Name, export.Spec.LoadBalancerIP, got)
		}
	}
}
