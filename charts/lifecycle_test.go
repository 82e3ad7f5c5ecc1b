package charts

import (
	"strings"
	"testing"

	"github.com/lbshim/lbshim/internal/testing/apiserver"
)

// Helm 3 merges on the client and Helm 4 applies on the server. Neither may disturb what lbshim wrote.
func TestHelmKeepsTheCertificateAndLeavesNothingBehind(t *testing.T) {
	server := shared.Server(t)
	get := func(t *testing.T, args ...string) string {
		out, err := server.Kubectl(t.Context(), "", append([]string{"get", "--namespace", namespace}, args...)...)
		must(t, err)
		return out.Stdout
	}
	for _, version := range []string{apiserver.Helm3, apiserver.Helm4} {
		t.Run(version, func(t *testing.T) {
			helm := helmOf(t, server, version)
			written := func() string {
				return get(t, "secret/lbshim-tls", "mutatingwebhookconfiguration/lbshim", "validatingwebhookconfiguration/lbshim", "--output=jsonpath={..data}{..caBundle}")
			}

			helm("", "install", name, chart, "--create-namespace")
			t.Run("lbshim runs once", func(t *testing.T) { startRecorder(t, server) })
			before := written()
			if !strings.Contains(before, "ca.key") {
				t.Fatal("no certificate was issued")
			}
			helm(policyValues+"networkPolicy: {enabled: true}\ngrafanaDashboard: {enabled: true}", "upgrade", name, chart, "--values=-")
			helm("", "rollback", name)
			if written() != before {
				t.Error("an upgrade or a rollback changed the Secret or a caBundle")
			}

			_, err := server.Kubectl(t.Context(), "", "delete", "secret/lbshim-tls", "--namespace", namespace)
			must(t, err)
			helm("", "upgrade", name, chart)
			helm("", "uninstall", name)
			const kinds = "deployments,services,secrets,configmaps,serviceaccounts,roles,rolebindings,clusterroles,clusterrolebindings,poddisruptionbudgets,networkpolicies," +
				"mutatingwebhookconfigurations,validatingwebhookconfigurations,mutatingadmissionpolicies,mutatingadmissionpolicybindings"
			if left := get(t, kinds, "--selector=app.kubernetes.io/name=lbshim", "--output=name"); left != "" {
				t.Errorf("left behind:\n%s", left)
			}
		})
	}
}
