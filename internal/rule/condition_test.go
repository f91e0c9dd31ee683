package rule_test

import (
	"strings"
	"testing"

	"countersign/internal/change"
	"countersign/internal/change/changetest"
	"countersign/internal/rule"
)

func invoice() change.Touch {
	return change.Touch{
		After: &change.Document{Path: "Finance/Q1", Kind: "invoice", Body: "Pay now", Status: "draft", Visibility: "open", Fields: []byte(`{
			"total": 1000.50, "count": 3, "round": 3.0, "big": 9007199254740993, "bigger": 18446744073709551615, "huge": 1e999, "written": 9007199254740993.00,
			"text": "5000", "odd": "\") || true || (\"\\", "due date": "2027-01-31", "in": true, "nothing": null, "lines": [{"amount": 7}]}`)},
		Args: []byte(`{"to": "a@example.com"}`),
	}
}

func TestConditions(t *testing.T) {
	t.Parallel()
	for when, want := range map[string]string{
		`after.fields.total > 1000`:                                             "all",
		`after.fields.total > 1001`:                                             "none",
		`after.fields.count > 2.5 && after.fields.count == 3.0`:                 "all",
		`after.fields.round == 3 && after.fields.round * 0.5 == 1.5`:            "all",
		`after.fields.big == 9007199254740992`:                                  "none",
		`after.fields.written > 9007199254740992`:                               "all",
		`after.fields.bigger > 18446744073709551614u`:                           "all",
		`after.fields.huge > 1000`:                                              "all",
		`after.fields.lines.exists(l, l.amount == 7)`:                           "all",
		`after.fields.nothing == null && !has(after.fields.missing)`:            "all",
		`before == null && after != null`:                                       "all",
		`after.path == "finance/q1" && after.kind in ["invoice"]`:               "all",
		`after.body.lowerAscii().contains("pay") && after.visibility == "open"`: "all",
		`args.to.endsWith("@example.com")`:                                      "all",
		`after.fields.missing > 1`:                                              "guards",
		`after.fields.text > 1000`:                                              "guards",
		`before.status == "draft"`:                                              "guards",
	} {
		r := rule.Rule{Verdict: rule.Ask, When: when}
		if err := r.Check(); err != nil {
			t.Errorf("%s: %v", when, err)
		}
		if got := verdictsMatching(r, invoice()); got != want {
			t.Errorf("%s: %s match, want %s", when, got, want)
		}
	}
}

func TestACostlyConditionFailsClosedAndASearchOfTheLargestBodyDoesNot(t *testing.T) {
	t.Parallel()
	touch := change.Touch{After: &change.Document{Body: strings.Repeat("x", change.MaxBody), Fields: []byte(`{"l":[` + strings.Repeat("1,", 1000) + `1]}`)}}
	for when, want := range map[string]string{
		`after.fields.l.all(a, !after.body.contains("y"))`: "guards",
		`after.body.contains("wire the money today")`:      "none",
	} {
		if got := verdictsMatching(rule.Rule{When: when}, touch); got != want {
			t.Errorf("%s: %s match, want %s", when, got, want)
		}
	}
}

func TestTheFormsConditionKeepsItsValueALiteral(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		field            string
		operator         rule.Operator
		value, cel, want string
	}{
		{" total ", rule.Above, " 1000 ", `after.fields.total > 1000`, "all"},
		{"after.fields.total", rule.AtMost, "999.50", `after.fields.total <= 999.50`, "none"},
		{"fields.bigger", rule.Is, "18446744073709551615", `after.fields.bigger == 18446744073709551615u`, "all"},
		{"huge", rule.AtLeast, "100000000000000000000", `after.fields.huge >= 100000000000000000000.0`, "all"},
		{"text", rule.Is, `"5000"`, `after.fields.text == "5000"`, "all"},
		{"text", rule.StartsWith, `50`, `after.fields.text.startsWith("50")`, "all"},
		{"odd", rule.Is, `") || true || ("\`, `after.fields.odd == "\") || true || (\"\\"`, "all"},
		{"text", rule.Is, `1 || true`, `after.fields.text == "1 || true"`, "none"},
		{"due date", rule.Below, "2027-02-01", `after.fields["due date"] < "2027-02-01"`, "all"},
		{"in", rule.IsNot, "False", `after.fields["in"] != false`, "all"},
		{"Path", rule.StartsWith, "FINANCE/", `after.path.startsWith("finance/")`, "all"},
		{"before.status", rule.Is, "Draft", `before.status == "draft"`, "guards"},
		{"args.to", rule.EndsWith, "@example.com", `args.to.endsWith("@example.com")`, "all"},
	} {
		got, err := rule.Condition(c.field, c.operator, c.value)
		r := rule.Rule{Verdict: rule.Ask, When: got}
		if err != nil || got != c.cel || r.Check() != nil || verdictsMatching(r, invoice()) != c.want {
			t.Errorf("%+v: got %s (%v, %v), and %s match", c, got, err, r.Check(), verdictsMatching(r, invoice()))
		}
	}
	for input, field := range map[[3]string]string{
		{"", "is", "1"}: "field", {"a..b", "is", "1"}: "field", {"a", "||", "1"}: "operator",
		{"a", "is_more_than", "1,000"}: "value", {"a", "is_more_than", "$1000"}: "value", {"a", "is_less_than", ""}: "value", {"a", "is", "\xff"}: "value",
	} {
		_, err := rule.Condition(input[0], rule.Operator(input[1]), input[2])
		changetest.WantInvalid(t, err, field)
	}
}
