package gate

import (
	"sync/atomic"

	"countersign/internal/access"
	"countersign/internal/change"
)

// guess is what a first attempt takes for granted in order to send fewer reads. No outcome rests on it:
// the attempt goes on only if the change is direct, and then its write fails if the guess was wrong.
// Either way the next attempt reads everything.
type guess uint32

const (
	// guessDirect leaves out the budget's count, which its guard checks, and whether a create's path is free,
	// which the unique index checks.
	guessDirect guess = 1 << iota
	// guessNonePending leaves out the search for a pending twin, which the agent's count rules out.
	guessNonePending
)

// guesses remembers how each token's last change went. Tokens that share a slot only cost each other an attempt.
type guesses [1 << 12]atomic.Uint32

func (g *guesses) slot(credential access.Credential) *atomic.Uint32 {
	return &g[credential.Spread()%len(g)]
}

// rightGuess is the most that could have been taken for granted about a change.
func rightGuess(j *judgement) guess {
	switch {
	case !j.decision.Direct() || j.plan.Invalid != nil || len(j.plan.Approvals) > 0:
		return 0
	case j.view.Agent.Pending > 0:
		return guessDirect
	}
	return guessDirect | guessNonePending
}

// takeGuess sets an attempt up for its guess, and leaves none for the next.
func (s *submission) takeGuess(tx *Tx) guess {
	guessed := s.guess
	s.guess = 0
	if job, ok := s.job.(change.Creator); ok {
		job.AssumeFree(guessed&guessDirect != 0)
	}
	if guessed&guessDirect != 0 {
		tx.credential = s.credential.AssumingBudget()
	}
	if s.credential.ClaimsAgent() && s.fingerprint == nil && guessed&guessNonePending == 0 {
		s.fingerprint = fingerprint(s.credential.Org, *s.change)
	}
	return guessed
}

// checkGuess reports whether the attempt may go on, and remembers what to guess next time.
func (s *submission) checkGuess(guessed guess, j *judgement) bool {
	right := rightGuess(j)
	if j.view.IsAgent() && !s.rehearse {
		s.gate.guesses.slot(s.credential).Store(uint32(right))
	}
	return guessed&^right == 0
}
