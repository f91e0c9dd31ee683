// Package mint issues credentials. Minting is not a change, but it shares the gate's locks and trail.
package mint

import (
	"cmp"
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"countersign/internal/access"
	"countersign/internal/agent"
	"countersign/internal/audit"
	"countersign/internal/change"
	"countersign/internal/fault"
	"countersign/internal/gate"
	"countersign/internal/id"
	"countersign/internal/policy"
)

// Minter issues connections and personal tokens.
type Minter struct {
	reader *access.Reader
	gate   *gate.Gate
}

// New returns a Minter.
func New(reader *access.Reader, g *gate.Gate) *Minter { return &Minter{reader: reader, gate: g} }

// Request is what a new connection may do.
type Request struct {
	Agent       string           `json:"agent" doc:"The agent's name. It is created if the person has none of that name."`
	Scope       policy.Scope     `json:"scope" enum:"read,propose,write"`
	WriteMode   policy.WriteMode `json:"write_mode,omitempty" enum:"normal,creates_only,ask_first" doc:"Left out, the agent keeps the mode it has."`
	PostingMode policy.Posting   `json:"posting_mode,omitempty" enum:"review,autopilot"`
	Untrusted   bool             `json:"untrusted,omitzero"`
}

func (r *Request) check() error {
	var nameErr, scopeErr error
	r.Agent, nameErr = change.ParseName("agent", r.Agent)
	r.Scope, scopeErr = change.OneOf("scope", r.Scope, policy.Scopes)
	r.PostingMode = cmp.Or(r.PostingMode, policy.PostingReview)
	return cmp.Or(nameErr, scopeErr,
		change.Settle("write_mode", &r.WriteMode, policy.WriteModes),
		change.Settle("posting_mode", &r.PostingMode, []policy.Posting{policy.PostingReview, policy.PostingAutopilot}))
}

// Key is a new key. Its token is shown once.
type Key struct {
	ID    id.Connection `json:"id"`
	Agent id.Agent      `json:"agent_id"`
	Token string        `json:"token"`
}

// Key issues a key, to a person for an agent of theirs or to an agent for itself.
func (m *Minter) Key(ctx context.Context, credential access.Credential, request Request) (Key, error) {
	token, hash := access.NewToken(access.KeyToken, credential.Org)
	c, err := m.Connect(ctx, credential, request, Way{
		Kind: change.Key, RefusedAction: agent.ActionMintRefused,
		Queue: func(b *pgx.Batch, c *agent.Connection) {
			agent.QueueToken(b, credential.Org, hash, agent.Token{ID: id.New[id.Token](), Account: c.Agent.Person.ID, Connection: c.ID})
		},
	})
	if err != nil {
		return Key{}, err
	}
	return Key{ID: c.ID, Agent: c.Agent.ID, Token: token}, nil
}

// Way is one way of minting a connection.
type Way struct {
	Kind          change.ConnectionKind
	RefusedAction change.Action
	// ResetsMode makes a request with no write mode put the agent back on the org's default.
	ResetsMode bool
	// Queue stores, in the same transaction, what will let a client use the connection.
	Queue func(b *pgx.Batch, c *agent.Connection)
}

type mintedDetail struct {
	Connection  id.Connection         `json:"connection_id"`
	Agent       id.Agent              `json:"agent_id"`
	Kind        change.ConnectionKind `json:"kind"`
	Scope       policy.Scope          `json:"scope"`
	WriteMode   policy.WriteMode      `json:"write_mode,omitempty"`
	ModeReset   bool                  `json:"write_mode_reset,omitzero"`
	PostingMode policy.Posting        `json:"posting_mode"`
	Untrusted   bool                  `json:"untrusted"`
}

// Connect makes a connection, and its agent if that is new. A refusal is put on the trail and returned as an error.
func (m *Minter) Connect(ctx context.Context, credential access.Credential, request Request, way Way) (*agent.Connection, error) {
	caller, err := m.reader.Read(ctx, credential, nil)
	if err != nil {
		return nil, err
	}
	request.Agent = cmp.Or(request.Agent, caller.Agent.Name)
	if err := request.check(); err != nil {
		return nil, err
	}
	minting := minting{request: request, kind: way.Kind, choosesMode: request.WriteMode != "" || way.ResetsMode}
	// A write mode changes what the agent's other connections may do.
	locks := change.Locks{Org: minting.choosesMode && !caller.IsAgent(), Names: []string{"\x00agent" + change.Fold(request.Agent)}}
	var connection *agent.Connection
	err = m.gate.Transact(ctx, credential, func(ctx context.Context, tx *gate.Tx) error {
		if err := tx.Open(ctx, locks, func(b *pgx.Batch) { minting.read(b, &caller.Caller) }); err != nil {
			return err
		}
		event := audit.By(&tx.View.Caller, agent.ActionMinted)
		event.Target = request.Agent
		refusal := minting.refusal(tx.View)
		if refusal != nil {
			event.Action, event.Detail = way.RefusedAction, audit.Refusal(refusal)
		} else {
			connection = minting.queue(tx.Writes, tx.View)
			way.Queue(tx.Writes, connection)
			event.Detail = change.Encode(mintedDetail{
				connection.ID, connection.Agent.ID, way.Kind, request.Scope,
				request.WriteMode, minting.setsMode() && request.WriteMode == "", request.PostingMode, connection.Untrusted,
			})
		}
		tx.Record(event)
		return cmp.Or(tx.Commit(ctx), refusal)
	})
	return connection, err
}

// maxIssued bounds the active keys that one agent can issue for itself.
const maxIssued = 100

type minting struct {
	request     Request
	kind        change.ConnectionKind
	choosesMode bool
	agent       *agent.Agent      // nil if it is new
	parent      *agent.Connection // the connection in use, if an agent is minting
	issued      int
}

func (m *minting) read(b *pgx.Batch, caller *change.Caller) {
	agent.QueueByName(b, caller.Org.ID, caller.Person.ID, m.request.Agent, &m.agent)
	if caller.IsAgent() {
		agent.QueueConnection(b, caller.Org.ID, caller.Connection.ID, &m.parent)
		agent.QueueIssuedCount(b, caller.Agent.ID, &m.issued)
	}
}

func (m *minting) setsMode() bool {
	var present policy.WriteMode
	if m.agent != nil {
		present = m.agent.WriteMode
	}
	return m.choosesMode && m.request.WriteMode != present
}

func (m *minting) refusal(view *access.View) error {
	request, autopilot := &m.request, m.request.PostingMode == policy.PostingAutopilot
	if view.IsAgent() {
		if err := m.widening(view); err != nil {
			return err
		}
	}
	switch {
	case autopilot && !view.Person.Administers():
		return fault.Forbidden(fault.CodePermission, "Only an owner or admin can issue an autopilot key.").On("posting_mode")
	case autopilot && view.Org.AgentPosting == policy.PostingReviewOnly:
		return fault.Forbidden(fault.Code(policy.BecauseAutopilotForbidden), "%s", policy.BecauseAutopilotForbidden.Sentence(view.Org.Name)).On("posting_mode")
	case m.setsMode() && agent.LoosensMode(request.WriteMode, &view.Org.Settings) && !view.Person.Administers():
		return fault.Forbidden(fault.CodePermission, "Only an owner or admin can set a write mode looser than the default of %s, which is %s.",
			view.Org.Name, view.Org.DefaultWriteMode.Label()).On("write_mode")
	}
	return agent.RefuseScope(&view.Org, request.Scope)
}

// widening refuses an agent any key that is wider than the connection it is using.
func (m *minting) widening(view *access.View) error {
	refuse := func(field, what string) error {
		return fault.Forbidden(fault.CodePermission, "An agent cannot issue a key %s. A person can, on the Connect page.", what).On(field)
	}
	switch {
	case m.agent == nil || m.agent.ID != view.Agent.ID || m.kind != change.Key:
		return refuse("agent", "for another agent")
	case policy.Scopes.Looser(m.request.Scope, view.Connection.Scope):
		return refuse("scope", "with a wider scope than its own connection's")
	case m.setsMode():
		return refuse("write_mode", "that changes its write mode")
	case m.request.PostingMode == policy.PostingAutopilot && view.Choice != policy.ChoseAutopilot:
		return refuse("posting_mode", "in autopilot from a connection that is not")
	case m.issued >= maxIssued:
		return refuse("agent", "while 100 that it issued are active")
	}
	return nil
}

func (m *minting) queue(b *pgx.Batch, view *access.View) *agent.Connection {
	c := &agent.Connection{Connection: change.Connection{
		ID: id.At[id.Connection](view.Now), Kind: m.kind, Scope: m.request.Scope, PostingMode: m.request.PostingMode, Untrusted: m.request.Untrusted,
	}}
	c.BudgetID = c.ID
	if parent := m.parent; parent != nil {
		c.Ancestors = slices.Concat(parent.Ancestors, []id.Connection{parent.ID})
		c.BudgetID, c.ExpiresAt, c.Untrusted = parent.BudgetID, parent.ExpiresAt, c.Untrusted || parent.Untrusted
	}
	if m.agent != nil {
		c.Agent = *m.agent
	} else {
		c.Agent = agent.Agent{Agent: change.Agent{ID: id.At[id.Agent](view.Now), Name: m.request.Agent}, Person: view.Person}
		agent.QueueCreate(b, view.Org.ID, c.Agent.ID, view.Person.ID, m.request.Agent)
	}
	if m.setsMode() {
		agent.QueueWriteMode(b, c.Agent.ID, m.request.WriteMode)
	}
	agent.QueueConnect(b, view.Org.ID, c)
	return c
}
