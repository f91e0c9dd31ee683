package mcp_test

import (
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"countersign/internal/access"
	"countersign/internal/id"
	"countersign/web/mcp"
)

// A door with no reader panics in every request.
func TestAPanicFailsOnlyItsOwnRequest(t *testing.T) {
	t.Parallel()
	door, err := mcp.New(mcp.Config{BaseURL: "http://localhost", Log: slog.New(slog.DiscardHandler)})
	if err != nil {
		t.Fatal(err)
	}
	token, _ := access.NewToken(access.KeyToken, id.New[id.Org]())
	for _, call := range []string{`"ping"`, `"tools/call","params":{"name":"status"}`, `"tools/call","params":{"name":"unknown"}`} {
		request := httptest.NewRequest(http.MethodPost, "http://localhost/mcp", strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":`+call+`}`))
		request.Header = http.Header{"Authorization": {"Bearer " + token}, "Content-Type": {"application/json"}, "Accept": {"*/*"}}
		response := httptest.NewRecorder()
		door.ServeHTTP(response, request)
		if body := response.Body.String(); !strings.Contains(body, `"id":1,"error"`) || strings.Contains(body, "goroutine") {
			t.Errorf("%s answered %d %s", call, response.Code, body)
		}
	}
}
