package manifest

import (
	"bytes"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Variable is a value that a tool fills in before the cluster sees it.
type Variable struct {
	// Field is an annotation key or a path.
	Field, Value string
	Line         int
}

// variableMarks start the placeholders of Flux and envsubst, Go templates, kustomize, SOPS and Argo CD's Vault plugin.
var variableMarks = []string{"${", "{{", "$(", "ENC[", "<path:"}

// HasVariable reports whether a value is filled in later, in whole or in part.
func HasVariable(text string) bool {
	return slices.ContainsFunc(variableMarks, func(mark string) bool { return strings.Contains(text, mark) })
}

// takeVariables lists a Service's variables. It empties those that could not be decoded, or would mislead.
func takeVariables(service *yaml.Node) []Variable {
	var found []Variable
	var take func(node *yaml.Node, field string, empty bool)
	take = func(node *yaml.Node, field string, empty bool) {
		if HasVariable(node.Value) {
			found = append(found, Variable{Field: field, Value: node.Value, Line: node.Line})
			if empty {
				node.Tag, node.Value = tagNull, ""
			}
		}
		for key, value := range pairs(node) {
			take(value, field+"."+key.Value, empty)
		}
		for i, item := range items(node) {
			take(item, field+"["+strconv.Itoa(i)+"]", empty)
		}
	}
	for _, key := range []string{"name", "namespace", "annotations", "labels"} {
		if node := valueOf(service, "metadata", key); node != nil && node.Kind == yaml.ScalarNode {
			take(node, "metadata."+key, key == "annotations" || key == "labels")
		}
	}
	for key, value := range pairs(valueOf(service, "metadata", "annotations")) {
		take(value, key.Value, false)
	}
	for key, value := range pairs(valueOf(service, "spec")) {
		if key.Value != "selector" {
			take(value, "spec."+key.Value, key.Value != keyAddress)
		}
	}
	return found
}

var (
	shellVariable = regexp.MustCompile(`\$\{[^{}\n]*\}`)
	// inlineAction is a template's action inside a value. One that starts a line may stand for anything.
	inlineAction = regexp.MustCompile(`(: +|- +)[^\n]*\}\}[^\n]*`)
	// Private-use characters stand in for the braces, which YAML takes for a mapping.
	maskBraces   = strings.NewReplacer("{", "\uE000", "}", "\uE001")
	unmaskBraces = strings.NewReplacer("\uE000", "{", "\uE001", "}")
)

// masked lets text parse that is YAML only once its variables are filled in, such as [${RANGE}].
func (s source) masked() (_ source, changed bool) {
	mask := func(match []byte) []byte { return []byte(maskBraces.Replace(string(match))) }
	text := shellVariable.ReplaceAllFunc(s.text, mask)
	if s.inString {
		text = inlineAction.ReplaceAllFunc(text, mask)
	}
	changed, s.text = !bytes.Equal(text, s.text), text
	return s, changed
}

func unmask(node *yaml.Node) {
	node.Value = unmaskBraces.Replace(node.Value)
	for _, comment := range []*string{&node.HeadComment, &node.LineComment, &node.FootComment} {
		*comment = unmaskBraces.Replace(*comment)
	}
	for _, child := range node.Content {
		unmask(child)
	}
}
