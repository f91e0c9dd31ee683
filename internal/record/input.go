package record

import (
	"cmp"
	"slices"
	"strings"

	"countersign/internal/change"
	"countersign/internal/fault"
	"countersign/internal/id"
	"countersign/internal/policy"
)

const (
	defaultKind = "note"
	maxSplices  = 1000
)

// spec is what one op takes, needs and does.
type spec struct {
	takes []string
	needs []string // of which each must be sent
	plan  func(p *planner)
}

var specs = map[change.Op]spec{
	change.OpCreate:        {[]string{"path", "kind", "body", "fields", "status", "visibility"}, nil, (*planner).create},
	change.OpUpdate:        {[]string{"path", "body", "fields", "expected_sha", "kind", "status", "visibility"}, nil, (*planner).update},
	change.OpSplice:        {[]string{"path", "splices", "expected_sha"}, []string{"splices"}, (*planner).splice},
	change.OpMove:          {[]string{"path", "to", "expected_sha"}, []string{"to"}, (*planner).move},
	change.OpSetStatus:     {[]string{"path", "status", "expected_sha"}, []string{"status"}, (*planner).setStatus},
	change.OpSetVisibility: {[]string{"path", "visibility", "expected_sha"}, []string{"visibility"}, (*planner).setVisibility},
	change.OpSetKind:       {[]string{"path", "kind", "expected_sha"}, []string{"kind"}, (*planner).setKind},
	change.OpDelete:        {[]string{"path", "expected_sha"}, nil, (*planner).delete},
	change.OpPurge:         {[]string{"path", "expected_sha", "record_id"}, nil, (*planner).purge},
	change.OpMerge:         {[]string{"path", "to", "body", "fields", "expected_sha"}, []string{"to"}, (*planner).merge},
	change.OpPost:          {[]string{"path", "expected_sha", "kind", "body", "fields", "visibility"}, nil, (*planner).post},
	change.OpCancel:        {[]string{"path", "reason", "to", "expected_sha"}, []string{"reason"}, (*planner).cancel},
	change.OpApproveDraft:  {[]string{"path", "expected_sha"}, []string{"expected_sha"}, (*planner).approveDraft},
	change.OpVerify:        {[]string{"path", "expected_sha", "record_id"}, []string{"expected_sha"}, (*planner).verify},
}

// Targets is the table of every op on records.
func Targets() change.Targets {
	targets := change.Targets{change.OpUndo: undoTarget}
	for op := range specs {
		targets[op] = target
	}
	return targets
}

func target(org id.Org, c *change.Change) (change.Job, error) {
	spec := specs[c.Op]
	if c.Fields.Kind() == 'n' {
		c.Fields = nil
	}
	if err := cmp.Or(c.Takes(spec.takes...), cleanInput(c), checkNeeds(c, spec.needs), checkOp(c)); err != nil {
		return nil, err
	}
	return newJob(org, c, spec.plan), nil
}

func cleanInput(c *change.Change) (err error) {
	if c.Path, err = change.ParsePath("path", c.Path); err != nil {
		return err
	}
	if c.Op == change.OpCancel && c.To == "" {
		c.To = c.Path + "-credit-note"
	}
	if c.To != "" {
		if c.To, err = change.ParsePath("to", c.To); err != nil {
			return err
		}
	}
	if c.Fields != nil {
		if c.Fields, err = change.ParseObject("fields", c.Fields); err != nil {
			return err
		}
	}
	if strings.TrimSpace(c.Kind) == "" {
		c.Kind = ""
	} else if c.Kind, err = change.ParseName("kind", c.Kind); err != nil {
		return err
	}
	c.Kind = change.Fold(c.Kind)
	c.ExpectedSHA = strings.ToLower(strings.TrimSpace(c.ExpectedSHA))
	c.Reason = strings.TrimSpace(c.Reason)
	return cmp.Or(
		change.CheckText("body", *cmp.Or(c.Body, new("")), change.MaxBody),
		change.CheckText("expected_sha", c.ExpectedSHA, change.MaxName),
		change.CheckText("reason", c.Reason, change.MaxNote),
		change.Settle("status", &c.Status, []change.Status{change.Draft, change.Accepted, change.Superseded, change.Archived}),
		change.Settle("visibility", &c.Visibility, policy.Visibilities),
		cleanSplices(c.Splices),
	)
}

func checkNeeds(c *change.Change, needs []string) error {
	for _, field := range needs {
		if !slices.Contains(c.Sent(), field) {
			return fault.Invalid(field, "%s is required with op %s.", field, c.Op)
		}
	}
	return nil
}

func hasContent(c *change.Change) bool { return c.Body != nil || c.Fields != nil }

// checkOp holds the rules that tie one input to another, and fills in defaults so that equal changes are stored alike.
func checkOp(c *change.Change) error {
	posts := c.Op == change.OpPost
	switch {
	case c.Op == change.OpUpdate && !hasContent(c):
		return fault.Invalid("body", "body or fields is required with op update.")
	case c.Op == change.OpCreate && c.Status != "" && c.Status != change.Draft:
		return fault.Invalid("status", "status of a new record is draft. Change it afterwards with op set_status.")
	case posts && hasContent(c) && c.ExpectedSHA != "":
		return fault.Invalid("expected_sha", "expected_sha posts a draft as it stands, so it does not go with body or fields. Update the draft first.")
	case posts && !hasContent(c) && c.ExpectedSHA == "":
		return fault.Invalid("expected_sha", "expected_sha is required to post a draft. To create and post in one change, send body or fields.")
	case posts && !hasContent(c):
		return c.Takes("path", "expected_sha")
	case c.To != "" && c.Op != change.OpMove && change.KeyOf(c.To) == change.KeyOf(c.Path):
		return fault.Invalid("to", "to must name another path.")
	case c.Op == change.OpCreate, posts:
		c.Kind, c.Status, c.Body = cmp.Or(c.Kind, defaultKind), "", cmp.Or(c.Body, new(""))
	}
	return nil
}
