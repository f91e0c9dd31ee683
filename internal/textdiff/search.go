package textdiff

import (
	"slices"
	"sort"
)

// One search takes time and memory in the square of its edits, so it stops at this many.
const editsPerSearch = 512

// shortestEdit is Myers's search. It aligns a[:x] with b[:y], which is all of
// both unless it had to stop early.
func (c *comparer) shortestEdit(a, b []int) (found []match, x, y int) {
	if len(a) == 0 || len(b) == 0 {
		return nil, len(a), len(b)
	}
	// fronts[d][i] is how far into a one gets with d edits, i of them deletions; -1 if not at all.
	var fronts [][]int
	bestEdits, bestDeletions := 0, 0
	for d := 0; d <= editsPerSearch && c.steps > 0 && x+y < len(a)+len(b); d++ {
		front := make([]int, d+1)
		for i := range front {
			shift := 2*i - d
			from, _ := stepOnto(fronts, d, i, len(a), len(b))
			to := from
			for to >= 0 && to < len(a) && to-shift < len(b) && a[to] == b[to-shift] {
				to++
			}
			front[i] = to
			c.steps -= 1 + to - from
			if to >= 0 && 2*to-shift > x+y {
				x, y, bestEdits, bestDeletions = to, to-shift, d, i
			}
		}
		fronts = append(fronts, front)
	}
	for d, i := bestEdits, bestDeletions; d >= 0 && len(fronts) > 0; d-- {
		from, previous := stepOnto(fronts, d, i, len(a), len(b))
		if to := fronts[d][i]; to > from {
			found = append(found, match{from, from - (2*i - d), to - from})
		}
		i = previous
	}
	slices.Reverse(found)
	return found, x, y
}

// stepOnto returns where in a the best d-th edit leaves a path with i
// deletions, or -1, and how many deletions the path had before that edit.
func stepOnto(fronts [][]int, d, i, lenA, lenB int) (x, previous int) {
	if d == 0 {
		return 0, 0
	}
	last := fronts[d-1]
	x = -1
	if i < d && last[i] >= 0 && last[i]-(2*i-d) <= lenB {
		x, previous = last[i], i
	}
	if i > 0 && last[i-1] >= 0 && last[i-1] < lenA && last[i-1] >= x {
		x, previous = last[i-1]+1, i-1
	}
	return x, previous
}

// anchors returns the longest ordered chain of tokens that occur once on each side.
func anchors(a, b, inA, inB []int) []match {
	place := make([]int, len(inB))
	for y, token := range b {
		place[token] = y
	}
	var ends []int // ends[n] ends the best chain of n+1 so far
	previous := make([]int, len(a))
	for x, token := range a {
		if inA[token] != 1 || inB[token] != 1 {
			continue
		}
		n := sort.Search(len(ends), func(n int) bool { return place[a[ends[n]]] > place[token] })
		if n > 0 {
			previous[x] = ends[n-1]
		}
		if n == len(ends) {
			ends = append(ends, x)
		}
		ends[n] = x
	}
	chain := make([]match, len(ends))
	for n := len(ends) - 1; n >= 0; n-- {
		x := ends[n]
		if n+1 < len(ends) {
			x = previous[chain[n+1].old]
		}
		chain[n] = match{x, place[a[x]], 1}
	}
	return chain
}

// betweenAnchors aligns texts too different for one search, a stretch at a time.
func (c *comparer) betweenAnchors(a, b []int, chain []match) (all []match) {
	x, y := 0, 0
	for _, anchor := range append(chain, match{len(a), len(b), 0}) {
		_, tail := commonEnds(a[x:anchor.old], b[y:anchor.new])
		anchor = match{anchor.old - tail, anchor.new - tail, anchor.length + tail}
		for x < anchor.old && y < anchor.new && c.steps > 0 {
			found, doneA, doneB := c.shortestEdit(a[x:anchor.old], b[y:anchor.new])
			for _, m := range found {
				all = append(all, match{x + m.old, y + m.new, m.length})
			}
			x, y = x+doneA, y+doneB
		}
		all = append(all, anchor)
		x, y = anchor.old+anchor.length, anchor.new+anchor.length
	}
	return all
}
