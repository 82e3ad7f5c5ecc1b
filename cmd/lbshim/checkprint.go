package main

import (
	"cmp"
	"fmt"
	"io"
	"slices"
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
		fmt.Fprintf(w, "%s (%s): %s\n", p.paint(bold, svc.Title()), cmp.Or(svc.Provider, "no provider"), outcome)
		for _, key := range svc.Changes.Keys() {
			if value, set := svc.Changes.Set[key]; !set {
				fmt.Fprintf(w, "  removes %s\n", finding.Plain(key))
			} else if key != api.AnnotationApplied {
				fmt.Fprintf(w, "  sets %s: %s\n", finding.Plain(key), finding.Quote(value))
			}
		}
		printVerdict(w, p, svc.Findings, svc.Denied, "admission would deny it")
	}
	for _, e := range report.Embedded {
		fmt.Fprintf(w, "%s (%s): settings at %s\n", p.paint(bold, e.Title()), cmp.Or(e.Provider, "no provider"),
			manifest.Place(e.File, e.Line))
		printVerdict(w, p, e.Findings, e.Denied, "admission would deny a new Service with them")
	}
	for _, removed := range report.Removed {
		fmt.Fprintf(w, "%s: a load balancer in the base only\n", p.paint(bold, removed.Title()))
		printVerdict(w, p, removed.Findings, removed.Denied, "admission would deny it")
	}
	for _, caveat := range report.Caveats() {
		fmt.Fprintln(w, p.paint(faint, caveat))
	}
	fmt.Fprintln(w, checkSummary(report))
}

func printVerdict(w io.Writer, p painter, findings []check.Finding, denied bool, denial string) {
	for _, f := range findings {
		text := p.finding(f.Finding)
		if f.Old {
			text = p.paint(faint, fmt.Sprintf("old %s %s", f.Severity, f.Finding))
		}
		fmt.Fprintf(w, "  %s: %s\n", manifest.Place(f.File, f.Line), text)
	}
	if denied {
		fmt.Fprintf(w, "  %s\n", p.paint(red, denial))
	}
	fmt.Fprintln(w)
}

func checkSummary(report *check.Report) string {
	summary := plural(len(report.Services), "LoadBalancer Service")
	if report.Compared {
		live := slices.DeleteFunc(slices.Clone(report.Services), func(svc check.Service) bool { return !svc.Live })
		summary += fmt.Sprintf(" (%d in the base)", len(live))
	}
	if len(report.Embedded) > 0 {
		summary += " and settings in " + plural(len(report.Embedded), "other place")
	}
	if report.Checked() == 0 {
		summary += ": nothing was checked"
	} else {
		summary += fmt.Sprintf(": %s, %s, %s", plural(report.Count(finding.Error), "error"),
			plural(report.Count(finding.Warning), "warning"), plural(report.Count(finding.Note), "note"))
	}
	if old := slices.DeleteFunc(report.Findings(), func(f check.Finding) bool { return !f.Old }); len(old) > 0 {
		summary += "; " + plural(len(old), "old finding")
	}
	// An object that holds settings is among the others, and was not skipped.
	if report.OtherObjects > 0 && len(report.Embedded) == 0 {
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
	for _, entry := range report.Entries() {
		level, title := githubLevels[entry.Severity], entry.Code
		if entry.Old {
			level, title = "notice", fmt.Sprintf("%s (old %s)", title, entry.Severity)
		}
		printGitHubCommand(w, level, entry.File, entry.Line, title, entry.Message)
	}
	if warning := report.NothingChecked(); warning != "" {
		fmt.Fprintf(w, "::warning title=lbshim::%s\n", warning)
	}
	for _, caveat := range report.Caveats() {
		// The runner also obeys "##[" in the middle of a line.
		fmt.Fprintln(w, strings.ReplaceAll(caveat, "##[", "## ["))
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
