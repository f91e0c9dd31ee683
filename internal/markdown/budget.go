package markdown

import (
	"bytes"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

// Parts of goldmark take quadratic time on crafted input. Each of those is
// charged its worst case, roughly in bytes read, against a budget that is
// linear in the body, and does nothing once the budget is spent.
type budget struct{ left int }

const (
	baseBudget    = 32 << 20
	budgetPerByte = 64
	// What making a node costs, in the same unit.
	nodeCost = 64
)

var budgetKey = parser.NewContextKey()

func parse(p parser.Parser, source []byte) (ast.Node, *budget) {
	b := &budget{left: baseBudget + budgetPerByte*len(source)}
	pc := parser.NewContext()
	pc.Set(budgetKey, b)
	return p.Parse(text.NewReader(source), parser.WithContext(pc)), b
}

func (b *budget) spend(cost int) bool {
	b.left -= cost
	return b.left >= 0
}

func spend(pc parser.Context, cost int) bool {
	b, ok := pc.Get(budgetKey).(*budget)
	return ok && b.spend(cost)
}

// blockParsers are CommonMark's, without HTML.
func blockParsers() []util.PrioritizedValue {
	return []util.PrioritizedValue{
		util.Prioritized(parser.NewSetextHeadingParser(), 100),
		util.Prioritized(parser.NewThematicBreakParser(), 200),
		util.Prioritized(meteredContainer{parser.NewListParser()}, 300),
		util.Prioritized(parser.NewListItemParser(), 400),
		util.Prioritized(parser.NewCodeBlockParser(), 500),
		util.Prioritized(parser.NewATXHeadingParser(), 600),
		util.Prioritized(parser.NewFencedCodeBlockParser(), 700),
		util.Prioritized(meteredContainer{parser.NewBlockquoteParser()}, 800),
		util.Prioritized(parser.NewParagraphParser(), 1000),
	}
}

// meteredContainer pays for nesting: each level reads each line again.
type meteredContainer struct{ parser.BlockParser }

func (m meteredContainer) Open(parent ast.Node, reader text.Reader, pc parser.Context) (ast.Node, parser.State) {
	if !payForLine(reader, pc) {
		return nil, parser.NoChildren
	}
	return m.BlockParser.Open(parent, reader, pc)
}

func (m meteredContainer) Continue(node ast.Node, reader text.Reader, pc parser.Context) parser.State {
	if !payForLine(reader, pc) {
		return parser.Close
	}
	return m.BlockParser.Continue(node, reader, pc)
}

func payForLine(reader text.Reader, pc parser.Context) bool {
	line, rest := reader.PeekLine()
	indent := rest.Start - (bytes.LastIndexByte(reader.Source()[:rest.Start], '\n') + 1)
	return spend(pc, 2*nodeCost+len(line)+2*indent)
}

// meteredInline pays for a search through the whole paragraph at each marker.
type meteredInline struct{ parser.InlineParser }

func (m meteredInline) Parse(parent ast.Node, reader text.Reader, pc parser.Context) ast.Node {
	if !spend(pc, nodeCost+extent(parent)) {
		return nil
	}
	return m.InlineParser.Parse(parent, reader, pc)
}

func (m meteredInline) CloseBlock(parent ast.Node, reader text.Reader, pc parser.Context) {
	if closer, ok := m.InlineParser.(parser.CloseBlocker); ok {
		closer.CloseBlock(parent, reader, pc)
	}
}

type meteredTransformer struct {
	parser.ParagraphTransformer
	cost func(paragraph []byte) int
}

func (m meteredTransformer) Transform(node *ast.Paragraph, reader text.Reader, pc parser.Context) {
	if node.Lines().Len() == 0 {
		return
	}
	start := node.Lines().At(0).Start
	if spend(pc, m.cost(reader.Source()[start:start+extent(node)])) {
		m.ParagraphTransformer.Transform(node, reader, pc)
	}
}

// definitionsCost covers moving the rest of the paragraph up after each link definition.
func definitionsCost(paragraph []byte) int {
	return bytes.Count(paragraph, []byte("]:")) * len(paragraph)
}

// tableCost covers the cells, short rows being filled up to the longest.
func tableCost(paragraph []byte) int {
	rows, pipes := 0, 0
	for line := range bytes.Lines(paragraph) {
		rows, pipes = rows+1, max(pipes, bytes.Count(line, []byte("|")))
	}
	return rows * pipes * 4 * nodeCost
}

func extent(block ast.Node) int {
	lines := block.Lines()
	if lines.Len() == 0 {
		return 0
	}
	return lines.At(lines.Len()-1).Stop - lines.At(0).Start
}

// meteredPipes pays for comparing the code spans in tables with every escaped pipe.
type meteredPipes struct{ parser.ASTTransformer }

func (m meteredPipes) Transform(document *ast.Document, reader text.Reader, pc parser.Context) {
	pipes, spans := 0, 0
	for line := range bytes.Lines(reader.Source()) {
		if escaped := bytes.Count(line, []byte(`\|`)); escaped > 0 {
			pipes, spans = pipes+escaped, spans+bytes.Count(line, []byte("`"))
		}
	}
	if spend(pc, pipes*spans) {
		m.ASTTransformer.Transform(document, reader, pc)
	}
}
