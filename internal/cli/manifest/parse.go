package manifest

import (
	"slices"

	"go.yaml.in/yaml/v3"
	corev1 "k8s.io/api/core/v1"

	"github.com/lbshim/lbshim/internal/textfile"
)

// Parse reads the Services in the content of one file.
func Parse(name string, data []byte) *File { return Options{}.Parse(name, data) }

// Parse reads the content of a file that the user named. Whatever cannot be read is a Problem.
func (o Options) Parse(name string, data []byte) *File { return o.parse(name, data, false) }

// parseFound reads a file that was found in a folder, and so may be any tool's.
// What cannot be read is skipped, unless it looks like a Service or a load balancer.
func (o Options) parseFound(name string, data []byte) *File { return o.parse(name, data, true) }

// parser reads one file.
type parser struct {
	Options
	file    *File
	aliases *expander
	found   bool
}

func (o Options) parse(name string, data []byte, found bool) *File {
	p := &parser{Options: o, file: &File{Name: name}, aliases: newExpander(), found: found}
	if found && isEncrypted(data) {
		p.file.skip(SkipEncrypted, nil)
		return p.file
	}
	text, err := textfile.Decode(data)
	if err != nil {
		p.unreadable(data, err)
		return p.file
	}
	for source := range split(text) {
		root, err := source.tree(p.aliases)
		switch {
		case err != nil && p.aliases.exhausted():
			p.unreadable(text, err)
		case err != nil:
			p.unreadable(source.text, err)
		case !isNull(root):
			p.addDocument(source, root)
		}
		if p.aliases.exhausted() {
			break
		}
	}
	return p.file
}

func (p *parser) unreadable(text []byte, err error) {
	if p.found {
		if reason := p.excuse(text); reason != "" {
			p.file.skip(reason, text)
			if reason == SkipForeign && (objectKind.Match(text) || isKustomization(p.file.Name)) {
				p.file.Broken = append(p.file.Broken, p.file.asProblem(err))
			}
			return
		}
	}
	p.file.report(err)
}

func (p *parser) addDocument(source source, root *yaml.Node) {
	document := &Document{source: source}
	all := objects(root)
	if p.found && slices.ContainsFunc(all, func(o object) bool { return o.node.Kind != yaml.MappingNode }) &&
		!slices.ContainsFunc(all, func(o object) bool { return o.kind != "" }) {
		p.unreadable(source.text, notAnObject(root))
		return
	}
	p.file.Documents = append(p.file.Documents, document)
	if root.Kind == yaml.SequenceNode && assignments(root, "") != nil {
		all = []object{{node: root}}
	}
	for index, o := range all {
		isService, err := o.isService()
		switch {
		case isService:
			p.addService(document, o, index)
			continue
		case err == nil, o.node.Kind == yaml.SequenceNode:
		case !p.found || o.kind+o.apiVersion != "" && saysLoadBalancer(o.node):
			p.file.report(err)
			continue
		}
		p.file.OtherObjects++
		p.file.noteNamespace(o)
		if isKustomization(p.file.Name) {
			p.file.notePatches(o.node)
		}
		p.walkObject(document, o)
	}
}

// addService also looks for a fragment in one that cannot stand alone, which is what a patch looks like.
func (p *parser) addService(document *Document, o object, index int) {
	service, problems := decodeService(o.node)
	p.file.report(problems...)
	if service == nil {
		return
	}
	service.index = index
	document.services = append(document.services, service)
	spec := &service.Object.Spec
	typeIsVariable := slices.ContainsFunc(service.Variables, func(v Variable) bool { return v.Field == "spec.type" })
	if typeIsVariable || spec.Type == "" && spec.ClusterIP != corev1.ClusterIPNone && (len(spec.Ports) == 0 || len(spec.Selector) == 0) {
		p.walkObject(document, o)
	} else {
		document.hasWholeService = true
	}
}

func (p *parser) walkObject(document *Document, o object) {
	w := walker{parser: p, top: ownerOf(o, p.file.Name), release: releaseOf(o), document: document, seen: map[string]bool{}}
	w.walk(o.node, context{})
}
