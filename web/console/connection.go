package console

import (
	"context"
	"net/http"
	"time"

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

// undoSince reads the time from which to undo. The zero time is all.
func undoSince(form views.Form) (time.Time, error) {
	if form.Trimmed("since") == "" {
		return time.Time{}, nil
	}
	since, err := time.Parse(views.SinceLayout, form.Trimmed("since"))
	if err != nil {
		return since, fault.Invalid("since", "since must be a date and a time, such as 2027-01-31T09:30.")
	}
	return since, nil
}

func (p accessPages) previewUndo(v *visit) error {
	form := views.Form{Values: v.QueryParams()}
	view, c, err := connectionInPath(v)
	if err != nil {
		return err
	}
	since, err := undoSince(form)
	if err != nil {
		form.Errors = fieldErrors(err)
		return v.page(http.StatusUnprocessableEntity, "Undo changes", views.UndoConnection(view.Org, c, nil, form))
	}
	report, err := p.undoer.Preview(v.ctx(), v.credential(), c.ID, since)
	if err != nil {
		return err
	}
	return v.page(http.StatusOK, "Undo changes", views.UndoConnection(view.Org, c, &report, form))
}

func (p accessPages) undoConnection(v *visit) error {
	connectionID, err := pathID[id.Connection](v, "connection")
	if err != nil {
		return err
	}
	form := v.form()
	since, err := undoSince(form)
	if err != nil {
		return err
	}
	message, err := v.once(func(ctx context.Context) (string, error) {
		report, err := p.undoer.Connection(ctx, v.credential(), connectionID, since)
		message := "Undid " + views.Plural(len(report.Undone), "change") + "."
		if len(report.Skipped) > 0 {
			message += " " + views.Plural(len(report.Skipped), "change") + " stayed."
		}
		return message, err
	})
	if err != nil {
		return err
	}
	return v.done(v.orgURL("connect", connectionID.String(), "undo")+"?since="+form.Trimmed("since"), message)
}
