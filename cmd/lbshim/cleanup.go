package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"
	"k8s.io/client-go/kubernetes"

	"github.com/lbshim/lbshim/internal/cli/cleanup"
)

func newCleanupCommand() *cobra.Command {
	var kubectl kubectlFlags
	var output outputFlag
	var options cleanup.Options
	cmd := &cobra.Command{
		Use:   "cleanup",
		Short: "Remove lbshim's conditions, address claims and reports after an uninstall",
		Long: `Remove lbshim's conditions from every Service, and delete its Leases and PolicyReports, in all namespaces.

It refuses while a release is installed. Without --revert it changes no ipMode.`,
		Example: `  # See what is left
  lbshim cleanup --dry-run

  # Remove it, and leave ipMode as it is
  lbshim cleanup

  # Also put back VIP wherever lbshim had set Proxy
  lbshim cleanup --revert`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if kubectl.givenNamespace() != "" {
				return errors.New("cleanup covers the whole cluster, so it takes no --namespace")
			}
			return kubectl.run(cmd.Context(), func(ctx context.Context, client kubernetes.Interface) error {
				report, err := cleanup.Run(ctx, client, options)
				if err != nil && len(report.Steps) == 0 {
					return err
				}
				printErr := output.print(cmd.OutOrStdout(), report, func() { printCleanup(cmd.OutOrStdout(), report) })
				for _, note := range report.Notes {
					fmt.Fprintln(cmd.ErrOrStderr(), "Note:", note)
				}
				warnOfIPMode(cmd.ErrOrStderr(), report)
				if err == nil && slices.ContainsFunc(report.Steps, func(step cleanup.Step) bool { return step.Error != "" }) {
					err = errors.New("some steps failed; it is safe to run cleanup again")
				}
				return errors.Join(err, printErr)
			})
		},
	}
	registerDryRun(cmd, &options.DryRun, "List the changes and make none")
	cmd.Flags().BoolVar(&options.Revert, "revert", false, "Also set ipMode back to VIP where lbshim had set Proxy")
	output.register(cmd, formatJSON, formatYAML)
	kubectl.register(cmd, "")
	// This fails only for a flag that does not exist.
	_ = cmd.Flags().MarkHidden("namespace")
	return cmd
}

var cleanupOutcomes = map[cleanup.Action]string{
	cleanup.ActionRelease: "condition removed",
	cleanup.ActionRevert:  "condition removed, ipMode set to VIP",
	cleanup.ActionDelete:  "deleted",
}

func printCleanup(w io.Writer, report cleanup.Report) {
	if len(report.Steps) == 0 {
		fmt.Fprintln(w, "Nothing to clean up.")
	}
	for _, step := range report.Steps {
		outcome := cleanupOutcomes[step.Action]
		if step.Error != "" {
			outcome = "failed: " + step.Error
		} else if report.DryRun {
			outcome += " (dry run)"
		}
		fmt.Fprintf(w, "%s %s/%s: %s\n", step.Kind, step.Namespace, step.Name, outcome)
	}
}

func warnOfIPMode(w io.Writer, report cleanup.Report) {
	if slices.ContainsFunc(report.Steps, func(step cleanup.Step) bool { return step.Action == cleanup.ActionRevert }) {
		fmt.Fprintln(w, "Warning: with VIP, pods bypass these load balancers again. An upgraded cloud controller may "+
			"want Proxy, and sets it only at its next sync.")
	}
}
