package manifest

import (
	"cmp"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/lbshim/lbshim/internal/finding"
)

// object is one Kubernetes object of a document.
type object struct {
	node             *yaml.Node
	apiVersion, kind string
}

func asObject(node *yaml.Node) object {
	return object{node: node, apiVersion: textOf(valueOf(node, "apiVersion")), kind: textOf(valueOf(node, "kind"))}
}

// isObject is false for a chart's values that have a kind among them.
func (o object) isObject() bool {
	return o.kind != "" && (o.apiVersion != "" || valueOf(o.node, "metadata") != nil)
}

func notAnObject(node *yaml.Node) error {
	return problemAt(node.Line, "expected a Kubernetes object, found %s", finding.Quote(node.Value))
}

// objects unpacks lists: List, ServiceList and the like, and the bare array that jq makes of one.
func objects(root *yaml.Node) []object { return appendObjects(nil, root, object{}) }

// The items of a typed list, as the API serves it, have no kind: they take it from implied.
func appendObjects(found []object, node *yaml.Node, implied object) []object {
	if isNull(node) {
		return found
	}
	o := asObject(node)
	o.apiVersion, o.kind = cmp.Or(o.apiVersion, implied.apiVersion), cmp.Or(o.kind, implied.kind)
	itemKind, isList := strings.CutSuffix(o.kind, "List")
	items := valueOf(node, "items")
	switch {
	case node.Kind == yaml.SequenceNode:
		items = node
	case o.kind == "List" && isNull(items):
		return found
	// kubectl takes any object that has items for a list.
	case o.kind == "" && o.apiVersion == "" || items == nil || items.Kind != yaml.SequenceNode:
		return append(found, o)
	case isList && itemKind != "":
		implied = object{apiVersion: o.apiVersion, kind: itemKind}
	}
	for _, item := range items.Content {
		found = appendObjects(found, item, implied)
	}
	return found
}

// isService refuses what was plainly meant as a Service, since skipping it would pass it unchecked.
// Other mappings with no kind are skipped: folders hold values files and patches too.
func (o object) isService() (bool, error) {
	if o.node.Kind != yaml.MappingNode {
		return false, notAnObject(o.node)
	}
	if o.kind == "Service" && o.apiVersion == "v1" {
		return true, nil
	}
	if o.kind == "List" || o.kind == "ServiceList" && !isNull(valueOf(o.node, "items")) {
		return false, problemAt(o.node.Line, "the items of a %s must be a list", o.kind)
	}
	group, _, hasGroup := strings.Cut(o.apiVersion, "/")
	// Every group that can be added to a cluster has a dot in its name, as Knative's has.
	if hasGroup && strings.Contains(group, ".") {
		return false, nil
	}
	if strings.EqualFold(strings.TrimSpace(o.kind), "Service") || textOf(valueOf(o.node, "spec", "type")) == "LoadBalancer" {
		return false, problemAt(o.node.Line, `a Service needs apiVersion "v1" and kind "Service", and this has %s and %s`,
			finding.Quote(o.apiVersion), finding.Quote(o.kind))
	}
	return false, nil
}
