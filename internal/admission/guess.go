package admission

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lbshim/lbshim/internal/config"
	"github.com/lbshim/lbshim/internal/provider"
)

const (
	fieldSourceRanges = "spec.loadBalancerSourceRanges"
	fieldClass        = "spec.loadBalancerClass"
	fieldFamilies     = "spec.ipFamilyPolicy"

	httpPort, httpsPort = 80, 443
	mostGuessedPorts    = 32
)

var guessedFields = []string{fieldPorts, fieldTrafficPolicy, fieldFamilies, fieldClass}

// guess fills in one unknown part of a request. It may edit the annotations in place, and must replace anything else.
type guess func(*Request)

func (g guess) applyTo(req Request) Request {
	req.Service = new(*req.Service)
	req.Service.Annotations = maps.Collect(maps.All(req.Service.Annotations))
	g(&req)
	return req
}

// guessesAtUnset covers the provider's keys, the fields of the spec, and what selects a rule or an exception.
func guessesAtUnset(cfg *config.Config, req Request, shown *corev1.Service) []guess {
	guesses := guessesAtPolicy(cfg, shown)
	for _, field := range guessedFields {
		if !shows(shown, field) {
			guesses = append(guesses, guessesAtField(cfg, shown, field)...)
		}
	}
	samples := samplesOf(req)
	for _, key := range slices.Sorted(maps.Keys(samples)) {
		if _, set := shown.Annotations[key]; set {
			continue
		}
		for _, value := range samples[key] {
			guesses = append(guesses, func(r *Request) { r.Service.Annotations[key] = value })
		}
	}
	return guesses
}

// guessesAtVariables changes all the variable annotations at once, so the guesses do not grow with their number.
func guessesAtVariables(cfg *config.Config, req Request, variables []string) []guess {
	common := []string{"", "true", "false", "v1", "v2", "192.0.2.1"}
	for _, pool := range cfg.Pools {
		common = append(common, pool.Name)
	}
	var guesses []guess
	samples, values, most := samplesOf(req), map[string][]string{}, 0
	for _, name := range variables {
		if _, isAnnotation := req.Service.Annotations[name]; isAnnotation || name == fieldAddress {
			values[name] = slices.Concat(samples[name], common)
			most = max(most, len(values[name]))
		}
	}
	fields := specFields(variables)
	for _, field := range guessedFields {
		if fields.Has(field) {
			guesses = append(guesses, guessesAtField(cfg, req.Service, field)...)
		}
	}
	for i := range most {
		guesses = append(guesses, func(r *Request) {
			for name, choices := range values {
				set(name, choices[i%len(choices)]).Apply(r.Service)
			}
		})
	}
	return guesses
}

func samplesOf(req Request) map[string][]string {
	if req.Selection.Provider == nil {
		return nil
	}
	return req.Selection.Provider.Samples()
}

func guessesAtField(cfg *config.Config, svc *corev1.Service, field string) []guess {
	var guesses []guess
	switch field {
	case fieldPorts:
		// A port whose number is a variable has none.
		known := slices.DeleteFunc(slices.Clone(svc.Spec.Ports), func(port corev1.ServicePort) bool { return port.Port == 0 })
		for _, ports := range likelyPorts(svc) {
			guesses = append(guesses, func(r *Request) { r.Service.Spec.Ports = slices.Concat(known, ports) })
		}
	case fieldTrafficPolicy:
		guesses = append(guesses, func(r *Request) {
			r.Service.Spec.ExternalTrafficPolicy = corev1.ServiceExternalTrafficPolicyLocal
		})
	case fieldFamilies:
		guesses = append(guesses, func(r *Request) {
			r.Service.Spec.IPFamilyPolicy = new(corev1.IPFamilyPolicyRequireDualStack)
		})
	case fieldClass:
		for _, class := range slices.Sorted(maps.Keys(cfg.Classes)) {
			// Any other class would cure everything, by reading none of the keys.
			if p, ok := cfg.Providers().Get(cfg.Classes[class]); ok && readsAny(p, svc.Annotations) {
				guesses = append(guesses, func(r *Request) {
					r.Service.Spec.LoadBalancerClass, r.Selection = &class, provider.Selection{Provider: p}
				})
			}
		}
	}
	return guesses
}

func readsAny(p *provider.Provider, annotations map[string]string) bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(annotations)), p.HasKey)
}

var (
	number   = regexp.MustCompile(`\d+`)
	portName = regexp.MustCompile(`^[a-z0-9-]*[a-z][a-z0-9-]*$`)
)

// likelyPorts are the usual ones and those that the annotations name: each alone, all together, with UDP, and
// with named ones.
func likelyPorts(svc *corev1.Service) [][]corev1.ServicePort {
	numbers := []int32{httpPort, httpsPort}
	for _, key := range slices.Sorted(maps.Keys(svc.Annotations)) {
		for _, digits := range number.FindAllString(key+" "+svc.Annotations[key], mostGuessedPorts) {
			if n, err := strconv.ParseUint(digits, 10, 16); err == nil && n > 0 && len(numbers) < mostGuessedPorts &&
				!slices.Contains(numbers, int32(n)) {
				numbers = append(numbers, int32(n))
			}
		}
	}
	var each [][]corev1.ServicePort
	for _, n := range numbers {
		if !slices.ContainsFunc(svc.Spec.Ports, func(port corev1.ServicePort) bool { return port.Port == n }) {
			each = append(each, []corev1.ServicePort{tcpPort(n)})
		}
	}
	all := slices.Concat(each...)
	return append(each, all, append(slices.Clone(all), corev1.ServicePort{Port: 53, Protocol: corev1.ProtocolUDP}),
		slices.Concat(all, namedPorts(svc)))
}

// namedPorts has a port for each item of an annotation that could be a port's name.
func namedPorts(svc *corev1.Service) []corev1.ServicePort {
	const unlikelyNumbers = 61000
	var ports []corev1.ServicePort
	for _, key := range slices.Sorted(maps.Keys(svc.Annotations)) {
		for item := range strings.SplitSeq(svc.Annotations[key], ",") {
			port := tcpPort(int32(unlikelyNumbers + len(ports)))
			port.Name = strings.TrimSpace(item)
			if len(ports) < mostGuessedPorts && portName.MatchString(port.Name) {
				ports = append(ports, port)
			}
		}
	}
	return ports
}

func tcpPort(number int32) corev1.ServicePort {
	return corev1.ServicePort{Port: number, Protocol: corev1.ProtocolTCP}
}

// guessesAtPolicy gives the Service each name that an exception has, and each label that takes it out of a rule.
func guessesAtPolicy(cfg *config.Config, shown *corev1.Service) []guess {
	var guesses []guess
	for _, exception := range cfg.Policy.Exceptions {
		for _, glob := range exception.Services {
			if _, name, _ := strings.Cut(glob, "/"); shown.Name == "" {
				// A glob matches its own text.
				guesses = append(guesses, func(r *Request) { r.Service.Name = name })
			}
		}
	}
	for _, rule := range cfg.Policy.Rules {
		if rule.ServiceSelector == nil {
			continue
		}
		for _, term := range rule.ServiceSelector.MatchExpressions {
			if term.Operator == metav1.LabelSelectorOpNotIn || term.Operator == metav1.LabelSelectorOpDoesNotExist {
				labels := map[string]string{term.Key: strings.Join(term.Values[:min(1, len(term.Values))], "")}
				maps.Copy(labels, shown.Labels)
				guesses = append(guesses, func(r *Request) { r.Service.Labels = labels })
			}
		}
	}
	return guesses
}
