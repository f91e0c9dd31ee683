package console

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"unicode/utf8"

	"github.com/labstack/echo/v4"

	"countersign/internal/fault"
	"countersign/views"
)

// parseForm reads what was posted, and refuses text that no browser sends and no query could take.
func (v *visit) parseForm() error {
	request := v.Request()
	err := request.ParseForm()
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge || errors.Is(err, echo.ErrStatusRequestEntityTooLarge) {
		return fault.TooLarge("", "The form is too large, so nothing was saved. Go back and shorten it.")
	}
	if err != nil {
		return fault.New(http.StatusBadRequest, fault.CodeMalformed, "The form or the address could not be read: %v.", err)
	}
	for name, values := range request.URL.Query() {
		if text := strings.Join(values, " "); !utf8.ValidString(text) || strings.ContainsRune(text, 0) {
			return fault.New(http.StatusBadRequest, fault.CodeMalformed, "%q in the address is not text.", name)
		}
	}
	return nil
}

// form returns what was posted. Browsers send every line break as CRLF; here each is LF.
func (v *visit) form() views.Form {
	values := url.Values{}
	for name, sent := range v.Request().PostForm {
		for _, value := range sent {
			values.Add(name, strings.ReplaceAll(value, "\r\n", "\n"))
		}
	}
	return views.Form{Values: values}
}

// invalid shows a form again with what was typed and what err says is wrong, under the fault's status.
// It takes joined faults too. Any other error, and a thing not found, is returned to become an error page.
func (v *visit) invalid(form views.Form, err error, show func(v *visit, status int, form views.Form) error) error {
	first, ok := fault.As(err)
	if !ok || first.Status >= http.StatusInternalServerError || first.Status == http.StatusNotFound && first.Field == "" {
		return err
	}
	form.Errors = append(form.Errors, fieldErrors(err)...)
	return show(v, first.Status, form)
}

func fieldErrors(err error) []views.FieldError {
	var found []views.FieldError
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		for _, each := range joined.Unwrap() {
			found = append(found, fieldErrors(each)...)
		}
	} else if known, ok := fault.As(err); ok {
		found = append(found, views.FieldError{Field: known.Field, Message: sentence(known)})
	}
	return found
}

// fieldNouns words the inputs whose names in the API would not start a sentence.
var fieldNouns = map[string]string{"agent": "The agent's name", "body": "The text", "to": "The path", "when": "The CEL"}

// sentence words a fault for a page: "daily_limit must …" becomes "Daily limit must …".
func sentence(e *fault.Error) string {
	rest, named := strings.CutPrefix(e.Message, e.Field+" ")
	if !named || e.Field == "" {
		return e.Message
	}
	return cmp.Or(fieldNouns[e.Field], strings.ToUpper(e.Field[:1])+strings.ReplaceAll(e.Field[1:], "_", " ")) + " " + rest
}

// once runs act for a form that holds views.Once. If the same form arrives twice, both get the first result.
// The result may be a secret. Act must use the context that it is given, which outlives a dropped request.
func (v *visit) once(act func(context.Context) (string, error)) (string, error) {
	posted := v.Request().PostForm
	if posted.Get(views.OnceField) == "" {
		return act(v.ctx())
	}
	submission := strings.Join([]string{v.cookie(""), v.Request().URL.Path, posted.Encode()}, "\n")
	return v.console.config.Forms.Do(v.ctx(), submission, act)
}
