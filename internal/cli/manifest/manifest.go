// Package manifest reads Services from YAML and JSON as kubectl does, and remembers where each field was.
package manifest

import (
	"errors"
	"fmt"

	"go.yaml.in/yaml/v3"

	"github.com/lbshim/lbshim/internal/finding"
	"github.com/lbshim/lbshim/internal/textfile"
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
	Name      string
	Documents []*Document
	// Namespaces holds the labels of the Namespace objects in the file.
	Namespaces map[string]map[string]string
	// OtherObjects counts the objects that are not Services.
	OtherObjects int
	Problems     []Problem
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
}

// Problem is a fault that would stop kubectl too.
type Problem struct {
	File string `json:"file"`
	// Line is 0 when the fault is not on one line.
	Line    int    `json:"line,omitempty"`
	Message string `json:"message"`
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

// Parse reads the content of one file.
func Parse(name string, data []byte) *File {
	file := &File{Name: name}
	text, err := textfile.Decode(data)
	if err != nil {
		file.report(err)
		return file
	}
	aliases := newExpander()
	for source := range split(text) {
		root, err := source.tree(aliases)
		if err != nil {
			file.report(err)
			if aliases.exhausted() {
				break
			}
			continue
		}
		if !isNull(root) {
			file.addDocument(source, root)
		}
	}
	return file
}

func (f *File) addDocument(source source, root *yaml.Node) {
	document := &Document{source: source}
	f.Documents = append(f.Documents, document)
	for index, object := range objects(root) {
		isService, err := object.isService()
		switch {
		case err != nil:
			f.report(err)
		case isService:
			service, problems := decodeService(object.node)
			f.report(problems...)
			if service != nil {
				service.index = index
				document.services = append(document.services, service)
			}
		default:
			f.OtherObjects++
			f.noteNamespace(object)
		}
	}
}

func (f *File) noteNamespace(o object) {
	if o.kind != "Namespace" || o.apiVersion != "v1" {
		return
	}
	metadata := valueOf(o.node, "metadata")
	labels := map[string]string{}
	for key, value := range pairs(valueOf(metadata, "labels")) {
		labels[key.Value] = textOf(value)
	}
	if f.Namespaces == nil {
		f.Namespaces = map[string]map[string]string{}
	}
	f.Namespaces[textOf(valueOf(metadata, "name"))] = labels
}

func (f *File) report(errs ...error) {
	for _, err := range errs {
		var problem Problem
		if !errors.As(err, &problem) {
			problem.Line, problem.Message = cutLine(err.Error())
		}
		problem.File = f.Name
		f.Problems = append(f.Problems, problem)
	}
}
