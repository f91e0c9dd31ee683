package upstream

import (
	"slices"

	"github.com/jackc/pgx/v5"

	"countersign/internal/change"
	"countersign/internal/fault"
	"countersign/internal/id"
)

// Choice gives one tool its class.
type Choice struct {
	Name   string `json:"name"`
	Class  Class  `json:"class" doc:"read, routine, final, destructive or hidden."`
	Digest string `json:"digest" doc:"Of the definition that you read."`
}

// Confirmation is the payload of confirm_tools. A tool that it leaves out stays as it is.
type Confirmation struct {
	Upstream id.Upstream `json:"upstream_id"`
	Tools    []Choice    `json:"tools"`
}

func confirmTarget(org id.Org, c *change.Change) (change.Job, error) {
	confirmation, err := change.PayloadOf[Confirmation](c)
	if err != nil {
		return nil, err
	}
	if len(confirmation.Tools) > MaxTools {
		return nil, fault.Invalid("tools", "tools may be at most %d.", MaxTools)
	}
	for i := range confirmation.Tools {
		choice := &confirmation.Tools[i]
		if choice.Class, err = change.OneOf("class", choice.Class, Classes); err != nil {
			return nil, err
		}
		if slices.ContainsFunc(confirmation.Tools[:i], func(other Choice) bool { return other.Name == choice.Name }) {
			return nil, fault.Invalid("tools", "tools name %.100q twice.", choice.Name)
		}
	}
	var tools []Tool
	return &job{
		org: org, id: confirmation.Upstream,
		read: func(b *pgx.Batch) { QueueTools(b, org, confirmation.Upstream, &tools) },
		plan: func(*Upstream) change.Plan { return planConfirmation(org, tools, confirmation.Tools) },
	}, nil
}

func planConfirmation(org id.Org, tools []Tool, chosen []Choice) change.Plan {
	var changed []Tool
	classes := change.Diff[map[string]Class]{Before: map[string]Class{}, After: map[string]Class{}}
	for _, choice := range chosen {
		i := slices.IndexFunc(tools, func(t Tool) bool { return t.Name == choice.Name })
		if i < 0 || tools[i].Digest() != choice.Digest {
			return change.Plan{Invalid: fault.Conflict(CodeChanged,
				"The tool %.100s is no longer as you read it, so nothing was confirmed. Read it again.", choice.Name)}
		}
		if tool := tools[i]; tool.Waits() || tool.Class != choice.Class {
			classes.Before[tool.Name], classes.After[tool.Name] = tool.Class, choice.Class
			changed = append(changed, tool)
		}
	}
	return change.Plan{Action: ActionConfirmed, Unchanged: len(changed) == 0, Write: func(b *pgx.Batch, _ *change.Stamp) []change.Event {
		// The upstream's row first, as in a check, so that the two cannot deadlock over its tools.
		b.Queue(`SELECT FROM upstreams WHERE id = $1 FOR NO KEY UPDATE`, changed[0].Upstream)
		for _, tool := range changed {
			b.Queue(`UPDATE upstream_tools SET class = $3, confirmed = $4 WHERE org_id = $1 AND name = $2`,
				org, tool.Name, classes.After[tool.Name], tool.offered)
		}
		return change.Detail(classes)
	}}
}
