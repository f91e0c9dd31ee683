package textdiff

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// marker shares its allowances among the changes of one diff. Marks only help the eye, so a change
// that would need more of them than anyone reads gets none.
type marker struct {
	comparer
	marks int
}

func newMarker() *marker { return &marker{comparer: comparer{steps: 5_000_000}, marks: 10_000} }

// markWords splits the rows of one change into changed and unchanged segments.
// It compares across lines, so that rewrapping a paragraph marks no word.
func (m *marker) markWords(removed, added []Row) {
	if len(removed) == 0 || len(added) == 0 || len(removed)+len(added) > m.marks {
		return
	}
	a, b := splitWords(removed), splitWords(added)
	hunks := m.compare(a, b)
	if 2*len(hunks) > m.marks {
		return
	}
	changedA, changedB := make([]bool, len(a)), make([]bool, len(b))
	for _, h := range hunks {
		for i := h.old.start; i < h.old.end; i++ {
			changedA[i] = true
		}
		for i := h.new.start; i < h.new.end; i++ {
			changedB[i] = true
		}
	}
	keptA, allA := weigh(a, changedA)
	_, allB := weigh(b, changedB)
	if 4*keptA < min(allA, allB) {
		return // a rewrite: marks would be noise
	}
	m.marks -= 2 * len(hunks)
	segment(removed, a, changedA)
	segment(added, b, changedB)
}

// splitWords returns words and single other characters, with a space for each line's end.
func splitWords(rows []Row) (words []string) {
	for _, row := range rows {
		for text := row.Text; text != ""; {
			size := strings.IndexFunc(text, func(r rune) bool { return !inWord(r) })
			switch {
			case size < 0:
				size = len(text)
			case size == 0:
				size = characterSize(text)
			}
			words, text = append(words, text[:size]), text[size:]
		}
		words = append(words, " ")
	}
	return words
}

// inWord excludes the scripts that put no spaces between words.
func inWord(r rune) bool {
	if r > unicode.MaxLatin1 && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana) {
		return false
	}
	return unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r)
}

func characterSize(text string) int {
	_, size := utf8.DecodeRuneInString(text)
	return size
}

// weigh counts bytes other than spaces.
func weigh(words []string, changed []bool) (kept, all int) {
	for i, word := range words {
		if word == " " {
			continue
		}
		all += len(word)
		if !changed[i] {
			kept += len(word)
		}
	}
	return kept, all
}

func segment(rows []Row, words []string, changed []bool) {
	for i := 1; i+1 < len(words); i++ { // a changed phrase is one mark
		changed[i] = changed[i] || words[i] == " " && changed[i-1] && changed[i+1]
	}
	next := 0
	for i := range rows {
		row := &rows[i]
		row.Segments = row.Segments[:0]
		markTrailingSpace(row.Text, words[next:], changed[next:])
		for start, end := 0, 0; end < len(row.Text); next++ {
			end += len(words[next])
			if end == len(row.Text) || changed[next] != changed[next+1] {
				row.Segments = append(row.Segments, Segment{row.Text[start:end], changed[next]})
				start = end
			}
		}
		next++ // the line's end
	}
}

// markTrailingSpace moves the mark from a line's end to the space that was matched in its place.
func markTrailingSpace(text string, words []string, changed []bool) {
	if !strings.HasSuffix(text, " ") {
		return
	}
	end := 0
	for size := 0; size < len(text); end++ {
		size += len(words[end])
	}
	changed[end-1] = changed[end-1] || changed[end]
}
