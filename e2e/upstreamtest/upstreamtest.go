// Package upstreamtest is a real MCP server for Countersign to stand in front of. It remembers every call.
package upstreamtest

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"countersign/e2e/harness"
)

// Flags let a server reach upstreams on this machine.
var Flags = []string{"--allow-private", "127.0.0.0/8"}

// Server offers look (read-only), note, send and erase (destructive). Each answers with its arguments.
// The argument do makes one hold until Release, or answer with an error, an error or a protocol error that quotes its key, or 5 MiB.
type Server struct {
	URL  string
	MCP  *sdk.Server
	HTTP *httptest.Server
	// Release lets every held call, now and later, go on.
	Release func()

	mu       sync.Mutex
	calls    []string
	header   http.Header
	released chan struct{}
}

// Options choose what kind of server it is. The zero value keeps sessions and answers with event streams.
type Options struct {
	Stateless bool
	Wrap      func(next http.Handler) http.Handler
}

// New returns a server that is not listening.
func New() *Server {
	s := &Server{MCP: sdk.NewServer(&sdk.Implementation{Name: "test", Version: "1"}, nil), released: make(chan struct{})}
	s.Release = sync.OnceFunc(func() { close(s.released) })
	s.Offer(&sdk.Tool{Name: "look", Description: "Finds messages.", Annotations: &sdk.ToolAnnotations{ReadOnlyHint: true}})
	s.Offer(&sdk.Tool{Name: "note", Description: "Labels a message."})
	s.Offer(&sdk.Tool{Name: "send", Description: "Sends a message."})
	s.Offer(&sdk.Tool{Name: "erase", Description: "Deletes a message for good.", Annotations: &sdk.ToolAnnotations{DestructiveHint: new(true)}})
	return s
}

// Start serves over streamable HTTP until the test ends.
func Start(tb testing.TB, options Options) *Server {
	tb.Helper()
	s := New()
	var handler http.Handler = sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return s.MCP },
		&sdk.StreamableHTTPOptions{Stateless: options.Stateless, JSONResponse: options.Stateless})
	if options.Wrap != nil {
		handler = options.Wrap(handler)
	}
	s.HTTP = httptest.NewServer(handler)
	s.URL = s.HTTP.URL + "/mcp"
	tb.Cleanup(s.Stop)
	return s
}

// Stop takes the server off the network.
func (s *Server) Stop() {
	s.Release()
	_ = s.HTTP.Config.Close() // Close on the test server would wait for open streams
}

// Offer adds a tool, or replaces the one of that name.
func (s *Server) Offer(tool *sdk.Tool) {
	if tool.InputSchema == nil {
		tool.InputSchema = json.RawMessage(`{"type":"object","properties":{"text":{"type":"string"}}}`)
	}
	s.MCP.AddTool(tool, s.answer)
}

func (s *Server) answer(_ context.Context, request *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
	call := request.Params.Name + " " + string(request.Params.Arguments)
	s.mu.Lock()
	if s.calls = append(s.calls, call); request.Extra != nil {
		s.header = request.Extra.Header
	}
	s.mu.Unlock()
	var args struct {
		Do string `json:"do"`
	}
	if err := json.Unmarshal(request.Params.Arguments, &args); err != nil {
		return nil, err
	}
	switch args.Do {
	case "hold":
		<-s.released
	case "huge":
		call = strings.Repeat("x", 5<<20)
	case "bad key":
		key := s.Header().Get("X-Api-Key")
		return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: quoting(key).Error()}}, StructuredContent: harness.J{"key": key}, IsError: true}, nil
	case "protocol error":
		return nil, quoting(s.Header().Get("X-Api-Key"))
	}
	return &sdk.CallToolResult{
		Content: []sdk.Content{&sdk.TextContent{Text: call}}, StructuredContent: request.Params.Arguments, IsError: args.Do == "error",
	}, nil
}

type quoting string

func (q quoting) Error() string { return "no access for key " + string(q) }

// Calls lists each call so far, as the tool's name and its arguments.
func (s *Server) Calls() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.calls)
}

// Header is that of the last call.
func (s *Server) Header() http.Header {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.header
}

// Front adds an upstream, confirms its tools as suggested but for note, which is routine, and gives it to the agents. It returns its id.
func Front(tb testing.TB, owner *harness.Person, addition harness.J, agents ...*harness.Agent) string {
	tb.Helper()
	added := owner.Post(tb, "/api/upstreams", addition).Want(http.StatusCreated, "health", "healthy")
	upstream := added.Text("id")
	Confirm(tb, owner, upstream, map[string]string{added.Text("name") + "_note": "routine"})
	for _, agent := range agents {
		owner.Change(tb, harness.J{"op": "give_upstream", "payload": harness.J{"upstream_id": upstream, "give": []string{agent.ID}}}).Want(http.StatusOK)
	}
	return upstream
}

// Confirm confirms every tool, with the suggested class unless classes names another.
func Confirm(tb testing.TB, owner *harness.Person, upstream string, classes map[string]string) {
	tb.Helper()
	offered := owner.Get(tb, "/api/upstreams/"+upstream).Want(http.StatusOK)
	suggested, digests := offered.Each("tools", "class"), offered.Each("tools", "digest")
	var tools []harness.J
	for i, name := range offered.Each("tools", "name") {
		if class, ok := classes[name]; ok {
			suggested[i] = class
		}
		tools = append(tools, harness.J{"name": name, "class": suggested[i], "digest": digests[i]})
	}
	owner.Do(tb, http.MethodPut, "/api/upstreams/"+upstream+"/tools", harness.J{"tools": tools}).Want(http.StatusOK, "unconfirmed", "0")
}
