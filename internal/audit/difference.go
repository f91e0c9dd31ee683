package audit

import (
	"slices"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"countersign/internal/change"
)

// Altered gives a row for each member in which two JSON objects differ.
func Altered(before, after jsontext.Value) []change.Row {
	return slices.DeleteFunc(change.CompareObjects(before, after), func(r change.Row) bool {
		return r.Before != nil && r.After != nil && *r.Before == *r.After
	})
}

// Difference is the before and after that the event's detail holds, if any. A lone value has no name.
func (e *Event) Difference() (rows []change.Row) {
	var detail struct {
		change.Diff[jsontext.Value]
		Target   string `json:"target"` // on the steps of a policy file
		Versions []struct {
			Version int `json:"version"`
		} `json:"versions"`
	}
	_ = json.Unmarshal(e.Detail, &detail) // any other detail has no before and after
	if detail.Target != "" {
		rows = append(rows, change.Row{Name: "for", After: &detail.Target})
	}
	switch before, after := detail.Before, detail.After; {
	case len(detail.Versions) > 0:
		row, version := change.Row{Name: "version"}, detail.Versions[0].Version
		if row.After = new(strconv.Itoa(version)); version > 1 {
			row.Before = new(strconv.Itoa(version - 1))
		}
		return []change.Row{row}
	case before.Kind() == '{' || after.Kind() == '{':
		return slices.DeleteFunc(append(rows, Altered(before, after)...), func(r change.Row) bool { return r.Name == "id" })
	case before != nil || after != nil:
		return append(rows, change.Row{Before: loneValue(before), After: loneValue(after)})
	}
	return rows
}

func loneValue(value jsontext.Value) *string {
	if value == nil || value.Kind() == 'n' || string(value) == `""` {
		return nil
	}
	return new(change.Readable(value))
}
