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
func Group[T any](items []T, of func(T) proposal.Queued) (groups [][]T) {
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
	Before, After []proposal.Queued // its neighbours, not all there are
	Total         Count
}

// Locating is the reads that find a Request's place.
type Locating struct {
	current      id.Proposal
	first, later []proposal.Queued
	Total        Count
}

// Queue adds the reads for a filter that has been checked.
func (l *Locating) Queue(b *change.Batch, reader *change.Caller, filter proposal.Filter, current id.Proposal) {
	l.current = current
	filter.State, filter.After, filter.Limit = proposal.Pending, id.Proposal{}, MaxBatch
	proposal.QueueOrder(b, reader, filter, &l.first)
	l.Total.queuePending(b, reader, filter)
	filter.After, filter.Limit = current, lookAhead
	proposal.QueueOrder(b, reader, filter, &l.later)
}

// Place is what the reads found. A Request that is not in the queue stands before it all.
func (l *Locating) Place() Place {
	ordered := slices.Concat(Group(l.first, func(p proposal.Queued) proposal.Queued { return p })...)
	switch at := slices.IndexFunc(ordered, func(p proposal.Queued) bool { return p.ID == l.current }); {
	case at >= 0:
		return Place{Before: ordered[:at], After: ordered[at+1:], Total: l.Total}
	case len(l.first) == MaxBatch && l.current.Compare(l.first[MaxBatch-1].ID) > 0:
		return Place{After: slices.Concat(l.later, ordered), Total: l.Total}
	}
	return Place{After: ordered, Total: l.Total}
}

// lookAhead is how many neighbours Next tries.
const lookAhead = 20

// Next is the neighbour to go on to: the first after the place, or else from the start, that awaits the reader. It may be none.
func (q *Queue) Next(ctx context.Context, view *access.View, place Place) (next id.Proposal, err error) {
	neighbours := slices.Concat(place.After, place.Before)
	for some := range slices.Chunk(neighbours[:min(len(neighbours), lookAhead)], 2) {
		ids := make([]id.Proposal, len(some))
		for i := range some {
			ids[i] = some[i].ID
		}
		requests, err := q.gate.InspectEach(ctx, view, ids)
		if err != nil {
			return next, err
		}
		if i := slices.IndexFunc(requests, func(r *gate.Request) bool { return Awaits(r, view.Person.ID) }); i >= 0 {
			return requests[i].ID, nil
		}
	}
	return next, nil
}
