package console

import (
	"net/http"

	"countersign/internal/access"
	"countersign/internal/agent"
	"countersign/internal/change"
	"countersign/internal/fault"
	"countersign/internal/id"
	"countersign/internal/policy"
	"countersign/views"
)

// connectionInPath reads the connection that the path names, active or not.
func connectionInPath(v *visit) (view *access.View, c *agent.Connection, err error) {
	connectionID, err := pathID[id.Connection](v, "connection")
	if err != nil {
		return nil, nil, err
	}
	view, err = v.read(func(b *change.Batch) { agent.QueueConnection(b, v.org.Org, connectionID, &c) })
	if err == nil && c == nil {
		err = fault.NotFound("connection")
	}
	return view, c, err
}

// managedConnection is connectionInPath for a form that only some may send, so that the others do not fill it in first.
func managedConnection(v *visit) (*access.View, *agent.Connection, error) {
	view, c, err := connectionInPath(v)
	switch {
	case err != nil:
		return nil, nil, err
	case !view.Person.Role.AtLeast(c.Agent.ManagedBy(view.Person.ID)):
		return nil, nil, fault.Forbidden(fault.CodePermission, "Only the person that this connection acts for, an owner or an admin can change it.")
	case !c.Active(view.Now):
		return nil, nil, fault.NotFound("active connection")
	}
	return view, c, nil
}

func (accessPages) showAccess(v *visit, status int, form views.Form) error {
	view, c, err := managedConnection(v)
	if err != nil {
		return err
	}
	if form.Values == nil {
		form.Set("scope", string(c.Scope))
		form.Tick("untrusted", c.Untrusted)
		form.Tick("session_autopilot", c.SessionAutopilot)
	}
	return v.page(status, "Change access", views.ChangeAccess(view.Org, c, form))
}

func (p accessPages) changeAccess(v *visit) error {
	form := v.form()
	c, err := changeConnection(v, change.OpSetConnection, agent.Access{
		Scope: policy.Scope(form.Get("scope")), Untrusted: new(form.Checked("untrusted")), SessionAutopilot: new(form.Checked("session_autopilot")),
	})
	if err != nil {
		return v.invalid(form, err, p.showAccess)
	}
	return v.done(v.orgURL("connect"), "Access saved for "+c.Agent.Name+".")
}

func (accessPages) resetBudget(v *visit) error {
	c, err := changeConnection(v, change.OpResetBudget, agent.Access{})
	if err != nil {
		return err
	}
	return v.done(v.orgURL("connect"), "Budget reset for "+c.Agent.Name+".")
}

func (accessPages) askRevoke(v *visit) error {
	view, c, err := managedConnection(v)
	if err != nil {
		return err
	}
	return v.page(http.StatusOK, "Revoke", views.RevokeConnection(view.Org, c))
}

func (accessPages) revoke(v *visit) error {
	c, err := changeConnection(v, change.OpRevoke, agent.Access{})
	if err != nil {
		return err
	}
	return v.done(v.orgURL("connect"), "Revoked a connection of "+c.Agent.Name+". Its changes can still be undone, under Revoked.")
}

func changeConnection(v *visit, op change.Op, to agent.Access) (*agent.Connection, error) {
	_, c, err := connectionInPath(v)
	if err != nil {
		return nil, err
	}
	return c, v.submit(change.With(op, agent.ConnectionPatch{Connection: c.ID, Access: to}))
}
