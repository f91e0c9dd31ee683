package views

import (
	"fmt"
	"strings"
	"unicode/utf16"

	"countersign/internal/change"
	"countersign/internal/textdiff"
	"countersign/internal/wire"
)

// TerminalText is Visible for one line in a terminal: nothing in it can move the cursor, start a line or hide.
func TerminalText(text string) string {
	return terminalLine(strings.ReplaceAll(text, "\t", "<U+0009>"))
}

func terminalLine(text string) string {
	var out strings.Builder
	for _, r := range text {
		if isUnseen(r) || r == '\n' {
			fmt.Fprintf(&out, "<%U>", r)
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

// TerminalJSON is the same compact JSON, with the characters escaped that a terminal would obey or hide.
func TerminalJSON(encoded []byte) string {
	var out strings.Builder
	for _, r := range string(encoded) {
		if !isUnseen(r) {
			out.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&out, `\u%04x`, unit)
		}
	}
	return out.String()
}

// terminalPage starts every line of an agent's text with a margin, so that none can pass for one of ours.
type terminalPage struct{ strings.Builder }

func (t *terminalPage) line(label, text string) {
	if text != "" {
		t.WriteString(label + TerminalText(text) + "\n")
	}
}

func (t *terminalPage) block(margin, text string) {
	for line := range strings.Lines(text) {
		t.WriteString(margin + terminalLine(strings.TrimSuffix(strings.TrimSuffix(line, "\r\n"), "\n")) + "\n")
	}
}

// TerminalRequest shows a Request as plain text, with its whole change.
func TerminalRequest(p *wire.Proposal) string {
	var t terminalPage
	t.line("Agent:      ", p.Agent+", for "+p.Person)
	t.line("Wants to:   ", p.Summary)
	t.line("Because:    ", string(p.Because))
	t.line("State:      ", string(p.State))
	t.line("Decided by: ", p.DecidedBy)
	t.line("Note:       ", p.Note)
	t.line("Obstacle:   ", p.Obstacle)
	if p.ApprovalsNeeded > 1 {
		t.line("Approvals:  ", fmt.Sprintf("%d of %d", p.Approvals, p.ApprovalsNeeded))
	}
	if p.AgentNote != "" {
		t.WriteString("\nIn the agent's own words:\n")
		t.block("  | ", p.AgentNote)
	}
	if p.Preview != nil {
		for _, warning := range p.Preview.Warnings {
			t.line("\nWarning: ", warning)
		}
		for _, section := range p.Preview.Sections {
			t.section(section)
		}
	}
	return t.String()
}

func (t *terminalPage) section(section change.Section) {
	t.line("\n== ", section.Title)
	t.line("   ", section.Says)
	if invoice := section.Invoice; invoice != nil {
		for _, line := range invoice.Lines {
			t.line("  | ", fmt.Sprintf("%s  quantity %s  unit price %s  amount %s", line.Description, line.Quantity, line.UnitPrice, line.Amount))
		}
		t.line("  Total: ", strings.TrimSpace(invoice.Currency+" "+invoice.Total))
	}
	for _, row := range section.Rows {
		t.line("  * ", row.Name+":")
		if sameValue(row) {
			t.value("  | ", row.After)
			continue
		}
		t.value("- | ", row.Before)
		t.value("+ | ", row.After)
	}
	for _, part := range diffOf(section.Text).Sections {
		if part.Foldable {
			t.line("  ", "… "+Plural(len(part.Rows), "unchanged line"))
			continue
		}
		for _, row := range part.Rows {
			t.WriteString(terminalMargins[row.Kind] + terminalLine(row.Text) + "\n")
			t.line(`  \ `, row.Note())
		}
	}
	t.block("  | ", section.Prose)
}

var terminalMargins = map[textdiff.Kind]string{textdiff.Same: "  | ", textdiff.Removed: "- | ", textdiff.Added: "+ | "}

func (t *terminalPage) value(margin string, value *string) {
	if value != nil {
		t.block(margin, *value+"\n")
	}
}
