package finding

import (
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	declaredCode   = regexp.MustCompile(`\bCode(?: += |\()"([^"]*)"`)
	documentedCode = regexp.MustCompile("(?m)^\\| `([^`]+)` \\|")
	// A literal in the place of a code would escape the list.
	literalCode = regexp.MustCompile(`finding\.New\([\w.]+, "|\.(?:errorf|warnf|notef)\("`)
)

func TestTheFindingsPageListsExactlyTheCodesInTheSource(t *testing.T) {
	root := os.DirFS("../..")
	page, err := fs.ReadFile(root, "docs/reference/findings.md")
	if err != nil {
		t.Fatal(err)
	}
	declared := declaredCodes(t, root)
	for code, file := range declared {
		if !slices.Contains(Codes(), Code(code)) {
			t.Errorf("%s declares %s: add it to a list in internal/finding/codes.go", file, code)
		}
	}
	for _, code := range Codes() {
		if declared[string(code)] == "" {
			t.Errorf("codes.go lists %s, which no package declares", code)
		}
	}
	for _, row := range documentedCode.FindAllStringSubmatch(string(page), -1) {
		if declared[row[1]] == "" {
			t.Errorf("docs/reference/findings.md lists %s twice, or no package declares it", row[1])
		}
		delete(declared, row[1])
	}
	for code, file := range declared {
		t.Errorf("%s declares %s: add it to docs/reference/findings.md", file, code)
	}
}

// declaredCodes maps each code to its file.
func declaredCodes(t *testing.T, root fs.FS) map[string]string {
	codes := map[string]string{}
	err := fs.WalkDir(root, ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && path != "." && strings.HasPrefix(entry.Name(), ".") {
			return fs.SkipDir
		}
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		source, err := fs.ReadFile(root, path)
		for _, match := range declaredCode.FindAllSubmatch(source, -1) {
			codes[string(match[1])] = path
		}
		if literalCode.Match(source) {
			t.Errorf("%s passes a literal as a finding's code: declare a finding.Code constant", path)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return codes
}
