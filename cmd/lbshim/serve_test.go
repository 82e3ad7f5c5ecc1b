package main

import (
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lbshim/lbshim/internal/testing/apiserver"
)

func TestStartUpStopsOnBadInput(t *testing.T) {
	t.Setenv("KUBECONFIG", "")
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	inFolderWith(t, map[string]string{"bad.yaml": "ipMode: {action: fix}"})
	for _, command := range []string{"webhook", "patcher"} {
		runCLI(t, "", command, "--config=bad.yaml").expectOneLine(t, 1, `config bad.yaml: ipMode.action: Unsupported value: "fix"`)
		runCLI(t, "", command, "--log-level=loud").expectOneLine(t, 1, `--log-level is "loud"`)
		runCLI(t, "", command).expectOneLine(t, 1, "name a cluster with --kubeconfig")
	}
}

func TestStartUpLogsAMisspeltProviderDefault(t *testing.T) {
	t.Setenv("KUBECONFIG", "")
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	inFolderWith(t, map[string]string{"typo.yaml": "providerDefaults: {" + hetznerProxyKey + "l: 'true'}"})
	for _, command := range []string{"webhook", "patcher"} {
		runCLI(t, "", command, "--config=typo.yaml").expect(t, 1, `"level":"WARN"`, "did you mean "+hetznerProxyKey+"?", "name a cluster with --kubeconfig")
	}
}

func TestAProcessIsAliveButNotReadyUntilItHasReadTheCluster(t *testing.T) {
	nowhere, err := apiserver.FreeAddress()
	apiserver.Must(t, err)
	metrics, err := apiserver.FreeAddress()
	apiserver.Must(t, err)
	kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
	apiserver.Must(t, os.WriteFile(kubeconfig, []byte(
		"{current-context: c, contexts: [{name: c, context: {cluster: c}}], clusters: [{name: c, cluster: {server: 'https://"+nowhere+"'}}]}"), 0o600))

	root := newRootCommand("lbshim")
	root.SetArgs([]string{"patcher", "--kubeconfig", kubeconfig, "--metrics-listen", metrics})
	root.SetErr(io.Discard)
	ctx, stop := context.WithCancel(t.Context())
	exited := make(chan int)
	go func() { exited <- execute(ctx, root) }()

	for path, want := range map[string]int{"/healthz": http.StatusOK, "/metrics": http.StatusOK, "/readyz": http.StatusServiceUnavailable} {
		apiserver.Eventually(t, func() error {
			response, err := http.Get("http://" + metrics + path)
			if err != nil {
				return err
			}
			defer response.Body.Close()
			if response.StatusCode != want {
				return errors.New(path + ": " + response.Status)
			}
			return nil
		})
	}
	stop()
	if code := <-exited; code != 0 {
		t.Errorf("exit code %d after a signal", code)
	}
}

func TestAsAKubectlPluginTheHelpSaysKubectl(t *testing.T) {
	var help strings.Builder
	root := newRootCommand("/usr/local/bin/kubectl-lbshim")
	root.SetArgs([]string{"version", "--help"})
	root.SetOut(&help)
	if code := execute(t.Context(), root); code != 0 || strings.Count(help.String(), "  kubectl lbshim version") != 2 {
		t.Errorf("exit code %d, and want the plugin's name in both usage and example:\n%s", code, &help)
	}
}
