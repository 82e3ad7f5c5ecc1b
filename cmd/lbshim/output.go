package main

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"
	"golang.org/x/term"
	"sigs.k8s.io/yaml"

	"github.com/lbshim/lbshim/internal/finding"
)

type format string

const (
	formatText   format = "text"
	formatWide   format = "wide"
	formatJSON   format = "json"
	formatYAML   format = "yaml"
	formatGitHub format = "github"
	formatSARIF  format = "sarif"
)

// outputFlag is -o, limited to the formats that a command has.
type outputFlag struct {
	format  format
	allowed []string
}

func (o *outputFlag) register(cmd *cobra.Command, others ...format) {
	o.format, o.allowed = formatText, []string{string(formatText)}
	for _, other := range others {
		o.allowed = append(o.allowed, string(other))
	}
	cmd.Flags().VarP(o, "output", "o", "Output format: "+strings.Join(o.allowed, ", "))
	completeFlag(cmd, "output", o.allowed)
}

func (o *outputFlag) String() string { return string(o.format) }

func (o *outputFlag) Type() string { return "format" }

func (o *outputFlag) Set(value string) error {
	if !slices.Contains(o.allowed, value) {
		return fmt.Errorf("use one of %s", strings.Join(o.allowed, ", "))
	}
	o.format = format(value)
	return nil
}

// print writes a report as JSON or YAML, or else leaves it to forPeople.
func (o *outputFlag) print(w io.Writer, report any, forPeople func()) error {
	switch o.format {
	case formatJSON:
		encoder := json.NewEncoder(w)
		encoder.SetIndent("", "  ")
		encoder.SetEscapeHTML(false)
		return encoder.Encode(report)
	case formatYAML:
		text, err := yaml.Marshal(report)
		if err == nil {
			_, err = w.Write(text)
		}
		return err
	}
	forPeople()
	return nil
}

// printTable aligns rows as kubectl does.
func printTable(w io.Writer, rows [][]string) {
	table := tabwriter.NewWriter(w, 0, 0, 3, ' ', 0)
	for _, row := range rows {
		fmt.Fprintln(table, strings.Join(row, "\t"))
	}
	table.Flush()
}

// colour is an ANSI graphics code.
type colour string

const (
	bold   colour = "1"
	faint  colour = "2"
	red    colour = "31"
	green  colour = "32"
	yellow colour = "33"
	cyan   colour = "36"
)

var severityColours = map[finding.Severity]colour{finding.Error: red, finding.Warning: yellow, finding.Note: cyan}

// painter colours text when it is true.
type painter bool

func painterFor(w io.Writer) painter {
	file, isFile := w.(*os.File)
	return painter(isFile && term.IsTerminal(int(file.Fd())) && wantsColour())
}

func wantsColour() bool { return os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb" }

func (p painter) paint(c colour, text string) string {
	if !p {
		return text
	}
	return "\x1b[" + string(c) + "m" + text + "\x1b[0m"
}

func (p painter) finding(f finding.Finding) string {
	return p.paint(severityColours[f.Severity], string(f.Severity)) + " " + f.String()
}

func plural(count int, noun string) string {
	if count != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", count, noun)
}
