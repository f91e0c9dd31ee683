package textdiff

import (
	"cmp"
	"slices"
	"strings"
)

// edit puts lines in place of a span of the base.
type edit struct {
	span
	lines []string
}

// Merge combines two versions of base, line by line. It fails if both change
// the same line or insert at the same place, unless they do so identically,
// and if one inserts among lines that the other replaced or deleted.
func Merge(base, ours, theirs string) (merged string, ok bool) {
	switch {
	case ours == theirs || theirs == base:
		return ours, true
	case ours == base:
		return theirs, true
	}
	lines := splitLines(base)
	all := append(editsOf(lines, ours), editsOf(lines, theirs)...)
	slices.SortFunc(all, func(a, b edit) int { return cmp.Or(a.start-b.start, a.end-b.end) })
	all = slices.CompactFunc(all, func(a, b edit) bool { return a.span == b.span && slices.Equal(a.lines, b.lines) })

	out := make([]string, 0, len(lines))
	done := 0
	for i, e := range all {
		if i > 0 && conflict(lines, all[i-1], e) {
			return "", false
		}
		out = append(append(out, lines[done:e.start]...), e.lines...)
		done = e.end
	}
	out = append(out, lines[done:]...)
	// One side ended the text without a newline, and the other went on from there.
	if len(out) > 0 && slices.ContainsFunc(out[:len(out)-1], func(line string) bool { return !strings.HasSuffix(line, "\n") }) {
		return "", false
	}
	return strings.Join(out, ""), true
}

func editsOf(base []string, text string) (all []edit) {
	lines := splitLines(text)
	for _, h := range newComparer().compare(base, lines) {
		all = append(all, edit{h.old, lines[h.new.start:h.new.end]})
	}
	return all
}

// conflict judges two edits that follow each other in the base.
func conflict(base []string, first, second edit) bool {
	if second.start < first.end || first.empty() && second.span == first.span {
		return true
	}
	// Edits that touch may both hold the same small change, which must not be made twice.
	return second.reachesUpTo(base, first.end) &&
		(shareALine(first.lines, second.lines) || shareALine(base[first.start:first.end], base[second.start:second.end]))
}

// reachesUpTo reports whether e starts at that line, or could as well, the
// lines between being repeats of those it inserts or deletes.
func (e edit) reachesUpTo(base []string, line int) bool {
	moved := e.lines
	if len(moved) == 0 {
		moved = base[e.start:e.end]
	} else if !e.empty() {
		return e.start == line
	}
	for i := range e.start - line {
		if base[e.start-1-i] != moved[len(moved)-1-i%len(moved)] {
			return false
		}
	}
	return true
}

func shareALine(some, others []string) bool {
	has := map[string]bool{}
	for _, line := range some {
		has[strings.TrimSpace(line)] = true
	}
	delete(has, "")
	return slices.ContainsFunc(others, func(line string) bool { return has[strings.TrimSpace(line)] })
}
