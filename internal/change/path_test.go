package change_test

import (
	"math/rand/v2"
	"strings"
	"testing"

	"countersign/internal/change"
	"countersign/internal/change/changetest"
)

func TestEverySpellingOfAPathHasOneKey(t *testing.T) {
	t.Parallel()
	for want, spellings := range map[change.PathKey][]string{
		"finance/q1":     {"finance/q1", "/Finance/Q1/", " / FINANCE / q1 ", "\u00a0finance/q1", "fin\u200dance/q1", "\ufb01nance/q1", "finance\ufe0f/q1"},
		"caf\u00e9/menu": {"Caf\u00e9/menu", "CAFE\u0301/menu", "cafe\u034f\u0301/menu"},
		"strasse/a b":    {"Straße/a b", "STRASSE/a\u00a0b", "STRAẞE/a\u2003b"},
		"οδοσ/k":         {"ΟΔΟΣ/\u212a", "οδος/K"},
	} {
		for _, spelling := range spellings {
			if path, err := change.ParsePath("path", spelling); err != nil || change.KeyOf(path) != want {
				t.Errorf("%+q: key %+q, %v", spelling, change.KeyOf(path), err)
			}
		}
	}
}

func TestAPathKeepsItsCase(t *testing.T) {
	t.Parallel()
	if got, err := change.ParsePath("path", "/Cafe\u0301 / Menu 2.md/"); err != nil || got != "Caf\u00e9/Menu 2.md" {
		t.Errorf("got %+q, %v", got, err)
	}
}

func TestInvalidPathsNameTheField(t *testing.T) {
	t.Parallel()
	for _, raw := range []string{
		"", " / ", "a//b", "a/ /b", "a/./b", "../a", "a/ .. /b", "a/.\u200d./b", "a/\u200d/b", "a/\u200d b", `a\b`,
		"a\x00", "a\nb", "a\x7f", "a\u202eb", "a\u200bb", "a\u2028b", "a\xff", strings.Repeat("a", 513), strings.Repeat("é", 257), strings.Repeat("a", 1<<20),
	} {
		_, err := change.ParsePath("to", raw)
		changetest.WantInvalid(t, err, "to")
	}
	if _, err := change.ParsePath("to", "/"+strings.Repeat("a", 512)+"/"); err != nil {
		t.Errorf("a path at the limit: %v", err)
	}
}

func TestAStoredPathAndItsKeyAreSettled(t *testing.T) {
	t.Parallel()
	pieces := []string{"a", "B", "/", " ", ".", "ß", "İ", "e", "\u0301", "\u0345", "\u200d", "\u00a0", "ς", "\ufe0f", "ǰ", "ᾈ", "한"}
	random := rand.New(rand.NewPCG(3, 4))
	for range 20_000 {
		var raw strings.Builder
		for range 1 + random.IntN(6) {
			raw.WriteString(pieces[random.IntN(len(pieces))])
		}
		path, err := change.ParsePath("path", raw.String())
		if err != nil {
			continue
		}
		key := change.KeyOf(path)
		if again, err := change.ParsePath("path", path); err != nil || again != path || change.KeyOf(string(key)) != key {
			t.Fatalf("%+q: stored as %+q, then %+q (%v); key %+q, then %+q", raw.String(), path, again, err, key, change.KeyOf(string(key)))
		}
	}
}
