package gate

import (
	"context"

	"github.com/jackc/pgx/v5"

	"countersign/internal/access"
	"countersign/internal/change"
	"countersign/internal/id"
)

// RefuseAgent decides, and puts on the trail, an agent's attempt at something that only a person does.
func (g *Gate) RefuseAgent(ctx context.Context, credential access.Credential, op change.Op, target string) (answer change.Answer, err error) {
	err = g.Transact(ctx, credential, func(ctx context.Context, tx *Tx) error {
		if err := tx.Open(ctx, change.Locks{}, personOnly(target).Read); err != nil {
			return err
		}
		j, err := judge(tx.View, &change.Change{Op: op}, personOnly(target))
		if err != nil {
			return err
		}
		answer = j.answer()
		j.refuse(tx, id.Proposal{})
		return tx.Commit(ctx)
	})
	return answer, err
}

// personOnly is a job that no agent gets to carry out. Its value is the target's name.
type personOnly string

func (personOnly) Locks() change.Locks { return change.Locks{} }

func (personOnly) Read(*pgx.Batch) {}

func (p personOnly) Plan(*change.Scene) (change.Plan, error) {
	return change.Plan{Target: string(p), Touches: change.ByPersonOnly(change.Viewer)}, nil
}
