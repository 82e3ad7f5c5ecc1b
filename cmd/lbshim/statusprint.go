package main

import (
	"cmp"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/lbshim/lbshim/internal/cli/status"
	"github.com/lbshim/lbshim/internal/finding"
)

// printStatus keeps remarks off stdout, so that the table can be piped as kubectl's can.
func printStatus(stdout, stderr io.Writer, report *status.Report, asked status.Options, wide bool) {
	switch {
	case asked.Name != "":
		printServiceDetail(stdout, report.Services[0])
	case len(report.Services) > 0:
		printServiceTable(stdout, report.Services, asked.Namespace == "", wide)
	case asked.Namespace != "":
		fmt.Fprintf(stderr, "No LoadBalancer Services in namespace %s; -A shows every namespace.\n", asked.Namespace)
	default:
		fmt.Fprintln(stderr, "No LoadBalancer Services.")
	}
	if asked.Name == "" && len(report.Pools) > 0 {
		rows := [][]string{{"POOL", "SIZE", "USED", "FREE"}}
		for _, use := range report.Pools {
			rows = append(rows, []string{use.Pool, use.Size.String(), strconv.Itoa(use.Used), use.Free.String()})
		}
		fmt.Fprintln(stdout)
		printTable(stdout, rows)
	}
	printExceptions(stdout, report.Exceptions, asked.Name != "")
	for _, remark := range statusRemarks(report) {
		fmt.Fprintln(stderr, "Note:", remark)
	}
}

func statusRemarks(report *status.Report) []string {
	var changes, byLbshim, byVendor, unproven int
	for _, svc := range report.Services {
		switch {
		case svc.Changes():
			changes++
		case svc.SetBy == status.SetByLbshim:
			byLbshim++
		case svc.SetBy == status.SetByVendor:
			byVendor++
		case svc.SetBy == status.SetByUnproven:
			unproven++
		}
	}
	remarks := report.Notes
	if report.Preview {
		remarks = append(remarks, "lbshim would change ipMode on "+plural(changes, "Service"))
	} else if changes > 0 {
		remarks = append(remarks, "ipMode is wrong on "+plural(changes, "Service")+"; if that lasts, run lbshim doctor")
	}
	if byVendor > 0 {
		remark := "the vendor sets Proxy itself on " + plural(byVendor, "Service")
		if !report.Preview && byLbshim > 0 {
			remark += "; lbshim handover tries the rest"
		}
		remarks = append(remarks, remark)
	}
	if unproven > 0 {
		remarks = append(remarks, "on "+plural(unproven, "Service")+
			", Proxy may be left from lbshim; the cloud controller's next sync shows whether it stays")
	}
	return remarks
}

func printServiceTable(w io.Writer, services []status.Service, withNamespace, wide bool) {
	rows := [][]string{{"NAMESPACE", "NAME", "PROVIDER", "ADDRESS", "IPMODE", "WANTED", "REASON", "SET-BY", "FINDINGS", "MESSAGE"}}
	for _, svc := range services {
		rows = append(rows, []string{
			svc.Namespace, svc.Name, orNone(svc.Provider), addresses(svc), orNone(svc.IPMode), orNone(svc.Wanted),
			string(svc.Reason), orNone(svc.SetBy), findingsCell(svc, wide), svc.Message,
		})
	}
	for i := range rows {
		if !wide {
			rows[i] = rows[i][:len(rows[i])-1]
		}
		if !withNamespace {
			rows[i] = rows[i][1:]
		}
	}
	printTable(w, rows)
}

// findingsCell counts findings by severity, or with codes lists them. It is <none> only if everything was checked.
func findingsCell(svc status.Service, codes bool) string {
	var parts []string
	counts := map[finding.Severity]int{}
	for _, f := range svc.Findings {
		counts[f.Severity]++
		if codes {
			parts = append(parts, string(f.Code))
		}
	}
	for _, severity := range []finding.Severity{finding.Error, finding.Warning, finding.Note} {
		if !codes && counts[severity] > 0 {
			parts = append(parts, plural(counts[severity], string(severity)))
		}
	}
	return orNone(strings.Join(append(parts, unchecked(svc)...), ","))
}

func unchecked(svc status.Service) (words []string) {
	for _, check := range svc.Unchecked {
		words = append(words, "unchecked:"+string(check))
	}
	return words
}

func printServiceDetail(w io.Writer, svc status.Service) {
	printTable(w, [][]string{
		{"Name:", svc.Name},
		{"Namespace:", svc.Namespace},
		{"Provider:", orNone(svc.Provider)},
		{"Address:", addresses(svc)},
		{"ipMode:", orNone(svc.IPMode)},
		{"Set by:", orNone(svc.SetBy)},
		{"Wanted:", orNone(svc.Wanted)},
		{"Reason:", string(svc.Reason) + ": " + svc.Message},
		{"Findings:", findingsCell(svc, false)},
	})
	for _, f := range svc.Findings {
		fmt.Fprintln(w, " ", painterFor(w).finding(f))
	}
}

func addresses(svc status.Service) string {
	return cmp.Or(strings.Join(svc.Addresses, ","), "<pending>")
}

func orNone[Text ~string](text Text) string { return cmp.Or(string(text), "<none>") }
