package docs

import (
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/lbshim/lbshim/internal/testing/apiserver"
)

var (
	fencedBlock  = regexp.MustCompile("(?ms)^ *```.*?^ *```$")
	markdownLink = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	heading      = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInAnchor  = regexp.MustCompile(`[^\w -]`)
	// manualPath is a page as a message, a comment, a test or a runbook_url names it.
	manualPath = regexp.MustCompile(`\bdocs/[\w/-]+\.md(?:#[\w-]+)?`)
	// namesPages holds the extensions of the files that are searched for a manualPath.
	namesPages = []string{"", ".go", ".json", ".sh", ".tpl", ".txt", ".yaml", ".yml"}
)

// link leads from a file to a path from the top of the checkout, with or without an anchor.
type link struct{ from, to string }

func TestEveryLinkAndEveryPageNamedInCodeExists(t *testing.T) {
	files := checkout(t)
	all := links(t, files)
	for _, kind := range []string{".md", ".go", ".yaml", ".txt"} {
		if !slices.ContainsFunc(all, func(l link) bool { return path.Ext(l.from) == kind }) {
			t.Errorf("found no link in any %s file", kind)
		}
	}
	for _, l := range all {
		if err := follow(files, l); err != nil {
			t.Errorf("%s: %v", l.from, err)
		}
	}
}

func TestABrokenLinkIsNoticed(t *testing.T) {
	const folder = "docs/" // Kept apart, or the test above would look for these pages.
	files := fstest.MapFS{
		folder + "a.md": {Data: []byte("# The `ipMode`, again\n```sh\n# comment [x](y)\n```\n" +
			"[ok](#the-ipmode-again) [ok](https://example.com) [no](#comment)")},
		folder + "in/b.md": {Data: []byte("[ok](../a.md#the-ipmode-again) [ok](../../main.go) [no](a.md)")},
		"main.go":          {Data: []byte("// " + folder + "a.md. " + folder + "a.md#gone " + folder + "b.md")},
	}
	var broken []string
	for _, l := range links(t, files) {
		if follow(files, l) != nil {
			broken = append(broken, strings.TrimPrefix(l.to, folder))
		}
	}
	if want := []string{"a.md#comment", "in/a.md", "a.md#gone", "b.md"}; !slices.Equal(broken, want) {
		t.Errorf("got %q, want %q", broken, want)
	}
}

func links(t *testing.T, files fs.FS) (found []link) {
	apiserver.Must(t, fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		isPage := path.Ext(name) == ".md"
		switch {
		case err != nil:
			return err
		case entry.IsDir() && slices.Contains([]string{".git", ".tools", "bin", "dist", "testdata"}, entry.Name()):
			return fs.SkipDir
		case !entry.Type().IsRegular(), !isPage && !slices.Contains(namesPages, path.Ext(name)):
			return nil
		}
		text, err := fs.ReadFile(files, name)
		if isPage {
			found = append(found, relativeLinks(name, text)...)
		}
		for _, to := range manualPath.FindAll(markdownLink.ReplaceAll(text, nil), -1) {
			found = append(found, link{name, string(to)})
		}
		return err
	}))
	return found
}

func relativeLinks(name string, page []byte) (found []link) {
	for _, match := range markdownLink.FindAllSubmatch(fencedBlock.ReplaceAll(page, nil), -1) {
		switch to := string(match[1]); {
		case strings.HasPrefix(to, "#"):
			found = append(found, link{name, name + to})
		case !strings.Contains(to, "://"):
			found = append(found, link{name, path.Join(path.Dir(name), to)})
		}
	}
	return found
}

// follow makes anchors of headings as GitHub does.
func follow(files fs.FS, l link) error {
	name, anchor, hasAnchor := strings.Cut(l.to, "#")
	if !hasAnchor {
		_, err := fs.Stat(files, name)
		return err
	}
	page, err := fs.ReadFile(files, name)
	if err != nil {
		return err
	}
	for _, match := range heading.FindAllSubmatch(fencedBlock.ReplaceAll(page, nil), -1) {
		words := notInAnchor.ReplaceAllString(strings.ToLower(string(match[1])), "")
		if strings.ReplaceAll(words, " ", "-") == anchor {
			return nil
		}
	}
	return fmt.Errorf("%s has no heading for #%s", name, anchor)
}
