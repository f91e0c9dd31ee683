package agents

import (
	"strings"
	"testing"

	"countersign/e2e/harness"
)

const supersedesNothing = "supersedes nothing"

func naming(name string) string { return "---\nsupersedes: " + name + "\n---\n" }

func TestSupersedesReadsANameAsAFileWouldMeanIt(t *testing.T) {
	t.Parallel()
	server := harness.Start(t)
	for _, c := range []struct {
		name    string
		records []string
		want    string
	}{
		{"old.md", []string{"old"}, "old"},
		{"Old.MARKDOWN", []string{"old", "adr/old"}, "adr/old"},
		{"old.md", []string{"adr/old", "adr/old.md"}, "adr/old.md"},
		{"old.md", []string{"old", "old.md"}, "old.md"},
		{"adr/old.md", []string{"adr/old", "adr/adr/old"}, "adr/old"},
		{"/old.md", []string{"old", "adr/old"}, "old"},
		{"./old.md", []string{"old", "adr/old"}, "adr/old"},
		{"../old.md", []string{"old", "adr/old"}, "old"},
		{"../plans/old", []string{"plans/old"}, "plans/old"},
		{"[adr/old, old.md]", []string{"old", "adr/old"}, "adr/old"},
		{"old", []string{"old", "adr/old"}, "old"},
		{"old.txt", []string{"old"}, ""},
		{"../../old.md", []string{"old"}, ""},
		{".md", []string{"adr"}, ""},
	} {
		owner := server.NewOrg(t, "on").Owner
		for _, path := range c.records {
			owner.Create(t, path, "Old.").Want(200)
		}
		message := owner.Create(t, "adr/new", naming(c.name)).Want(200).Text("message")
		if strings.Contains(message, supersedesNothing) != (c.want == "") {
			t.Errorf("%s is answered with %q", c.name, message)
		}
		for _, path := range c.records {
			if status := owner.Read(t, path).Text("status"); (status == "superseded") != (path == c.want) {
				t.Errorf("%s among %q leaves %s %s", c.name, c.records, path, status)
			}
		}
	}
}

func TestSupersedingByAFileNameIsDecidedLikeAnyOther(t *testing.T) {
	t.Parallel()
	org := harness.Start(t).NewOrg(t, "on")
	agent := org.Owner.Key(t, "Writer", "write")
	for _, path := range []string{"adr/old", "secret/old"} {
		org.Owner.Create(t, path, "Old.").Want(200)
	}
	org.Administer(t, "set_folder", J{"path": "secret", "capability": "none"})
	for _, name := range []string{"../secret/old.md", "../secret/absent.md"} {
		agent.Create(t, "adr/new", naming(name)).Want(403, "because", "capability").Lacks(supersedesNothing)
	}
	proposal := agent.Create(t, "adr/new", naming("old.md")).Want(202, "because", "replaces-doc").Text("proposal_id")
	sha := org.Owner.Approve(t, proposal).Want(200).Text("sha")
	agent.Read(t, "adr/old").Want(200, "status", "superseded")
	agent.Update(t, "adr/new", sha, naming("old.md")+"More.").Want(200).Lacks(supersedesNothing)

	waits := agent.Change(t, J{"op": "create", "path": "adr/other", "body": naming("absent.md"), "origin": "external"}).Want(202).Has(supersedesNothing)
	org.Owner.Get(t, "/api/proposals/"+waits.Text("proposal_id")).Has(supersedesNothing)
}
