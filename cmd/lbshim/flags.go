package main

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
)

// serviceFlags choose one Service, those of a namespace, or all.
type serviceFlags struct {
	kubectlFlags
	allNamespaces bool
}

func (f *serviceFlags) register(cmd *cobra.Command) {
	cmd.Flags().BoolVarP(&f.allNamespaces, "all-namespaces", "A", false, "Take the Services of every namespace")
	f.kubectlFlags.register(cmd, "Namespace of the Services; the context's by default")
}

// choose gives an empty namespace or name for all.
func (f *serviceFlags) choose(args []string) (namespace, name string, err error) {
	if len(args) > 0 {
		if f.allNamespaces {
			return "", "", errors.New("a Service is named within one namespace: use -n in place of -A")
		}
		name = args[0]
		if kind, bare, typed := strings.Cut(name, "/"); typed {
			if kind != "svc" && kind != "service" && kind != "services" {
				return "", "", fmt.Errorf("%q is not the name of a Service; give its namespace with -n", name)
			}
			name = bare
		}
	}
	if !f.allNamespaces {
		namespace, _, err = f.config().Namespace()
	}
	return namespace, name, err
}

func registerDryRun(cmd *cobra.Command, dryRun *bool, usage string) {
	cmd.Flags().Var((*dryRunFlag)(dryRun), "dry-run", usage+"; kubectl's client and server both mean that")
	cmd.Flags().Lookup("dry-run").NoOptDefVal = "true"
}

// dryRunFlag is a boolean that also takes kubectl's spellings.
type dryRunFlag bool

func (f *dryRunFlag) Type() string   { return "bool" }
func (f *dryRunFlag) String() string { return strconv.FormatBool(bool(*f)) }

func (f *dryRunFlag) Set(text string) error {
	on, err := strconv.ParseBool(text)
	if err != nil && !slices.Contains([]string{"client", "server", "none"}, text) {
		return errors.New("use client, server or none")
	}
	*f = dryRunFlag(on || text == "client" || text == "server")
	return nil
}

func completeFlag(cmd *cobra.Command, name string, values []string) {
	// This fails only for a flag that does not exist.
	_ = cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp))
}
