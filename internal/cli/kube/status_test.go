package kube

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lbshim/lbshim/internal/ipmode"
	"github.com/lbshim/lbshim/internal/testing/apiserver"
	"github.com/lbshim/lbshim/internal/testing/fixture"
)

func TestChangeStatusAgainstABusyCloudController(t *testing.T) {
	server := apiserver.New(t, apiserver.Options{})
	services := server.Client.CoreV1().Services(metav1.NamespaceDefault)

	// contend has the controller store a new address between the read and the write, that many times.
	contend := func(t *testing.T, name string, times int) (*corev1.Service, error) {
		t.Helper()
		_, err := services.Create(t.Context(), fixture.New(fixture.Named(metav1.NamespaceDefault, name)), metav1.CreateOptions{})
		apiserver.Must(t, err)
		moves := 0
		return ChangeStatus(t.Context(), services, name, func(svc *corev1.Service) ipmode.Change {
			if moves < times {
				moves++
				moved := fixture.With(svc, fixture.At(corev1.LoadBalancerIPModeProxy, fmt.Sprint("192.0.2.", moves)))
				_, err := services.UpdateStatus(t.Context(), moved, metav1.UpdateOptions{})
				apiserver.Must(t, err)
			}
			return ipmode.PlanHandover(svc, ipmode.HandoverAsked)
		})
	}

	t.Run("it outlasts a burst and keeps the latest address", func(t *testing.T) {
		svc, err := contend(t, "burst", 10)
		apiserver.Must(t, err)
		if svc.Status.LoadBalancer.Ingress[0].IP != "192.0.2.10" || ipmode.Handover(svc) != ipmode.HandoverAsked {
			t.Errorf("the status is %+v", svc.Status)
		}
	})
	t.Run("it gives up on writes that do not end", func(t *testing.T) {
		if _, err := contend(t, "endless", 100); !apierrors.IsConflict(err) {
			t.Errorf("got %v, want a conflict", err)
		}
	})
}
