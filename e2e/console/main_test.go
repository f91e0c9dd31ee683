// Package console tests signing in and the pages that decide how far agents go.
package console

import (
	"net/url"
	"testing"

	"github.com/PuerkitoBio/goquery"

	"countersign/e2e/harness"
	"countersign/e2e/pages"
	"countersign/internal/policy"
)

type (
	J = harness.J
	F = pages.Fields
)

func TestMain(m *testing.M) { harness.Main(m) }

// start serves a new org and signs its owner in. at is the start of its pages' paths.
func start(t *testing.T, agentWrites policy.Switch) (org *harness.Org, owner *pages.Session, at string) {
	t.Helper()
	org = harness.Start(t).NewOrg(t, agentWrites)
	return org, pages.SignIn(t, org.Owner), "/o/" + org.ID
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s is %v, want %v", what, got, want)
	}
}

// hiddenFields is what a form carries unseen, with more.
func hiddenFields(form *goquery.Selection, more F) url.Values {
	values := url.Values{}
	for _, input := range form.Find("input[type=hidden]").EachIter() {
		values.Set(input.AttrOr("name", ""), input.AttrOr("value", ""))
	}
	for name, value := range more {
		values.Set(name, value)
	}
	return values
}
