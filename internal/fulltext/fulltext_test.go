package fulltext

import (
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"
)

func TestWords(t *testing.T) {
	for text, want := range map[string]string{
		"INV-2027/001_b": "inv 2027 001 b", "İstanbul ıslak Ærø": "istanbul islak aero", "ﬁn ＡＢ１ co\u00adop": "fin ab1 coop",
		"Go言語です": "go 言語 語で です す", "か\u3099き": "がき き", "किताब שָׁלוֹם": "किताब שלום", "\xff\x00 \u0301": "",
	} {
		if got := strings.Join(slices.Collect(Words(text)), " "); got != want {
			t.Errorf("Words(%q) = %q, want %q", text, got, want)
		}
	}
}

// The index and its queries are written without escaping.
func TestNoWordNeedsEscaping(t *testing.T) {
	var every strings.Builder
	for r := range rune(0x20000) {
		every.WriteString(string(r) + " a" + string(r) + " ")
	}
	for word := range Words(every.String()) {
		if !utf8.ValidString(word) || strings.ContainsFunc(word, func(r rune) bool { return !unicode.In(r, unicode.L, unicode.N, unicode.M) }) {
			t.Errorf("%q is a word", word)
		}
	}
}

func TestExcerptMarksOverlappingWordsOnce(t *testing.T) {
	got := Parse("東京都").Excerpt("nothing", "は東京都に")
	if want := (Excerpt{{"は", false}, {"東京", true}, {"都", true}, {"に", false}}); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
