package markdown

import (
	"fmt"
	"slices"
	"strings"
)

// SpliceAction is what a Splice does at its block.
type SpliceAction string

// The splice actions.
const (
	Replace     SpliceAction = "replace"
	Delete      SpliceAction = "delete"
	InsertAfter SpliceAction = "insert_after"
)

// Splice is one edit of a body. InsertAfter with no Block inserts at the top,
// below any front matter.
type Splice struct {
	Action SpliceAction
	Block  string
	Text   string
}

// UnknownBlockError says that a splice names a block that the body does not have.
type UnknownBlockError struct{ ID string }

func (e *UnknownBlockError) Error() string {
	return fmt.Sprintf("the body has no block %.40q", e.ID)
}

// edit is all that the splices do at one block.
type edit struct {
	replaced bool
	text     string // empty deletes
	inserts  []string
}

// Apply makes all the splices or none. Their ids name blocks of body as given,
// and insertions at one place keep their order. New text takes the body's line
// ending, with a blank line wherever it would run into its neighbour. Every
// error is the fault of the splices, and safe to show.
func Apply(body string, splices []Splice) (string, error) {
	blocks := Blocks(body)
	out := assembly{ending: "\n"}
	if first, _, ok := strings.Cut(body, "\n"); ok && strings.HasSuffix(first, "\r") {
		out.ending = "\r\n"
	}
	edits, err := gather(blocks, splices, out.ending)
	if err != nil {
		return "", err
	}
	top := edits[""].inserts
	if len(blocks) == 0 {
		if len(top) == 0 {
			return body, nil
		}
		content := strings.TrimPrefix(body, byteOrderMark)
		out.insert(top)
		return body[:len(body)-len(content)] + out.text.String() + out.ending + content, nil
	}
	out.text.WriteString(body[:blocks[0].Start])
	if _, _, ok := FrontMatter(body); ok {
		first := edits[blocks[0].ID]
		first.inserts = append(top, first.inserts...)
	} else {
		out.insert(top)
	}
	for i, block := range blocks {
		e := edits[block.ID]
		if !e.replaced {
			e.text = body[block.Start:block.End]
		}
		out.disturbed = out.disturbed || e.replaced
		out.add(e.text)
		out.disturbed = out.disturbed || e.replaced
		out.insert(e.inserts)
		if i+1 < len(blocks) && (e.text != "" || len(e.inserts) > 0) {
			out.gap = body[block.End:blocks[i+1].Start]
		}
	}
	if out.last != "" {
		out.text.WriteString(body[blocks[len(blocks)-1].End:])
	}
	return out.text.String(), nil
}

func gather(blocks []Block, splices []Splice, ending string) (map[string]*edit, error) {
	edits := map[string]*edit{"": {}}
	for _, block := range blocks {
		edits[block.ID] = &edit{}
	}
	for _, splice := range splices {
		if err := splice.check(); err != nil {
			return nil, err
		}
		e, ok := edits[strings.ToLower(strings.TrimSpace(splice.Block))]
		text := withEnding(trimBlankLines(strings.TrimPrefix(splice.Text, byteOrderMark)), ending)
		switch {
		case !ok:
			return nil, &UnknownBlockError{ID: splice.Block}
		case splice.Action == InsertAfter:
			e.inserts = append(e.inserts, text)
		case e.replaced:
			return nil, fmt.Errorf("block %q is replaced or deleted more than once", splice.Block)
		default:
			e.replaced, e.text = true, text
		}
	}
	return edits, nil
}

func (s Splice) check() error {
	blank := isBlank(strings.TrimPrefix(s.Text, byteOrderMark))
	switch {
	case s.Action != Replace && s.Action != Delete && s.Action != InsertAfter:
		return fmt.Errorf("a splice's action is replace, delete or insert_after, not %.40q", s.Action)
	case s.Action != InsertAfter && strings.TrimSpace(s.Block) == "":
		return fmt.Errorf("%s needs the id of a block", s.Action)
	case s.Action == Delete && !blank:
		return fmt.Errorf("%s takes no text; use %s to put text in a block's place", Delete, Replace)
	case s.Action != Delete && blank:
		return fmt.Errorf("%s needs text", s.Action)
	}
	return nil
}

func trimBlankLines(text string) string {
	if isBlank(text) {
		return ""
	}
	first := len(text) - len(strings.TrimLeft(text, blanks))
	return trimBlankLinesAfter(text[strings.LastIndexByte(text[:first], '\n')+1:])
}

// assembly joins blocks, old and new, keeping them apart.
type assembly struct {
	text      strings.Builder
	ending    string
	last      string // the block before
	gap       string // what followed it
	inserted  bool   // the next gap borders an insertion
	disturbed bool   // the next gap borders a replacement or deletion
}

func (a *assembly) insert(texts []string) {
	for _, text := range texts {
		a.inserted = true
		a.add(text)
		a.inserted = true
	}
}

func (a *assembly) add(block string) {
	if block == "" {
		return
	}
	if a.last != "" {
		if a.gap == "" {
			a.gap = a.ending
		}
		a.text.WriteString(a.gap)
		if strings.Count(a.gap, "\n") < 2 && (a.inserted || a.disturbed && runTogether(a.last+a.gap, block)) {
			a.text.WriteString(a.ending)
		}
	}
	a.text.WriteString(block)
	a.last, a.gap, a.inserted, a.disturbed = block, "", false, false
}

func runTogether(before, after string) bool {
	return !slices.Contains(blockStarts(before+after), len(before))
}
