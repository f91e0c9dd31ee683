package textdiff_test

import (
	"strings"
	"testing"

	"countersign/internal/textdiff"
)

func FuzzLines(f *testing.F) {
	f.Add("a\nb\nc\n", "a\nB b\nc")
	f.Add("", "a\r\n\r\n")
	f.Add("café au lait\n\xff", "café noir\n\r")
	f.Fuzz(func(t *testing.T, before, after string) {
		var sides [2]strings.Builder
		for _, section := range textdiff.Lines(before, after).Sections {
			for _, row := range section.Rows {
				var text string
				for _, segment := range row.Segments {
					text += segment.Text
				}
				if text != row.Text || section.Foldable && row.Kind != textdiff.Same {
					t.Fatalf("the row %+v is garbled or folded away", row)
				}
				for i, lacking := range []textdiff.Kind{textdiff.Added, textdiff.Removed} {
					if row.Kind != lacking {
						sides[i].WriteString(row.Text + row.Ending)
					}
				}
			}
		}
		if sides[0].String() != before || sides[1].String() != after {
			t.Fatalf("the diff of %q and %q shows %q and %q", before, after, &sides[0], &sides[1])
		}
	})
}

func FuzzMerge(f *testing.F) {
	f.Add("a\nb\nc\n", "A\nb\nc\n", "a\nb\nC\n")
	f.Add("a\n", "a\nb", "z\na\n")
	f.Add("a\r\nb\r\n", "b\r\n", "a\r\nb\r\nc")
	f.Fuzz(func(t *testing.T, base, ours, theirs string) {
		merged, ok := textdiff.Merge(base, ours, theirs)
		if swapped, swappedOK := textdiff.Merge(base, theirs, ours); swapped != merged || swappedOK != ok {
			t.Fatalf("the order of the sides matters: %q, %t against %q, %t", merged, ok, swapped, swappedOK)
		}
		if !ok {
			return
		}
		inBase, inOurs, inTheirs, inMerged := lineSet(base), lineSet(ours), lineSet(theirs), lineSet(merged)
		for line := range inMerged {
			if !inOurs[line] && !inTheirs[line] {
				t.Fatalf("%q has the line %q, which neither side has", merged, line)
			}
		}
		for _, side := range []map[string]bool{inOurs, inTheirs} {
			for line := range side {
				if !inBase[line] && !inMerged[line] {
					t.Fatalf("%q lacks the new line %q", merged, line)
				}
			}
		}
	})
}

func lineSet(text string) map[string]bool {
	set := map[string]bool{}
	for line := range strings.Lines(text) {
		set[strings.TrimRight(line, "\r\n")] = true
	}
	return set
}
