package wire

import (
	"time"

	"countersign/internal/id"
	"countersign/internal/upstream"
)

// Upstream is an MCP server that Countersign stands in front of. It never holds a secret.
type Upstream struct {
	ID          id.Upstream     `json:"id"`
	Name        string          `json:"name"`
	Auth        upstream.Auth   `json:"auth" enum:"headers,oauth,command"`
	Address     string          `json:"address" doc:"The scheme and host of its URL, or the name of its command."`
	Health      upstream.Health `json:"health" enum:"unchecked,healthy,failing,needs_sign_in"`
	Problem     string          `json:"problem,omitempty"`
	CheckedAt   *time.Time      `json:"checked_at"`
	Unconfirmed int             `json:"unconfirmed" doc:"How many of its tools are new or changed."`
	Agents      int             `json:"agents" doc:"How many agents were given it."`
	Tools       []UpstreamTool  `json:"tools,omitzero" doc:"Left out of a listing."`
}

// UpstreamOf puts an upstream on the wire, without its tools.
func UpstreamOf(l *upstream.Listed) Upstream {
	return Upstream{
		ID: l.ID, Name: l.Name, Auth: l.Auth, Address: l.Address, Health: l.Health, Problem: l.Problem, CheckedAt: l.CheckedAt,
		Unconfirmed: l.Unconfirmed, Agents: l.Agents,
	}
}

// UpstreamTool is one tool as its upstream offers it now.
type UpstreamTool struct {
	Name       string               `json:"name" doc:"What agents call it."`
	Class      upstream.Class       `json:"class" doc:"Until it is confirmed, the class that Countersign suggests."`
	Confirmed  bool                 `json:"confirmed"`
	Digest     string               `json:"digest" doc:"Covers the definition. Confirming names it."`
	Definition *upstream.Definition `json:"definition"`
}

// UpstreamToolOf puts a tool on the wire.
func UpstreamToolOf(t *upstream.Tool) UpstreamTool {
	return UpstreamTool{Name: t.Name, Class: t.Presumed(), Confirmed: !t.Waits(), Digest: t.Digest(), Definition: t.Offered()}
}

// UpstreamClasses is the body that confirms tools.
type UpstreamClasses struct {
	Tools []upstream.Choice `json:"tools"`
}

// UpstreamSignIn says where to sign in to an upstream.
type UpstreamSignIn struct {
	URL string `json:"authorization_url" doc:"Open it in a browser that is signed in to the console as you."`
}
