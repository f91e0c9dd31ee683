package views

import (
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/a-h/templ"

	"countersign/internal/change"
	"countersign/internal/policy"
)

// Number writes a count with its thousands marked, as in 1,000.
func Number(n int) string {
	digits := strconv.Itoa(n)
	for at := len(digits) - 3; at > 0 && digits[at-1] != '-'; at -= 3 {
		digits = digits[:at] + "," + digits[at:]
	}
	return digits
}

// Plural counts a noun that takes an s, as in "1 change" and "2 changes".
func Plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return Number(n) + " " + noun
}

// relative says how far t is from now, or gives its date once that is more than a month.
func relative(t, now time.Time) string {
	const day, clockSkew = 24 * time.Hour, 5 * time.Second
	format, distance := "%s ago", now.Sub(t)
	switch {
	case distance <= -time.Minute:
		format, distance = "in %s", (-distance).Round(time.Minute) // so that a fresh "in 7 days" does not read as 6
	case distance < -clockSkew:
		return "in under a minute"
	}
	switch {
	case distance < time.Minute:
		return "just now"
	case distance < time.Hour:
		return fmt.Sprintf(format, Plural(int(distance/time.Minute), "minute"))
	case distance < day:
		return fmt.Sprintf(format, Plural(int(distance/time.Hour), "hour"))
	case distance <= 31*day:
		return fmt.Sprintf(format, Plural(int(distance/day), "day"))
	default:
		return t.UTC().Format("2 Jan 2006")
	}
}

func opLabel(op change.Op) string { return capitalised(strings.ReplaceAll(string(op), "_", " ")) }

// capitalised is for our own words, which start with a letter of one byte.
func capitalised(words string) string {
	if words == "" {
		return ""
	}
	return strings.ToUpper(words[:1]) + words[1:]
}

// apart sets a component in a sentence, where templ would leave out the spaces around it.
func apart(c templ.Component) templ.Component { return templ.Join(space, c, space) }

var space = templ.Raw(" ")

func initial(name string) string {
	for _, r := range name {
		return string(unicode.ToUpper(r))
	}
	return ""
}

// firstSentence is a code's reason without the part on who can change it.
func firstSentence(because policy.Because, org string) string {
	const placeholder = "\x00" // an org's name may hold a full stop
	reason, _, _ := strings.Cut(because.Sentence(placeholder), ". ")
	return strings.Replace(strings.TrimSuffix(reason, "."), placeholder, org, 1) + "."
}
