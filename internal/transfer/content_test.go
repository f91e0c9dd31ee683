package transfer

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"countersign/internal/change"
	"countersign/internal/policy"
)

func TestParseReversesRender(t *testing.T) {
	pieces := []string{"---\n", "---\n", "---\r\n", "---", "...\n", "\n", "\r", byteOrderMark, "a: b\n", "  c\n", "countersign: {}\n", "visibility: restricted\n", "text", "# c\n", "}\n"}
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(among ...string) string { return among[random.IntN(len(among))] }
	for range 50_000 {
		want := content{header: header{
			Kind: pick("note", "note", "invoice"), Status: change.Status(pick("", "", "posted")), Visibility: policy.Visibility(pick("open", "restricted")),
			Fields: jsontext.Value(pick("{}", "{}", `{"z":1.10,"a":"\ud83d\ude00 \n#: `+"\u2028\x7f"+`","n":12345678901234567890123}`)),
		}}
		for range random.IntN(7) {
			want.body += pick(pieces...)
		}
		if got, err := parse(want.render()); err != nil || got.summary() != want.summary() {
			t.Fatalf("body %q, written as %q, reads as %q with %s: %v", want.body, want.render(), got.body, change.Encode(got.header), err)
		}
	}
}

func TestHeaderAsYAML(t *testing.T) {
	got, err := parse(strings.ReplaceAll(`---
title: Mine
countersign:
  kind: Invoice

  status: " ACCEPTED"
  fields:
    total: 10.50
    zip: 01234
    lines: [{paid: True, on: 2027-01-31, by: ~}]
tags: [a]
---
Text
`, "\n", "\r\n"))
	const want = `{"kind":"invoice","status":"accepted","visibility":"open","fields":{"total":10.50,"zip":"01234","lines":[{"paid":true,"on":"2027-01-31","by":null}]}}`
	if err != nil || string(change.Encode(got.header)) != want || got.body != "---\r\ntitle: Mine\r\ntags: [a]\r\n---\r\nText\r\n" {
		t.Errorf("got %s and %q: %v", change.Encode(got.header), got.body, err)
	}
	for header, cause := range map[string]string{
		" yes": "must be a mapping", " {colour: red}": "colour", " {status: done}": "status must be one of", " {fields: [1]}": "JSON object",
		" {a": "yaml:", "word": "needs a space", " {fields: &a {b: *a}}": "alias",
	} {
		if _, err := parse("---\ncountersign:" + header + "\n---\n"); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%q gives %v, want %q", header, err, cause)
		}
	}
}

func TestMisplacedHeaderIsRefused(t *testing.T) {
	for _, text := range []string{"---\rcountersign: {visibility: restricted}\r---\r", "\n---\nvisibility: restricted\n---\n"} {
		if _, err := parse(text); err == nil || !strings.Contains(err.Error(), "first line") {
			t.Errorf("%q gives %v", text, err)
		}
	}
}

// A header that went unread would import a restricted record as open.
func TestEveryWayOfSayingRestricted(t *testing.T) {
	for _, matter := range []string{
		"countersign : {visibility: restricted}", `"countersign": {"visibility": "restricted"}`, "'Countersign':\n  visibility: restricted",
		"countersign:\n  kind: invoice\n# not for all\n  visibility: restricted", "countersign: {\n  \"visibility\": \"restricted\"\n}",
		`"visibility": "restricted"`, "visibility:\n  restricted",
	} {
		if got, err := parse("---\n" + matter + "\n---\nText"); err != nil || got.Visibility != policy.Restricted || strings.Contains(got.body, "ountersign") {
			t.Errorf("%q gives %s and %q: %v", matter, change.Encode(got.header), got.body, err)
		}
	}
}

// Whatever an import reads, an export writes in a form that reads the same.
func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		"", "\ufeff---\r\ntitle: a\r\ncountersign:\r\n  kind: Invoice\r\n  fields: {n: 1.50, l: [a, ~]}\r\n---\r\nText", "---\ncountersign:\n---\n",
		"---\ncountersign: {\"status\":\"posted\"}\n# a\n---\n---\ncountersign: b\n---\n", "---\nvisibility: restricted\n...\n", "---\ncountersign: &a [*a]\n---\n",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		first, err := parse(text)
		if err != nil {
			return
		}
		if second, err := parse(first.render()); err != nil || second.summary() != first.summary() {
			t.Fatalf("%q is written as %q, which reads as %q: %v", text, first.render(), second.body, err)
		}
	})
}
