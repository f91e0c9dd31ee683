// Package views renders the console's pages from typed inputs. It does no I/O.
//
// A page's template renders only what goes inside the layout, usually starting with Heading.
// Layout is by class: stack (tight, loose), row (spread), columns, narrow, card, and facts on a dl.
// Text takes muted, small, mono, nowrap, prewrap and sr-only, and a list unmarked. A button or link takes
// button, with primary, danger, quiet, small or wide. Text that an agent or an outside party wrote goes through Visible.
package views

import (
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"time"

	"countersign/internal/id"
)

// Tone is the colour of a badge or a notice. Words always say the same as the colour.
type Tone string

// The tones.
const (
	Neutral Tone = "neutral"
	Accent  Tone = "accent"
	Good    Tone = "good"
	Warn    Tone = "warn"
	Bad     Tone = "bad"
)

// Link is one entry of a set of tabs or of a nav.
type Link struct {
	Label   string
	URL     string
	Count   string // shown beside the label unless empty
	Current bool
}

// OrgURL is the path of an org's page. Each segment is escaped.
func OrgURL(org id.Org, segments ...string) string {
	var path strings.Builder
	path.WriteString("/o/" + org.String())
	for _, segment := range segments {
		path.WriteString("/" + url.PathEscape(segment))
	}
	return path.String()
}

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
