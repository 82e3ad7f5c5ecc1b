// Package manifest reads Services from YAML and JSON as kubectl does, and remembers where each field was.
package manifest

import (
	"errors"
	"fmt"

	"github.com/lbshim/lbshim/internal/finding"
)

// The limits are far above real use. Input past one is refused.
const (
	maxFileBytes = 128 << 20
	// maxEntries bounds the parser's memory, which is spent per value and not per byte.
	maxEntries = 5_000_000
	maxDepth   = 500
	// maxAliasBytes is how much the aliases of one file may add to it.
	maxAliasBytes = 32 << 20
	// maxServiceBytes is the API server's own limit on a request.
	maxServiceBytes = 3 << 20
)

// File is what could be read of one input. A fault in one document does not hide the others.
type File struct {
	Name string
	// Skipped is set when the file, or a document of it, was not read and that is no Problem.
	Skipped SkipReason
	// Incomplete is set when what was skipped may hold Kubernetes objects.
	Incomplete bool
	// EmptyFolder is set for a folder whose one Problem is that it holds nothing to read.
	EmptyFolder bool
	// Broken holds the faults of the skipped documents that look like Kubernetes objects.
	Broken    []Problem
	Documents []*Document
	Fragments []*Fragment
	// Inactive are the settings beside another type of Service, or beside enabled: false.
	Inactive []*Fragment
	// Templates are strings that hold settings, and cannot be read before they are rendered.
	Templates []Variable
	Related   Related
	// Namespaces holds the labels of the Namespace objects in the file.
	Namespaces map[string]map[string]string
	// OtherObjects counts the objects that are not Services.
	OtherObjects int
	Problems     []Problem

	// patches holds the paths of a kustomization's patch files, and the kinds of their targets.
	patches map[string]string
}

// Services returns those of every document.
func (f *File) Services() []*Service {
	var all []*Service
	for _, document := range f.Documents {
		all = append(all, document.services...)
	}
	return all
}

// Document is one YAML document or JSON value that is not empty.
type Document struct {
	services []*Service
	source   source
	// hasWholeService is set when a Service was taken for complete, so that no Fragment was made of it.
	hasWholeService bool
}

// Problem is a fault that would stop kubectl too.
type Problem struct {
	File string `json:"file"`
	// Line is 0 when the fault is not on one line.
	Line    int    `json:"line,omitempty"`
	Message string `json:"message"`

	pastLimit bool
}

// Error gives the place in the form that editors understand.
func (p Problem) Error() string { return Place(p.File, p.Line) + ": " + p.Message }

// Place is file:line, safe to print.
func Place(file string, line int) string {
	if !isPrintable(file) {
		file = finding.Quote(file)
	}
	if line == 0 {
		return file
	}
	return fmt.Sprintf("%s:%d", file, line)
}

func problemAt(line int, format string, args ...any) error {
	return Problem{Line: line, Message: fmt.Sprintf(format, args...)}
}

func limitAt(line int, format string, args ...any) error {
	return Problem{Line: line, Message: fmt.Sprintf(format, args...), pastLimit: true}
}

func (f *File) noteNamespace(o object) {
	if o.kind != "Namespace" || o.apiVersion != "v1" {
		return
	}
	metadata := valueOf(o.node, "metadata")
	if f.Namespaces == nil {
		f.Namespaces = map[string]map[string]string{}
	}
	f.Namespaces[textOf(valueOf(metadata, "name"))] = textsOf(valueOf(metadata, "labels"))
}

func (f *File) report(errs ...error) {
	for _, err := range errs {
		f.Problems = append(f.Problems, f.asProblem(err))
	}
}

func (f *File) asProblem(err error) Problem {
	problem, ok := errors.AsType[Problem](err)
	if !ok {
		problem.Line, problem.Message = cutLine(err.Error())
	}
	problem.File = f.Name
	return problem
}
