package main

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/client-go/kubernetes"
	_ "k8s.io/client-go/plugin/pkg/client/auth/oidc" // kubectl reads kubeconfigs that use it.
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/lbshim/lbshim/internal/cli/kube"
)

// defaultRequestTimeout outlasts a dry run through webhooks that all time out.
const defaultRequestTimeout = 45 * time.Second

// kubectlFlags are kubectl's connection flags, for the commands that people run.
type kubectlFlags struct {
	rules     *clientcmd.ClientConfigLoadingRules
	overrides clientcmd.ConfigOverrides
}

func (f *kubectlFlags) register(cmd *cobra.Command, namespaceUsage string) {
	f.rules = clientcmd.NewDefaultClientConfigLoadingRules()
	f.rules.MigrationRules = nil
	cmd.Flags().StringVar(&f.rules.ExplicitPath, "kubeconfig", "", "Path to the kubeconfig file")
	names := clientcmd.RecommendedConfigOverrideFlags("")
	names.ClusterOverrideFlags.APIServer.ShortName = "s"
	names.ContextOverrideFlags.Namespace.Description = namespaceUsage
	names.Timeout.Description = "How long to wait for one request, such as 10s; 0 means " + defaultRequestTimeout.String()
	clientcmd.BindOverrideFlags(&f.overrides, cmd.Flags(), names)
}

func (f *kubectlFlags) config() clientcmd.ClientConfig {
	return clientcmd.NewNonInteractiveDeferredLoadingClientConfig(f.rules, &f.overrides)
}

// givenNamespace is that of --namespace alone, not the context's.
func (f *kubectlFlags) givenNamespace() string { return f.overrides.Context.Namespace }

// run calls work with a client, and puts any failure into one line.
func (f *kubectlFlags) run(ctx context.Context, work func(context.Context, kubernetes.Interface) error) error {
	client, err := f.client()
	if err == nil {
		err = work(ctx, client)
	}
	if _, silent := errors.AsType[exitError](err); silent || err == nil {
		return err
	}
	return errors.New(kube.Explain(err))
}

func (f *kubectlFlags) client() (kubernetes.Interface, error) {
	config, err := f.config().ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, errors.New("no cluster is configured: set KUBECONFIG, or pass --kubeconfig")
	}
	if err != nil {
		return nil, err
	}
	if config.Timeout == 0 {
		config.Timeout = defaultRequestTimeout
	}
	config.QPS, config.Burst = 100, 200
	config.UserAgent = "lbshim/" + currentVersion()
	config.WarningHandler = rest.NoWarnings{}
	return kubernetes.NewForConfig(config)
}
