package apiserver

import (
	"strings"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestServer(t *testing.T) {
	s := New(t, Options{})
	ctx := t.Context()
	namespace := s.Namespace(t, "harness", nil)

	t.Run("a user has only the rights granted", func(t *testing.T) {
		list := func() error {
			_, err := s.ClientAs("tenant").CoreV1().Services(namespace).List(ctx, metav1.ListOptions{})
			return err
		}
		if err := list(); !apierrors.IsForbidden(err) {
			t.Fatalf("before the grant: got %v, want Forbidden", err)
		}
		Must(t, s.Grant(ctx, "tenant", rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"services"}, Verbs: []string{"list"}}))
		Eventually(t, list)
	})

	t.Run("data survives a restart", func(t *testing.T) {
		Must(t, s.Restart(ctx, Options{}))
		out, err := s.Kubectl(ctx, "", "get", "namespaces")
		Must(t, err)
		if !strings.Contains(out.Stdout, namespace) {
			t.Errorf("%s is missing from:\n%s", namespace, out.Stdout)
		}
	})
}
