package main

import (
	"context"

	"github.com/spf13/cobra"
	"k8s.io/client-go/kubernetes"

	"github.com/lbshim/lbshim/internal/cli/status"
	"github.com/lbshim/lbshim/internal/config"
	"github.com/lbshim/lbshim/internal/provider"
)

type statusFlags struct {
	output                             outputFlag
	services                           serviceFlags
	config, provider, releaseNamespace string
	violations                         bool
}

func newStatusCommand() *cobra.Command {
	var flags statusFlags
	cmd := &cobra.Command{
		Use:   "status [SERVICE]",
		Short: "Show what lbshim does, or would do, about each LoadBalancer Service",
		Long: `Show each LoadBalancer Service's ipMode, what lbshim wants it to be and why, who set it, and its findings.

It only reads. It uses the installed config; before an install it is a preview.`,
		Example: `  # Every namespace, and the use of each pool
  lbshim status -A

  # One Service in detail
  lbshim status -n ingress-nginx ingress-nginx-controller

  # Who breaks which policy rule, and who is excused
  lbshim status -A --violations

  # Preview a config before installing or upgrading
  lbshim status -A --config lbshim.yaml`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			return flags.services.run(cmd.Context(), func(ctx context.Context, client kubernetes.Interface) error {
				options, err := flags.options(args)
				if err != nil {
					return err
				}
				report, err := status.Run(ctx, client, options)
				if err != nil {
					return err
				}
				return flags.output.print(cmd.OutOrStdout(), report, func() {
					if flags.violations {
						printViolations(cmd.OutOrStdout(), cmd.ErrOrStderr(), report, options)
					} else {
						printStatus(cmd.OutOrStdout(), cmd.ErrOrStderr(), report, options, flags.output.format == formatWide)
					}
				})
			})
		},
	}
	flags.services.register(cmd)
	cmd.Flags().StringVar(&flags.config, "config", "", "Preview with this config or values file in place of the installed one")
	cmd.Flags().StringVar(&flags.provider, "provider", "", "Preview with this provider in place of the config's")
	cmd.Flags().StringVar(&flags.releaseNamespace, "release-namespace", "", releaseNamespaceUsage)
	cmd.Flags().BoolVar(&flags.violations, "violations", false, "List the policy rules that Services break, and the exceptions")
	flags.output.register(cmd, formatWide, formatJSON, formatYAML)
	completeFlag(cmd, "provider", providerNames())
	return cmd
}

const releaseNamespaceUsage = "Namespace that lbshim is installed in; searched for by default"

func (f *statusFlags) options(args []string) (status.Options, error) {
	options := status.Options{ReleaseNamespace: f.releaseNamespace, Provider: provider.Name(f.provider), OnlyViolators: f.violations}
	var err error
	if options.Namespace, options.Name, err = f.services.choose(args); err == nil && f.config != "" {
		options.Config, err = config.LoadPreview(f.config)
	}
	return options, err
}
