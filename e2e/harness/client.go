package harness

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"strconv"
	"strings"
	"testing"
)

// J is a JSON object. Tests spell out names on the wire, so that renaming a Go field cannot pass unnoticed.
type J = map[string]any

// Raw is a request body sent byte for byte.
type Raw string

var httpClient = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 128}}

// Client calls one server with one token.
type Client struct {
	URL     string
	Token   string
	headers map[string]string
}

// On returns the same caller on another server.
func (c Client) On(s *Server) Client {
	c.URL = s.URL
	return c
}

// With returns the same caller sending one more header.
func (c Client) With(header, value string) Client {
	headers := map[string]string{header: value}
	maps.Copy(headers, c.headers)
	c.headers = headers
	return c
}

// Env points a client command at the server as this caller.
func (c Client) Env() []string {
	return []string{"COUNTERSIGN_URL=" + c.URL, "COUNTERSIGN_TOKEN=" + c.Token}
}

// Try makes a call from any goroutine. body is nil, Raw, or a value to send as JSON.
func (c Client) Try(ctx context.Context, method, path string, body any) (*Response, error) {
	var data []byte
	var err error
	if raw, ok := body.(Raw); ok {
		data = []byte(raw)
	} else if body != nil {
		if data, err = json.Marshal(body); err != nil {
			return nil, err
		}
	}
	request, err := http.NewRequestWithContext(ctx, method, c.URL+path, bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	if c.Token != "" {
		request.Header.Set("Authorization", "Bearer "+c.Token)
	}
	for name, value := range c.headers {
		request.Header.Set(name, value)
	}
	if host := c.headers["Host"]; host != "" {
		request.Host = host
	}
	response, err := httpClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	data, err = io.ReadAll(response.Body)
	return &Response{Status: response.StatusCode, Header: response.Header, Body: data, call: method + " " + path}, err
}

// Do makes a call.
func (c Client) Do(tb testing.TB, method, path string, body any) *Response {
	tb.Helper()
	response, err := c.Try(context.Background(), method, path, body)
	if err != nil {
		tb.Fatalf("%s %s: %v", method, path, err)
	}
	response.tb = tb
	return response
}

// Get makes a GET.
func (c Client) Get(tb testing.TB, path string) *Response {
	tb.Helper()
	return c.Do(tb, http.MethodGet, path, nil)
}

// Post makes a POST.
func (c Client) Post(tb testing.TB, path string, body any) *Response {
	tb.Helper()
	return c.Do(tb, http.MethodPost, path, body)
}

// Patch makes a PATCH.
func (c Client) Patch(tb testing.TB, path string, body any) *Response {
	tb.Helper()
	return c.Do(tb, http.MethodPatch, path, body)
}

// Response is an answer, read whole.
type Response struct {
	Status int
	Header http.Header
	Body   []byte

	tb   testing.TB
	call string
}

// At returns the JSON value at a dotted path such as items.0.id, or nil.
func (r *Response) At(path string) any {
	var value any
	decoder := json.NewDecoder(bytes.NewReader(r.Body))
	decoder.UseNumber()
	if decoder.Decode(&value) != nil {
		return nil
	}
	for name := range strings.SplitSeq(path, ".") {
		switch container := value.(type) {
		case J:
			value = container[name]
		case []any:
			i, err := strconv.Atoi(name)
			if name == "#" {
				return len(container)
			}
			if value = nil; err == nil && i < len(container) {
				value = container[i]
			}
		default:
			return nil
		}
	}
	return value
}

// Text returns the value at a path as text: "" if there is none. A path that ends in .# gives a list's length.
func (r *Response) Text(path string) string {
	if value := r.At(path); value != nil {
		return fmt.Sprint(value)
	}
	return ""
}

// Each returns one member of every item in a list.
func (r *Response) Each(list, member string) (texts []string) {
	items, _ := r.At(list).([]any)
	for i := range items {
		texts = append(texts, r.Text(fmt.Sprintf("%s.%d.%s", list, i, member)))
	}
	return texts
}

// Want fails the test unless the status is this, and each path in the pairs of path and text holds its text.
func (r *Response) Want(status int, pairs ...string) *Response {
	r.tb.Helper()
	if r.Status != status {
		r.tb.Fatalf("%s: status %d, want %d\n%.2000s", r.call, r.Status, status, r.Body)
	}
	for i := 0; i < len(pairs); i += 2 {
		if got := r.Text(pairs[i]); got != pairs[i+1] {
			r.tb.Fatalf("%s: %s is %.300q, want %.300q\n%.2000s", r.call, pairs[i], got, pairs[i+1], r.Body)
		}
	}
	return r
}

// Has fails the test unless the body holds each text.
func (r *Response) Has(texts ...string) *Response {
	r.tb.Helper()
	for _, text := range texts {
		if !bytes.Contains(r.Body, []byte(text)) {
			r.tb.Fatalf("%s: the answer lacks %q\n%.2000s", r.call, text, r.Body)
		}
	}
	return r
}

// Lacks fails the test if the body holds any of the texts.
func (r *Response) Lacks(texts ...string) *Response {
	r.tb.Helper()
	for _, text := range texts {
		if bytes.Contains(r.Body, []byte(text)) {
			r.tb.Fatalf("%s: the answer holds %q\n%.2000s", r.call, text, r.Body)
		}
	}
	return r
}
