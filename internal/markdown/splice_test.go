package markdown

import (
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func texts(body string) (all []string) {
	for _, block := range Blocks(body) {
		all = append(all, body[block.Start:block.End])
	}
	return all
}

func ids(body string) (all []string) {
	for _, block := range Blocks(body) {
		all = append(all, block.ID)
	}
	return all
}

func TestBlocks(t *testing.T) {
	want := []string{
		"---\ntitle: x\n\n---", "# Title", "Two\nlines  ", "Underlined\ntwice\n===", "- a\n\n  more\n- b", "> quote\nlazy",
		"```go\na\n\n# b\n```", "    code\n\n    more", "| a |\n| - |\n| 1 |", "***", "[ref]: /url", "<!-- a\n\nb -->", "#", "```\n```",
	}
	body := byteOrderMark + strings.Join(want, "\n\n") + "\n \n"
	if got := texts(body); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestIDsFollowTextAndOccurrence(t *testing.T) {
	got := ids("Same\n\nOther\n\nSame\n")
	if got[0] == got[1] || got[2] != got[0]+"-2" {
		t.Errorf("got %q", got)
	}
	if moved := ids("New\n\nSame\n\n\nOther\n\nSame"); !slices.Equal(moved[1:], got) {
		t.Errorf("an edit elsewhere turned %q into %q", got, moved)
	}
}

func TestApply(t *testing.T) {
	type at struct {
		action SpliceAction
		block  int // counted from 1
		text   string
	}
	for _, c := range []struct {
		name, body string
		splices    []at
		want       string
	}{
		{"replace", "\nA  \n\n\nB\n \nC", []at{{Replace, 2, "\nX\r\nY\n"}}, "\nA  \n\n\nX\nY\n \nC"},
		{"replace a tight heading", "# A\nB\n", []at{{Replace, 1, "# X"}}, "# X\nB\n"},
		{"replacement stays apart", "A\n# B\nC\n", []at{{Replace, 2, "X"}}, "A\n\nX\n\nC\n"},
		{"delete first", "A\n\nB\n", []at{{Delete, 1, ""}}, "B\n"},
		{"delete middle", "A\n\nB\n\nC\n", []at{{Delete, 2, ""}}, "A\n\nC\n"},
		{"delete last", "A\n\nB\n", []at{{Delete, 2, ""}}, "A\n"},
		{"delete all", "A\n\nB\n", []at{{Delete, 2, ""}, {Delete, 1, ""}}, ""},
		{"neighbours stay apart", "A\n# B\nC\n", []at{{Delete, 2, ""}}, "A\n\nC\n"},
		{"insert in order", "# A\nB", []at{{InsertAfter, 1, "X"}, {InsertAfter, 1, "Y"}, {InsertAfter, 2, "Z"}}, "# A\n\nX\n\nY\n\nB\n\nZ"},
		{"insert after deleted", "A\n\nB\n\nC\n", []at{{Delete, 2, ""}, {InsertAfter, 2, "X"}}, "A\n\nX\n\nC\n"},
		{"top", "\ufeffA\n", []at{{InsertAfter, 0, "X"}}, "\ufeffX\n\nA\n"},
		{"top keeps front matter first", "---\na: 1\n---\nA\n", []at{{InsertAfter, 0, "X"}}, "---\na: 1\n---\n\nX\n\nA\n"},
		{"top of nothing", "\n", []at{{InsertAfter, 0, "X"}}, "X\n\n"},
		{"second occurrence", "A\n\nA\n", []at{{Replace, 2, "X"}}, "A\n\nX\n"},
	} {
		for _, ending := range []string{"\n", "\r\n"} {
			body := withEnding(c.body, ending)
			known := append([]string{""}, ids(body)...)
			var splices []Splice
			for _, s := range c.splices {
				splices = append(splices, Splice{s.action, known[s.block], s.text})
			}
			if got, err := Apply(body, splices); err != nil || got != withEnding(c.want, ending) {
				t.Errorf("%s, %q: got %q, %v", c.name, ending, got, err)
			}
		}
	}
}

func TestApplyRefuses(t *testing.T) {
	id := ids("A")[0]
	for want, splices := range map[string][]Splice{
		"more than once": {{Replace, id, "X"}, {Delete, id, ""}},
		`not "append"`:   {{"append", id, "X"}},
		"needs the id":   {{Replace, " ", "X"}},
		"needs text":     {{Replace, id, "\n"}},
		"takes no text":  {{Delete, id, "X"}},
	} {
		if _, err := Apply("A", splices); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	_, err := Apply("A", []Splice{{Delete, "gone", ""}})
	if unknown, ok := errors.AsType[*UnknownBlockError](err); !ok || unknown.ID != "gone" {
		t.Errorf("got %v", err)
	}
}

func TestBlocksOfRandomBodies(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	parts := []string{"\n", "\n", "\n\n", "text", "# ", "- ", "1. ", "> ", "```", "---", "===", "  ", "\t", "<div>", "[a]: b", "|", "é"}
	for range 5000 {
		var text strings.Builder
		for range random.IntN(20) {
			text.WriteString(parts[random.IntN(len(parts))])
		}
		body, end := text.String(), 0
		for _, block := range Blocks(body) {
			if block.End <= block.Start || !isBlank(body[end:block.Start]) {
				t.Fatalf("%q: blocks %q", body, texts(body))
			}
			end = block.End
			got, err := Apply(body, []Splice{{InsertAfter, block.ID, "NEW"}})
			if err != nil || !strings.HasPrefix(got, body[:end]+"\n\nNEW") || !strings.HasSuffix(got, strings.TrimLeft(body[end:], blanks)) {
				t.Fatalf("%q: got %q, %v", body, got, err)
			}
		}
		if same, err := Apply(body, nil); !isBlank(body[end:]) || same != body || err != nil {
			t.Fatalf("%q: blocks %q, rebuilt as %q, %v", body, texts(body), same, err)
		}
		if !slices.Equal(ids(body), ids(byteOrderMark+withEnding(body, "\r\n"))) {
			t.Fatalf("%q: ids depend on how it was saved", body)
		}
	}
}
