package views_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/PuerkitoBio/goquery"

	"countersign/internal/change"
	"countersign/views"
)

func renderPreview(t *testing.T, section change.Section, view views.DiffView) (page *goquery.Document, size int) {
	t.Helper()
	var html strings.Builder
	if err := views.PreviewOf(change.OneSection(section)(), view).Render(t.Context(), &html); err != nil {
		t.Fatal(err)
	}
	page, err := goquery.NewDocumentFromReader(strings.NewReader(html.String()))
	if err != nil {
		t.Fatal(err)
	}
	return page, html.Len()
}

func numberedLines(n int) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, "Line %d of a long record.\n", i)
	}
	return text.String()
}

func TestPreviewShowsEachPart(t *testing.T) {
	const hostile = "<img src=x>\u202e"
	body := numberedLines(30)
	edited := &change.TextChange{Before: body, After: strings.Replace(body, "Line 20 of a long", "Line 20 of a short", 1)}
	for name, c := range map[string]struct {
		section change.Section
		view    views.DiffView
		want    map[string]string // the joined text under each selector
	}{
		"changed words, with context folded": {change.Section{Text: edited}, views.DiffView{}, map[string]string{
			"del mark": "long", "ins mark": "short", "summary": "Show 17 unchanged linesShow 6 unchanged lines",
		}},
		"split and expanded": {change.Section{Text: edited}, views.DiffView{Split: true, Expanded: true}, map[string]string{
			".diff-pair:has(del) ins mark": "short", "summary": "",
		}},
		"a changed line ending": {change.Section{Text: &change.TextChange{Before: "a\n", After: "a\r\n"}}, views.DiffView{}, map[string]string{"ins small": "CRLF"}},
		"changed rows stand out": {change.Section{Rows: change.CompareObjects([]byte(`{"a":1,"b":2}`), []byte(`{"a":1,"b":"x\ny"}`))}, views.DiffView{}, map[string]string{
			".changed dt": "b", "del bdi": "2", "ins bdi": "x\ny",
		}},
		"an invoice": {change.Section{Invoice: &change.Invoice{Currency: "EUR", Total: "9.50"}}, views.DiffView{}, map[string]string{"tfoot td": "EUR 9.50"}},
		"hostile text stays text": {
			change.Section{Title: hostile, Says: hostile, Rows: []change.Row{{Name: hostile, After: new(hostile)}}, Text: &change.TextChange{After: hostile}},
			views.DiffView{}, map[string]string{".unseen": strings.Repeat("U+202E", 5), "ins": "<img src=x>U+202E"},
		},
		"headings skip no level": {change.Section{Prose: "### a\n\n# b\n\n#### c\n\n##\n\n---\n\n## d\n\n###### e\n\n| | f |\n|-|-|"}, views.DiffView{}, map[string]string{
			"h3": "ab", "h4": "cd", "h5": "e", "thead td + th": "f",
		}},
		"prose hides nothing": {change.Section{Prose: "# Plan\n\n<!-- a --> &#x202e; &amp;lt;\n\n[unused]: secret"}, views.DiffView{}, map[string]string{
			"h3": "Plan", ".formatted p": "<!-- a --> U+202E &lt;", "pre": "# Plan\n\n<!-- a --> &#x202e; &amp;lt;\n\n[unused]: secret",
		}},
	} {
		t.Run(name, func(t *testing.T) {
			page, _ := renderPreview(t, c.section, c.view)
			for selector, want := range c.want {
				if got := page.Find(selector).Text(); got != want {
					t.Errorf("%s reads %q, want %q", selector, got, want)
				}
			}
		})
	}
}

func TestPreviewOfLongTextsStaysSmall(t *testing.T) {
	const lines = 36_000
	body := numberedLines(lines)
	section := change.Section{Text: &change.TextChange{Before: body, After: strings.Replace(body, "Line 18000 ", "Row 18000 ", 1)}}

	page, size := renderPreview(t, section, views.DiffView{ExpandURL: "/all"})
	if links := page.Find(`a[href="/all"]`).Length(); size > 4000 || links != 2 || page.Find("ins mark").Text() != "Row" {
		t.Errorf("one changed line takes %d bytes and %d links to the whole", size, links)
	}
	page, _ = renderPreview(t, section, views.DiffView{Expanded: true})
	if shown, elements := strings.Count(page.Text(), "of a long record."), page.Find("*").Length(); shown != lines+1 || elements > 1000 {
		t.Errorf("expanded, %d lines show in %d elements", shown, elements)
	}
}

func TestAChangeToEveryLineIsShownWholeInFewElements(t *testing.T) {
	const lines = 36_000
	body := numberedLines(lines)
	oneLine := strings.ReplaceAll(body, "\n", " ")
	for name, c := range map[string]struct{ before, now, shown string }{
		"a word in each line": {body, "tall", "tall"},
		"one long line":       {oneLine, "tall", "tall"},
		"unseen characters":   {body, "\u200b", "U+200B"},
	} {
		text := &change.TextChange{Before: c.before, After: strings.ReplaceAll(c.before, "long", c.now)}
		page, _ := renderPreview(t, change.Section{Text: text}, views.DiffView{ExpandURL: "/all"})
		removed, added := strings.Count(page.Find("del").Text(), "long"), strings.Count(page.Find("ins").Text(), c.shown)
		if elements := page.Find("*").Length(); removed != lines || added != lines || elements > 3000 {
			t.Errorf("%s: %d removed and %d added show in %d elements", name, removed, added, elements)
		}
	}
}

func TestLongTablesAreShownWhole(t *testing.T) {
	const rows = 450
	section := change.Section{Rows: make([]change.Row, rows), Invoice: &change.Invoice{Lines: make([]change.InvoiceLine, rows), Total: "9.50"}}
	page, _ := renderPreview(t, section, views.DiffView{})
	if fields, lines := page.Find("dt").Length(), page.Find("tbody tr").Length(); fields != rows || lines != rows || strings.Count(page.Text(), "9.50") != 1 {
		t.Errorf("%d fields and %d lines show, with the total %q", fields, lines, page.Find("tfoot").Text())
	}
}
