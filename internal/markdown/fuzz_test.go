package markdown_test

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/PuerkitoBio/goquery"

	"countersign/internal/markdown"
)

// fuzzBodies tries bodies that a record can have.
func fuzzBodies(f *testing.F, try func(t *testing.T, body string)) {
	for _, seed := range []string{
		"", "# Title\n\nText\n- a\n  - b\n\n```\ncode\n\n```\n", "\ufeff---\r\nsupersedes: [a, b]\r\n---\r\nText", "---\nsupersedes: &a [*a]\n---\n",
		"---\nopen", "a\n\na\n\n| a |\n|---|\n| b |", "[a]: /b\n\n[a] <script>x</script> [c](javascript:x) ![d](e)", "> quote\nlazy\n===\n\n\tcode",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, body string) {
		if utf8.ValidString(body) && !strings.Contains(body, "\x00") {
			try(t, body)
		}
	})
}

func FuzzBlocks(f *testing.F) {
	fuzzBodies(f, func(t *testing.T, body string) {
		blocks, ids, end := markdown.Blocks(body), map[string]bool{}, 0
		for _, block := range append(blocks, markdown.Block{Start: len(body), End: len(body) + 1}) {
			if ids[block.ID] || block.Start < end || block.End <= block.Start || strings.Trim(body[end:block.Start], "\ufeff \t\r\n") != "" {
				t.Fatalf("%q has the blocks %+v", body, blocks)
			}
			ids[block.ID], end = true, block.End
		}
		if len(blocks) == 0 {
			return
		}
		spliced, err := markdown.Apply(body, []markdown.Splice{{Action: markdown.InsertAfter, Block: blocks[0].ID, Text: "Inserted."}})
		if err != nil {
			return
		}
		for _, block := range blocks {
			if !strings.Contains(spliced, body[block.Start:block.End]) || !strings.Contains(spliced, "Inserted.") {
				t.Fatalf("an insertion turned %q into %q", body, spliced)
			}
		}
	})
}

func FuzzFrontMatter(f *testing.F) {
	fuzzBodies(f, func(t *testing.T, body string) {
		matter, rest, ok := markdown.FrontMatter(body)
		paths := markdown.Supersedes(body)
		if !strings.HasSuffix(body, rest) || !strings.Contains(body[:len(body)-len(rest)], matter) || !ok && (rest != body || len(paths) > 0) {
			t.Fatalf("%q gives %q, %q, %t and supersedes %q", body, matter, rest, ok, paths)
		}
	})
}

func FuzzHTML(f *testing.F) {
	fuzzBodies(f, func(t *testing.T, body string) {
		html := markdown.HTML(body)
		page, err := goquery.NewDocumentFromReader(strings.NewReader(html))
		if err == nil && page.Find(`script, style, iframe, img, form, [onclick], [href^="javascript:" i], [href^="data:" i]`).Length() > 0 {
			t.Fatalf("%q renders as %q", body, html)
		}
	})
}
