package views

import (
	"fmt"
	"html"
	"math"
	"strconv"
	"time"

	"countersign/internal/audit"
)

const (
	barStep      = 10 // in a chart's own units
	chartHeight  = 100
	chartsAgents = 50
)

// ActivityCharts is what agents' changes came to in a period.
type ActivityCharts struct {
	audit.Period
	Days   []audit.DayTally
	Agents []audit.AgentTally
}

// measure is one thing that is charted.
type measure struct {
	label string
	class string
	value func(*audit.Tally) float64
	text  func(*audit.Tally) string
}

func countMeasure(label, class string, count func(*audit.Tally) int) measure {
	return measure{label, class, func(t *audit.Tally) float64 { return float64(count(t)) }, func(t *audit.Tally) string { return Number(count(t)) }}
}

// measures starts with the three outcomes.
var measures = []measure{
	countMeasure("Applied directly", "applied", func(t *audit.Tally) int { return t.Applied }),
	countMeasure("Proposed", "proposed", func(t *audit.Tally) int { return t.Proposed }),
	countMeasure("Refused", "refused", func(t *audit.Tally) int { return t.Refused }),
	countMeasure("Undone", "undone", func(t *audit.Tally) int { return t.Undone }),
	{"Time to decision", "waited", func(t *audit.Tally) float64 { return t.TimeToDecision().Seconds() }, timeToDecision},
}

func timeToDecision(t *audit.Tally) string {
	switch wait := t.TimeToDecision(); {
	case t.Decided == 0:
		return "None"
	case wait < time.Minute:
		return fmt.Sprintf("%.0f s", math.Ceil(wait.Seconds()))
	case wait < time.Hour:
		return fmt.Sprintf("%.0f min", wait.Minutes())
	case wait < 48*time.Hour:
		return fmt.Sprintf("%.1f h", wait.Hours())
	default:
		return fmt.Sprintf("%.1f days", wait.Hours()/24)
	}
}

func measureColumns(first ...string) []string {
	for _, m := range measures {
		first = append(first, m.label)
	}
	return first
}

func (c *ActivityCharts) total() *audit.Tally {
	var total audit.Tally
	for _, day := range c.Days {
		total.Add(day.Tally)
	}
	return &total
}

func (c *ActivityCharts) place(day time.Time) int {
	return int(day.Sub(c.First)/(24*time.Hour)) * barStep
}

func (c *ActivityCharts) viewBox() string {
	return fmt.Sprintf("0 0 %d %d", c.place(c.Last)+barStep, chartHeight)
}

// peak is the day with the most, or nil if no day has any.
func (c *ActivityCharts) peak(m measure) (peak *audit.DayTally) {
	for i := range c.Days {
		if day := &c.Days[i]; m.value(&day.Tally) > 0 && (peak == nil || m.value(&day.Tally) >= m.value(&peak.Tally)) {
			peak = day
		}
	}
	return peak
}

func (c *ActivityCharts) peakText(m measure) string {
	if peak := c.peak(m); peak != nil {
		return "Peak " + m.text(&peak.Tally) + " on " + shortDay(peak.Day)
	}
	return "None in this period"
}

func shortDay(day time.Time) string { return day.Format("2 Jan") }

// chartBar is a rectangle in a chart's own units.
type chartBar struct {
	x, y, width, height int
	class, title        string
}

// rectangles is plain Go because a page has hundreds, and a template takes several times as long over each.
func rectangles(bars []chartBar) string {
	var svg []byte
	for _, bar := range bars {
		svg = fmt.Appendf(svg, `<rect class="%s" x="%d" y="%d" width="%d" height="%d"><title>%s</title></rect>`,
			bar.class, bar.x, bar.y, bar.width, bar.height, html.EscapeString(bar.title))
	}
	return string(svg)
}

func (c *ActivityCharts) dayBars(m measure) (bars []chartBar) {
	peak := c.peak(m)
	for i := range c.Days {
		day := &c.Days[i]
		if value := m.value(&day.Tally); value > 0 {
			height := max(int(value/m.value(&peak.Tally)*chartHeight), 4)
			bars = append(bars, chartBar{c.place(day.Day) + 1, chartHeight - height, barStep - 2, height, m.class, shortDay(day.Day) + ": " + m.text(&day.Tally)})
		}
	}
	return bars
}

// agentBars stacks an agent's outcomes, on the scale of the busiest agent's 1,000.
func (c *ActivityCharts) agentBars(t *audit.Tally) (bars []chartBar) {
	const gap, room = 4, 960
	x := 0
	for _, m := range measures[:3] {
		if value := m.value(t); value > 0 {
			width := max(int(value/float64(c.Agents[0].Changes())*room), 2*gap)
			bars = append(bars, chartBar{x, 0, width, 1, m.class, m.label + ": " + m.text(t)})
			x += width + gap
		}
	}
	return bars
}

func agentChartText(t *audit.Tally) string {
	return strconv.Itoa(t.Applied) + " applied directly, " + strconv.Itoa(t.Proposed) + " proposed, " + strconv.Itoa(t.Refused) + " refused"
}
