package api

import (
	"context"
	"net/http"
	"reflect"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"countersign/internal/access"
	"countersign/internal/change"
	"countersign/internal/fault"
	"countersign/internal/gate"
	"countersign/internal/id"
	"countersign/internal/policy"
	"countersign/internal/wire"
)

// Call is embedded in the input of every route. Its credential is unchecked until it is used.
type Call struct {
	credential access.Credential
	err        error
}

// Resolve implements huma.Resolver.
func (c *Call) Resolve(ctx huma.Context) []error {
	c.credential, c.err = access.ForHeaders(ctx.Header)
	return nil
}

func (c *Call) call() *Call { return c }

// Sends is embedded in the input of a route that takes a JSON body. We decode it ourselves: once, and strictly.
type Sends[T any] struct {
	RawBody []byte
	sent    T
}

func (s *Sends[T]) decode() error {
	if len(s.RawBody) == 0 {
		return nil
	}
	return change.Decode(s.RawBody, &s.sent)
}

func (*Sends[T]) bodyType() reflect.Type { return reflect.TypeFor[T]() }

type sender interface {
	decode() error
	bodyType() reflect.Type
}

// Paging is embedded in the input of a listing.
type Paging struct {
	After string `query:"after" doc:"The next of the page before."`
	Limit int    `query:"limit" minimum:"1" maximum:"200" default:"50"`
}

// op describes a route. pattern is a method and a path; status is that of success, 200 by default.
type op struct {
	pattern string
	id      string
	summary string
	status  int
	waits   bool // an agent's call may become a Request
}

// statusGiver is an answer that chooses its own status.
type statusGiver interface{ HTTPStatus() int }

type output[Out any] struct {
	Status int
	Body   Out
}

// route adds a call. An error from handle becomes a problem.
func route[In, Out any, P interface {
	*In
	call() *Call
}](a *API, o op, handle func(ctx context.Context, in P) (Out, error)) {
	method, path, _ := strings.Cut(o.pattern, " ")
	status := max(o.status, http.StatusOK)
	huma.Register(a.huma, huma.Operation{
		OperationID: o.id, Method: method, Path: path, Summary: o.summary, DefaultStatus: status, MaxBodyBytes: change.MaxRequest,
		Metadata:        map[string]any{ownAPI: a},
		BodyReadTimeout: -1, // the server's own deadline holds
		Responses:       map[string]*huma.Response{"default": a.response("A problem.", problemType, reflect.TypeFor[wire.Problem]())},
	}, func(ctx context.Context, in *In) (*output[Out], error) {
		err := P(in).call().err
		if s, ok := any(in).(sender); ok && err == nil {
			err = s.decode()
		}
		out := &output[Out]{Status: status}
		if err == nil {
			out.Body, err = handle(ctx, in)
		}
		if err != nil {
			return nil, a.fail(ctx, o.id, a.unlessStranger(ctx, P(in).call(), err))
		}
		if giver, ok := any(&out.Body).(statusGiver); ok {
			out.Status = giver.HTTPStatus()
		}
		return out, nil
	})
	operation := a.describe(method, path)
	if s, ok := any(new(In)).(sender); ok {
		a.describeBody(operation, s.bodyType())
	}
	const accepted = "A change that waits in Review."
	if _, chooses := any(new(Out)).(statusGiver); chooses {
		operation.Responses["202"] = a.response(accepted, jsonType, reflect.TypeFor[Out]())
	} else if o.waits {
		operation.Responses["202"] = a.response(accepted, jsonType, reflect.TypeFor[wire.Answer]())
	}
}

// apply puts a route's change through the gate. Unless it applies, the route answers as POST /api/changes would.
func (a *API) apply(ctx context.Context, c *Call, asked change.Change) error {
	answer, err := a.gate.Apply(ctx, c.credential, asked, gate.Options{})
	if err == nil && answer.Status != policy.Applied {
		return &answerError{wire.AnswerOf(answer)}
	}
	return err
}

// pathID reads an id from a URL's path, where one that is malformed names nothing.
func pathID[I ~[16]byte](what, text string) (I, error) {
	parsed, err := id.Parse[I](text)
	if err != nil {
		return parsed, fault.NotFound(what)
	}
	return parsed, nil
}

// queryID reads an id that may be left out.
func queryID[I ~[16]byte](field, text string) (parsed I, err error) {
	if text == "" {
		return parsed, nil
	}
	if parsed, err = id.Parse[I](text); err != nil {
		return parsed, fault.Invalid(field, "%s must be an id.", field)
	}
	return parsed, nil
}
