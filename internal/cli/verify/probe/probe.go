// Package probe is the part of `lbshim verify` that runs in a pod. It reports what each target does, and judges nothing.
package probe

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	// MaxTargets is the most that one run takes. Each gets four connections, or eight if they time out.
	MaxTargets    = 256
	targetsAtOnce = 64
)

// Version is that of the PROXY header to try.
type Version string

// The PROXY protocol's versions.
const (
	V1 Version = "v1"
	V2 Version = "v2"
)

// Target is one TCP port.
type Target struct {
	// Address is host:port.
	Address string
	Version Version
}

// String is the form that ParseTargets takes.
func (t Target) String() string { return string(t.Version) + "/" + t.Address }

// ParseTargets reads the probe's arguments.
func ParseTargets(args []string) ([]Target, error) {
	if len(args) > MaxTargets {
		return nil, fmt.Errorf("%d targets are more than the %d that one run takes", len(args), MaxTargets)
	}
	targets := make([]Target, len(args))
	for i, arg := range args {
		version, address, _ := strings.Cut(arg, "/")
		targets[i] = Target{Address: address, Version: Version(version)}
		host, _, err := net.SplitHostPort(address)
		if err != nil || host == "" || targets[i].Version != V1 && targets[i].Version != V2 {
			return nil, fmt.Errorf("%q is not a target such as v2/192.0.2.1:443", arg)
		}
	}
	return targets, nil
}

// Outcome is how an attempt ended.
type Outcome string

// The outcomes of an attempt that made no connection.
const (
	// Forbidden is an address that the probe does not call.
	Forbidden   Outcome = "forbidden"
	NoName      Outcome = "no-name"
	NoRoute     Outcome = "no-route"
	Refused     Outcome = "refused"
	Unreachable Outcome = "unreachable"
)

// The outcomes of an attempt that connected.
const (
	HTTP Outcome = "http"
	// Other is a reply in another protocol than the one that was tried.
	Other Outcome = "other"
	// Declined is a TLS server that understood the hello, and wants a server name or a client certificate.
	Declined Outcome = "declined"
	Closed   Outcome = "closed"
	Silent   Outcome = "silent"
)

// Attempt is one connection.
type Attempt struct {
	// Handshake is set when TLS was set up. Outcome is then that of the request inside it.
	Handshake bool    `json:"handshake,omitempty"`
	Outcome   Outcome `json:"outcome"`
	// Status is that of an HTTP reply, which a TLS hello can get too.
	Status int `json:"status,omitempty"`
	// Reply is how a reply that is not HTTP begins.
	Reply []byte `json:"reply,omitempty"`
}

// Connected reports whether the TCP connection was made.
func (a Attempt) Connected() bool {
	return a.Handshake || slices.Contains([]Outcome{HTTP, Other, Declined, Closed, Silent}, a.Outcome)
}

// Pair is an HTTP request, in the clear and inside TLS.
type Pair struct {
	Plain Attempt `json:"plain"`
	TLS   Attempt `json:"tls"`
}

// Result is what a target does without a PROXY header, and after one.
type Result struct {
	Bare   Pair `json:"bare"`
	Header Pair `json:"header"`
}

func (r *Result) attempts() []*Attempt {
	return []*Attempt{&r.Bare.Plain, &r.Bare.TLS, &r.Header.Plain, &r.Header.TLS}
}

type prober struct {
	allows func(netip.Addr) bool
	// timeout is for one attempt, from the name's lookup to the reply.
	timeout time.Duration
	// pause comes before the second try.
	pause time.Duration
}

// Run returns a result for each target. They mean nothing if ctx has ended.
func Run(ctx context.Context, targets []Target) []Result {
	return prober{allows: allowed, timeout: 4 * time.Second, pause: time.Second}.run(ctx, targets)
}

func (p prober) run(ctx context.Context, targets []Target) []Result {
	results := make([]Result, len(targets))
	var group errgroup.Group
	group.SetLimit(targetsAtOnce)
	for i, target := range targets {
		group.Go(func() error {
			var attempts sync.WaitGroup
			for form, pair := range map[Version]*Pair{"": &results[i].Bare, target.Version: &results[i].Header} {
				attempts.Go(func() { pair.Plain = p.tryTwice(ctx, request{address: target.Address, header: form}) })
				attempts.Go(func() { pair.TLS = p.tryTwice(ctx, request{address: target.Address, header: form, secure: true}) })
			}
			attempts.Wait()
			return nil
		})
	}
	_ = group.Wait()
	return results
}

// tryTwice allows for a lost packet, and for network rules that admit a new pod a moment after it starts.
func (p prober) tryTwice(ctx context.Context, r request) Attempt {
	first := p.try(ctx, r)
	if first.Outcome != Refused && first.Outcome != Unreachable && first.Outcome != Silent && first.Outcome != NoName {
		return first
	}
	select {
	case <-ctx.Done():
	case <-time.After(p.pause):
	}
	return p.try(ctx, r)
}
