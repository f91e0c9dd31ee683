package administration

import (
	"net/http"
	"testing"

	"countersign/e2e/browser"
	"countersign/e2e/harness"
	"countersign/e2e/mailtest"
)

func TestFromInvitationToResetInABrowser(t *testing.T) {
	t.Parallel()
	box := mailtest.Start(t)
	o, email := harness.Start(t, box.Flags()...).NewOrg(t, "on"), "someone.with.a.rather.long.address@accounts-payable.example.com"
	link, b := invitation(t, o.Owner, "editor"), browser.Open(t)
	b.Go(link)
	b.Type("[name=email]", email)
	b.Press("Continue by email")
	b.Look("join-sent")
	b.Go(mailedLink.FindString(box.Wait(t, email, 1).Body))
	b.Look("join-proven")
	b.Type("[name=password]", harness.Password)
	b.Press("Create account and join")
	b.Want("Your account is ready")
	b.Go(invitation(t, o.Server.NewOrg(t, "on").Owner, "viewer"))
	b.Look("join-signed-in")

	b.Go(o.Server.URL + "/o/" + o.ID + "/connect")
	b.Type("[name=agent]", "Bookkeeper")
	b.Press("Make key")
	b.Go(o.Server.URL + "/account")
	b.Look("account-password")
	b.Go(o.Server.URL + "/forgot-password")
	b.Type("[name=email]", email)
	b.Press("Mail me a link")
	b.Go(mailedLink.FindString(box.Wait(t, email, 2).Body))
	b.Look("reset")
	b.Type("[name=password]", nextPassword)
	b.Press("Set password")
	b.Want("and so are your agents' connections")
	b.Look("reset-done")
	b.Go(o.Server.URL + "/o/" + o.ID + "/connect?state=revoked")
	if revoked := b.Text("[data-connection] a[href*=agents]"); revoked != "Bookkeeper" {
		t.Errorf("the Revoked tab lists %q", revoked)
	}
	b.Look("revoked")
	if status := b.Go(o.Server.URL + "/join?token=cut"); status != http.StatusGone {
		t.Errorf("a dead invitation answers %d", status)
	}
	b.Look("join-dead")
}
