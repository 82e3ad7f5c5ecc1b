package main

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/lbshim/lbshim/internal/api"
	"github.com/lbshim/lbshim/internal/testing/apiserver"
	"github.com/lbshim/lbshim/internal/testing/fixture"
)

//go:embed builtin.yaml
var builtInPolicies string

const (
	typeKey = "load-balancer.hetzner.cloud/type"
	// sameJobValues make lbshim do what builtInPolicies do.
	sameJobValues = `
replicaCount: 1
config:
  provider: hetzner
  policy:
    rules:
      - name: tenants
        mode: enforce
        defaults: {annotations: {` + typeKey + `: lb11}}
        allow: {annotations: {` + typeKey + `: [lb11, lb21]}}`
)

// The Services that every cluster stores.
const proxyService, plainService, clusterIPService = "proxy", "plain", "cluster-ip"

// A cluster is a control plane with one variant's admission and no other. On a shared one the baseline would pay
// for the others' selectors, the chart would need editing, and the patcher would write to every variant's Services.
type cluster struct {
	server *apiserver.Server
	cloud  kubernetes.Interface
	tenant typedcorev1.ServiceInterface
}

// prepare returns once the variant's admission is at work and the Services have settled.
func (c *cluster) prepare(ctx context.Context, v variant) error {
	var release *apiserver.Release
	var err error
	switch v {
	case builtIn:
		_, err = c.server.Kubectl(ctx, builtInPolicies, "create", "--filename=-")
	case realHook:
		release, err = c.server.Install(ctx, sameJobValues)
	}
	if err := errors.Join(err, c.addUsers(ctx)); err != nil {
		return err
	}
	if err := apiserver.Poll(ctx, func() error { return c.checkPolicy(ctx, v != noAdmission) }); err != nil {
		return err
	}
	if err := c.addServices(ctx); err != nil || release == nil {
		return err
	}
	return awaitHeld(ctx, release, 1)
}

func (c *cluster) addUsers(ctx context.Context) error {
	config := c.server.ConfigAs("tenant")
	config.ContentType = runtime.ContentTypeJSON // as kubectl and Helm send
	c.tenant = kubernetes.NewForConfigOrDie(config).CoreV1().Services(metav1.NamespaceDefault)
	c.cloud = cloudController(c.server)
	return c.server.Grant(ctx, "tenant",
		rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"services"}, Verbs: []string{"create", "patch"}})
}

// checkPolicy fails unless the default and the limit are both in force or, if not wanted, both absent.
func (c *cluster) checkPolicy(ctx context.Context, wanted bool) error {
	svc, err := c.dryRunCreate(ctx)
	if err != nil {
		return err
	}
	_, err = c.dryRunCreate(ctx, fixture.Annotated(typeKey, "lb31"))
	if err != nil && !strings.Contains(err.Error(), typeKey) {
		return err
	}
	if denied := err != nil; denied != wanted || isDefaulted(svc) != wanted {
		return fmt.Errorf("defaulted is %v and denied is %v, want %v", isDefaulted(svc), denied, wanted)
	}
	return nil
}

func isDefaulted(svc *corev1.Service) bool { return svc.Annotations[typeKey] == "lb11" }

// addServices provisions the LoadBalancers as a cloud controller does: the finalizer, then the address.
func (c *cluster) addServices(ctx context.Context) error {
	claim := fmt.Appendf(nil, `{"metadata":{"finalizers":[%q]}}`, api.CleanupFinalizer)
	for _, svc := range []*corev1.Service{
		ingressService(metav1.NamespaceDefault, proxyService, proxyKey, "true"),
		plainLoadBalancer(plainService),
		fixture.With(plainLoadBalancer(clusterIPService), fixture.ClusterIP),
	} {
		if _, err := c.tenant.Create(ctx, svc, metav1.CreateOptions{}); err != nil {
			return err
		}
		if svc.Spec.Type != corev1.ServiceTypeLoadBalancer {
			continue
		}
		_, claimErr := c.cloud.CoreV1().Services(svc.Namespace).Patch(ctx, svc.Name, types.StrategicMergePatchType, claim,
			metav1.PatchOptions{}, "status")
		_, err := c.resync(ctx, svc.Name)
		if err := errors.Join(claimErr, err); err != nil {
			return err
		}
	}
	return nil
}

func plainLoadBalancer(name string) *corev1.Service {
	svc := ingressService(metav1.NamespaceDefault, name, proxyKey, "")
	delete(svc.Annotations, proxyKey)
	return svc
}

// resync repeats the address, so that no variant stores a new revision and none pays etcd more than another.
func (c *cluster) resync(ctx context.Context, name string) (*corev1.Service, error) {
	return writeStatus(ctx, c.cloud, metav1.NamespaceDefault, name, address)
}

// label sends what `kubectl label` does.
func (c *cluster) label(ctx context.Context, name string, round int) (*corev1.Service, error) {
	patch := fmt.Appendf(nil, `{"metadata":{"labels":{"example.com/round":"%d"}}}`, round)
	return c.tenant.Patch(ctx, name, types.MergePatchType, patch, metav1.PatchOptions{})
}

func (c *cluster) dryRunCreate(ctx context.Context, options ...fixture.Option) (*corev1.Service, error) {
	return c.tenant.Create(ctx, fixture.With(plainLoadBalancer("new"), options...),
		metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
}
