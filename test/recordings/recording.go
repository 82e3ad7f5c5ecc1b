// Package recordings holds what the vendors' real controllers did in `make conformance`.
// Its tests replay that against the core, so they need no vendor's code.
package recordings

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/lbshim/lbshim/internal/provider"
)

// Dir is where the recordings are, from the root of the repository.
const Dir = "test/recordings/testdata"

const extension = ".jsonl"

// Recording is one run of one controller. In a file it is one line, followed by a line for each step.
type Recording struct {
	Provider provider.Name `json:"provider"`
	Version  string        `json:"version"`
	Commit   string        `json:"commit"`
	// Prefix is shortened to "~" in the file's annotations.
	Prefix string `json:"prefix"`
	Steps  []Step `json:"-"`
}

// Name is the provider and the version.
func (r Recording) Name() string { return string(r.Provider) + "-" + r.Version }

// FileName is the recording's name in Dir.
func (r Recording) FileName() string { return r.Name() + extension }

// Marshal returns the content of the file.
func (r Recording) Marshal() ([]byte, error) {
	var out bytes.Buffer
	lines := json.NewEncoder(&out)
	lines.SetEscapeHTML(false)
	if err := lines.Encode(r); err != nil {
		return nil, err
	}
	for _, step := range r.Steps {
		step.Annotations = replacePrefix(step.Annotations, r.Prefix, "~")
		if err := lines.Encode(step); err != nil {
			return nil, err
		}
	}
	return out.Bytes(), nil
}

// ReadAll reads every recording in dir, in the order of their names.
func ReadAll(dir string) ([]Recording, error) {
	paths, err := filepath.Glob(filepath.Join(dir, "*"+extension))
	if err != nil {
		return nil, err
	}
	all := make([]Recording, len(paths))
	for i, path := range paths {
		if all[i], err = read(path); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
	}
	return all, nil
}

func read(path string) (r Recording, err error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return r, err
	}
	lines := json.NewDecoder(bytes.NewReader(content))
	lines.DisallowUnknownFields()
	if err := lines.Decode(&r); err != nil {
		return r, err
	}
	for lines.More() {
		var step Step
		if err := lines.Decode(&step); err != nil {
			return r, fmt.Errorf("step %d: %w", len(r.Steps)+1, err)
		}
		step.Annotations = replacePrefix(step.Annotations, "~", r.Prefix)
		r.Steps = append(r.Steps, step)
	}
	return r, nil
}

func replacePrefix(annotations map[string]string, from, to string) map[string]string {
	replaced := make(map[string]string, len(annotations))
	for key, value := range annotations {
		if rest, ok := strings.CutPrefix(key, from); ok {
			key = to + rest
		}
		replaced[key] = value
	}
	return replaced
}
