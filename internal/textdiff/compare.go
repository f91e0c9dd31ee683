// Package textdiff compares and merges texts by line. Effort is bounded by
// counting steps, never by the clock, so the same texts give the same result
// on every server: what a reviewer saw merged is what gets applied.
package textdiff

import (
	"slices"
	"strings"
)

// span is a half-open range of indexes.
type span struct{ start, end int }

func (s span) empty() bool { return s.start == s.end }

// hunk says that a span of the old tokens became a span of the new ones.
type hunk struct{ old, new span }

// match says that length tokens are the same from these two indexes on.
type match struct{ old, new, length int }

// comparer shares one allowance of steps among its comparisons. Past it,
// hunks are still correct but may include tokens that did not change.
type comparer struct{ steps int }

func newComparer() *comparer { return &comparer{steps: 50_000_000} }

// compare returns the hunks in order, with at least one equal token between any two.
func (c *comparer) compare(before, after []string) []hunk {
	head, tail := commonEnds(before, after)
	a, b, distinct := number(before[head:len(before)-tail], after[head:len(after)-tail])
	var hunks []hunk
	x, y := 0, 0
	for _, m := range append(c.matches(a, b, distinct), match{len(a), len(b), 0}) {
		if m.old > x || m.new > y {
			hunks = append(hunks, hunk{span{head + x, head + m.old}, span{head + y, head + m.new}})
		}
		x, y = m.old+m.length, m.new+m.length
	}
	return slideDown(hunks, before, after)
}

func commonEnds[T comparable](a, b []T) (head, tail int) {
	shorter := min(len(a), len(b))
	for head < shorter && a[head] == b[head] {
		head++
	}
	for head+tail < shorter && a[len(a)-1-tail] == b[len(b)-1-tail] {
		tail++
	}
	return head, tail
}

// number gives equal tokens equal numbers, from 0 to distinct-1.
func number(before, after []string) (a, b []int, distinct int) {
	numbers := make(map[string]int, len(before))
	all := make([]int, 0, len(before)+len(after))
	for _, tokens := range [][]string{before, after} {
		for _, token := range tokens {
			n, ok := numbers[token]
			if !ok {
				n = len(numbers)
				numbers[token] = n
			}
			all = append(all, n)
		}
	}
	return all[:len(before)], all[len(before):], len(numbers)
}

func (c *comparer) matches(a, b []int, distinct int) []match {
	inA, inB := count(a, distinct), count(b, distinct)
	// A token that the other side lacks can match nothing, and would only lengthen the search.
	sharedA, indexA := shared(a, inB)
	sharedB, indexB := shared(b, inA)
	found, x, y := c.shortestEdit(sharedA, sharedB)
	if x < len(sharedA) || y < len(sharedB) {
		found = c.betweenAnchors(sharedA, sharedB, anchors(sharedA, sharedB, inA, inB))
	}
	var all []match
	for _, m := range found {
		for i := range m.length {
			all = extend(all, indexA[m.old+i], indexB[m.new+i])
		}
	}
	// Among repeated tokens many alignments are equally short; an edit in place is the likely one.
	if inPlace := matchesInPlace(a, b); total(inPlace) >= total(all) {
		return inPlace
	}
	return all
}

func count(tokens []int, distinct int) []int {
	counts := make([]int, distinct)
	for _, token := range tokens {
		counts[token]++
	}
	return counts
}

func shared(tokens, inOther []int) (kept, indexes []int) {
	kept, indexes = make([]int, 0, len(tokens)), make([]int, 0, len(tokens))
	for i, token := range tokens {
		if inOther[token] > 0 {
			kept, indexes = append(kept, token), append(indexes, i)
		}
	}
	return kept, indexes
}

func matchesInPlace(a, b []int) (all []match) {
	if len(a) != len(b) {
		return nil
	}
	for i := range a {
		if a[i] == b[i] {
			all = extend(all, i, i)
		}
	}
	return all
}

func extend(all []match, x, y int) []match {
	if n := len(all) - 1; n >= 0 && all[n].old+all[n].length == x && all[n].new+all[n].length == y {
		all[n].length++
		return all
	}
	return append(all, match{x, y, 1})
}

func total(all []match) (tokens int) {
	for _, m := range all {
		tokens += m.length
	}
	return tokens
}

// slideDown moves each pure insertion or deletion as far down as equal tokens
// allow, so that the same edit made twice is found at the same place.
func slideDown(hunks []hunk, before, after []string) []hunk {
	slid := hunks[:0]
	for i := 0; i < len(hunks); i++ {
		h := hunks[i]
		for h.old.end < len(before) {
			if i+1 < len(hunks) && h.old.end == hunks[i+1].old.start {
				i++
				h.old.end, h.new.end = hunks[i].old.end, hunks[i].new.end
				continue
			}
			if !h.slides(before, after) {
				break
			}
			h = hunk{span{h.old.start + 1, h.old.end + 1}, span{h.new.start + 1, h.new.end + 1}}
		}
		slid = append(slid, h)
	}
	return slid
}

func (h hunk) slides(before, after []string) bool {
	return h.old.empty() && after[h.new.start] == after[h.new.end] ||
		h.new.empty() && before[h.old.start] == before[h.old.end]
}

// splitLines keeps each line's ending.
func splitLines(text string) []string {
	return slices.AppendSeq(make([]string, 0, strings.Count(text, "\n")+1), strings.Lines(text))
}
