package manifest

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Stdin is the name of the file that the path "-" gives.
const Stdin = "<stdin>"

var extensions = []string{".yaml", ".yml", ".json"}

var errTooLarge = fmt.Errorf("larger than the limit of %d MiB: split it", maxFileBytes>>20)

// Read reads files, folders and "-", each once. What cannot be read is a File with a Problem.
func Read(paths []string, stdin io.Reader) []*File {
	reader := pathReader{seen: map[string]bool{}}
	for _, path := range paths {
		if path == "-" {
			reader.add(Stdin, func() ([]byte, error) { return readLimited(stdin) })
		} else if info, err := os.Stat(path); err == nil && info.IsDir() {
			reader.addFolder(path)
		} else {
			reader.addFile(path)
		}
	}
	return reader.files
}

type pathReader struct {
	files []*File
	seen  map[string]bool
}

func (r *pathReader) add(name string, read func() ([]byte, error)) {
	if r.seen[filepath.Clean(name)] {
		return
	}
	r.seen[filepath.Clean(name)] = true
	data, err := read()
	if err != nil {
		r.fail(name, err)
		return
	}
	r.files = append(r.files, Parse(name, data))
}

func (r *pathReader) fail(name string, err error) {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	r.files = append(r.files, &File{Name: name, Problems: []Problem{{File: name, Message: err.Error()}}})
}

func (r *pathReader) addFile(path string) {
	r.add(path, func() ([]byte, error) {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		if info, err := file.Stat(); err == nil && info.Size() > maxFileBytes {
			return nil, errTooLarge
		}
		return readLimited(file)
	})
}

// addFolder leaves out hidden entries, such as .git and editors' lock files, and links to other folders.
func (r *pathReader) addFolder(root string) {
	found := false
	// The trailing separator makes the walk follow a root that is itself a link.
	start := root + string(filepath.Separator)
	_ = filepath.WalkDir(start, func(path string, entry fs.DirEntry, err error) error {
		hidden := path != start && strings.HasPrefix(filepath.Base(path), ".")
		switch {
		case err != nil:
			found = true
			r.fail(path, err)
		case hidden && entry.IsDir():
			return filepath.SkipDir
		case !hidden && isManifest(path):
			found = true
			r.addFile(path)
		}
		return nil
	})
	if !found {
		r.fail(root, fmt.Errorf("the folder holds no file that ends in %s", strings.Join(extensions, ", ")))
	}
}

// isManifest is true for a broken link too, so that it is reported.
func isManifest(path string) bool {
	if !slices.Contains(extensions, strings.ToLower(filepath.Ext(path))) {
		return false
	}
	info, err := os.Stat(path)
	return err != nil || info.Mode().IsRegular()
}

func readLimited(r io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, maxFileBytes+1))
	if len(data) > maxFileBytes {
		return nil, errTooLarge
	}
	return data, err
}
