package main

import (
	"context"
	"errors"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/lbshim/lbshim/e2e/lab"
	"github.com/lbshim/lbshim/internal/testing/apiserver"
)

func withNode(ctx context.Context) error {
	if err := lab.Enter(ctx); err != nil {
		return err
	}
	cluster, err := lab.Start(ctx, lab.Options{}, step)
	if err != nil {
		return err
	}
	defer cluster.Stop()
	s := &story{server: cluster.Server, cloud: cluster.Cloud}
	if err := s.createService(ctx); err != nil {
		return err
	}
	if err := showTheFault(ctx, cluster, s.svc); err != nil {
		return err
	}
	if err := showVerify(ctx, cluster, "1 failed", "--image", lab.Repository+":"+lab.Version); err != nil {
		return err
	}

	step("helm install lbshim ./charts/lbshim")
	if err := cluster.Install(ctx, ""); err != nil {
		return err
	}
	if err := errors.Join(cluster.Settle(ctx), s.awaitMode(ctx, corev1.LoadBalancerIPModeProxy)); err != nil {
		return err
	}

	step("GET " + lab.URL(s.svc) + " from the same pod")
	if err := showAnswer(ctx, cluster.FromPod, s.svc); err != nil {
		return err
	}
	if err := showVerify(ctx, cluster, "1 passed"); err != nil {
		return err
	}
	return s.showThatItHolds(ctx)
}

func showVerify(ctx context.Context, cluster *lab.Cluster, verdict string, flags ...string) error {
	args := append([]string{"verify"}, flags...)
	step("lbshim " + strings.Join(args, " "))
	binary, err := cluster.Binary(ctx)
	if err != nil {
		return err
	}
	out, err := apiserver.Run(cluster.Command(ctx, binary, args...), "")
	for line := range strings.Lines(strings.ReplaceAll(out.Stdout, "\n\n", "\n")) {
		result("%s", strings.TrimSuffix(line, "\n"))
	}
	if !strings.Contains(out.Stdout, verdict) {
		return errors.Join(errors.New("verify does not agree with the request"), err)
	}
	return nil
}

func showTheFault(ctx context.Context, cluster *lab.Cluster, svc *corev1.Service) error {
	step("GET " + lab.URL(svc) + " from outside the cluster")
	if err := showAnswer(ctx, cluster.FromOutside, svc); err != nil {
		return err
	}
	step("GET " + lab.URL(svc) + " from a pod")
	_, err := cluster.FromPod(ctx, svc)
	if !lab.IsReset(err) {
		return errors.Join(errors.New("the request was not reset, so there is no fault to show"), err)
	}
	result("FAILED: %s", err.Error()[strings.LastIndex(err.Error(), ": ")+2:])
	result("kube-proxy skips the load balancer, so the backend gets no PROXY header")
	return nil
}

// showAnswer retries, since kube-proxy follows a change within a second.
func showAnswer(ctx context.Context, call func(context.Context, *corev1.Service) (string, error), svc *corev1.Service) error {
	return apiserver.Poll(ctx, func() error {
		source, err := call(ctx, svc)
		if err == nil {
			result("OK: the backend sees the client's address, %s", source)
		}
		return err
	})
}
