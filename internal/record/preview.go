package record

import (
	"bytes"
	"cmp"
	"slices"

	"countersign/internal/change"
	"countersign/internal/policy"
)

func (p *planner) preview() change.Preview {
	preview := change.Preview{Warnings: slices.Clone(p.warnings)}
	for _, s := range p.steps {
		var before, after *change.Document
		if s.before != nil && (!s.before.Deleted || s.deleted) {
			before = &s.before.Document
		}
		if !s.deleted {
			after = &s.after
		}
		section, warnings := Compare(before, after, s.whole)
		section.Says = s.says
		preview.Sections = append(preview.Sections, section)
		preview.Warnings = append(preview.Warnings, warnings...)
	}
	return preview
}

// Compare shows the step from one version of a record to another. One side may be nil, for no record.
// With whole, text and fields are shown even where they stay the same.
func Compare(before, after *change.Document, whole bool) (section change.Section, warnings []string) {
	section.Title = cmp.Or(before, after).Path
	was, will := *cmp.Or(before, &change.Document{}), *cmp.Or(after, &change.Document{})
	var rows change.Rows
	switch {
	case before == nil:
		rows = notable(after)
	case after != nil:
		rows.Compare("Path", was.Path, will.Path)
		rows.Compare("Kind", was.Kind, will.Kind)
		rows.Compare("Status", string(was.Status), string(will.Status))
		rows.Compare("Visibility", string(was.Visibility), string(will.Visibility))
	}
	// An edit of the text alone does not repeat the fields, but a change of status or visibility shows all.
	showAll := whole && (was.Status != will.Status || was.Visibility != will.Visibility)
	if showAll || !bytes.Equal(was.Fields, will.Fields) {
		fields := change.CompareObjects(was.Fields, will.Fields)
		if will.Kind == invoiceKind {
			var shown []string
			section.Invoice, shown, warnings = readInvoice(will.Fields)
			fields = slices.DeleteFunc(fields, func(row change.Row) bool {
				return slices.Contains(shown, row.Name) && (row.Before == nil || *row.Before == *row.After)
			})
		}
		rows = append(rows, fields...)
	}
	switch {
	case was.Body != will.Body:
		section.Text = &change.TextChange{Before: was.Body, After: will.Body}
	case showAll && will.Body != "":
		rows = append(rows, change.Row{Name: "Text", Before: &was.Body, After: &will.Body})
	}
	section.Rows = rows
	return section, warnings
}

// notable lists where a new record differs from an open draft note.
func notable(d *change.Document) (rows change.Rows) {
	if d.Kind != defaultKind {
		rows.Add("Kind", d.Kind)
	}
	if d.Status != change.Draft {
		rows.Add("Status", string(d.Status))
	}
	if d.Visibility != policy.Open {
		rows.Add("Visibility", string(d.Visibility))
	}
	return rows
}
