package markdown

import (
	"crypto/sha256"
	"encoding/hex"
	"strconv"
	"strings"

	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/util"
)

// Block is a top-level part of a body: the front matter, a heading, a
// paragraph, a whole list, a table and so on.
type Block struct {
	// ID follows from the block's text and from how many blocks before it have
	// the same text, so it survives edits elsewhere and a change of line endings.
	ID string
	// Start and End are byte offsets. They span whole lines, without the last one's ending.
	Start, End int
}

var outlineParser = parser.NewParser(
	parser.WithBlockParsers(append(blockParsers(), util.Prioritized(parser.NewHTMLBlockParser(), 900))...),
)

// Blocks returns the blocks of body in order. Only blank lines and a byte order mark lie outside them.
func Blocks(body string) []Block {
	starts := blockStarts(body)
	blocks := make([]Block, len(starts))
	occurrences := make(map[[6]byte]int, len(starts))
	for i, start := range starts {
		limit := len(body)
		if i+1 < len(starts) {
			limit = starts[i+1]
		}
		content := trimBlankLinesAfter(body[start:limit])
		sum := sha256.Sum256([]byte(withEnding(content, "\n")))
		digest := [6]byte(sum[:])
		id := hex.EncodeToString(digest[:])
		if occurrences[digest]++; occurrences[digest] > 1 {
			id += "-" + strconv.Itoa(occurrences[digest])
		}
		blocks[i] = Block{ID: id, Start: start, End: start + len(content)}
	}
	return blocks
}

func blockStarts(body string) (starts []int) {
	content := strings.TrimPrefix(body, byteOrderMark)
	if _, rest, ok := FrontMatter(body); ok {
		starts = append(starts, len(body)-len(content))
		content = rest
	}
	// Parsed with LF only and mapped back by line, so that both endings give the same blocks.
	source := withEnding(content, "\n")
	document, _ := parse(outlineParser, []byte(source))
	inSource, inBody := 0, len(body)-len(content)
	for node := document.FirstChild(); node != nil; node = node.NextSibling() {
		position := node.Pos()
		if node.Lines().Len() > 0 { // an underlined heading is positioned at its underline
			position = min(position, node.Lines().At(0).Start)
		}
		position = min(max(position, inSource), len(source))
		for range strings.Count(source[inSource:position], "\n") {
			inBody += strings.IndexByte(body[inBody:], '\n') + 1
		}
		inSource = position
		if len(starts) == 0 || inBody > starts[len(starts)-1] {
			starts = append(starts, inBody)
		}
	}
	return starts
}

// trimBlankLinesAfter cuts text at the end of its last line that is not blank.
func trimBlankLinesAfter(text string) string {
	end := len(strings.TrimRight(text, blanks))
	return text[:len(text)-len(strings.TrimLeft(text[end:], " \t"))]
}

func withEnding(text, ending string) string {
	return strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\n", ending)
}
