package main

import (
	"context"
	"fmt"
	"os"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lbshim/lbshim/e2e/cloud"
	"github.com/lbshim/lbshim/e2e/lab"
	"github.com/lbshim/lbshim/internal/testing/apiserver"
)

// controlPlaneOnly runs on loopback, as any user and on any system that has kube-apiserver.
func controlPlaneOnly(ctx context.Context, noNode error) error {
	fmt.Printf("Running the control-plane part only, because %v.\n", noNode)
	step("Starting etcd and kube-apiserver")
	server, err := apiserver.Start(ctx, apiserver.Options{Flags: []string{lab.KeepHistoryFlag}})
	if err != nil {
		return err
	}
	defer server.Stop()
	// An interrupted build then leaves its files where they are removed.
	if err := os.Setenv("GOTMPDIR", server.Dir); err != nil {
		return err
	}
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: lab.NodeName}, Spec: corev1.NodeSpec{ProviderID: lab.ProviderID}}
	if _, err := server.Client.CoreV1().Nodes().Create(ctx, node, metav1.CreateOptions{}); err != nil {
		return err
	}

	step("Starting a cloud controller that sets no ipMode")
	s := &story{server: server, cloud: cloud.New(nil)}
	stop, err := s.cloud.StartController(ctx, server.ClientAs(cloud.User, "system:masters"))
	if err != nil {
		return err
	}
	defer stop()
	if err := s.createService(ctx); err != nil {
		return err
	}

	step("helm install lbshim ./charts/lbshim, with local processes for pods (a few minutes to build the first time)")
	if _, err := server.Install(ctx, ""); err != nil {
		return err
	}
	if err := s.awaitMode(ctx, corev1.LoadBalancerIPModeProxy); err != nil {
		return err
	}
	if err := s.showThatItHolds(ctx); err != nil {
		return err
	}
	fmt.Println("Left out: the node, kube-proxy, HAProxy and the image, and so the pod's request that is reset under VIP and works under Proxy.")
	return nil
}
