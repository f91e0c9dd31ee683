package console

import (
	"cmp"
	"net/http"
	"net/url"
	"strings"

	"countersign/internal/access"
	"countersign/internal/agent"
	"countersign/internal/change"
	"countersign/internal/gate"
	"countersign/internal/id"
	"countersign/internal/policy"
	"countersign/internal/proposal"
	"countersign/internal/review"
	"countersign/internal/undo"
	"countersign/internal/upstream"
	"countersign/views"
)

const requestsPerPage = 50

// MountReview adds the Review pages.
func (c *Console) MountReview(queue *review.Queue, undoer *undo.Undoer) {
	p := reviewPages{gate: c.config.Gate, queue: queue, undoer: undoer}
	c.org.GET("/review", opened(p.showRequests))
	c.org.GET("/review/pulse", p.pulse)
	c.org.POST("/review/decide", p.decideSelected)
	c.org.GET("/review/verify", opened(p.showToVerify))
	c.org.POST("/review/verify", p.settleSelected)
	c.org.GET("/review/decided", p.showDecided)
	c.org.GET("/review/:id", opened(p.showRequest))
	c.org.POST("/review/:id", p.decide)
	c.org.GET("/review/:id/edit", opened(p.showEdit))
	c.org.POST("/review/:id/edit", p.approveEdited)
}

type reviewPages struct {
	gate   *gate.Gate
	queue  *review.Queue
	undoer *undo.Undoer
}

// links carries the filters of the address on to other pages.
func (reviewPages) links(v *visit) views.ReviewLinks {
	links := views.ReviewLinks{Org: v.org.Org, Filters: url.Values{}}
	for _, name := range []string{"q", "agent", "session", "op", "held", "state"} {
		links = links.With(name, strings.TrimSpace(v.QueryParam(name)))
	}
	return links
}

// filter reads the address as a filter of pending Requests.
func (reviewPages) filter(v *visit) (proposal.Filter, error) {
	agentID, agentErr := queryID[id.Agent](v, "agent")
	after, afterErr := queryID[id.Proposal](v, "after")
	filter := proposal.Filter{
		State: proposal.Pending, Agent: agentID, Session: v.QueryParam("session"), Op: change.Op(v.QueryParam("op")),
		Search: v.QueryParam("q"), OverBudget: v.QueryParam("held") != "", After: after, Limit: requestsPerPage,
	}
	if filter.OverBudget {
		filter.Limit = review.MaxBatch // so that one click selects as many as one click decides
	}
	err := cmp.Or(agentErr, afterErr, filter.Check())
	return filter, err
}

// frame reads what every tab has, with whatever queue adds. queue may be nil.
func (p reviewPages) frame(v *visit, tab views.ReviewTab, queue func(*change.Batch, *change.Caller)) (views.ReviewFrame, *access.View, error) {
	frame := views.ReviewFrame{ReviewLinks: p.links(v), Tab: tab, SelectAll: v.QueryParam("select") == "all"}
	v.waiting = &frame.Counts.Pending.N
	view, err := v.readAs(func(b *change.Batch, reader *change.Caller) {
		frame.Counts.Queue(b, reader)
		if queue != nil {
			queue(b, reader)
		}
	})
	if err != nil {
		return frame, nil, err
	}
	if frame.Reader = &view.Caller; view.Org.Verification == policy.Off {
		frame.Counts.ToVerify = review.Count{}
	}
	return frame, view, nil
}

func (p reviewPages) list(v *visit, tab views.ReviewTab) (list views.RequestList, err error) {
	filter, err := p.filter(v)
	if err != nil {
		return list, err
	}
	if tab == views.DecidedTab {
		filter.Decided, filter.State = true, proposal.State(v.QueryParam("state"))
		if err := filter.Check(); err != nil {
			return list, err
		}
	}
	var listing review.Listing
	frame, view, err := p.frame(v, tab, func(b *change.Batch, reader *change.Caller) {
		agent.QueueChoices(b, v.org.Org, filter.Agent, offeredAgents, &list.Agents)
		if tab == views.RequestsTab && v.org.Role.AtLeast(change.Admin) {
			upstream.QueueUnconfirmed(b, v.org.Org, &list.Upstreams)
		}
		listing.Queue(b, reader, filter)
	})
	if err != nil {
		return list, err
	}
	requests, next, err := p.queue.Inspect(v.ctx(), view, &listing)
	list.ReviewFrame = frame
	list.Requests, list.Start = requests, filter.After.String()
	if !next.IsZero() {
		list.NextURL = list.With("after", next.String()).To(string(tab))
	}
	return list, err
}

func (p reviewPages) showRequests(v *visit, status int, form views.Form) error {
	list, err := p.list(v, views.RequestsTab)
	if err != nil {
		return err
	}
	list.Form = form
	return v.page(status, "Review", views.RequestsPage(list))
}

func (p reviewPages) showDecided(v *visit) error {
	list, err := p.list(v, views.DecidedTab)
	if err != nil {
		return err
	}
	return v.page(http.StatusOK, "Decided", views.DecidedPage(list))
}

// pulse lets an open page learn cheaply whether the queue has changed.
func (p reviewPages) pulse(v *visit) error {
	frame, _, err := p.frame(v, views.RequestsTab, nil)
	if err != nil {
		return err
	}
	return v.String(http.StatusOK, views.ReviewPulse(frame.Counts))
}

// diffView is the layout that the address asks for, or else the last that this browser asked for.
func (reviewPages) diffView(v *visit) views.DiffView {
	const layoutCookie = "_diff"
	layout := v.QueryParam("diff")
	if layout == "split" || layout == "unified" {
		v.setCookie(layoutCookie, layout)
	}
	return views.DiffView{Split: cmp.Or(layout, v.cookie(layoutCookie)) == "split", Expanded: v.QueryParam("expand") != ""}
}
