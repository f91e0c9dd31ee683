package policy

import "strings"

// Because is the stable code of one row of the decision table.
type Because string

// The codes, in the table's order.
const (
	BecausePermission         Because = "permission"
	BecauseReadOnly           Because = "read-only"
	BecauseCapability         Because = "capability"
	BecauseNeverRule          Because = "never-rule"
	BecausePersonOnly         Because = "person-only"
	BecausePosted             Because = "posted"
	BecauseAcceptedText       Because = "accepted-text"
	BecauseAutopilotForbidden Because = "autopilot-forbidden"
	BecauseUnchanged          Because = "unchanged"
	BecausePerson             Because = "person"
	BecauseRead               Because = "read"
	BecauseApproved           Because = "approved"
	BecauseAgentWritesOff     Because = "agent-writes-off"
	BecauseWritePolicy        Because = "write-policy"
	BecauseProposeOnly        Because = "propose-only"
	BecauseFolder             Because = "folder"
	BecauseAlwaysAsks         Because = "always-asks"
	BecauseAboveOpen          Because = "above-open"
	BecauseTakenAddress       Because = "taken-address"
	BecauseReplacesDoc        Because = "replaces-doc"
	BecauseStaleEdit          Because = "stale-edit"
	BecauseUntrustedOrigin    Because = "untrusted-origin"
	BecauseApprovalRequired   Because = "approval-required"
	BecauseAskRule            Because = "ask-rule"
	BecauseAskFirst           Because = "ask-first"
	BecauseCreatesOnly        Because = "creates-only"
	BecauseSessionBudget      Because = "session-budget"
	BecauseDailyLimit         Because = "daily-limit"
	BecauseAllowRule          Because = "allow-rule"
	BecauseWriteMode          Because = "write-mode"
	BecauseAlreadyRejected    Because = "already-rejected"
	BecauseQueueFull          Because = "queue-full"
)

// rowSet has one bit for each entry of table. The lowest set bit decides.
type rowSet uint64

const (
	rowPermission rowSet = 1 << iota
	rowReadOnly
	rowCapability
	rowNeverRule
	rowPersonOnly
	rowPosted
	rowAcceptedText
	rowAutopilotForbidden
	rowUnchanged
	rowPerson
	rowRead
	rowApproved
	rowAgentWritesOff
	rowWritePolicy
	rowProposeOnly
	rowFolder
	rowAlwaysAsks
	rowAboveOpen
	rowTakenAddress
	rowReplacesDoc
	rowStaleEdit
	rowUntrustedOrigin
	rowApprovalRequired
	rowAskRule
	rowAskFirst
	rowCreatesOnly
	rowSessionBudget
	rowDailyLimit
	rowAllowRule
	rowWriteMode
	rowAlreadyRejected
	rowQueueFull

	refusingRows = rowUnchanged - 1
	waitingRows  = rowAllowRule - rowAgentWritesOff
	// These refuse what would otherwise wait.
	replacingRows = rowAlreadyRejected | rowQueueFull
)

func (s *rowSet) add(row rowSet, holds bool) {
	if holds {
		*s |= row
	}
}

var table = [...]struct {
	code     Because
	sentence string
}{
	{BecausePermission, "The person this acts for may not do that in {org}, or the record is restricted. An owner or admin can change their role in Settings, under Members."},
	{BecauseReadOnly, "This connection's scope is Read, so it cannot ask for changes. Its person, an owner or an admin can use Change access on the Connect page."},
	{BecauseCapability, "This agent was not given that capability, or agents may not write in that folder. An owner or admin can change it on the agent's page or in Settings, under Folders."},
	{BecauseNeverRule, "A Never rule in {org} forbids this. An owner or admin can change it in Settings, under Rules."},
	{BecausePersonOnly, "Only a person can do this, never an agent. A member of {org} with the right role can do it in the console."},
	{BecausePosted, "A posted record never changes, and nobody can lift that. To correct one, cancel it, which posts a credit note."},
	{BecauseAcceptedText, "An agent cannot alter an accepted record. It can create one that supersedes it, or a person can edit it on the Records page."},
	{BecauseAutopilotForbidden, "Agent posting is Review only in {org}, so autopilot is refused. Ask without autopilot, or an owner or admin can change Agent posting in Settings."},
	{BecauseUnchanged, "This would alter nothing, so nothing was written."},
	{BecausePerson, "A person made this change, and their role allows it."},
	{BecauseRead, "This only reads, so it passes through."},
	{BecauseApproved, "A person approved exactly this change."},
	{BecauseAgentWritesOff, "Agent writes is off for {org}, so this waits in Review. An owner or admin can turn it on in Settings."},
	{BecauseWritePolicy, "This server's write policy is review, so this waits in Review. Its operator can change that with --write-policy."},
	{BecauseProposeOnly, "This connection's scope is Read and propose, so this waits in Review. Its person, an owner or an admin can use Change access on the Connect page."},
	{BecauseFolder, "Agents may only propose in this folder, so this waits in Review. An owner or admin can change that in Settings, under Folders."},
	{BecauseAlwaysAsks, "Deletions, administration, changes of scope or structure, and questions always wait in Review. No setting or rule lifts that."},
	{BecauseAboveOpen, "The record is, or would be, restricted, so this waits in Review. Its author, an owner or an admin can make it open on the Records page."},
	{BecauseTakenAddress, "A record is already at that path, so this waits in Review. To edit it directly, read it and send an update with its sha as expected_sha."},
	{BecauseReplacesDoc, "This supersedes a live record, so it waits in Review. No setting or rule lifts that."},
	{BecauseStaleEdit, "This is not based on the record's current version, so it waits in Review. To edit directly, read the record again and send its sha as expected_sha."},
	{BecauseUntrustedOrigin, "The connection is untrusted or the change came from outside, so this waits in Review. The connection's person, an owner or an admin can use Change access on the Connect page."},
	{BecauseApprovalRequired, "This cannot be undone and the posting mode is review, so it waits for a person's approval. An owner or admin can change Agent posting in Settings."},
	{BecauseAskRule, "An Ask rule in {org} matches, so this waits in Review. An owner or admin can change it in Settings, under Rules."},
	{BecauseAskFirst, "This agent's write mode is Ask first, so this waits in Review. Its person, an owner or an admin can change that on the agent's page."},
	{BecauseCreatesOnly, "This agent's write mode is Creates only, so this waits in Review. Its person, an owner or an admin can change that on the agent's page."},
	{BecauseSessionBudget, "This connection has used its session budget for the hour, so this waits in Review. Its person, an owner or an admin can use Reset budget on the Connect page."},
	{BecauseDailyLimit, "This agent has reached its daily limit, so this waits in Review. An owner or admin can change the limit in Settings."},
	{BecauseAllowRule, "An Allow rule lets this apply directly. An owner or admin can change it in Settings, under Rules."},
	{BecauseWriteMode, "This agent's write mode lets this apply directly. Its person, an owner or an admin can change that on the agent's page."},
	{BecauseAlreadyRejected, "A person rejected this very change in the last 24 hours. Change it as their note asks, or they can make it themselves in the console."},
	{BecauseQueueFull, "This agent has as many pending Requests as {org} allows. A reviewer can decide some in Review, or an owner or admin can raise the pending limit in Settings."},
}

// Codes lists every code, in the table's order.
func Codes() []Because {
	codes := make([]Because, len(table))
	for i, row := range table {
		codes[i] = row.code
	}
	return codes
}

// Sentence explains the code to someone in the named org, and says who can change it and where.
func (b Because) Sentence(org string) string {
	for _, row := range table {
		if row.code == b {
			return strings.Replace(row.sentence, "{org}", org, 1)
		}
	}
	return string(b)
}
