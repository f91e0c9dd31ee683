package record

import (
	"slices"
	"testing"
)

func TestInvoicesAddUpExactly(t *testing.T) {
	for _, c := range []struct {
		fields, total string
		shown         []string
		warnings      int
	}{
		{`{"lines":[{"quantity":3,"unit_price":0.1},{"amount":"0.20"}],"total":0.5}`, "0.50", []string{"lines", "total"}, 0},
		{`{"lines":[{"quantity":0.5,"unit_price":0.125}]}`, "0.0625", []string{"lines"}, 0},
		{`{"lines":[{"unit_price":12345678901234567890.01}]}`, "12345678901234567890.01", []string{"lines"}, 0},
		{`{"lines":[{"unit_price":10}],"total":1}`, "10.00", []string{"lines"}, 1},
		{`{"lines":[{"quantity":2,"unit_price":10,"amount":5}]}`, "5.00", []string{"lines"}, 1},
		{`{"lines":[{"unit_price":10,"pay_to":"elsewhere"}]}`, "10.00", nil, 0},
		{`{"lines":[{"unit_price":1e999999999}]}`, "", nil, 0},
		{`{"lines":[{"description":"No price"}]}`, "", nil, 0},
		{`{"lines":"none"}`, "", nil, 0},
	} {
		invoice, shown, warnings := readInvoice([]byte(c.fields))
		total := ""
		if invoice != nil {
			total = invoice.Total
		}
		if total != c.total || !slices.Equal(shown, c.shown) || len(warnings) != c.warnings {
			t.Errorf("%s: total %q, shown %v, warnings %q", c.fields, total, shown, warnings)
		}
	}
}
