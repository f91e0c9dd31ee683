package console

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"time"

	"countersign/internal/access"
	"countersign/internal/activity"
	"countersign/internal/agent"
	"countersign/internal/audit"
	"countersign/internal/change"
	"countersign/internal/fault"
	"countersign/internal/id"
	"countersign/internal/org"
	"countersign/internal/policy"
	"countersign/internal/seal"
	"countersign/internal/wire"
	"countersign/views"
)

const (
	chartDays    = 30
	maxChartDays = 92
)

type activityPages struct{ trail *activity.Trail }

// MountActivity adds the trail, its exports and its seal.
func (c *Console) MountActivity(trail *activity.Trail, sealer *seal.Sealer) {
	p := activityPages{trail}
	c.org.GET("/activity", p.list)
	c.org.GET("/activity/export", p.export)
	c.org.GET("/activity/:id", p.event)
	c.org.GET("/activity/seal", sealed(sealer.Checkpoint, func(v *visit, c *seal.Checkpoint) error {
		return v.page(http.StatusOK, "Sealed trail", views.SealPage(c))
	}))
	c.org.GET("/activity/seal/checkpoint", sealed(sealer.Checkpoint, func(v *visit, c *seal.Checkpoint) error {
		return v.streamFile("checkpoint.txt", "text/plain; charset=utf-8", func(w io.Writer) error {
			_, err := io.WriteString(w, c.Signed)
			return err
		})
	}))
	c.org.GET("/activity/seal/export", sealed(sealer.CountedCheckpoint, func(v *visit, c *seal.Checkpoint) error {
		return v.streamFile("trail.jsonl", wire.JSONLines.ContentType(), func(w io.Writer) error { return sealer.Export(v.ctx(), c, w) })
	}))
}

func (p activityPages) list(v *visit) error {
	page := &views.Activity{Org: v.org.Org, Filters: views.Form{Values: v.QueryParams()}}
	filter, filterErr := trailFilter(page.Filters)
	if page.After = filter.Before; page.After.IsZero() && filterErr == nil {
		page.Charts = &views.ActivityCharts{Period: chartPeriod(&filter, time.Now())}
	}
	var agents []agent.Agent
	var members []org.Member
	var glance activity.Glance
	view, err := v.readAs(func(b *change.Batch, reader *change.Caller) {
		agent.QueueChoices(b, v.org.Org, filter.Agent, offeredAgents, &agents)
		org.QueueMembers(b, v.org.Org, &members)
		if charts := page.Charts; charts != nil {
			audit.QueueDays(b, v.org.Org, reader.Person, charts.Period, &charts.Days)
		}
		if filterErr == nil {
			glance.Queue(b, reader, filter)
		}
	})
	if err != nil {
		return err
	}
	page.Agents, page.People, page.MaySeal = []views.Option{{Label: "Any"}}, []views.Option{{Label: "Anyone"}}, view.Person.Administers()
	for _, a := range agents {
		page.Agents = append(page.Agents, views.Option{Value: a.ID.String(), Label: a.Name + ", for " + a.Person.Name})
	}
	for _, m := range members {
		page.People = append(page.People, views.Option{Value: m.Account.String(), Label: m.Name})
	}
	show := func(v *visit, status int, filters views.Form) error {
		page.Filters = filters
		return v.page(status, "Activity", views.ActivityPage(page))
	}
	if filterErr != nil {
		return v.invalid(page.Filters, filterErr, show)
	}
	if page.Entries, page.Next, err = p.trail.Finish(v.ctx(), view, &glance); err != nil {
		return err
	}
	// The table reads every agent's every day, so an org with many gets it on request.
	if charts := page.Charts; charts != nil && (len(agents) < offeredAgents || !filter.Agent.IsZero() || v.QueryParam("per_agent") != "") {
		err = v.console.config.Reader.Send(v.ctx(), view, func(b *change.Batch) {
			audit.QueueAgents(b, view.Org.ID, view.Person, charts.Period, &charts.Agents)
		})
	}
	if err != nil {
		return err
	}
	return show(v, http.StatusOK, page.Filters)
}

// trailFilter reads the filters in the address. Both dates are included.
func trailFilter(form views.Form) (audit.Filter, error) {
	f := audit.Filter{
		Action: change.Action(form.Get("action")), Target: form.Get("target"), Limit: wire.DefaultLimit,
		Outcome: policy.Outcome(form.Trimmed("outcome")), Because: policy.Because(form.Trimmed("because")),
	}
	problems := []error{activity.Check(&f)}
	for _, field := range []struct {
		name  string
		parse func([]byte) error
	}{
		{"agent_id", f.Agent.UnmarshalText}, {"account_id", f.Account.UnmarshalText}, {"proposal_id", f.Proposal.UnmarshalText},
		{"record_id", f.Record.UnmarshalText}, {"after", f.Before.UnmarshalText},
	} {
		if field.parse([]byte(form.Trimmed(field.name))) != nil {
			problems = append(problems, fault.Invalid(field.name, "%s must be an id.", field.name))
		}
	}
	day := func(name string, plus int) time.Time {
		if form.Trimmed(name) == "" {
			return time.Time{}
		}
		date, err := time.Parse(time.DateOnly, form.Trimmed(name))
		if err != nil {
			problems = append(problems, fault.Invalid(name, "Write the date as year, month and day, such as 2027-01-31."))
		}
		return date.AddDate(0, 0, plus)
	}
	f.Since, f.Until = day("since", 0), day("until", 1)
	return f, errors.Join(problems...)
}

// chartPeriod follows the filter's dates, as far as a bar for each day has room.
func chartPeriod(f *audit.Filter, now time.Time) audit.Period {
	last := now.UTC().Truncate(24 * time.Hour)
	if !f.Until.IsZero() && f.Until.Compare(last) <= 0 {
		last = f.Until.AddDate(0, 0, -1)
	}
	first := cmp.Or(f.Since, last.AddDate(0, 0, 1-chartDays))
	if earliest := last.AddDate(0, 0, 1-maxChartDays); first.Before(earliest) {
		first = earliest
	} else if first.After(last) {
		first = last
	}
	return audit.Period{First: first, Last: last, Agent: f.Agent}
}

func (p activityPages) event(v *visit) error {
	event, err := pathID[id.Event](v, "event")
	if err != nil {
		return err
	}
	view, err := v.read(nil)
	if err != nil {
		return err
	}
	e, err := p.trail.Explain(v.ctx(), view, event)
	if err != nil {
		return err
	}
	return v.page(http.StatusOK, views.EventLabel(e.Entry), views.EventPage(view.Org, e, v.QueryParam("expanded") != ""))
}

func (p activityPages) export(v *visit) error {
	view, err := v.read(nil)
	filter, filterErr := trailFilter(views.Form{Values: v.QueryParams()})
	format, formatErr := wire.ParseEventFormat(v.QueryParam("format"))
	if err := cmp.Or(err, filterErr, formatErr); err != nil {
		return err
	}
	return v.streamFile("activity."+string(format), format.ContentType(), func(w io.Writer) error {
		return format.Write(w, func(use func(*audit.Entry) error) error { return p.trail.Each(v.ctx(), view, filter, use) })
	})
}

func sealed(take func(context.Context, *access.View) (*seal.Checkpoint, error), answer func(*visit, *seal.Checkpoint) error) handler {
	return func(v *visit) error {
		view, err := v.read(nil)
		if err != nil {
			return err
		}
		checkpoint, err := take(v.ctx(), view)
		if err != nil {
			return err
		}
		return answer(v, checkpoint)
	}
}

// streamFile sends a download. If it fails midway it breaks the connection, so that no browser keeps half a file as whole.
func (v *visit) streamFile(name, contentType string, write func(io.Writer) error) error {
	v.Response().Header().Set("Content-Type", contentType)
	v.Response().Header().Set("Content-Disposition", `attachment; filename="`+name+`"`)
	v.Response().WriteHeader(http.StatusOK)
	if err := write(v.Response()); err != nil {
		if v.ctx().Err() == nil {
			v.console.config.Log.ErrorContext(v.ctx(), "download failed", "route", v.Path(), "error", err)
		}
		panic(http.ErrAbortHandler)
	}
	return nil
}
