package admission

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lbshim/lbshim/internal/testing/apiserver"
)

// An export has lbshim's keys, the controller's and the API server's, which no manifest had.
func TestCheckAgainstAnExportAgreesWithAnApply(t *testing.T) {
	for name, apply := range map[string][]string{"client": {"apply"}, "server": {"apply", "--server-side"}} {
		// A namespace of its own, where the other Service is not this input's.
		s := newSpace(t, "export", nil)
		binary, err := s.Binary(t.Context())
		apiserver.Must(t, err)
		svc := service(name, "", annotations{"lbshim.io/proxy-protocol": "v2", scw + "zone": "fr-par-1"})
		s.kubectl(t, svc, apply...)
		apiserver.Must(t, s.patch(t, controller, name, annotate(scw+"id", "fr-par-1/"+name)))
		apiserver.Must(t, s.patch(t, controller, name, `{"status":{"loadBalancer":{"ingress":[{"ip":"203.0.113.9"}]}}}`, "status"))
		export := filepath.Join(t.TempDir(), "live.yaml")
		live, err := s.Kubectl(t.Context(), "", "get", "services", "--all-namespaces", "--output=yaml")
		apiserver.Must(t, errors.Join(err, os.WriteFile(export, []byte(live.Stdout), 0o600)))

		for _, zone := range []string{"fr-par-1", "fr-par-2"} {
			svc.Annotations[scw+"zone"] = zone
			manifest, err := json.Marshal(svc)
			apiserver.Must(t, err)
			out, err := apiserver.Run(s.Command(t.Context(), binary, "check", "--config=testdata/values.yaml", "--base", export,
				"--namespace", s.name, "--namespace-labels=", "-"), string(manifest))
			apiserver.Must(t, err)
			var offline string
			for line := range strings.Lines(out.Stdout) {
				if _, warning, found := strings.Cut(line, ": warning "); found {
					offline += "Warning: " + warning
				}
			}
			online := s.kubectl(t, svc, append(apply, "--dry-run=server")...).Stderr
			if offline != online || (offline == "") != (zone == "fr-par-1") || !strings.Contains(out.Stdout, "(1 in the base)") {
				t.Errorf("%s-side, in %s: kubectl says %q, and check:\n%s", name, zone, online, out.Stdout)
			}
		}
	}
}
