package e2e

import (
	"context"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/registry"
	"sigs.k8s.io/yaml"

	"github.com/lbshim/lbshim/e2e/lab"
	"github.com/lbshim/lbshim/internal/testing/apiserver"
)

func runIn(t *testing.T, dir string, cmd *exec.Cmd) string {
	t.Helper()
	cmd.Dir = dir
	out, err := apiserver.Run(cmd, "")
	must(t, err)
	return out.Stdout
}

// clone holds only what is committed, plus the programs that this checkout has fetched.
func clone(t *testing.T) string {
	t.Helper()
	root, err := apiserver.Root()
	must(t, err)
	dir := t.TempDir()
	runIn(t, dir, exec.CommandContext(t.Context(), "git", "clone", "--quiet", "file://"+root, "."))
	must(t, os.Symlink(filepath.Join(root, ".tools"), filepath.Join(dir, ".tools")))
	return dir
}

func TestGoInstallGivesABinaryThatWorksAnywhere(t *testing.T) {
	checkout, elsewhere := clone(t), t.TempDir()
	t.Setenv("GOBIN", elsewhere)
	runIn(t, checkout, exec.CommandContext(t.Context(), "go", "install", "./cmd/lbshim"))
	must(t, os.RemoveAll(checkout))

	svc := lab.ProxyService("web")
	svc.APIVersion, svc.Kind = "v1", "Service"
	manifest, err := yaml.Marshal(svc)
	must(t, err)
	must(t, os.WriteFile(filepath.Join(elsewhere, "web.yaml"), manifest, 0o600))
	out := runIn(t, elsewhere, exec.CommandContext(t.Context(), "./lbshim", "check", "--provider=scaleway", "-o", "json", "web.yaml"))

	if got := parseReport(t, out).service(t, svc); got.IPMode != proxy {
		t.Errorf("check must predict Proxy:\n%s", out)
	}
}

func TestFromACloneToARunningRelease(t *testing.T) {
	const version = "1.2.3"
	checkout := clone(t)
	// Other architectures take minutes to compile, and this node could not run them.
	settings := []string{"VERSION=" + version, "ARCHS=" + runtime.GOARCH, "PLATFORMS=linux/" + runtime.GOARCH}

	for name, install := range map[string]func(*testing.T, cluster){
		"the packaged chart and the image archive": func(t *testing.T, c cluster) {
			runIn(t, checkout, c.Command(t.Context(), "make", append(settings, "dist", "IMAGE="+lab.Repository)...))
			dist := filepath.Join(checkout, "dist")
			runIn(t, dist, exec.CommandContext(t.Context(), "sha256sum", "--check", "lbshim-"+version+"-checksums.txt"))
			must(t, c.ImportImage(t.Context(), filepath.Join(dist, "lbshim-image-"+version+".tar")))
			// Without a tag, the chart must find the image by its own version.
			must(t, c.InstallChart(t.Context(), filepath.Join(dist, "lbshim-"+version+".tgz"), "", "--set", "image.tag="))
		},
		"make deploy with a registry": func(t *testing.T, c cluster) {
			serveRegistry(t)
			runIn(t, checkout, c.Command(t.Context(), "make", append(settings, "deploy", "IMAGE="+lab.Registry+"/lbshim", "NAMESPACE="+lab.ReleaseNamespace)...))
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := sharedCluster(t)
			c.uninstall(t)
			// Later tests must not inherit an image that only this one provides.
			t.Cleanup(func() { must(t, c.Uninstall(context.Background())) })
			svc := c.provision(t, lab.ProxyService("web"))
			c.awaitReset(t, svc)

			install(t, c)

			c.awaitReachable(t, c.await(t, svc, isHeld))
			if logs := c.releaseLogs(t); !strings.Contains(logs, `"version":"`+version+`"`) {
				t.Errorf("the pods do not run version %s:\n%s", version, logs)
			}
		})
	}
}

// serveRegistry also puts the user's registry logins out of reach.
func serveRegistry(t *testing.T) {
	t.Helper()
	logins := t.TempDir()
	must(t, os.WriteFile(filepath.Join(logins, "config.json"), []byte("{}"), 0o600))
	t.Setenv("DOCKER_CONFIG", logins)

	listener, err := net.Listen("tcp", lab.Registry)
	must(t, err)
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: registry.New(registry.Logger(log.New(io.Discard, "", 0)))}}
	server.Start()
	t.Cleanup(server.Close)
}
