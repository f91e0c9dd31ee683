// Package views renders the console's pages from typed inputs. It does no I/O.
//
// A page's template renders only what goes inside the layout, usually starting with Heading.
// Layout is by class: stack (tight, loose), row (spread), columns, narrow, card, and facts on a dl.
// Text takes muted, small, mono, nowrap, prewrap and sr-only, and a list unmarked. A button or link takes
// button, with primary, danger, quiet, small or wide. Text that an agent or an outside party wrote goes through Visible.
package views

import (
	"net/url"
	"strings"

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
	path.Grow(128)
	path.WriteString("/o/")
	path.WriteString(org.String())
	for _, segment := range segments {
		path.WriteByte('/')
		path.WriteString(url.PathEscape(segment))
	}
	return path.String()
}
