package notify

import (
	"fmt"
	"strings"
	"time"
	"unicode"

	"countersign/internal/change"
	"countersign/internal/channel"
	"countersign/internal/id"
	"countersign/internal/proposal"
)

const (
	maxListed = 5
	maxQuoted = 200 // characters
)

// message is a delivery with what it is to tell.
type message struct {
	to       *channel.Channel
	delivery *channel.Delivery
	listed   []proposal.Proposal
	count    int // of those listed and the rest
}

// headline holds no agent's text.
func (m *message) headline() string {
	count, noun, verb := fmt.Sprint(m.count), "Requests", "wait"
	switch m.count {
	case 1:
		noun, verb = "Request", "waits"
	case proposal.MaxCount:
		count += " or more"
	}
	switch m.delivery.Topic {
	case channel.Test:
		return "A test from Countersign for " + m.to.Org.Name
	case channel.Reminder:
		return fmt.Sprintf("%s %s still %s for review in %s", count, noun, verb, m.to.Org.Name)
	default:
		return fmt.Sprintf("%s new %s %s for review in %s", count, noun, verb, m.to.Org.Name)
	}
}

// rest is a line about the Requests that are not listed, if there are any.
func (m *message) rest() string {
	if m.count == len(m.listed) {
		return ""
	}
	return fmt.Sprintf("And %d more.\n", m.count-len(m.listed))
}

func (n *Notifier) pageURL(m *message, page string) string {
	return n.config.BaseURL + "/o/" + m.to.Org.ID.String() + "/" + page
}

func (n *Notifier) mailBody(m *message) string {
	var text strings.Builder
	fmt.Fprintf(&text, "%s.\n\n", m.headline())
	for _, p := range m.listed {
		fmt.Fprintf(&text, "- %s wants to %s\n  %s\n\n", inert(p.AgentName), inert(p.Summary), n.config.Gate.ReviewURL(m.to.Org.ID, p.ID))
	}
	fmt.Fprintf(&text, "%sOpen Review: %s\n\nChoose which mail you get: %s\n", m.rest(), n.pageURL(m, "review"), n.pageURL(m, "settings/notifications"))
	return text.String()
}

var slackEscaper = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "`", "'")

// slackBody sets an agent's text as code, where neither Slack nor its look-alikes read formatting.
func (n *Notifier) slackBody(m *message) []byte {
	plain := func(text string) string { return slackEscaper.Replace(inert(text)) }
	var text strings.Builder
	fmt.Fprintf(&text, "%s.\n", plain(m.headline()))
	for _, p := range m.listed {
		fmt.Fprintf(&text, "• `%s` wants to `%s` <%s|Open>\n", plain(p.AgentName), plain(p.Summary), n.config.Gate.ReviewURL(m.to.Org.ID, p.ID))
	}
	fmt.Fprintf(&text, "%s<%s|Open Review>", m.rest(), n.pageURL(m, "review"))
	return change.Encode(struct {
		Text        string `json:"text"`
		UnfurlLinks bool   `json:"unfurl_links"`
	}{Text: text.String()})
}

// event is the body of a signed webhook.
type event struct {
	Type      channel.Topic `json:"type"`
	Timestamp time.Time     `json:"timestamp"`
	Data      eventData     `json:"data"`
}

type eventData struct {
	Org       id.Org         `json:"org_id"`
	Proposal  id.Proposal    `json:"proposal_id,omitzero"`
	State     proposal.State `json:"state,omitempty"`
	Op        change.Op      `json:"op,omitempty"`
	Action    string         `json:"action,omitempty"`
	Agent     id.Agent       `json:"agent_id,omitzero"`
	ReviewURL string         `json:"review_url,omitempty"`
}

// eventBody is the same for every attempt.
func (n *Notifier) eventBody(m *message) []byte {
	data := eventData{Org: m.to.Org.ID}
	if len(m.listed) > 0 {
		p := m.listed[0]
		data = eventData{Org: data.Org, Proposal: p.ID, State: p.State, Op: p.Op, Agent: p.Agent, ReviewURL: n.config.Gate.ReviewURL(data.Org, p.ID)}
		if p.Op == change.OpAction {
			data.Action = p.Target
		}
		if m.delivery.Topic == channel.Created {
			data.State = proposal.Pending
		}
	}
	return change.Encode(event{Type: m.delivery.Topic, Timestamp: m.delivery.CreatedAt, Data: data})
}

var linkBreaker = strings.NewReplacer("@", "@\u200b", ".", ".\u200b", ":", ":\u200b")

// inert keeps text from becoming a link or a mention in the program that shows it,
// by a zero-width space after each character that could make one.
func inert(text string) string { return linkBreaker.Replace(oneLine(text, maxQuoted)) }

// oneLine puts a space for each character that does not print, and cuts the text to a limit.
func oneLine(text string, limit int) string {
	runes := []rune(strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) || unicode.Is(unicode.Join_Control, r) {
			return r
		}
		return ' '
	}, text))
	if len(runes) > limit {
		runes = append(runes[:limit], '…')
	}
	return string(runes)
}
