package main

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"countersign/internal/id"
	"countersign/internal/policy"
	"countersign/web"
)

var latencyBuckets = []float64{.001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 10, 60}

// measure registers the metrics, and returns what feeds those about requests. No label names an org or a person.
func (a *app) measure() web.Watcher {
	a.metrics = prometheus.NewRegistry()
	a.metrics.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	with := promauto.With(prometheus.WrapRegistererWithPrefix("countersign_", a.metrics))
	gauge := func(name, help string, labels prometheus.Labels, read func() int) {
		with.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help, ConstLabels: labels}, func() float64 { return float64(read()) })
	}

	gauge("build_info", "The version that is running.", prometheus.Labels{"version": version()}, func() int { return 1 })
	gauge("waiters", "Calls that wait for a decision or an outcome.", nil, func() int { return a.listener.Subscribers(namesProposal) })
	for _, outcome := range []policy.Outcome{policy.Applied, policy.Proposed, policy.Refused} {
		with.NewCounterFunc(prometheus.CounterOpts{
			Name: "decisions_total", Help: "Decisions that this server committed.", ConstLabels: prometheus.Labels{"outcome": string(outcome)},
		}, func() float64 { return float64(a.gate.Decided(outcome)) })
	}
	for name, pool := range map[string]*pgxpool.Pool{"agents": a.db.Agents, "people": a.db.People, "background": a.background.Pool()} {
		labels := prometheus.Labels{"pool": name}
		gauge("pool_connections_in_use", "Database connections in use.", labels, func() int { return int(pool.Stat().AcquiredConns()) })
		gauge("pool_connections_max", "The size of the pool.", labels, func() int { return int(pool.Stat().MaxConns()) })
	}
	for name, queued := range map[string]func() int{"agents": a.reader.QueuedAgents, "people": a.reader.QueuedPeople} {
		gauge("pool_queued", "Requests that wait for their turn at the pool.", prometheus.Labels{"pool": name}, queued)
	}

	requests := with.NewCounterVec(prometheus.CounterOpts{Name: "http_requests_total", Help: "Requests answered."},
		[]string{"method", "route", "status"})
	latencies := with.NewHistogramVec(prometheus.HistogramOpts{
		Name: "http_request_duration_seconds", Help: "Time to answer, waits included.", Buckets: latencyBuckets,
	}, []string{"method", "route"})
	return func(_ context.Context, r web.Answered) {
		requests.WithLabelValues(r.Method, r.Route, strconv.Itoa(r.Status)).Inc()
		latencies.WithLabelValues(r.Method, r.Route).Observe(r.Took.Seconds())
	}
}

// namesProposal tells a caller's wait from the server's own, for work.
func namesProposal(payload string) bool {
	_, err := id.Parse[id.Proposal](payload)
	return err == nil
}

// operatorHandler serves what only the operator should reach.
func (a *app) operatorHandler() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(a.metrics, promhttp.HandlerOpts{}))
	mux.HandleFunc("GET /routes", func(w http.ResponseWriter, _ *http.Request) {
		var lines []string
		for _, route := range a.echo.Routes() {
			lines = append(lines, route.Method+" "+route.Path)
		}
		slices.Sort(lines)
		fmt.Fprintln(w, strings.Join(lines, "\n"))
	})
	return mux
}
