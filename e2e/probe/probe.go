// Package probe makes the lab's test request, the same way from a pod and from outside.
package probe

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"strings"
	"time"
)

// The workload's ports.
const (
	// PlainPort answers plain HTTP and resets anything else.
	PlainPort = 8080
	// ProxyPort resets a connection that does not begin with a PROXY header.
	ProxyPort = 8081
	// ClientPort takes ?url= and relays what Get gives.
	ClientPort = 8082
	// GreetingPort speaks first, as SSH does.
	GreetingPort = 8083
)

const timeout = 5 * time.Second

// Get returns the body at url, over a new connection so that today's rules route it.
// A nil source lets the kernel choose. A status other than 200 is an error that quotes the body.
func Get(ctx context.Context, source net.Addr, url string) (string, error) {
	client := http.Client{Timeout: timeout, Transport: &http.Transport{
		DialContext:       (&net.Dialer{LocalAddr: source}).DialContext,
		DisableKeepAlives: true,
		TLSClientConfig:   &tls.Config{InsecureSkipVerify: true}, // The lab's load balancers sign their own certificate.
	}}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return "", err
	}
	response, err := client.Do(request)
	if err != nil {
		return "", err
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return "", err
	}
	if response.StatusCode != http.StatusOK {
		return "", errors.New(strings.TrimSpace(string(body)))
	}
	return string(body), nil
}
