// Package cleanup removes what lbshim leaves in a cluster after its release is gone.
package cleanup

import (
	"context"
	"errors"
	"maps"
	"slices"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/lbshim/lbshim/internal/api"
	"github.com/lbshim/lbshim/internal/cli/kube"
	"github.com/lbshim/lbshim/internal/ipam"
	"github.com/lbshim/lbshim/internal/ipmode"
	"github.com/lbshim/lbshim/internal/policyreport"
)

// Options say how far to go.
type Options struct {
	// DryRun lists the steps and takes none.
	DryRun bool
	// Revert also writes VIP over each Proxy that lbshim holds.
	Revert bool
}

// Action is what a step does to its object.
type Action string

const (
	// ActionRelease removes lbshim's conditions from a Service.
	ActionRelease Action = "release"
	// ActionRevert also writes VIP.
	ActionRevert Action = "revert"
	// ActionDelete deletes a Lease or a PolicyReport.
	ActionDelete Action = "delete"
)

// Step is one change.
type Step struct {
	Action    Action `json:"action"`
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	// Error says why the step failed.
	Error string `json:"error,omitempty"`

	take func(context.Context) error
}

// Report lists the steps that were taken, or that would be.
type Report struct {
	DryRun bool   `json:"dryRun"`
	Steps  []Step `json:"steps"`
	// Notes say what could not be looked for.
	Notes []string `json:"notes,omitempty"`
}

// Run reads everything before its first write, and is safe to repeat. One failed step does not stop the rest,
// unless it lacked a permission. With an error, the report holds the steps taken until then.
func Run(ctx context.Context, client kubernetes.Interface, options Options) (Report, error) {
	report := Report{DryRun: options.DryRun, Steps: []Step{}}
	if err := refuseIfActive(ctx, client); err != nil {
		return report, err
	}
	steps, err := plan(ctx, client, options.Revert)
	if err != nil {
		return report, err
	}
	reports, err := reportSteps(ctx, client)
	if err != nil {
		// The CRD belongs to another tool. Neither a missing right to it nor its outage should keep the rest in place.
		report.Notes = append(report.Notes, "lbshim's PolicyReports, if there are any, are left: "+kube.Explain(err))
	}
	for _, step := range append(steps, reports...) {
		if !options.DryRun {
			err := step.take(ctx)
			if kube.LacksPermission(err) || err != nil && ctx.Err() != nil {
				return report, err
			}
			if err != nil && !apierrors.IsNotFound(err) {
				step.Error = kube.Explain(err)
			}
		}
		report.Steps = append(report.Steps, step)
	}
	return report, nil
}

func plan(ctx context.Context, client kubernetes.Interface, revert bool) ([]Step, error) {
	services, err := kube.List[*corev1.Service](ctx, client.CoreV1().Services("").List, metav1.ListOptions{}, ipmode.HasAnyCondition)
	if err != nil {
		return nil, err
	}
	var steps []Step
	for _, svc := range services {
		steps = append(steps, serviceStep(client, svc, revert))
	}
	claims, err := claimSteps(ctx, client)
	if err != nil {
		return nil, err
	}
	steps = append(steps, claims...)
	leaders, err := kube.List[*coordinationv1.Lease](ctx, client.CoordinationV1().Leases("").List,
		metav1.ListOptions{LabelSelector: api.ReleaseSelector}, nil)
	for _, lease := range leaders {
		steps = append(steps, leaseStep(client, lease))
	}
	return steps, err
}

func claimSteps(ctx context.Context, client kubernetes.Interface) ([]Step, error) {
	namespaces, err := ipam.Namespaces(ctx, client)
	if err != nil {
		return nil, err
	}
	var steps []Step
	for _, namespace := range namespaces {
		store := ipam.NewStore(client, namespace)
		claims, err := store.List(ctx)
		if err != nil {
			return nil, err
		}
		for _, held := range claims {
			steps = append(steps, Step{
				Action: ActionDelete, Kind: "Lease", Namespace: namespace, Name: ipam.LeaseName(held.Address),
				take: func(ctx context.Context) error { return store.Delete(ctx, held) },
			})
		}
	}
	return steps, nil
}

func leaseStep(client kubernetes.Interface, lease *coordinationv1.Lease) Step {
	return Step{Action: ActionDelete, Kind: "Lease", Namespace: lease.Namespace, Name: lease.Name, take: func(ctx context.Context) error {
		// A Lease that has changed is in use, by a release installed since we looked.
		unchanged := &metav1.Preconditions{ResourceVersion: &lease.ResourceVersion}
		return client.CoordinationV1().Leases(lease.Namespace).Delete(ctx, lease.Name, metav1.DeleteOptions{Preconditions: unchanged})
	}}
}

func reportSteps(ctx context.Context, client kubernetes.Interface) ([]Step, error) {
	store := policyreport.NewStore(client)
	reports, err := store.List(ctx)
	if errors.Is(err, policyreport.ErrNoCRD) {
		return nil, nil
	}
	var steps []Step
	for _, namespace := range slices.Sorted(maps.Keys(reports)) {
		steps = append(steps, Step{
			Action: ActionDelete, Kind: policyreport.Kind, Namespace: namespace, Name: api.ReportName,
			take: func(ctx context.Context) error { return store.Delete(ctx, namespace, reports[namespace]) },
		})
	}
	return steps, err
}
