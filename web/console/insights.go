package console

import (
	"net/http"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"countersign/internal/access"
	"countersign/internal/agent"
	"countersign/internal/browse"
	"countersign/internal/change"
	"countersign/internal/fault"
	"countersign/internal/id"
	"countersign/internal/policy"
	"countersign/internal/rule"
	"countersign/internal/suggest"
	"countersign/views"
)

const (
	// Each suggestion that is looked at costs a replay.
	maxSuggestions        = 5
	maxOfferedConnections = 50
)

type insightPages struct {
	*Console
	browser *browse.Browser
}

// MountInsights adds Suggestions and "What would happen?".
func (c *Console) MountInsights(browser *browse.Browser) {
	p := insightPages{c, browser}
	c.org.GET("/settings/insights", func(v *visit) error {
		var form views.Form
		form.Tick("current", true)
		return p.show(v, http.StatusOK, form, nil)
	})
	c.org.POST("/settings/insights", p.suppose)
	c.org.POST("/settings/insights/apply", p.apply)
}

func (p insightPages) show(v *visit, status int, form views.Form, supposed *views.Supposed) error {
	chosen, err := queryID[id.Agent](v, "agent")
	if err != nil {
		return err
	}
	page := views.Insights{Agent: chosen, Form: form, Supposed: supposed}
	view, err := v.readAs(func(b *change.Batch, reader *change.Caller) {
		agent.QueueConnections(b, reader, agent.Filter{Agent: chosen, Limit: maxOfferedConnections + 1}, &page.Connections)
	})
	if err != nil {
		return err
	}
	page.Org, page.Administers = view.Org, view.Person.Administers()
	if page.MoreConnections = len(page.Connections) > maxOfferedConnections; page.MoreConnections {
		page.Connections = page.Connections[:maxOfferedConnections]
	}
	if page.Suggestions, err = p.suggestions(v, view); err != nil {
		return err
	}
	return v.page(status, "Insights", views.InsightsPage(&page))
}

// suggestions leaves out those that, under today's policy, would have made no difference.
func (p insightPages) suggestions(v *visit, view *access.View) (shown []views.Suggested, err error) {
	found, err := suggest.Find(v.ctx(), p.config.Reader, view)
	if err != nil {
		return nil, err
	}
	for _, suggestion := range found[:min(len(found), maxSuggestions)] {
		replayed, err := p.replayed(v, suggestion.Change)
		if err != nil {
			return nil, err
		}
		if len(replayed.Shifts) > 0 {
			shown = append(shown, views.Suggested{Suggestion: suggestion, Replayed: replayed})
		}
	}
	return shown, nil
}

func (p insightPages) apply(v *visit) error {
	form := v.form()
	op, err := change.OneOf("op", change.Op(form.Get("op")), []change.Op{change.OpSetRule, change.OpSetAgent})
	if err == nil {
		err = v.submit(change.Change{Op: op, Payload: jsontext.Value(form.Get("payload"))})
	}
	if err != nil {
		return err
	}
	return v.done(v.orgURL("settings", "insights"), "The suggestion is applied. It holds from the next change.")
}

func (p insightPages) suppose(v *visit) error {
	form := v.form()
	supposed, err := p.decide(v, form)
	if err != nil {
		return v.invalid(form, err, func(v *visit, status int, form views.Form) error { return p.show(v, status, form, nil) })
	}
	return p.show(v, http.StatusOK, form, supposed)
}

func (p insightPages) decide(v *visit, form views.Form) (*views.Supposed, error) {
	view, err := v.read(nil)
	if err != nil {
		return nil, err
	}
	connectionID, _ := id.Parse[id.Connection](form.Get("connection_id")) // a malformed id names none
	var connection *agent.Connection
	if err := p.config.Reader.Send(v.ctx(), view, func(b *change.Batch) { agent.QueueConnection(b, view.Org.ID, connectionID, &connection) }); err != nil {
		return nil, err
	}
	if connection == nil || !connection.Active(view.Now) || !view.Person.Role.AtLeast(connection.Agent.ManagedBy(view.Person.ID)) {
		return nil, fault.Invalid("connection_id", "Choose one of the connections in the list.")
	}
	asked, err := p.supposedChange(v, form)
	if err != nil {
		return nil, err
	}
	decided, err := p.config.Gate.Suppose(v.ctx(), view, connectionID, asked)
	if err != nil {
		return nil, err
	}
	supposed := &views.Supposed{Decision: decided.Decision}
	return supposed, p.config.Reader.Send(v.ctx(), view, func(b *change.Batch) { rule.QueueByID(b, view.Org.ID, decided.Rules, &supposed.Matched) })
}

// supposedChange builds the change that the form describes, with a stand-in for text that was left out.
func (p insightPages) supposedChange(v *visit, form views.Form) (change.Change, error) {
	c := change.Change{Op: change.Op(form.Get("op")), Path: form.Trimmed("path"), Kind: form.Trimmed("kind"), To: form.Trimmed("to")}
	if form.Checked("external") {
		c.Origin = change.OriginExternal
	}
	if body := form.Get("body"); body != "" {
		c.Body = &body
	}
	if fields := form.Trimmed("fields"); fields != "" {
		var err error
		if c.Fields, err = change.ParseObject("fields", jsontext.Value(fields)); err != nil {
			return c, err
		}
	}
	switch c.Op {
	case change.OpCall, change.OpAction:
		c.Action, c.Path, c.Payload, c.Fields = c.Path, "", c.Fields, nil
		if c.Payload == nil {
			c.Payload = jsontext.Value("{}")
		}
		return c, nil
	case change.OpCancel:
		c.Reason = "A trial."
	case change.OpSetStatus:
		c.Status = change.Archived
	case change.OpSetVisibility:
		c.Visibility = policy.Restricted
	default:
	}
	present, err := p.browser.Read(v.ctx(), v.credential(), c.Path)
	if err != nil && !fault.Has(err, fault.CodeNotFound) {
		return c, err
	}
	writesText := c.Op == change.OpCreate || c.Op == change.OpUpdate || c.Op == change.OpPost && err != nil
	if writesText && c.Body == nil && c.Fields == nil {
		c.Body = new("Some new text.")
	}
	if err == nil && form.Checked("current") && slices.Contains([]change.Op{change.OpUpdate, change.OpSetStatus, change.OpPost}, c.Op) {
		c.ExpectedSHA = present.Digest
	}
	return c, nil
}
