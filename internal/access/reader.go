package access

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"countersign/internal/change"
	"countersign/internal/fault"
	"countersign/internal/folder"
	"countersign/internal/id"
	"countersign/internal/kind"
	"countersign/internal/policy"
	"countersign/internal/postgres"
	"countersign/internal/rule"
)

// answerWait ends the wait for a database that has fallen silent. One that works ends a statement sooner itself.
const answerWait = 35 * time.Second

// Compiled is an org's rules, folders and kinds at one policy version. It is never modified.
type Compiled struct {
	Rules   rule.Set
	Folders folder.Set
	Kinds   map[string]change.Kind

	version int64
}

// Reader authenticates callers and sends their reads.
type Reader struct {
	agents, people *sharedPool
	writePolicy    policy.WritePolicy

	mu       sync.RWMutex
	compiled map[id.Org]*Compiled
}

// NewReader returns a Reader for a server with the operator's write policy.
func NewReader(db *postgres.DB, writePolicy policy.WritePolicy) *Reader {
	return &Reader{agents: share(db.Agents), people: share(db.People), writePolicy: policy.WritePolicies.Read(writePolicy), compiled: map[id.Org]*Compiled{}}
}

// Read authenticates the caller, and sends the reads that queue adds in the same round trip. queue may be nil.
// Use what they read only if Read succeeds.
func (r *Reader) Read(ctx context.Context, credential Credential, queue func(b *pgx.Batch)) (*View, error) {
	ctx, cancel := context.WithTimeout(ctx, answerWait)
	defer cancel()
	conn, err := r.Lease(ctx, credential)
	if err != nil {
		return nil, err
	}
	defer conn.Release()
	var b pgx.Batch
	view := new(View)
	credential.Queue(&b, view)
	if queue != nil {
		queue(&b)
	}
	if err := conn.SendBatch(ctx, &b).Close(); err != nil {
		return nil, fmt.Errorf("read caller: %w", err)
	}
	if err := r.Complete(ctx, conn.Conn, view); err != nil {
		return nil, err
	}
	var use pgx.Batch
	if view.QueueUse(&use); use.Len() > 0 {
		err = conn.SendBatch(ctx, &use).Close()
	}
	return view, err
}

// UnlessStranger returns an error in the input, unless the credential is no good: that is the first thing to tell a caller.
func (r *Reader) UnlessStranger(ctx context.Context, credential Credential, err error) error {
	if _, readErr := r.Read(ctx, credential, nil); readErr != nil {
		return readErr
	}
	return err
}

// Send sends, as one transaction, further statements for a caller that Read has returned.
// With a nil view they are nobody's in any org, such as a signed-in person's list of orgs.
func (r *Reader) Send(ctx context.Context, view *View, queue func(b *pgx.Batch)) error {
	var caller Credential
	if view != nil {
		caller = Credential{Org: view.Org.ID, account: view.Person.ID, agent: view.IsAgent()}
	}
	ctx, cancel := context.WithTimeout(ctx, answerWait)
	defer cancel()
	conn, err := r.Lease(ctx, caller)
	if err != nil {
		return err
	}
	defer conn.Release()
	var b pgx.Batch
	queue(&b)
	return conn.SendBatch(ctx, &b).Close()
}

// Complete fails unless Credential.Queue found a member, and adds the org's compiled policy to the view.
func (r *Reader) Complete(ctx context.Context, conn *pgxpool.Conn, view *View) error {
	if view.Person.Role == "" {
		return fault.Unauthorized()
	}
	view.WritePolicy = r.writePolicy
	r.mu.RLock()
	view.Compiled = r.compiled[view.Org.ID]
	r.mu.RUnlock()
	if view.Compiled != nil && view.version == view.policyVersion {
		return nil
	}
	compiled, err := compile(ctx, conn, view.Org.ID)
	if err != nil {
		return fmt.Errorf("read rules: %w", err)
	}
	r.mu.Lock()
	r.compiled[view.Org.ID] = compiled
	r.mu.Unlock()
	view.Compiled = compiled
	return nil
}

// compile reads until the version is the same before and after, so the parts belong together.
func compile(ctx context.Context, conn *pgxpool.Conn, org id.Org) (*Compiled, error) {
	const versionQuery = `SELECT policy_version FROM orgs WHERE id = $1`
	for {
		var b pgx.Batch
		var compiled Compiled
		var after int64
		change.QueueValue(&b, &compiled.version, versionQuery, org)
		rule.Queue(&b, org, &compiled.Rules)
		folder.Queue(&b, org, &compiled.Folders)
		kind.Queue(&b, org, &compiled.Kinds)
		change.QueueValue(&b, &after, versionQuery, org)
		if err := conn.SendBatch(ctx, &b).Close(); err != nil || after == compiled.version {
			return &compiled, err
		}
	}
}
