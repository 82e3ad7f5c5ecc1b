package check

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/lbshim/lbshim/internal/cli/manifest"
)

// Base is what is live before the files are applied: earlier manifests, or an export from the cluster.
type Base struct {
	files []*manifest.File
	// folder is where a copy of inputFolder stands, if the base is one.
	folder, inputFolder string
	// isRevision rules out an export: what is in git is a manifest, even with a status.
	isRevision bool
}

// ReadBase reads a file, a folder or "-", to compare with the inputs.
func ReadBase(path string, inputs []string, stdin io.Reader, options manifest.Options) (*Base, error) {
	base := &Base{files: readUnfiltered([]string{path}, stdin, options)}
	if isFolder(path) {
		if len(inputs) == 1 && isFolder(inputs[0]) {
			base.folder, base.inputFolder = path, inputs[0]
		}
		base.files = slices.DeleteFunc(base.files, func(file *manifest.File) bool {
			below, _ := filepath.Rel(path, file.Name)
			return options.Excludes(cmp.Or(base.inputFolder, "."), filepath.Join(base.inputFolder, below))
		})
		return base, nil
	}
	for _, file := range base.files {
		if len(file.Problems) > 0 {
			return nil, file.Problems[0]
		}
		if len(file.Documents) > 0 {
			return base, nil
		}
	}
	if path == "-" {
		return nil, errors.New("standard input is empty; did the command that makes it fail?")
	}
	return nil, fmt.Errorf("%s holds no object; did the command that makes it fail?", manifest.Place(path, 0))
}

// readUnfiltered leaves the globs to the caller: they are meant for the inputs' names, and may exclude the base from those.
func readUnfiltered(paths []string, stdin io.Reader, options manifest.Options) []*manifest.File {
	options.Exclude = nil
	return manifest.Read(paths, stdin, options)
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// inputName is what one of the base's files is called among the inputs.
func (b *Base) inputName(name string) string {
	if below, err := filepath.Rel(b.folder, name); b.folder != "" && err == nil {
		return filepath.Join(b.inputFolder, below)
	}
	return filepath.Clean(name)
}

// hadFilesIn reports whether an input is a folder whose last manifest the change deletes, and so no mistaken name.
func (b *Base) hadFilesIn(input *manifest.File) bool {
	return b != nil && input.EmptyFolder && slices.ContainsFunc(b.files, func(file *manifest.File) bool {
		below, err := filepath.Rel(input.Name, b.inputName(file.Name))
		return err == nil && filepath.IsLocal(below) && !file.EmptyFolder && (b.isRevision || b.folder != "")
	})
}
