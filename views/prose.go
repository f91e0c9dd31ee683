package views

import (
	"fmt"
	"html"
	"regexp"
	"slices"
	"strings"

	"github.com/a-h/templ"

	"countersign/internal/markdown"
)

// blankHeading matches a heading with no words, which a screen reader would announce as nothing.
var blankHeading = regexp.MustCompile(`<h[1-6]></h[1-6]>`)

// blankColumn matches the head of a table's column that has no name.
var blankColumn = regexp.MustCompile(`<th( align="\w+")?></th>`)

// outline is the levels, as written, of the headings that the text is now under.
type outline []byte

// retag puts a body's headings below the page's own with no level skipped, names its task boxes, and lets its tables scroll.
func (o *outline) retag(tag string) string {
	const first, last = 3, 6
	switch {
	case strings.HasPrefix(tag, "<input "):
		return `<input aria-label="Done"` + strings.TrimPrefix(tag, "<input")
	case tag == "<table>":
		return `<div class="formatted-table" role="group" aria-label="Table" tabindex="0"><table>`
	case tag == "</table>":
		return "</table></div>"
	case strings.HasPrefix(tag, "</h"):
		return fmt.Sprintf("</h%d>", min(first+len(*o)-1, last))
	case strings.HasPrefix(tag, "<h") && tag != "<hr>":
		level := tag[2]
		*o = append(slices.DeleteFunc(*o, func(above byte) bool { return above >= level }), level)
		return fmt.Sprintf(`<h%d class="level-%c">`, min(first+len(*o)-1, last), level)
	}
	return tag
}

// proseOf formats untrusted Markdown, with its invisible characters made visible.
func proseOf(body string) templ.Component {
	var out visibleWriter
	var headings outline
	formatted := blankColumn.ReplaceAllString(blankHeading.ReplaceAllString(markdown.HTML(body), ""), "<td></td>")
	// In what markdown.HTML writes, an angle bracket is always a tag's.
	for piece := range strings.SplitAfterSeq(formatted, ">") {
		text, _, _ := strings.Cut(piece, "<")
		out.writeVisible(html.UnescapeString(text))
		out.WriteString(headings.retag(piece[len(text):]))
	}
	return templ.Raw(`<div class="formatted" dir="auto">` + out.String() + `</div>`)
}
