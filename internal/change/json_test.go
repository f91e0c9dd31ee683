package change_test

import (
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"countersign/internal/change"
	"countersign/internal/change/changetest"
)

func TestDecodeNamesTheFieldAtFault(t *testing.T) {
	t.Parallel()
	for input, field := range map[string]string{
		``:                          "request",
		`[]`:                        "request",
		`{"op":"create"} {}`:        "request",
		`{"op":"a","op":"b"}`:       "op",
		`{"Op":"create"}`:           "Op",
		`{"expectedSha":"x"}`:       "expectedSha",
		`{"path":7}`:                "path",
		"{\"body\":\"\xff\"}":       "body",
		`{"body":"\ud800"}`:         "body",
		`{"replaces":"7"}`:          "replaces",
		`{"splices":[{"text":{}}]}`: "splices.0.text",
		`{"fields":{"a":1,"a":2}}`:  "fields.a",
	} {
		changetest.WantInvalid(t, change.Decode([]byte(input), new(change.Change)), field)
	}
}

func TestAChangeKeepsItsDigitsOrderAndText(t *testing.T) {
	t.Parallel()
	const stored = `{"op":"create","body":"a\r\nb","fields":{"z":12345678901234567890123,"a":[1.10,1e400,-0],"s":"\u00e9 <b>"}}`
	var c change.Change
	if err := change.Decode([]byte("\ufeff"+strings.ReplaceAll(stored, ",", " ,\r\n")), &c); err != nil {
		t.Fatal(err)
	}
	fields, err := change.ParseObject("fields", c.Fields)
	if c.Fields = fields; err != nil || string(change.Encode(c)) != stored || !strings.Contains(stored, string(fields)) {
		t.Errorf("got %s, %v", change.Encode(c), err)
	}
}

func TestParseObjectLimits(t *testing.T) {
	t.Parallel()
	nested := func(depth int) string {
		return `{"a":` + strings.Repeat("[", depth-1) + strings.Repeat("]", depth-1) + "}"
	}
	sized := func(size int) string { return `{"a":"` + strings.Repeat("x", size-8) + `"}` }
	for _, input := range []string{nested(64), sized(1 << 20)} {
		if _, err := change.ParseObject("fields", jsontext.Value(input)); err != nil {
			t.Errorf("at the limit: %v", err)
		}
	}
	for _, input := range []string{nested(65), nested(100_000), sized(1<<20 + 1), ``, `null`, `[]`, `{`, `{}{}`, `{"a":1,"a":1}`, `{"a":NaN}`} {
		_, err := change.ParseObject("fields", jsontext.Value(input))
		changetest.WantInvalid(t, err, "fields")
	}
}

func TestNullableTellsLeftOutFromNull(t *testing.T) {
	t.Parallel()
	for input, want := range map[string]string{`{}`: "25", `{"limit":null}`: "none", `{"limit":0}`: "0"} {
		patch, err := change.PayloadOf[struct {
			Limit change.Nullable[int] `json:"limit,omitzero"`
		}](&change.Change{Payload: jsontext.Value(input)})
		if got := change.LimitText(patch.Limit.Or(new(25))); err != nil || got != want || string(change.Encode(patch)) != input {
			t.Errorf("%s: got %s, stored as %s, %v", input, got, change.Encode(patch), err)
		}
	}
}

func TestAnOpRefusesInputThatItWouldIgnore(t *testing.T) {
	t.Parallel()
	c := change.Change{Op: change.OpDelete, Path: "a", Body: new("")}
	changetest.WantInvalid(t, c.Takes("path"), "body")
	if err := c.Takes("path", "body"); err != nil {
		t.Error(err)
	}
}

func TestSHACoversEachPartAndItsBounds(t *testing.T) {
	t.Parallel()
	seen := map[string]bool{}
	for _, d := range []change.Document{{}, {Path: "1"}, {Kind: "1"}, {Body: "1"}, {Fields: []byte("1")}, {Status: "1"}, {Visibility: "1"}} {
		if seen[d.SHA()] {
			t.Errorf("%+v shares its sha", d)
		}
		seen[d.SHA()] = true
	}
}

func TestReadableKeepsAStringApartFromWhatItSpells(t *testing.T) {
	t.Parallel()
	for input, want := range map[string]string{`"paid"`: `paid`, `"100"`: `"100"`, `100`: `100`, `""`: `""`, `"null"`: `"null"`, `1.10`: `1.10`} {
		if got := change.Readable(jsontext.Value(input)); got != want {
			t.Errorf("%s: got %s", input, got)
		}
	}
}
