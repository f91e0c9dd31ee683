package views

import (
	"time"

	"github.com/a-h/templ"

	"countersign/internal/policy"
)

// These are in every row of every list. They are plain Go because a template takes several times as long over each.

// Badge is a short state.
func Badge(tone Tone, text string) templ.Component {
	return templ.Raw(`<span class="badge ` + templ.EscapeString(string(tone)) + `">` + templ.EscapeString(text) + `</span>`)
}

// OutcomeBadge says how a change ended.
func OutcomeBadge(outcome policy.Outcome) templ.Component {
	switch outcome {
	case policy.Applied:
		return Badge(Good, "Applied")
	case policy.Proposed:
		return Badge(Warn, "Proposed")
	default:
		return Badge(Bad, "Refused")
	}
}

// Time says how long ago or how soon, with the exact time on hover.
func Time(t time.Time) templ.Component {
	t = t.UTC()
	return templ.Raw(`<time class="nowrap" datetime="` + t.Format(time.RFC3339) + `" title="` + t.Format("2 Jan 2006, 15:04:05 MST") + `">` +
		relative(t, time.Now()) + `</time>`)
}
