package markdown

import (
	"slices"
	"strings"
	"testing"
)

func TestFrontMatter(t *testing.T) {
	for _, c := range []struct {
		body, matter, rest string
		ok                 bool
	}{
		{"---\na: 1\n---\nText\n", "a: 1\n", "Text\n", true},
		{"\ufeff--- \r\na: 1\r\n---\t\r\n\r\nText", "a: 1\r\n", "\r\nText", true},
		{"---\n---", "", "", true},
		{"---\na: |\n  ---\n...\nText", "a: |\n  ---\n", "Text", true},
		{"---\nnever closed\n", "", "---\nnever closed\n", false},
		{"----\na\n---\n", "", "----\na\n---\n", false},
		{"Text\n---\na\n---\n", "", "Text\n---\na\n---\n", false},
	} {
		if matter, rest, ok := FrontMatter(c.body); matter != c.matter || rest != c.rest || ok != c.ok {
			t.Errorf("%q: got %q, %q, %v", c.body, matter, rest, ok)
		}
	}
}

func TestSupersedes(t *testing.T) {
	for matter, want := range map[string][]string{
		"supersedes: a.md":                            {"a.md"},
		"Supersedes :  'my notes/é.md'  # why":        {"my notes/é.md"},
		`"SUPERSEDES": [a.md, b.md, a.md]`:            {"a.md", "b.md"},
		"supersedes:\n- a.md\n\n- b.md\nother: c.md":  {"a.md", "b.md"},
		"supersedes: a.md\nsupersedes: b.md":          {"a.md", "b.md"},
		"old: &x [a.md, *x]\nsupersedes: *x":          {"a.md"},
		"{supersedes: a.md}":                          {"a.md"},
		"supersedes: 2024":                            {"2024"},
		"title: a: b: [\nsupersedes: a.md\nx: 'open":  {"a.md"},
		"supersedes:\n  - a.md\n  - b.md\ntitle: @me": {"a.md", "b.md"},
		"supersedes:\n\t- a.md\n\t- b.md":             {"a.md", "b.md"},
		"  supersedes: a.md\n  title: @me":            {"a.md"},
		"supersedes: [a.md, \"b.md\ntitle: x":         {"a.md", "b.md"},
		"supersedes:a.md":                             {"a.md"},
		"supersedes:":                                 nil,
		"supersedes: null":                            nil,
		"title: what supersedes: this":                nil,
		"notes: |\n  supersedes: a.md":                nil,
	} {
		body := "---\n" + matter + "\n---\nsupersedes: text.md\n"
		for _, body := range []string{body, byteOrderMark + withEnding(body, "\r\n")} {
			if got := Supersedes(body); !slices.Equal(got, want) {
				t.Errorf("%q: got %q, want %q", body, got, want)
			}
		}
	}
}

func TestSupersedesDoesNotParseOtherBodies(t *testing.T) {
	body := "---\ntitle: plan\n---\n" + strings.Repeat("Text\n", 1000)
	if allocations := testing.AllocsPerRun(10, func() { Supersedes(body) }); allocations > 0 {
		t.Errorf("%v allocations", allocations)
	}
}
