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

// Read reads files, folders and "-", each once. What cannot be read is a File with a Problem, or one that is Skipped.
func Read(paths []string, stdin io.Reader, options Options) []*File {
	r := pathReader{options: options, seen: map[string]bool{}, named: map[string]bool{}}
	for _, path := range paths {
		r.named[realPath(path)] = true
	}
	for _, path := range paths {
		if path == "-" {
			if r.firstVisit(Stdin) {
				data, err := readLimited(stdin)
				r.add(Stdin, data, err, options.Parse)
			}
		} else if info, err := os.Stat(path); err == nil && info.IsDir() {
			r.addFolder(path)
		} else {
			r.addFile(".", path, realPath(path))
		}
	}
	applyKustomizations(r.files, options)
	return r.files
}

type pathReader struct {
	options Options
	files   []*File
	// seen and named hold real paths, so that a link leads to nothing twice.
	seen, named map[string]bool
	// links are the links in the folder being read. They wait, so that a file goes by its own name where it can.
	links []string
}

func realPath(path string) string {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return path
}

func (r *pathReader) firstVisit(real string) bool {
	seen := r.seen[real]
	r.seen[real] = true
	return !seen
}

func (r *pathReader) add(name string, data []byte, err error, parse func(string, []byte) *File) {
	if err != nil {
		r.fail(name, err)
		return
	}
	r.files = append(r.files, parse(name, data))
}

func (r *pathReader) fail(name string, err error) {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	r.files = append(r.files, &File{Name: name, Problems: []Problem{{File: name, Message: err.Error()}}})
}

func (r *pathReader) skip(name string, reason SkipReason) {
	r.files = append(r.files, &File{Name: name, Skipped: reason, Incomplete: reason == SkipLink})
}

func (r *pathReader) addFile(root, path, real string) {
	if !r.firstVisit(real) {
		return
	}
	if r.options.Excludes(root, path) {
		r.skip(path, SkipExcluded)
		return
	}
	parse := r.options.parseFound
	if r.named[real] {
		parse = r.options.Parse
	}
	data, err := readFile(path)
	r.add(path, data, err, parse)
}

func (r *pathReader) addFolder(root string) {
	real, before := realPath(root), len(r.files)
	if r.seen[real] {
		return
	}
	found := r.walk(root, root, real)
	for len(r.links) > 0 {
		link := r.links[0]
		r.links = r.links[1:]
		found = r.follow(root, real, link) || found
	}
	if !found && len(r.files) == before {
		r.fail(root, fmt.Errorf("the folder holds no file that ends in %s", strings.Join(extensions, ", ")))
		r.files[before].EmptyFolder = true
	}
}

// walk leaves out hidden entries, such as .git and editors' lock files. It reports whether there is a file to read.
func (r *pathReader) walk(root, folder, real string) (found bool) {
	if !r.firstVisit(real) {
		return true
	}
	entries, err := os.ReadDir(folder)
	if err != nil && !r.options.Excludes(root, folder) {
		r.fail(folder, err)
	}
	for _, entry := range entries {
		switch name, path := entry.Name(), filepath.Join(folder, entry.Name()); {
		case strings.HasPrefix(name, "."):
		case entry.Type()&fs.ModeSymlink != 0:
			r.links = append(r.links, path)
		case entry.IsDir():
			found = r.walk(root, path, filepath.Join(real, name)) || found
		case entry.Type().IsRegular() && HasExtension(name):
			found = true
			r.addFile(root, path, filepath.Join(real, name))
		}
	}
	return found
}

func (r *pathReader) follow(root, realRoot, link string) (found bool) {
	info, err := os.Stat(link)
	switch real := realPath(link); {
	case (err != nil || !info.IsDir()) && !HasExtension(link):
	case r.options.Excludes(root, link):
		r.skip(link, SkipExcluded)
	case err != nil:
		r.skip(link, SkipLink)
	case info.Mode().IsRegular():
		r.addFile(root, link, real)
		return true
	case real != realRoot && filepath.IsLocal(below(real, realRoot)):
		r.skip(link, SkipParent)
	case info.IsDir() && !r.seen[real]:
		return r.walk(root, link, real)
	}
	return false
}

// HasExtension reports whether a file of this name is read when it is found in a folder.
func HasExtension(name string) bool {
	return slices.Contains(extensions, strings.ToLower(filepath.Ext(name)))
}

func readFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && info.Size() > maxFileBytes {
		return nil, errTooLarge
	}
	return readLimited(file)
}

func readLimited(r io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, maxFileBytes+1))
	if len(data) > maxFileBytes {
		return nil, errTooLarge
	}
	return data, err
}
