package main

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/lbshim/lbshim/internal/cli/verify"
)

func printVerify(w io.Writer, report *verify.Report, namespace string) {
	if len(report.Services) == 0 {
		where := "the cluster"
		if namespace != "" {
			where = "namespace " + namespace
		}
		fmt.Fprintf(w, "No LoadBalancer Services in %s, so nothing was verified.\n", where)
		return
	}
	rows := [][]string{{"NAMESPACE", "NAME", "PORT", "BACKEND", "TAKES-PROXY", "LB-SENDS-PROXY", "MATCH", "POD-CALL", "RESULT"}}
	counts := map[verify.Result]int{}
	for _, svc := range report.Services {
		counts[svc.Result]++
		if len(svc.Ports) == 0 {
			rows = append(rows, []string{svc.Namespace, svc.Name, "-", "-", "-", "-", "-", "-", string(svc.Result)})
		}
		for _, port := range svc.Ports {
			rows = append(rows, []string{
				svc.Namespace, svc.Name, strconv.Itoa(int(port.Port)), string(port.Backend.Protocol), string(port.Backend.Proxy),
				string(port.LoadBalancer.SendsProxy), string(port.Match), callsCell(port.Calls), string(port.Result),
			})
		}
	}
	if namespace != "" {
		for i := range rows {
			rows[i] = rows[i][1:]
		}
	}
	printTable(w, rows)
	fmt.Fprintln(w)
	paint := painterFor(w)
	for _, svc := range report.Services {
		if len(svc.Findings) == 0 {
			continue
		}
		fmt.Fprintln(w, paint.paint(bold, svc.Namespace+"/"+svc.Name))
		for _, f := range svc.Findings {
			fmt.Fprintln(w, " ", paint.finding(f))
		}
		fmt.Fprintln(w)
	}
	fmt.Fprintf(w, "%s: %d passed, %d failed, %d unknown.\n", plural(len(report.Services), "Service"),
		counts[verify.Pass], counts[verify.Fail], counts[verify.Undetermined])
}

var (
	answerWords = map[verify.Answer]string{verify.Yes: "answered", verify.No: "fails", verify.Unknown: "unknown"}
	pathWords   = map[verify.Answer]string{verify.Yes: " (through LB)", verify.No: " (bypass)"}
)

func callsCell(calls []verify.Call) string {
	var parts []string
	for _, call := range calls {
		parts = append(parts, answerWords[call.Answered]+pathWords[call.Through])
	}
	return orNone(strings.Join(slices.Compact(parts), ", "))
}
