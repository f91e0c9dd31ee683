package views

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strconv"

	"github.com/a-h/templ"

	"countersign/internal/change"
	"countersign/internal/textdiff"
)

const (
	// foldedBudget is how many unchanged lines travel inside a diff's closed folds. Further folds are links.
	foldedBudget = 1000
	// maxRichRows is the most lines that get a row each. A longer diff is set as plain text, which browsers take in stride.
	maxRichRows = 4000
	// blockRows is how many lines a browser lays out at a time; it skips the blocks that are out of sight.
	blockRows = 200
)

// DiffView says how a preview's line diffs are laid out. The zero value is unified, with every fold in the page.
type DiffView struct {
	Split    bool
	Expanded bool // nothing is folded
	// ExpandURL is this page with Expanded set. With it, long folds stay out of the page and link there.
	ExpandURL string
}

func diffOf(text *change.TextChange) textdiff.Diff {
	if text == nil {
		return textdiff.Diff{}
	}
	return textdiff.Lines(text.Before, text.After)
}

// diffWriter writes one diff. It is plain Go because a diff may have a million lines.
type diffWriter struct {
	visibleWriter
	DiffView
	plain bool
}

func lineDiff(diff textdiff.Diff, view DiffView) templ.Component {
	return templ.ComponentFunc(func(_ context.Context, out io.Writer) error {
		linked, shown := linkedFolds(diff, view)
		w := diffWriter{DiffView: view, plain: shown > maxRichRows}
		// With nothing on one side, a second column would only be blank.
		w.Split = view.Split && !w.plain && diff.Added != shown && diff.Removed != shown
		w.WriteString(`<div class="diff">`)
		for i, section := range diff.Sections {
			w.section(section, linked[i])
		}
		w.WriteString(`</div>`)
		_, err := io.WriteString(out, w.String())
		return err
	})
}

// linkedFolds says which sections stay out of the page, and how many lines are left in it.
func linkedFolds(diff textdiff.Diff, view DiffView) (linked []bool, shown int) {
	linked = make([]bool, len(diff.Sections))
	budget := foldedBudget
	for i, section := range diff.Sections {
		if section.Foldable && !view.Expanded && view.ExpandURL != "" {
			if linked[i] = len(section.Rows) > budget; linked[i] {
				continue
			}
			budget -= len(section.Rows)
		}
		shown += len(section.Rows)
	}
	return linked, shown
}

func (w *diffWriter) section(section textdiff.Section, linked bool) {
	label := "Show " + Plural(len(section.Rows), "unchanged line")
	switch {
	case linked:
		fmt.Fprintf(w, `<a class="diff-fold" href="%s">%s</a>`, templ.EscapeString(string(templ.URL(w.ExpandURL))), label)
	case section.Foldable && !w.Expanded:
		fmt.Fprintf(w, `<details><summary class="diff-fold">%s</summary>`, label)
		w.rows(section)
		w.WriteString(`</details>`)
	default:
		w.rows(section)
	}
}

func (w *diffWriter) rows(section textdiff.Section) {
	switch {
	case w.plain:
		for block := range slices.Chunk(section.Rows, blockRows) {
			w.plainBlock(block)
		}
	case w.Split:
		for _, pair := range section.Pairs() {
			w.WriteString(`<div class="diff-pair">`)
			w.side(pair.Old, func(row *textdiff.Row) int { return row.Old })
			w.side(pair.New, func(row *textdiff.Row) int { return row.New })
			w.WriteString(`</div>`)
		}
	default:
		for i := range section.Rows {
			row := &section.Rows[i]
			w.line(row, row.Old, row.New)
		}
	}
}

func (w *diffWriter) side(row *textdiff.Row, number func(*textdiff.Row) int) {
	if row == nil {
		w.WriteString(`<div class="diff-blank"></div>`)
		return
	}
	w.line(row, number(row))
}

var diffKinds = map[textdiff.Kind]struct{ class, tag, sign string }{
	textdiff.Same:    {"same", "span", "  "},
	textdiff.Removed: {"removed", "del", "− "},
	textdiff.Added:   {"added", "ins", "+ "},
}

// line writes one row. Its numbers and sign come from the stylesheet, so that copying takes only the text.
func (w *diffWriter) line(row *textdiff.Row, numbers ...int) {
	kind := diffKinds[row.Kind]
	w.WriteString(`<div class="diff-line ` + kind.class + `">`)
	for _, number := range numbers {
		if number == 0 {
			w.WriteString(`<i></i>`)
		} else {
			w.WriteString(`<i data-n="` + strconv.Itoa(number) + `"></i>`)
		}
	}
	w.WriteString(`<` + kind.tag + `>`)
	w.text(row)
	w.WriteString(`</` + kind.tag + `></div>`)
}

func (w *diffWriter) text(row *textdiff.Row) {
	for _, segment := range row.Segments {
		if segment.Changed {
			w.WriteString(`<mark>`)
			w.writeVisible(segment.Text)
			w.WriteString(`</mark>`)
		} else {
			w.writeVisible(segment.Text)
		}
	}
	if note := row.Note(); note != "" {
		w.WriteString(`<small>` + note + `</small>`)
	}
}

// plainBlock writes lines with one element for each run of a kind.
func (w *diffWriter) plainBlock(rows []textdiff.Row) {
	w.WriteString(`<div class="diff-plain">`)
	for i := range rows {
		kind := diffKinds[rows[i].Kind]
		if i == 0 || rows[i-1].Kind != rows[i].Kind {
			w.WriteString(`<` + kind.tag + `>`)
		}
		w.WriteString(kind.sign)
		w.text(&rows[i])
		w.WriteString("\n")
		if i == len(rows)-1 || rows[i+1].Kind != rows[i].Kind {
			w.WriteString(`</` + kind.tag + `>`)
		}
	}
	w.WriteString(`</div>`)
}
