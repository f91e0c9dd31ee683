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
	pieces := []string{"---\n", "---\n", "---\r\n", "---", "...\n", "\n", "\r", byteOrderMark, "a: b\n", "  c\n", "countersign: {}\n", "visibility: restricted\n", "text"}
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
