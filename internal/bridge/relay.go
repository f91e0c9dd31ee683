package bridge

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"countersign/internal/change"
	"countersign/internal/client"
)

// JSON-RPC's codes.
const (
	codeParse    = -32700
	codeInternal = -32603
)

// message is the little that the relay reads of a JSON-RPC message. The bytes go through untouched.
type message struct {
	envelope
	Params struct {
		Name      string         `json:"name"`
		URI       string         `json:"uri"`
		RequestID jsontext.Value `json:"requestId"`
		Meta      struct {
			Version string `json:"io.modelcontextprotocol/protocolVersion"`
		} `json:"_meta"`
	}
}

type envelope struct {
	ID        jsontext.Value `json:"id"`
	Method    string         `json:"method"`
	RawParams jsontext.Value `json:"params"`
}

// read reports whether the line can be sent on. One with odd params can, so that the server refuses it under its id.
func (m *message) read(line []byte) bool {
	lenient := json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	if json.Unmarshal(line, &m.envelope, lenient) != nil {
		return false
	}
	_ = json.Unmarshal(m.RawParams, &m.Params, lenient)
	return true
}

type relay struct {
	*Bridge
	mu      sync.Mutex
	out     io.Writer
	version string // agreed by initialize
	cancels map[string]context.CancelFunc
}

// Relay sends each line of in to the server and writes the answers to out, until in ends and all are answered.
// A call that fails gets an error that says why, and the next one tries afresh.
func (b *Bridge) Relay(ctx context.Context, in io.Reader, out io.Writer) error {
	r := &relay{Bridge: b, out: out, cancels: map[string]context.CancelFunc{}}
	var calls sync.WaitGroup
	defer calls.Wait()
	whileReading, stop := context.WithCancel(ctx)
	defer stop()
	lines := bufio.NewReader(in)
	for {
		line, err := lines.ReadBytes('\n')
		var m message
		switch line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\ufeff"))); {
		case len(line) == 0:
		case !m.read(line):
			r.fail(jsontext.Value("null"), codeParse, errors.New("each line must be one JSON-RPC message"))
		case m.Method == "notifications/cancelled":
			r.finish(m.Params.RequestID)
		case m.Method == "subscriptions/listen":
			calls.Go(r.start(whileReading, &m, line))
		default:
			calls.Go(r.start(ctx, &m, line))
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
	}
}

func (r *relay) start(ctx context.Context, m *message, line []byte) (call func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if m.ID != nil {
		ctx, r.cancels[string(m.ID)] = context.WithCancel(ctx)
	}
	header := http.Header{
		"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}, "Mcp-Method": {m.Method},
	}
	for name, value := range map[string]string{"Mcp-Name": cmp.Or(m.Params.Name, m.Params.URI), "Mcp-Protocol-Version": cmp.Or(m.Params.Meta.Version, r.version)} {
		if value != "" {
			header.Set(name, value)
		}
	}
	return func() {
		defer r.finish(m.ID)
		response, err := r.do(ctx, http.MethodPost, "/mcp", header, line)
		if err == nil {
			defer response.Body.Close()
			err = r.answer(m, response)
		}
		if err != nil && m.ID != nil && ctx.Err() == nil {
			r.fail(m.ID, codeInternal, err)
		}
	}
}

func (r *relay) finish(id jsontext.Value) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if cancel, ok := r.cancels[string(id)]; ok {
		cancel()
		delete(r.cancels, string(id))
	}
}

func (r *relay) answer(m *message, response *http.Response) error {
	if strings.HasPrefix(response.Header.Get("Content-Type"), "text/event-stream") {
		return r.stream(response.Body)
	}
	body, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode == http.StatusAccepted {
		return err
	}
	var reply struct {
		JSONRPC string `json:"jsonrpc"`
		Result  struct {
			Version string `json:"protocolVersion"`
		} `json:"result"`
	}
	if _ = json.Unmarshal(body, &reply); reply.JSONRPC == "" {
		return client.Problem(response, body)
	}
	if m.Method == "initialize" {
		r.mu.Lock()
		r.version = reply.Result.Version
		r.mu.Unlock()
	}
	r.write(body)
	return nil
}

// stream passes on server-sent events, each of which the server writes as one line of data.
func (r *relay) stream(body io.Reader) error {
	for events := bufio.NewReader(body); ; {
		line, err := events.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if data, ok := bytes.CutPrefix(line, []byte("data: ")); ok {
			r.write(data)
		}
	}
}

func (r *relay) fail(id jsontext.Value, code int, err error) {
	r.write(fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%s,"error":{"code":%d,"message":%s}}`, id, code, change.Encode(err.Error())))
}

func (r *relay) write(line []byte) {
	r.mu.Lock()
	defer r.mu.Unlock()
	_, _ = fmt.Fprintf(r.out, "%s\n", bytes.TrimSpace(line)) // a client that has gone closes the input too
}
