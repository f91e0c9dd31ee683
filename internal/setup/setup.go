// Package setup creates orgs. There is no org to decide for yet, so this does not go through the gate.
package setup

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"countersign/internal/access"
	"countersign/internal/audit"
	"countersign/internal/change"
	"countersign/internal/id"
	"countersign/internal/kind"
	"countersign/internal/org"
)

// CreateOrg creates an org, with the built-in kinds, that the account owns.
func CreateOrg(ctx context.Context, reader *access.Reader, owner id.Account, details org.New) (id.Org, error) {
	if err := details.Check(); err != nil {
		return id.Org{}, err
	}
	orgID, now := id.New[id.Org](), time.Now()
	return orgID, reader.Send(ctx, nil, func(b *pgx.Batch) {
		org.QueueCreate(b, orgID, details, owner)
		kind.QueueDefaults(b, orgID)
		audit.Queue(b, orgID, &audit.Event{
			ID: id.At[id.Event](now), At: now, Action: org.ActionCreated, Account: owner, Target: details.Name, Detail: change.Encode(details),
		})
	})
}
