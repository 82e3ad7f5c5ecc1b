// Package kube is what the commands that people run need on top of client-go: whole lists,
// errors of one line, and the installed release.
package kube

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/url"
	"regexp"
	"strings"
	"unicode"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// refusal is how the API server's authorizer words a denial. Admission also answers 403, in other words.
var refusal = regexp.MustCompile(`User ".*?" cannot \w+ resource "[^"]+" in API group "[^"]*"( in the namespace ` +
	`"[^"]+"| at the cluster scope)`)

// LacksPermission reports whether the user has no right to make the request.
func LacksPermission(err error) bool {
	return apierrors.IsForbidden(err) && refusal.MatchString(err.Error())
}

// Explain puts an error from the cluster into one line that names the cause.
func Explain(err error) string {
	request, failed := errors.AsType[*url.Error](err)
	switch {
	case LacksPermission(err):
		text := err.Error()
		// What follows the refusal is a caller's advice, or the authorizer's reason.
		text = text[refusal.FindStringIndex(text)[0]:]
		return OneLine("missing permission: " + strings.Replace(text, ` in API group ""`, "", 1))
	case apierrors.IsUnauthorized(err):
		return "the cluster does not accept your credentials: log in again, or check --context and --user"
	case errors.Is(err, context.Canceled):
		return "interrupted"
	case failed:
		return OneLine(fmt.Sprintf("cannot reach the cluster at %s: %s", host(request.URL), transportCause(request)))
	}
	return OneLine(err.Error())
}

func host(address string) string {
	parsed, err := url.Parse(address)
	if err != nil {
		return address
	}
	return parsed.Scheme + "://" + parsed.Host
}

func transportCause(request *url.Error) string {
	if request.Timeout() {
		return "no answer in time; check the network, or raise --request-timeout"
	}
	if untrusted, ok := errors.AsType[*tls.CertificateVerificationError](request); ok {
		return untrusted.Err.Error() + "; check the kubeconfig's certificate authority"
	}
	cause := request.Err
	if dial, ok := errors.AsType[*net.OpError](cause); ok {
		cause = dial.Err
	}
	return cause.Error() + "; check --kubeconfig and --context"
}

// OneLine keeps text that came from a cluster from moving the cursor or starting a line.
func OneLine(text string) string {
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || !unicode.IsGraphic(r) }), " ")
}
