package probe

import (
	"bufio"
	"bytes"
	"crypto/tls"
	"errors"
	"io"
	"log"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"reflect"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

// local calls the tests' own listeners, which the real guard refuses.
var local = prober{allows: netip.Addr.IsLoopback, timeout: 30 * time.Second}

// listen serves on loopback, and counts the connections.
func listen(t *testing.T, handle func(net.Conn)) (address string, connections *atomic.Int32) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	connections = new(atomic.Int32)
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			connections.Add(1)
			go func() {
				handle(conn)
				_ = conn.Close()
			}()
		}
	}()
	return listener.Addr().String(), connections
}

func drain(conn net.Conn) { _, _ = io.Copy(io.Discard, conn) }

func (p prober) one(t *testing.T, address string) Result {
	return p.run(t.Context(), []Target{{Address: address, Version: V2}})[0]
}

func TestTheGuardKnowsEachSpelling(t *testing.T) {
	for want, addresses := range map[bool]string{
		true: "10.244.0.5 192.0.2.1 100.64.0.1 fd00::1 2001:db8::1 ::ffff:192.0.2.1 64:ff9b::c000:201",
		false: "127.0.0.1 127.8.8.8 ::1 ::ffff:127.0.0.1 ::127.0.0.1 169.254.0.7 ::ffff:169.254.0.7 64:ff9b::a9fe:7 fe80::1 " +
			"fe80::1%eth0 0.0.0.0 0.1.2.3 :: ::ffff:0.0.0.0 224.0.0.1 ::ffff:224.0.0.1 ff02::1 255.255.255.255 " +
			"100.100.100.200 fd00:ec2::254%eth0",
	} {
		for address := range strings.FieldsSeq(addresses) {
			if got := allowed(netip.MustParseAddr(address)); got != want {
				t.Errorf("%s: allowed is %v", address, got)
			}
		}
	}
}

func TestLoopbackIsNotCalledByAddressOrByName(t *testing.T) {
	address, connections := listen(t, func(net.Conn) {})
	_, port, _ := net.SplitHostPort(address)
	for _, host := range []string{"127.0.0.1", "::ffff:127.0.0.1", "localhost"} {
		result := Run(t.Context(), []Target{{Address: net.JoinHostPort(host, port), Version: V1}})[0]
		for _, attempt := range result.attempts() {
			if attempt.Outcome != Forbidden {
				t.Errorf("%s: got %+v", host, attempt)
			}
		}
	}
	if count := connections.Load(); count != 0 {
		t.Errorf("%d connections", count)
	}
}

func TestServersAreToldApart(t *testing.T) {
	elsewhere, followed := listen(t, func(net.Conn) {})
	server := func(config *tls.Config) string {
		s := httptest.NewUnstartedServer(http.RedirectHandler("http://"+elsewhere, http.StatusFound))
		s.Config.ErrorLog = log.New(io.Discard, "", 0)
		if s.TLS = config; config != nil {
			s.StartTLS()
		} else {
			s.Start()
		}
		t.Cleanup(s.Close)
		return s.Listener.Addr().String()
	}
	greeter, _ := listen(t, func(conn net.Conn) {
		_, _ = io.WriteString(conn, "SSH-2.0-test\r\n")
		drain(conn)
	})
	closer, _ := listen(t, func(net.Conn) {})
	needsName := &tls.Config{GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) { return nil, errors.New("no name") }}
	for name, tc := range map[string]struct {
		address string
		secure  bool
		want    Attempt
	}{
		"HTTP":                    {server(nil), false, Attempt{Outcome: HTTP, Status: 302}},
		"a hello at plain HTTP":   {server(nil), true, Attempt{Outcome: Other, Status: 400}},
		"HTTPS":                   {server(&tls.Config{}), true, Attempt{Handshake: true, Outcome: HTTP, Status: 302}},
		"a server name is needed": {server(needsName), true, Attempt{Outcome: Declined}},
		"a greeting":              {greeter, false, Attempt{Outcome: Other, Reply: []byte("SSH-2.0-test\r\n")}},
		"closed at once":          {closer, false, Attempt{Outcome: Closed}},
	} {
		if got := local.try(t.Context(), request{address: tc.address, secure: tc.secure}); !reflect.DeepEqual(got, tc.want) {
			t.Errorf("%s: got %+v, want %+v", name, got, tc.want)
		}
	}
	if followed.Load() != 0 {
		t.Error("a redirect was followed")
	}
}

func TestHeadersStateTheTrueAddresses(t *testing.T) {
	for _, version := range []Version{V1, V2} {
		address, _ := listen(t, func(conn net.Conn) {
			from, to := addressOf(conn.RemoteAddr()).Port(), addressOf(conn.LocalAddr()).Port()
			want := "PROXY TCP4 127.0.0.1 127.0.0.1 " + strconv.Itoa(int(from)) + " " + strconv.Itoa(int(to)) + "\r\nGET /"
			if version == V2 {
				want = "\r\n\r\n\x00\r\nQUIT\n\x21\x11\x00\x0c\x7f\x00\x00\x01\x7f\x00\x00\x01" +
					string([]byte{byte(from >> 8), byte(from), byte(to >> 8), byte(to)}) + "GET /"
			}
			if got, _ := bufio.NewReader(conn).Peek(len(want)); string(got) != want {
				t.Errorf("got %q, want %q", got, want)
			}
			_, _ = io.WriteString(conn, "HTTP/1.1 204 No Content\r\n\r\n")
		})
		if got := local.try(t.Context(), request{address: address, header: version}); got.Status != 204 {
			t.Errorf("%s: got %+v", version, got)
		}
	}
}

func TestConnectionsBytesAndTimeAreBounded(t *testing.T) {
	flood, connections := listen(t, func(conn net.Conn) {
		for err := error(nil); err == nil; {
			_, err = conn.Write(bytes.Repeat([]byte("x"), 4096))
		}
	})
	result := local.one(t, flood)
	for _, attempt := range result.attempts() {
		if attempt.Outcome != Other || len(attempt.Reply) > maxKept {
			t.Errorf("a flood: got %+v", attempt)
		}
	}
	if count := connections.Load(); count != 4 {
		t.Errorf("a flood: %d connections", count)
	}

	silent, connections := listen(t, drain)
	hasty := local
	hasty.timeout = 500 * time.Millisecond
	if got := hasty.one(t, silent); got.Bare.Plain.Outcome != Silent || got.Header.TLS.Outcome != Silent || connections.Load() > 8 {
		t.Errorf("silence: got %+v after %d connections", got, connections.Load())
	}
}

func TestBadTargetsAreNamed(t *testing.T) {
	for _, arg := range []string{"192.0.2.1:80", "v3/192.0.2.1:80", "v1/192.0.2.1", "v1/:80"} {
		if _, err := ParseTargets([]string{arg}); err == nil || !strings.Contains(err.Error(), arg) {
			t.Errorf("%s: got %v", arg, err)
		}
	}
	want := Target{Address: "[2001:db8::1]:443", Version: V1}
	if got, err := ParseTargets([]string{want.String()}); err != nil || got[0] != want {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestAFullRunFitsATerminationMessage(t *testing.T) {
	random := rand.NewChaCha8([32]byte{})
	kinds := []Attempt{
		{Outcome: HTTP, Status: 200}, {Outcome: HTTP, Status: 400}, {Outcome: Other, Status: 400}, {Outcome: Closed},
		{Handshake: true, Outcome: HTTP, Status: 404}, {Outcome: Other},
	}
	results := make([]Result, MaxTargets)
	for i := range results {
		for _, attempt := range results[i].attempts() {
			if *attempt = kinds[random.Uint64()%uint64(len(kinds))]; attempt.Outcome == Other {
				attempt.Reply = make([]byte, maxKept)
				_, _ = random.Read(attempt.Reply)
			}
		}
	}
	message, err := Encode(results)
	if err != nil || len(message) > 4096 {
		t.Fatalf("%d bytes, %v", len(message), err)
	}
	if got, err := Decode(message, MaxTargets); err != nil || !reflect.DeepEqual(got, results) {
		t.Errorf("the results changed: %v", err)
	}
	if _, err := Decode(message, 3); err == nil {
		t.Error("results for other targets were taken")
	}
}
