package console

import (
	"context"
	"net/http"
	"time"

	"countersign/internal/change"
	"countersign/internal/fault"
	"countersign/internal/gate"
	"countersign/internal/id"
	"countersign/internal/policy"
	"countersign/internal/proposal"
	"countersign/internal/review"
	"countersign/views"
)

// request reads the Request in the path.
func (p reviewPages) request(v *visit, form views.Form) (page views.RequestView, err error) {
	proposalID, err := pathID[id.Proposal](v, "Request")
	if err != nil {
		return page, err
	}
	filter, err := p.filter(v)
	if err != nil {
		return page, err
	}
	var locating review.Locating
	if !filter.Narrows() {
		v.waiting = &locating.Total.N
	}
	view, err := v.readAs(func(b *change.Batch, reader *change.Caller) { locating.Queue(b, reader, filter, proposalID) })
	if err != nil {
		return page, err
	}
	r, err := p.gate.Inspect(v.ctx(), view, proposalID)
	if fault.Has(err, fault.CodeNotFound) {
		return page, fault.NotFound("Request")
	} else if err != nil {
		return page, err
	}
	page = views.RequestView{ReviewLinks: p.links(v), Reader: &view.Caller, Request: r, Diff: p.diffView(v), Rule: review.RuleFor(view, r), Form: form}
	page.Diff.ExpandURL = page.With("expand", "1").To(proposalID.String())
	page.Place = locating.Place()
	return page, nil
}

func (p reviewPages) showRequest(v *visit, status int, form views.Form) error {
	page, err := p.request(v, form)
	if err != nil {
		return err
	}
	title := "Request"
	if page.Request.State != proposal.Pending {
		title = "Decided Request"
	}
	return v.page(status, title, views.RequestPage(page))
}

// allowSpans is how long "allow changes like this" lasts. Zero is for good.
var allowSpans = map[string]time.Duration{"hour": time.Hour, "day": 24 * time.Hour, "always": 0}

func (p reviewPages) decide(v *visit) error {
	form := v.form()
	return p.decideAndGoOn(v, form, p.showRequest, func(ctx context.Context, proposalID id.Proposal) (decided, error) {
		approval := gate.Approval{Proposal: proposalID, Digest: form.Get("digest"), Overwrite: form.Checked("overwrite")}
		switch span, allows := allowSpans[form.Get("allow")]; {
		case form.Get("decision") == string(review.Reject):
			return decided{Said: "Rejected.", Settled: true}, p.gate.Reject(ctx, v.credential(), proposalID, form.Get("note"))
		case form.Get("decision") != string(review.Approve):
			return decided{}, fault.Invalid("", "Press Approve or Reject.")
		case allows:
			answer, err := p.queue.ApproveAndAllow(ctx, v.credential(), approval, span)
			return approvedAs("Approved, and the Allow rule is added.", answer, err)
		default:
			answer, err := p.gate.Approve(ctx, v.credential(), approval)
			return approvedAs("Approved.", answer, err)
		}
	})
}

// decided is what one decision came to.
type decided struct {
	Said    string
	Settled bool // the Request has left the queue
	NextURL string
}

func approvedAs(said string, answer change.Answer, err error) (decided, error) {
	switch {
	case err != nil:
		return decided{}, err
	case answer.Status == policy.Applied:
		return decided{Said: said, Settled: true}, nil
	}
	return decided{Said: answer.Message}, answer.Err()
}

// decideAndGoOn decides the Request in the path, and leads to the next with the count left.
func (p reviewPages) decideAndGoOn(
	v *visit, form views.Form, show func(*visit, int, views.Form) error, decide func(context.Context, id.Proposal) (decided, error),
) error {
	proposalID, err := pathID[id.Proposal](v, "Request")
	if err != nil {
		return err
	}
	filter, err := p.filter(v)
	if err != nil {
		return err
	}
	result, err := onceFor(v, func(ctx context.Context) (result decided, err error) {
		var locating review.Locating
		view, err := v.console.config.Reader.Read(ctx, v.credential(), func(b *change.Batch) { locating.Queue(b, v.member(), filter, proposalID) })
		if err != nil {
			return result, err
		}
		place := locating.Place()
		if result, err = decide(ctx, proposalID); err != nil {
			return result, err
		}
		if result.Settled {
			place.Total = place.Total.OneFewer()
		}
		next, err := p.queue.Next(ctx, view, place)
		result.Said, result.NextURL = result.Said+" "+views.RequestsLeft(place.Total), p.links(v).To(next.String())
		return result, err
	})
	if err != nil {
		return v.invalid(form, err, show)
	}
	return v.done(result.NextURL, result.Said)
}

// onceFor is once for a result of any type.
func onceFor[T any](v *visit, act func(context.Context) (T, error)) (result T, err error) {
	encoded, err := v.once(func(ctx context.Context) (string, error) {
		result, err := act(ctx)
		return string(change.Encode(result)), err
	})
	if err != nil {
		return result, err
	}
	return result, change.Decode([]byte(encoded), &result)
}

// partlyDone answers a selection of which some failed, with how each ended.
func (reviewPages) partlyDone(v *visit, backURL string, items []views.BatchItem, done int) error {
	title := views.Number(done) + " of " + views.Number(len(items)) + " done"
	return v.page(http.StatusConflict, title, views.BatchPage(title, backURL, items))
}
