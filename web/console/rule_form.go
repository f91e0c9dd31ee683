package console

import (
	"errors"
	"net/url"
	"strconv"
	"strings"
	"time"

	"countersign/internal/change"
	"countersign/internal/fault"
	"countersign/internal/rule"
	"countersign/views"
)

// ruleEndLayout is that of a datetime-local input, which leaves the seconds out when they are zero.
const ruleEndLayout = "2006-01-02T15:04:05"

func formOfRule(r *rule.Rule) views.Form {
	form := views.Form{Values: url.Values{
		"verdict": {string(rule.Verdicts.Read(r.Verdict))}, "agent_id": {r.Agent.String()}, "op": {string(r.Op)}, "effect": {r.Effect},
		"kind": {r.Kind}, "path": {r.Path}, "tool": {r.Tool}, "when": {r.When}, "approvers": {strconv.Itoa(r.Approvers)},
	}}
	form.Tick("other_person", r.OtherPerson)
	if r.EndsAt != nil {
		form.Set("ends_at", strings.TrimSuffix(r.EndsAt.Format(ruleEndLayout), ":00"))
	}
	return form
}

// ruleOfForm reads the form. The gate checks the rule that results.
func ruleOfForm(form views.Form) (rule.Rule, error) {
	r := rule.Rule{
		Verdict: rule.Verdict(form.Get("verdict")), Op: change.Op(form.Get("op")), Effect: form.Get("effect"),
		Kind: form.Trimmed("kind"), Path: form.Trimmed("path"), Tool: form.Trimmed("tool"),
	}
	var agentErr, conditionErr, endErr, approversErr error
	if r.Agent.UnmarshalText([]byte(form.Get("agent_id"))) != nil {
		agentErr = fault.NotFound("agent").On("agent_id")
	}
	r.When, conditionErr = conditionOfForm(form)
	r.EndsAt, endErr = ruleEndOfForm(form.Trimmed("ends_at"))
	if r.Verdict == rule.Ask { // the page hides these two for the other verdicts
		r.OtherPerson = form.Checked("other_person")
		if typed := form.Trimmed("approvers"); typed != "" {
			if r.Approvers, approversErr = strconv.Atoi(typed); approversErr != nil {
				approversErr = fault.Invalid("approvers", "approvers must be from 1 to %d.", rule.MaxApprovers)
			}
		}
	}
	return r, errors.Join(approversErr, agentErr, conditionErr, endErr)
}

// conditionOfForm joins the comparison and the CEL, so that neither is lost when both are filled in.
func conditionOfForm(form views.Form) (string, error) {
	written := form.Trimmed("when")
	if form.Trimmed("field") == "" && form.Trimmed("value") == "" {
		return written, nil
	}
	if form.Trimmed("value") == "" {
		return "", fault.Invalid("value", `value is required with a field. For empty text, type "".`)
	}
	built, err := rule.Condition(form.Get("field"), rule.Operator(form.Get("operator")), form.Get("value"))
	if written == "" {
		return built, err
	}
	return "(" + written + ") && " + built, err
}

func ruleEndOfForm(typed string) (*time.Time, error) {
	if typed == "" {
		return nil, nil
	}
	if strings.Count(typed, ":") == 1 {
		typed += ":00"
	}
	end, err := time.Parse(ruleEndLayout, typed)
	if err != nil {
		return nil, fault.Invalid("ends_at", "ends_at must be a date and a time, such as 2027-01-31T09:00.")
	}
	return &end, nil
}
