package harness

import (
	"encoding/json"
	"net/http"
	"testing"

	"countersign/internal/client"
)

// Change asks for a change over REST.
func (c Client) Change(tb testing.TB, change J) *Response {
	tb.Helper()
	return c.Post(tb, "/api/changes", change)
}

// Create asks for a new note.
func (c Client) Create(tb testing.TB, path, body string) *Response {
	tb.Helper()
	return c.Change(tb, J{"op": "create", "path": path, "body": body})
}

// Update asks for a new body. With no sha it is a blind overwrite.
func (c Client) Update(tb testing.TB, path, sha, body string) *Response {
	tb.Helper()
	return c.Change(tb, J{"op": "update", "path": path, "expected_sha": sha, "body": body})
}

// Read reads a record.
func (c Client) Read(tb testing.TB, path string) *Response {
	tb.Helper()
	return c.Get(tb, "/api/records/"+client.EscapePath(path))
}

// Digest reads a proposal's present digest.
func (c Client) Digest(tb testing.TB, proposal string) string {
	tb.Helper()
	return c.Get(tb, "/api/proposals/"+proposal).Want(http.StatusOK).Text("digest")
}

// Approve reads a proposal and approves it as it stands.
func (c Client) Approve(tb testing.TB, proposal string) *Response {
	tb.Helper()
	return c.Post(tb, "/api/proposals/"+proposal+"/approve", J{"digest": c.Digest(tb, proposal)})
}

// RPC sends one JSON-RPC request to /mcp.
func (c Client) RPC(tb testing.TB, method string, params J) *Response {
	tb.Helper()
	return c.With("Accept", "application/json, text/event-stream").With("MCP-Protocol-Version", "2025-11-25").
		Post(tb, "/mcp", J{"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
}

// Tool calls an MCP tool. The response's body is the structured content, and its status 200, or 400 for a result that is an error.
func (c Client) Tool(tb testing.TB, name string, arguments J) *Response {
	tb.Helper()
	response := c.RPC(tb, "tools/call", J{"name": name, "arguments": arguments}).Want(http.StatusOK, "error", "")
	var envelope struct {
		Result struct {
			Structured json.RawMessage `json:"structuredContent"`
			IsError    bool            `json:"isError"`
		} `json:"result"`
	}
	if err := json.Unmarshal(response.Body, &envelope); err != nil {
		tb.Fatal(err)
	}
	if response.Body, response.call = envelope.Result.Structured, "tool "+name; envelope.Result.IsError {
		response.Status = http.StatusBadRequest
	}
	return response
}
