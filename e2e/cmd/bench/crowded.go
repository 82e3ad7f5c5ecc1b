package main

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/lbshim/lbshim/internal/testing/apiserver"
)

// mostMebibytes is the peak that a container must stay under in a crowded cluster. The chart's limit is 128.
const mostMebibytes = 100

// measureCrowded fills the cluster with Services that carry a large annotation of someone else's.
func measureCrowded(ctx context.Context, server *apiserver.Server) error {
	notes := strings.Repeat("x", 200<<10)
	return expectLowPeak(ctx, server, population{
		name: "600 Services of 200 KiB", total: 600, loadBalancers: 300, writers: 50,
		change: func(svc *corev1.Service) { svc.Annotations["example.com/notes"] = notes },
	})
}

// measureSelectors uses a map of short entries, which takes many times its size once it is decoded.
func measureSelectors(ctx context.Context, server *apiserver.Server) error {
	selector := map[string]string{}
	for i := range 60000 {
		selector[strconv.Itoa(i)] = ""
	}
	return expectLowPeak(ctx, server, population{
		name: "42 Services with 60,000 selector entries", total: 42, loadBalancers: 21, writers: 4,
		change: func(svc *corev1.Service) { svc.Spec.Selector, svc.Finalizers = selector, []string{"example.com/wait"} },
	})
}

func expectLowPeak(ctx context.Context, server *apiserver.Server, services population) error {
	peak, err := measureMemoryWith(ctx, server, services)
	if err == nil && peak >= mostMebibytes {
		return fmt.Errorf("a container peaked at %.1f MiB, and must stay under %d", peak, mostMebibytes)
	}
	return err
}
