package apiserver

import (
	"bytes"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

//go:embed versions.env
var versions string

// The pinned programs' versions, as hack/tools.sh fetches them.
var (
	Kubernetes134 = pinned("KUBERNETES")
	Kubernetes130 = pinned("KUBERNETES_130")
	Kubernetes129 = pinned("KUBERNETES_129")
	Helm4         = pinned("HELM4")
	Helm3         = pinned("HELM3")
	etcdVersion   = pinned("ETCD")
)

func pinned(name string) string {
	for line := range strings.Lines(versions) {
		if version, found := strings.CutPrefix(line, name+"="); found {
			return strings.TrimSpace(version)
		}
	}
	panic("versions.env lacks " + name)
}

// ErrMissingProgram marks an error that `make tools` would cure.
var ErrMissingProgram = errors.New("a program is missing")

// Root returns the top of the checkout that holds the working directory.
func Root() (string, error) {
	dir, err := os.Getwd()
	if err != nil {
		return "", err
	}
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		goMod, err := os.ReadFile(filepath.Join(dir, "go.mod"))
		if err == nil && bytes.HasPrefix(goMod, []byte("module github.com/lbshim/lbshim\n")) {
			return dir, nil
		}
	}
	return "", errors.New("the working directory is not inside a checkout of lbshim")
}

// KubernetesProgram finds kube-apiserver, kubectl, kubelet and the like.
// An empty version means the newest pinned one, or else whatever KUBEBUILDER_ASSETS holds.
func KubernetesProgram(name, version string) (string, error) {
	if version == "" {
		return findProgram(name, "kubernetes-"+Kubernetes134, os.Getenv("KUBEBUILDER_ASSETS"))
	}
	return findProgram(name, "kubernetes-"+version, "")
}

// HelmProgram finds helm. An empty version means the newest pinned one, or else the one in PATH.
func HelmProgram(version string) (string, error) {
	if version != "" {
		return findProgram("helm", "helm-"+version, "")
	}
	return findProgram("helm", "helm-"+Helm4, folderInPath("helm"))
}

// PromtoolProgram finds promtool.
func PromtoolProgram() (string, error) {
	return findProgram("promtool", "debian", folderInPath("promtool"))
}

func folderInPath(name string) string {
	if inPath, err := exec.LookPath(name); err == nil {
		return filepath.Dir(inPath)
	}
	return ""
}

// EtcdProgram finds etcd.
func EtcdProgram() (string, error) {
	return findProgram("etcd", "etcd-"+etcdVersion, os.Getenv("KUBEBUILDER_ASSETS"))
}

// TraefikProgram finds traefik.
func TraefikProgram() (string, error) {
	return findProgram("traefik", "traefik-"+pinned("TRAEFIK"), "")
}

func findProgram(name, pinnedDir, fallbackDir string) (string, error) {
	root, err := Root()
	if err != nil {
		return "", err
	}
	fetched := filepath.Join(root, ".tools", pinnedDir, "bin", name)
	if _, err := os.Stat(fetched); err == nil {
		return fetched, nil
	}
	if fallbackDir != "" {
		if path, err := exec.LookPath(filepath.Join(fallbackDir, name)); err == nil {
			return path, nil
		}
	}
	return "", fmt.Errorf("%w: %s (run `make tools`)", ErrMissingProgram, fetched)
}

// Must ends the test on an error. A missing program or missing history only skips it, except in CI.
func Must(t testing.TB, err error) {
	t.Helper()
	switch {
	case err == nil:
	case (errors.Is(err, ErrMissingProgram) || errors.Is(err, ErrMissingHistory)) && os.Getenv("CI") != "true":
		t.Skip(err)
	default:
		t.Fatal(err)
	}
}
