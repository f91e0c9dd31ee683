package dispatch

import (
	"crypto/sha256"
	"net/http"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/jackc/pgx/v5"

	"countersign/internal/change"
	"countersign/internal/execution"
	"countersign/internal/fault"
	"countersign/internal/id"
	"countersign/internal/policy"
	"countersign/internal/proposal"
	"countersign/internal/upstream"
)

const (
	proposalLife = 7 * 24 * time.Hour
	// A queued call that no server has claimed by then is never made.
	approvedClaim, directClaim = 24 * time.Hour, time.Minute
	// repeatWindow is how long the same call can be a client's retry. Clients give up, and send again, after about a minute.
	repeatWindow = 5 * time.Minute
	// queuedTopic is announced on proposal.Channel when there is a call to claim.
	queuedTopic = "queued calls"
)

// CodeNoTool means that no upstream of the org offers a tool of that name, or that it is hidden.
const CodeNoTool fault.Code = "no-such-tool"

// Target handles call: action is the tool and payload its arguments. An applied call is queued for Run.
func Target(org id.Org, c *change.Change) (change.Job, error) { return newJob(org, c) }

type job struct {
	org  id.Org
	name string
	args jsontext.Value
	// fingerprint is equal for the same call.
	fingerprint []byte
	// inline means that Dispatcher.Call makes the call itself, straight after the commit.
	inline bool

	callable *upstream.Callable
	// Earlier calls are read only in a second round, once the first has found that there are any.
	anyEarlier, readsEarlier bool
	earlier                  []execution.Earlier
	repeats                  *execution.Execution // the call that this one is a retry of
}

// queuedCall is the input of a call's execution.
type queuedCall struct {
	Digest string         `json:"digest"`
	Args   jsontext.Value `json:"args"`
}

func newJob(org id.Org, c *change.Change) (_ *job, err error) {
	if err := c.Takes("action", "payload"); err != nil {
		return nil, err
	}
	if c.Action, err = change.ParseName("action", c.Action); err != nil {
		return nil, err
	}
	if c.Payload == nil || c.Payload.Kind() == 'n' {
		c.Payload = jsontext.Value("{}")
	}
	if c.Payload, err = change.ParseObject("payload", c.Payload); err != nil {
		return nil, err
	}
	sum := sha256.Sum256(slices.Concat(org[:], []byte(c.Action), c.Payload))
	return &job{org: org, name: c.Action, args: c.Payload, fingerprint: sum[:]}, nil
}

// Locks makes identical calls take turns.
func (j *job) Locks() change.Locks {
	return change.Locks{Names: []string{"\x00call" + string(j.fingerprint)}}
}

func (j *job) Read(b *pgx.Batch) {
	upstream.QueueCallable(b, j.org, j.name, &j.callable)
	if j.readsEarlier {
		execution.QueueEarlier(b, j.org, j.fingerprint, repeatWindow, &j.earlier)
	} else if j.inline {
		execution.QueueAnyEarlier(b, j.fingerprint, repeatWindow, &j.anyEarlier)
	}
}

func (j *job) onlyReads() bool {
	return !j.callable.Tool.Waits() && j.callable.Tool.Class == upstream.Read
}

func (j *job) Plan(scene *change.Scene) (change.Plan, error) {
	touch := change.Touch{Subject: change.Subject{Tool: j.name}, Args: j.args, Needs: change.Viewer, OnlyReads: true}
	plan := change.Plan{Target: j.name, Summary: "call " + j.name, ExpiresIn: proposalLife, Touches: []change.Touch{touch}}
	switch {
	case !scene.IsAgent():
		plan.Invalid = fault.Forbidden(fault.CodePermission, "Only an agent that was given the upstream calls its tools.")
		return plan, nil
	case j.callable == nil:
		plan.Invalid = fault.New(http.StatusNotFound, CodeNoTool, "There is no tool named %s.", j.name)
		return plan, nil
	case j.anyEarlier && !j.readsEarlier:
		j.readsEarlier = true
		return plan, change.ErrAgain
	}
	tool := &j.callable.Tool
	touch.Upstream = tool.Upstream
	if !j.onlyReads() {
		touch.OnlyReads, touch.Needs, touch.Effects = false, change.Editor, tool.Presumed().Effects()
	}
	if tool.Waits() {
		touch.Effects |= policy.EffectGate
	}
	j.repeats = j.retried(scene.Agent.ID)
	plan.Touches[0], plan.Base = touch, tool.Upstream.String()+tool.Digest()+string(tool.Class)
	plan.Invalid, plan.Unchanged, plan.Preview, plan.Write = tool.Offered().CheckNames(j.args), j.repeats != nil, j.preview, j.write
	return plan, nil
}

// retried finds the execution that this call would repeat. MCP gives a retry no mark, so it is told by what came before.
func (j *job) retried(agent id.Agent) *execution.Execution {
	i := slices.IndexFunc(j.earlier, func(e execution.Earlier) bool { return e.Agent == agent && e.Upstream == j.callable.Upstream.ID })
	if i < 0 || j.onlyReads() {
		return nil
	}
	e := &j.earlier[i]
	final := j.callable.Tool.Class == upstream.Final && e.State == execution.Succeeded && !e.Followed
	if e.Open() || e.Proposal.IsZero() && (e.Unheard || e.State == execution.Unknown || final) {
		return &e.Execution
	}
	return nil
}

func (j *job) write(b *pgx.Batch, stamp *change.Stamp) []change.Event {
	call := execution.New{Op: change.OpCall, Target: j.name, Upstream: j.callable.Upstream.ID, Fingerprint: j.fingerprint}
	switch {
	case j.inline && j.onlyReads():
	case j.inline:
		call.Started, call.Within = true, lease
		execution.QueueInsert(b, stamp, call)
	default:
		call.Input, call.Within = change.Encode(queuedCall{Digest: j.callable.Tool.Digest(), Args: j.args}), approvedClaim
		if stamp.Direct() {
			call.Within = directClaim
		}
		execution.QueueInsert(b, stamp, call)
		b.Queue(`SELECT pg_notify($1, $2)`, proposal.Channel, queuedTopic)
	}
	return nil
}
