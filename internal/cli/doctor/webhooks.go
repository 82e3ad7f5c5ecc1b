package doctor

import (
	"context"
	"fmt"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/client-go/rest"

	"github.com/lbshim/lbshim/internal/api"
	"github.com/lbshim/lbshim/internal/cli/kube"
)

// webhook is one entry of the release's mutating or validating configuration.
type webhook struct {
	name string
	admissionv1.WebhookClientConfig
}

func (w webhook) serves(path string) bool {
	if w.Service != nil {
		return w.Service.Path != nil && *w.Service.Path == path
	}
	return w.URL != nil && strings.HasSuffix(*w.URL, path)
}

func (c *checker) readWebhooks(ctx context.Context) ([]webhook, error) {
	var webhooks []webhook
	registrations := c.client.AdmissionregistrationV1()
	mutating, err := registrations.MutatingWebhookConfigurations().Get(ctx, c.release.Name, metav1.GetOptions{})
	if err != nil && !apierrors.IsNotFound(err) {
		return nil, err
	}
	for _, entry := range mutating.Webhooks {
		webhooks = append(webhooks, webhook{entry.Name, entry.ClientConfig})
	}
	validating, err := registrations.ValidatingWebhookConfigurations().Get(ctx, c.release.Name, metav1.GetOptions{})
	if err != nil && !apierrors.IsNotFound(err) {
		return nil, err
	}
	for _, entry := range validating.Webhooks {
		webhooks = append(webhooks, webhook{entry.Name, entry.ClientConfig})
	}
	return webhooks, nil
}

func checkWebhook(path string) func(*checker, context.Context) Result {
	return func(c *checker, ctx context.Context) Result {
		if !c.release.HasWebhook() {
			return result(Warn, "the release runs no webhook").
				fix("set webhook.enabled; without it, every sync of the cloud controller stores VIP for a moment")
		}
		webhooks, err := c.webhooks()
		if err != nil {
			return couldNotCheck(err)
		}
		if !slices.ContainsFunc(webhooks, func(w webhook) bool { return w.serves(path) }) {
			return result(Fail, "%s is not registered in a webhook configuration named %s", path, c.release.Name).
				fix("run helm upgrade with the release's values, which registers it again")
		}
		if path == api.PathMutateStatus {
			return c.judge(path, c.probeStatus(ctx), webhooks)
		}
		return c.judge(path, c.createProbe(), webhooks)
	}
}

// answer is what the API server said to a dry run.
type answer struct {
	namespace string
	warnings  []utilnet.WarningHeader
	err       error
}

// judge trusts only the webhook's own warning: a dry run also succeeds when a fail-open webhook is out of reach.
func (c *checker) judge(path string, got answer, webhooks []webhook) Result {
	unreachable := fmt.Sprintf("see that the pods are ready (%s), then the certificate check, "+
		"then that no firewall or NetworkPolicy stands between the API server and the pods", c.podsCommand())
	switch {
	case slices.ContainsFunc(got.warnings, func(w utilnet.WarningHeader) bool { return w.Text == api.ProbeWarning(path) }):
		return result(Pass, "the API server reaches %s", path)
	case got.err != nil && slices.ContainsFunc(webhooks, func(w webhook) bool {
		return strings.Contains(got.err.Error(), fmt.Sprintf("failed calling webhook %q", w.name))
	}):
		return result(Fail, "the API server does not reach %s: %s", path, kube.Explain(got.err)).fix("%s", unreachable)
	case got.err != nil && !passedAdmission(path, got.err):
		failed := couldNotCheck(got.err)
		if failed.Fix == "" {
			return failed.fix("name a namespace that accepts a LoadBalancer Service with --probe-namespace")
		}
		return failed
	}
	return result(Fail, "the API server does not reach %s: a dry run in namespace %s passed without it",
		path, got.namespace).fix("%s", unreachable)
}

// passedAdmission knows that validation, which follows mutating admission, refuses the status probe on a ClusterIP Service.
func passedAdmission(path string, err error) bool {
	return path == api.PathMutateStatus && apierrors.IsInvalid(err)
}

func (c *checker) probeCreate(ctx context.Context) answer {
	svc := &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{
			GenerateName: "lbshim-probe-", Annotations: map[string]string{api.AnnotationProbe: "doctor"},
		},
		Spec: corev1.ServiceSpec{
			Type: corev1.ServiceTypeLoadBalancer, Ports: []corev1.ServicePort{{Name: "probe", Port: 80}},
			AllocateLoadBalancerNodePorts: new(false),
		},
	}
	return dryRun(ctx, c.client.CoreV1().RESTClient().Post().Body(svc), c.ProbeNamespace)
}

// statusProbe makes any Service look like a load balancer to admission, so that the cluster need not have one.
const statusProbe = `{"metadata":{"annotations":{"` + api.AnnotationProbe + `":"doctor"}},"spec":{"type":"LoadBalancer"},` +
	`"status":{"loadBalancer":{"ingress":[{"ip":"192.0.2.1"}]}}}`

func (c *checker) probeStatus(ctx context.Context) answer {
	namespace, name := metav1.NamespaceDefault, "kubernetes"
	if at := slices.IndexFunc(c.services, func(svc *corev1.Service) bool { return svc.Namespace == c.ProbeNamespace }); at >= 0 {
		namespace, name = c.services[at].Namespace, c.services[at].Name
	}
	request := c.client.CoreV1().RESTClient().Patch(types.MergePatchType).Name(name).SubResource("status")
	return dryRun(ctx, request.Body([]byte(statusProbe)), namespace)
}

func dryRun(ctx context.Context, request *rest.Request, namespace string) answer {
	response := request.Namespace(namespace).Resource("services").Param("dryRun", metav1.DryRunAll).
		WarningHandler(rest.NoWarnings{}).Do(ctx)
	return answer{namespace: namespace, warnings: response.Warnings(), err: response.Error()}
}
