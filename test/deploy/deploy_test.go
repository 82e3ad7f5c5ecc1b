// Package deploy tests the script behind `make deploy` against a real API server. The image builder has its own tests.
package deploy

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lbshim/lbshim/internal/testing/apiserver"
)

const image = "registry.example.com/lbshim"

func TestDeployPinsThePushedImageAndKeepsTheReleasesValues(t *testing.T) {
	server := apiserver.New(t, apiserver.Options{})
	var background sync.WaitGroup
	t.Cleanup(background.Wait)
	background.Go(func() { reportRolledOut(t.Context(), server) })

	if out, err := deploy(t, server, "replicaCont: 1", "0"); err == nil || strings.Contains(out.Stdout, "pushed") {
		t.Fatalf("bad values were not refused before the push: %v\n%s", err, out.Stdout)
	}
	for _, step := range []struct{ values, digit string }{{"config: {provider: vcd}", "1"}, {"", "2"}} {
		_, err := deploy(t, server, step.values, step.digit)
		apiserver.Must(t, err)
		out, err := server.Kubectl(t.Context(), "", "get", "deployment,configmap", "lbshim", "--namespace=lbshim", "--output=yaml")
		apiserver.Must(t, err)
		for _, want := range []string{"provider: vcd", image + "@sha256:" + strings.Repeat(step.digit, 64)} {
			if !strings.Contains(out.Stdout, want) {
				t.Errorf("after deploy %s, the release lacks %q", step.digit, want)
			}
		}
	}
}

// deploy pushes with echo, which prints what the image builder would.
func deploy(t *testing.T, server *apiserver.Server, values, digestDigit string) (apiserver.Output, error) {
	root, err := apiserver.Root()
	apiserver.Must(t, err)
	helm, err := apiserver.HelmProgram("")
	apiserver.Must(t, err)
	pushed := fmt.Sprintf("pushed %s:1.2.3@sha256:%s", image, strings.Repeat(digestDigit, 64))
	cmd := server.Command(t.Context(), filepath.Join(root, "hack", "deploy.sh"), "echo", pushed)
	cmd.Dir = root
	cmd.Env = append(cmd.Env, "IMAGE="+image, "VERSION=1.2.3", "RELEASE=lbshim", "NAMESPACE=lbshim", "HELM="+helm, "VALUES=")
	if values != "" {
		file := filepath.Join(t.TempDir(), "my values.yaml")
		apiserver.Must(t, os.WriteFile(file, []byte(values), 0o600))
		cmd.Env = append(cmd.Env, "VALUES="+file)
	}
	return apiserver.Run(cmd, "")
}

// reportRolledOut stands in for the controllers that helm --wait waits on.
func reportRolledOut(ctx context.Context, server *apiserver.Server) {
	deployments := server.Client.AppsV1().Deployments("lbshim")
	budgets := server.Client.PolicyV1().PodDisruptionBudgets("lbshim")
	_ = apiserver.Poll(ctx, func() error {
		if deployment, err := deployments.Get(ctx, "lbshim", metav1.GetOptions{}); err == nil {
			count := *deployment.Spec.Replicas
			deployment.Status = appsv1.DeploymentStatus{
				ObservedGeneration: deployment.Generation, Replicas: count, UpdatedReplicas: count, ReadyReplicas: count, AvailableReplicas: count,
				Conditions: []appsv1.DeploymentCondition{
					{Type: appsv1.DeploymentAvailable, Status: "True"},
					{Type: appsv1.DeploymentProgressing, Status: "True", Reason: "NewReplicaSetAvailable"},
				},
			}
			_, _ = deployments.UpdateStatus(ctx, deployment, metav1.UpdateOptions{})
		}
		if budget, err := budgets.Get(ctx, "lbshim", metav1.GetOptions{}); err == nil {
			budget.Status.ObservedGeneration = budget.Generation
			_, _ = budgets.UpdateStatus(ctx, budget, metav1.UpdateOptions{})
		}
		return errors.New("go on until the test ends")
	})
}
