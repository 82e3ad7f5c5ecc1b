package e2e

import (
	"context"
	"errors"
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lbshim/lbshim/e2e/lab"
	"github.com/lbshim/lbshim/internal/cli/kube"
	"github.com/lbshim/lbshim/internal/testing/apiserver"
)

const (
	proxy = corev1.LoadBalancerIPModeProxy
	vip   = corev1.LoadBalancerIPModeVIP
)

// state is a condition on a Service. Its error says what is not so yet.
type state func(*corev1.Service) error

func hasAddress(svc *corev1.Service) error {
	if len(svc.Status.LoadBalancer.Ingress) == 0 {
		return errors.New("it has no address")
	}
	return nil
}

func hasMode(want corev1.LoadBalancerIPMode) state {
	return func(svc *corev1.Service) error {
		if got := lab.IPMode(svc); got != want {
			return fmt.Errorf("ipMode is %q, want %q", got, want)
		}
		return nil
	}
}

const managedCondition = "lbshim.io/IPModeManaged"

func isHeld(svc *corev1.Service) error {
	if !meta.IsStatusConditionTrue(svc.Status.Conditions, managedCondition) {
		return fmt.Errorf("lbshim does not hold it: %v", svc.Status.Conditions)
	}
	return hasMode(proxy)(svc)
}

func isUnmarked(svc *corev1.Service) error {
	if condition := meta.FindStatusCondition(svc.Status.Conditions, managedCondition); condition != nil {
		return fmt.Errorf("it has lbshim's condition: %v", condition)
	}
	return nil
}

// create returns the Service's first revision, and deletes the Service when the test ends.
func (c cluster) create(t *testing.T, svc *corev1.Service) *corev1.Service {
	t.Helper()
	created, err := c.Client.CoreV1().Services(svc.Namespace).Create(t.Context(), svc, metav1.CreateOptions{})
	must(t, err)
	t.Cleanup(func() {
		if !t.Failed() {
			c.remove(t, created)
		}
	})
	return created
}

// provision is create, but returns the Service once the cloud has given it an address.
func (c cluster) provision(t *testing.T, svc *corev1.Service) *corev1.Service {
	t.Helper()
	return c.await(t, c.create(t, svc), hasAddress)
}

// remove waits until the cloud controller has let the Service go.
func (c cluster) remove(t *testing.T, svc *corev1.Service) {
	t.Helper()
	ctx := context.WithoutCancel(t.Context())
	must(t, apiserver.Poll(ctx, func() error {
		err := c.Client.CoreV1().Services(svc.Namespace).Delete(ctx, svc.Name, metav1.DeleteOptions{})
		if apierrors.IsNotFound(err) {
			return nil
		}
		return errors.Join(fmt.Errorf("%s still exists", svc.Name), err)
	}))
}

// await returns the Service once it is in all these states. With none, it returns it as it is.
func (c cluster) await(t *testing.T, svc *corev1.Service, states ...state) *corev1.Service {
	t.Helper()
	var present *corev1.Service
	apiserver.Eventually(t, func() (err error) {
		if present, err = c.Client.CoreV1().Services(svc.Namespace).Get(t.Context(), svc.Name, metav1.GetOptions{}); err != nil {
			return err
		}
		for _, check := range states {
			if err := check(present); err != nil {
				return fmt.Errorf("%s: %w", svc.Name, err)
			}
		}
		return nil
	})
	return present
}

func (c cluster) edit(t *testing.T, svc *corev1.Service, change func(*corev1.Service)) {
	t.Helper()
	must(t, kube.RetryOnConflict(func() error {
		present := c.await(t, svc)
		change(present)
		_, err := c.Client.CoreV1().Services(svc.Namespace).Update(t.Context(), present, metav1.UpdateOptions{})
		return err
	}))
}

// resync returns after the cloud controller has synced svc that many times, status write included.
func (c cluster) resync(t *testing.T, svc *corev1.Service, times int) {
	t.Helper()
	must(t, lab.Resync(t.Context(), c.Server, c.Cloud, svc, times))
}

// history returns every revision of a Service that was stored, from the given one on.
func (c cluster) history(t *testing.T, from *corev1.Service) []*corev1.Service {
	t.Helper()
	revisions, err := lab.History(t.Context(), c.Server, from)
	must(t, err)
	return revisions
}

// expectAlways checks every revision from the given one on, and returns their number.
func (c cluster) expectAlways(t *testing.T, from *corev1.Service, states ...state) int {
	t.Helper()
	revisions := c.history(t, from)
	for i, svc := range revisions {
		for _, check := range states {
			if err := check(svc); err != nil {
				t.Fatalf("%s, stored revision %d of %d: %v", svc.Name, i+1, len(revisions), err)
			}
		}
	}
	return len(revisions)
}

// awaitReachable waits until a pod's request to the load balancer works, which follows the status
// by a kube-proxy sync. It returns the address that the backend saw.
func (c cluster) awaitReachable(t *testing.T, svc *corev1.Service) (source string) {
	t.Helper()
	apiserver.Eventually(t, func() (err error) {
		source, err = c.FromPod(t.Context(), svc)
		return err
	})
	return source
}

// awaitReset waits for the fault that lbshim cures: outside requests work, and a pod's are reset.
func (c cluster) awaitReset(t *testing.T, svc *corev1.Service) {
	t.Helper()
	apiserver.Eventually(t, func() error {
		if _, err := c.FromOutside(t.Context(), svc); err != nil {
			return fmt.Errorf("from outside: %w", err)
		}
		if _, err := c.FromPod(t.Context(), svc); !lab.IsReset(err) {
			return errors.Join(errors.New("the pod's request was not reset"), err)
		}
		return nil
	})
}

func (c cluster) awaitReachableFromOutside(t *testing.T, svc *corev1.Service) {
	t.Helper()
	apiserver.Eventually(t, func() error {
		_, err := c.FromOutside(t.Context(), svc)
		return err
	})
}
