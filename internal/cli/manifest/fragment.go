package manifest

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	corev1 "k8s.io/api/core/v1"
)

// The kinds that need telling apart. KindValues and kindPatch stand for files that are no Kubernetes object.
const (
	KindGateway    = "Gateway"
	KindEnvoyProxy = "EnvoyProxy"
	KindValues     = "Values"

	kindService       = "Service"
	kindKustomization = "Kustomization"
	kindPatch         = "Patch"

	keyAddress = "loadBalancerIP"
)

// Owner is the object of a file in which something was found.
type Owner struct {
	Kind, Name string
	// Namespace is the one that the object deploys to, if it says.
	Namespace string
}

// Fragment is some settings of a Service that another program will make or complete.
type Fragment struct {
	Owner
	// Service holds only what is shown, and no name.
	*Service
	Path string
	// Release is the name of the Helm release that the object makes, if it makes one.
	Release string
	// OnGateway is set for a Gateway's own annotations. Infrastructure then holds those that are meant for its Service.
	OnGateway      bool
	Infrastructure map[string]string
	// Unquoted are the keys whose value is no string, in an object that goes to the API server as it is.
	Unquoted []string

	document *Document
	// onPatchTarget is set for the metadata of whatever a kustomization applies this file to.
	onPatchTarget bool
}

func ownerOf(o object, file string) Owner {
	owner := Owner{Kind: o.kind, Name: textOf(valueOf(o.node, "metadata", "name"))}
	switch {
	case isKustomization(file):
		owner.Kind = cmp.Or(o.kind, kindKustomization)
	case o.node.Kind == yaml.SequenceNode:
		owner.Kind = kindPatch
	case !o.isObject():
		return Owner{Kind: KindValues}
	}
	paths := [][]string{
		{"namespace"}, {"spec", "targetNamespace"},
		{"spec", "destination", "namespace"}, {"spec", "template", "spec", "destination", "namespace"},
	}
	// These live with their controller, and deploy elsewhere.
	if !slices.Contains([]string{kindKustomization, "Application", "ApplicationSet"}, o.kind) {
		paths = append(paths, []string{"metadata", "namespace"})
	}
	for _, path := range paths {
		owner.Namespace = cmp.Or(owner.Namespace, textOf(valueOf(o.node, path...)))
	}
	return owner
}

// releaseOf follows the defaults of Flux and Argo CD.
func releaseOf(o object) string {
	name, spec := textOf(valueOf(o.node, "metadata", "name")), valueOf(o.node, "spec")
	switch o.kind {
	case "HelmRelease":
		if target := textOf(valueOf(spec, "targetNamespace")); target != "" {
			name = target + "-" + name
		}
		return cmp.Or(textOf(valueOf(spec, "releaseName")), name)
	case "Application":
		for _, source := range append([]*yaml.Node{valueOf(spec, "source")}, items(valueOf(spec, "sources"))...) {
			name = cmp.Or(textOf(valueOf(source, "helm", "releaseName")), name)
		}
		return name
	}
	return ""
}

func isKustomization(file string) bool {
	return strings.EqualFold(strings.TrimSuffix(filepath.Base(file), filepath.Ext(file)), kindKustomization)
}

// noteFragment takes a mapping that has a setting among its keys for a Service's annotations,
// and one that requests an address for its spec.
func (w *walker) noteFragment(node *yaml.Node, in context) {
	isAnnotations := w.hasSetting(node)
	if !isAnnotations && textOf(valueOf(node, keyAddress)) == "" {
		return
	}
	steps := w.steps[in.start:]
	keys := keysOf(steps)
	annotations, holder := node, holderOf(steps)
	if !isAnnotations {
		if holder = node; len(steps) > 0 && w.lastKey() == "spec" {
			holder = steps[len(steps)-1].parent
		}
		annotations = cmp.Or(valueOf(holder, "annotations"), valueOf(holder, "metadata", "annotations"),
			valueOf(holder, "serviceAnnotations"))
		if w.hasSetting(annotations) {
			return
		}
	}
	f := &Fragment{Owner: w.top, Path: w.path(), Release: w.release, document: w.document, Service: &Service{
		Object: &corev1.Service{}, line: node.Line, lines: map[string]int{},
	}}
	isOwnMetadata := slices.Equal(keys, []string{"metadata", "annotations"})
	typeNode := cmp.Or(fieldOf(holder, "type"), fieldOf(holder, "serviceType"))
	serviceType := corev1.ServiceType(textOf(typeNode))
	isLoadBalancer := serviceType == corev1.ServiceTypeLoadBalancer
	switch {
	case serviceType != "" && !isLoadBalancer && slices.Contains(serviceTypes, serviceType):
		f.Object.Spec.Type, f.lines["spec.type"] = serviceType, typeNode.Line
		f.readAnnotations(annotations, false)
		fallthrough
	case textOf(valueOf(holder, "enabled")) == "false":
		w.file.Inactive = append(w.file.Inactive, f)
		return
	case isOwnMetadata && in.kind == KindGateway && !strings.HasPrefix(in.apiVersion, "networking.istio.io/"):
		f.OnGateway, f.Infrastructure = true, textsOf(valueOf(holder, "spec", "infrastructure", "annotations"))
	case isOwnMetadata && in.kind != "" && in.kind != kindService,
		isAnnotations && !belongsToService(keys, isLoadBalancer):
		return
	}
	f.onPatchTarget = isOwnMetadata && in.start == 0
	f.readAnnotations(annotations, w.stringDepth == 0 && (f.Kind == KindGateway || f.Kind == KindEnvoyProxy))
	if !f.OnGateway {
		f.readSpec(holder)
	}
	if identity := fmt.Sprint(f.lines, f.Object.Annotations, f.Object.Spec.String(), f.OnGateway); !w.seen[identity] {
		w.seen[identity] = true
		w.file.Fragments = append(w.file.Fragments, f)
	}
}

func (w *walker) hasSetting(node *yaml.Node) bool {
	for key, value := range pairs(node) {
		if value.Kind == yaml.ScalarNode && !isNull(value) && strings.Contains(key.Value, "/") && w.isSetting(key.Value) {
			return true
		}
	}
	return false
}

// holderOf is the mapping that describes the Service whose annotations the steps lead to.
func holderOf(steps []step) *yaml.Node {
	switch n := len(steps); {
	case n >= 2 && steps[n-2].key == "metadata":
		return steps[n-2].parent
	case n >= 1:
		return steps[n-1].parent
	}
	return nil
}

// fieldOf finds a field of the spec, which charts write with or without "spec".
func fieldOf(holder *yaml.Node, name string) *yaml.Node {
	return cmp.Or(valueOf(holder, "spec", name), valueOf(holder, name))
}

var (
	camelWord = regexp.MustCompile(`[A-Z]?[a-z0-9]+|[A-Z]+`)
	// fillerWords say nothing of whose annotations they are.
	fillerWords  = strings.Fields("annotation metadata extra additional spec common custom")
	serviceWords = strings.Fields("service svc lb balancer loadbalancer infrastructure")
	// neverAnnotations hold keys that are not annotations of anything.
	neverAnnotations = strings.Fields("label selector")
	otherWords       = strings.Fields("pod template deployment set daemonset statefulset job cronjob account serviceaccount " +
		"node ingress ingresse route monitor secret map configmap claim pvc persistence volume namespace")
)

// belongsToService reads the two nearest keys that name something, as in controller.podAnnotations or service.main.annotations.
// Settings under a name that says nothing, as most are, count as a Service's.
func belongsToService(keys []string, isLoadBalancer bool) bool {
	named := 0
	for _, key := range slices.Backward(keys) {
		switch noun := nounOf(key); {
		case noun == "":
			continue
		case isOneOf(noun, neverAnnotations):
			return false
		case isOneOf(noun, serviceWords):
			return true
		case isOneOf(noun, otherWords):
			// A chart's ingress section may describe its LoadBalancer Service.
			return isLoadBalancer && key != keys[len(keys)-1]
		}
		if named++; named == 2 {
			break
		}
	}
	return true
}

func nounOf(key string) string {
	for _, word := range slices.Backward(camelWord.FindAllString(strings.TrimSuffix(key, "Template"), -1)) {
		if word = strings.ToLower(word); !isOneOf(word, fillerWords) {
			return word
		}
	}
	return ""
}

func isOneOf(word string, singulars []string) bool {
	return slices.Contains(singulars, word) || slices.Contains(singulars, strings.TrimSuffix(word, "s"))
}

// readAnnotations takes a boolean or a number for the text that a chart makes of it by quoting it.
func (f *Fragment) readAnnotations(annotations *yaml.Node, mustBeText bool) {
	f.Object.Annotations = map[string]string{}
	for key, value := range pairs(annotations) {
		if value.Kind != yaml.ScalarNode || isNull(value) {
			continue
		}
		f.Object.Annotations[key.Value] = f.read(value, key.Value, key.Line)
		if mustBeText && typeName(value) != "string" {
			f.Unquoted = append(f.Unquoted, key.Value)
		}
	}
}

func (f *Fragment) readSpec(holder *yaml.Node) {
	// A variable is as unknown as a field that is not shown.
	text := func(name string) string {
		node := fieldOf(holder, name)
		if textOf(node) == "" || HasVariable(f.read(node, "spec."+name, node.Line)) {
			return ""
		}
		return node.Value
	}
	spec := &f.Object.Spec
	spec.LoadBalancerIP = text(keyAddress)
	spec.ExternalTrafficPolicy = corev1.ServiceExternalTrafficPolicy(text("externalTrafficPolicy"))
	if class := text("loadBalancerClass"); class != "" {
		spec.LoadBalancerClass = &class
	}
	if policy := corev1.IPFamilyPolicy(text("ipFamilyPolicy")); policy != "" {
		spec.IPFamilyPolicy = &policy
	}
	for i, item := range items(fieldOf(holder, "loadBalancerSourceRanges")) {
		f.lines["spec.loadBalancerSourceRanges"] = item.Line
		if value := f.read(item, "spec.loadBalancerSourceRanges["+strconv.Itoa(i)+"]", item.Line); !HasVariable(value) {
			spec.LoadBalancerSourceRanges = append(spec.LoadBalancerSourceRanges, value)
		}
	}
	f.Object.Labels = textsOf(cmp.Or(valueOf(holder, "metadata", "labels"), valueOf(holder, "labels")))
}

func (f *Fragment) read(value *yaml.Node, field string, line int) string {
	f.lines[field] = line
	if HasVariable(value.Value) {
		f.Variables = append(f.Variables, Variable{Field: field, Value: value.Value, Line: line})
	}
	if isBool(value) {
		return strconv.FormatBool(booleans[value.Value])
	}
	return value.Value
}
