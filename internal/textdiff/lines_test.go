package textdiff

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
)

func show(row *Row) string {
	if row == nil {
		return "."
	}
	out := " -+"[row.Kind : row.Kind+1]
	for _, segment := range row.Segments {
		if segment.Changed {
			segment.Text = "[" + segment.Text + "]"
		}
		out += segment.Text
	}
	if row.Note() != "" {
		out += " (" + row.Note() + ")"
	}
	return out
}

func unified(diff Diff) string {
	var out []string
	for _, section := range diff.Sections {
		if section.Foldable {
			out = append(out, fmt.Sprintf("%d folded", len(section.Rows)))
			continue
		}
		for _, row := range section.Rows {
			out = append(out, show(&row))
		}
	}
	return strings.Join(out, "|")
}

func TestLines(t *testing.T) {
	many := strings.Repeat("x\n", 7)
	for _, c := range []struct{ before, after, want string }{
		{"", "", ""},
		{"", "a\n", "+a"},
		{"Pay 100 euros to Zoé today.\n", "Pay 900 euros to Zoë Smith today.\n", "-Pay [100] euros to [Zoé] today.|+Pay [900] euros to [Zoë Smith] today."},
		{"one two\nthree\n", "one\ntwo three\n", "-one two|-three|+one|+two three"},
		{"nothing alike here\n", "quite another line\n", "-nothing alike here|+quite another line"},
		{"今日は晴れ\n", "明日は晴れ\n", "-[今]日は晴れ|+[明]日は晴れ"},
		{"a\n", "a \n", "-a|+a[ ]"},
		{"a\n", "a", "-a (LF)|+a (No newline at end)"},
		{"a\nb\n", "a\r\nb\n", "-a (LF)|+a (CRLF)| b"},
		{"a", "b", "-a|+b"},
		{many + "a\n" + many + "b\n" + many, many + many + many, "4 folded| x| x| x|-a" + strings.Repeat("| x", 7) + "|-b| x| x| x|4 folded"},
	} {
		if got := unified(Lines(c.before, c.after)); got != c.want {
			t.Errorf("%q to %q:\n got %s\nwant %s", c.before, c.after, got, c.want)
		}
	}
}

func TestPairs(t *testing.T) {
	var got []string
	for _, pair := range Lines("a\nb\nsame\nc\n", "x\nsame\ny\nz\n").Sections[0].Pairs() {
		got = append(got, show(pair.Old)+"/"+show(pair.New))
	}
	if want := []string{"-a/+x", "-b/.", " same/ same", "-c/+y", "./+z"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

// checked returns the diff, having rebuilt both texts from it.
func checked(t *testing.T, before, after string) Diff {
	t.Helper()
	diff := Lines(before, after)
	var a, b []string
	for _, section := range diff.Sections {
		for _, row := range section.Rows {
			var text strings.Builder
			for _, segment := range row.Segments {
				text.WriteString(segment.Text)
			}
			if row.Kind != Added {
				a = append(a, text.String()+row.Ending)
			}
			if row.Kind != Removed {
				b = append(b, row.Text+row.Ending)
			}
			if text.String() != row.Text || row.Kind != Added && row.Old != len(a) || row.Kind != Removed && row.New != len(b) ||
				section.Foldable && row.Kind != Same {
				t.Fatalf("%.60q to %.60q: wrong row %d/%d", before, after, row.Old, row.New)
			}
		}
	}
	if strings.Join(a, "") != before || strings.Join(b, "") != after {
		t.Fatalf("%.60q to %.60q: the rows do not rebuild them", before, after)
	}
	return diff
}

func randomText(random *rand.Rand, parts int, from ...string) string {
	var text strings.Builder
	for range parts {
		text.WriteString(from[random.IntN(len(from))])
	}
	return text.String()
}

func longestCommon(a, b []string) int {
	lengths := make([]int, len(b)+1)
	for _, line := range a {
		above := slices.Clone(lengths)
		for j := range b {
			lengths[j+1] = max(lengths[j], above[j+1])
			if line == b[j] {
				lengths[j+1] = above[j] + 1
			}
		}
	}
	return lengths[len(b)]
}

func TestRandomDiffsAreCompleteAndShortest(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	parts := []string{"a\n", "b\n", "c\n", "\n", "a\r\n", "é ", "a", "\r", "\xff"}
	for range 5000 {
		before, after := randomText(random, random.IntN(16), parts...), randomText(random, random.IntN(16), parts...)
		a, b := splitLines(before), splitLines(after)
		common := longestCommon(a, b)
		if diff := checked(t, before, after); diff.Removed != len(a)-common || diff.Added != len(b)-common {
			t.Fatalf("%q to %q: %s is not the shortest", before, after, unified(diff))
		}
	}
}

type largeCase struct {
	name, before, after string
	changed             int // lines removed, and lines added; 0 if any correct diff will do
}

func generate(lines int, line func(i int) string) string {
	var text strings.Builder
	for i := range lines {
		text.WriteString(line(i) + "\n")
	}
	return text.String()
}

func largeCases() []largeCase {
	scattered := func(name string, lines, changed int, line, edited func(i int) string) largeCase {
		return largeCase{name, generate(lines, line), generate(lines, func(i int) string {
			if i%(lines/changed) == 1 {
				return edited(i)
			}
			return line(i)
		}), changed}
	}
	prose := func(i int) string { return fmt.Sprintf("Line %d of a long document, with some words in it.", i) }
	edited := func(i int) string { return strings.Replace(prose(i), "some", "other", 1) }
	random := rand.New(rand.NewPCG(3, 4))
	words := randomText(random, 260_000, "one ", "two ", "six ", "ten ")
	return []largeCase{
		scattered("100 scattered", 20_000, 100, prose, edited),
		scattered("5000 scattered", 20_000, 5000, prose, edited),
		scattered("150000 distinct", 150_000, 100, strconv.Itoa, edited),
		scattered("repeated", 500_000, 100, func(int) string { return "x" }, func(int) string { return "y" }),
		{"moved", generate(20_000, prose), generate(20_000, func(i int) string { return prose((i + 5000) % 20_000) }), 5000},
		{"reversed", generate(20_000, prose), generate(20_000, func(i int) string { return prose(19_999 - i) }), 19_999},
		{"all differ", generate(20_000, prose), generate(20_000, edited), 20_000},
		{"one line", "a " + words + "b", "c " + words[400:] + "d", 1},
		{"noise", randomText(random, 500_000, "a\n", "b\n", "c\n"), randomText(random, 500_000, "a\n", "b\n", "c\n"), 0},
	}
}

func TestLargeDiffs(t *testing.T) {
	for _, c := range largeCases() {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			if diff := checked(t, c.before, c.after); c.changed > 0 && (diff.Removed != c.changed || diff.Added != c.changed) {
				t.Errorf("%d removed and %d added, want %d", diff.Removed, diff.Added, c.changed)
			}
		})
	}
}

func BenchmarkLinesOfOneMiB(b *testing.B) {
	for _, c := range largeCases() {
		b.Run(c.name, func(b *testing.B) {
			for b.Loop() {
				Lines(c.before, c.after)
			}
		})
	}
}
