package change

import (
	"bytes"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Preview shows a whole change to a person. The Review page renders any target's.
type Preview struct {
	Warnings []string  `json:"warnings,omitempty"`
	Sections []Section `json:"sections"`
}

// Section is one touched thing. Its parts are shown in this order.
type Section struct {
	Title   string      `json:"title"`
	Says    string      `json:"says,omitempty" doc:"What happens, in Countersign's own words."`
	Invoice *Invoice    `json:"invoice,omitzero"`
	Rows    []Row       `json:"rows,omitempty"`
	Text    *TextChange `json:"text,omitzero"`
	Prose   string      `json:"prose,omitempty" doc:"Markdown to read as it is, such as a plan."`
}

// TextChange is shown as a line diff.
type TextChange struct {
	Before string `json:"before"`
	After  string `json:"after"`
}

// Row is one named value. A nil side means that there is no such value on that side.
type Row struct {
	Name   string  `json:"name"`
	Before *string `json:"before,omitzero"`
	After  *string `json:"after,omitzero"`
}

// Invoice is a record's fields shown as lines and a total.
type Invoice struct {
	Currency string        `json:"currency,omitempty"`
	Lines    []InvoiceLine `json:"lines"`
	Total    string        `json:"total"`
}

// InvoiceLine is one line of an Invoice.
type InvoiceLine struct {
	Description string `json:"description"`
	Quantity    string `json:"quantity"`
	UnitPrice   string `json:"unit_price"`
	Amount      string `json:"amount"`
}

// Rows collects the values that a change alters.
type Rows []Row

// Compare adds a row if the value changes.
func (r *Rows) Compare(name, before, after string) {
	if before != after {
		*r = append(*r, Row{Name: name, Before: &before, After: &after})
	}
}

// Add adds a value that is new.
func (r *Rows) Add(name, value string) { *r = append(*r, Row{Name: name, After: &value}) }

// OneSection is the preview of a change to one thing.
func OneSection(section Section) func() Preview {
	return func() Preview { return Preview{Sections: []Section{section}} }
}

// Member is one name and value of a JSON object.
type Member struct {
	Name  string
	Value jsontext.Value
}

// Members lists a valid JSON object's members in order, and nothing for any other value.
func Members(object jsontext.Value) []Member {
	var members []Member
	decoder := jsontext.NewDecoder(bytes.NewBuffer(object))
	if token, err := decoder.ReadToken(); err != nil || token.Kind() != '{' {
		return nil
	}
	for decoder.PeekKind() == '"' {
		token, _ := decoder.ReadToken()
		name := token.String()
		value, err := decoder.ReadValue()
		if err != nil {
			break
		}
		members = append(members, Member{name, value.Clone()})
	}
	return members
}

// CompareObjects gives a row for each member of two JSON objects, changed or not.
func CompareObjects(before, after jsontext.Value) Rows {
	var rows Rows
	index := map[string]int{}
	for _, member := range Members(before) {
		index[member.Name] = len(rows)
		rows = append(rows, Row{Name: member.Name, Before: new(Readable(member.Value))})
	}
	for _, member := range Members(after) {
		if i, ok := index[member.Name]; ok {
			rows[i].After = new(Readable(member.Value))
		} else {
			rows.Add(member.Name, Readable(member.Value))
		}
	}
	return rows
}

// Readable shows a JSON string as its text, and anything else as indented JSON.
// A string that could be taken for another JSON value keeps its quotes.
func Readable(value jsontext.Value) string {
	var text string
	if value.Kind() == '"' && json.Unmarshal(value, &text) == nil && text != "" && !jsontext.Value(text).IsValid() {
		return text
	}
	indented := value.Clone()
	// Indenting multiplies the size of deeply nested input, so large and deep values stay on one line.
	if len(value) > 64<<10 || indented.Indent(jsontext.WithIndent("  ")) != nil || len(indented) > 8*len(value) {
		return string(value)
	}
	return string(indented)
}

// YesNo is a flag in words.
func YesNo(flag bool) string {
	if flag {
		return "Yes"
	}
	return "No"
}
