package bench

// role is who makes a read.
type role string

const (
	owner  role = "owner"
	editor role = "editor"
	agent  role = "agent"
	nobody role = "nobody"
)

// door is the way that a read comes in.
type door string

const (
	page    door = "page"         // under /o/{org}
	outer   door = "page outside" // any org
	rest    door = "REST"         // under /api
	write   door = "write"        // a method, a path under /api and a body, in which {n} is new each time
	tool    door = "MCP"          // a name and its arguments
	command door = "command"
)

// read is one thing to time. What it asks for may hold a sampleOrg's placeholders.
type read struct {
	door door
	asks string
	as   role
	// grows marks a search, or an export of all that the org has, which is timed and held to no target.
	grows bool
}

func everyRead() (all []read) {
	add := func(through door, grows bool, roles []role, asks ...string) {
		for _, asked := range asks {
			for _, as := range roles {
				all = append(all, read{through, asked, as, grows})
			}
		}
	}
	owners, people, agents, everyone := []role{owner}, []role{owner, editor}, []role{agent}, []role{owner, editor, agent}

	add(page, false, people, "/review", "/review/pulse", "/review/verify", "/review/decided", "/review/{proposal}",
		"/records", "/records/notes/1", "/activity", "/connect", "/agents/{agent}", "/settings", "/settings/folders", "/settings/insights")
	add(page, false, owners, "/review?agent={agent}", "/review?op=update", "/review?held=1", "/review/decided?state=rejected", "/review/{proposal}/edit",
		"/records?folder=notes", "/records?kind=invoice", "/records?status=deleted",
		"/record/new", "/record/{record}/edit", "/record/{record}/history", "/record/{record}/history/1", "/record/{record}/move",
		"/record/{record}/approve_draft", "/record/{record}/delete", "/record/{record}/merge", "/record/{record}/post", "/record/{record}/purge",
		"/record/{record}/set_kind", "/record/{record}/set_status", "/record/{record}/set_visibility",
		"/activity?agent_id={agent}", "/activity?outcome=refused", "/activity?outcome=applied", "/activity?action=rule_added",
		"/activity?because=never-rule", "/activity?account_id={editor}", "/activity?record_id={record}", "/activity?proposal_id={proposal}",
		"/activity/{event}", "/activity/seal", "/activity/seal/checkpoint", "/activity/export?format=csv&record_id={record}",
		"/connect?state=revoked", "/connect/quick", "/connect/{connection}/access", "/connect/{connection}/revoke", "/connect/{connection}/undo", "/tokens",
		"/settings/rules", "/settings/rules/new", "/settings/rules/{rule}", "/settings/rules/{rule}/remove",
		"/settings/kinds", "/settings/kinds/new", "/settings/kinds/edit?name=note", "/settings/members", "/settings/members/invite", "/settings/members/{editor}/remove",
		"/settings/upstreams", "/settings/upstreams/new", "/settings/upstreams/{upstream}",
		"/settings/upstreams/{upstream}/credential", "/settings/upstreams/{upstream}/remove", "/settings/actions",
		"/settings/notifications", "/settings/notifications/channels")
	add(outer, false, owners, "/account", "/orgs/new", "/device", "{consent}")
	add(outer, false, []role{nobody}, "/login", "/forgot-password")
	add(page, true, owners, "/review?q=plans", "/records?q=minutes", "/activity?target=nowhere")

	add(rest, false, everyone, "/proposals?state=pending", "/proposals", "/proposals/{proposal}", "/records", "/records/notes/1",
		"/audit", "/tokens", "/folders", "/status")
	add(rest, false, agents, "/briefing", "/SKILLS.md", "/tools.json", "/executions/{execution}")
	add(rest, false, owners, "/proposals?state=approved", "/records?folder=notes", "/records?kind=invoice", "/records?status=archived",
		"/versions?path=notes/1", "/versions/1?path=notes/1", "/audit?agent_id={agent}", "/audit/export?since={lately}", "/audit/checkpoint",
		"/audit?action=rule_added", "/audit?because=never-rule", "/audit?account_id={editor}", "/audit?record_id={record}", "/audit?proposal_id={proposal}",
		"/agents", "/agents/{agent}", "/rules", "/rules/{rule}", "/folders/notes", "/kinds", "/kinds/note", "/members", "/invitations",
		"/orgs/{org}/agent-writes", "/orgs/{org}/settings", "/orgs/{org}/defaults",
		"/upstreams", "/upstreams/{upstream}", "/actions", "/channels", "/deliveries", "/notifications")
	add(rest, true, owners, "/records?q=minutes", "/proposals?q=plans", "/policy")

	add(tool, false, agents, `status {}`, `read {"path":"notes/1"}`, `search {"folder":"notes"}`, `proposal {"proposal_id":"{proposal}"}`)
	add(tool, true, agents, `search {"q":"minutes"}`)

	add(command, false, owners, "org agent-writes", "org verification", "org agent-posting", "review list", "review show {proposal}", "audit checkpoint")
	add(command, true, owners, "policy export", "key list")

	// These come last, as they add to every org.
	add(write, false, agents, `POST /changes {"op":"create","path":"later/{n}","body":"Text."}`, `POST /changes {"op":"create","path":"plans/later-{n}","body":"Text."}`,
		`POST /changes {"op":"create","path":"archive/{n}","body":"Text."}`, `POST /changes {"op":"ask","body":"Plan {n}?"}`)
	add(write, false, owners, `POST /changes {"op":"update","path":"notes/2","body":"Text {n}."}`, `POST /tokens {"agent":"Later {n}","scope":"write"}`,
		`POST /rules {"verdict":"never","path":"closed/{n}/**"}`, `PUT /folders/closed/{n} {"capability":"none"}`, `PUT /kinds/kind{n} {}`,
		`PATCH /orgs/{org}/settings {"daily_limit":{n}}`, `PATCH /agents/{agent} {"session_budget":{n}}`, `POST /invitations {"role":"viewer"}`)
	return all
}
