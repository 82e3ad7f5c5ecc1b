package check

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lbshim/lbshim/internal/cli/manifest"
	"github.com/lbshim/lbshim/internal/finding"
)

// ReadRevision reads the inputs as they were at a git revision. It also returns those that are to be read from the
// work tree, which are all but the ones that have been deleted since.
func ReadRevision(ctx context.Context, revision string, inputs []string, options manifest.Options) (*Base, []string, error) {
	repo, places, err := findRepository(ctx, inputs)
	if err != nil {
		return nil, nil, err
	}
	tree, err := repo.resolve(ctx, revision)
	if err != nil {
		return nil, nil, err
	}
	// A copy on disk is read by the same rules as the work tree, links and charts included.
	copied, err := os.MkdirTemp("", "lbshim-base-")
	if err != nil {
		return nil, nil, err
	}
	defer os.RemoveAll(copied)
	if err := repo.export(ctx, tree, places, copied); err != nil {
		return nil, nil, err
	}

	var remaining, roots, names []string
	for i, input := range inputs {
		root := filepath.Join(copied, places[i])
		_, thenErr := os.Stat(root)
		if thenErr == nil {
			roots, names = append(roots, root), append(names, input)
		}
		if _, err := os.Lstat(input); err == nil || thenErr != nil {
			remaining = append(remaining, input)
		}
	}
	base := &Base{isRevision: true}
	for _, file := range readUnfiltered(roots, nil, options) {
		folder := "."
		for i, root := range roots {
			if below, err := filepath.Rel(root, file.Name); err == nil && filepath.IsLocal(below) {
				if file.Name = filepath.Join(names[i], below); below != "." {
					folder = names[i]
				}
				break
			}
		}
		if !options.Excludes(folder, file.Name) {
			base.files = append(base.files, file)
		}
	}
	return base, remaining, nil
}

// repository is the top folder of a work tree.
type repository string

func (r repository) git(ctx context.Context, stdin string, args ...string) ([]byte, error) {
	cmd := exec.CommandContext(ctx, "git", args...)
	cmd.Dir, cmd.Stdin = string(r), strings.NewReader(stdin)
	// Git sets this for a hook, and would then take any folder for the top one.
	cmd.Env = slices.DeleteFunc(cmd.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "GIT_DIR=") })
	out, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && len(exit.Stderr) > 0 {
		cause, _, _ := strings.Cut(string(exit.Stderr), "\n")
		return nil, fmt.Errorf("git %s: %q", args[0], cause)
	}
	return out, err
}

// findRepository also gives each input's place in it.
func findRepository(ctx context.Context, inputs []string) (repo repository, places []string, err error) {
	for _, input := range inputs {
		if input == "-" {
			return "", nil, errors.New("standard input has no history; write the old manifests to a file, and use --base")
		}
		folder, rest, err := nearestFolder(input)
		if err != nil {
			return "", nil, err
		}
		if repo == "" {
			top, err := repository(folder).git(ctx, "", "rev-parse", "--show-toplevel")
			if err != nil {
				return "", nil, err
			}
			repo = repository(filepath.FromSlash(strings.TrimSuffix(string(top), "\n")))
		}
		place, err := filepath.Rel(string(repo), filepath.Join(folder, rest))
		if err != nil || !filepath.IsLocal(place) {
			return "", nil, fmt.Errorf("%s is outside the repository %s", manifest.Place(input, 0), manifest.Place(string(repo), 0))
		}
		places = append(places, place)
	}
	return repo, places, nil
}

// nearestFolder splits a path, which need not exist, at its last folder that does. That has its links resolved, as in git.
func nearestFolder(name string) (folder, rest string, err error) {
	if folder, err = filepath.Abs(name); err != nil {
		return "", "", err
	}
	for !isFolder(folder) && folder != filepath.Dir(folder) {
		folder, rest = filepath.Dir(folder), filepath.Join(filepath.Base(folder), rest)
	}
	folder, err = filepath.EvalSymlinks(folder)
	return folder, rest, err
}

// resolve sends the revision on stdin, where git cannot take it for an option.
func (r repository) resolve(ctx context.Context, revision string) (commit string, err error) {
	out, err := r.git(ctx, revision+"^{commit}\n", "cat-file", "--batch-check=%(objectname)")
	if err != nil {
		return "", err
	}
	if commit = strings.TrimSpace(string(out)); !strings.ContainsAny(commit, " \n") {
		return commit, nil
	}
	if shallow, _ := r.git(ctx, "", "rev-parse", "--is-shallow-repository"); bytes.HasPrefix(shallow, []byte("true")) {
		return "", fmt.Errorf("this clone is shallow, and has no commit %s; fetch it first, "+
			"with git fetch --unshallow or the fetch-depth of actions/checkout", finding.Quote(revision))
	}
	return "", fmt.Errorf("the repository has no commit %s; check its spelling, or fetch it first", finding.Quote(revision))
}

// export writes a commit's manifests and links into a folder. Unlike git archive, it obeys no attributes.
func (r repository) export(ctx context.Context, commit string, named []string, folder string) error {
	listing, err := r.git(ctx, "", "ls-tree", "-r", "-z", commit)
	if err != nil {
		return err
	}
	const linkMode = "120000"
	var names []string
	var objects strings.Builder
	isLink := map[string]bool{}
	for entry := range strings.SplitSeq(string(listing), "\x00") {
		about, name, _ := strings.Cut(entry, "\t")
		fields := strings.Fields(about)
		if len(fields) != 3 || fields[1] != "blob" {
			continue
		}
		if name = filepath.FromSlash(name); manifest.HasExtension(name) || fields[0] == linkMode || slices.Contains(named, name) {
			names, isLink[name] = append(names, name), fields[0] == linkMode
			objects.WriteString(fields[2] + "\n")
		}
	}
	contents, err := r.git(ctx, objects.String(), "cat-file", "--batch=%(objectsize)")
	if err != nil {
		return err
	}
	root, err := os.OpenRoot(folder)
	if err != nil {
		return err
	}
	defer root.Close()
	for blobs := bufio.NewReader(bytes.NewReader(contents)); len(names) > 0; names = names[1:] {
		name := names[0]
		content, err := nextBlob(blobs)
		switch err = cmp.Or(err, root.MkdirAll(filepath.Dir(name), 0o700)); {
		case err != nil:
		case !isLink[name]:
			err = root.WriteFile(name, content, 0o600)
		case !path.IsAbs(string(content)) && filepath.IsLocal(filepath.Join(filepath.Dir(name), string(content))):
			// Where links cannot be made, the work tree has none either.
			_ = root.Symlink(string(content), name)
		}
		if err != nil {
			return fmt.Errorf("copy %s out of git: %w", manifest.Place(name, 0), err)
		}
	}
	return nil
}

func nextBlob(blobs *bufio.Reader) ([]byte, error) {
	var size int
	if _, err := fmt.Fscanln(blobs, &size); err != nil {
		return nil, errors.New("the clone lacks its content")
	}
	content := make([]byte, size+len("\n"))
	_, err := io.ReadFull(blobs, content)
	return content[:size], err
}
