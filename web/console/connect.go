package console

import (
	"context"
	"net/http"
	"net/url"

	"countersign/internal/access"
	"countersign/internal/agent"
	"countersign/internal/change"
	"countersign/internal/id"
	"countersign/internal/mint"
	"countersign/internal/policy"
	"countersign/views"
)

const connectionsPerPage = 50

// listConnections reads the page of connections that the query names. Its pager leads to path.
func listConnections(v *visit, view *access.View, filter agent.Filter, path string) (views.ConnectionList, error) {
	list := views.ConnectionList{Org: view.Org, Person: view.Person, Ended: filter.Revoked}
	filter.Before, _ = id.Parse[id.Connection](v.QueryParam("before")) // anything else is the first page
	filter.Limit = connectionsPerPage + 1
	err := v.console.config.Reader.Send(v.ctx(), view, func(b *change.Batch) { agent.QueueConnections(b, &view.Caller, filter, &list.Connections) })
	query := url.Values{}
	if filter.Revoked {
		query.Set("state", "revoked")
	}
	if !filter.Before.IsZero() {
		list.FirstURL = path + "?" + query.Encode()
	}
	if len(list.Connections) > connectionsPerPage {
		list.Connections = list.Connections[:connectionsPerPage]
		query.Set("before", list.Connections[connectionsPerPage-1].ID.String())
		list.NextURL = path + "?" + query.Encode()
	}
	return list, err
}

func (accessPages) showConnect(v *visit, status int, form views.Form) error {
	view, err := v.read(nil)
	if err != nil {
		return err
	}
	list, err := listConnections(v, view, agent.Filter{Revoked: v.QueryParam("state") == "revoked"}, v.orgURL("connect"))
	if err != nil {
		return err
	}
	fillForm(&form, map[string]string{"scope": string(policy.ScopePropose), "posting_mode": string(policy.PostingReview)})
	return v.page(status, "Connect", views.ConnectPage(list, v.console.config.BaseURL, form))
}

// replayKeyMode is replayFirst for a new key that sets the write mode of an agent that exists.
func replayKeyMode(v *visit, form views.Form) (shown bool, err error) {
	name, nameErr := change.ParseName("agent", form.Get("agent"))
	mode := policy.WriteMode(form.Get("write_mode"))
	if nameErr != nil || mode == "" {
		return false, nil //nolint:nilerr // minting meets the same, and the form says so
	}
	var existing *agent.Agent
	if _, err := v.read(func(b *change.Batch) { agent.QueueByName(b, v.org.Org, v.account.ID, name, &existing) }); err != nil {
		return false, err
	}
	page, err := v.console.ModeReplay(v.Request(), v.credential(), existing, mode, v.orgURL("connect"))
	if err != nil || page == nil {
		return false, err
	}
	return true, v.page(http.StatusOK, views.ReplayTitle, page)
}

// makeKey answers with the key itself: a redirect would have to keep it somewhere.
func (p accessPages) makeKey(v *visit) error {
	form := v.form()
	if shown, err := replayKeyMode(v, form); shown || err != nil {
		return err
	}
	token, err := v.once(func(ctx context.Context) (string, error) {
		key, err := p.minter.Key(ctx, v.credential(), mint.Request{
			Agent: form.Get("agent"), Scope: policy.Scope(form.Get("scope")), WriteMode: policy.WriteMode(form.Get("write_mode")),
			PostingMode: policy.Posting(form.Get("posting_mode")), Untrusted: form.Checked("untrusted"),
		})
		return key.Token, err
	})
	if err != nil {
		return v.invalid(form, err, p.showConnect)
	}
	return v.page(http.StatusOK, "New key", views.NewKeyPage(v.org.Org, form.Trimmed("agent"), v.console.config.BaseURL, token))
}
