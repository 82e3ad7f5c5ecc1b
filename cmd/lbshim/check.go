package main

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/lbshim/lbshim/internal/cli/check"
	"github.com/lbshim/lbshim/internal/cli/manifest"
	"github.com/lbshim/lbshim/internal/config"
	"github.com/lbshim/lbshim/internal/finding"
	"github.com/lbshim/lbshim/internal/provider"
)

type checkFlags struct {
	config, provider           string
	namespace, namespaceLabels string
	base, baseRef, failOn      string
	exclude                    []string
	output                     outputFlag
}

var thresholds = []string{string(check.FailOnError), string(check.FailOnWarning), string(check.FailOnDenied)}

func newCheckCommand() *cobra.Command {
	var flags checkFlags
	cmd := &cobra.Command{
		Use:   "check FILE|FOLDER|-...",
		Short: "Check LoadBalancer Services in manifests, without a cluster",
		Long: `Give the verdicts of admission on the LoadBalancer Services in YAML or JSON manifests,
and on their settings in Gateways, HelmReleases, values files and patches.

Exit status: 1 if a new finding is an error (see --fail-on), 2 if input or usage is wrong, else 0.`,
		Example: `  # Check a folder
  lbshim check --provider hetzner deploy/

  # Check a chart under the cluster's policy
  helm template ingress ./chart | lbshim check --config lbshim.yaml -n team-a -

  # Annotate a pull request, and find the edits that would cost a live load balancer
  lbshim check --config values.yaml --base-ref origin/main -o github deploy/

  # Compare with the cluster
  kubectl get services -A -o yaml | lbshim check --provider scaleway --base - deploy/

  # See the manifests as admission would change them
  lbshim check --provider scaleway -o yaml service.yaml`,
		RunE: flags.run,
	}
	cmd.Flags().StringVar(&flags.provider, "provider", "",
		"Provider of the Services that have no loadBalancerClass; overrides the config's")
	cmd.Flags().StringVar(&flags.config, "config", "", "Config file, or the values file of the release")
	cmd.Flags().StringVarP(&flags.namespace, "namespace", "n", "default", "Namespace of the Services that name none")
	cmd.Flags().StringVar(&flags.namespaceLabels, "namespace-labels", "", "Labels of the Services' namespaces, as key=value,key=value")
	cmd.Flags().StringVar(&flags.base, "base", "", "File, folder or - with the Services that are live: older manifests, or an export")
	cmd.Flags().StringVar(&flags.baseRef, "base-ref", "", "Git revision at which the same paths hold the Services that are live")
	cmd.Flags().StringVar(&flags.failOn, "fail-on", thresholds[0], "What makes the exit status 1: "+strings.Join(thresholds, ", "))
	cmd.Flags().StringArrayVar(&flags.exclude, "exclude", nil, "Glob of files or folders to leave out; may be repeated")
	flags.output.register(cmd, formatJSON, formatGitHub, formatYAML, formatSARIF)
	completeFlag(cmd, "fail-on", thresholds)
	completeFlag(cmd, "provider", providerNames())
	return cmd
}

func providerNames() []string {
	var names []string
	for _, name := range provider.Names() {
		names = append(names, string(name))
	}
	return names
}

func (f *checkFlags) run(cmd *cobra.Command, paths []string) error {
	if len(paths) == 0 {
		return errors.New("name a file or a folder to check, or - for standard input")
	}
	threshold := check.Threshold(f.failOn)
	if !slices.Contains(thresholds, f.failOn) {
		return fmt.Errorf("--fail-on: %s is not one of %s", finding.Quote(f.failOn), strings.Join(thresholds, ", "))
	}
	cfg, err := f.loadConfig()
	if err != nil {
		return err
	}
	for _, warning := range cfg.Warnings() {
		fmt.Fprintf(cmd.ErrOrStderr(), "warning: config %s: %s\n", manifest.Place(f.config, 0), warning)
	}
	options, err := f.options(cmd.Flags().Changed("namespace-labels"))
	if err != nil {
		return err
	}
	// Reading stdin cannot be cancelled, and there is nothing to finish: let the first signal end the process.
	signal.Reset(os.Interrupt, syscall.SIGTERM)
	reading := check.ReadOptions(cfg, f.exclude)
	if options.Base, paths, err = f.readBase(cmd, paths, reading); err != nil {
		return err
	}
	files := manifest.Read(paths, cmd.InOrStdin(), reading)
	report := check.Run(cfg, files, options)
	if err := f.print(cmd, report, files); err != nil {
		return err
	}
	switch {
	case len(report.Problems) > 0:
		return exitError{2}
	case threshold == check.FailOnWarning && report.Unjudged() != "":
		fmt.Fprintln(cmd.ErrOrStderr(), "error: --fail-on warning:", report.Unjudged())
		return exitError{1}
	case report.Fails(threshold):
		return exitError{1}
	}
	return nil
}

// readBase also returns the paths that are left to read. A flag that is set to nothing, as by an unset variable, is an error.
func (f *checkFlags) readBase(cmd *cobra.Command, paths []string, reading manifest.Options) (*check.Base, []string, error) {
	switch hasPath, hasRevision := cmd.Flags().Changed("base"), cmd.Flags().Changed("base-ref"); {
	case !hasPath && !hasRevision:
		return nil, paths, nil
	case hasPath && hasRevision:
		return nil, nil, errors.New("give --base or --base-ref, not both")
	case f.base+f.baseRef == "":
		return nil, nil, errors.New("--base and --base-ref need a value")
	case f.base == "-" && slices.Contains(paths, "-"):
		return nil, nil, errors.New("standard input cannot be both the base and the input")
	case hasPath:
		base, err := check.ReadBase(f.base, paths, cmd.InOrStdin(), reading)
		if err != nil {
			return nil, nil, fmt.Errorf("--base: %w", err)
		}
		return base, paths, nil
	}
	base, remaining, err := check.ReadRevision(cmd.Context(), f.baseRef, paths, reading)
	if err != nil {
		return nil, nil, fmt.Errorf("--base-ref: %w", err)
	}
	return base, remaining, nil
}

func (f *checkFlags) loadConfig() (*config.Config, error) {
	cfg, err := config.LoadPreview(f.config)
	if err != nil {
		return nil, err
	}
	names := providerNames()
	for _, custom := range cfg.CustomProviders {
		names = append(names, string(custom.Name))
	}
	name := cmp.Or(provider.Name(f.provider), cfg.Provider)
	switch {
	case name == provider.Auto:
		return nil, fmt.Errorf("only a cluster's nodes can show the provider, "+
			"so name it with --provider or in the config: %s", strings.Join(names, ", "))
	case !slices.Contains(names, string(name)):
		return nil, fmt.Errorf("--provider: %s is not a provider; use one of %s", finding.Quote(f.provider), strings.Join(names, ", "))
	}
	return cfg.WithProvider(name)
}

func (f *checkFlags) options(hasLabels bool) (check.Options, error) {
	options := check.Options{Namespace: f.namespace, Now: time.Now()}
	if len(validation.IsDNS1123Label(f.namespace)) > 0 {
		return options, fmt.Errorf("--namespace: %s is not the name of a namespace", finding.Quote(f.namespace))
	}
	if hasLabels {
		var err error
		if options.NamespaceLabels, err = labels.ConvertSelectorToLabelsMap(f.namespaceLabels); err != nil {
			return options, fmt.Errorf("--namespace-labels: %s is not a list of labels such as tier=gold,team=a",
				finding.Quote(f.namespaceLabels))
		}
	}
	return options, nil
}

func (f *checkFlags) print(cmd *cobra.Command, report *check.Report, files []*manifest.File) error {
	stdout, stderr := bufio.NewWriter(cmd.OutOrStdout()), cmd.ErrOrStderr()
	var err error
	switch f.output.format {
	case formatGitHub:
		printGitHubCommands(stdout, report)
		return stdout.Flush()
	case formatSARIF:
		err = report.WriteSARIF(stdout, currentVersion())
	case formatYAML:
		printCheck(stderr, painterFor(stderr), report)
		if len(report.Embedded) > 0 {
			fmt.Fprintf(stderr, "warning: only whole Services get the vendor's keys; the settings in %s are printed as they are\n",
				plural(len(report.Embedded), "other place"))
		}
		// A stream that lacks some documents must not reach kubectl apply --prune.
		if len(report.Problems) == 0 {
			err = report.WriteManifests(stdout, files)
		}
	default:
		err = f.output.print(stdout, report, func() { printCheck(stdout, painterFor(cmd.OutOrStdout()), report) })
	}
	err = errors.Join(err, stdout.Flush())
	if warning := report.NothingChecked(); warning != "" {
		fmt.Fprintln(stderr, "warning:", warning)
	}
	for _, problem := range report.Problems {
		fmt.Fprintln(stderr, painterFor(stderr).paint(red, "error:"), problem)
	}
	return err
}
