package verify

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"

	"github.com/lbshim/lbshim/internal/cli/verify/probe"
	"github.com/lbshim/lbshim/internal/finding"
)

// depth is how far an attempt got.
type depth int

const (
	nowhere depth = iota
	helloRead
	secured
	served
)

// misread are the statuses that servers give to bytes that they cannot parse, such as a header they do not expect.
var misread = []int{
	http.StatusBadRequest, http.StatusRequestTimeout, http.StatusRequestURITooLong, http.StatusNotImplemented,
	http.StatusHTTPVersionNotSupported,
}

func depthOf(a probe.Attempt) depth {
	switch {
	case a.Outcome == probe.HTTP && !slices.Contains(misread, a.Status):
		return served
	case a.Outcome == probe.Declined:
		return helloRead
	case a.Handshake:
		return secured
	}
	return nowhere
}

// best prefers the plain attempt where they are level.
func best(pair probe.Pair) probe.Attempt {
	if depthOf(pair.TLS) > depthOf(pair.Plain) {
		return pair.TLS
	}
	return pair.Plain
}

// rebuffed reports whether the peer itself ended an attempt. A slow one has not.
func rebuffed(a probe.Attempt) bool { return a.Connected() && a.Outcome != probe.Silent }

// backend is what direct calls to a Service's pods show.
type backend struct {
	Backend
	// answer is the best that a pod gave.
	answer probe.Attempt
	// onHeader is what a pod made of a header, in the protocol of answer.
	onHeader probe.Attempt
	// uneven is set when the pods differ, so that a call's fate depends on which one it meets.
	uneven bool
	// doubt says why some pod could not be told.
	doubt string
}

func (b backend) known() bool { return b.Proxy != UnknownStance }

func readPod(seen probe.Result) backend {
	bare, header := best(seen.Bare), best(seen.Header)
	working, other := seen.Bare, seen.Header
	if depthOf(header) > depthOf(bare) {
		working, other = other, working
	}
	b := backend{Backend: Backend{Proxy: UnknownStance, Protocol: protocolOf(working)}, answer: best(working)}
	// A handshake settles it, whatever happens inside.
	enough := min(depthOf(b.answer), secured)
	loser := other.Plain
	b.onHeader = seen.Header.Plain
	if b.Protocol == TLS {
		loser, b.onHeader = other.TLS, seen.Header.TLS
	}
	switch both := depthOf(best(other)) >= enough; {
	case !b.answer.Connected():
		b.doubt = "gives " + describe(b.answer)
	case enough == nowhere:
		b.doubt = "speaks neither HTTP nor TLS, or takes no request for its bare address: it gives " + describe(bare)
	case both && enough == helloRead:
		b.doubt = "declines TLS without a server name or a client certificate"
	case both:
		b.Proxy = Accepted
	case !rebuffed(loser):
		b.doubt = "answers some connections and not others"
	case depthOf(bare) >= enough:
		b.Proxy = Refused
	default:
		b.Proxy = Required
	}
	return b
}

func protocolOf(working probe.Pair) Protocol {
	switch plain, secure := depthOf(working.Plain) > nowhere, depthOf(working.TLS) > nowhere; {
	case plain && secure:
		return Both
	case plain:
		return Plain
	case secure:
		return TLS
	}
	return UnknownProtocol
}

// readBackend goes by the strictest pod, as any of them may get a connection.
func readBackend(pods []podSeen) backend {
	all := backend{Backend: Backend{Proxy: UnknownStance, Protocol: UnknownProtocol}}
	var doubt string
	uneven := false
	for i, pod := range pods {
		b := readPod(pod.seen)
		if b.doubt != "" {
			doubt = fmt.Sprintf("pod %s at %s %s", pod.name, pod.address, b.doubt)
		}
		uneven = uneven || i > 0 && b.Backend != all.Backend
		switch {
		case i == 0, !all.known() && (b.known() || b.answer.Connected()), all.Proxy == Accepted && b.known():
			all = b
		case b.known() && b.Proxy != Accepted && b.Proxy != all.Proxy:
			all.Proxy = Mixed
		}
	}
	all.uneven, all.doubt = uneven, doubt
	return all
}

// describe is what an attempt got, as the object of a sentence.
func describe(a probe.Attempt) string {
	switch {
	case a.Status != 0:
		return fmt.Sprintf("HTTP status %d", a.Status)
	case len(a.Reply) > 0:
		return "the reply " + finding.Quote(string(a.Reply))
	}
	return cmp.Or(outcomeWords[a.Outcome], "a reply in another protocol")
}

var outcomeWords = map[probe.Outcome]string{
	probe.Forbidden:   "no call, as the probe refuses loopback, link-local and other special addresses",
	probe.NoName:      "no address from the cluster's DNS",
	probe.NoRoute:     "no route from the pod",
	probe.Refused:     "a refused connection",
	probe.Unreachable: "no connection",
	probe.Declined:    "a TLS alert, as for a missing server name or client certificate",
	probe.Closed:      "a closed connection",
	probe.Silent:      "a connection but no reply",
}
