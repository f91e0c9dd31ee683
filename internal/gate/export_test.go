package gate

import (
	"time"

	"countersign/internal/access"
)

// HoldLane makes all who enter the credential's lane gather in one group, until release.
func (g *Gate) HoldLane(credential access.Credential) (gathered func() int, release func()) {
	l, leave := g.lanes.enter(credential)
	l.patience = time.Hour
	for range laneWidth {
		l.turns <- struct{}{}
	}
	gathered = func() int {
		l.mu.Lock()
		defer l.mu.Unlock()
		if l.gathering == nil {
			return 0
		}
		return len(l.gathering.members)
	}
	return gathered, func() {
		for range laneWidth {
			l.endTurn()
		}
		leave()
	}
}

// Watch keeps the credential's lane until inUse is called, which counts its other users and the turns that are taken.
func (g *Gate) Watch(credential access.Credential) (inUse func() int) {
	l, leave := g.lanes.enter(credential)
	return func() int {
		defer leave()
		g.lanes.mu.Lock()
		defer g.lanes.mu.Unlock()
		return l.users - 1 + len(l.turns)
	}
}
