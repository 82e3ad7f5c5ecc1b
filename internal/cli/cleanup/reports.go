package cleanup

import (
	"context"
	"errors"
	"maps"
	"slices"

	"k8s.io/client-go/kubernetes"

	"github.com/lbshim/lbshim/internal/api"
	"github.com/lbshim/lbshim/internal/policyreport"
)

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
