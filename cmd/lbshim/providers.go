package main

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lbshim/lbshim/internal/api"
	"github.com/lbshim/lbshim/internal/config"
	"github.com/lbshim/lbshim/internal/finding"
	"github.com/lbshim/lbshim/internal/provider"
)

type providersReport struct {
	Providers []provider.Description `json:"providers"`
}

func newProvidersCommand() *cobra.Command {
	var configPath string
	var output outputFlag
	cmd := &cobra.Command{
		Use:   "providers [NAME]",
		Short: "List the providers that lbshim knows, or show one with its keys",
		Example: `  # Which clouds set ipMode by themselves?
  lbshim providers

  # One provider's intents and annotations
  lbshim providers linode

  # Include the custom providers of a config
  lbshim providers --config config.yaml -o json`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			described, err := describeProviders(configPath, args)
			if err != nil {
				return err
			}
			w := cmd.OutOrStdout()
			return output.print(w, providersReport{described}, func() {
				if len(args) == 1 {
					printProvider(w, described[0])
				} else {
					printProviderList(w, described)
				}
			})
		},
	}
	cmd.ValidArgs = providerNames()
	cmd.Flags().StringVar(&configPath, "config", "", "Config or values file whose custom providers to include")
	output.register(cmd, formatJSON)
	return cmd
}

// describeProviders returns the provider that args names, or all of them.
func describeProviders(configPath string, args []string) ([]provider.Description, error) {
	cfg, err := config.LoadPreview(configPath)
	if err != nil {
		return nil, err
	}
	all := cfg.Providers().Describe()
	if len(args) == 0 {
		return all, nil
	}
	p, err := cfg.Providers().Named(provider.Name(args[0]))
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(all, func(d provider.Description) bool { return d.Name != p.Name() }), nil
}

func printProviderList(w io.Writer, described []provider.Description) {
	served := [][]string{{"NAME", "VERSION READ", "KEYS", "SETS IPMODE ITSELF"}}
	leftAlone := [][]string{{}, {"LEFT ALONE", "WHY"}}
	for _, d := range described {
		if d.LeftAlone != "" {
			leftAlone = append(leftAlone, []string{string(d.Name), d.LeftAlone})
		} else {
			served = append(served, []string{string(d.Name), cmp.Or(d.VersionRead, "custom"), strconv.Itoa(len(d.Keys)), d.NativeIPMode()})
		}
	}
	printTable(w, slices.Concat(served, leftAlone))
}

func printProvider(w io.Writer, d provider.Description) {
	var rows [][]string
	fact := func(label string, values ...string) {
		if value := strings.Join(values, ", "); value != "" {
			rows = append(rows, []string{label + ":", value})
		}
	}
	fact("Provider", string(d.Name))
	if d.Source != "" {
		fact("Vendor", d.Title)
		fact("Read from", d.Source+" "+d.VersionRead)
	}
	fact("Left alone", d.LeftAlone)
	fact("Sets ipMode itself", d.NativeIPMode())
	for _, prefix := range d.ProviderIDPrefixes {
		fact("providerID prefix", finding.Plain(prefix))
	}
	fact("Classes", d.Classes...)
	fact("Key prefixes", d.KeyPrefixes...)
	if len(d.Intents) > 0 {
		rows = append(rows, nil, []string{"INTENT", "SUPPORT"})
	}
	for _, intent := range d.Intents {
		rows = append(rows, []string{api.Prefix + string(intent.Intent), intent.Support})
	}
	printTable(w, rows)
	for _, note := range d.Notes {
		fmt.Fprintf(w, "\n%s\n", note)
	}
	printProviderKeys(w, d.Keys)
}

// printProviderKeys gives each key two lines, as a name alone can fill a terminal's width.
func printProviderKeys(w io.Writer, keys []provider.KeyDescription) {
	if len(keys) > 0 {
		fmt.Fprintln(w, "\nKEYS")
	}
	for _, k := range keys {
		details := []string{k.Values}
		if k.OnBadValue != "" {
			details = append(details, "anything else: "+k.OnBadValue)
		}
		fmt.Fprintf(w, "%s\n    %s\n", k.Name, strings.Join(append(details, k.Remarks()...), "; "))
	}
}
