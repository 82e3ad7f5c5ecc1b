// Package charts holds the chart's tests, outside the chart so that they are not packaged with it.
package charts

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/lbshim/lbshim/internal/testing/apiserver"
)

const (
	chart     = "./lbshim"
	name      = apiserver.ReleaseName
	namespace = apiserver.ReleaseNamespace
	account   = "system:serviceaccount:" + namespace + ":" + name
	ccm       = "system:serviceaccount:kube-system:cloud-controller-manager"

	// everyPart turns on all that is optional.
	everyPart = `
serviceMonitor: {enabled: true}
prometheusRule: {enabled: true}
grafanaDashboard: {enabled: true}
networkPolicy: {enabled: true}
policyReports: {enabled: true}
readerRole: {enabled: true, subjects: [{kind: Group, name: tenants}]}
holdPolicy: {apiVersion: v1beta1}
certificates: {mode: cert-manager}
priorityClassName: system-cluster-critical
`
)

var (
	shared = apiserver.Shared{Options: apiserver.Options{Flags: apiserver.MutatingPolicyFlags()}}
	dryRun = []string{metav1.DryRunAll}
	must   = apiserver.Must
)

func TestMain(m *testing.M) { os.Exit(shared.Run(m)) }

// installChart installs the chart without running lbshim, until the test ends.
func installChart(t *testing.T, server *apiserver.Server, values string) *apiserver.Release {
	t.Helper()
	release, err := server.InstallChart(t.Context(), values)
	must(t, err)
	t.Cleanup(func() { must(t, release.Uninstall(context.Background())) })
	return release
}

// helmOf runs one version of Helm in the release's namespace, with the values on its standard input.
func helmOf(t *testing.T, server *apiserver.Server, version string) func(values string, args ...string) {
	t.Helper()
	program, err := apiserver.HelmProgram(version)
	must(t, err)
	return func(values string, args ...string) {
		t.Helper()
		_, err := apiserver.Run(server.Command(t.Context(), program, append(args, "--namespace", namespace)...), values)
		must(t, err)
	}
}

// template runs `helm template`, which needs no cluster.
func template(t *testing.T, helmVersion, values string, flags ...string) (string, error) {
	t.Helper()
	helm, err := apiserver.HelmProgram(helmVersion)
	must(t, err)
	// Left to itself, a Helm 3 from `go install` assumes Kubernetes 1.20.
	args := append([]string{
		"template", name, chart, "--namespace", namespace, "--values", "-", "--kubeconfig", os.DevNull,
		"--kube-version", apiserver.Kubernetes134,
	}, flags...)
	out, err := apiserver.Run(exec.CommandContext(t.Context(), helm, args...), values)
	return out.Stdout, err
}

// manifest holds rendered objects by kind/name, with the namespace between them if it is not the release's.
type manifest map[string]*unstructured.Unstructured

func render(t *testing.T, values string, flags ...string) manifest {
	t.Helper()
	text, err := template(t, "", values, flags...)
	must(t, err)
	return parse(t, text)
}

func parse(t *testing.T, text string) manifest {
	t.Helper()
	objects := manifest{}
	for decoder := yaml.NewYAMLToJSONDecoder(strings.NewReader(text)); ; {
		object := &unstructured.Unstructured{}
		err := decoder.Decode(&object.Object)
		if errors.Is(err, io.EOF) {
			return objects
		}
		must(t, err)
		if object.Object == nil {
			continue
		}
		key := object.GetKind() + "/" + object.GetName()
		if in := object.GetNamespace(); in != "" && in != namespace {
			key = object.GetKind() + "/" + in + "/" + object.GetName()
		}
		if objects[key] != nil {
			t.Fatalf("%s is rendered twice", key)
		}
		objects[key] = object
	}
}

// typed fails on a field that T does not have.
func typed[T any](t *testing.T, objects manifest, key string) *T {
	t.Helper()
	if objects[key] == nil {
		t.Fatalf("%s is not rendered", key)
	}
	object := new(T)
	must(t, runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(objects[key].Object, object, true))
	return object
}
