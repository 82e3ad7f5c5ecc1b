package manifest

import (
	"strings"

	"go.yaml.in/yaml/v3"
)

// assignments returns the tree that a JSON patch or a list of Helm's --set values builds, or nil for any other node.
func assignments(node *yaml.Node, key string) *yaml.Node {
	if node.Kind != yaml.SequenceNode && key != "set" {
		return nil
	}
	tree := treeBuilder{root: &yaml.Node{Kind: yaml.MappingNode, Line: node.Line}, places: map[place]int{}}
	isHelm := key == "parameters" || key == "set"
	if key == "set" {
		for name, value := range pairs(node) {
			tree.set(helmPath(name.Value), name.Line, value)
		}
	}
	for _, item := range items(node) {
		value, pointer, name := valueOf(item, "value"), valueOf(item, "path"), valueOf(item, "name")
		switch op := textOf(valueOf(item, "op")); {
		case value == nil:
		case pointer != nil && (op == "add" || op == "replace"):
			tree.set(pointerPath(pointer.Value), pointer.Line, value)
		case name != nil && isHelm:
			tree.set(helmPath(name.Value), name.Line, value)
		}
	}
	if len(tree.root.Content) == 0 {
		return nil
	}
	return tree.root
}

var pointerEscapes = strings.NewReplacer("~1", "/", "~0", "~")

func pointerPath(pointer string) []string {
	return splitPath(strings.TrimPrefix(pointer, "/"), "/", pointerEscapes)
}

var (
	hideDots   = strings.NewReplacer(`\\.`, "\x00", `\.`, "\x00", `\`, "", `"`, "")
	revealDots = strings.NewReplacer("\x00", ".")
)

// helmPath cuts a name at the dots that have no backslash before them.
func helmPath(name string) []string { return splitPath(hideDots.Replace(name), ".", revealDots) }

func splitPath(text, separator string, unescape *strings.Replacer) []string {
	path := strings.Split(text, separator)
	for i := range path {
		path[i] = unescape.Replace(path[i])
	}
	return path
}

type place struct {
	mapping *yaml.Node
	key     string
}

type treeBuilder struct {
	root *yaml.Node
	// places finds a key's value in its mapping's content without a search.
	places map[place]int
}

func (b treeBuilder) set(path []string, line int, value *yaml.Node) {
	if len(path) > maxDepth {
		return
	}
	slot := &b.root
	for _, key := range path {
		if *slot == nil || (*slot).Kind != yaml.MappingNode {
			*slot = &yaml.Node{Kind: yaml.MappingNode, Line: line}
		}
		mapping := *slot
		at, exists := b.places[place{mapping, key}]
		if !exists {
			mapping.Content = append(mapping.Content, &yaml.Node{Kind: yaml.ScalarNode, Value: key, Line: line}, nil)
			at = len(mapping.Content) - 1
			b.places[place{mapping, key}] = at
		}
		slot = &mapping.Content[at]
	}
	*slot = value
	for i := 1; value.Kind == yaml.MappingNode && i < len(value.Content); i += 2 {
		b.places[place{value, value.Content[i-1].Value}] = i
	}
}
