package console

import (
	"context"

	"countersign/internal/org"
	"countersign/internal/policy"
	"countersign/internal/setup"
	"countersign/views"
)

func (accessPages) showNewOrg(v *visit, status int, form views.Form) error {
	fillForm(&form, map[string]string{"agent_writes": string(policy.Off), "verification": string(policy.On)})
	return v.page(status, "Create an org", views.NewOrg(form))
}

func (p accessPages) createOrg(v *visit) error {
	form := v.form()
	next, err := v.once(func(ctx context.Context) (string, error) {
		created, err := setup.CreateOrg(ctx, v.console.config.Reader, v.account.ID, org.New{
			Name: form.Get("name"), AgentWrites: policy.Switch(form.Get("agent_writes")), Verification: policy.Switch(form.Get("verification")),
		})
		return views.OrgURL(created, "connect"), err
	})
	if err != nil {
		return v.invalid(form, err, p.showNewOrg)
	}
	return v.done(next, form.Trimmed("name")+" is ready. Connect your first agent.")
}
