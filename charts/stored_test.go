package charts

import (
	"reflect"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/diff"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/client-go/kubernetes/scheme"
)

// Argo CD lays the rendered object over the stored one, and is OutOfSync if that changes anything. So a list that is
// replaced whole must spell out what the API server defaults in it, and no rendered value may be dropped or rewritten.
func TestTheAPIServerStoresWhatIsRendered(t *testing.T) {
	server := shared.Server(t)
	const values = policyValues + "networkPolicy: {enabled: true}\ngrafanaDashboard: {enabled: true}\n"
	installChart(t, server, values)
	rendered, err := server.Helm(t.Context(), "", "get", "manifest", name, "--namespace", namespace)
	must(t, err)
	live, err := server.Kubectl(t.Context(), rendered.Stdout, "get", "--filename=-", "--output=json")
	must(t, err)
	var stored unstructured.UnstructuredList
	must(t, stored.UnmarshalJSON([]byte(live.Stdout)))

	objects := parse(t, rendered.Stdout)
	if len(stored.Items) != len(objects) || objects["MutatingAdmissionPolicy/lbshim"] == nil {
		t.Fatalf("%d objects are stored of: %s", len(stored.Items), objects.without(nil))
	}
	for _, have := range stored.Items {
		key := have.GetKind() + "/" + have.GetName()
		want := overlay(t, &have, objects[key]).Object
		if strings.HasPrefix(key, "MutatingAdmissionPolicy") {
			// An Argo CD that is older than this kind knows none of its defaults.
			want["spec"] = objects[key].Object["spec"]
		}
		if !reflect.DeepEqual(have.Object, want) {
			t.Errorf("%s (-stored +rendered):\n%s", key, diff.Diff(have.Object, want))
		}
	}
}

// overlay merges lists by their keys, as kubectl and Argo CD do for the kinds that they know.
func overlay(t *testing.T, stored, rendered *unstructured.Unstructured) *unstructured.Unstructured {
	t.Helper()
	kind, err := scheme.Scheme.New(stored.GroupVersionKind())
	must(t, err)
	original, err := stored.MarshalJSON()
	must(t, err)
	patch, err := rendered.MarshalJSON()
	must(t, err)
	text, err := strategicpatch.StrategicMergePatch(original, patch, kind)
	must(t, err)
	merged := &unstructured.Unstructured{}
	must(t, merged.UnmarshalJSON(text))
	return merged
}
