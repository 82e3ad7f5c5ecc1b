package main

import (
	"net/http"
	"net/http/httptest"
	"os"
	"testing"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lbshim/lbshim/internal/testing/apiserver"
	"github.com/lbshim/lbshim/internal/testing/fixture"
)

func TestAClusterOutOfReachIsOneLine(t *testing.T) {
	t.Setenv("KUBECONFIG", os.DevNull)
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	closed, err := apiserver.FreeAddress()
	apiserver.Must(t, err)
	silent := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }))
	defer silent.Close()
	untrusted := httptest.NewTLSServer(http.NotFoundHandler())
	defer untrusted.Close()
	for _, command := range []string{"status", "doctor", "cleanup"} {
		runCLI(t, "", command).expectOneLine(t, 1, "no cluster is configured")
		runCLI(t, "", command, "--context", "absent").expectOneLine(t, 1, "absent")
		runCLI(t, "", command, "--server", "http://"+closed).expectOneLine(t, 1, "cannot reach the cluster at http://"+closed+": connect: connection refused")
		runCLI(t, "", command, "--server", silent.URL, "--request-timeout", "50ms").expectOneLine(t, 1, "no answer in time")
		runCLI(t, "", command, "--server", untrusted.URL, "--token", "x").expectOneLine(t, 1, "check the kubeconfig's certificate authority")
	}
}

// operated is a real API server, with the test as its cloud controller and as the operator at the command line.
type operated struct{ *apiserver.Server }

func (o operated) cli(t *testing.T, args ...string) outcome {
	t.Helper()
	return runCLI(t, "", append(args, "--kubeconfig", o.Kubeconfig)...)
}

// provision creates a LoadBalancer Service and gives it a status, unless the IP is empty.
func (o operated) provision(t *testing.T, namespace, name string, annotations map[string]string, entry corev1.LoadBalancerIngress) {
	t.Helper()
	services := o.Client.CoreV1().Services(namespace)
	svc := fixture.New(fixture.Named(namespace, name), fixture.Annotations(annotations), fixture.Claimed,
		fixture.Ports(corev1.ServicePort{Port: 80}))
	svc, err := services.Create(t.Context(), svc, metav1.CreateOptions{})
	apiserver.Must(t, err)
	if entry.IP != "" {
		svc.Status.LoadBalancer.Ingress = []corev1.LoadBalancerIngress{entry}
		_, err = services.UpdateStatus(t.Context(), svc, metav1.UpdateOptions{FieldManager: "cloud-controller-manager"})
		apiserver.Must(t, err)
	}
}

func (o operated) addHetznerNode(t *testing.T) {
	t.Helper()
	_, err := o.Client.CoreV1().Nodes().Create(t.Context(), &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: "node"},
		Spec:       corev1.NodeSpec{ProviderID: "hcloud://1"},
		Status:     corev1.NodeStatus{Addresses: []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: "192.0.2.200"}}},
	}, metav1.CreateOptions{})
	apiserver.Must(t, err)
}

// versions changes whenever any Service is written.
func (o operated) versions(t *testing.T) (versions string) {
	t.Helper()
	list, err := o.Client.CoreV1().Services("").List(t.Context(), metav1.ListOptions{})
	apiserver.Must(t, err)
	for _, svc := range list.Items {
		versions += svc.ResourceVersion + " "
	}
	return versions
}

func mayList(group string, resources ...string) rbacv1.PolicyRule {
	return rbacv1.PolicyRule{APIGroups: []string{group}, Resources: resources, Verbs: []string{"get", "list"}}
}

var withProxy = map[string]string{hetznerProxyKey: "true"}
