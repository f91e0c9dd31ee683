package change

import (
	"bytes"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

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
