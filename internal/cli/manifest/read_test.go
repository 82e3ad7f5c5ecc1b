package manifest

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestReadTakesFilesFoldersAndStdinAndGoesOnAfterAFault(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, name := range []string{"app/a.yaml", "app/sub/b.YML", "app/notes.txt", "app/.git/c.yaml", "empty/README", "huge.yaml", "named.txt"} {
		if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(name, []byte(web), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for _, err := range []error{os.Truncate("huge.yaml", maxFileBytes+1), os.Symlink("..", "app/sub/loop"), os.Symlink("app/sub", "link")} {
		if err != nil {
			t.Fatal(err)
		}
	}
	var got []string
	for _, file := range Read([]string{"missing\n.yaml", "app", "./app/a.yaml", "link", "empty", "huge.yaml", "named.txt", "-", "-"}, strings.NewReader(web), Options{}) {
		if len(file.Problems) > 0 {
			got = append(got, file.Problems[0].Error())
		} else {
			got = append(got, fmt.Sprint(file.Name, " ", len(file.Services())))
		}
	}
	want := []string{
		`"missing\n.yaml": no such file or directory`,
		"app/a.yaml 1", "app/sub/b.YML 1",
		"empty: the folder holds no file that ends in .yaml, .yml, .json",
		"huge.yaml: larger than the limit of 128 MiB: split it",
		"named.txt 1", "<stdin> 1",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q\nwant %q", got, want)
	}
}
