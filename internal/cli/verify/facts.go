package verify

import (
	"cmp"
	"net"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/lbshim/lbshim/internal/cli/status"
	"github.com/lbshim/lbshim/internal/cli/verify/probe"
	"github.com/lbshim/lbshim/internal/ipmode"
	"github.com/lbshim/lbshim/internal/provider"
)

// The most pods and status addresses that are called for one port.
const (
	maxPods      = 3
	maxAddresses = 4
)

// portFacts are all that the verdict on a port is made from.
type portFacts struct {
	svc       status.Service
	installed bool
	index     int
	settings  settings
	policies  policies
	pods      []podSeen
	calls     []callSeen
}

type podSeen struct {
	name, address string
	seen          probe.Result
}

type callSeen struct {
	address string
	// mode is empty for a hostname.
	mode corev1.LoadBalancerIPMode
	seen probe.Result
}

// settings are what the Service says of its load balancer.
type settings struct {
	LoadBalancer
	version probe.Version
	// passThrough may be assumed, from the controller's default.
	passThrough, assumed bool
}

// policies are the namespace's NetworkPolicies.
type policies struct {
	// none is set when it is known that there are none.
	none bool
	// egress names those that limit where the probe may connect.
	egress []string
}

// doubtful are the reasons under which the provider's reading may be of another load balancer than the live one.
var doubtful = []ipmode.Reason{
	ipmode.ReasonOtherImplementation, ipmode.ReasonUnclaimed, ipmode.ReasonLastSyncFailed, ipmode.ReasonWasPassThrough,
}

func readSettings(svc status.Service, index int) settings {
	s := settings{LoadBalancer: LoadBalancer{SendsProxy: Unknown, EndsTLS: Unknown}, version: probe.V2}
	if svc.Selection.Provider == nil || slices.Contains(doubtful, svc.Reason) {
		return s
	}
	reading := svc.Selection.Provider.Read(svc.Object)
	at := slices.IndexFunc(reading.Ports, func(port provider.Port) bool { return port.Index == index })
	switch {
	case reading.Path == provider.PathPassThrough:
		s.SendsProxy, s.EndsTLS, s.passThrough, s.assumed = No, No, true, reading.PathAssumed
	case reading.Path == provider.PathProxying && at >= 0:
		// What the Service has stopped asking for may linger.
		off := No
		if svc.Reason.WaitsForEvidence() {
			off = Unknown
		}
		port := reading.Ports[at]
		s.SendsProxy, s.EndsTLS = off, off
		if port.Proxy != provider.ProxyNone {
			s.SendsProxy = Yes
		}
		if port.Proxy == provider.ProxyV1 {
			s.version = probe.V1
		}
		if port.TLS {
			s.EndsTLS = Yes
		}
	}
	return s
}

func readPolicies(list []*networkingv1.NetworkPolicy, probeLabels labels.Set) policies {
	read := policies{none: len(list) == 0}
	for _, policy := range list {
		selector, err := metav1.LabelSelectorAsSelector(&policy.Spec.PodSelector)
		if err == nil && selector.Matches(probeLabels) && slices.Contains(policy.Spec.PolicyTypes, networkingv1.PolicyTypeEgress) {
			read.egress = append(read.egress, policy.Name)
		}
	}
	return read
}

// planPorts chooses what to call for each TCP port. Backends come from the selector, never from EndpointSlices,
// where whoever may write them can name any address.
func planPorts(svc status.Service, pods []*corev1.Pod) []*portFacts {
	var ports []*portFacts
	for index, port := range svc.Object.Spec.Ports {
		if port.Protocol != corev1.ProtocolTCP {
			continue
		}
		facts := &portFacts{svc: svc, index: index, settings: readSettings(svc, index), pods: choosePods(svc.Object, port, pods)}
		entries := svc.Object.Status.LoadBalancer.Ingress
		for _, entry := range entries[:min(len(entries), maxAddresses)] {
			switch {
			case entry.IP != "":
				mode := *cmp.Or(entry.IPMode, new(corev1.LoadBalancerIPModeVIP))
				facts.calls = append(facts.calls, callSeen{address: hostPort(entry.IP, port.Port), mode: mode})
			case entry.Hostname != "":
				facts.calls = append(facts.calls, callSeen{address: hostPort(entry.Hostname, port.Port)})
			}
		}
		ports = append(ports, facts)
	}
	return ports
}

// choosePods spreads its choice from the oldest to the newest, to meet both sides of a rollout.
func choosePods(svc *corev1.Service, port corev1.ServicePort, pods []*corev1.Pod) []podSeen {
	if len(svc.Spec.Selector) == 0 {
		return nil
	}
	selector := labels.SelectorFromSet(svc.Spec.Selector)
	var ready []podSeen
	for _, pod := range slices.SortedStableFunc(slices.Values(pods), func(a, b *corev1.Pod) int {
		return a.CreationTimestamp.Compare(b.CreationTimestamp.Time)
	}) {
		if number := targetPort(port, pod); number != 0 && selector.Matches(labels.Set(pod.Labels)) && serves(pod, svc) {
			ready = append(ready, podSeen{name: pod.Name, address: hostPort(podIP(pod, svc), number)})
		}
	}
	if len(ready) <= maxPods {
		return ready
	}
	return []podSeen{ready[0], ready[len(ready)/2], ready[len(ready)-1]}
}

func serves(pod *corev1.Pod, svc *corev1.Service) bool {
	return pod.Status.PodIP != "" && pod.Status.Phase == corev1.PodRunning && pod.DeletionTimestamp == nil &&
		(svc.Spec.PublishNotReadyAddresses || slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
			return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
		}))
}

// podIP prefers the Service's own family, as the pod need not listen on the other.
func podIP(pod *corev1.Pod, svc *corev1.Service) string {
	for _, entry := range pod.Status.PodIPs {
		if strings.Contains(entry.IP, ":") == strings.Contains(svc.Spec.ClusterIP, ":") {
			return entry.IP
		}
	}
	return pod.Status.PodIP
}

// targetPort is 0 for a name that the pod does not have.
func targetPort(port corev1.ServicePort, pod *corev1.Pod) int32 {
	if port.TargetPort.Type == intstr.Int {
		return cmp.Or(port.TargetPort.IntVal, port.Port)
	}
	for _, container := range slices.Concat(pod.Spec.Containers, pod.Spec.InitContainers) {
		for _, own := range container.Ports {
			if own.Name == port.TargetPort.StrVal && own.Protocol == corev1.ProtocolTCP {
				return own.ContainerPort
			}
		}
	}
	return 0
}

func hostPort(host string, port int32) string { return net.JoinHostPort(host, strconv.Itoa(int(port))) }

// each visits the port's targets, with the place for what the probe sees there.
func (f *portFacts) each(visit func(probe.Target, *probe.Result)) {
	for i := range f.pods {
		visit(probe.Target{Address: f.pods[i].address, Version: f.settings.version}, &f.pods[i].seen)
	}
	for i := range f.calls {
		visit(probe.Target{Address: f.calls[i].address, Version: f.settings.version}, &f.calls[i].seen)
	}
}

// limitsClients reports whether source ranges apply. kube-proxy enforces Kubernetes' own under VIP, whoever the provider is.
func (f *portFacts) limitsClients() bool {
	svc, p := f.svc.Object, f.svc.Selection.Provider
	ranges := cmp.Or(strings.Join(svc.Spec.LoadBalancerSourceRanges, ","),
		svc.Annotations[corev1.AnnotationLoadBalancerSourceRangesKey])
	return ranges != "" && !strings.Contains(ranges, "0.0.0.0/0") || p != nil && p.LimitsClients(svc)
}
