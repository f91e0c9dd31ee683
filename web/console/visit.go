package console

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"unicode"

	"github.com/a-h/templ"
	"github.com/labstack/echo/v4"

	"countersign/internal/account"
	"countersign/internal/change"
	"countersign/internal/fault"
	"countersign/internal/id"
	"countersign/internal/postgres"
	"countersign/internal/proposal"
	"countersign/views"
)

// visit is one request for a page.
type visit struct {
	echo.Context
	console *Console
	account account.Account // zero if nobody is signed in
	orgs    []account.Membership
	org     account.Membership // the one in the path; zero outside c.org
	waiting *int               // the count beside Review, once it is read
}

func (v *visit) ctx() context.Context { return v.Request().Context() }

// orgURL is the path of a page of this org.
func (v *visit) orgURL(segments ...string) string { return views.OrgURL(v.org.Org, segments...) }

// membership is zero if the person is not in the org.
func (v *visit) membership(org id.Org) account.Membership {
	for _, membership := range v.orgs {
		if membership.Org == org {
			return membership
		}
	}
	return account.Membership{}
}

// pathID reads the id in the path parameter named id. A malformed one is as missing as any other.
func pathID[I ~[16]byte](v *visit, what string) (I, error) {
	parsed, err := id.Parse[I](v.Param("id"))
	if err != nil {
		return parsed, fault.NotFound(what)
	}
	return parsed, nil
}

// queryID reads an id that the address may hold.
func queryID[I ~[16]byte](v *visit, name string) (parsed I, err error) {
	if text := strings.TrimSpace(v.QueryParam(name)); text != "" {
		if parsed, err = id.Parse[I](text); err != nil {
			return parsed, fault.Invalid(name, "%q in the address must be an id.", name)
		}
	}
	return parsed, nil
}

// page answers a signed-in person with a page in the layout.
func (v *visit) page(status int, title string, page templ.Component) error {
	shell := views.Shell{
		Title: title, Path: v.Request().URL.Path, Flash: v.console.sessions.PopString(v.ctx(), flashKey),
		Account: v.account, Orgs: v.orgs, Org: v.org,
	}
	if !v.org.Org.IsZero() {
		if v.waiting == nil {
			if err := v.console.config.Reader.Send(v.ctx(), nil, v.queueWaiting); err != nil {
				return err
			}
		}
		shell.Waiting = *v.waiting
	}
	if shell.Flash != "" {
		if err := v.saveSession(); err != nil {
			return err
		}
	}
	if org := v.org.Org.String(); org != "" && org != v.cookie(lastOrgCookie) {
		v.setCookie(lastOrgCookie, org)
	}
	return render(v, status, views.Layout(shell, page))
}

func (v *visit) queueWaiting(b *change.Batch) {
	v.waiting = new(int)
	proposal.QueueCount(b, v.member(), proposal.Filter{State: proposal.Pending, Limit: views.MaxWaiting + 1}, v.waiting)
}

// bare answers with a page in the bare layout.
func (v *visit) bare(status int, title string, page templ.Component) error {
	return render(v, status, views.Bare(title, page))
}

// render sends nothing unless the whole component renders.
func render(ctx echo.Context, status int, component templ.Component) error {
	html := templ.GetBuffer()
	defer templ.ReleaseBuffer(html)
	if err := component.Render(ctx.Request().Context(), html); err != nil {
		return fmt.Errorf("render page: %w", err)
	}
	ctx.Response().Header().Set(echo.HeaderContentLength, strconv.Itoa(html.Len()))
	return ctx.HTMLBlob(status, html.Bytes())
}

// redirect leads to a path on this server, and home if it is given anything else.
func (v *visit) redirect(path string) error { return v.Redirect(http.StatusSeeOther, localPath(path)) }

// done ends a form that worked: it redirects, and the next page shows the message.
func (v *visit) done(path, message string) error {
	v.console.sessions.Put(v.ctx(), flashKey, message)
	if err := v.saveSession(); err != nil {
		return err
	}
	return v.redirect(path)
}

// localPath refuses whatever a browser could read as another site: it takes \ for / and skips control characters.
func localPath(path string) string {
	beforeQuery, _, _ := strings.Cut(path, "?")
	if !strings.HasPrefix(path, "/") || strings.HasPrefix(path, "//") ||
		strings.Contains(beforeQuery, `\`) || strings.ContainsFunc(path, unicode.IsControl) {
		return "/"
	}
	return path
}

// referrer is the path of the page that the person came from, or home.
func (v *visit) referrer() string {
	from, err := url.Parse(v.Request().Referer())
	if err != nil || from.Host != v.Request().Host && from.Scheme+"://"+from.Host != v.console.config.BaseURL {
		return "/"
	}
	return localPath(from.RequestURI())
}

// problem answers with the page for an error.
func (v *visit) problem(err error) error {
	if v.Response().Committed || errors.Is(v.ctx().Err(), context.Canceled) {
		return nil
	}
	var problem views.Problem
	if known, ok := fault.As(err); ok {
		problem = views.Problem{Status: known.Status, Message: sentence(known)}
	} else {
		advice := " Try again in a moment."
		if v.Request().Method == http.MethodPost {
			advice = " What you sent may or may not have gone through, so check before you send it again."
		}
		problem = views.Problem{
			Status: http.StatusInternalServerError, Message: "The server could not finish this." + advice,
			RequestID: v.Response().Header().Get(echo.HeaderXRequestID),
		}
		v.console.config.Log.ErrorContext(v.ctx(), "page failed", "route", v.Path(), "error", err)
		if postgres.Unavailable(err) {
			problem.Status, problem.Message = http.StatusServiceUnavailable, "The database is busy or away."+advice
			return v.bare(problem.Status, problem.Title(), views.ProblemPage(problem, v.referrer())) // the layout would ask it again
		}
	}
	page := views.ProblemPage(problem, v.referrer())
	if !v.account.ID.IsZero() && v.page(problem.Status, problem.Title(), page) == nil {
		return nil
	}
	return v.bare(problem.Status, problem.Title(), page)
}
