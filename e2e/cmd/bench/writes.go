package main

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"

	"github.com/lbshim/lbshim/internal/ipmode"
	"github.com/lbshim/lbshim/internal/testing/apiserver"
)

var (
	webhookCalls = regexp.MustCompile(`(?m)^apiserver_admission_webhook_request_total\{.*\} (\d+)$`)
	failedOpen   = regexp.MustCompile(`(?m)^apiserver_admission_webhook_fail_open_count\{.*\} (\d+)$`)
)

// A write is one request, made in each variant's cluster.
type write struct {
	title string
	send  func(c *cluster, round int) (*corev1.Service, error)
	// proxy and defaulted say what the answer must show under admission. Without admission it must show neither.
	proxy, defaulted bool
}

// cost is in milliseconds at p50: the whole write without admission, and what each variant adds to it.
type cost struct{ baseline, builtIn, lbshim float64 }

// measureWrites compares the chart, installed as it is, with built-in policies that do the same job.
func measureWrites(ctx context.Context, server *apiserver.Server) error {
	clusters := map[variant]*cluster{noAdmission: {server: server}, builtIn: {}, realHook: {}}
	defer func() {
		for _, c := range clusters {
			if c.server != nil && c.server != server {
				c.server.Stop()
			}
		}
	}()
	if err := startClusters(ctx, clusters); err != nil {
		return err
	}
	fmt.Printf("\n| Write | No admission, p50 ms | Built-in policies add | lbshim adds | Webhook calls |\n|---|---|---|---|---|\n")
	var costs []cost
	for _, w := range writes(ctx) {
		measured, calls, err := w.measure(ctx, clusters)
		if err != nil {
			return fmt.Errorf("%s: %w", w.title, err)
		}
		fmt.Printf("| %s | %.2f | %.2f | %.2f | %.1f |\n", w.title, measured.baseline, measured.builtIn, measured.lbshim, calls)
		costs = append(costs, measured)
	}
	printMeasures(costs[:4], costs[3], costs[4])
	return nil
}

func startClusters(ctx context.Context, clusters map[variant]*cluster) error {
	group, ctx := errgroup.WithContext(ctx)
	for v, c := range clusters {
		group.Go(func() (err error) {
			if c.server == nil {
				if c.server, err = startServer(ctx); err != nil {
					return err
				}
			}
			if err := c.prepare(ctx, v); err != nil {
				return fmt.Errorf("%s: %w", v, err)
			}
			return nil
		})
	}
	return group.Wait()
}

// writes has the four everyday ones first, ending with the ClusterIP Service's, and then the create.
func writes(ctx context.Context) []write {
	return []write{
		{title: "Resync of a PROXY Service", proxy: true, defaulted: true,
			send: func(c *cluster, _ int) (*corev1.Service, error) { return c.resync(ctx, proxyService) }},
		{title: "Resync of a plain LoadBalancer", defaulted: true,
			send: func(c *cluster, _ int) (*corev1.Service, error) { return c.resync(ctx, plainService) }},
		{title: "A label on a LoadBalancer", proxy: true, defaulted: true,
			send: func(c *cluster, round int) (*corev1.Service, error) { return c.label(ctx, proxyService, round) }},
		{title: "A label on a ClusterIP Service",
			send: func(c *cluster, round int) (*corev1.Service, error) { return c.label(ctx, clusterIPService, round) }},
		{title: "A defaulted create, dry run", defaulted: true,
			send: func(c *cluster, _ int) (*corev1.Service, error) { return c.dryRunCreate(ctx) }},
	}
}

// measure also returns the webhook calls for each write, by the API server's count.
func (w write) measure(ctx context.Context, clusters map[variant]*cluster) (measured cost, calls float64, err error) {
	server := clusters[realHook].server
	before, err := countMetrics(ctx, server, webhookCalls, failedOpen)
	if err != nil {
		return cost{}, 0, err
	}
	took, err := interleave(ctx, []variant{noAdmission, builtIn, realHook}, func(v variant, round int) (time.Duration, error) {
		start := time.Now()
		svc, err := w.send(clusters[v], round)
		took := time.Since(start)
		if err != nil {
			return 0, err
		}
		return took, w.check(svc, v != noAdmission)
	})
	after, countErr := countMetrics(ctx, server, webhookCalls, failedOpen)
	if err := errors.Join(err, countErr); err != nil {
		return cost{}, 0, err
	}
	// The hold policy would hide a dead webhook, which is also quicker than a live one.
	if failed := after[failedOpen] - before[failedOpen]; failed > 0 {
		return cost{}, 0, fmt.Errorf("%d webhook calls failed open", failed)
	}
	baseline := took[noAdmission].ms(50)
	return cost{baseline, took[builtIn].ms(50) - baseline, took[realHook].ms(50) - baseline},
		float64(after[webhookCalls]-before[webhookCalls]) / float64(warmUp+*rounds), nil
}

func (w write) check(svc *corev1.Service, admitted bool) error {
	proxy, defaulted := ipmode.Current(svc) == corev1.LoadBalancerIPModeProxy, isDefaulted(svc)
	if proxy != (admitted && w.proxy) || defaulted != (admitted && w.defaulted) {
		return fmt.Errorf("the answer is wrong: Proxy is %v and defaulted is %v", proxy, defaulted)
	}
	return nil
}

func printMeasures(everyday []cost, clusterIP, create cost) {
	var sum cost
	for _, each := range everyday {
		sum.builtIn += each.builtIn
		sum.lbshim += each.lbshim
	}
	fmt.Printf("\n| Measure, added at p50 | lbshim |\n|---|---|\n")
	fmt.Printf("| The four everyday writes together, against the built-in policies | %.2f times |\n", sum.lbshim/sum.builtIn)
	fmt.Printf("| A write of a ClusterIP Service | %.0f%% |\n", 100*clusterIP.lbshim/clusterIP.baseline)
	fmt.Printf("| A defaulted create, against the built-in policies | %.2f times |\n", create.lbshim/create.builtIn)
}
