package markdown

import (
	"bytes"
	"html"
	"net/url"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/renderer"
	"github.com/yuin/goldmark/util"
)

// With no parser for HTML, tags stay text, and nothing in a body is hidden from its reviewer.
var pages = goldmark.New(
	goldmark.WithParser(parser.NewParser(
		parser.WithBlockParsers(blockParsers()...),
		parser.WithInlineParsers(
			util.Prioritized(extension.NewTaskCheckBoxParser(), 0),
			util.Prioritized(meteredInline{parser.NewCodeSpanParser()}, 100),
			util.Prioritized(meteredInline{parser.NewLinkParser()}, 200),
			util.Prioritized(meteredInline{parser.NewAutoLinkParser()}, 300),
			util.Prioritized(meteredInline{parser.NewEmphasisParser()}, 500),
			util.Prioritized(meteredInline{extension.NewStrikethroughParser()}, 600),
		),
		parser.WithParagraphTransformers(
			util.Prioritized(meteredTransformer{parser.LinkReferenceParagraphTransformer, definitionsCost}, 100),
			util.Prioritized(meteredTransformer{extension.NewTableParagraphTransformer(), tableCost}, 200),
		),
		parser.WithASTTransformers(util.Prioritized(meteredPipes{extension.NewTableASTTransformer()}, 0)),
	)),
	goldmark.WithRendererOptions(renderer.WithNodeRenderers(
		util.Prioritized(extension.NewTableHTMLRenderer(extension.WithTableCellAlignMethod(extension.TableCellAlignAttribute)), 500),
		util.Prioritized(extension.NewStrikethroughHTMLRenderer(), 500),
		util.Prioritized(extension.NewTaskCheckBoxHTMLRenderer(), 500),
		util.Prioritized(linkRenderer{}, 500),
	)),
)

// HTML renders body for a page. Tags in it show as text, images become links,
// and only web, mail and relative links can be followed. Front matter comes as
// <pre class="front-matter">. A body too tangled to format in linear time
// comes whole as <pre class="plain">.
func HTML(body string) string {
	var out strings.Builder
	matter, rest, _ := FrontMatter(body)
	if !isBlank(matter) {
		out.WriteString(preformatted("front-matter", matter))
	}
	source := []byte(withEnding(strings.TrimPrefix(rest, byteOrderMark), "\n"))
	document, b := parse(pages.Parser(), source)
	if !b.spend(linksCost(document)) || pages.Renderer().Render(&out, source, document) != nil {
		return preformatted("plain", strings.TrimPrefix(body, byteOrderMark))
	}
	return out.String()
}

func preformatted(class, text string) string {
	return `<pre class="` + class + `"><code>` + html.EscapeString(withEnding(text, "\n")) + "</code></pre>\n"
}

// linksCost covers writing out a long definition again for each reference to it.
func linksCost(node ast.Node) (cost int) {
	switch link := node.(type) {
	case *ast.Link:
		cost = 16 * (len(link.Destination) + len(link.Title))
	case *ast.Image:
		cost = 16 * (len(link.Destination) + len(link.Title))
	}
	for child := node.FirstChild(); child != nil; child = child.NextSibling() {
		cost += linksCost(child)
	}
	return cost
}

type linkRenderer struct{}

func (linkRenderer) RegisterFuncs(registry renderer.NodeRendererFuncRegisterer) {
	registry.Register(ast.KindLink, renderLink)
	registry.Register(ast.KindImage, renderLink)
	registry.Register(ast.KindAutoLink, renderLink)
}

func renderLink(w util.BufWriter, source []byte, node ast.Node, entering bool) (ast.WalkStatus, error) {
	var address, title, label []byte
	switch link := node.(type) {
	case *ast.Link:
		address, title = util.URLEscape(link.Destination, true), link.Title
		if !link.HasChildren() {
			label = address
		}
	case *ast.Image:
		address, title, label = util.URLEscape(link.Destination, true), link.Title, []byte("Image")
		if link.HasChildren() {
			label = []byte("Image: ")
		}
	case *ast.AutoLink:
		address, label = util.URLEscape(link.URL(source), false), link.Label(source)
		if link.AutoLinkType == ast.AutoLinkEmail {
			address = append([]byte("mailto:"), address...)
		}
	}
	var out bytes.Buffer
	linked := followable(string(address)) && !insideLink(node)
	switch {
	case entering && linked:
		out.WriteString(`<a href="` + html.EscapeString(string(address)) + `" rel="nofollow noreferrer"`)
		if len(title) > 0 {
			out.WriteString(` title="` + html.EscapeString(html.UnescapeString(string(util.UnescapePunctuations(title)))) + `"`)
		}
		out.WriteString(">")
	case linked:
		out.WriteString("</a>")
	}
	if entering {
		out.Write(util.EscapeHTML(label))
	}
	_, err := out.WriteTo(w)
	return ast.WalkContinue, err
}

func followable(address string) bool {
	parsed, err := url.Parse(address)
	return err == nil && (parsed.Scheme == "" || parsed.Scheme == "http" || parsed.Scheme == "https" || parsed.Scheme == "mailto")
}

func insideLink(node ast.Node) bool {
	for parent := node.Parent(); parent != nil && parent.Type() == ast.TypeInline; parent = parent.Parent() {
		if parent.Kind() == ast.KindLink || parent.Kind() == ast.KindImage {
			return true
		}
	}
	return false
}
