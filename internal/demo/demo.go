// Package demo fills a sample org. Every change in it goes through the gate, as a real one would.
package demo

import (
	"context"
	"strings"

	"countersign/internal/access"
	"countersign/internal/change"
	"countersign/internal/folder"
	"countersign/internal/gate"
	"countersign/internal/id"
	"countersign/internal/mint"
	"countersign/internal/org"
	"countersign/internal/policy"
	"countersign/internal/rule"
	"countersign/internal/setup"
)

// story plays changes until one fails, and keeps that error.
type story struct {
	reader *access.Reader
	gate   *gate.Gate
	minter *mint.Minter
	owner  access.Credential
	err    error
}

// Fill creates the sample org for an owner.
func Fill(ctx context.Context, reader *access.Reader, g *gate.Gate, minter *mint.Minter, owner id.Account) error {
	orgID, err := setup.CreateOrg(ctx, reader, owner, org.New{Name: "Sample Coffee Roasters", AgentWrites: policy.On})
	s := &story{reader: reader, gate: g, minter: minter, owner: access.ForSession(orgID, owner), err: err}

	do := func(who access.Credential, c change.Change) change.Answer { return s.do(ctx, who, c) }
	create := func(who access.Credential, path, body, note string) change.Answer {
		return do(who, change.Change{Op: change.OpCreate, Path: path, Body: &body, Note: note})
	}
	edit := func(who access.Credential, path, sha, body, note string, oldNew ...string) change.Answer {
		edited := strings.NewReplacer(oldNew...).Replace(body)
		return do(who, change.Change{Op: change.OpUpdate, Path: path, ExpectedSHA: sha, Body: &edited, Note: note})
	}

	returnsSHA := create(s.owner, "policies/returns", returns, "").SHA
	onboardingSHA := create(s.owner, "handbook/first-week", firstWeek, "").SHA
	roastingSHA := create(s.owner, "handbook/roast-day", roastDay, "").SHA
	create(s.owner, "wholesale/price-list-2025", oldPrices, "")
	do(s.owner, change.With(change.OpSetFolder, folder.Patch{Path: "policies", Capability: policy.CapabilityPropose}))
	do(s.owner, change.With(change.OpSetRule, rule.Patch{Rule: rule.Rule{Verdict: "ask", Kind: "invoice", When: "after.fields.total > 1000"}}))

	writer := s.connect(ctx, mint.Request{Agent: "Handbook writer", Scope: policy.ScopeWrite})
	support := s.connect(ctx, mint.Request{Agent: "Support triage", Scope: policy.ScopePropose})
	books := s.connect(ctx, mint.Request{Agent: "Bookkeeper", Scope: policy.ScopeWrite})

	s.approve(ctx, create(support, "support/grind-guide", grindGuide, "Asked nine times this month.").ProposalID)
	s.reject(ctx, create(support, "support/discount-codes", "# Discount codes\n\nOffer 30% off to anyone who complains.\n",
		"This would close tickets faster.").ProposalID, "Discounts need a person. Hand those tickets over instead.")
	create(writer, "handbook/cleaning", cleaning, "")
	edit(writer, "handbook/first-week", onboardingSHA, firstWeek, "", "Thursday: shadow a delivery round", "Thursday: shadow a wholesale delivery round")

	edit(writer, "policies/returns", returnsSHA, returns, "The shop's checkout page already promises 30 days, and this page still says 14.",
		"within 14 days", "within 30 days", "We do not take back opened bags.", "We take back an opened bag once, if the coffee was not to your taste.")
	do(books, change.Change{
		Op: change.OpPost, Path: "invoices/2027-014", Kind: "invoice", Fields: []byte(invoice), Note: "January's standing order, as delivered.",
	})
	edit(s.owner, "handbook/roast-day", roastingSHA, roastDay, "", "Warm the roaster for 20 minutes", "Warm the roaster for 30 minutes")
	edit(writer, "handbook/roast-day", roastingSHA, roastDay, "The label printer moved to the packing bench.", "in the office", "at the packing bench")
	create(support, "support/late-delivery", lateDelivery, "A reply for the most common ticket this week.")
	do(writer, change.Change{Op: change.OpDelete, Path: "wholesale/price-list-2025", Note: "These prices ended last year."})
	do(support, change.Change{Op: change.OpAsk, Body: new(plan), Note: "I will not start until you say yes."})
	return s.err
}

func (s *story) do(ctx context.Context, who access.Credential, c change.Change) (answer change.Answer) {
	if s.err == nil {
		answer, s.err = s.gate.Do(ctx, who, c)
	}
	return answer
}

func (s *story) connect(ctx context.Context, request mint.Request) (credential access.Credential) {
	var key mint.Key
	if s.err == nil {
		key, s.err = s.minter.Key(ctx, s.owner, request)
	}
	if s.err == nil {
		credential, s.err = access.ForToken(key.Token)
	}
	return credential
}

func (s *story) approve(ctx context.Context, proposal id.Proposal) {
	var view *access.View
	var request *gate.Request
	if s.err == nil {
		view, s.err = s.reader.Read(ctx, s.owner, nil)
	}
	if s.err == nil {
		request, s.err = s.gate.Inspect(ctx, view, proposal)
	}
	if s.err == nil {
		_, s.err = s.gate.Approve(ctx, s.owner, gate.Approval{Proposal: proposal, Digest: request.Digest})
	}
}

func (s *story) reject(ctx context.Context, proposal id.Proposal, note string) {
	if s.err == nil {
		s.err = s.gate.Reject(ctx, s.owner, proposal, note)
	}
}
