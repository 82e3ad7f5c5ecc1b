package manifest

import (
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	corev1 "k8s.io/api/core/v1"

	"github.com/lbshim/lbshim/internal/finding"
)

// strayType refuses a Service that says LoadBalancer only under an unknown field. It would be skipped as a ClusterIP.
func (s *Service) strayType(root *yaml.Node) error {
	if s.Object.Spec.Type == corev1.ServiceTypeLoadBalancer {
		return nil
	}
	for _, path := range s.UnknownFields {
		if saysLoadBalancer(nodeAt(root, path)) {
			return problemAt(s.Line(path), "%s: a Service has no such field, and LoadBalancer counts only in spec.type; "+
				"check its spelling and indentation", finding.Plain(path))
		}
	}
	return nil
}

// nodeAt follows a path such as spec.ports[0].type, in which a key may hold dots too.
func nodeAt(node *yaml.Node, path string) *yaml.Node {
	if path == "" {
		return node
	}
	if digits, rest, ok := strings.Cut(path[1:], "]"); ok && node.Kind == yaml.SequenceNode {
		if i, err := strconv.Atoi(digits); err == nil && i >= 0 && i < len(node.Content) {
			return nodeAt(node.Content[i], strings.TrimPrefix(rest, "."))
		}
	}
	if whole := valueOf(node, path); whole != nil {
		return whole
	}
	if end := strings.IndexAny(path, ".["); end > 0 {
		if child := valueOf(node, path[:end]); child != nil {
			return nodeAt(child, strings.TrimPrefix(path[end:], "."))
		}
	}
	return nil
}

func saysLoadBalancer(node *yaml.Node) bool {
	return node != nil && (strings.EqualFold(node.Value, string(corev1.ServiceTypeLoadBalancer)) ||
		slices.ContainsFunc(node.Content, saysLoadBalancer))
}
