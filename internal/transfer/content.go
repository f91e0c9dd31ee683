package transfer

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"countersign/internal/browse"
	"countersign/internal/change"
	"countersign/internal/markdown"
	"countersign/internal/policy"
	"countersign/internal/wire"
)

const (
	headerKey     = "countersign:"
	byteOrderMark = "\ufeff"
	plainKind     = "note"
	noFields      = "{}"
)

var (
	// The key's line, then each that is indented or closes a bracket, with any blank lines and comments between them.
	headerLines    = regexp.MustCompile(`(?mi)^["']?countersign["']?[ \t]*:.*\n(?:(?:[ \t]*\r?\n|#.*\n)*[ \t}].*\n)*`)
	saysRestricted = regexp.MustCompile(`(?mi)^["']?visibility["']?[ \t]*:[\s"']*restricted\b`)
)

// header is what a file says of its record besides the body, under one key of its front matter.
type header struct {
	Path       string            `json:"path,omitempty"` // where the file's name cannot spell it
	Kind       string            `json:"kind,omitempty"`
	Status     change.Status     `json:"status,omitempty"`
	Visibility policy.Visibility `json:"visibility,omitempty"`
	Cancels    string            `json:"cancels,omitempty"` // on a credit note, the path of its original
	Fields     jsontext.Value    `json:"fields,omitzero"`
}

// content is a record as a file holds it. Its body is every byte of the file but the header.
type content struct {
	header
	body string
}

func contentOf(r *wire.Record) content {
	return content{header{Kind: r.Kind, Status: r.Status, Visibility: r.Visibility, Fields: r.Fields}, r.Body}
}

// unstatedVisibility takes a person's own front matter at its word, so that what it calls restricted is never opened.
func unstatedVisibility(body string) policy.Visibility {
	if matter, _, _ := markdown.FrontMatter(body); saysRestricted.MatchString(matter) {
		return policy.Restricted
	}
	return policy.Open
}

// misplacesHeader reports front matter that means something to an import, but that would pass for plain text.
func misplacesHeader(text string) bool {
	if _, _, found := markdown.FrontMatter(text); found {
		return false
	}
	matter, _, _ := markdown.FrontMatter(strings.ReplaceAll(strings.TrimLeft(text, byteOrderMark+" \t\r\n"), "\r", "\n"))
	return headerLines.MatchString(matter) || saysRestricted.MatchString(matter)
}

// parse reads a file. It fills in what the header leaves out, except the status, which depends on other files.
func parse(text string) (c content, err error) {
	if !utf8.ValidString(text) || strings.Contains(text, "\x00") {
		return c, errors.New("it is not UTF-8 text; save it as UTF-8")
	}
	c.body = text
	matter, rest, _ := markdown.FrontMatter(text)
	if at := headerLines.FindStringIndex(matter); at != nil {
		_, source, _ := strings.Cut(matter[at[0]:at[1]], ":")
		if c.header, err = parseHeader(source); err != nil {
			return c, fmt.Errorf("%s in its front matter: %w", strings.TrimSuffix(headerKey, ":"), err)
		}
		start := strings.IndexByte(text, '\n') + 1
		if c.body = text[:start+at[0]] + text[start+at[1]:]; at[1]-at[0] == len(matter) {
			c.body = text[:strings.IndexByte(text, '-')] + rest
		}
	} else if misplacesHeader(text) {
		return c, errors.New("its front matter must start on the first line, and its lines must end in LF or CRLF")
	}
	c.Kind, c.Visibility = cmp.Or(c.Kind, plainKind), cmp.Or(c.Visibility, unstatedVisibility(c.body))
	if c.Fields == nil {
		c.Fields = jsontext.Value(noFields)
	}
	return c, change.CheckText("its text", c.body, change.MaxBody)
}

func parseHeader(source string) (h header, err error) {
	value := jsontext.Value(source)
	if !value.IsValid() {
		if value, err = jsonOfYAML(headerKey + source); err != nil {
			return h, err
		}
	}
	if value.Kind() != '{' {
		return h, errors.New(`it must be a mapping, such as {"kind": "invoice"}`)
	}
	if err := change.Decode(value, &h); err != nil {
		return h, err
	}
	if h.Fields != nil {
		h.Fields, err = change.ParseObject("fields", h.Fields)
	}
	h.Kind = change.Fold(strings.TrimSpace(h.Kind))
	return h, cmp.Or(err, change.Settle("status", &h.Status, browse.Statuses), change.Settle("visibility", &h.Visibility, policy.Visibilities))
}

// render is the reverse of parse. A record with nothing to say in a header is its body, byte for byte.
func (c content) render() string {
	if c.Kind == plainKind {
		c.Kind = ""
	}
	if c.Visibility == unstatedVisibility(c.body) {
		c.Visibility = ""
	}
	if string(c.Fields) == noFields {
		c.Fields = nil
	}
	matter, _, _ := markdown.FrontMatter(c.body)
	stated, lookalike := string(change.Encode(c.header)), headerLines.MatchString(matter) || misplacesHeader(c.body)
	if stated == "{}" && !lookalike {
		return c.body
	}
	start, newline := strings.IndexByte(c.body, '\n')+1, "\n"
	if strings.HasSuffix(c.body[:start], "\r\n") {
		newline = "\r\n"
	}
	line := headerKey + " " + stated + newline
	if matter != "" && !lookalike {
		return c.body[:start+len(matter)] + line + c.body[start+len(matter):]
	}
	rest := strings.TrimPrefix(c.body, byteOrderMark)
	return c.body[:len(c.body)-len(rest)] + "---" + newline + line + "---" + newline + rest
}

// summary is enough of a content to tell which of its parts have changed. The zero summary is no content.
type summary struct {
	Body       string            `json:"body"`
	Fields     string            `json:"fields"`
	Kind       string            `json:"kind"`
	Status     change.Status     `json:"status,omitempty"`
	Visibility policy.Visibility `json:"visibility"`
}

func shortDigest(text string) string { return change.Digest(text)[:32] }

func (c content) summary() summary {
	return summary{Body: shortDigest(c.body), Fields: shortDigest(string(c.Fields)), Kind: c.Kind, Status: c.Status, Visibility: c.Visibility}
}
