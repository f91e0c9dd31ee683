package record

import (
	"cmp"
	"math/big"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"countersign/internal/change"
)

const invoiceKind = "invoice"

type invoiceLine struct {
	Description string         `json:"description"`
	Quantity    jsontext.Value `json:"quantity"`
	UnitPrice   jsontext.Value `json:"unit_price"`
	Amount      jsontext.Value `json:"amount"`
	Other       jsontext.Value `json:",embed"`
}

// readInvoice lays out an invoice's fields as lines and a total, in exact arithmetic. shown names the fields
// that it shows in full. Fields with no lines that add up give nil, and are shown like any others.
func readInvoice(fields jsontext.Value) (invoice *change.Invoice, shown, warnings []string) {
	var sent struct {
		Currency string         `json:"currency"`
		Lines    []invoiceLine  `json:"lines"`
		Total    jsontext.Value `json:"total"`
	}
	if json.Unmarshal(fields, &sent) != nil || len(sent.Lines) == 0 {
		return nil, nil, nil
	}
	invoice = &change.Invoice{Currency: sent.Currency}
	sum, complete := new(big.Rat), true
	for _, line := range sent.Lines {
		quantity, price, amount := decimal(line.Quantity), decimal(line.UnitPrice), decimal(line.Amount)
		if line.Quantity == nil {
			quantity = big.NewRat(1, 1)
		}
		if quantity == nil || (price == nil) != (line.UnitPrice == nil) || (amount == nil) != (line.Amount == nil) || price == nil && amount == nil {
			return nil, nil, nil
		}
		shownLine := change.InvoiceLine{Description: line.Description, Quantity: digits(quantity, 0)}
		if price != nil {
			product := new(big.Rat).Mul(quantity, price)
			if amount != nil && amount.Cmp(product) != 0 && len(warnings) == 0 {
				warnings = append(warnings, "A line's amount is not its quantity times its unit price.")
			}
			amount, shownLine.UnitPrice = cmp.Or(amount, product), digits(price, 2)
		}
		shownLine.Amount = digits(amount, 2)
		invoice.Lines = append(invoice.Lines, shownLine)
		sum.Add(sum, amount)
		complete = complete && len(line.Other) == 0
	}
	invoice.Total = digits(sum, 2)
	if complete {
		shown = append(shown, "lines")
	}
	if total := decimal(sent.Total); total != nil && total.Cmp(sum) == 0 {
		shown = append(shown, "total")
	} else if total != nil {
		warnings = append(warnings, "The total field says "+digits(total, 2)+", but the lines add up to "+invoice.Total+".")
	}
	return invoice, shown, warnings
}

// No exponents: 1e999999999 is short to write and slow to compute.
var decimalPattern = regexp.MustCompile(`^-?\d{1,30}(\.\d{1,12})?$`)

// decimal reads a JSON number, or a string that spells one.
func decimal(value jsontext.Value) *big.Rat {
	text := strings.Trim(string(value), `"`)
	if !decimalPattern.MatchString(text) {
		return nil
	}
	number, _ := new(big.Rat).SetString(text)
	return number
}

// digits writes a number exactly, with at least so many decimals.
func digits(number *big.Rat, decimals int) string {
	exact, _ := number.FloatPrec()
	return number.FloatString(max(exact, decimals))
}
