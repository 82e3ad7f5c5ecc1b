package lab

import (
	"context"
	"errors"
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

// ReleasedVersion is the tag of the image that BuildReleased gives the node.
const ReleasedVersion = "0.0.0-released"

// buildImages runs while the network can still be reached.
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
		if _, err := buildImage(ctx, filepath.Join(root, image.source), image.repository, image.version, workspace); err != nil {
			return err
		}
	}
	return downloadReleasedModules(ctx, workspace)
}

// buildImage uses the builder of `make image`, for this machine's architecture only, and leaves an archive in dir.
func buildImage(ctx context.Context, source, repository, version, dir string) (archive string, err error) {
	root, err := apiserver.Root()
	if err != nil {
		return "", err
	}
	archive = filepath.Join(dir, filepath.Base(source)+"-"+version+".tar")
	cmd := exec.CommandContext(ctx, "go", "run", "-C", filepath.Join(root, "hack/image"), ".",
		"-source", source, "-repository", repository, "-version", version, "-arch", runtime.GOARCH, "-archive", archive)
	// An interrupted build leaves its files where they are removed.
	cmd.Env = append(cmd.Environ(), "TMPDIR="+dir)
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building the image of %s: %s", source, out)
	}
	return archive, nil
}

// downloadReleasedModules lets BuildReleased work without a network. Only that call needs the history, so it reports a lack.
func downloadReleasedModules(ctx context.Context, workspace string) error {
	source := filepath.Join(workspace, "released")
	switch err := apiserver.ExportReleased(ctx, source); {
	case errors.Is(err, apiserver.ErrMissingHistory):
		return nil
	case err != nil:
		return err
	}
	return run(ctx, "go", "list", "-C", source, "-deps", "./cmd/lbshim")
}

// Released holds the paths of what was built from apiserver.ReleasedCommit.
type Released struct{ Chart, CLI string }

// BuildReleased builds the released commit, and gives the node its image under ReleasedVersion.
func (c *Cluster) BuildReleased(ctx context.Context) (Released, error) {
	source := c.path("released")
	if err := apiserver.ExportReleased(ctx, source); err != nil {
		return Released{}, err
	}
	released := Released{Chart: filepath.Join(source, "charts", "lbshim"), CLI: filepath.Join(source, "lbshim")}
	if err := run(ctx, "go", "build", "-C", source, "-buildvcs=false", "-ldflags=-s -w", "-o", released.CLI, "./cmd/lbshim"); err != nil {
		return Released{}, err
	}
	archive, err := buildImage(ctx, filepath.Join(source, "cmd", "lbshim"), Repository, ReleasedVersion, c.dir)
	if err != nil {
		return Released{}, err
	}
	return released, c.ImportImage(ctx, archive)
}
