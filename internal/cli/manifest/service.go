package manifest

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	corev1 "k8s.io/api/core/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	kubejson "sigs.k8s.io/json"

	"github.com/lbshim/lbshim/internal/finding"
)

// Service is a Service as written, without the API server's defaults.
type Service struct {
	Object *corev1.Service
	// UnknownFields are the paths that this version's Service type lacks: misspelt, misplaced or newer.
	UnknownFields []string
	Variables     []Variable

	line  int
	lines map[string]int
	// index is the Service's place among its document's objects.
	index int
}

// Line finds an annotation key or a path such as spec.ports[0].name. For one that is not written, it gives
// the nearest parent that is, and at last the Service's first line.
func (s *Service) Line(field string) int {
	if line, ok := s.lines["metadata.annotations."+field]; ok {
		return line
	}
	for field != "" {
		if line, ok := s.lines[field]; ok {
			return line
		}
		field = field[:max(0, strings.LastIndexAny(field, ".["))]
	}
	return s.line
}

// lineDepth reaches spec.ports[0].name, the deepest field that a finding names.
const lineDepth = 4

func (s *Service) recordLines(node *yaml.Node, path string, depth int) {
	if depth == lineDepth || path == "status" || path == "metadata.managedFields" || len(path) > len("metadata.annotations") {
		return
	}
	for key, value := range pairs(node) {
		field := strings.TrimPrefix(path+"."+key.Value, ".")
		s.lines[field] = key.Line
		s.recordLines(value, field, depth+1)
	}
	for i, item := range items(node) {
		field := path + "[" + strconv.Itoa(i) + "]"
		s.lines[field] = item.Line
		s.recordLines(item, field, depth+1)
	}
}

var serviceTypes = []corev1.ServiceType{
	"", corev1.ServiceTypeClusterIP, corev1.ServiceTypeNodePort, corev1.ServiceTypeLoadBalancer, corev1.ServiceTypeExternalName,
}

// decodeService returns a Service along with problems when the meaning is clear in spite of them.
func decodeService(node *yaml.Node) (*Service, []error) {
	problems := quoteTextMaps(node)
	variables := takeVariables(node)
	data := appendJSON(nil, node)
	if len(data) > maxServiceBytes {
		return nil, []error{problemAt(node.Line, "the Service is larger than the API server's limit of %d MiB",
			maxServiceBytes>>20)}
	}
	service := &Service{Object: &corev1.Service{}, Variables: variables, line: node.Line, lines: map[string]int{}}
	unknown, err := kubejson.UnmarshalStrict(data, service.Object, kubejson.DisallowUnknownFields)
	if err != nil {
		return nil, append(problems, typeProblem(node, err))
	}
	for _, err := range unknown {
		if field, ok := errors.AsType[kubejson.FieldError](err); ok {
			service.UnknownFields = append(service.UnknownFields, field.FieldPath())
		}
	}
	service.recordLines(node, "", 0)
	if err := apivalidation.ValidateAnnotationsSize(service.Object.Annotations); err != nil {
		return nil, append(problems, problemAt(service.Line("metadata.annotations"), "%s, the API server's limit in bytes", err))
	}
	if kind := service.Object.Spec.Type; !slices.Contains(serviceTypes, kind) {
		return nil, append(problems, problemAt(service.Line("spec.type"),
			"spec.type: %s is not one of ClusterIP, NodePort, LoadBalancer and ExternalName", finding.Quote(string(kind))))
	}
	if err := service.strayType(node); err != nil {
		return nil, append(problems, err)
	}
	if service.Object.Name == "" && service.Object.GenerateName == "" {
		problems = append(problems, problemAt(service.Line("metadata.name"), "the Service has no metadata.name"))
	}
	return service, problems
}

// quoteTextMaps reports the values that kubectl would refuse for not being strings, and reads them as written.
func quoteTextMaps(service *yaml.Node) (problems []error) {
	for _, path := range [][]string{{"metadata", "annotations"}, {"metadata", "labels"}, {"spec", "selector"}} {
		for key, value := range pairs(valueOf(service, path...)) {
			found := typeName(value)
			if found == "string" || found == "null" {
				continue
			}
			text := value.Value
			if value.Kind != yaml.ScalarNode {
				text, value.Content = string(appendJSON(nil, value)), nil
			}
			problems = append(problems, problemAt(key.Line,
				"%s: the value of %s is read as %s, and Kubernetes takes only text here: quote it, as %s",
				strings.Join(path, "."), finding.Plain(key.Value), finding.TypeWords(found), finding.Quote(text)))
			setText(value, text)
		}
	}
	return problems
}

func typeProblem(service *yaml.Node, err error) error {
	mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err)
	if !ok {
		return problemAt(service.Line, "the Service cannot be read: %s", finding.Quote(err.Error()))
	}
	// The decoder names embedded Go structs in the path.
	path := slices.DeleteFunc(strings.Split(mismatch.Field, "."), func(name string) bool { return name == "TypeMeta" })
	found, number, _ := strings.Cut(mismatch.Value, " ")
	line := cmp.Or(findLine(service, path, found, number), service.Line)
	return problemAt(line, "%s %s", strings.Join(path, "."), finding.Mismatch(mismatch))
}

// findLine looks for a value of the given type along a path that leaves out list indexes.
func findLine(node *yaml.Node, path []string, found, number string) int {
	switch {
	case node == nil:
		return 0
	case len(path) == 0 && typeName(node) == found && (number == "" || number == node.Value):
		return node.Line
	case node.Kind == yaml.SequenceNode:
		for _, item := range node.Content {
			if line := findLine(item, path, found, number); line != 0 {
				return line
			}
		}
	case len(path) > 0:
		return findLine(valueOf(node, path[0]), path[1:], found, number)
	}
	return 0
}
