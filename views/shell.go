package views

import (
	"slices"
	"strings"

	"countersign/internal/account"
)

// MaxWaiting is the most that the count beside Review shows.
const MaxWaiting = 99

// Shell is what surrounds a signed-in person's page.
type Shell struct {
	Title   string
	Path    string // of the request; it decides which links are current
	Flash   string
	Account account.Account
	Orgs    []account.Membership
	Org     account.Membership // zero on a page outside any org
	Waiting int                // pending Requests that the person can see
}

// place returns the two segments of the path that follow the org.
func (s Shell) place() (section, tab string) {
	rest, _ := strings.CutPrefix(s.Path, OrgURL(s.Org.Org)+"/")
	section, rest, _ = strings.Cut(rest, "/")
	tab, _, _ = strings.Cut(rest, "/")
	return section, tab
}

func (s Shell) inSettings() bool {
	section, _ := s.place()
	return section == "settings"
}

func (s Shell) sections() []Link {
	current, _ := s.place()
	switch current {
	case "agents":
		current = "connect"
	case "record":
		current = "records"
	}
	var links []Link
	for _, label := range []string{"Review", "Records", "Activity", "Connect", "Settings"} {
		section := strings.ToLower(label)
		links = append(links, Link{Label: label, URL: OrgURL(s.Org.Org, section), Current: section == current})
	}
	switch {
	case s.Waiting > MaxWaiting:
		links[0].Count = Number(MaxWaiting) + "+"
	case s.Waiting > 0:
		links[0].Count = Number(s.Waiting)
	}
	return links
}

func (s Shell) settingsTabs() []Link {
	_, current := s.place()
	var links []Link
	for _, label := range []string{"Rules", "Folders", "Kinds", "Members", "Upstreams", "Actions", "Notifications", "Insights"} {
		tab := strings.ToLower(label)
		links = append(links, Link{Label: label, URL: OrgURL(s.Org.Org, "settings", tab), Current: tab == current})
	}
	general := Link{Label: "General", URL: OrgURL(s.Org.Org, "settings"), Current: !slices.ContainsFunc(links, func(l Link) bool { return l.Current })}
	return append([]Link{general}, links...)
}

func (s Shell) fullTitle() string {
	if s.Org.Name == "" {
		return s.Title
	}
	return s.Title + " · " + s.Org.Name
}
