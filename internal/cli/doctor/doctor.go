// Package doctor finds out whether lbshim works in a cluster, and if not, why. It only reads and makes dry runs.
package doctor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/lbshim/lbshim/internal/api"
	"github.com/lbshim/lbshim/internal/cli/kube"
	"github.com/lbshim/lbshim/internal/cluster"
	"github.com/lbshim/lbshim/internal/config"
	"github.com/lbshim/lbshim/internal/finding"
	"github.com/lbshim/lbshim/internal/provider"
)

// Status is how a check ended.
type Status string

const (
	// Pass means that the check found nothing wrong.
	Pass Status = "pass"
	// Warn means that lbshim works, but something needs a look.
	Warn Status = "warn"
	// Fail means that lbshim does not work, or that a check on which this depends could not be made.
	Fail Status = "fail"
	// Unknown means that the cluster does not show the answer.
	Unknown Status = "unknown"
)

// Result is the outcome of one check.
type Result struct {
	Check   string `json:"check"`
	Status  Status `json:"status"`
	Message string `json:"message"`
	Fix     string `json:"fix,omitempty"`
}

func result(status Status, format string, args ...any) Result {
	return Result{Status: status, Message: kube.OneLine(fmt.Sprintf(format, args...))}
}

func (r Result) fix(format string, args ...any) Result {
	r.Fix = fmt.Sprintf(format, args...)
	return r
}

// couldNotCheck fails, so that a user who lacks a permission is not told that all is well.
func couldNotCheck(err error) Result {
	failed := result(Fail, "could not check: %s", kube.Explain(err))
	if kube.LacksPermission(err) {
		return failed.fix("run doctor as a user who has this permission, or through helm test")
	}
	return failed
}

// Report is every check's result, in a fixed order.
type Report struct {
	// Healthy is set when no check failed.
	Healthy bool     `json:"healthy"`
	Checks  []Result `json:"checks"`
}

// Options say where to look.
type Options struct {
	// ReleaseNamespace is searched for when empty.
	ReleaseNamespace string
	// ProbeNamespace is where the dry runs go. Nothing is stored there.
	ProbeNamespace string
}

// checker is what the checks share.
type checker struct {
	Options
	client   kubernetes.Interface
	services []*corev1.Service
	nodes    []*corev1.Node
	// release is nil when there is none. cfg is then the default, as it is when the release's is invalid.
	release  *kube.Release
	cfg      *config.Config
	detected provider.Name

	webhooks    func() ([]webhook, error)
	createProbe func() answer
}

type check struct {
	name         string
	needsRelease bool
	run          func(*checker, context.Context) Result
}

var checks = []check{
	{"api-server", false, (*checker).checkAPIServer},
	{"webhook-mutate-status", true, checkWebhook(api.PathMutateStatus)},
	{"webhook-mutate", true, checkWebhook(api.PathMutate)},
	{"webhook-validate", true, checkWebhook(api.PathValidate)},
	{"certificate", true, (*checker).checkCertificate},
	{"patcher", true, (*checker).checkPatcher},
	{"hold-policy", true, (*checker).checkHoldPolicy},
	{"cloud-controller", true, (*checker).checkControllers},
	{"provider", false, (*checker).checkProvider},
	{"nodes", false, (*checker).checkNodes},
	{"dataplane", false, (*checker).checkDataplane},
	{"workarounds", false, (*checker).checkWorkarounds},
	{"services", false, (*checker).checkServices},
}

// Run makes every check. It returns an error only when it cannot read what they all need.
func Run(ctx context.Context, client kubernetes.Interface, options Options) (Report, error) {
	c := &checker{Options: options, client: client, cfg: config.Default()}
	installed, err := c.findRelease(ctx)
	if err != nil {
		return Report{}, err
	}
	if err := c.readCluster(ctx); err != nil {
		return Report{}, err
	}
	c.webhooks = sync.OnceValues(func() ([]webhook, error) { return c.readWebhooks(ctx) })
	c.createProbe = sync.OnceValue(func() answer { return c.probeCreate(ctx) })

	// At once, since a broken release makes several of them wait for a timeout.
	results := make([]Result, len(checks))
	var running sync.WaitGroup
	for i, check := range checks {
		running.Go(func() {
			results[i] = result(Unknown, "not checked, as lbshim is not installed")
			if c.release != nil || !check.needsRelease {
				results[i] = check.run(c, ctx)
			}
			results[i].Check = check.name
		})
	}
	running.Wait()
	installed.Check = "release"
	results = slices.Insert(results, 0, installed)
	failed := slices.ContainsFunc(results, func(r Result) bool { return r.Status == Fail })
	return Report{Healthy: !failed, Checks: results}, ctx.Err()
}

func (c *checker) findRelease(ctx context.Context) (Result, error) {
	var err error
	c.release, err = kube.FindRelease(ctx, c.client, c.ReleaseNamespace)
	if errors.Is(err, kube.ErrNotInstalled) {
		return result(Fail, "%s", err).fix("install the chart; the other checks show whether this cluster is ready for it"), nil
	}
	if err != nil {
		return Result{}, err
	}
	cfg, err := c.release.Config()
	if err != nil {
		return result(Fail, "%s", err).fix("correct the chart's config value and upgrade, since new pods cannot start; " +
			"or use the lbshim binary of the release's version"), nil
	}
	c.cfg = cfg
	if warnings := cfg.Warnings(); len(warnings) > 0 {
		return result(Warn, "%s is installed, but its config has probable mistakes: %s", c.release, finding.Some(warnings)).
			fix("correct the chart's config value and upgrade"), nil
	}
	if action := cfg.IPMode.Action; action != config.ActionPatch {
		return result(Warn, "%s is installed, but ipMode.action is %s, so it changes no ipMode", c.release, action).
			fix("set config.ipMode.action to patch when you want it to"), nil
	}
	return result(Pass, "%s is installed and its config is valid", c.release), nil
}

func (c *checker) readCluster(ctx context.Context) error {
	var err error
	c.services, err = kube.List[*corev1.Service](ctx, c.client.CoreV1().Services("").List, metav1.ListOptions{}, nil)
	if err != nil {
		return err
	}
	if c.nodes, err = kube.Nodes(ctx, c.client); err != nil {
		return err
	}
	c.detected = cluster.Detect(c.cfg.Providers(), c.nodes)
	return nil
}

// podsCommand is the first thing to run when the release's pods are in doubt.
func (c *checker) podsCommand() string {
	return fmt.Sprintf("kubectl -n %s get pods -l %s", c.release.Namespace, api.ReleaseSelector)
}

func nameOf(object metav1.Object) string { return object.GetNamespace() + "/" + object.GetName() }
