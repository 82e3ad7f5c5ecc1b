package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/client-go/kubernetes"

	"github.com/lbshim/lbshim/internal/cli/status"
	"github.com/lbshim/lbshim/internal/config"
	"github.com/lbshim/lbshim/internal/provider"
)

type statusFlags struct {
	kubectl                            kubectlFlags
	output                             outputFlag
	allNamespaces                      bool
	config, provider, releaseNamespace string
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

  # Preview a config before installing or upgrading
  lbshim status -A --config lbshim.yaml`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			return flags.kubectl.run(cmd.Context(), func(ctx context.Context, client kubernetes.Interface) error {
				options, err := flags.options(args)
				if err != nil {
					return err
				}
				report, err := status.Run(ctx, client, options)
				if err != nil {
					return err
				}
				return flags.output.print(cmd.OutOrStdout(), report, func() {
					printStatus(cmd.OutOrStdout(), cmd.ErrOrStderr(), report, options, flags.output.format == formatWide)
				})
			})
		},
	}
	cmd.Flags().BoolVarP(&flags.allNamespaces, "all-namespaces", "A", false, "Show the Services of every namespace")
	cmd.Flags().StringVar(&flags.config, "config", "", "Preview with this config file in place of the installed one")
	cmd.Flags().StringVar(&flags.provider, "provider", "", "Preview with this provider in place of the config's")
	cmd.Flags().StringVar(&flags.releaseNamespace, "release-namespace", "", releaseNamespaceUsage)
	flags.output.register(cmd, formatWide, formatJSON, formatYAML)
	flags.kubectl.register(cmd, "Namespace of the Services; the context's by default")
	completeProviders(cmd)
	return cmd
}

const releaseNamespaceUsage = "Namespace that lbshim is installed in; searched for by default"

func (f *statusFlags) options(args []string) (status.Options, error) {
	options := status.Options{ReleaseNamespace: f.releaseNamespace, Provider: provider.Name(f.provider)}
	if len(args) > 0 {
		if f.allNamespaces {
			return options, errors.New("a Service is named within one namespace: use -n in place of -A")
		}
		options.Name = args[0]
		if kind, name, typed := strings.Cut(args[0], "/"); typed {
			if kind != "svc" && kind != "service" && kind != "services" {
				return options, fmt.Errorf("%q is not the name of a Service; give its namespace with -n", args[0])
			}
			options.Name = name
		}
	}
	var err error
	if f.config != "" {
		if options.Config, err = config.Load(f.config); err != nil {
			return options, err
		}
	}
	if !f.allNamespaces {
		options.Namespace, _, err = f.kubectl.config().Namespace()
	}
	return options, err
}
