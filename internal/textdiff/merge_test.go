package textdiff

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

func TestMerge(t *testing.T) {
	const conflict = "conflict"
	// A space stands for a newline.
	for _, c := range []struct{ name, base, ours, theirs, want string }{
		{"apart", "a b c ", "A b c ", "a b C ", "A b C "},
		{"neighbours", "a b ", "A b ", "a B ", "A B "},
		{"identical", "a b c d e ", "A b X d e ", "a b X d E ", "A b X d E "},
		{"identical among repeats", "a b x x c ", "A b x x x c ", "a b x x x c ", "A b x x x c "},
		{"one insertion or two", "a x x b ", "A x x x b ", "a x x x b ", conflict},
		{"one deletion or two", "a x x x b ", "a x x B ", "a x x b ", conflict},
		{"apart among repeats", "x x x x x x x x ", "A x x B x x x x ", "x x x x x C x D ", "A x x B x C x D "},
		{"edit and append", "a b ", "a B ", "a b c ", "a B c "},
		{"insert beside a deletion", "a b c ", "a c ", "a X b c ", "a X c "},
		{"endings stay", "a\r b\r c", "A\r b\r c", "a\r b\r C", "A\r b\r C"},
		{"same line", "a b c ", "a X c ", "a Y c ", conflict},
		{"same place", "a b ", "a X b ", "a Y b ", conflict},
		{"both from nothing", "", "X ", "Y ", conflict},
		{"edit of a deleted line", "a b c ", "a c ", "a B c ", conflict},
		{"insert inside a deletion", "a b c d ", "a d ", "a b X c d ", conflict},
		{"one line twice", "a b ", "a B X ", "a b X ", conflict},
		{"lines would join", "a b ", "a b", "a b c ", conflict},
	} {
		text := strings.NewReplacer(" ", "\n").Replace
		for _, sides := range [][2]string{{c.ours, c.theirs}, {c.theirs, c.ours}} {
			got, ok := Merge(text(c.base), text(sides[0]), text(sides[1]))
			if !ok {
				got = conflict
			}
			if got != text(c.want) {
				t.Errorf("%s: got %q", c.name, got)
			}
		}
	}
}

func editRandomly(random *rand.Rand, base, side string) string {
	var out strings.Builder
	for i, line := range splitLines(base) {
		roll := random.IntN(16)
		if roll == 0 || roll == 1 {
			fmt.Fprintf(&out, "%s %d\n", side, i)
		}
		if roll != 1 && roll != 2 {
			out.WriteString(line)
		}
	}
	return out.String()
}

func TestMergeNeverLosesOrRepeatsAWrittenLine(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	merges := 0
	for range 10_000 {
		base := randomText(random, random.IntN(20), "a\n", "b\n", "c\n", "\n")
		ours, theirs := editRandomly(random, base, "ours"), editRandomly(random, base, "theirs")
		merged, ok := Merge(base, ours, theirs)
		if swapped, swappedOK := Merge(base, theirs, ours); swapped != merged || swappedOK != ok {
			t.Fatalf("%q, %q, %q: the order of the sides matters", base, ours, theirs)
		}
		if !ok {
			continue
		}
		merges++
		for line := range strings.Lines(ours + theirs) {
			if strings.Contains(line, " ") && strings.Count(merged, line) != 1 {
				t.Fatalf("%q, %q, %q: %q is not once in %q", base, ours, theirs, line, merged)
			}
		}
	}
	if merges < 4000 {
		t.Errorf("only %d merged", merges)
	}
}

func TestEditsOfSeparatePartsAlwaysMerge(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 8))
	for range 2000 {
		var base, ours, theirs, want strings.Builder
		for part := range 4 {
			text := generate(random.IntN(8), func(i int) string { return fmt.Sprint(part, i) })
			edited := editRandomly(random, text, fmt.Sprint("edit ", part))
			versions := [][2]string{{edited, text}, {text, edited}, {edited, edited}}[random.IntN(3)]
			heading := fmt.Sprintln("#", part)
			base.WriteString(heading + text)
			ours.WriteString(heading + versions[0])
			theirs.WriteString(heading + versions[1])
			want.WriteString(heading + edited)
		}
		if got, ok := Merge(base.String(), ours.String(), theirs.String()); !ok || got != want.String() {
			t.Fatalf("%q, %q, %q: got %q, %v", base.String(), ours.String(), theirs.String(), got, ok)
		}
	}
}

func BenchmarkMergeOfOneMiB(b *testing.B) {
	c := largeCases()[0]
	theirs := strings.ReplaceAll(c.before, "50 of", "50 in")
	for b.Loop() {
		if _, ok := Merge(c.before, c.after, theirs); !ok {
			b.Fatal("conflict")
		}
	}
}
