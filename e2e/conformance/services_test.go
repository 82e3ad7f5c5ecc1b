package conformance

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lbshim/lbshim/e2e/lab"
	"github.com/lbshim/lbshim/internal/cli/kube"
	"github.com/lbshim/lbshim/internal/testing/apiserver"
	"github.com/lbshim/lbshim/internal/testing/fixture"
)

const (
	proxy = corev1.LoadBalancerIPModeProxy
	vip   = corev1.LoadBalancerIPModeVIP
)

// synced is a Service as it is stored once the controller is done with it.
type synced struct {
	*corev1.Service
	// failure is the error of the last sync, or empty.
	failure string
	// gone is set when the Service no longer exists. Service is then an earlier revision.
	gone bool
}

// succeeded returns the Service, and ends the test if its last sync failed.
func (s synced) succeeded(t *testing.T) *corev1.Service {
	t.Helper()
	if s.failure != "" {
		t.Fatalf("the sync of %s failed: %s", s.Name, s.failure)
	}
	return s.Service
}

// failed returns the Service, and ends the test unless its last sync failed.
func (s synced) failed(t *testing.T) *corev1.Service {
	t.Helper()
	if s.failure == "" {
		t.Fatalf("the sync of %s succeeded, and the test needs it to fail", s.Name)
	}
	return s.Service
}

// create makes a LoadBalancer on TCP ports 80 and 443, and waits for the controller.
func (r *rig) create(t *testing.T, name string, changes ...fixture.Option) synced {
	t.Helper()
	svc, err := r.tryCreate(t, name, changes...)
	must(t, err)
	return r.settle(t, svc)
}

func (r *rig) tryCreate(t *testing.T, name string, changes ...fixture.Option) (*corev1.Service, error) {
	svc := fixture.With(fixture.New(ports(tcp(80), tcp(443))), changes...)
	svc.Name = name
	return r.Client.CoreV1().Services(svc.Namespace).Create(t.Context(), svc, metav1.CreateOptions{})
}

// edit makes the changes in one write, and waits for the controller.
func (r *rig) edit(t *testing.T, svc *corev1.Service, changes ...fixture.Option) synced {
	t.Helper()
	return r.settle(t, r.write(t, svc, changes...))
}

// write is edit without the wait, as for a controller that is stopped. It returns the revision that it stored.
func (r *rig) write(t *testing.T, svc *corev1.Service, changes ...fixture.Option) *corev1.Service {
	t.Helper()
	stored, err := r.tryWrite(t, svc, changes...)
	must(t, err)
	return stored
}

func (r *rig) tryWrite(t *testing.T, svc *corev1.Service, changes ...fixture.Option) (stored *corev1.Service, err error) {
	t.Helper()
	err = kube.RetryOnConflict(func() (err error) {
		changed := fixture.With(r.get(t, svc), changes...)
		stored, err = r.Client.CoreV1().Services(svc.Namespace).Update(t.Context(), changed, metav1.UpdateOptions{})
		return err
	})
	return stored, err
}

// remove deletes the Service, and waits for the controller.
func (r *rig) remove(t *testing.T, svc *corev1.Service) synced {
	t.Helper()
	must(t, r.Client.CoreV1().Services(svc.Namespace).Delete(t.Context(), svc.Name, metav1.DeleteOptions{}))
	return r.settle(t, svc)
}

// settle waits for the controller. It does not wait for lbshim's patcher.
func (r *rig) settle(t *testing.T, svc *corev1.Service) synced {
	t.Helper()
	failure, err := r.syncs.settle(t.Context(), svc)
	must(t, err)
	stored, err := r.Client.CoreV1().Services(svc.Namespace).Get(t.Context(), svc.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return synced{Service: svc, failure: failure, gone: true}
	}
	must(t, err)
	return synced{Service: stored, failure: failure}
}

func (r *rig) get(t *testing.T, svc *corev1.Service) *corev1.Service {
	t.Helper()
	stored, err := r.Client.CoreV1().Services(svc.Namespace).Get(t.Context(), svc.Name, metav1.GetOptions{})
	must(t, err)
	return stored
}

// awaitMode returns the Service once it has that ipMode.
func (r *rig) awaitMode(t *testing.T, svc *corev1.Service, want corev1.LoadBalancerIPMode) *corev1.Service {
	t.Helper()
	apiserver.Eventually(t, func() error {
		if svc = r.get(t, svc); lab.IPMode(svc) != want {
			return fmt.Errorf("%s has ipMode %q, want %s; conditions: %v", svc.Name, lab.IPMode(svc), want, svc.Status.Conditions)
		}
		return nil
	})
	return svc
}

// expectNever fails the test if any revision that etcd stored, from this one on, has that ipMode.
func (r *rig) expectNever(t *testing.T, from *corev1.Service, mode corev1.LoadBalancerIPMode) {
	t.Helper()
	revisions, err := lab.History(t.Context(), r.Server, from)
	must(t, err)
	for i, svc := range revisions {
		if lab.IPMode(svc) == mode {
			t.Errorf("%s: revision %d of %d has ipMode %s\nannotations: %v\nconditions: %v",
				svc.Name, i+1, len(revisions), mode, svc.Annotations, svc.Status.Conditions)
			return
		}
	}
}
