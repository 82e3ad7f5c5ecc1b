package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/client-go/kubernetes"

	"github.com/lbshim/lbshim/internal/cli/handover"
)

func newHandoverCommand() *cobra.Command {
	var services serviceFlags
	var output outputFlag
	var options handover.Options
	cmd := &cobra.Command{
		Use:   "handover [SERVICE]",
		Short: "Find out whether the cloud controller now sets ipMode by itself",
		Long: `Make the cloud controller sync each Service that needs Proxy, and see whether it still writes VIP.

lbshim holds Proxy throughout, and lets go only of the Services that the controller has taken over.
To start the syncs it adds an annotation and removes it again.`,
		Example: `  # After upgrading the cloud controller: is lbshim still needed for ipMode?
  lbshim handover -A

  # Try one Service first
  lbshim handover -n ingress-nginx ingress-nginx-controller`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			if options.Timeout <= 0 {
				return errors.New("--timeout must be above zero, such as 2m")
			}
			options.Progress = log.New(cmd.ErrOrStderr(), "", 0)
			return services.run(cmd.Context(), func(ctx context.Context, client kubernetes.Interface) (err error) {
				if options.Namespace, options.Name, err = services.choose(args); err != nil {
					return err
				}
				report, err := handover.Run(ctx, client, options)
				if err != nil {
					return err
				}
				return output.print(cmd.OutOrStdout(), report, func() { printHandover(cmd.OutOrStdout(), report, options) })
			})
		},
	}
	registerDryRun(cmd, &options.DryRun, "List the Services that would be tried, and change nothing")
	cmd.Flags().DurationVar(&options.Timeout, "timeout", 2*time.Minute, "How long to wait for one Service's syncs")
	cmd.Flags().StringVar(&options.ReleaseNamespace, "release-namespace", "", releaseNamespaceUsage)
	output.register(cmd, formatJSON, formatYAML)
	services.register(cmd)
	return cmd
}

func printHandover(w io.Writer, report handover.Report, asked handover.Options) {
	rows := [][]string{{"NAMESPACE", "NAME", "RESULT", "MESSAGE"}}
	counts := map[handover.Result]int{}
	for _, svc := range report.Services {
		rows = append(rows, []string{svc.Namespace, svc.Name, strings.ReplaceAll(string(svc.Result), "-", " "), svc.Message})
		counts[svc.Result]++
	}
	if len(report.Services) > 0 {
		printTable(w, rows)
		fmt.Fprintln(w)
	}
	switch {
	case report.Needed && report.DryRun:
		fmt.Fprintln(w, "This was a dry run, so nothing was tried.")
	case counts[handover.NotYet] > 0:
		fmt.Fprintf(w, "lbshim is still needed for ipMode on %s.\n", plural(counts[handover.NotYet], "Service"))
	case report.Needed:
		fmt.Fprintf(w, "Keep lbshim: nothing was proved for %s.\n", plural(counts[handover.Unknown], "Service"))
	case asked.Name != "" && len(report.Services) == 0:
		fmt.Fprintf(w, "lbshim keeps no Proxy on %[1]s, so there is nothing to hand over; lbshim status %[1]s says why.\n", asked.Name)
	case asked.Namespace != "":
		fmt.Fprintln(w, "Nothing here needs lbshim for ipMode; -A tries the whole cluster.")
	default:
		fmt.Fprintln(w, "lbshim is no longer needed for ipMode on any Service that exists today; docs/guides/hand-over-and-leave.md has the next steps.")
	}
}
