package verify

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/lbshim/lbshim/internal/finding"
)

// Report is the traffic of the Services that were asked about.
type Report struct {
	Services []Service `json:"services"`
	// Problems are the namespaces where the probe did not run, or its pod could not be removed.
	Problems []Problem `json:"problems"`
}

// Problem is a failure of verify itself.
type Problem struct {
	Namespace string `json:"namespace"`
	Message   string `json:"message"`
}

// Failed reports whether a finding is an error, or there was a problem.
func (r *Report) Failed() bool {
	return len(r.Problems) > 0 || slices.ContainsFunc(r.Services, func(svc Service) bool { return svc.Result == Fail })
}

// Service is one LoadBalancer Service.
type Service struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Result    Result `json:"result"`
	// Ports are its TCP ports.
	Ports    []Port            `json:"ports"`
	Findings []finding.Finding `json:"findings"`
}

// Result sums up a port or a Service.
type Result string

// The results. What cannot be told is never a pass.
const (
	Pass         Result = "pass"
	Fail         Result = "fail"
	Undetermined Result = "unknown"
)

// resultOf relies on each doubt being a warning.
func resultOf(findings []finding.Finding) Result {
	has := func(severity finding.Severity) bool {
		return slices.ContainsFunc(findings, func(f finding.Finding) bool { return f.Severity == severity })
	}
	switch {
	case has(finding.Error):
		return Fail
	case has(finding.Warning):
		return Undetermined
	}
	return Pass
}

// Answer is yes, no or unknown.
type Answer string

// The answers.
const (
	Yes     Answer = "yes"
	No      Answer = "no"
	Unknown Answer = "unknown"
)

// Port is one TCP port of a Service.
type Port struct {
	Port         int32        `json:"port"`
	Result       Result       `json:"result"`
	Backend      Backend      `json:"backend"`
	LoadBalancer LoadBalancer `json:"loadBalancer"`
	// Match says whether the backend takes what the load balancer sends.
	Match Answer `json:"match"`
	Calls []Call `json:"calls"`
}

// Backend is what the Service's pods take.
type Backend struct {
	Proxy    Stance   `json:"proxy"`
	Protocol Protocol `json:"protocol"`
}

// Stance is what a backend makes of a PROXY header.
type Stance string

// The stances. Mixed means that one pod requires the header and another refuses it.
const (
	Required      Stance = "required"
	Accepted      Stance = "accepted"
	Refused       Stance = "refused"
	Mixed         Stance = "mixed"
	UnknownStance Stance = "unknown"
)

// Protocol is what a backend speaks after any header.
type Protocol string

// The protocols. Plain is HTTP without TLS.
const (
	Plain           Protocol = "plain"
	TLS             Protocol = "tls"
	Both            Protocol = "both"
	UnknownProtocol Protocol = "unknown"
)

// LoadBalancer is what the load balancer does on a port: by the Service's settings, unless the traffic shows otherwise.
type LoadBalancer struct {
	SendsProxy Answer `json:"sendsProxy"`
	EndsTLS    Answer `json:"endsTLS"`
}

func (lb LoadBalancer) changesBytes() bool { return lb.SendsProxy == Yes || lb.EndsTLS == Yes }

// Call is a pod's call to one of the load balancer's addresses.
type Call struct {
	Address string `json:"address"`
	// IPMode is empty for a hostname.
	IPMode   corev1.LoadBalancerIPMode `json:"ipMode"`
	Answered Answer                    `json:"answered"`
	// Through says whether the call went through the load balancer.
	Through Answer `json:"throughLoadBalancer"`
}
