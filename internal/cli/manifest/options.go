package manifest

import (
	"path"
	"path/filepath"
	"strings"

	"github.com/lbshim/lbshim/internal/config"
)

// Options say what to read.
type Options struct {
	// Exclude holds globs for the files and folders to leave out.
	Exclude []string
	// IsSetting recognises the annotations to look for outside Services. When it is nil, none is.
	IsSetting func(key string) bool
}

// Excludes matches the globs against the start of the path, and against any run of its parts below the folder
// that the user named, so "charts" covers apps/charts/a.yaml, and not all of /home/me/charts.
// For a file that the user named, the folder is ".".
func (o Options) Excludes(folder, name string) bool {
	if len(o.Exclude) == 0 {
		return false
	}
	var atStart, anywhere config.Globs
	for _, glob := range o.Exclude {
		glob = path.Clean(filepath.ToSlash(glob))
		// "**/" may also stand for no folder.
		for _, form := range []string{glob, strings.ReplaceAll(glob, "**/", "")} {
			atStart, anywhere = append(atStart, form+"/*"), append(anywhere, "*/"+form+"/*")
		}
	}
	return atStart.Match(below(".", name)+"/") || anywhere.Match("/"+below(folder, name)+"/")
}

func below(folder, name string) string {
	if relative, err := filepath.Rel(folder, name); err == nil {
		name = relative
	}
	return filepath.ToSlash(name)
}

func (o Options) isSetting(key string) bool { return o.IsSetting != nil && o.IsSetting(key) }

var keyEscapes = strings.NewReplacer("~1", "/", `\\.`, ".", `\.`, ".", `\/`, "/")

// mentionsSetting looks for a key in text that has not been parsed, or cannot be.
func (o Options) mentionsSetting(text string) bool {
	if strings.Contains(text, keyAddress) {
		return true
	}
	for word := range strings.FieldsFuncSeq(keyEscapes.Replace(text), isOutsideKeys) {
		// In a path such as /metadata/annotations/KEY, the key is the last two parts.
		if end := strings.LastIndexByte(word, '/'); end > 0 && o.isSetting(word[strings.LastIndexByte(word[:end], '/')+1:]) {
			return true
		}
	}
	return false
}

func isOutsideKeys(r rune) bool { return r <= ' ' || strings.ContainsRune(`"':,{}[]=`, r) }
