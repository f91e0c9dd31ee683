package throttle_test

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"countersign/internal/throttle"
)

func takeAll(t *testing.T, share *throttle.Share[string], key string) (n int) {
	for share.Take(t.Context(), key, 1, time.Second) == nil {
		n++
	}
	return n
}

func TestStalledKeysLeaveSomeForOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		share := throttle.NewShare[string](20)
		got := [...]int{takeAll(t, share, "a"), takeAll(t, share, "b"), takeAll(t, share, "c"), takeAll(t, share, "d")}
		if got != [...]int{16, 3, 1, 0} || share.Waiting() != 0 {
			t.Errorf("the keys got %v, and %d still wait", got, share.Waiting())
		}
	})
}

func TestANewcomerGoesBeforeAFlood(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		share := throttle.NewShare[string](2)
		takeAll(t, share, "flood")
		takeAll(t, share, "other")
		served := make(chan string, 11)
		wait := func(key string) {
			if share.Take(t.Context(), key, 1, time.Minute) == nil {
				served <- key
			}
		}
		for range 10 {
			go wait("flood")
		}
		synctest.Wait()
		go wait("newcomer")
		synctest.Wait()
		share.Return("other", 1)
		if first := <-served; first != "newcomer" || share.Waiting() != 10 {
			t.Errorf("%s was served, and %d wait", first, share.Waiting())
		}
	})
}

func TestNothingIsLostOrOverdrawnWhenWaitersGiveUp(t *testing.T) {
	share := throttle.NewShare[int](10)
	var out atomic.Int64
	var callers sync.WaitGroup
	for caller := range 32 {
		callers.Go(func() {
			for i := range 200 {
				amount := int64(1 + i%3)
				err := share.Take(t.Context(), caller%5, amount, time.Duration(i)*time.Microsecond)
				if errors.Is(err, context.DeadlineExceeded) {
					continue
				}
				if out.Add(amount) > 10 {
					t.Error("more is out than there is")
				}
				time.Sleep(time.Microsecond)
				out.Add(-amount)
				share.Return(caller%5, amount)
			}
		})
	}
	callers.Wait()
	if err := share.Take(t.Context(), 0, 10, 0); err != nil {
		t.Errorf("not all came back: %v", err)
	}
}

func TestRecentForgets(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		recent := throttle.NewRecent[string](time.Minute)
		recent.Add("a")
		time.Sleep(90 * time.Second)
		recent.Add("a")
		for _, want := range []int{2, 1, 0} {
			if got := recent.Count("a"); got != want || recent.Count("b") != 0 {
				t.Errorf("the count is %d, want %d", got, want)
			}
			time.Sleep(50 * time.Second)
		}
	})
}
