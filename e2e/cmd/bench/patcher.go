package main

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/lbshim/lbshim/internal/ipmode"
	"github.com/lbshim/lbshim/internal/testing/apiserver"
)

const (
	backfilled = 1000
	idleFor    = 30 * time.Second
)

// measurePatcher runs it alone, so that every VIP is one that admission missed.
func measurePatcher(ctx context.Context, server *apiserver.Server) error {
	if err := (population{total: backfilled, loadBalancers: backfilled, writers: 8}).create(ctx, server); err != nil {
		return err
	}
	release, err := server.InstallChart(ctx, benchValues+"webhook: {enabled: false}\nholdPolicy: {enabled: false}")
	_, buildErr := server.Binary(ctx)
	list, listErr := server.Client.CoreV1().Services(metav1.NamespaceDefault).List(ctx, metav1.ListOptions{Limit: 1})
	before, countErr := statusWrites(ctx, server)
	if err := errors.Join(err, buildErr, listErr, countErr); err != nil {
		return err
	}
	revisions, err := server.Client.CoreV1().Services(metav1.NamespaceDefault).Watch(ctx,
		metav1.ListOptions{ResourceVersion: list.ResourceVersion})
	if err != nil {
		return err
	}
	defer revisions.Stop()

	start := time.Now()
	if _, err := release.AddReplica(ctx); err != nil {
		return err
	}
	if err := awaitProxy(revisions, backfilled); err != nil {
		return err
	}
	took := time.Since(start)
	after, err := statusWrites(ctx, server)
	time.Sleep(idleFor)
	idle, idleErr := statusWrites(ctx, server)
	if err := errors.Join(err, idleErr); err != nil {
		return err
	}
	fmt.Printf("\nBackfill of %d Services: %.1f s from process start, %d status writes; then %d in %v of idling\n",
		backfilled, took.Seconds(), after-before, idle-after, idleFor)
	return measureRepair(ctx, server, revisions)
}

// measureRepair times from sending the VIP write to seeing Proxy on a watch.
func measureRepair(ctx context.Context, server *apiserver.Server, revisions watch.Interface) error {
	var took samples
	cloud := cloudController(server)
	for i := range backfilled {
		start := time.Now()
		if _, err := writeStatus(ctx, cloud, metav1.NamespaceDefault, serviceName(i), address); err != nil {
			return err
		}
		if err := awaitProxy(revisions, 1); err != nil {
			return err
		}
		took = append(took, time.Since(start))
	}
	fmt.Printf("From a missed VIP to its repair, %d times: p50 %.1f ms, p99 %.1f ms\n", len(took), took.ms(50), took.ms(99))
	return nil
}

func awaitProxy(revisions watch.Interface, count int) error {
	deadline := time.After(2 * time.Minute)
	for count > 0 {
		select {
		case <-deadline:
			return fmt.Errorf("%d Services were not repaired", count)
		case event := <-revisions.ResultChan():
			svc, ok := event.Object.(*corev1.Service)
			if !ok {
				return fmt.Errorf("the watch ended: %v", event.Object)
			}
			if ipmode.Current(svc) == corev1.LoadBalancerIPModeProxy {
				count--
			}
		}
	}
	return nil
}

var statusWriteCounts = regexp.MustCompile(`(?m)^apiserver_request_total\{.*resource="services".*subresource="status",verb="(?:PATCH|PUT)".*\} (\d+)$`)

// statusWrites is the API server's own count, failed and empty writes included.
func statusWrites(ctx context.Context, server *apiserver.Server) (int, error) {
	totals, err := countMetrics(ctx, server, statusWriteCounts)
	return totals[statusWriteCounts], err
}
