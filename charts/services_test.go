package charts

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	typedv1 "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/lbshim/lbshim/internal/policy"
)

const finalizer = `{"metadata": {"finalizers": ["example.com/wait"]}}`

func annotation(key, value string) string {
	return fmt.Sprintf(`{"metadata": {"annotations": {%q: %q}}}`, key, value)
}

func manyAnnotations(count int) string {
	pairs := make([]string, count)
	for i := range pairs {
		pairs[i] = fmt.Sprintf(`"example.com/key-%d": ""`, i)
	}
	return `{"metadata": {"annotations": {` + strings.Join(pairs, ", ") + `}}}`
}

// lb merges patches into one that also makes a Service a LoadBalancer.
func lb(patches ...string) string {
	merged := []byte(loadBalancer)
	for _, patch := range patches {
		var err error
		if merged, err = jsonpatch.MergePatch(merged, []byte(patch)); err != nil {
			panic(err)
		}
	}
	return string(merged)
}

// service is a ClusterIP Service with the patch, if any, laid over it.
func service(t *testing.T, patch string) *corev1.Service {
	t.Helper()
	svc := &corev1.Service{ObjectMeta: metav1.ObjectMeta{GenerateName: "web-"}, Spec: corev1.ServiceSpec{Ports: []corev1.ServicePort{{Port: 80}}}}
	if patch != "" {
		must(t, json.Unmarshal([]byte(patch), svc))
	}
	return svc
}

func store(t *testing.T, services typedv1.ServiceInterface, patch string) (name string) {
	t.Helper()
	svc, err := services.Create(t.Context(), service(t, patch), metav1.CreateOptions{})
	must(t, err)
	return svc.Name
}

// action stores what it needs as the admin, and returns a dry run that the user can repeat.
type action func(t *testing.T, admin, user typedv1.ServiceInterface) func() error

func create(patch string) action {
	return func(t *testing.T, _, user typedv1.ServiceInterface) func() error {
		return func() error {
			_, err := user.Create(t.Context(), service(t, patch), metav1.CreateOptions{DryRun: dryRun})
			return err
		}
	}
}

func update(stored, patch string, subresource ...string) action {
	return func(t *testing.T, admin, user typedv1.ServiceInterface) func() error {
		return dryPatch(t, user, store(t, admin, stored), patch, subresource...)
	}
}

func writeStatus(stored, patch string) action { return update(stored, patch, "status") }

// storeStatus is the one action that is no dry run.
func storeStatus(stored string) action {
	return func(t *testing.T, admin, user typedv1.ServiceInterface) func() error {
		name := store(t, admin, stored)
		return func() error {
			_, err := user.Patch(t.Context(), name, types.MergePatchType, []byte(setStatus), metav1.PatchOptions{}, "status")
			return err
		}
	}
}

func updateTerminating(patch string) action {
	return func(t *testing.T, admin, user typedv1.ServiceInterface) func() error {
		name := store(t, admin, lb(finalizer))
		must(t, admin.Delete(t.Context(), name, metav1.DeleteOptions{}))
		return dryPatch(t, user, name, patch)
	}
}

func remove(stored string) action {
	return func(t *testing.T, admin, user typedv1.ServiceInterface) func() error {
		name := store(t, admin, stored)
		return func() error { return user.Delete(t.Context(), name, metav1.DeleteOptions{DryRun: dryRun}) }
	}
}

func dryPatch(t *testing.T, user typedv1.ServiceInterface, name, patch string, subresource ...string) func() error {
	return func() error {
		_, err := user.Patch(t.Context(), name, types.MergePatchType, []byte(patch), metav1.PatchOptions{DryRun: dryRun}, subresource...)
		return err
	}
}

// dropTrafficDistribution also annotates, so that there is a change on an API server that is older than the field.
var dropTrafficDistribution = update(lb(`{"spec": {"trafficDistribution": "PreferClose"}}`),
	`{"metadata": {"annotations": {"a": "b"}}, "spec": {"trafficDistribution": null}}`)

// updateLive first gives the Service an address.
func updateLive(stored, patch string) action {
	return func(t *testing.T, admin, user typedv1.ServiceInterface) func() error {
		name := store(t, admin, stored)
		_, err := admin.Patch(t.Context(), name, types.MergePatchType, []byte(setStatus), metav1.PatchOptions{}, "status")
		must(t, err)
		return dryPatch(t, user, name, patch)
	}
}

func labelled(key, value string) string {
	return fmt.Sprintf(`{"metadata": {"labels": {%q: %q}}}`, key, value)
}

func forGateway(namespace string) string { return labelled(policy.GatewayNamespaceLabel, namespace) }
