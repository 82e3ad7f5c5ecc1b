package check

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/lbshim/lbshim/internal/cli/manifest"
	"github.com/lbshim/lbshim/internal/finding"
)

// codeInput stands for a code where a problem in the input is listed among the findings.
const codeInput = "input"

// Entry is a finding or a problem, in a form that needs no heading.
type Entry struct {
	Severity      finding.Severity
	Code, Message string
	File          string
	Line          int
	Old           bool
}

// Entries lists the problems and every finding. Files are named from the top of the repository, as GitHub needs.
func (r *Report) Entries() []Entry {
	var entries []Entry
	for _, problem := range r.Problems {
		entries = append(entries, Entry{
			Severity: finding.Error, Code: codeInput, Message: problem.Message, File: problem.File, Line: problem.Line,
		})
	}
	add := func(title string, findings []Finding) {
		for _, f := range findings {
			message := fmt.Sprintf("%s: %s: %s", title, finding.Plain(f.Field), f.Message)
			entries = append(entries, Entry{f.Severity, string(f.Code), message, f.File, f.Line, f.Old})
		}
	}
	for _, svc := range r.Services {
		add(svc.Title(), svc.Findings)
	}
	for _, embedded := range r.Embedded {
		add(embedded.Title(), embedded.Findings)
	}
	for _, removed := range r.Removed {
		add(removed.Title(), removed.Findings)
	}
	if top, here := workTree(); top != "" {
		for i, entry := range entries {
			file := entry.File
			if !filepath.IsAbs(file) {
				file = filepath.Join(here, file)
			}
			if below, err := filepath.Rel(top, file); err == nil && filepath.IsLocal(below) && entry.File != manifest.Stdin {
				entries[i].File = filepath.ToSlash(below)
			}
		}
	}
	return entries
}

// workTree finds the top of the repository around the current folder, if there is one. It needs no git.
func workTree() (top, here string) {
	here, _, err := nearestFolder(".")
	for top = here; err == nil; top = filepath.Dir(top) {
		if _, absent := os.Lstat(filepath.Join(top, ".git")); absent == nil {
			return top, here
		} else if top == filepath.Dir(top) {
			break
		}
	}
	return "", ""
}

// Title is safe to print.
func (s Service) Title() string { return finding.Plain(s.Namespace + "/" + s.Name) }

// Title is safe to print.
func (r Removed) Title() string { return finding.Plain(r.Namespace + "/" + r.Name) }

// Title is safe to print.
func (e Embedded) Title() string { return finding.Plain(strings.TrimSpace(e.Kind + " " + e.Name)) }
