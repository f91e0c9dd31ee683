// Package logging writes the server's log: JSON lines that name their request and hold no secret.
package logging

import (
	"context"
	"io"
	"log/slog"
	"regexp"
)

// New returns a logger that writes lines of that level and above to w.
func New(w io.Writer, level slog.Level) *slog.Logger {
	return slog.New(requestHandler{slog.NewJSONHandler(w, &slog.HandlerOptions{Level: level, ReplaceAttr: redact})})
}

type requestKey struct{}

// WithRequest puts a request's id on every line that is logged with the returned context.
func WithRequest(ctx context.Context, id string) context.Context {
	return context.WithValue(ctx, requestKey{}, id)
}

type requestHandler struct{ slog.Handler }

func (h requestHandler) Handle(ctx context.Context, record slog.Record) error {
	if id, ok := ctx.Value(requestKey{}).(string); ok {
		record = record.Clone()
		record.AddAttrs(slog.String("request_id", id))
	}
	return h.Handler.Handle(ctx, record)
}

func (h requestHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return requestHandler{h.Handler.WithAttrs(attrs)}
}

func (h requestHandler) WithGroup(name string) slog.Handler {
	return requestHandler{h.Handler.WithGroup(name)}
}

// Errors from libraries quote what they were given. Any part of a URL but its host can be a secret.
var (
	urls   = regexp.MustCompile(`(://)(?:[^\s/"]*@)?([^\s/?#"]*)[^\s"]*`)
	tokens = regexp.MustCompile(`(\bcs[a-z]_|whsec_|Bearer |(?:token|code|secret|password)=)[\w+/=.~%-]{6,}`)
)

func redact(_ []string, attr slog.Attr) slog.Attr {
	if attr.Value.Kind() == slog.KindAny {
		if err, ok := attr.Value.Any().(error); ok {
			attr.Value = slog.StringValue(err.Error())
		}
	}
	if attr.Value.Kind() == slog.KindString {
		attr.Value = slog.StringValue(tokens.ReplaceAllString(urls.ReplaceAllString(attr.Value.String(), "$1$2"), "${1}REDACTED"))
	}
	return attr
}
