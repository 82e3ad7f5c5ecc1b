package manifest

import (
	"cmp"
	"errors"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	corev1 "k8s.io/api/core/v1"
)

// maxStringDepth is how many documents may lie in each other's strings: a patch of an Application's values takes two.
const maxStringDepth = 4

// walker looks through a document that is no LoadBalancer Service for settings and related objects.
type walker struct {
	*parser
	// top is the object of the file that is being walked.
	top      Owner
	release  string
	document *Document
	steps    []step
	// stringDepth counts the strings around the node.
	stringDepth int
	// seen spares the copies that aliases make.
	seen map[string]bool
}

// step leads from a node to a child. Its key is empty in a list.
type step struct {
	parent *yaml.Node
	key    string
}

// context is the innermost Kubernetes object around a node.
type context struct {
	// kind is empty in values, and in a patch whose target is not known.
	kind, apiVersion string
	// start is the number of steps that lead to it.
	start int
}

func (w *walker) walk(node *yaml.Node, in context) {
	switch node.Kind {
	case yaml.ScalarNode:
		w.walkString(node, in)
	case yaml.SequenceNode:
		if tree := assignments(node, w.lastKey()); tree != nil {
			w.walk(tree, context{kind: w.targetKind(), start: len(w.steps)})
			return
		}
		for _, item := range node.Content {
			w.descend(step{parent: node}, item, in)
		}
	case yaml.MappingNode:
		if o := asObject(node); o.isObject() {
			in = context{kind: cmp.Or(w.targetKind(), o.kind), apiVersion: o.apiVersion, start: len(w.steps)}
			w.noteRelated(o)
		} else if tree := assignments(node, w.lastKey()); tree != nil {
			node = tree
		}
		before := len(w.file.Fragments)
		w.noteFragment(node, in)
		for key, value := range pairs(node) {
			if !slices.Contains(notSettings, key.Value) {
				w.descend(step{node, key.Value}, value, in)
			}
		}
		w.noteNginxValues(node, w.file.Fragments[before:])
	}
}

// notSettings hold what a cluster has copied from the rest of the object, or what speaks about settings:
// a schema, an admission policy's patterns, and lbshim's own config.
var notSettings = []string{
	corev1.LastAppliedConfigAnnotation, "managedFields", "status",
	"openAPIV3Schema", "rules", "pools", "providerDefaults", "customProviders",
}

func (w *walker) descend(via step, child *yaml.Node, in context) {
	w.steps = append(w.steps, via)
	w.walk(child, in)
	w.steps = w.steps[:len(w.steps)-1]
}

func (w *walker) lastKey() string {
	if len(w.steps) == 0 {
		return ""
	}
	return w.steps[len(w.steps)-1].key
}

// targetKind is the kind that the node applies to, when it is an inline patch that has a target.
func (w *walker) targetKind() string {
	if w.lastKey() != "patch" {
		return ""
	}
	return textOf(valueOf(w.steps[len(w.steps)-1].parent, "target", "kind"))
}

// walkString reads a string as the documents that it holds, if it mentions something of interest.
func (w *walker) walkString(node *yaml.Node, in context) {
	text := node.Value
	if !strings.Contains(text, ":") || !strings.ContainsAny(text, "\n{") ||
		!strings.Contains(text, KeyNginxProxy) && !w.mentionsSetting(text) {
		return
	}
	if w.stringDepth == maxStringDepth {
		w.file.report(problemAt(node.Line, "documents lie in each other's strings deeper than the limit of %d", maxStringDepth))
		return
	}
	w.stringDepth++
	defer func() { w.stringDepth-- }()
	// Only a literal block has the file's lines.
	lineOf := func(int) int { return node.Line }
	if node.Style&yaml.LiteralStyle != 0 {
		lineOf = func(line int) int { return node.Line + line }
	}
	for source := range split([]byte(text)) {
		if w.aliases.exhausted() {
			return
		}
		source.inString, source.depth = true, len(w.steps)
		root, err := source.tree(w.aliases)
		if err != nil {
			w.unreadableString(source, err, lineOf)
		} else if root.Kind != yaml.ScalarNode {
			moveLines(root, lineOf)
			w.walk(root, context{kind: w.targetKind(), start: len(w.steps)})
		}
	}
}

// unreadableString says nothing of a string that need not be YAML, such as a script.
func (w *walker) unreadableString(s source, err error, lineOf func(int) int) {
	problem, _ := errors.AsType[Problem](err)
	problem.Line = lineOf(problem.Line)
	key := w.lastKey()
	switch {
	case problem.pastLimit:
		w.file.report(problem)
	case !slices.Contains([]string{"values", "valuesContent", "patch"}, key) && !slices.Contains(extensions, path.Ext(key)):
	case isTemplate(s.text):
		w.file.Templates = append(w.file.Templates, Variable{Field: w.path(), Value: "{{ ... }}", Line: lineOf(s.line)})
	case w.mentionsSetting(string(s.text)):
		w.file.report(problem)
	}
}

func moveLines(node *yaml.Node, lineOf func(int) int) {
	node.Line = lineOf(node.Line)
	if lineOf(0) == lineOf(1) {
		node.Style &^= yaml.LiteralStyle
	}
	for _, child := range node.Content {
		moveLines(child, lineOf)
	}
}

func keysOf(steps []step) []string {
	var keys []string
	for _, step := range steps {
		if step.key != "" {
			keys = append(keys, step.key)
		}
	}
	return keys
}

func (w *walker) path() string { return strings.Join(keysOf(w.steps), ".") }
