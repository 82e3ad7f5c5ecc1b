package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
)

// exitError ends a command that has already said what it had to.
type exitError struct{ code int }

func (e exitError) Error() string { return fmt.Sprintf("exit status %d", e.code) }

// newRootCommand takes the program's path, since a copy named kubectl-lbshim is a kubectl plugin.
func newRootCommand(program string) *cobra.Command {
	root := &cobra.Command{
		Use:   "lbshim",
		Short: "Keep ipMode: Proxy on LoadBalancer Services, and check their annotations",
		Example: `  # Preview what lbshim would change, before installing it
  lbshim status -A

  # Check manifests offline
  lbshim check --provider hetzner deploy/

  # Find out why it is not working
  lbshim doctor`,
		Version:       currentVersion(),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.AddCommand(
		newCheckCommand(),
		newStatusCommand(),
		newDoctorCommand(),
		newVerifyCommand(),
		newProbeCommand(),
		newHandoverCommand(),
		newCleanupCommand(),
		newWebhookCommand(),
		newPatcherCommand(),
		newProvidersCommand(),
		newVersionCommand(),
	)
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see '%s --help'", err, cmd.CommandPath())
	})
	switch name := filepath.Base(program); {
	case strings.HasPrefix(name, "kubectl-"):
		root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl lbshim"}
		for _, cmd := range append([]*cobra.Command{root}, root.Commands()...) {
			cmd.Example = strings.NewReplacer("  lbshim ", "  kubectl lbshim ", "| lbshim ", "| kubectl lbshim ").Replace(cmd.Example)
		}
	case strings.HasPrefix(name, "kubectl_complete-"):
		// kubectl runs a program of this name to complete a plugin's arguments.
		root.SetArgs(append([]string{cobra.ShellCompRequestCmd}, os.Args[1:]...))
	}
	return root
}

// execute runs the command line and returns the exit code.
func execute(ctx context.Context, root *cobra.Command) int {
	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	if exit, silent := errors.AsType[exitError](err); silent {
		return exit.code
	}
	root.PrintErrln("error:", err)
	if cmd.Name() == "check" {
		// 1 is its verdict on the Services.
		return 2
	}
	return 1
}
