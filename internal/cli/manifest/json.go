package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// jsonParser builds the same nodes as the YAML parser, which refuses some of JSON's escapes.
type jsonParser struct {
	decoder *json.Decoder
	lines   lineCounter
}

func parseJSON(text []byte, line, depth int) (*yaml.Node, error) {
	parser := jsonParser{decoder: json.NewDecoder(bytes.NewReader(text)), lines: lineCounter{text: text, line: line}}
	parser.decoder.UseNumber()
	return parser.value(depth)
}

func (p *jsonParser) value(depth int) (*yaml.Node, error) {
	token, err := p.decoder.Token()
	if err != nil {
		return nil, jsonProblem(err, &p.lines)
	}
	node := &yaml.Node{Kind: yaml.ScalarNode, Line: p.lines.at(int(p.decoder.InputOffset()))}
	if depth > maxDepth {
		return nil, tooDeep(node.Line)
	}
	switch token := token.(type) {
	case json.Delim:
		return node, p.fill(node, token, depth)
	case string:
		setText(node, token)
	case json.Number:
		node.Tag, node.Value = tagInt, token.String()
		if strings.ContainsAny(node.Value, ".eE") {
			node.Tag = tagFloat
		}
	case bool:
		node.Tag, node.Value = tagBool, strconv.FormatBool(token)
	default:
		node.Tag, node.Value = tagNull, "null"
	}
	return node, nil
}

func (p *jsonParser) fill(node *yaml.Node, opening json.Delim, depth int) error {
	for p.decoder.More() {
		child, err := p.value(depth + 1)
		if err != nil {
			return err
		}
		node.Content = append(node.Content, child)
	}
	node.Kind = yaml.SequenceNode
	if opening == '{' {
		node.Kind, node.Content = yaml.MappingNode, lastOfEachKey(node.Content)
	}
	_, err := p.decoder.Token()
	return err
}

func jsonProblem(err error, lines *lineCounter) error {
	syntax, ok := errors.AsType[*json.SyntaxError](err)
	if !ok {
		return problemAt(lines.at(len(bytes.TrimSpace(lines.text))), "invalid JSON: it ends too early")
	}
	line := lines.at(int(syntax.Offset) - 1)
	if strings.Contains(syntax.Error(), "exceeded max depth") {
		return tooDeep(line)
	}
	return problemAt(line, "invalid JSON: %s", syntax)
}

// appendJSON writes a node as the JSON that kubectl would send.
func appendJSON(out []byte, node *yaml.Node) []byte {
	switch node.Kind {
	case yaml.MappingNode:
		out = append(out, '{')
		for key, value := range pairs(node) {
			out = append(appendJSON(append(appendString(out, key.Value), ':'), value), ',')
		}
		return append(bytes.TrimSuffix(out, []byte(",")), '}')
	case yaml.SequenceNode:
		out = append(out, '[')
		for _, item := range node.Content {
			out = append(appendJSON(out, item), ',')
		}
		return append(bytes.TrimSuffix(out, []byte(",")), ']')
	default:
		return appendScalar(out, node)
	}
}

func appendScalar(out []byte, node *yaml.Node) []byte {
	switch typeName(node) {
	case "null":
		return append(out, "null"...)
	case "bool":
		return strconv.AppendBool(out, booleans[node.Value])
	case "number":
		if number, err := strconv.ParseInt(node.Value, 0, 64); err == nil {
			return strconv.AppendInt(out, number, 10)
		}
		var number float64
		if node.Decode(&number) == nil {
			if encoded, err := json.Marshal(number); err == nil {
				return append(out, encoded...)
			}
		}
	}
	return appendString(out, node.Value)
}

func appendString(out []byte, text string) []byte {
	encoded, _ := json.Marshal(text) // A string always encodes.
	return append(out, encoded...)
}
