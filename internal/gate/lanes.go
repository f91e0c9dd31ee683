package gate

import (
	"slices"
	"sync"
	"time"

	"countersign/internal/access"
	"countersign/internal/id"
)

const (
	// laneWidth is how many transactions a lane has under way before further changes gather into groups.
	laneWidth = 2
	// maxGather is the longest that a group waits for one of those to end.
	maxGather = 2 * time.Millisecond
	maxGroup  = 32
)

// laneKey says whose changes may share a transaction. People's never share one with agents', as theirs carries a person's mark.
type laneKey struct {
	org    id.Org
	agents bool
}

// lane is where one org's agents, or its people, meet on their way to the database.
type lane struct {
	turns     chan struct{} // holds an element for each transaction under way
	patience  time.Duration // of a group that waits for a turn
	users     int           // guarded by lanes.mu
	mu        sync.Mutex
	gathering *group
}

// lanes holds the lanes in use.
type lanes struct {
	mu    sync.Mutex
	byKey map[laneKey]*lane
}

// enter returns the caller's lane, which they must leave.
func (ls *lanes) enter(credential access.Credential) (_ *lane, leave func()) {
	key := laneKey{credential.Org, credential.ClaimsAgent()}
	ls.mu.Lock()
	defer ls.mu.Unlock()
	l := ls.byKey[key]
	if l == nil {
		l = &lane{turns: make(chan struct{}, laneWidth), patience: maxGather}
		ls.byKey[key] = l
	}
	l.users++
	return l, func() {
		ls.mu.Lock()
		defer ls.mu.Unlock()
		if l.users--; l.users == 0 {
			delete(ls.byKey, key)
		}
	}
}

// freeTurn takes a turn if there is one now. Whoever gets one must call endTurn.
func (l *lane) freeTurn() bool {
	select {
	case l.turns <- struct{}{}:
		return true
	default:
		return false
	}
}

func (l *lane) endTurn() { <-l.turns }

// join adds a member to the group that is gathering, unless one who is in it needs the same name.
func (l *lane) join(m *member) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.gathering == nil {
		l.gathering = newGroup(l)
	}
	g := l.gathering
	if slices.ContainsFunc(m.keys, func(key int64) bool { return slices.Contains(g.keys, key) }) {
		return false
	}
	m.group, m.leads = g, len(g.members) == 0
	g.members, g.keys = append(g.members, m), append(g.keys, m.keys...)
	g.deciding.Add(1)
	if len(g.members) == maxGroup {
		l.gathering = nil
	}
	return true
}

// gather lets members join a group until it gets a turn or has waited long enough, and reports whether it got one.
func (l *lane) gather(g *group) (turn bool) {
	timeUp := time.NewTimer(l.patience)
	defer timeUp.Stop()
	select {
	case l.turns <- struct{}{}:
		turn = true
	case <-timeUp.C:
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.gathering == g {
		l.gathering = nil
	}
	return turn
}
