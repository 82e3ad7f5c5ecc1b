package manifest

import (
	"slices"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// nodeCost is what a value counts towards maxAliasBytes, on top of its text.
const nodeCost = 64

// expander copies a YAML tree with its aliases and merge keys resolved as kubectl resolves them.
type expander struct {
	budget     int
	lineOffset int
	// aliasLine is the line of the outermost alias being copied, or 0.
	aliasLine int
}

func newExpander() *expander { return &expander{budget: maxAliasBytes} }

func (e *expander) exhausted() bool { return e.budget < 0 }

func (e *expander) expand(root *yaml.Node, lineOffset, depth int) (*yaml.Node, error) {
	e.lineOffset = lineOffset
	return e.copy(root, depth)
}

func tooDeep(line int) error {
	return limitAt(line, "nested deeper than the limit of %d levels", maxDepth)
}

func (e *expander) copy(node *yaml.Node, depth int) (*yaml.Node, error) {
	line := node.Line + e.lineOffset
	if depth > maxDepth {
		return nil, tooDeep(line)
	}
	if node.Kind == yaml.AliasNode {
		if e.aliasLine == 0 {
			e.aliasLine = line
			defer func() { e.aliasLine = 0 }()
		}
		return e.copy(node.Alias, depth)
	}
	if e.aliasLine != 0 {
		if e.budget -= nodeCost + len(node.Value); e.exhausted() {
			return nil, limitAt(e.aliasLine, "aliases expand to more than the limit of %d MiB", maxAliasBytes>>20)
		}
	}
	out := *node
	out.Line, out.Anchor, out.Content = line, "", make([]*yaml.Node, len(node.Content))
	for i, child := range node.Content {
		var err error
		if out.Content[i], err = e.copy(child, depth+1); err != nil {
			return nil, err
		}
	}
	switch node.Kind {
	case yaml.ScalarNode:
		decodeBinary(&out)
	case yaml.MappingNode:
		return &out, resolveKeys(&out)
	}
	return &out, nil
}

func decodeBinary(node *yaml.Node) {
	if node.Tag != "!!binary" {
		return
	}
	var text string
	if node.Decode(&text) == nil && utf8.ValidString(text) {
		setText(node, text)
	}
}

// resolveKeys lets the later of two equal keys win, merged or not, which is kubectl's way and not the standard's.
func resolveKeys(mapping *yaml.Node) error {
	content := make([]*yaml.Node, 0, len(mapping.Content))
	for key, value := range pairs(mapping) {
		if key.Kind != yaml.ScalarNode {
			return problemAt(key.Line, "invalid YAML: a key must be text%s", templateHint)
		}
		if key.Tag != tagMerge {
			content = append(content, key, value)
			continue
		}
		merged := []*yaml.Node{value}
		if value.Kind == yaml.SequenceNode {
			merged = value.Content
		}
		for _, source := range slices.Backward(merged) {
			if source.Kind != yaml.MappingNode {
				return problemAt(key.Line, `invalid YAML: "<<" takes a mapping or a list of mappings`)
			}
			content = append(content, source.Content...)
		}
	}
	mapping.Content = lastOfEachKey(content)
	return nil
}
