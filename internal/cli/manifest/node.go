package manifest

import (
	"iter"

	"go.yaml.in/yaml/v3"
)

const (
	tagString = "!!str"
	tagBool   = "!!bool"
	tagInt    = "!!int"
	tagFloat  = "!!float"
	tagNull   = "!!null"
	tagMerge  = "!!merge"
)

// booleans are the words that YAML 1.1 takes for true and false.
var booleans = map[string]bool{
	"true": true, "True": true, "TRUE": true, "false": false, "False": false, "FALSE": false,
	"yes": true, "Yes": true, "YES": true, "no": false, "No": false, "NO": false,
	"on": true, "On": true, "ON": true, "off": false, "Off": false, "OFF": false,
	"y": true, "Y": true, "n": false, "N": false,
}

// pairs yields a mapping's keys and values, and nothing for any other node.
func pairs(node *yaml.Node) iter.Seq2[*yaml.Node, *yaml.Node] {
	return func(yield func(key, value *yaml.Node) bool) {
		if node == nil || node.Kind != yaml.MappingNode {
			return
		}
		for i := 0; i+1 < len(node.Content); i += 2 {
			if !yield(node.Content[i], node.Content[i+1]) {
				return
			}
		}
	}
}

// items returns a list's items, and nothing for any other node.
func items(node *yaml.Node) []*yaml.Node {
	if node == nil || node.Kind != yaml.SequenceNode {
		return nil
	}
	return node.Content
}

func textsOf(mapping *yaml.Node) map[string]string {
	texts := map[string]string{}
	for key, value := range pairs(mapping) {
		texts[key.Value] = textOf(value)
	}
	return texts
}

// valueOf follows keys through mappings, and returns nil when one is missing.
func valueOf(node *yaml.Node, path ...string) *yaml.Node {
	if len(path) == 0 {
		return node
	}
	for key, value := range pairs(node) {
		if key.Value == path[0] {
			return valueOf(value, path[1:]...)
		}
	}
	return nil
}

func isNull(node *yaml.Node) bool { return node == nil || node.Tag == tagNull }

// isBool follows YAML 1.1, which kubectl reads: a bare yes or on is a boolean.
func isBool(node *yaml.Node) bool {
	_, isWord := booleans[node.Value]
	return node.Tag == tagBool || isWord && node.Style == 0
}

func textOf(node *yaml.Node) string {
	if isNull(node) {
		return ""
	}
	return node.Value
}

// setText makes a node a string. The encoder quotes what YAML 1.2 would misread, but not 1.1's booleans.
func setText(node *yaml.Node, text string) {
	node.Kind, node.Tag, node.Value, node.Style = yaml.ScalarNode, tagString, text, 0
	if _, ok := booleans[text]; ok || text == "<<" {
		node.Style = yaml.DoubleQuotedStyle
	}
}

// typeName is the node's JSON type, as encoding/json names it in errors.
func typeName(node *yaml.Node) string {
	switch {
	case node.Kind == yaml.MappingNode:
		return "object"
	case node.Kind == yaml.SequenceNode:
		return "array"
	case isBool(node):
		return "bool"
	case node.Tag == tagInt, node.Tag == tagFloat:
		return "number"
	case node.Tag == tagNull:
		return "null"
	default:
		return "string"
	}
}

// lastOfEachKey drops the pairs that a later one overrides. It reuses content.
func lastOfEachKey(content []*yaml.Node) []*yaml.Node {
	kept := content[:0]
	places := make(map[string]int, len(content)/2)
	for i := 0; i+1 < len(content); i += 2 {
		key, value := content[i], content[i+1]
		if at, seen := places[key.Value]; seen {
			kept[at], kept[at+1] = key, value
			continue
		}
		places[key.Value] = len(kept)
		kept = append(kept, key, value)
	}
	return kept
}
