package markdown

import (
	"fmt"
	"strings"
	"testing"

	"github.com/PuerkitoBio/goquery"
)

func TestHTML(t *testing.T) {
	for _, c := range []struct{ body, selector, text string }{
		{"\ufeff# Title\r\n", "h1", "Title"},
		{"| a |\n| -: |\n| `1\\|2` |", "table td[align=right] code", "1|2"},
		{"- [x] ~~done~~", "li input[checked][disabled] + del", "done"},
		{"---\nby: <b>\n---\nText", "pre.front-matter", "by: <b>\n"},
		{"<script>alert(1)</script>", "p", "<script>alert(1)</script>"},
		{"a <!-- hidden --> b", "p", "a <!-- hidden --> b"},
		{`[a](https://example.com/?x=1&y="2 'say "hi"')`, `a[href="https://example.com/?x=1&y=%222"][title='say "hi"'][rel~=noreferrer]`, "a"},
		{"[a]\n\n[a]: other.md", `a[href="other.md"]`, "a"},
		{"[](other.md)", `a[href="other.md"]`, "other.md"},
		{"<owner@example.com>", `a[href="mailto:owner@example.com"]`, "owner@example.com"},
		{"![chart](https://example.com/c.png)", `a[href="https://example.com/c.png"]`, "Image: chart"},
		{"[![badge](/b.png)](/to)", `a[href="/to"]`, "Image: badge"},
	} {
		page, err := goquery.NewDocumentFromReader(strings.NewReader(HTML(c.body)))
		if err != nil {
			t.Fatal(err)
		}
		if page.Find(c.selector).Text() != c.text || page.Find("img, script, [style]").Length() > 0 {
			t.Errorf("%q: got %s", c.body, HTML(c.body))
		}
	}
}

func TestOnlyWebAndMailLinksCanBeFollowed(t *testing.T) {
	for _, address := range []string{
		"javascript:alert(1)", "JaVaScRiPt:x", "&#106;avascript:x", "javascript&colon;x", "java&Tab;script:x", "&#32;javascript:x",
		`javascript\:x`, "data:image/png;base64,AA", "file:///etc/hosts", "vscode://open",
	} {
		for _, form := range []string{"[a](%s)", "![a](%s)", "<%s>", "[a]\n\n[a]: %s"} {
			if got := HTML(fmt.Sprintf(form, address)); strings.Contains(got, "<a") || strings.Contains(got, "<img") {
				t.Errorf("%s: got %s", address, got)
			}
		}
	}
}

func fill(unit string) string { return strings.Repeat(unit, 1<<20/len(unit)) }

const ordinary = "## Heading\n\nSome *text* with `code`, a [link](https://example.com/page) and **more** of it,\nover two lines.\n\n" +
	"- one\n  - two\n- three\n\n| a | b |\n| - | - |\n| the first | the second |\n\n"

func tangledBodies() map[string]string {
	return map[string]string{
		"quotes":         fill(">"),
		"lists":          fill("- ") + "a",
		"blank in lists": strings.Repeat("- ", 100) + "a" + fill("\n"),
		"brackets":       fill("["),
		"open links":     fill("[a]("),
		"emphasis":       fill("*a_ "),
		"autolinks":      fill("<a"),
		"definitions":    fill("[a]: b\n"),
		"references":     "[a]: " + strings.Repeat("x", 1<<19) + "\n\n" + strings.Repeat("[a]\n\n", 1<<16),
		"sparse table":   strings.Repeat("|a", 1<<16) + "\n" + strings.Repeat("|-", 1<<16) + "\n" + strings.Repeat("a\n", 1<<18),
		"escaped pipes":  "|a|\n|-|\n" + fill("|`a\\|b`|\n"),
	}
}

func TestTangledBodiesShowWholeAsText(t *testing.T) {
	for name, body := range tangledBodies() {
		if HTML(body) != preformatted("plain", body) {
			t.Errorf("%s was formatted", name)
		}
	}
	if got := HTML(fill(ordinary)); !strings.HasPrefix(got, "<h2>") {
		t.Errorf("a long ordinary body gave %.40s", got)
	}
}

func BenchmarkOneMiB(b *testing.B) {
	bodies := tangledBodies()
	bodies["ordinary"] = fill(ordinary)
	bodies["tiny blocks"] = fill("#\n")
	bodies["tiny items"] = fill("- a\n")
	bodies["check boxes"] = "- " + fill("[x] ")
	bodies["nested yaml"] = "---\nsupersedes: " + fill("[") + "\n---\n"
	bodies["repeated key"] = "---\n" + fill("supersedes: [a\n") + "---\n"
	for name, body := range bodies {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				Blocks(body)
				Supersedes(body)
				HTML(body)
			}
		})
	}
}
