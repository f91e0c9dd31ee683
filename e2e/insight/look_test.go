package insight

import (
	"net/http"
	"testing"

	"countersign/e2e/browser"
	"countersign/e2e/harness"
)

func TestPagesInABrowser(t *testing.T) {
	t.Parallel()
	server := harness.Start(t)
	org, agent := busyOrg(t, server)
	careful := org.Owner.Key(t, "Meeting notes", "write", J{"write_mode": "ask_first"})
	approveMany(t, org, careful, "meetings", 10)
	reject(t, org, propose(t, careful, "plans/launch"))
	carelessAgent(t, org)
	server.Exec(t, `INSERT INTO tallies SELECT $1, current_date - n, unnest(ARRAY[$1::uuid, $2::uuid]), NULL, n * 7 % 23, n * 5 % 11, n % 3, n % 7 / 6, 2, 900 * (n % 9)
		FROM generate_series(1, 25) n`, org.ID, agent.ID)
	base := server.URL + "/o/" + org.ID

	b := browser.SignIn(t, org.Owner)
	b.Go(base + "/activity?target=n")
	b.Click("#per-agent summary")
	b.Want("Meeting notes", "Time to decision")
	b.Look("activity")
	for name, query := range map[string]string{"why": "because=folder", "why-edit": "target=notes/plan"} {
		b.Go(base + "/activity/" + org.Owner.Get(t, "/api/audit?"+query).Want(http.StatusOK).Text("items.0.id"))
		b.Want("Decides")
		b.Look(name)
	}
	b.Go(base + "/activity/seal")
	b.Look("seal")
	b.Go(base + "/settings/insights")
	b.Type("#field-path", "finance/new")
	b.Press("See what would happen")
	b.Click(".replay-shift summary")
	b.Want("It would be", "drafts/2")
	b.Look("insights")

	b.Go(base + "/agents/" + careful.ID)
	b.Click(`input[name=write_mode][value=normal]`)
	b.Press("Save write mode")
	b.Click(".replay-rejected summary")
	b.Want("11 of 11 Requests would have applied directly", "including 1 that a reviewer rejected", "plans/launch")
	b.Look("replay")
	b.Press("Confirm and save")
	b.Want("Write mode saved.")
}
