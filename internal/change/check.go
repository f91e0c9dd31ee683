package change

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"countersign/internal/fault"
)

// The limits on input, in bytes unless they say otherwise.
const (
	MaxRequest   = 4 << 20
	MaxBody      = 1 << 20
	MaxPath      = 512
	MaxNote      = 4000
	MaxName      = 100 // characters
	MaxJSONDepth = 64
)

// CheckText refuses text that is too long or that the database could not keep byte for byte.
func CheckText(field, text string, limit int) error {
	switch {
	case len(text) > limit:
		return fault.TooLarge(field, "%s is %d bytes long; the limit is %d.", field, len(text), limit)
	case !utf8.ValidString(text):
		return fault.Invalid(field, "%s is not valid UTF-8.", field)
	case strings.IndexByte(text, 0) >= 0:
		return fault.Invalid(field, "%s contains a NUL character.", field)
	}
	return nil
}

// ParseName cleans a one-line name that a person or an agent typed.
func ParseName(field, name string) (string, error) {
	name = norm.NFC.String(strings.TrimSpace(name))
	switch {
	case Fold(name) == "":
		return "", fault.Invalid(field, "%s is required.", field)
	case utf8.RuneCountInString(name) > MaxName:
		return "", fault.Invalid(field, "%s is longer than %d characters.", field, MaxName)
	case !utf8.ValidString(name) || strings.ContainsFunc(name, isControl):
		return "", fault.Invalid(field, "%s contains a control or invisible character.", field)
	}
	return name, nil
}

// OneOf returns the allowed value that the input spells, whatever its case and outer spaces.
func OneOf[T ~string](field string, value T, allowed []T) (T, error) {
	if clean := T(strings.ToLower(strings.TrimSpace(string(value)))); slices.Contains(allowed, clean) {
		return clean, nil
	}
	names := make([]string, len(allowed))
	for i, name := range allowed {
		names[i] = string(name)
	}
	return "", fault.Invalid(field, "%s must be one of: %s.", field, strings.Join(names, ", "))
}

// Settle applies OneOf in place to an input that may be left out.
func Settle[T ~string](field string, value *T, allowed []T) (err error) {
	if value != nil && *value != "" {
		*value, err = OneOf(field, *value, allowed)
	}
	return err
}

// isControl reports characters that steer or hide text. Joiners belong to real words and emoji.
func isControl(r rune) bool {
	if r < utf8.RuneSelf {
		return r < ' ' || r == 0x7f
	}
	return unicode.In(r, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp) && !unicode.Is(unicode.Join_Control, r)
}
