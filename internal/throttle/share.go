// Package throttle keeps one caller's flood from using up what all callers need. Its counts are one server's own.
package throttle

import (
	"container/list"
	"context"
	"sync"
	"time"
)

// greed is how many times more than it leaves free a key may hold.
const greed = 4

// Share hands out a fixed amount of something. A key alone gets about four fifths of it, so some is left
// for others even while that key's work is stalled. What comes free goes to the waiting key that holds least.
type Share[K comparable] struct {
	mu      sync.Mutex
	free    int64
	held    map[K]int64
	queues  map[K]*list.List
	tickets uint64
}

type claim struct {
	amount  int64
	ticket  uint64
	granted chan struct{}
}

// NewShare returns a Share of that amount.
func NewShare[K comparable](amount int64) *Share[K] {
	return &Share[K]{free: amount, held: map[K]int64{}, queues: map[K]*list.List{}}
}

// Take waits for the key's turn, and fails with context.DeadlineExceeded when patience runs out.
// Unless it fails, the caller must Return the amount.
func (s *Share[K]) Take(ctx context.Context, key K, amount int64, patience time.Duration) error {
	s.mu.Lock()
	queue := s.queues[key]
	if queue == nil && s.allows(key, amount) {
		s.add(key, amount)
		s.mu.Unlock()
		return nil
	}
	if queue == nil {
		queue = list.New()
		s.queues[key] = queue
	}
	s.tickets++
	c := &claim{amount: amount, ticket: s.tickets, granted: make(chan struct{})}
	place := queue.PushBack(c)
	s.mu.Unlock()

	timeUp := time.NewTimer(patience)
	defer timeUp.Stop()
	err := context.DeadlineExceeded
	select {
	case <-c.granted:
		return nil
	case <-timeUp.C:
	case <-ctx.Done():
		err = ctx.Err()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	select {
	case <-c.granted:
		s.add(key, -amount)
	default:
		s.dequeue(key, place)
	}
	s.grant()
	return err
}

// Return gives back what Take took.
func (s *Share[K]) Return(key K, amount int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.add(key, -amount)
	s.grant()
}

// Waiting counts the calls of Take that are waiting.
func (s *Share[K]) Waiting() (n int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, queue := range s.queues {
		n += queue.Len()
	}
	return n
}

func (s *Share[K]) allows(key K, amount int64) bool { return s.held[key] <= greed*(s.free-amount) }

func (s *Share[K]) add(key K, amount int64) {
	s.free -= amount
	if s.held[key] += amount; s.held[key] == 0 {
		delete(s.held, key)
	}
}

func (s *Share[K]) dequeue(key K, place *list.Element) {
	if s.queues[key].Remove(place); s.queues[key].Len() == 0 {
		delete(s.queues, key)
	}
}

func (s *Share[K]) grant() {
	for {
		var next K
		var first *claim
		for key, queue := range s.queues {
			c, _ := queue.Front().Value.(*claim)
			if s.allows(key, c.amount) &&
				(first == nil || s.held[key] < s.held[next] || s.held[key] == s.held[next] && c.ticket < first.ticket) {
				next, first = key, c
			}
		}
		if first == nil {
			return
		}
		s.dequeue(next, s.queues[next].Front())
		s.add(next, first.amount)
		close(first.granted)
	}
}
