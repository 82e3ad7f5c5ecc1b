package manifest

import (
	"path/filepath"
	"slices"

	"go.yaml.in/yaml/v3"
)

// notePatches records the files that a kustomization applies as patches.
func (f *File) notePatches(kustomization *yaml.Node) {
	f.patches = map[string]string{}
	for _, list := range []string{"patches", "patchesStrategicMerge", "patchesJson6902"} {
		for _, entry := range items(valueOf(kustomization, list)) {
			if path := entry.Value + textOf(valueOf(entry, "path")); path != "" {
				f.patches[filepath.Join(filepath.Dir(f.Name), path)] = textOf(valueOf(entry, "target", "kind"))
			}
		}
	}
}

// applyKustomizations settles what only another file can tell: that a file is a patch, and of what.
func applyKustomizations(files []*File, options Options) {
	targets := map[string]string{}
	for _, file := range files {
		for path, kind := range file.patches {
			if targets[path] != kindService {
				targets[path] = kind
			}
		}
	}
	for _, file := range files {
		if kind, isPatch := targets[filepath.Clean(file.Name)]; isPatch {
			file.readAsPatch(kind, options)
		}
	}
}

// readAsPatch reads the file's Services again, as fragments.
func (f *File) readAsPatch(target string, options Options) {
	p := &parser{Options: options, file: f, aliases: newExpander()}
	for _, document := range f.Documents {
		if !document.hasWholeService {
			continue
		}
		if root, err := document.source.tree(p.aliases); err == nil {
			f.Fragments = slices.DeleteFunc(f.Fragments, func(fragment *Fragment) bool { return fragment.document == document })
			f.OtherObjects += len(document.services)
			document.services = nil
			for _, o := range objects(root) {
				p.walkObject(document, o)
			}
		}
	}
	f.Fragments = slices.DeleteFunc(f.Fragments, func(fragment *Fragment) bool {
		if !fragment.onPatchTarget || target == "" || target == kindService {
			return false
		}
		fragment.OnGateway = target == KindGateway
		return !fragment.OnGateway
	})
}
