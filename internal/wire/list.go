package wire

// The sizes of a page.
const (
	DefaultLimit = 50
	MaxLimit     = 200
)

// List is one page of a listing.
type List[T any] struct {
	Items []T    `json:"items"`
	Next  string `json:"next" doc:"Pass it as after for the next page. Empty on the last."`
}

// Each converts every item of a list.
func Each[From, To any](items []From, convert func(*From) To) []To {
	converted := make([]To, len(items))
	for i := range items {
		converted[i] = convert(&items[i])
	}
	return converted
}
