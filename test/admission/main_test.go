// Package admission tests /mutate and /validate as users meet them: the chart's registration and the real binary
// on a real API server, with real kubectl and helm.
package admission

import (
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	typedv1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"github.com/lbshim/lbshim/internal/testing/apiserver"
	"github.com/lbshim/lbshim/internal/testing/fixture"
)

const (
	scw     = "service.beta.kubernetes.io/scw-loadbalancer-"
	hzProxy = "load-balancer.hetzner.cloud/uses-proxyprotocol"
	applied = "lbshim.io/applied"

	tenant     = "tenant"
	exemptUser = "platform"
	controller = "system:serviceaccount:kube-system:cloud-controller-manager"
)

var (
	//go:embed testdata/values.yaml
	values  string
	shared  apiserver.Shared
	release *apiserver.Release

	plain = map[string]string{"policy": "plain"}
)

type annotations = map[string]string

func TestMain(m *testing.M) {
	// The tests of warnings read them from kubectl.
	rest.SetDefaultWarningHandler(rest.NoWarnings{})
	os.Exit(shared.Run(m))
}

// space is a new namespace on the server, with lbshim up. The tests take turns, as some stop lbshim or count its calls.
type space struct {
	*apiserver.Server
	name string
}

func newSpace(t *testing.T, prefix string, labels map[string]string) space {
	t.Helper()
	server := shared.Server(t)
	var err error
	if release == nil {
		release, err = server.Install(context.Background(), values)
	} else if len(release.Replicas()) == 0 {
		err = release.Start(context.Background())
	}
	apiserver.Must(t, err)
	return space{server, server.Namespace(t, prefix, labels)}
}

// as gives a user every right, so that only lbshim can refuse.
func (s space) as(user string) typedv1.ServiceInterface {
	return s.ClientAs(user, "system:masters").CoreV1().Services(s.name)
}

func (s space) get(t *testing.T, name string) *corev1.Service {
	t.Helper()
	svc, err := s.as(tenant).Get(t.Context(), name, metav1.GetOptions{})
	apiserver.Must(t, err)
	return svc
}

func (s space) create(t *testing.T, user string, svc *corev1.Service) error {
	_, err := s.as(user).Create(t.Context(), svc, metav1.CreateOptions{})
	return err
}

func (s space) patch(t *testing.T, user, name, patch string, subresource ...string) error {
	_, err := s.as(user).Patch(t.Context(), name, types.MergePatchType, []byte(patch), metav1.PatchOptions{}, subresource...)
	return err
}

func (s space) kubectl(t *testing.T, svc *corev1.Service, args ...string) apiserver.Output {
	t.Helper()
	manifest, err := json.Marshal(svc)
	apiserver.Must(t, err)
	// Fetching the OpenAPI schema would double the time of each call.
	out, err := s.Kubectl(t.Context(), string(manifest), append(args, "--namespace", s.name, "--validate=false", "--filename", "-")...)
	apiserver.Must(t, err)
	return out
}

// service is served by the named provider, or by Scaleway when that is empty.
func service(name, provider string, with annotations) *corev1.Service {
	svc := fixture.New(fixture.Named("", name), fixture.Annotations(with),
		fixture.Ports(corev1.ServicePort{Name: "a", Port: 80}, corev1.ServicePort{Name: "b", Port: 8080}))
	if provider != "" {
		svc.Spec.LoadBalancerClass = new("example.com/" + provider)
	}
	return svc
}

func annotate(key, value string) string {
	return fmt.Sprintf(`{"metadata":{"annotations":{%q:%q}}}`, key, value)
}

// written is the record and the present value of everything that it lists.
func written(t *testing.T, svc *corev1.Service) string {
	t.Helper()
	var record struct {
		Intents map[string]struct{ Wrote map[string]string }
	}
	if err := json.Unmarshal([]byte(svc.Annotations[applied]), &record); err != nil {
		t.Fatalf("no record in %v: %v", svc.Annotations, err)
	}
	settings := maps.Clone(svc.Annotations)
	settings["spec.externalTrafficPolicy"], settings["spec.loadBalancerIP"] = string(svc.Spec.ExternalTrafficPolicy), svc.Spec.LoadBalancerIP
	var pairs []string
	for _, entry := range record.Intents {
		for key := range entry.Wrote {
			pairs = append(pairs, key+"="+settings[key])
		}
	}
	slices.Sort(pairs)
	return strings.Join(pairs, " ") + " " + svc.Annotations[applied]
}

func wantDenied(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want a refusal with %q", err, text)
	}
}

func (s space) update(t *testing.T, user string, svc *corev1.Service) error {
	_, err := s.as(user).Update(t.Context(), svc, metav1.UpdateOptions{})
	return err
}
