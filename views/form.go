package views

import (
	"net/url"
	"slices"
	"strings"
)

// OnceField is the hidden input by which a form that is sent twice acts once.
const OnceField = "once"

// Form is what a form shows: its values, as stored or as last typed, and what is wrong with them.
// The zero Form is empty.
type Form struct {
	ID     string // sets element ids apart when two forms on a page share field names
	Values url.Values
	Errors []FieldError
}

// FieldError is one thing that is wrong. Field is empty if it concerns the whole form.
type FieldError struct {
	Field   string
	Message string
}

// Field describes one input.
type Field struct {
	Name         string
	Label        string
	Hint         string
	Type         string // of a TextField; text unless set
	Placeholder  string
	Autocomplete string // off unless set
	Rows         int    // of a TextArea
	Required     bool
	Disabled     bool
	Autofocus    bool
	Mono         bool
	Numeric      bool // a short field that brings up digits on a phone
}

// Option is one choice of a Select, of RadioCards or of Checkboxes.
type Option struct {
	Value    string
	Label    string
	Sentence string
	// Unavailable disables the option, and is the reason shown with it.
	Unavailable string
}

// Get returns a field's value exactly as typed.
func (f Form) Get(name string) string { return f.Values.Get(name) }

// Trimmed returns a field's value without outer spaces.
func (f Form) Trimmed(name string) string { return strings.TrimSpace(f.Get(name)) }

// Checked reports whether a Checkbox is ticked.
func (f Form) Checked(name string) bool { return f.has(name, "on") }

// Set gives a field its value.
func (f *Form) Set(name, value string) {
	if f.Values == nil {
		f.Values = url.Values{}
	}
	f.Values.Set(name, value)
}

// Tick sets a Checkbox.
func (f *Form) Tick(name string, checked bool) {
	if checked {
		f.Set(name, "on")
	} else {
		f.Values.Del(name)
	}
}

func (f Form) has(name, value string) bool { return slices.Contains(f.Values[name], value) }

func (f Form) elementID(name string) string {
	if f.ID == "" {
		return "field-" + name
	}
	return f.ID + "-" + name
}

func (f Form) errorOn(name string) string {
	for _, e := range f.Errors {
		if e.Field == name {
			return e.Message
		}
	}
	return ""
}

func (f Form) describedBy(field Field) string {
	var ids []string
	if field.Hint != "" {
		ids = append(ids, f.elementID(field.Name)+"-hint")
	}
	if f.errorOn(field.Name) != "" {
		ids = append(ids, f.elementID(field.Name)+"-error")
	}
	return strings.Join(ids, " ")
}
