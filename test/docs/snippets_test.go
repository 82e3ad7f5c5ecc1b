// Package docs tests that what the manual and the examples show can be used as it stands.
package docs

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/lbshim/lbshim/internal/testing/apiserver"
)

// snippet is a YAML file, a yaml block of a page, or a here-document in a shell block.
type snippet struct{ place, text string }

func checkout(t *testing.T) fs.FS {
	root, err := apiserver.Root()
	apiserver.Must(t, err)
	return os.DirFS(root)
}

func snippets(t *testing.T) (found []snippet) {
	files := checkout(t)
	err := fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		top, _, _ := strings.Cut(name, "/")
		switch {
		case err != nil:
			return err
		case slices.Contains([]string{".", "README.md", "docs", "examples"}, top):
		case entry.IsDir():
			return fs.SkipDir
		default:
			return nil
		}
		if !slices.Contains([]string{".md", ".yaml", ".yml"}, path.Ext(name)) {
			return nil
		}
		text, err := fs.ReadFile(files, name)
		if path.Ext(name) == ".md" {
			found = append(found, blocks(name, string(text))...)
		} else {
			found = append(found, snippet{name, string(text)})
		}
		return err
	})
	apiserver.Must(t, err)
	return found
}

var blockKinds = []*regexp.Regexp{
	regexp.MustCompile("(?ms)^( *)```ya?ml\n(.*?)^ *```$"),
	regexp.MustCompile(`(?ms)^( *)[^\n]*<<-?'?EOF'?[^\n]*\n(.*?)^ *EOF$`),
}

func blocks(name, page string) (found []snippet) {
	for _, kind := range blockKinds {
		for _, at := range kind.FindAllStringSubmatchIndex(page, -1) {
			indent, text := page[at[2]:at[3]], page[at[4]:at[5]]
			found = append(found, snippet{
				place: fmt.Sprintf("%s:%d", name, 1+strings.Count(page[:at[0]], "\n")),
				text:  strings.ReplaceAll("\n"+text, "\n"+indent, "\n")[1:],
			})
		}
	}
	return found
}

func TestBlocksAreFoundInListsAndShellCommands(t *testing.T) {
	page := "```yaml\na: 1\n```\n- item\n  ```yaml\n  b:\n    c: 2\n  ```\n```sh\nkubectl apply -f - <<'EOF'\nd: 3\nEOF\n```\n"
	want := []snippet{{"page:1", "a: 1\n"}, {"page:5", "b:\n  c: 2\n"}, {"page:10", "d: 3\n"}}
	if got := blocks("page", page); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
