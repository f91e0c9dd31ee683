package gate

import (
	"context"
	"errors"
	"slices"

	"github.com/jackc/pgx/v5"

	"countersign/internal/access"
	"countersign/internal/change"
	"countersign/internal/fault"
	"countersign/internal/id"
	"countersign/internal/policy"
)

// maxChunk keeps each transaction of bulk work short, so that "off" never waits long behind it.
const maxChunk = 100

// Result is how one of several changes ended. Err is a refusal, a conflict or invalid input.
type Result struct {
	change.Answer
	Err error
}

// DoEach carries out changes in order, committing a person's in chunks. One that fails does not stop the rest.
// If the credential or the database fails, it returns the results so far with that error.
func (g *Gate) DoEach(ctx context.Context, credential access.Credential, changes []change.Change) ([]Result, error) {
	results := make([]Result, 0, len(changes))
	for size := maxChunk; len(results) < len(changes); {
		rest := changes[len(results):]
		c := chunk{changes: slices.Clone(rest[:min(size, len(rest))])}
		if !credential.ClaimsAgent() {
			c.prepare(g, credential.Org)
		}
		var err error
		if len(c.jobs) > 0 {
			err = g.Transact(ctx, credential, c.attempt)
		} else {
			c.results, err = g.doAlone(ctx, credential, rest[0])
		}
		if err != nil {
			return results, err
		}
		results = append(results, c.results...)
		size = min(2*len(c.results), maxChunk)
	}
	return results, nil
}

func (g *Gate) doAlone(ctx context.Context, credential access.Credential, c change.Change) ([]Result, error) {
	answer, err := g.Do(ctx, credential, c)
	if err != nil && fault.OfRequest(err) == nil {
		return nil, err
	}
	return []Result{{answer, err}}, nil
}

// chunk is a run of one person's changes that share a transaction.
type chunk struct {
	changes []change.Change
	jobs    []change.Job
	results []Result
}

// prepare stops at the first change that must go alone: an invalid one, or one that changes access.
func (c *chunk) prepare(g *Gate, org id.Org) {
	for i := range c.changes {
		job, err := g.prepare(org, &c.changes[i])
		if err != nil || job.Locks().Org {
			return
		}
		c.jobs = append(c.jobs, job)
	}
}

// locks cuts the chunk short of the first job that needs what an earlier one writes, since all read before any writes.
func (c *chunk) locks() (locks change.Locks) {
	taken := map[string]bool{}
	for i, job := range c.jobs {
		names := job.Locks().Names
		if slices.ContainsFunc(names, func(name string) bool { return taken[name] }) {
			c.jobs = c.jobs[:i]
			break
		}
		for _, name := range names {
			taken[name] = true
		}
		locks.Names = append(locks.Names, names...)
	}
	return locks
}

func (c *chunk) attempt(ctx context.Context, tx *Tx) error {
	err := tx.Open(ctx, c.locks(), func(b *pgx.Batch) {
		for _, job := range c.jobs {
			job.Read(b)
		}
	})
	if err != nil {
		return err
	}
	c.results = make([]Result, len(c.jobs))
	again := false
	for i, job := range c.jobs {
		c.results[i] = doWithin(tx, &c.changes[i], job)
		again = again || errors.Is(c.results[i].Err, change.ErrAgain)
	}
	if again {
		return change.ErrAgain
	}
	return tx.Commit(ctx)
}

func doWithin(tx *Tx, c *change.Change, job change.Job) Result {
	j, err := judge(tx.View, c, job)
	if err == nil {
		err = j.objection()
	}
	if err != nil {
		return Result{Err: err}
	}
	answer := j.answer()
	if answer.Status != policy.Applied {
		j.refuse(tx, id.Proposal{})
		return Result{answer, answer.Err()}
	}
	j.write(tx, j.stamp(tx, &answer))
	return Result{Answer: answer}
}
