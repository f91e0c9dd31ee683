package console

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"countersign/internal/change"
	"countersign/internal/fault"
	"countersign/internal/gate"
	"countersign/internal/id"
	"countersign/internal/proposal"
	"countersign/internal/record"
	"countersign/internal/review"
	"countersign/views"
)

const toVerifyPerPage = 25

// eachSelected reads ticked items, each an id and the digest that was shown, oldest first.
func eachSelected[I ~[16]byte](items []string, each func(I, string)) error {
	for _, item := range slices.Compact(slices.Sorted(slices.Values(items))) {
		name, digest, _ := strings.Cut(item, ":")
		parsed, err := id.Parse[I](name)
		if err != nil {
			return fault.Invalid("", "The selection could not be read. Load the page again.")
		}
		each(parsed, digest)
	}
	if len(items) == 0 {
		return fault.Invalid("", "Nothing is selected. Tick at least one.")
	}
	return nil
}

var batchOutcomes = map[proposal.State]string{proposal.Approved: "Approved", proposal.Rejected: "Rejected", proposal.Pending: "Approval recorded"}

func (p reviewPages) decideSelected(v *visit) error {
	form := v.form()
	var decisions []review.Decision
	var results []review.Result
	err := eachSelected(form.Values["item"], func(proposalID id.Proposal, digest string) {
		decisions = append(decisions, review.Decision{Proposal: proposalID, Verb: review.Verb(form.Get("decision")), Digest: digest, Note: form.Get("note")})
	})
	if err == nil {
		results, err = onceFor(v, func(ctx context.Context) ([]review.Result, error) {
			return p.queue.DecideEach(ctx, v.credential(), decisions)
		})
	}
	if err != nil {
		return v.invalid(form, err, p.showRequests)
	}
	ended := map[proposal.State]int{}
	for _, result := range results {
		ended[result.State]++
	}
	if failed := ended[""]; failed > 0 {
		return p.showResults(v, results, len(results)-failed)
	}
	var said []string
	for _, state := range []proposal.State{proposal.Approved, proposal.Rejected} {
		if ended[state] > 0 {
			said = append(said, batchOutcomes[state]+" "+views.Plural(ended[state], "Request")+".")
		}
	}
	if waiting := ended[proposal.Pending]; waiting > 0 {
		said = append(said, fmt.Sprintf("Your approval is recorded on %s that others must approve too.", views.Plural(waiting, "Request")))
	}
	return v.done(p.links(v).To(), strings.Join(said, " "))
}

func (p reviewPages) showResults(v *visit, results []review.Result, done int) error {
	view, err := v.read(nil)
	if err != nil {
		return err
	}
	ids := make([]id.Proposal, len(results))
	for i := range results {
		ids[i] = results[i].Proposal
	}
	requests, err := p.gate.InspectEach(v.ctx(), view, ids)
	if err != nil {
		return err
	}
	items := make([]views.BatchItem, len(results))
	for i, result := range results {
		items[i] = views.BatchItem{Title: "A Request", URL: p.links(v).To(result.Proposal.String()), Outcome: batchOutcomes[result.State]}
		if at := slices.IndexFunc(requests, func(r *gate.Request) bool { return r.ID == result.Proposal }); at >= 0 {
			items[i].Agent, items[i].Title = requests[at].AgentName, requests[at].Summary
		}
		if result.Code != "" {
			items[i].Problem = result.Message
		}
	}
	return p.partlyDone(v, p.links(v).To(), items, done)
}

func (p reviewPages) showToVerify(v *visit, status int, form views.Form) error {
	from, err := queryID[id.Record](v, "from")
	if err != nil {
		return err
	}
	frame, view, err := p.frame(v, views.ToVerifyTab, nil)
	if err != nil {
		return err
	}
	list, size := views.ToVerifyList{ReviewFrame: frame, Diff: p.diffView(v)}, toVerifyPerPage
	if list.Diff.Expanded {
		size = 1
	}
	records, next, err := p.queue.ToVerify(v.ctx(), view, from, size)
	if err != nil {
		return err
	}
	list.Records, list.Form, list.Start = records, form, from.String()
	if !next.IsZero() {
		list.NextURL = list.With("from", next.String()).To(string(views.ToVerifyTab))
	}
	return v.page(status, "To verify", views.ToVerifyPage(list))
}

// settleSelected verifies or undoes the ticked records, or the one whose own button was pressed.
func (p reviewPages) settleSelected(v *visit) error {
	form := v.form()
	op, ticked := change.Op(form.Get("decision")), form.Values["item"]
	for _, own := range []change.Op{change.OpVerify, change.OpUndo} {
		if form.Values.Has(string(own)) {
			op, ticked = own, form.Values[string(own)]
		}
	}
	var seen []review.Seen
	var results []review.Settled
	err := eachSelected(ticked, func(recordID id.Record, sha string) { seen = append(seen, review.Seen{Record: recordID, SHA: sha}) })
	if err == nil {
		results, err = onceFor(v, func(ctx context.Context) ([]review.Settled, error) {
			return p.queue.SettleEach(ctx, v.credential(), seen, func(one review.Seen, path string) error { return p.settle(ctx, v, op, one, path) })
		})
	}
	if err != nil {
		return v.invalid(form, err, p.showToVerify)
	}
	outcome, said := "Verified", "Verified %s."
	if op == change.OpUndo {
		outcome, said = "Undone", "Undid what agents wrote to %s."
	}
	links, items, done := p.links(v), make([]views.BatchItem, len(results)), 0
	for i, result := range results {
		items[i] = views.BatchItem{
			Title: cmp.Or(result.Path, "A record"), Outcome: outcome, Problem: result.Problem,
			URL: links.With("from", seen[i].Record.String()).To(string(views.ToVerifyTab)),
		}
		if result.Problem == "" {
			items[i].URL = ""
			done++
		}
	}
	if done < len(items) {
		return p.partlyDone(v, links.To(string(views.ToVerifyTab)), items, done)
	}
	return v.done(links.With("from", v.QueryParam("from")).To(string(views.ToVerifyTab)), fmt.Sprintf(said, views.Plural(done, "record")))
}

func (p reviewPages) settle(ctx context.Context, v *visit, op change.Op, seen review.Seen, path string) error {
	switch op {
	case change.OpVerify:
		_, err := p.gate.Do(ctx, v.credential(), change.Change{Op: op, Path: path, RecordID: seen.Record, ExpectedSHA: seen.SHA})
		return err
	case change.OpUndo:
		report, err := p.undoer.Unverified(ctx, v.credential(), seen.Record, seen.SHA)
		if err == nil && len(report.Skipped) > 0 {
			reason := report.Skipped[0].Reason
			if len(report.Undone) > 0 {
				reason = "Its last " + views.Plural(len(report.Undone), "change") + " could be undone, and no more. " + reason
			}
			return fault.Conflict(record.CodeCannotUndo, "%s", reason)
		}
		return err
	default:
		return fault.Invalid("", "Press Verify or Undo.")
	}
}
