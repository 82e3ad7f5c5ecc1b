package lab

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/lbshim/lbshim/internal/testing/apiserver"
)

const cniPackage = "containernetworking-plugins"

// debianPackages maps each system program that the lab runs to the package that has it.
var debianPackages = map[string]string{
	"bash": "bash", "conntrack": "conntrack", "containerd": "containerd", "ctr": "containerd",
	"haproxy": "haproxy", "ip": "iproute2", "iptables": "iptables", "mount": "mount",
	"nft": "nftables", "nsenter": "util-linux", "runc": "runc",
}

// Check says why this machine cannot run a node, and what would cure it.
func Check(ctx context.Context) error {
	if runtime.GOOS != "linux" {
		return errors.New("a node needs Linux")
	}
	if os.Geteuid() != 0 {
		return errors.New("a node needs root")
	}
	if missing := missingPackages(); len(missing) > 0 {
		return fmt.Errorf("a node needs more programs; on Debian or Ubuntu: apt-get install %s", strings.Join(missing, " "))
	}
	if _, err := apiserver.KubernetesProgram("kubelet", apiserver.Kubernetes134); err != nil {
		return err
	}
	trial := exec.CommandContext(ctx, "true")
	trial.SysProcAttr = labNamespaces()
	if err := trial.Run(); err != nil {
		return fmt.Errorf("a node needs the right to make namespaces (CAP_SYS_ADMIN): %w", err)
	}
	return nil
}

func missingPackages() []string {
	var missing []string
	for program, name := range debianPackages {
		if _, err := exec.LookPath(program); err != nil {
			missing = append(missing, name)
		}
	}
	if cniPlugins() == "" {
		missing = append(missing, cniPackage)
	}
	slices.Sort(missing)
	return slices.Compact(missing)
}

func cniPlugins() string {
	for _, dir := range append(filepath.SplitList(os.Getenv("CNI_PATH")), "/usr/lib/cni", "/usr/libexec/cni", "/opt/cni/bin") {
		if _, err := os.Stat(filepath.Join(dir, "ptp")); err == nil {
			return dir
		}
	}
	return ""
}
