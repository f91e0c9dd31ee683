package wire

import (
	"encoding/csv"
	"io"
	"regexp"
	"time"

	"countersign/internal/audit"
	"countersign/internal/change"
)

// EventFormat is a form in which events are exported. It is also the file's extension.
type EventFormat string

// The formats.
const (
	JSONLines EventFormat = "jsonl"
	CSV       EventFormat = "csv"
)

// ParseEventFormat reads a format's name. None is JSON Lines.
func ParseEventFormat(name string) (EventFormat, error) {
	if name == "" {
		return JSONLines, nil
	}
	return change.OneOf("format", EventFormat(name), []EventFormat{JSONLines, CSV})
}

// ContentType is the format's media type.
func (f EventFormat) ContentType() string {
	if f == CSV {
		return "text/csv; charset=utf-8"
	}
	return "application/jsonl"
}

// Write streams the events that each hands over.
func (f EventFormat) Write(w io.Writer, each func(use func(*audit.Entry) error) error) error {
	if f == CSV {
		return writeEventsCSV(w, each)
	}
	return each(func(e *audit.Entry) error {
		_, err := w.Write(append(change.Encode(EventOf(e)), '\n'))
		return err
	})
}

// formulaStart finds where a spreadsheet would start a formula: at the start of a cell,
// or after a character that it may be set to split cells on.
var formulaStart = regexp.MustCompile(`(^|[;\t\r\n])([\pZ\s"]*[=+\-@＝＋－＠])`)

func writeEventsCSV(w io.Writer, each func(use func(*audit.Entry) error) error) error {
	// Without the byte order mark, Excel does not read the file as UTF-8.
	const heading = "\ufeffid,at,action,person,agent,op,target,outcome,because,proposal_id,account_id,agent_id,connection_id,session,detail\n"
	if _, err := io.WriteString(w, heading); err != nil {
		return err
	}
	out := csv.NewWriter(w)
	err := each(func(e *audit.Entry) error {
		text := func(cell string) string { return formulaStart.ReplaceAllString(cell, "$1'$2") }
		return out.Write([]string{
			e.ID.String(), e.At.UTC().Format(time.RFC3339Nano), string(e.Action), text(e.PersonName), text(e.AgentName), string(e.Op),
			text(e.Target), string(e.Outcome), string(e.Because), e.Proposal.String(), e.Account.String(), e.Agent.String(),
			e.Connection.String(), text(e.Session), text(string(e.Detail)),
		})
	})
	if err != nil {
		return err
	}
	out.Flush()
	return out.Error()
}
