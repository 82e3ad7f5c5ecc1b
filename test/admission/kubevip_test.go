package admission

import (
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lbshim/lbshim/internal/testing/apiserver"
)

// The Services are in a namespace whose enforced rule allows only lbshim's pools, and the allocator's address is in none.
func TestKubeVIPsAllocatorIsNeverRefused(t *testing.T) {
	const (
		allocator = "system:serviceaccount:kube-system:kube-vip-cloud-controller"
		elsewhere = "system:serviceaccount:kube-vip:kube-vip-cloud-controller"
	)
	s := newSpace(t, "private", nil)
	for _, name := range []string{"up", "unlisted", "tenant", "down"} {
		svc := service(name, "", nil)
		svc.Spec.LoadBalancerClass = new("kube-vip.io/kube-vip-class")
		apiserver.Must(t, s.create(t, exemptUser, svc))
		// They would count as violations in another test.
		defer func() { apiserver.Must(t, s.as(tenant).Delete(t.Context(), name, metav1.DeleteOptions{})) }()
	}
	// The rights are those of the allocator's own manifest, and the write is its own: a whole update.
	for _, user := range []string{allocator, elsewhere} {
		apiserver.Must(t, s.Grant(t.Context(), user,
			rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"services"}, Verbs: []string{"list", "get", "watch", "update"}},
			rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"services/status"}, Verbs: []string{"*"}}))
	}
	allocate := func(user, name, address string, groups ...string) error {
		svc := s.get(t, name)
		svc.Labels = map[string]string{"implementation": "kube-vip"}
		svc.Annotations = annotations{"kube-vip.io/loadbalancerIPs": address, "kube-vip.io/serviceInterface": "eth1"}
		svc.Spec.LoadBalancerIP = address
		_, err := s.ClientAs(user, groups...).CoreV1().Services(s.name).Update(t.Context(), svc, metav1.UpdateOptions{})
		return err
	}
	apiserver.Eventually(t, func() error { return allocate(allocator, "up", "203.0.113.21") })
	apiserver.Eventually(t, func() error { return allocate(elsewhere, "unlisted", "203.0.113.22") })
	wantDenied(t, allocate(tenant, "tenant", "203.0.113.23", "system:masters"), "policy-ip-pool")
	apiserver.Must(t, s.patch(t, tenant, "up", annotate("example.com/note", "an edit after the allocation")))

	release.Stop()
	wantDenied(t, allocate(tenant, "tenant", "203.0.113.23", "system:masters"), "failed calling webhook")
	apiserver.Must(t, allocate(allocator, "down", "203.0.113.24"))
	apiserver.Must(t, s.patch(t, "system:serviceaccount:kube-system:kube-vip", "down", annotate("kube-vip.io/vipHost", "node-a")))
}
