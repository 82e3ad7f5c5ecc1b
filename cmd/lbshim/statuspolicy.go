package main

import (
	"fmt"
	"io"
	"strings"

	"github.com/lbshim/lbshim/internal/cli/kube"
	"github.com/lbshim/lbshim/internal/cli/status"
)

func printViolations(stdout, stderr io.Writer, report *status.Report, asked status.Options) {
	rows := [][]string{{"NAMESPACE", "NAME", "RULE", "MODE", "FINDING"}}
	for _, svc := range report.Services {
		for _, v := range svc.Violations {
			rows = append(rows, []string{svc.Namespace, svc.Name, kube.OneLine(v.Rule), string(v.Mode), kube.OneLine(v.String())})
		}
		if svc.MayBreakMore() {
			rows = append(rows, []string{svc.Namespace, svc.Name, "<unchecked>", "<unchecked>", strings.Join(unchecked(svc), ",")})
		}
	}
	switch {
	case len(report.Services) > 0:
		printTable(stdout, rows)
	case asked.Name != "":
		fmt.Fprintf(stderr, "Service %s breaks no rule.\n", asked.Name)
	case asked.Namespace != "":
		fmt.Fprintf(stderr, "No Service in namespace %s breaks a rule; -A shows every namespace.\n", asked.Namespace)
	default:
		fmt.Fprintln(stderr, "No Service breaks a rule.")
	}
	printExceptions(stdout, report.Exceptions, true)
	for _, note := range report.Notes {
		fmt.Fprintln(stderr, "Note:", note)
	}
}

// printExceptions shows those that are about to end, or all.
func printExceptions(w io.Writer, exceptions []status.Exception, all bool) {
	rows := [][]string{{"EXCEPTION-FOR", "RULES", "UNTIL", "REASON"}}
	for _, e := range exceptions {
		until := e.Until
		if e.EndsSoon {
			until += " (ends soon)"
		} else if !all {
			continue
		}
		rows = append(rows, []string{
			kube.OneLine(strings.Join(e.Services, ",")), kube.OneLine(strings.Join(e.Rules, ",")), until, kube.OneLine(e.Reason),
		})
	}
	if len(rows) > 1 {
		fmt.Fprintln(w)
		printTable(w, rows)
	}
}
