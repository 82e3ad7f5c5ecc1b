package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lbshim/lbshim/internal/api"
	"github.com/lbshim/lbshim/internal/ipmode"
	"github.com/lbshim/lbshim/internal/testing/apiserver"
	"github.com/lbshim/lbshim/internal/testing/fixture"
)

// A trial is one kind of request, made in each variant's namespace.
type trial struct {
	title    string
	variants []variant
	// patched lists the variants whose admission must change the object.
	patched []variant
	// request returns how long the API server took, and whether admission changed the object.
	request func(ctx context.Context, v variant, round int) (took time.Duration, patched bool, err error)
}

func measureLatency(ctx context.Context, server *apiserver.Server) error {
	s := &stage{server: server}
	defer s.stop()
	if err := s.start(ctx); err != nil {
		return err
	}
	basic := []variant{noAdmission, emptyHook, realHook}
	withPatch := []variant{noAdmission, emptyHook, cannedHook, realHook}
	trials := []trial{
		{"Status write, rewritten to Proxy", withPatch, []variant{cannedHook, realHook}, statusWrite(server)},
		{"Create, an intent translated", withPatch, []variant{cannedHook, realHook}, create(server, "lbshim.io/proxy-protocol")},
		{"Create, left as it is", basic, nil, create(server, proxyKey)},
	}
	fmt.Printf("\n| Request | Admission | p50 ms | p99 ms | Added at p50, ms | Times the empty webhook's |\n|---|---|---|---|---|---|\n")
	for _, t := range trials {
		took, err := t.run(ctx)
		if err != nil {
			return fmt.Errorf("%s: %w", t.title, err)
		}
		for _, v := range t.variants {
			added := took[v].ms(50) - took[noAdmission].ms(50)
			fmt.Printf("| %s | %s | %.2f | %.2f | %.2f | %.2f |\n", t.title, v, took[v].ms(50), took[v].ms(99), added,
				added/(took[emptyHook].ms(50)-took[noAdmission].ms(50)))
		}
	}
	return measureConcurrency(ctx, s)
}

func (t trial) run(ctx context.Context) (map[variant]samples, error) {
	return interleave(ctx, t.variants, func(v variant, round int) (time.Duration, error) {
		took, patched, err := t.request(ctx, v, round)
		if err == nil && patched != slices.Contains(t.patched, v) {
			return 0, fmt.Errorf("patched is %v", patched)
		}
		return took, err
	})
}

func statusWrite(server *apiserver.Server) func(context.Context, variant, int) (time.Duration, bool, error) {
	const name = "held"
	cloud := cloudController(server)
	return func(ctx context.Context, v variant, round int) (time.Duration, bool, error) {
		if round == 0 {
			if err := seed(ctx, server, ingressService(string(v), name, proxyKey, "true")); err != nil {
				return 0, false, err
			}
		}
		start := time.Now()
		// A new address each time, so that every variant stores something.
		svc, err := writeStatus(ctx, cloud, string(v), name, fmt.Sprintf("203.0.113.%d", 1+round%2))
		return time.Since(start), err == nil && ipmode.Current(svc) == corev1.LoadBalancerIPModeProxy, err
	}
}

// seed stores the Service afresh, as one that lbshim holds.
func seed(ctx context.Context, server *apiserver.Server, svc *corev1.Service) error {
	services := server.Client.CoreV1().Services(svc.Namespace)
	_ = services.Delete(ctx, svc.Name, metav1.DeleteOptions{})
	svc, err := services.Create(ctx, svc, metav1.CreateOptions{})
	if err != nil {
		return err
	}
	svc = fixture.With(svc, fixture.At(corev1.LoadBalancerIPModeProxy, address),
		fixture.Condition(api.ConditionIPModeManaged, "ProxyProtocol"))
	_, err = services.UpdateStatus(ctx, svc, metav1.UpdateOptions{})
	return err
}

func create(server *apiserver.Server, key string) func(context.Context, variant, int) (time.Duration, bool, error) {
	return func(ctx context.Context, v variant, _ int) (time.Duration, bool, error) {
		services, sent := server.Client.CoreV1().Services(string(v)), ingressService(string(v), "new", key, "true")
		start := time.Now()
		stored, err := services.Create(ctx, sent, metav1.CreateOptions{})
		took := time.Since(start)
		if err != nil {
			return 0, false, err
		}
		return took, len(stored.Annotations) > len(sent.Annotations), services.Delete(ctx, sent.Name, metav1.DeleteOptions{})
	}
}
