package change_test

import (
	"bytes"
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/unicode/norm"

	"countersign/internal/change"
	"countersign/internal/fault"
)

func refused(t *testing.T, err error) bool {
	t.Helper()
	if _, ok := fault.As(err); err != nil && !ok {
		t.Fatalf("the error is not one to show: %v", err)
	}
	return err != nil
}

func FuzzParsePath(f *testing.F) {
	for _, seed := range []string{"notes/plan", " /A / b/ ", "a/../b", "a//b", "cafe\u0301/\u0130", "a/.\u200d./b", "a\u00a0b/\ufe0f", "a\\b", "\xff"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, raw string) {
		path, err := change.ParsePath("path", raw)
		if refused(t, err) {
			return
		}
		key := change.KeyOf(path)
		for _, spelling := range []string{path, " /" + path + "/", norm.NFD.String(path)} {
			if again, err := change.ParsePath("path", spelling); err != nil || change.KeyOf(again) != key {
				t.Fatalf("%+q has the key %+q, but its spelling %+q gives %+q, %v", path, key, spelling, again, err)
			}
		}
		for segment := range strings.SplitSeq(string(key), "/") {
			if segment == "" || segment == "." || segment == ".." || strings.Count(string(key), "/") != strings.Count(path, "/") {
				t.Fatalf("%+q has the key %+q", path, key)
			}
		}
	})
}

func FuzzDecode(f *testing.F) {
	for _, seed := range []string{
		`{"op": "create", "path": "a", "body": "\u00e9", "fields": {"n": 1.10}}`, "\ufeff{}", `{"op": 1}`, `{"op": "a", "op": "b"}`,
		`{"replaces": "x"}`, `{"payload": [null]}`, `{"body": null}`, `[`, "{\"path\": \"\xff\"}",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var sent, stored change.Change
		if refused(t, change.Decode(data, &sent)) {
			return
		}
		encoded := change.Encode(&sent)
		if err := change.Decode(encoded, &stored); err != nil || !bytes.Equal(change.Encode(&stored), encoded) {
			t.Fatalf("%s comes back as %s, %v", encoded, change.Encode(&stored), err)
		}
	})
}

func FuzzParseJSON(f *testing.F) {
	for _, seed := range []string{`{"a": [1.10, 1e400, "\u00e9 "]}`, `1 2`, ``, `{"a": 1, "a": 2}`, `"\ud800"`, strings.Repeat("[", 65) + strings.Repeat("]", 65)} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		compact, err := change.ParseJSON("fields", data)
		if refused(t, err) {
			return
		}
		var values [2]any
		for i, text := range [][]byte{data, compact} {
			decoder := json.NewDecoder(bytes.NewReader(text))
			decoder.UseNumber()
			if err := decoder.Decode(&values[i]); err != nil || !json.Valid(text) {
				t.Fatalf("%q was accepted: %v", text, err)
			}
		}
		if !reflect.DeepEqual(values[0], values[1]) {
			t.Fatalf("%q became %q", data, compact)
		}
	})
}
