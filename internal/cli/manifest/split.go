package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"iter"

	"go.yaml.in/yaml/v3"
)

// source is the text of one document.
type source struct {
	text []byte
	// line is the line of the file on which text starts.
	line   int
	isJSON bool
	// notJSON says why text that starts like JSON is not. It may still be YAML in flow style.
	notJSON error
	// inString is set for a document in a string of another, which lies depth levels down in it.
	inString bool
	depth    int
}

// split cuts a file at its "---" lines before parsing, as kubectl does, and cuts concatenated JSON into values.
func split(text []byte) iter.Seq[source] {
	return func(yield func(source) bool) {
		for part := range splitAtMarkers(text) {
			for _, source := range splitJSON(part) {
				if !yield(source) {
					return
				}
			}
		}
	}
}

func splitAtMarkers(text []byte) iter.Seq[source] {
	return func(yield func(source) bool) {
		start, startLine, offset, number := 0, 1, 0, 0
		hasContent := false
		for line := range bytes.Lines(text) {
			number++
			marker, rest := cutMarker(line)
			if marker {
				if hasContent && !yield(source{text: text[start:offset], line: startLine}) {
					return
				}
				start, startLine, hasContent = offset, number, !isBlank(rest)
			}
			offset += len(line)
			if !hasContent && (marker || line[0] == '%') {
				start, startLine = offset, number+1
			} else if !isBlank(line) {
				hasContent = true
			}
		}
		if hasContent {
			yield(source{text: text[start:], line: startLine})
		}
	}
}

// cutMarker recognises the lines that start and end a YAML document.
func cutMarker(line []byte) (marker bool, rest []byte) {
	if !bytes.HasPrefix(line, []byte("---")) && !bytes.HasPrefix(line, []byte("...")) {
		return false, nil
	}
	rest = line[len("---"):]
	return len(rest) == 0 || bytes.IndexByte([]byte(" \t\n#"), rest[0]) >= 0, rest
}

func isBlank(line []byte) bool {
	line = bytes.TrimLeft(line, " \t\n")
	return len(line) == 0 || line[0] == '#'
}

func splitJSON(part source) []source {
	if first := bytes.TrimLeft(part.text, " \t\n"); first[0] != '{' && first[0] != '[' {
		return []source{part}
	}
	var values []source
	lines := lineCounter{text: part.text, line: part.line}
	for decoder := json.NewDecoder(bytes.NewReader(part.text)); ; {
		var value json.RawMessage
		err := decoder.Decode(&value)
		if errors.Is(err, io.EOF) {
			return values
		}
		if err != nil {
			part.notJSON = jsonProblem(err, &lines)
			return []source{part}
		}
		end := int(decoder.InputOffset())
		start := end - len(value)
		values = append(values, source{text: part.text[start:end], line: lines.at(start), isJSON: true})
	}
}

// tree parses the document into nodes that have no aliases, and lines that count from the top of the file.
func (s source) tree(aliases *expander) (*yaml.Node, error) {
	if countEntries(s.text) > maxEntries {
		return nil, limitAt(s.line, "the document holds more than the limit of %d values: split it", maxEntries)
	}
	if s.isJSON {
		return parseJSON(s.text, s.line, s.depth)
	}
	root, err := s.yamlTree(aliases)
	if err == nil || aliases.exhausted() {
		return root, err
	}
	if masked, changed := s.masked(); changed {
		if root, maskedErr := masked.yamlTree(aliases); maskedErr == nil {
			unmask(root)
			return root, nil
		} else if aliases.exhausted() {
			return nil, maskedErr
		}
	}
	return nil, err
}

func (s source) yamlTree(aliases *expander) (*yaml.Node, error) {
	root, err := parseYAML(s)
	if err != nil {
		return nil, err
	}
	return aliases.expand(root, s.line-1, s.depth)
}

// countEntries estimates the number of values from the marks that introduce one.
func countEntries(text []byte) int {
	count := 0
	for _, mark := range []string{",", ":", "[", "- ", "-\n", "? ", "?\n"} {
		count += bytes.Count(text, []byte(mark))
	}
	return count
}

// lineCounter turns rising offsets into lines in one pass.
type lineCounter struct {
	text         []byte
	offset, line int
}

func (c *lineCounter) at(offset int) int {
	offset = max(c.offset, min(offset, len(c.text)))
	c.line += bytes.Count(c.text[c.offset:offset], []byte("\n"))
	c.offset = offset
	return c.line
}
