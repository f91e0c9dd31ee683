package insight

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"countersign/e2e/harness"
	"countersign/e2e/pages"
)

// strictOrg has a past in which each part of the policy held some change back.
func strictOrg(t *testing.T, server *harness.Server) (org *harness.Org, careful *harness.Agent) {
	t.Helper()
	org = server.NewOrg(t, "on")
	writer, careful := org.Owner.Key(t, "Writer", "write"), org.Owner.Key(t, "Careful", "write", J{"write_mode": "ask_first"})
	apply(t, org, `
settings: {default_write_mode: creates_only, default_capability: propose}
folders: {notes: write, finance: propose}
agents: [{name: Careful, posting: false}]
rules: [{verdict: ask, path: notes/asked}]`).Want(http.StatusOK)
	sha := writer.Create(t, "notes/plan", "Text").Want(http.StatusOK).Text("sha")
	writer.Update(t, "notes/plan", sha, "More text").Want(http.StatusAccepted, "because", "creates-only")
	reject(t, org, propose(t, writer, "finance/forecast"))
	propose(t, writer, "finance/budget")
	propose(t, writer, "notes/asked/one")
	propose(t, writer, "elsewhere/one")
	propose(t, careful, "notes/careful")
	careful.Change(t, J{"op": "post", "path": "notes/posted", "body": "Text"}).Want(http.StatusForbidden)
	return org, careful
}

func TestEverySaveThatLoosensShowsItsReplayFirst(t *testing.T) {
	t.Parallel()
	server := harness.Start(t)
	const oneRequest = "1 of 6 Requests would have applied directly"
	for name, c := range map[string]struct {
		page, button       string
		looser, tighter    pages.Fields
		replay, afterwards string
	}{
		"default write mode": {
			"settings", "Save defaults and limits", pages.Fields{"default_write_mode": "normal"}, pages.Fields{"default_write_mode": "ask_first"},
			oneRequest, "default_write_mode: normal",
		},
		"session budget": {
			"settings", "Save defaults and limits", pages.Fields{"session_budget": "50"}, pages.Fields{"session_budget": "5"},
			"This would have made no difference", "session_budget: 50",
		},
		"posting": {
			"settings", "Save Agent posting", pages.Fields{"agent_posting": "autopilot"}, pages.Fields{"agent_posting": "review_only"},
			"Agents asked for 8 changes", "agent_posting: autopilot",
		},
		"write mode": {
			"agent", "Save write mode", pages.Fields{"write_mode": "normal"}, pages.Fields{"write_mode": "creates_only"},
			"1 of 1 Request would have applied directly", "write_mode: normal",
		},
		"capability": {
			"agent", "Save capabilities and budget", pages.Fields{"posting": "on"}, pages.Fields{"posting": pages.Untick},
			"1 of 1 refused change would have waited in Review", "ask_first\n    posting: true",
		},
		"folder": {
			"settings/folders", "Set folder", pages.Fields{"path": "Finance", "capability": "write"}, pages.Fields{"path": "finance", "capability": "none"},
			"2 of 6 Requests would have applied directly", "finance: write",
		},
		"rule": {
			"settings/rules/new", "Save rule", pages.Fields{"verdict": "allow", "path": "notes"}, pages.Fields{"verdict": "never", "path": "notes"},
			oneRequest, "verdict: allow",
		},
	} {
		t.Run(name, func(t *testing.T) {
			org, careful := strictOrg(t, server)
			owner, address, before := pages.SignIn(t, org.Owner), "/o/"+org.ID+"/"+c.page, exportPolicy(t, org)
			if c.page == "agent" {
				address += "s/" + careful.ID
			}
			replay := owner.Get(t, address).Submit(c.button, c.looser).Want(http.StatusOK, "Before you save", c.replay, "What replay cannot know")
			if exportPolicy(t, org) != before {
				t.Fatal("it was saved before it was confirmed")
			}
			replay.Submit("Confirm and save", nil).Want(http.StatusOK).Count(".flash", 1)
			org.Owner.Get(t, "/api/policy").Has(strings.ReplaceAll(c.afterwards, "\n", `\n`))
			owner.Get(t, address).Submit(c.button, c.tighter).Want(http.StatusOK).Count(".flash", 1).Count(".replay", 0)
		})
	}

	t.Run("removing a rule, clearing a folder and the default capability", func(t *testing.T) {
		org, _ := strictOrg(t, server)
		owner, settings := pages.SignIn(t, org.Owner), "/o/"+org.ID+"/settings/"
		owner.Post(t, settings+"rules/"+org.Owner.Get(t, "/api/rules").Text("items.0.id")+"/remove", nil).Want(http.StatusOK, oneRequest)
		owner.Post(t, settings+"folders/default", url.Values{"default_capability": {"write"}}).Want(http.StatusOK, oneRequest).Submit("Confirm and save", nil)
		owner.Post(t, settings+"folders", url.Values{"path": {"finance"}, "capability": {""}}).
			Want(http.StatusOK, "including 1 that a reviewer rejected").Count(".replay-rejected a", 1).
			Follow("Create finance/forecast").Want(http.StatusOK, "Why it was proposed")
	})

	t.Run("Agent writes shows it on the way on, and never on the way off", func(t *testing.T) {
		org, _ := strictOrg(t, server)
		owner, address := pages.SignIn(t, org.Owner), "/o/"+org.ID+"/settings/agent-writes"
		owner.Post(t, address, url.Values{"agent_writes": {"off"}}).Want(http.StatusOK, "Agent writes is off.")
		owner.Get(t, address).Want(http.StatusOK, "1 of 7 Requests would have applied directly").Submit("Turn on Agent writes", nil).Want(http.StatusOK, "Agent writes is on.")
	})

	t.Run("with no past, and with a mistake, there is nothing to show", func(t *testing.T) {
		fresh := server.NewOrg(t, "on")
		pages.SignIn(t, fresh.Owner).Get(t, "/o/"+fresh.ID+"/settings").Submit("Save Agent posting", pages.Fields{"agent_posting": "autopilot"}).Want(http.StatusOK, "Settings saved.")
		org, _ := strictOrg(t, server)
		pages.SignIn(t, org.Owner).Get(t, "/o/"+org.ID+"/settings/folders").Submit("Set folder", pages.Fields{"path": "a/../b", "capability": "write"}).
			Want(http.StatusUnprocessableEntity).Count(".replay", 0)
	})
}
