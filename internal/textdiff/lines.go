package textdiff

import "strings"

const (
	contextLines = 3
	// Hiding fewer lines saves no room.
	shortestFold = 4
)

// Diff holds every line of both texts, in reading order.
type Diff struct {
	Sections       []Section
	Added, Removed int
}

// Section is a run of rows.
type Section struct {
	// Foldable rows are unchanged and far from any change.
	Foldable bool
	Rows     []Row
}

// Kind says what happened to a line.
type Kind uint8

// The kinds of row. Within a change, the removed rows come first.
const (
	Same Kind = iota
	Removed
	Added
)

// Row is one line.
type Row struct {
	Kind Kind
	// EndingMatters says that the ending is part of the change; see Note.
	EndingMatters bool
	// Old and New are line numbers from 1, or 0 on the side that lacks the line.
	Old, New int
	// Text is the line without its Ending, which is "\n", "\r\n" or "".
	Text, Ending string
	// Segments, joined, are Text.
	Segments []Segment
}

// Segment is part of a line. A line with little in common with the other side has no Changed one.
type Segment struct {
	Text    string
	Changed bool
}

// Note names the row's line ending when it is part of the change, and is empty otherwise.
func (r Row) Note() string {
	switch {
	case !r.EndingMatters:
		return ""
	case r.Ending == "":
		return "No newline at end"
	case r.Ending == "\r\n":
		return "CRLF"
	}
	return "LF"
}

// Pair is one line of a split view. A side with no line is nil.
type Pair struct{ Old, New *Row }

// Pairs sets the section's rows side by side.
func (s Section) Pairs() []Pair {
	pairs := make([]Pair, 0, len(s.Rows))
	unpaired := 0
	for i := range s.Rows {
		row := &s.Rows[i]
		switch row.Kind {
		case Same:
			pairs = append(pairs, Pair{row, row})
			unpaired = len(pairs)
		case Removed:
			pairs = append(pairs, Pair{Old: row})
		case Added:
			if unpaired == len(pairs) {
				pairs = append(pairs, Pair{})
			}
			pairs[unpaired].New = row
			unpaired++
		}
	}
	return pairs
}

// Lines compares two texts by line, and the changed lines by word.
func Lines(before, after string) Diff {
	a, b := splitLines(before), splitLines(after)
	hunks := newComparer().compare(a, b)
	var diff Diff
	for _, h := range hunks {
		diff.Removed += h.old.end - h.old.start
		diff.Added += h.new.end - h.new.start
	}
	t := table{rows: make([]Row, 0, len(a)+diff.Added), segments: make([]Segment, len(a)+diff.Added)}
	words := newMarker()
	for _, h := range hunks {
		t.add(Same, a[t.old:h.old.start])
		removed := t.add(Removed, a[h.old.start:h.old.end])
		added := t.add(Added, b[h.new.start:h.new.end])
		words.markWords(removed, added)
		markEndings(removed, added)
		markEndings(added, removed)
	}
	t.add(Same, a[t.old:])
	diff.Sections = fold(t.rows)
	return diff
}

// table numbers rows as they are added. Its slices are made at their final size.
type table struct {
	rows     []Row
	segments []Segment
	old, new int
}

func (t *table) add(kind Kind, lines []string) []Row {
	first := len(t.rows)
	for _, line := range lines {
		text, ended := strings.CutSuffix(line, "\n")
		if ended {
			text = strings.TrimSuffix(text, "\r")
		}
		n := len(t.rows)
		t.segments[n].Text = text
		row := Row{Kind: kind, Text: text, Ending: line[len(text):], Segments: t.segments[n : n+1 : n+1]}
		if kind != Added {
			t.old++
			row.Old = t.old
		}
		if kind != Removed {
			t.new++
			row.New = t.new
		}
		t.rows = append(t.rows, row)
	}
	return t.rows[first:]
}

// markEndings marks the rows that end unlike their counterpart: the line with
// the same text on the other side or, failing that, the one in the same place.
func markEndings(rows, others []Row) {
	if len(others) == 0 {
		return
	}
	endings := make(map[string]string, len(others))
	for _, other := range others {
		endings[other.Text] = other.Ending
	}
	for i := range rows {
		row := &rows[i]
		if ending, ok := endings[row.Text]; ok && ending != row.Ending {
			row.EndingMatters = true
			continue
		}
		ending := others[min(i, len(others)-1)].Ending
		if row.Ending == "" {
			ending = others[len(others)-1].Ending
		}
		row.EndingMatters = ending != "" && ending != row.Ending
	}
}

func fold(rows []Row) (sections []Section) {
	done := 0
	for i := 0; i < len(rows); i++ {
		start := i
		for i < len(rows) && rows[i].Kind == Same {
			i++
		}
		end := i
		if start > 0 {
			start += contextLines
		}
		if end < len(rows) {
			end -= contextLines
		}
		if end-start < shortestFold {
			continue
		}
		if start > done {
			sections = append(sections, Section{Rows: rows[done:start]})
		}
		sections = append(sections, Section{Foldable: true, Rows: rows[start:end]})
		done = end
	}
	if done < len(rows) {
		sections = append(sections, Section{Rows: rows[done:]})
	}
	return sections
}
