package charts

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/lbshim/lbshim/internal/testing/apiserver"
)

func TestTheDocumentedWayOutOfAHoldPolicyThatIsNoLongerServed(t *testing.T) {
	page, err := os.ReadFile("../docs/install.md")
	must(t, err)
	script := regexp.MustCompile("(?s)### Leaving v1beta1.*?```sh\n(.*?)```").FindSubmatch(page)
	if script == nil {
		t.Fatal("the page gives no commands")
	}
	kubectl, err := apiserver.KubernetesProgram("kubectl", "")
	must(t, err)
	charts, err := os.Getwd()
	must(t, err)

	for _, version := range []string{apiserver.Helm3, apiserver.Helm4} {
		t.Run(version, func(t *testing.T) {
			server := apiserver.New(t, apiserver.Options{Flags: apiserver.MutatingPolicyFlags()})
			helm, err := apiserver.HelmProgram(version)
			must(t, err)
			checkout := t.TempDir()
			must(t, os.CopyFS(filepath.Join(checkout, "charts", "lbshim"), os.DirFS(filepath.Join(charts, chart))))
			shell := func(script string) (string, error) {
				cmd := server.Command(t.Context(), "sh", "-ec", script)
				cmd.Dir = checkout
				// An empty cache, since kubectl and Helm would remember the API for hours.
				cmd.Env = append(cmd.Env, "KUBECACHEDIR="+t.TempDir(),
					"PATH="+filepath.Dir(helm)+":"+filepath.Dir(kubectl)+":"+os.Getenv("PATH"))
				out, err := apiserver.Run(cmd, "")
				return out.Stdout, err
			}
			run := func(script string) string {
				out, err := shell(script)
				must(t, err)
				return out
			}
			const (
				upgrade   = "helm upgrade lbshim charts/lbshim --namespace lbshim --reuse-values"
				uninstall = "helm uninstall lbshim --namespace lbshim"
				running   = "kubectl get deployment/lbshim secret/lbshim-tls --namespace lbshim " +
					"--output 'jsonpath={.items[*].metadata.uid} {..spec.template} {..data}'"
			)

			notes := run("helm install lbshim charts/lbshim --namespace lbshim --create-namespace --set config.provider=vcd")
			if !strings.Contains(notes, "WARNING") || !strings.Contains(notes, "Leaving v1beta1") {
				t.Errorf("the install does not warn:\n%s", notes)
			}
			run(`kubectl patch secret lbshim-tls --namespace lbshim --patch '{"stringData": {"tls.crt": "issued"}}'`)
			before := run(running)

			must(t, server.Restart(t.Context(), apiserver.Options{}))
			for _, stuck := range [][2]string{{upgrade, "no matches for kind"}, {uninstall, "failed to delete release"}} {
				if _, err := shell(stuck[0]); err == nil || !strings.Contains(err.Error(), stuck[1]) {
					t.Errorf("%s: got %v, want %q", stuck[0], err, stuck[1])
				}
			}
			if notes := run(string(script[1])); strings.Contains(notes, "WARNING") {
				t.Errorf("it still warns:\n%s", notes)
			}
			if after := run(running); after != before {
				t.Errorf("the pods or the certificate changed from\n%s\nto\n%s", before, after)
			}
			run(upgrade)
			run(uninstall)
			if left := run("kubectl get deployments,mutatingwebhookconfigurations --all-namespaces --output name"); left != "" {
				t.Errorf("left behind:\n%s", left)
			}
		})
	}
}
