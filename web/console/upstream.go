package console

import (
	"net/http"
	"slices"

	"countersign/internal/agent"
	"countersign/internal/change"
	"countersign/internal/fault"
	"countersign/internal/id"
	"countersign/internal/upstream"
	"countersign/views"
)

const upstreamAgentsShown = 100

func (p upstreamPages) show(v *visit, status int, form views.Form) error {
	view, details, err := p.gateway.Read(v.ctx(), v.credential(), upstreamOf(v))
	if err != nil {
		return err
	}
	d := views.UpstreamDetails{Listed: details.Listed, Catalogue: details.Catalogue, MayManage: view.Person.Administers()}
	after, _ := id.Parse[id.Agent](v.QueryParam("after")) // a malformed one gives the first page
	if _, err := v.read(func(b *change.Batch) { agent.QueueList(b, v.org.Org, after, upstreamAgentsShown+1, &d.AgentList) }); err != nil {
		return err
	}
	if d.Later = !after.IsZero(); len(d.AgentList) > upstreamAgentsShown {
		d.AgentList, d.Next = d.AgentList[:upstreamAgentsShown], d.AgentList[upstreamAgentsShown-1].ID
	}
	for _, tool := range d.Catalogue {
		// A choice is kept only for the definition that it was made on.
		if field := views.ToolClassField(tool.Name); form.Get(views.ToolDigestField(tool.Name)) != tool.Digest() {
			form.Set(field, string(tool.Presumed()))
		}
	}
	form.Set("agent", "")
	for _, a := range d.AgentList {
		if slices.Contains(a.Upstreams, d.ID) {
			form.Values.Add("agent", a.ID.String())
		}
	}
	return v.page(status, d.Name, views.UpstreamPage(d, form))
}

// changed ends a form of the upstream's own page.
func (p upstreamPages) changed(v *visit, form views.Form, err error, message string) error {
	if err != nil {
		return v.invalid(form, err, p.show)
	}
	return v.done(views.UpstreamURL(v.org.Org, upstreamOf(v)), message)
}

func (p upstreamPages) confirm(v *visit) error {
	form := v.form()
	confirmation := upstream.Confirmation{Upstream: upstreamOf(v)}
	for _, name := range form.Values["tool"] {
		confirmation.Tools = append(confirmation.Tools, upstream.Choice{
			Name: name, Class: upstream.Class(form.Get(views.ToolClassField(name))), Digest: form.Get(views.ToolDigestField(name)),
		})
	}
	return p.changed(v, form, v.submit(change.With(upstream.OpConfirm, confirmation)), "Tools confirmed.")
}

// give changes only the ticks that the person changed, so it does not undo what another did meanwhile.
func (p upstreamPages) give(v *visit) (err error) {
	form := v.form()
	giving := upstream.Giving{Upstream: upstreamOf(v)}
	if giving.Give, err = agentsOnlyIn(form.Values["agent"], form.Values["had"]); err != nil {
		return err
	}
	if giving.Take, err = agentsOnlyIn(form.Values["had"], form.Values["agent"]); err != nil {
		return err
	}
	return p.changed(v, form, v.submit(change.With(upstream.OpGive, giving)), "Agents saved.")
}

func agentsOnlyIn(these, notThose []string) (agents []id.Agent, err error) {
	if len(these) > upstreamAgentsShown {
		return nil, fault.Invalid("agent", "Change at most %d agents at a time.", upstreamAgentsShown)
	}
	for _, text := range these {
		agentID, err := id.Parse[id.Agent](text)
		if err != nil {
			return nil, fault.NotFound("agent")
		}
		if !slices.Contains(notThose, text) {
			agents = append(agents, agentID)
		}
	}
	return agents, nil
}

func (p upstreamPages) check(v *visit) error {
	if err := p.gateway.Check(v.ctx(), v.credential(), upstreamOf(v)); err != nil {
		return v.invalid(views.Form{}, err, p.show)
	}
	return v.redirect(views.UpstreamURL(v.org.Org, upstreamOf(v))) // its health says how it went
}

func (p upstreamPages) askRemove(v *visit) error {
	u, err := p.managed(v)
	if err != nil {
		return err
	}
	return v.page(http.StatusOK, "Remove "+u.Name, views.RemoveUpstreamPage(u))
}

func (upstreamPages) remove(v *visit) error {
	err := v.submit(change.With(upstream.OpRemove, upstream.Removal{Upstream: upstreamOf(v)}))
	if err != nil && !fault.Has(err, fault.CodeNotFound) { // a second press finds it gone
		return err
	}
	return v.done(v.orgURL("settings", "upstreams"), "Upstream removed.")
}
