package check

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/lbshim/lbshim/internal/cli/manifest"
	"github.com/lbshim/lbshim/internal/provider"
)

// WriteManifests prints every document of the files that the report is on, with the Services as mutated.
// It prints nothing if an object may be missing, as kubectl apply --prune would delete that one.
func (r *Report) WriteManifests(w io.Writer, files []*manifest.File) error {
	for _, file := range files {
		if file.Incomplete {
			return fmt.Errorf("%s was skipped (%s), so the manifests would lack what it holds; correct it, or leave it out with --exclude",
				manifest.Place(file.Name, 0), file.Skipped)
		}
	}
	patches := map[*manifest.Service][]byte{}
	for _, svc := range r.Services {
		if len(svc.Changes.Keys()) == 0 {
			continue
		}
		patch, err := mergePatch(svc.Changes)
		if err != nil {
			return err
		}
		patches[svc.source] = patch
	}
	for _, file := range files {
		for _, document := range file.Documents {
			if err := document.Write(w, patches); err != nil {
				return err
			}
		}
	}
	return nil
}

func mergePatch(edit provider.Edit) ([]byte, error) {
	var patch struct {
		Metadata struct {
			Annotations map[string]*string `json:"annotations,omitempty"`
		} `json:"metadata"`
		Spec map[string]*string `json:"spec"`
	}
	patch.Metadata.Annotations, patch.Spec = map[string]*string{}, map[string]*string{}
	for _, key := range edit.Keys() {
		var value *string
		if text, set := edit.Set[key]; set {
			value = &text
		}
		if provider.IsField(key) {
			patch.Spec[strings.TrimPrefix(key, "spec.")] = value
		} else {
			patch.Metadata.Annotations[key] = value
		}
	}
	return json.Marshal(patch)
}
