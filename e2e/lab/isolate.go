package lab

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"syscall"

	"github.com/lbshim/lbshim/internal/testing/apiserver"
)

// workspaceVariable names the folder for images and logs. Only Isolate's child has it.
const workspaceVariable = "LBSHIM_LAB_WORKSPACE"

// ExitInterrupted is the shell's code for Ctrl-C.
const ExitInterrupted = 130

var errNotIsolated = errors.New("the lab changes networks and mounts, so it starts only under lab.Isolate")

// Isolated reports whether this process is the one that Isolate started.
func Isolated() bool { return os.Getenv(workspaceVariable) != "" && os.Getpid() == 1 }

// Isolate builds the images, then runs this program again, with the same arguments, in network,
// mount and PID namespaces of its own, and returns its exit code. No packet can leave them, and
// however the program ends, the kernel ends all that it started.
func Isolate(ctx context.Context) (int, error) { return isolate(ctx, buildImages) }

// IsolateWithoutImages is Isolate for a program that may never start a node. One that does calls BuildImages first.
func IsolateWithoutImages(ctx context.Context) (int, error) {
	return isolate(ctx, func(context.Context, string) error { return nil })
}

// BuildImages builds the images from inside the namespaces, so Go must already have every module.
func BuildImages(ctx context.Context) error {
	if !Isolated() {
		return errNotIsolated
	}
	return buildImages(ctx, os.Getenv(workspaceVariable))
}

func isolate(ctx context.Context, prepare func(ctx context.Context, workspace string) error) (int, error) {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	workspace, err := os.MkdirTemp("", "lbshim-lab-")
	if err != nil {
		return 1, err
	}
	if err = prepare(ctx, workspace); err == nil {
		err = runAgain(ctx, workspace)
	}
	cleanErr := errors.Join(removeCgroups(workspace), saveLogs(workspace), os.RemoveAll(workspace))

	var exit *exec.ExitError
	switch {
	case ctx.Err() != nil:
		return ExitInterrupted, cleanErr
	case errors.As(err, &exit) && exit.Exited():
		return exit.ExitCode(), cleanErr
	case err != nil || cleanErr != nil:
		return 1, errors.Join(err, cleanErr)
	}
	return 0, nil
}

func runAgain(ctx context.Context, workspace string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, self, os.Args[1:]...)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	cmd.Env = append(os.Environ(), workspaceVariable+"="+workspace, "TMPDIR="+workspace)
	cmd.SysProcAttr = labNamespaces()
	// The parent-death signal fires when the forking thread ends.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	return cmd.Run()
}

// removeCgroups removes what runc made for containers that were killed with the node.
// Cgroups are the one thing that the namespaces do not take with them.
func removeCgroups(workspace string) error {
	ids, err := filepath.Glob(filepath.Join(workspace, "cluster-*/state/io.containerd.runtime.v2.task/k8s.io/*"))
	if err != nil || len(ids) == 0 {
		return err
	}
	for i := range ids {
		ids[i] = filepath.Base(ids[i])
	}
	return filepath.WalkDir("/sys/fs/cgroup", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !slices.Contains(ids, entry.Name()) {
			return nil // Other programs' cgroups come and go.
		}
		if err := os.Remove(path); err != nil {
			return err
		}
		return fs.SkipDir
	})
}

// saveLogs copies every component's log to the folder in LAB_LOGS, if that is set.
func saveLogs(workspace string) error {
	target := os.Getenv("LAB_LOGS")
	if target == "" {
		return nil
	}
	logs, err := filepath.Glob(filepath.Join(workspace, "cluster-*", "*.log"))
	if err != nil {
		return err
	}
	for _, log := range logs {
		folder := filepath.Join(target, filepath.Base(filepath.Dir(log)))
		content, err := os.ReadFile(log)
		if err = errors.Join(err, os.MkdirAll(folder, 0o750)); err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(folder, filepath.Base(log)), content, 0o600); err != nil {
			return err
		}
	}
	return nil
}

func run(ctx context.Context, program string, args ...string) error {
	_, err := apiserver.Run(exec.CommandContext(ctx, program, args...), "")
	return err
}

// start runs a daemon, which outlives ctx.
func start(ctx context.Context, log, program string, args ...string) (*apiserver.Process, error) {
	process, err := apiserver.StartProcess(exec.CommandContext(context.WithoutCancel(ctx), program, args...), log)
	if err != nil {
		return nil, fmt.Errorf("starting %s: %w", program, err)
	}
	return process, nil
}
