package conformance

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lbshim/lbshim/e2e/fakecloud"
	"github.com/lbshim/lbshim/internal/testing/apiserver"
)

// mlbKinds are the kinds that the controller's cache insists on, with their plurals.
var mlbKinds = map[string]string{
	"IPAddressPool": "ipaddresspools", "Community": "communities", "ConfigurationState": "configurationstates",
	"BFDProfile": "bfdprofiles", "BGPAdvertisement": "bgpadvertisements", "BGPPeer": "bgppeers",
	"L2Advertisement": "l2advertisements", "ServiceBGPStatus": "servicebgpstatuses",
}

// prepareMetalLB stores what the controller needs before it starts: its kinds, its own pod, and the pools.
func prepareMetalLB(t *testing.T, r *rig) {
	post := func(path string, object any) {
		body, err := json.Marshal(object)
		must(t, err)
		// A new kind is served a moment after its definition is stored.
		apiserver.Eventually(t, func() error {
			return r.Client.CoreV1().RESTClient().Post().AbsPath(path).
				SetHeader("Content-Type", "application/json").Body(body).Do(t.Context()).Error()
		})
	}
	for kind, plural := range mlbKinds {
		post("/apis/apiextensions.k8s.io/v1/customresourcedefinitions", schemalessKind(kind, plural))
	}
	const namespace = "/namespaces/" + fakecloud.MetalLBNamespace
	post("/api/v1/namespaces", corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: fakecloud.MetalLBNamespace}})
	post("/api/v1"+namespace+"/serviceaccounts", corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: "default"}})
	post("/api/v1"+namespace+"/pods", corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: fakecloud.MetalLBPod},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "controller", Image: "never-pulled"}}},
	})
	for i, pool := range mlbPools {
		post("/apis/metallb.io/v1beta1"+namespace+"/ipaddresspools", map[string]any{
			"apiVersion": "metallb.io/v1beta1", "kind": "IPAddressPool", "metadata": metav1.ObjectMeta{Name: pool.name},
			"spec": map[string]any{"addresses": []string{pool.addresses}, "autoAssign": i == 0},
		})
	}
}

func schemalessKind(kind, plural string) apiextensionsv1.CustomResourceDefinition {
	definition := apiextensionsv1.CustomResourceDefinition{
		ObjectMeta: metav1.ObjectMeta{Name: plural + ".metallb.io"},
		Spec: apiextensionsv1.CustomResourceDefinitionSpec{
			Group: "metallb.io", Scope: apiextensionsv1.NamespaceScoped,
			Names: apiextensionsv1.CustomResourceDefinitionNames{Kind: kind, Plural: plural},
		},
	}
	for i, version := range []string{"v1beta1", "v1beta2"} {
		definition.Spec.Versions = append(definition.Spec.Versions, apiextensionsv1.CustomResourceDefinitionVersion{
			Name: version, Served: true, Storage: i == 0,
			Subresources: &apiextensionsv1.CustomResourceSubresources{Status: &apiextensionsv1.CustomResourceSubresourceStatus{}},
			Schema: &apiextensionsv1.CustomResourceValidation{
				OpenAPIV3Schema: &apiextensionsv1.JSONSchemaProps{Type: "object", XPreserveUnknownFields: new(true)},
			},
		})
	}
	return definition
}

// metalLBController follows MetalLB's controller, which has one worker and logs JSON.
type metalLBController struct {
	server  *apiserver.Server
	process *apiserver.Process
	logPath string
}

func watchMetalLB(r *rig) syncWatcher { return metalLBController{r.Server, r.controller, r.logPath} }

// catchUp waits for two markers, as the first may be met in a pass over all Services that has others still to do.
func (c metalLBController) catchUp(ctx context.Context) error {
	if err := c.awaitMarker(ctx); err != nil {
		return err
	}
	return c.awaitMarker(ctx)
}

// awaitMarker makes a Service that claims a pool without being a load balancer, which the controller corrects.
func (c metalLBController) awaitMarker(ctx context.Context) error {
	services := c.server.Client.CoreV1().Services(metav1.NamespacePublic)
	marker, err := services.Create(ctx, &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{
			GenerateName: "marker-", Annotations: map[string]string{mlbPrefix + "ip-allocated-from-pool": "none"},
		},
		Spec: corev1.ServiceSpec{ClusterIP: corev1.ClusterIPNone},
	}, metav1.CreateOptions{})
	if err != nil {
		return err
	}
	err = c.process.WaitUntil(ctx, func() error {
		if now, err := services.Get(ctx, marker.Name, metav1.GetOptions{}); err != nil || len(now.Annotations) == 0 {
			return err
		}
		return fmt.Errorf("it has not synced %s", marker.Name)
	})
	return cmp.Or(err, services.Delete(ctx, marker.Name, metav1.DeleteOptions{}))
}

func (c metalLBController) settle(ctx context.Context, svc *corev1.Service) (failure string, err error) {
	for seen := ""; ; {
		now, err := c.server.Client.CoreV1().Services(svc.Namespace).Get(ctx, svc.Name, metav1.GetOptions{})
		switch {
		case apierrors.IsNotFound(err):
			return "", nil
		case err != nil:
			return "", err
		case now.ResourceVersion == seen:
			return c.lastFailure(svc.Namespace + "/" + svc.Name)
		}
		seen = now.ResourceVersion
		if err := c.catchUp(ctx); err != nil {
			return "", err
		}
	}
}

// lastFailure reads the log from the Service's last reconcile on. The cause is logged before the Service's name.
func (c metalLBController) lastFailure(service string) (string, error) {
	content, err := os.ReadFile(c.logPath)
	log := string(content)
	log = log[max(0, strings.LastIndex(log, `"start reconcile":"`+service+`"`)):]
	var cause string
	for line := range strings.Lines(log) {
		var entry struct{ Name, Error string }
		if !strings.Contains(line, `"level":"error"`) || json.Unmarshal([]byte(line), &entry) != nil {
			continue
		}
		if cause = cmp.Or(entry.Error, cause); entry.Name == service && cause != "" {
			return cause, err
		}
	}
	return "", err
}
