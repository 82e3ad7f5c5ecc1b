package main

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lbshim/lbshim/e2e/cloud"
	"github.com/lbshim/lbshim/e2e/lab"
	"github.com/lbshim/lbshim/internal/testing/apiserver"
)

const syncs = 20

// story is the part of the demo that needs only a control plane.
type story struct {
	server *apiserver.Server
	cloud  *cloud.Cloud
	svc    *corev1.Service
}

func (s *story) createService(ctx context.Context) (err error) {
	step("Creating a LoadBalancer Service with PROXY protocol on")
	if s.svc, err = s.server.Client.CoreV1().Services(lab.Namespace).Create(ctx, lab.ProxyService("web"), metav1.CreateOptions{}); err != nil {
		return err
	}
	return s.awaitMode(ctx, corev1.LoadBalancerIPModeVIP)
}

func (s *story) awaitMode(ctx context.Context, want corev1.LoadBalancerIPMode) error {
	return apiserver.Poll(ctx, func() error {
		svc, err := s.server.Client.CoreV1().Services(lab.Namespace).Get(ctx, s.svc.Name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		if got := lab.IPMode(svc); got != want {
			return fmt.Errorf("ipMode is %q, want %s", got, want)
		}
		s.svc = svc
		result("status: ip %s, ipMode %s", svc.Status.LoadBalancer.Ingress[0].IP, want)
		return nil
	})
}

func (s *story) showThatItHolds(ctx context.Context) error {
	step(fmt.Sprintf("Making the cloud controller write the status %d more times", syncs))
	if err := lab.Resync(ctx, s.server, s.cloud, s.svc, syncs); err != nil {
		return err
	}
	revisions, err := lab.History(ctx, s.server, s.svc)
	if err != nil {
		return err
	}
	lapses := lab.Count(revisions, corev1.LoadBalancerIPModeVIP)
	result("VIP in %d of %d stored revisions", lapses, len(revisions))
	if lapses > 0 {
		return errors.New("ipMode flapped")
	}
	return nil
}
