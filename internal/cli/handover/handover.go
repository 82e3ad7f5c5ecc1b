// Package handover finds out, Service by Service, whether the cloud controller sets ipMode Proxy by itself.
package handover

import (
	"context"
	"fmt"
	"log"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/lbshim/lbshim/internal/cli/kube"
	"github.com/lbshim/lbshim/internal/cli/status"
	"github.com/lbshim/lbshim/internal/ipmode"
)

// atOnce is small, since a cloud controller syncs one Service at a time and each sync calls the cloud's API.
const atOnce = 4

// Options say which Services to try.
type Options struct {
	status.Options
	// DryRun checks that each Service could be tried, and changes nothing.
	DryRun bool
	// Timeout bounds the wait for one Service's syncs.
	Timeout time.Duration
	// Progress is told of each Service before its syncs.
	Progress *log.Logger
}

// Result says whether the vendor has taken a Service over.
type Result string

const (
	// Done is a Proxy that the controller wants by itself.
	Done Result = "done"
	// NotYet is one that only lbshim keeps.
	NotYet Result = "not-yet"
	// Unknown is one about which nothing was proved.
	Unknown Result = "unknown"
)

// Report lists the Services that need Proxy.
type Report struct {
	DryRun bool `json:"dryRun"`
	// Needed is false once every one of them is Done.
	Needed   bool      `json:"needed"`
	Services []Service `json:"services"`
}

// Service is the answer for one Service.
type Service struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Result    Result `json:"result"`
	Message   string `json:"message"`
}

// Run tries each Service, and lets go of those that are Done. lbshim holds Proxy throughout.
func Run(ctx context.Context, client kubernetes.Interface, options Options) (Report, error) {
	report := Report{DryRun: options.DryRun, Services: []Service{}}
	state, err := status.Run(ctx, client, options.Options)
	switch {
	case err != nil:
		return report, err
	case !state.Installed:
		return report, fmt.Errorf("%w, so there is nothing to hand over", kube.ErrNotInstalled)
	case state.Preview:
		return report, fmt.Errorf("ipMode.action is not patch in %s, so lbshim holds nothing to hand over", state.Release)
	case len(state.Services) == 0:
		return report, kube.RefuseMissingNamespace(ctx, client, options.Namespace)
	}
	services := slices.DeleteFunc(state.Services, func(svc status.Service) bool { return !needsProxy(svc) })
	report.Services = make([]Service, len(services))
	trials, trialCtx := errgroup.WithContext(ctx)
	trials.SetLimit(atOnce)
	for i, svc := range services {
		trials.Go(func() (err error) {
			t := trial{Options: options, client: client, subject: svc}
			report.Services[i], err = t.run(trialCtx)
			return err
		})
	}
	err = trials.Wait()
	report.Needed = slices.ContainsFunc(report.Services, func(svc Service) bool { return svc.Result != Done })
	return report, err
}

// needsProxy leaves out a Proxy that lbshim has no reason to keep, which is the vendor's affair.
func needsProxy(svc status.Service) bool {
	if svc.Wanted != corev1.LoadBalancerIPModeProxy {
		return svc.Reason == ipmode.ReasonLastSyncFailed
	}
	return svc.SetBy == status.SetByLbshim || svc.Action == ipmode.Hold || svc.Reason == ipmode.ReasonVendorAnnotation
}
