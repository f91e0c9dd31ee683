package throttle

import (
	"sync"
	"time"
)

// maxKeys bounds the memory of one period. A period that fills up ends early.
const maxKeys = 1 << 16

// Recent counts what each key did lately. It forgets an addition after one to two periods.
type Recent[K comparable] struct {
	period time.Duration

	mu                sync.Mutex
	current, previous map[K]int
	began             time.Time
}

// NewRecent returns a Recent with no counts.
func NewRecent[K comparable](period time.Duration) *Recent[K] {
	return &Recent[K]{period: period, current: map[K]int{}, began: time.Now()}
}

// Add counts one more for the key.
func (r *Recent[K]) Add(key K) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.age()
	r.current[key]++
}

// Count is the key's count.
func (r *Recent[K]) Count(key K) int {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.age()
	return r.current[key] + r.previous[key]
}

// Forget sets the key's count to zero.
func (r *Recent[K]) Forget(key K) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.current, key)
	delete(r.previous, key)
}

func (r *Recent[K]) age() {
	passed := time.Since(r.began)
	if passed < r.period && len(r.current) < maxKeys {
		return
	}
	r.previous, r.current, r.began = r.current, map[K]int{}, time.Now().Add(-passed%r.period)
	if passed >= 2*r.period {
		r.previous = nil
	}
}
