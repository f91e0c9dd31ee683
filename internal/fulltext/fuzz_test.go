package fulltext

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

// A text is found by its own words, and its excerpt is valid text.
func FuzzParse(f *testing.F) {
	for _, seed := range []string{"", "INV-2027/001", "it's a\\b:* & !c", "Go言語です", "co\u00adop Ærø", "\xff\x00 \u0301", strings.Repeat("é", 200)} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		query, words := Parse(text), slices.Collect(Words(text))
		for _, term := range query {
			if !slices.Contains(words, term.Word) || strings.ContainsAny(term.Word, `'\ `) {
				t.Fatalf("%q asks for %q, and has the words %q", text, term.Word, words)
			}
		}
		if excerpt := query.Excerpt(text).String(); (len(query) == 0) != (len(words) == 0) || !utf8.ValidString(excerpt) {
			t.Fatalf("%q gives the query %v and the excerpt %q", text, query, excerpt)
		}
	})
}
