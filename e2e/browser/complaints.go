package browser

import (
	"sync"

	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
)

// Complaint is an error in the browser's console: a script's, a failed load, or a breach of the content security policy.
type Complaint struct{ URL, Text string }

// Complaints starts listening to the console. The function gives those that came since it was last called.
func (b *Browser) Complaints() func() []Complaint {
	b.tb.Helper()
	var mu sync.Mutex
	var heard []Complaint
	err := chromedp.Listen(b.ctx, func(event any) {
		mu.Lock()
		defer mu.Unlock()
		switch e := event.(type) {
		case *log.EventEntryAdded:
			if e.Entry.Level == "error" {
				heard = append(heard, Complaint{URL: e.Entry.URL, Text: e.Entry.Text})
			}
		case *runtime.EventExceptionThrown:
			heard = append(heard, Complaint{Text: (&chromedp.ExceptionError{ExceptionDetails: e.ExceptionDetails}).Error()})
		case *runtime.EventConsoleAPICalled:
			if e.Type == "error" {
				heard = append(heard, Complaint{Text: "a script called console.error"})
			}
		}
	})
	if err != nil {
		b.tb.Fatal(err)
	}
	return func() (since []Complaint) {
		mu.Lock()
		defer mu.Unlock()
		since, heard = heard, nil
		return since
	}
}
