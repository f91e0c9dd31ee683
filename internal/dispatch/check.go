package dispatch

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/jackc/pgx/v5"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"countersign/internal/change"
	"countersign/internal/upstream"
)

const (
	checkInterval = time.Minute
	checkTimeout  = 20 * time.Second
	checkBatch    = 100
	// checkPause gathers a burst of failures or notices into one check.
	checkPause = 500 * time.Millisecond
)

func (d *Dispatcher) checkDue(ctx context.Context) {
	var due []upstream.Upstream
	if d.keep(ctx, "list upstreams to check", func(b *pgx.Batch) { upstream.QueueDue(b, checkInterval, checkBatch, &due) }) {
		for _, u := range due {
			go d.check(ctx, &u)
		}
	}
}

func (l *link) checkSoon() {
	if l.checkWanted.CompareAndSwap(false, true) {
		time.AfterFunc(checkPause, func() { l.d.check(l.d.life, &l.upstream) })
	}
}

// check reads an upstream's catalogue, and stores it with the upstream's health. Checks of one upstream take turns.
func (d *Dispatcher) check(ctx context.Context, u *upstream.Upstream) {
	var found catalogue
	l, err := d.link(u)
	if err == nil {
		release, waitErr := take(ctx, l.checking)
		if l.checkWanted.Store(false); waitErr != nil {
			return
		}
		defer release()
		u = &l.upstream
		found, err = l.list(ctx)
	}
	if ctx.Err() != nil {
		return
	}
	d.keep(ctx, "store an upstream's health", func(b *pgx.Batch) {
		switch {
		case errors.Is(err, errSignIn):
			upstream.QueueHealth(b, u, upstream.NeedsSignIn, err.Error())
		case err != nil:
			upstream.QueueHealth(b, u, upstream.Failing, err.Error())
		default:
			upstream.QueueHealth(b, u, upstream.Healthy, found.leftOut)
			upstream.QueueOffer(b, u, found.tools)
		}
	})
}

func (l *link) list(ctx context.Context) (catalogue, error) {
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	found, _, err := ask(ctx, l, func(ctx context.Context, s *session) (catalogue, error) {
		// A process that has stopped answering is started afresh, unless it may only be busy.
		stop := context.AfterFunc(ctx, func() { //nolint:contextcheck // ctx has ended
			if errors.Is(ctx.Err(), context.DeadlineExceeded) && len(l.calls) == 0 {
				l.drop(s)
			}
		})
		defer stop()
		return readCatalogue(ctx, s, l.upstream.Name)
	})
	return found, err
}

// catalogue is an upstream's definitions, under the names that agents call them by.
type catalogue struct {
	tools   map[string]jsontext.Value
	leftOut string
}

func readCatalogue(ctx context.Context, s *session, prefix string) (catalogue, error) {
	found := catalogue{tools: map[string]jsontext.Value{}}
	count, size := 0, 0
	for tool, err := range s.Tools(ctx, nil) {
		if err != nil {
			return found, err
		}
		name, definition := upstream.ToolName(prefix, tool.Name), definitionOf(tool)
		if count, size = count+1, size+len(definition); count > upstream.MaxTools || size > maxAnswer {
			return found, problem(fmt.Sprintf("It offers more than the limit of %d tools, or of %d MiB of definitions.", upstream.MaxTools, maxAnswer>>20))
		}
		if definition == nil || found.tools[name] != nil {
			found.leftOut = fmt.Sprintf("Left out: %s, which is listed twice, or whose definition is larger than %d KiB or nested too deeply.", name, upstream.MaxDefinition>>10)
			continue
		}
		found.tools[name] = definition
	}
	return found, nil
}

// definitionOf is nil for a tool that is past the limits.
func definitionOf(tool *sdk.Tool) jsontext.Value {
	schema, err := json.Marshal(tool.InputSchema)
	if err != nil || len(schema)+len(tool.Name)+len(tool.Title)+len(tool.Description) > upstream.MaxDefinition {
		return nil
	}
	if _, err := change.ParseJSON("inputSchema", schema); err != nil {
		return nil
	}
	definition := upstream.Definition{
		Name: tool.Name, Title: tool.Title, Description: tool.Description, InputSchema: upstream.SafeSchema(schema), Suggests: upstream.Final,
	}
	switch hints := tool.Annotations; {
	case hints == nil:
	case hints.ReadOnlyHint:
		definition.Suggests = upstream.Read
	case hints.DestructiveHint != nil && *hints.DestructiveHint:
		definition.Suggests = upstream.Destructive
	}
	return change.Encode(definition)
}
