package main

import (
	"context"
	"errors"
	"log"
	"os"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/lbshim/lbshim/internal/api"
	"github.com/lbshim/lbshim/internal/cli/verify"
	"github.com/lbshim/lbshim/internal/cli/verify/probe"
)

func newVerifyCommand() *cobra.Command {
	var flags statusFlags
	var options verify.Options
	cmd := &cobra.Command{
		Use:   "verify [SERVICE]",
		Short: "Call each load balancer and its backend from a pod, and say what fails and why",
		Long: `For each TCP port, find out what the backend takes (a PROXY header, TLS), whether that matches what the load
balancer sends, and whether a pod's call to the load balancer is answered.

It runs one short-lived pod in each namespace, and changes nothing else. The exit code is 1 if a finding is an error,
or if the pod cannot run.`,
		Example: `  # One Service, before or after turning PROXY on
  lbshim verify -n ingress-nginx ingress-nginx-controller

  # Every Service, before lbshim is installed
  lbshim verify -A --image registry.example.com/lbshim:0.1.0`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			if options.Timeout <= 0 {
				return errors.New("--timeout must be above zero, such as 2m")
			}
			options.Progress = log.New(cmd.ErrOrStderr(), "", 0)
			return flags.services.run(cmd.Context(), func(ctx context.Context, client kubernetes.Interface) (err error) {
				if options.Options, err = flags.options(args); err != nil {
					return err
				}
				report, err := verify.Run(ctx, client, options)
				if err != nil {
					return err
				}
				err = flags.output.print(cmd.OutOrStdout(), report, func() { printVerify(cmd.OutOrStdout(), report, options.Namespace) })
				for _, problem := range report.Problems {
					cmd.PrintErrf("error: namespace %s: %s\n", problem.Namespace, problem.Message)
				}
				if err == nil && report.Failed() {
					return exitError{1}
				}
				return err
			})
		},
	}
	flags.services.register(cmd)
	cmd.Flags().StringVar(&options.Image, "image", "", "lbshim's image, for the pod; the installed release's by default")
	cmd.Flags().StringVar(&options.PullSecret, "image-pull-secret", "", "Secret in the Services' namespace to pull the image with")
	cmd.Flags().DurationVar(&options.Timeout, "timeout", 2*time.Minute, "How long to wait for one pod")
	cmd.Flags().StringVar(&flags.config, "config", "", "Read the Services with this config file in place of the installed one")
	cmd.Flags().StringVar(&flags.provider, "provider", "", "Read the Services with this provider in place of the config's")
	cmd.Flags().StringVar(&flags.releaseNamespace, "release-namespace", "", releaseNamespaceUsage)
	flags.output.register(cmd, formatJSON, formatYAML)
	completeFlag(cmd, "provider", providerNames())
	return cmd
}

func newProbeCommand() *cobra.Command {
	var path string
	cmd := &cobra.Command{
		Use:     api.ProbeCommand + " TARGET...",
		Short:   "Make the calls of verify, inside its pod",
		Example: "  lbshim " + api.ProbeCommand + " v2/192.0.2.1:443",
		Hidden:  true,
		RunE: func(cmd *cobra.Command, args []string) error {
			targets, err := probe.ParseTargets(args)
			if err != nil {
				return err
			}
			message, err := probe.Encode(probe.Run(cmd.Context(), targets))
			if err = errors.Join(err, cmd.Context().Err()); err != nil {
				return err
			}
			return os.WriteFile(path, []byte(message), 0o600)
		},
	}
	cmd.Flags().StringVar(&path, "results", corev1.TerminationMessagePathDefault, "File for the results")
	return cmd
}
