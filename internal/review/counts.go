package review

import (
	"countersign/internal/change"
	"countersign/internal/id"
	"countersign/internal/proposal"
	"countersign/internal/record"
)

// Count is a number of things to do. Those that must be looked at one by one are counted only as far as MaxBatch.
type Count struct {
	N     int
	exact bool
}

// AtLeast reports that counting stopped, so there may be more.
func (c Count) AtLeast() bool { return !c.exact && c.N == MaxBatch }

// OneFewer is the count once one is done.
func (c Count) OneFewer() Count {
	if !c.AtLeast() {
		c.N = max(c.N-1, 0)
	}
	return c
}

// queuePending counts the pending Requests that pass a filter.
func (c *Count) queuePending(b *change.Batch, reader *change.Caller, filter proposal.Filter) {
	filter.State, filter.After, filter.Limit = proposal.Pending, id.Proposal{}, MaxBatch
	if c.exact = reader.Person.Administers() && !filter.Narrows(); c.exact {
		proposal.QueueKeptCount(b, reader.Org.ID, &c.N)
	} else {
		proposal.QueueCount(b, reader, filter, &c.N)
	}
}

// Counts is how much waits for a person.
type Counts struct {
	Pending, OverBudget Count
	ToVerify            Count // whether or not Verification is on
	// One of these changes whenever the queue does.
	Newest, LastDecided id.Proposal
}

// Queue reads the counts for a person.
func (c *Counts) Queue(b *change.Batch, reader *change.Caller) {
	c.Pending.queuePending(b, reader, proposal.Filter{})
	c.OverBudget.queuePending(b, reader, proposal.Filter{OverBudget: true})
	record.QueueToVerifyCount(b, reader, MaxBatch, &c.ToVerify.N)
	proposal.QueueLatest(b, reader, &c.Newest, &c.LastDecided)
}
