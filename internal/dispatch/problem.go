package dispatch

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"os/exec"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"countersign/internal/outbound"
	"countersign/internal/upstream"
)

// problem is what went wrong with an upstream, in words that hold no secret and that any agent or member may read.
type problem string

func (p problem) Error() string { return string(p) }

// refusal is an error that the upstream itself answered with.
type refusal string

func (r refusal) Error() string { return string(r) }

const errSignIn problem = "An owner or admin must sign in to it, in Settings under Upstreams."

// explain turns any error into a problem or a refusal. The original may quote the URL, so it goes no further.
func (l *link) explain(err error, seen *traffic) error {
	if known, ok := errors.AsType[problem](err); ok {
		return known
	}
	if known, ok := errors.AsType[refusal](err); ok {
		return known
	}
	status := int(seen.status.Load())
	said, _ := errors.AsType[*jsonrpc.Error](err)
	switch {
	case seen.tooLarge.Load():
		return problem(fmt.Sprintf("Its answer is larger than the limit of %d MiB.", maxAnswer>>20))
	case status == http.StatusUnauthorized && l.upstream.Auth == upstream.ByOAuth:
		return errSignIn
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		return problem(fmt.Sprintf("It turned down the credential (HTTP %d).", status))
	case said != nil && !aboutConnection(said.Code):
		return refusal(fmt.Sprintf("It answered with the error %.1000q.", l.redact(said.Message)))
	case status >= http.StatusMultipleChoices && status < http.StatusBadRequest:
		return problem("It answered with a redirect, which Countersign does not follow. Add it under its final address.")
	case status >= http.StatusBadRequest:
		return problem(strings.TrimSpace(fmt.Sprintf("It answered HTTP %d %s", status, http.StatusText(status))) + ".")
	}
	return explainNetwork(err)
}

func (l *link) redact(text string) string {
	secret := *l.secret
	secret.Token = *l.token.Load()
	return secret.Redact(text)
}

// aboutConnection reports the codes that MCP's SDKs use for a time-out or a lost connection. They say nothing of the outcome.
func aboutConnection(code int64) bool { return code <= -32001 && code >= -32005 }

func explainNetwork(err error) problem {
	_, unknownHost := errors.AsType[*net.DNSError](err)
	_, badCertificate := errors.AsType[*tls.CertificateVerificationError](err)
	_, noProgram := errors.AsType[*exec.Error](err)
	operation, _ := errors.AsType[*net.OpError](err)
	switch {
	case errors.Is(err, outbound.ErrPrivate):
		return "Its address is private or loopback. The operator can allow that with --allow-private."
	case errors.Is(err, outbound.ErrPlain):
		return "Its address is public, so it must start with https, or anybody on the way could read calls and the credential."
	case errors.Is(err, context.DeadlineExceeded):
		return "It did not answer in time."
	case errors.Is(err, context.Canceled):
		return "Countersign stopped waiting for it."
	case unknownHost:
		return "Its host name could not be found."
	case badCertificate:
		return "Its TLS certificate is not trusted."
	case operation != nil && operation.Op == "dial":
		return "It could not be reached."
	case noProgram, errors.Is(err, fs.ErrNotExist), errors.Is(err, fs.ErrPermission):
		return "Its command could not be started. The operator should check the configuration."
	}
	return "It broke off, or sent something that is not MCP."
}
