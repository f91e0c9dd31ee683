package access

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"countersign/internal/id"
	"countersign/internal/throttle"
)

// turnWait bounds the wait for a turn at the database, so that callers get a quick 503.
const turnWait = 5 * time.Second

// party is who shares a pool with whom: an org's agents are one party, and each person or personal token is another.
// So are the transactions that an org's people share.
type party struct {
	org     id.Org
	account id.Account
	token   string
}

// sharedPool is a pool of which no party can take all.
type sharedPool struct {
	pool  *pgxpool.Pool
	turns *throttle.Share[party]
}

func share(pool *pgxpool.Pool) *sharedPool {
	return &sharedPool{pool: pool, turns: throttle.NewShare[party](int64(pool.Stat().MaxConns()))}
}

// Lease is a database connection, held until Release.
type Lease struct {
	*pgxpool.Conn
	from  *sharedPool
	party party
}

// Lease takes a connection for a caller. Agents have a pool of their own, so they cannot crowd people out.
func (r *Reader) Lease(ctx context.Context, credential Credential) (Lease, error) {
	lease := Lease{from: r.agents, party: party{org: credential.Org}}
	if !credential.agent {
		lease.from, lease.party.account, lease.party.token = r.people, credential.account, string(credential.tokenHash)
	}
	err := lease.from.turns.Take(ctx, lease.party, 1, turnWait)
	if err != nil {
		return Lease{}, fmt.Errorf("wait for a turn at the database: %w", err)
	}
	if lease.Conn, err = lease.from.pool.Acquire(ctx); err != nil {
		lease.from.turns.Return(lease.party, 1)
		return Lease{}, err
	}
	return lease, nil
}

// LeaseShared takes a connection for several callers of one org, all agents or all people. It waits behind no one person's calls.
func (r *Reader) LeaseShared(ctx context.Context, one Credential) (Lease, error) {
	return r.Lease(ctx, Credential{Org: one.Org, agent: one.agent})
}

// Release gives the connection back. Call it once.
func (l Lease) Release() {
	l.Conn.Release()
	l.from.turns.Return(l.party, 1)
}

// QueuedAgents counts the requests that wait for their turn at the agents' pool.
func (r *Reader) QueuedAgents() int { return r.agents.turns.Waiting() }

// QueuedPeople counts the requests that wait for their turn at the people's pool.
func (r *Reader) QueuedPeople() int { return r.people.turns.Waiting() }
