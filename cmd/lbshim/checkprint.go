package main

import (
	"cmp"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/lbshim/lbshim/internal/api"
	"github.com/lbshim/lbshim/internal/cli/check"
	"github.com/lbshim/lbshim/internal/cli/manifest"
	"github.com/lbshim/lbshim/internal/finding"
)

func printCheck(w io.Writer, p painter, report *check.Report) {
	for _, svc := range report.Services {
		outcome := fmt.Sprintf("ipMode %s: %s", svc.IPMode, svc.Message)
		if svc.HostnameOnly {
			outcome = "no ipMode: the status will hold only a hostname"
		}
		fmt.Fprintf(w, "%s (%s): %s\n", p.paint(bold, checkedName(svc)), cmp.Or(svc.Provider, "no provider"), outcome)
		for _, key := range svc.Changes.Keys() {
			if value, set := svc.Changes.Set[key]; !set {
				fmt.Fprintf(w, "  removes %s\n", finding.Plain(key))
			} else if key != api.AnnotationApplied {
				fmt.Fprintf(w, "  sets %s: %s\n", finding.Plain(key), finding.Quote(value))
			}
		}
		for _, f := range svc.Findings {
			fmt.Fprintf(w, "  %s: %s\n", manifest.Place(f.File, f.Line), p.finding(f.Finding))
		}
		if svc.Denied {
			fmt.Fprintf(w, "  %s\n", p.paint(red, "admission would deny it"))
		}
		fmt.Fprintln(w)
	}
	for _, skip := range report.Skipped {
		fmt.Fprintln(w, p.paint(faint, skipLine(skip)))
	}
	fmt.Fprintln(w, checkSummary(report))
}

func checkedName(svc check.Service) string { return finding.Plain(svc.Namespace + "/" + svc.Name) }

func skipLine(skip check.Skip) string {
	return fmt.Sprintf("Skipped, as it needs a cluster: %s: %s", skip.Rule, skip.Message)
}

func checkSummary(report *check.Report) string {
	summary := fmt.Sprintf("%s: %s, %s, %s", plural(len(report.Services), "LoadBalancer Service"),
		plural(report.Count(finding.Error), "error"), plural(report.Count(finding.Warning), "warning"),
		plural(report.Count(finding.Note), "note"))
	if report.OtherObjects > 0 {
		summary += "; " + plural(report.OtherObjects, "other object") + " skipped"
	}
	if len(report.Problems) > 0 {
		summary += "; " + plural(len(report.Problems), "problem") + " in the input"
	}
	return summary
}

var githubLevels = map[finding.Severity]string{finding.Error: "error", finding.Warning: "warning", finding.Note: "notice"}

// printGitHubCommands writes the workflow commands that GitHub Actions shows beside a pull request's lines.
func printGitHubCommands(w io.Writer, report *check.Report) {
	for _, problem := range report.Problems {
		printGitHubCommand(w, "error", problem.File, problem.Line, "input", problem.Message)
	}
	for _, svc := range report.Services {
		for _, f := range svc.Findings {
			message := fmt.Sprintf("%s: %s: %s", checkedName(svc), finding.Plain(f.Field), f.Message)
			printGitHubCommand(w, githubLevels[f.Severity], f.File, f.Line, string(f.Code), message)
		}
	}
	for _, skip := range report.Skipped {
		fmt.Fprintln(w, skipLine(skip))
	}
	fmt.Fprintln(w, checkSummary(report))
}

var (
	githubMessage  = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A")
	githubProperty = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", ":", "%3A", ",", "%2C")
)

func printGitHubCommand(w io.Writer, level, file string, line int, title, message string) {
	place := ""
	if file == manifest.Stdin {
		message = manifest.Place(file, line) + ": " + message
	} else if place = "file=" + githubProperty.Replace(file) + ","; line > 0 {
		place += "line=" + strconv.Itoa(line) + ","
	}
	fmt.Fprintf(w, "::%s %stitle=lbshim %s::%s\n", level, place, githubProperty.Replace(title), githubMessage.Replace(message))
}
