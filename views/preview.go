package views

import (
	"html"
	"slices"
	"strings"

	"github.com/a-h/templ"

	"countersign/internal/change"
	"countersign/internal/markdown"
)

// comparesValues reports whether any row had a value before. Where none had, all are new and none stands out.
func comparesValues(rows []change.Row) bool {
	return slices.ContainsFunc(rows, func(row change.Row) bool { return row.Before != nil })
}

func sameValue(row change.Row) bool {
	return row.Before == row.After || row.Before != nil && row.After != nil && *row.Before == *row.After
}

// proseTags puts a body's headings below the page's own, and names its task boxes.
var proseTags = strings.NewReplacer(
	"<h1>", `<h3 class="title">`, "</h1>", "</h3>", "<h2>", "<h3>", "</h2>", "</h3>", "<input ", `<input aria-label="Done" `,
)

// ProseOf formats untrusted Markdown, with its invisible characters made visible.
func ProseOf(body string) templ.Component {
	var out strings.Builder
	// In what markdown.HTML writes, an angle bracket is always a tag's.
	for piece := range strings.SplitAfterSeq(markdown.HTML(body), ">") {
		text, _, _ := strings.Cut(piece, "<")
		out.WriteString(markUnseen(html.UnescapeString(text)))
		out.WriteString(proseTags.Replace(piece[len(text):]))
	}
	return templ.Raw(`<div class="formatted">` + out.String() + `</div>`)
}
