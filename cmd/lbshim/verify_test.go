package main

import (
	"errors"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/lbshim/lbshim/internal/testing/apiserver"
)

// verifyWith runs verify, and stands in for the kubelet: it gives the probe's pod that status, and runs nothing.
func (o operated) verifyWith(t *testing.T, status string, args ...string) (outcome, corev1.Pod) {
	t.Helper()
	done := make(chan outcome, 1)
	go func() { done <- o.cli(t, append([]string{"verify"}, args...)...) }()
	pods := o.Client.CoreV1().Pods("default")
	var pod corev1.Pod
	apiserver.Eventually(t, func() error {
		list, err := pods.List(t.Context(), metav1.ListOptions{})
		if len(done) > 0 {
			t.Fatalf("no pod was seen: %+v", <-done)
		}
		if err != nil || len(list.Items) == 0 {
			return errors.Join(errors.New("there is no pod"), err)
		}
		pod = list.Items[0]
		_, err = pods.Patch(t.Context(), pod.Name, types.MergePatchType, []byte(`{"status": `+status+`}`), metav1.PatchOptions{}, "status")
		return err
	})
	got := <-done
	if list, err := pods.List(t.Context(), metav1.ListOptions{}); err != nil || len(list.Items) > 0 {
		t.Fatalf("a pod is left: %v", err)
	}
	return got, pod
}

func TestVerifyTellsAMistakeFromAnEmptyResult(t *testing.T) {
	o := operated{apiserver.New(t, apiserver.Options{})}
	o.kubectl(t, "create", "service", "clusterip", "inner", "--tcp=80")
	t.Run("another type", func(t *testing.T) {
		o.cli(t, "verify", "inner").expectOneLine(t, 1, `the Service "inner" in namespace "default" is of type ClusterIP`)
		o.cli(t, "verify", "inner", "-n", "kube-public").expectOneLine(t, 1, `no LoadBalancer Service "inner"`)
	})
	t.Run("no such namespace", func(t *testing.T) {
		o.cli(t, "verify", "-n", "mistyped").expectOneLine(t, 1, `namespaces "mistyped" not found`)
	})
}

func TestVerifySaysWhyItsPodDidNotRun(t *testing.T) {
	o := operated{apiserver.New(t, apiserver.Options{})}
	o.addHetznerNode(t)
	o.provision(t, "default", "web", withProxy, corev1.LoadBalancerIngress{IP: "192.0.2.1"})
	o.kubectl(t, "create", "serviceaccount", "default")
	o.kubectl(t, "label", "namespace", "default", "pod-security.kubernetes.io/enforce=restricted")
	const image = "--image=registry.invalid/lbshim:1"
	state := func(state string) string { return `{"containerStatuses": [{"name": "probe", "state": ` + state + `}]}` }
	pullFails := state(`{"waiting": {"reason": "ErrImagePull", "message": "not\nfound"}}`)

	o.cli(t, "verify").expectOneLine(t, 1, "name the image with --image")
	o.cli(t, "verify", "-n", "kube-public").expect(t, 0, "in namespace kube-public, so nothing was verified")
	for status, want := range map[string]string{
		pullFails: "cannot pull image registry.invalid/lbshim:1: ErrImagePull: not found",
		state(`{"waiting": {"reason": "CreateContainerConfigError", "message": "will run as root"}}`): "will run as root",
		state(`{"terminated": {"exitCode": 137, "reason": "OOMKilled"}}`):                             "code 137 (OOMKilled)",
		state(`{"terminated": {"exitCode": 0, "message": "hello"}}`):                                  "gave no results",
		`{"phase": "Failed", "reason": "OutOfcpu", "message": "the node is full"}`:                    "OutOfcpu: the node is full",
	} {
		got, _ := o.verifyWith(t, status, image)
		got.expect(t, 1, want, "0 passed, 0 failed, 1 unknown")
	}
	got, pod := o.verifyWith(t, `{"conditions": [{"type": "PodScheduled", "status": "False", "message": "untolerated taint"}]}`,
		image, "--timeout=5s")
	got.expect(t, 1, "has not finished in 5s: it cannot be scheduled: untolerated taint")
	if spec := pod.Spec; *spec.AutomountServiceAccountToken || *spec.ActiveDeadlineSeconds != 5 || spec.SecurityContext.RunAsUser != nil ||
		len(spec.Containers[0].Resources.Limits) != 2 || strings.Join(spec.Containers[0].Args, " ") != "verify-probe v2/192.0.2.1:80" {
		t.Errorf("the pod is %s", &spec)
	}

	t.Run("a pod that could not be removed is not made", func(t *testing.T) {
		o.kubectl(t, "create", "role", "most", "--verb=get,list,create", "--resource=services,pods")
		o.kubectl(t, "create", "rolebinding", "most", "--role=most", "--user=tenant")
		o.awaitRows(t, "verify --as tenant --provider hetzner "+image, `cannot delete resource "pods"`)
		if list, err := o.Client.CoreV1().Pods("").List(t.Context(), metav1.ListOptions{}); err != nil || len(list.Items) > 0 {
			t.Errorf("a pod was made: %v", err)
		}
	})
	t.Run("a release that any tenant could have made gives no image", func(t *testing.T) {
		o.kubectl(t, "create", "configmap", "fake", "--from-literal=config.yaml=apiVersion: lbshim.io/v1")
		o.kubectl(t, "label", "configmap", "fake", "app.kubernetes.io/name=lbshim")
		o.kubectl(t, "create", "deployment", "fake", "--image=registry.invalid/fake:1")
		o.cli(t, "verify").expectOneLine(t, 1, "vouch for it with --release-namespace")
		got, _ := o.verifyWith(t, pullFails, "--release-namespace=default")
		got.expect(t, 1, "cannot pull image registry.invalid/fake:1")
	})
	t.Run("a refusal is passed on", func(t *testing.T) {
		o.kubectl(t, "create", "quota", "none", "--hard=pods=0")
		o.kubectl(t, "patch", "quota", "none", "--subresource=status", "--type=merge", "--patch",
			`{"status": {"hard": {"pods": "0"}, "used": {"pods": "0"}}}`)
		o.awaitRows(t, "verify -o json --timeout=1s "+image, "cannot make the probe's pod", "exceeded quota: none", `"result": "unknown"`)
	})
}
