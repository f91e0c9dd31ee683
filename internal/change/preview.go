package change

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

// YesNo is a flag in words.
func YesNo(flag bool) string {
	if flag {
		return "Yes"
	}
	return "No"
}
