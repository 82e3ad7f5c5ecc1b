package main

import (
	"cmp"
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"
	"k8s.io/client-go/kubernetes"

	"github.com/lbshim/lbshim/internal/cli/doctor"
)

func newDoctorCommand() *cobra.Command {
	var kubectl kubectlFlags
	var output outputFlag
	var options doctor.Options
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Find out whether lbshim works in a cluster, and how to fix it",
		Long: `Check the API server, the webhooks, the certificate, the patcher, the nodes and the dataplane.

It only reads and makes dry runs. Exit status: 1 if a check fails, otherwise 0.`,
		Example: `  # Check the current cluster
  lbshim doctor

  # List the checks that did not pass
  lbshim doctor -o json | jq '.checks[] | select(.status != "pass")'`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			options.ReleaseNamespace = cmp.Or(options.ReleaseNamespace, kubectl.givenNamespace())
			return kubectl.run(cmd.Context(), func(ctx context.Context, client kubernetes.Interface) error {
				report, err := doctor.Run(ctx, client, options)
				if err == nil {
					err = output.print(cmd.OutOrStdout(), report, func() { printDoctor(cmd.OutOrStdout(), report) })
				}
				if err == nil && !report.Healthy {
					return exitError{1}
				}
				return err
			})
		},
	}
	cmd.Flags().StringVar(&options.ReleaseNamespace, "release-namespace", "", releaseNamespaceUsage)
	cmd.Flags().StringVar(&options.ProbeNamespace, "probe-namespace", "default", "Namespace for the dry runs")
	output.register(cmd, formatJSON, formatYAML)
	kubectl.register(cmd, "The same as --release-namespace")
	return cmd
}

var statusColours = map[doctor.Status]colour{doctor.Pass: green, doctor.Warn: yellow, doctor.Fail: red, doctor.Unknown: faint}

func printDoctor(w io.Writer, report doctor.Report) {
	p, width := painterFor(w), 0
	counts := map[doctor.Status]int{}
	for _, result := range report.Checks {
		width = max(width, len(result.Check))
		counts[result.Status]++
	}
	for _, result := range report.Checks {
		status := p.paint(statusColours[result.Status], fmt.Sprintf("%-7s", result.Status))
		fmt.Fprintf(w, "%s  %-*s  %s\n", status, width, result.Check, result.Message)
		if result.Fix != "" {
			fmt.Fprintf(w, "%7s  %*s  fix: %s\n", "", width, "", result.Fix)
		}
	}
	fmt.Fprintf(w, "\n%d passed, %d failed, %s, %d unknown\n", counts[doctor.Pass], counts[doctor.Fail],
		plural(counts[doctor.Warn], "warning"), counts[doctor.Unknown])
}
