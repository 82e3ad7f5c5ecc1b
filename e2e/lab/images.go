package lab

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"runtime"

	"github.com/lbshim/lbshim/internal/testing/apiserver"
)

// The node has these images from the start. Their registry does not exist.
const (
	Repository = "lab.invalid/lbshim"
	// Version is the tag that Install uses.
	Version = "0.0.1-lab"
	// NextVersion is the same source under another version, to upgrade to.
	NextVersion = "0.0.2-lab"

	workloadRepository = "lab.invalid/workload"
	workloadImage      = workloadRepository + ":" + Version
)

// buildImages uses the builder of `make image`, for this machine's architecture only.
func buildImages(ctx context.Context, workspace string) error {
	root, err := apiserver.Root()
	if err != nil {
		return err
	}
	for _, image := range []struct{ source, repository, version string }{
		{"e2e/cmd/workload", workloadRepository, Version},
		{"cmd/lbshim", Repository, Version},
		{"cmd/lbshim", Repository, NextVersion},
	} {
		archive := filepath.Join(workspace, filepath.Base(image.source)+"-"+image.version+".tar")
		cmd := exec.CommandContext(ctx, "go", "run", "-C", filepath.Join(root, "hack/image"), ".",
			"-source", filepath.Join(root, image.source), "-repository", image.repository,
			"-version", image.version, "-arch", runtime.GOARCH, "-archive", archive)
		// An interrupted build leaves its files where they are removed.
		cmd.Env = append(cmd.Environ(), "TMPDIR="+workspace)
		if out, err := cmd.CombinedOutput(); err != nil {
			return fmt.Errorf("building the image of %s: %s", image.source, out)
		}
	}
	return nil
}
