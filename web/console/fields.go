package console

import (
	"errors"
	"net/http"
	"regexp"
	"strconv"
	"strings"

	"countersign/internal/change"
	"countersign/internal/fault"
	"countersign/views"
)

// opened is the handler for a page whose form has not been sent yet.
func opened(show func(v *visit, status int, form views.Form) error) handler {
	return func(v *visit) error { return show(v, http.StatusOK, views.Form{}) }
}

// fillForm gives a stored value to each field that was not sent.
func fillForm(form *views.Form, stored map[string]string) {
	for name, value := range stored {
		if !form.Values.Has(name) {
			form.Set(name, value)
		}
	}
}

var wholeNumber = regexp.MustCompile(`^(\d+|\d{1,3}(,\d{3})+)$`)

// limitField reads a limit, if the form has that field. Empty is none.
func limitField(form views.Form, name string) (change.Nullable[int], error) {
	text := form.Trimmed(name)
	if text == "" || strings.EqualFold(text, "none") {
		return change.Nullable[int]{Sent: form.Values.Has(name)}, nil
	}
	limit, err := strconv.Atoi(strings.ReplaceAll(text, ",", ""))
	if !wholeNumber.MatchString(text) || err != nil && !errors.Is(err, strconv.ErrRange) {
		return change.Nullable[int]{}, fault.Invalid(name, "%s must be a whole number, such as 25.", name)
	}
	return change.Send(&limit), change.CheckLimit(name, &limit)
}

func limitValue(limit change.Limit) string {
	if limit == nil {
		return ""
	}
	return strconv.Itoa(*limit)
}
