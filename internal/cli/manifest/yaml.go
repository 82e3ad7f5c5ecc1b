package manifest

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"
	kubeyaml "sigs.k8s.io/yaml"

	"github.com/lbshim/lbshim/internal/finding"
)

func parseYAML(s source) (*yaml.Node, error) {
	var document, next yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(s.text))
	if err := decoder.Decode(&document); err != nil {
		return nil, yamlProblem(s, err)
	}
	// The decoder stops after one value, and what follows must not be dropped in silence.
	switch err := decoder.Decode(&next); {
	case err == nil:
		return nil, problemAt(s.line+next.Line-1, `invalid YAML: a second document needs a "---" line before it`)
	case !errors.Is(err, io.EOF):
		return nil, yamlProblem(s, err)
	}
	return document.Content[0], nil
}

var (
	linePrefix    = regexp.MustCompile(`^(?:yaml: )?(?:line (\d+): )?`)
	unknownAnchor = regexp.MustCompile(`^unknown anchor '(.*)' referenced`)
	looksLikeJSON = regexp.MustCompile(`^[\s\[]*\{\s*"`)
	// The libraries count lines from 0 in these messages, and from 1 in the rest.
	countsFromZero = regexp.MustCompile(`^did not find expected (key|node content|'-'|','|<document)`)
	// These are best shown where the unfinished thing starts.
	unfinished = regexp.MustCompile(`^(found unexpected end of stream|could not find expected ':'|did not find expected ',')`)
)

func yamlProblem(s source, err error) error {
	line, message := cutLine(err.Error())
	if strings.Contains(message, "exceeded max depth") {
		return tooDeep(s.line + max(line, 1) - 1)
	}
	if s.notJSON != nil && looksLikeJSON.Match(s.text) {
		return s.notJSON
	}
	if anchor := unknownAnchor.FindStringSubmatch(message); anchor != nil {
		return problemAt(s.lineOf(bytes.Index(s.text, []byte("*"+anchor[1]))),
			"invalid YAML: no anchor %s comes before this alias in the document; if it is text, quote it",
			finding.Quote(anchor[1]))
	}
	if strings.HasPrefix(message, "control characters") {
		return problemAt(s.lineOf(bytes.IndexFunc(s.text, isControl)), "invalid YAML: %s", message)
	}
	if !unfinished.MatchString(message) {
		line = faultLine(s.text, message, line)
	}
	if countsFromZero.MatchString(message) {
		line++
	}
	lastLine := s.lineOf(len(bytes.TrimRight(s.text, " \t\n")))
	return problemAt(min(s.line+max(line, 1)-1, lastLine), "invalid YAML: %s%s", message, syntaxHint(s.text))
}

// faultLine asks kubectl's parser, which names the line of the fault where ours names the block around it.
func faultLine(text []byte, message string, fallback int) int {
	if _, err := kubeyaml.YAMLToJSON(text); err != nil {
		if line, same := cutLine(err.Error()); same == message {
			return line
		}
	}
	return fallback
}

const templateHint = "; if this is a template, render it first, as with helm template"

// commonSlips are tried in order on a document that does not parse.
var commonSlips = []struct {
	sign *regexp.Regexp
	hint string
}{
	{regexp.MustCompile(`\{\{`), templateHint},
	{regexp.MustCompile(`(?m)^ *\t`), "; indent with spaces, not tabs"},
	{regexp.MustCompile(`(?m)(^ *|:)\x{00A0}`), "; replace the no-break spaces, which come from copying a web page, with plain ones"},
	{regexp.MustCompile("(?m)^```"), "; remove the Markdown fences"},
	{regexp.MustCompile(`(?m)^\s*//`), "; neither YAML nor JSON has // comments"},
}

func syntaxHint(text []byte) string {
	for _, slip := range commonSlips {
		if slip.sign.Match(text) {
			return slip.hint
		}
	}
	return ""
}

func (s source) lineOf(offset int) int {
	lines := lineCounter{text: s.text, line: s.line}
	return lines.at(offset)
}

// cutLine splits "line 3: message". The line is 0 when there is none.
func cutLine(text string) (line int, message string) {
	match := linePrefix.FindStringSubmatch(text)
	line, _ = strconv.Atoi(match[1])
	return line, text[len(match[0]):]
}

func isControl(r rune) bool { return unicode.IsControl(r) && !unicode.IsSpace(r) }

func isPrintable(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsGraphic(r) })
}
