package review

import (
	"context"
	"slices"

	"countersign/internal/access"
	"countersign/internal/change"
	"countersign/internal/gate"
	"countersign/internal/id"
	"countersign/internal/policy"
	"countersign/internal/proposal"
)

// Group gathers each session of each agent. Groups come in the order of their first items, and keep their order within.
func Group[T any](items []T, of func(T) *proposal.Proposal) (groups [][]T) {
	type session struct {
		agent id.Agent
		label string
	}
	index := map[session]int{}
	for _, item := range items {
		key := session{of(item).Agent, of(item).Session}
		if _, has := index[key]; !has {
			index[key], groups = len(groups), append(groups, nil)
		}
		groups[index[key]] = append(groups[index[key]], item)
	}
	return groups
}

// Awaits reports whether a Request still wants this reader's decision.
func Awaits(r *gate.Request, reader id.Account) bool {
	return r.MayApprove && !slices.ContainsFunc(r.Approvals, func(a change.Approval) bool { return a.By.ID == reader })
}

// OnlyOverBudget reports that nothing but a used-up budget held a Request back, and that nothing else would now.
func OnlyOverBudget(r *gate.Request) bool {
	budget := func(b policy.Because) bool { return b == policy.BecauseSessionBudget || b == policy.BecauseDailyLimit }
	return budget(r.Because) && (r.Now.Outcome() == policy.Applied || budget(r.Now.Because()))
}

// Place is where one Request stands among the pending ones that pass a filter, in the order of their groups.
type Place struct {
	Before, After []proposal.Proposal // its neighbours, not all there are, as QueueOrder reads them
	Total         Count
}

// Locate finds a Request's place. One that is not in the queue stands before it all.
func (q *Queue) Locate(ctx context.Context, view *access.View, filter proposal.Filter, current id.Proposal) (place Place, err error) {
	if err := filter.Check(); err != nil {
		return place, err
	}
	var first, later []proposal.Proposal
	filter.State, filter.After, filter.Limit = proposal.Pending, id.Proposal{}, MaxBatch
	err = q.reader.Send(ctx, view, func(b *change.Batch) {
		proposal.QueueOrder(b, &view.Caller, filter, &first)
		place.Total.queuePending(b, &view.Caller, filter)
	})
	ordered := slices.Concat(Group(first, func(p proposal.Proposal) *proposal.Proposal { return &p })...)
	switch at := slices.IndexFunc(ordered, func(p proposal.Proposal) bool { return p.ID == current }); {
	case at >= 0:
		place.Before, place.After = ordered[:at], ordered[at+1:]
	case err == nil && len(first) == MaxBatch && current.Compare(first[MaxBatch-1].ID) > 0:
		filter.After, filter.Limit = current, lookAhead
		err = q.reader.Send(ctx, view, func(b *change.Batch) { proposal.QueueOrder(b, &view.Caller, filter, &later) })
		place.After = slices.Concat(later, ordered)
	default:
		place.After = ordered
	}
	return place, err
}

// lookAhead is how many neighbours Next tries.
const lookAhead = 20

// Next is the neighbour to go on to: the first after the place, or else from the start, that awaits the reader. It may be none.
func (q *Queue) Next(ctx context.Context, view *access.View, place Place) (next id.Proposal, err error) {
	neighbours := slices.Concat(place.After, place.Before)
	for some := range slices.Chunk(neighbours[:min(len(neighbours), lookAhead)], 2) {
		requests, err := q.gate.InspectListed(ctx, view, some)
		if err != nil {
			return next, err
		}
		if i := slices.IndexFunc(requests, func(r *gate.Request) bool { return Awaits(r, view.Person.ID) }); i >= 0 {
			return requests[i].ID, nil
		}
	}
	return next, nil
}
