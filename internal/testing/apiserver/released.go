package apiserver

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
)

// ReleasedCommit is what users run today. The tests upgrade from it and roll back to it.
const ReleasedCommit = "e397dfc465ed5e6f7a6b461e36571fc8bc2297df"

// ErrMissingHistory marks a checkout that lacks ReleasedCommit.
var ErrMissingHistory = errors.New("this checkout lacks the released commit " + ReleasedCommit +
	"; in a shallow clone run `git fetch --unshallow`, and in place of a source archive use a clone")

// ExportReleased writes the files of ReleasedCommit into dir.
func ExportReleased(ctx context.Context, dir string) error {
	root, err := Root()
	if err != nil {
		return err
	}
	if _, err := Run(exec.CommandContext(ctx, "git", "-C", root, "cat-file", "-e", ReleasedCommit+"^{commit}"), ""); err != nil {
		return fmt.Errorf("%w (%w)", ErrMissingHistory, err)
	}
	archive, err := Run(exec.CommandContext(ctx, "git", "-C", root, "archive", ReleasedCommit), "")
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	_, err = Run(exec.CommandContext(ctx, "tar", "-xf", "-", "-C", dir), archive.Stdout)
	return err
}
