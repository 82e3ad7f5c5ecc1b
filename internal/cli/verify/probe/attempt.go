package probe

import (
	"context"
	"crypto/tls"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"regexp"
	"slices"
	"strconv"
	"syscall"
)

const (
	// maxRead leaves room for a long chain of certificates.
	maxRead = 128 << 10
	// maxKept is enough for a status code or a greeting.
	maxKept = 32
)

var statusLine = regexp.MustCompile(`^HTTP/1\.\d (\d{3})`)

// declines are the TLS alerts of a server that has read a hello: handshake failure, bad certificate, internal error,
// unrecognized name, certificate required and no application protocol. Others also answer bytes that are not TLS.
var declines = []tls.AlertError{40, 42, 80, 112, 116, 120}

type request struct {
	address string
	// header is empty for none.
	header Version
	secure bool
}

// try sends one GET / and reads no further than its status code, so it cannot follow a redirect.
func (p prober) try(ctx context.Context, r request) Attempt {
	ctx, cancel := context.WithTimeout(ctx, p.timeout)
	defer cancel()
	raw, err := (&net.Dialer{Control: p.guard}).DialContext(ctx, "tcp", r.address)
	if err != nil {
		return Attempt{Outcome: dialOutcome(err)}
	}
	defer func() { _ = raw.Close() }()
	deadline, _ := ctx.Deadline()
	_ = raw.SetDeadline(deadline)

	conn := &tap{Conn: raw, limited: io.LimitReader(raw, maxRead), unsent: proxyHeader(r.header, raw)}
	if !r.secure {
		return get(conn, r.address)
	}
	host, _, _ := net.SplitHostPort(r.address)
	// The question is whether it speaks TLS, and nothing secret is sent.
	secured := tls.Client(conn, &tls.Config{ServerName: host, InsecureSkipVerify: true})
	if err := secured.Handshake(); err != nil {
		attempt := classify(conn.first, err)
		if attempt.Outcome == HTTP {
			attempt.Outcome = Other
		}
		return attempt
	}
	attempt := get(secured, r.address)
	attempt.Handshake = true
	return attempt
}

func dialOutcome(err error) Outcome {
	_, lookupFailed := errors.AsType[*net.DNSError](err)
	switch {
	case errors.Is(err, errForbidden):
		return Forbidden
	case lookupFailed:
		return NoName
	case errors.Is(err, syscall.ECONNREFUSED):
		return Refused
	case errors.Is(err, syscall.ECONNRESET):
		return Closed
	case errors.Is(err, syscall.ENETUNREACH), errors.Is(err, syscall.EADDRNOTAVAIL), errors.Is(err, syscall.EAFNOSUPPORT):
		return NoRoute
	}
	return Unreachable
}

func get(conn net.Conn, host string) Attempt {
	// A server may have answered and closed already, so a failed write still leaves something to read.
	_, _ = fmt.Fprintf(conn, "GET / HTTP/1.1\r\nHost: %s\r\nUser-Agent: lbshim-verify\r\nConnection: close\r\n\r\n", host)
	reply := make([]byte, maxKept)
	n, err := io.ReadAtLeast(conn, reply, len("HTTP/1.1 200"))
	return classify(reply[:n], err)
}

func classify(reply []byte, err error) Attempt {
	if match := statusLine.FindSubmatch(reply); match != nil {
		status, _ := strconv.Atoi(string(match[1]))
		return Attempt{Outcome: HTTP, Status: status}
	}
	// crypto/tls does not export the type of an alert that it received.
	remote, failed := errors.AsType[*net.OpError](err)
	switch {
	case failed && slices.ContainsFunc(declines, func(alert tls.AlertError) bool { return alert.Error() == remote.Err.Error() }):
		return Attempt{Outcome: Declined}
	case len(reply) > 0:
		return Attempt{Outcome: Other, Reply: reply}
	case errors.Is(err, os.ErrDeadlineExceeded):
		return Attempt{Outcome: Silent}
	}
	return Attempt{Outcome: Closed}
}

// tap sends a header with the first write, bounds what is read, and keeps how that begins.
type tap struct {
	net.Conn
	limited       io.Reader
	unsent, first []byte
}

func (t *tap) Write(data []byte) (int, error) {
	header := t.unsent
	t.unsent = nil
	n, err := t.Conn.Write(append(header, data...))
	return max(n-len(header), 0), err
}

func (t *tap) Read(data []byte) (int, error) {
	n, err := t.limited.Read(data)
	t.first = append(t.first, data[:min(n, maxKept-len(t.first))]...)
	return n, err
}

// proxyHeader states the connection's true addresses, so it gains the probe nothing from a backend that trusts it.
func proxyHeader(version Version, conn net.Conn) []byte {
	from, to := addressOf(conn.LocalAddr()), addressOf(conn.RemoteAddr())
	name, code := "TCP4", byte(0x11)
	if to.Addr().Is6() {
		name, code = "TCP6", 0x21
	}
	switch version {
	case V1:
		return fmt.Appendf(nil, "PROXY %s %s %s %d %d\r\n", name, from.Addr(), to.Addr(), from.Port(), to.Port())
	case V2:
		body := slices.Concat(from.Addr().AsSlice(), to.Addr().AsSlice())
		body = binary.BigEndian.AppendUint16(binary.BigEndian.AppendUint16(body, from.Port()), to.Port())
		return slices.Concat([]byte("\r\n\r\n\x00\r\nQUIT\n\x21"), []byte{code, 0, byte(len(body))}, body)
	}
	return nil
}

func addressOf(address net.Addr) netip.AddrPort {
	parsed := address.(*net.TCPAddr).AddrPort()
	return netip.AddrPortFrom(parsed.Addr().Unmap(), parsed.Port())
}
