package manifest

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"
)

// Write prints a document as part of a YAML stream, with a JSON merge patch applied to some of its Services.
// YAML that needs no patch is copied as it is. The rest keeps its order, its comments and unknown fields.
func (d *Document) Write(w io.Writer, patches map[*Service][]byte) error {
	patched := slices.ContainsFunc(d.services, func(s *Service) bool { return patches[s] != nil })
	if !patched && !d.source.isJSON {
		return writeText(w, d.source.text)
	}
	// Parsing again is cheaper than keeping every tree, at 30 times the size of its text.
	root, err := d.source.tree(newExpander())
	if err != nil {
		return err
	}
	all := objects(root)
	for _, service := range d.services {
		if patches[service] == nil {
			continue
		}
		patch, err := parseJSON(patches[service], 0, 0)
		if err != nil {
			return fmt.Errorf("read the patch: %w", err)
		}
		merge(all[service.index].node, patch)
	}
	useSafeStyles(root)
	var text bytes.Buffer
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	if err := encoder.Encode(root); err != nil {
		return fmt.Errorf("write YAML: %w", err)
	}
	return writeText(w, text.Bytes())
}

// useSafeStyles avoids the forms in which the encoder changes a value: it adds lines to folded text,
// and breaks a block that starts with white space.
func useSafeStyles(node *yaml.Node) {
	switch {
	case !strings.Contains(node.Value, "\n"):
	case strings.TrimLeftFunc(node.Value, unicode.IsSpace) != node.Value:
		node.Style = yaml.DoubleQuotedStyle
	case node.Style&yaml.FoldedStyle != 0:
		node.Style = yaml.LiteralStyle
	}
	for _, child := range node.Content {
		useSafeStyles(child)
	}
}

func writeText(w io.Writer, text []byte) error {
	start, end := "---\n", "\n"
	if marker, _ := cutMarker(text); marker {
		start = ""
	}
	if bytes.HasSuffix(text, []byte(end)) {
		end = ""
	}
	_, err := fmt.Fprintf(w, "%s%s%s", start, text, end)
	return err
}

// merge applies a JSON merge patch (RFC 7386) to a mapping.
func merge(target, patch *yaml.Node) {
	for key, change := range pairs(patch) {
		current := valueOf(target, key.Value)
		switch {
		case isNull(change):
			if at := slices.Index(target.Content, current); at > 0 {
				target.Content = slices.Delete(target.Content, at-1, at+1)
			}
		case current == nil:
			target.Content = append(target.Content, key, change)
		case current.Kind == yaml.MappingNode && change.Kind == yaml.MappingNode:
			merge(current, change)
		default:
			*current = *change
		}
	}
}
