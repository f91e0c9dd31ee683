package views

import (
	"countersign/internal/change"
	"countersign/internal/gate"
	"countersign/internal/policy"
	"countersign/internal/proposal"
	"countersign/internal/review"
	"countersign/internal/rule"
)

// RequestView is the page of one Request.
type RequestView struct {
	ReviewLinks
	Reader  *change.Caller
	Request *gate.Request
	Place   review.Place
	Diff    DiffView
	Rule    *rule.Rule // what "allow changes like this" would add
	Form    Form
}

func (v RequestView) url(segments ...string) string {
	return v.To(append([]string{v.Request.ID.String()}, segments...)...)
}

func (v RequestView) layoutURL(layout string) string {
	v.ReviewLinks = v.With("diff", layout)
	if v.Diff.Expanded {
		v.ReviewLinks = v.With("expand", "1")
	}
	return v.url()
}

func (v RequestView) approvable() bool {
	return v.Request.Obstacle == "" && review.Awaits(v.Request, v.Reader.Person.ID)
}

// comparesTexts reports whether the change has a diff with two sides.
func (v RequestView) comparesTexts() bool {
	if v.Request.Preview != nil {
		for _, section := range v.Request.Preview.Sections {
			if text := section.Text; text != nil && text.Before != "" && text.After != "" {
				return true
			}
		}
	}
	return false
}

// recordURL leads to the record that the Request is about, if there is one yet.
func (v RequestView) recordURL() string {
	r := v.Request
	if r.State == proposal.Approved && len(r.Records) == 1 {
		return OrgURL(v.Org, "record", r.Records[0].String())
	}
	if r.Plan != nil {
		for _, touch := range r.Plan.Touches {
			if touch.Before != nil && touch.Path == change.KeyOf(r.Target) {
				return OrgURL(v.Org, "record", touch.Record.String())
			}
		}
	}
	return ""
}

func (v RequestView) final() bool {
	return v.Request.Plan != nil && v.Request.Plan.Effects().Has(policy.EffectFinal)
}

// reason leaves out the advice that only the agent can follow.
func (v RequestView) reason(because policy.Because) string {
	if because == policy.BecauseStaleEdit || because == policy.BecauseTakenAddress {
		return firstSentence(because, v.Reader.Org.Name)
	}
	return because.Sentence(v.Reader.Org.Name)
}
