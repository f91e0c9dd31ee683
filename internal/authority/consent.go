package authority

import (
	"context"
	"crypto/rand"
	"strings"

	"github.com/jackc/pgx/v5"

	"countersign/internal/access"
	"countersign/internal/agent"
	"countersign/internal/change"
	"countersign/internal/grant"
	"countersign/internal/id"
	"countersign/internal/mint"
	"countersign/internal/policy"
)

// ActionConsentRefused is the event of a consent that asked for more than its person may give.
const ActionConsentRefused change.Action = "oauth_consent_refused"

// AskedScope is the widest scope that a client's scope parameter names, or propose. It ignores all other words.
func AskedScope(parameter string) policy.Scope {
	var widest policy.Scope
	for word := range strings.FieldsSeq(parameter) {
		if scope, err := change.OneOf("scope", policy.Scope(word), policy.Scopes); err == nil && !policy.Scopes.Looser(widest, scope) {
			widest = scope
		}
	}
	if widest == "" {
		return policy.ScopePropose
	}
	return widest
}

// Consent is a person's yes. An empty write mode means the org's default, for an agent that has its own too.
type Consent struct {
	Session access.Credential
	mint.Request
}

// Standing reads what the consent page shows: the person in the org, and their agent of that name if they have one.
func (a *Authority) Standing(ctx context.Context, session access.Credential, account id.Account, agentName string) (*access.View, *agent.Agent, error) {
	var existing *agent.Agent
	view, err := a.config.Reader.Read(ctx, session, func(b *pgx.Batch) {
		agent.QueueByName(b, session.Org, account, agentName, &existing)
	})
	return view, existing, err
}

// Allow makes the connection, and returns the code that the client exchanges for its tokens.
func (a *Authority) Allow(ctx context.Context, consent Consent, clientID, redirectURI, challenge string) (code string, err error) {
	code = rand.Text() + rand.Text()
	return code, a.connect(ctx, consent, grant.Grant{Client: clientID, RedirectURI: redirectURI, Challenge: challenge}, access.HashToken(code))
}

func (a *Authority) connect(ctx context.Context, consent Consent, g grant.Grant, codeHash []byte) error {
	_, err := a.config.Minter.Connect(ctx, consent.Session, consent.Request, mint.Way{
		Kind: change.OAuth, RefusedAction: ActionConsentRefused, ResetsMode: true,
		Queue: func(b *pgx.Batch, c *agent.Connection) {
			g.Connection, g.Org, g.Account = c.ID, consent.Session.Org, c.Agent.Person.ID
			grant.QueueCreate(b, &g, codeHash)
		},
	})
	return err
}
