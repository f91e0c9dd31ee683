package dispatch

import (
	"bytes"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"countersign/internal/change"
	"countersign/internal/upstream"
)

func (j *job) preview() change.Preview {
	tool, name := &j.callable.Tool, j.callable.Upstream.Name
	preview := change.Preview{Sections: []change.Section{{
		Title: j.name, Rows: argumentRows(j.args),
		Says: "On approval, Countersign makes exactly this call to the upstream " + name + ", once. There is no Undo.",
	}}}
	if len(preview.Sections[0].Rows) == 0 {
		preview.Sections[0].Says += " It has no arguments."
	}
	switch {
	case tool.Waits():
		preview.Warnings = []string{"This tool is new or has changed, and nobody has confirmed it. Every call of it waits until an owner or admin does, in Settings under Upstreams."}
	case tool.Class == upstream.Destructive:
		preview.Warnings = []string{"This tool is classed as destructive: it can delete or overwrite things in " + name + "."}
	}
	return preview
}

// argumentRows has a row for each argument. One with lines of text deep inside is taken apart, so that they show as text.
func argumentRows(args jsontext.Value) (rows change.Rows) {
	// These keep the rows' names from multiplying the size of the call.
	const longestName, mostRows = 200, 1000
	var add func(name string, value jsontext.Value)
	add = func(name string, value jsontext.Value) {
		var parts []change.Member
		if len(name) <= longestName && bytes.Contains(value, []byte(`\n`)) {
			parts = partsOf(value)
		}
		if len(parts) == 0 || len(rows)+len(parts) > mostRows {
			rows.Add(name, change.Readable(value))
			return
		}
		for _, part := range parts {
			add(name+part.Name, part.Value)
		}
	}
	for _, member := range change.Members(args) {
		add(member.Name, member.Value)
	}
	return rows
}

// partsOf lists what an object or a list holds, each under the subscript that leads to it.
func partsOf(value jsontext.Value) []change.Member {
	parts := change.Members(value)
	for i := range parts {
		parts[i].Name = fmt.Sprintf("[%q]", parts[i].Name)
	}
	var items []jsontext.Value
	if value.Kind() == '[' && json.Unmarshal(value, &items) == nil {
		for i, item := range items {
			parts = append(parts, change.Member{Name: fmt.Sprintf("[%d]", i), Value: item})
		}
	}
	return parts
}
