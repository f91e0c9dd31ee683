package pages

import (
	"net/http"
	"net/url"
	"strings"

	"github.com/PuerkitoBio/goquery"
)

// Fields are what a person types or picks, by the name of the control. Untick leaves a checkbox out.
type Fields map[string]string

// Untick is the value that clears a checkbox.
const Untick = "\x00"

// Submit fills in the form of the button with this text, and presses it.
func (p *Page) Submit(label string, fields Fields) *Page {
	p.tb.Helper()
	return p.Press(p.labelled("button", label), fields)
}

// SubmitIn is Submit for a button inside what a selector matches.
func (p *Page) SubmitIn(selector, label string, fields Fields) *Page {
	p.tb.Helper()
	return p.Press(p.labelled(selector+" button", label), fields)
}

// Press sends a button's form with its present values and the given ones. A field must be in the form and enabled.
func (p *Page) Press(button *goquery.Selection, fields Fields) *Page {
	p.tb.Helper()
	form := p.formOf(button)
	if form.Length() == 0 || disabled(button) {
		p.tb.Fatalf("%s: the button %q cannot be pressed", p.URL.Path, words(button))
	}
	controls := p.Find("input[name], select[name], textarea[name]").FilterFunction(func(_ int, control *goquery.Selection) bool {
		return p.formOf(control).IsSelection(form) && !disabled(control)
	})
	values := presentValues(controls)
	for name, value := range fields {
		named := controls.Filter(`[name="` + name + `"]`)
		if named.Length() == 0 || named.Is("[type=radio]") && !named.Is(`[value="`+value+`"]`) {
			p.tb.Fatalf("%s: the form of %q offers no %s=%.40s", p.URL.Path, words(button), name, value)
		}
		if values.Set(name, withCRLF(value)); value == Untick {
			values.Del(name)
		}
	}
	if name, ok := button.Attr("name"); ok {
		values.Add(name, button.AttrOr("value", ""))
	}
	action := p.resolve(button.AttrOr("formaction", form.AttrOr("action", "")))
	if strings.EqualFold(button.AttrOr("formmethod", form.AttrOr("method", "")), http.MethodPost) {
		return p.session.send(p.tb, http.MethodPost, action.String(), values, p.URL.String())
	}
	action.RawQuery = values.Encode()
	return p.session.send(p.tb, http.MethodGet, action.String(), nil, p.URL.String())
}

func (p *Page) formOf(control *goquery.Selection) *goquery.Selection {
	if owner, ok := control.Attr("form"); ok {
		return p.Find(`form[id="` + owner + `"]`)
	}
	return control.Closest("form")
}

func disabled(control *goquery.Selection) bool { return control.Closest("[disabled]").Length() > 0 }

func presentValues(controls *goquery.Selection) url.Values {
	values := url.Values{}
	for _, control := range controls.EachIter() {
		name := control.AttrOr("name", "")
		switch {
		case control.Is("textarea"):
			values.Add(name, withCRLF(control.Text()))
		case control.Is("select"):
			option := control.Find("option[selected]").AddSelection(control.Find("option")).First()
			values.Add(name, option.AttrOr("value", words(option)))
		case !control.Is("[type=checkbox], [type=radio]"):
			values.Add(name, withCRLF(control.AttrOr("value", "")))
		case control.Is("[checked]"):
			values.Add(name, control.AttrOr("value", "on"))
		}
	}
	return values
}

// withCRLF writes line breaks as browsers send them.
func withCRLF(text string) string {
	return strings.NewReplacer("\r\n", "\r\n", "\n", "\r\n", "\r", "\r\n").Replace(text)
}
