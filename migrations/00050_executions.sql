-- +goose Up
-- The carrying out of an applied change somewhere else: a call to an upstream, or an outside app's action.
CREATE TABLE executions (
    id            uuid PRIMARY KEY, -- the id of the applied change
    org_id        uuid NOT NULL,
    proposal_id   uuid,
    account_id    uuid NOT NULL,
    agent_id      uuid,
    connection_id uuid,
    session       text NOT NULL,
    op            text NOT NULL,
    target        text NOT NULL,
    upstream_id   uuid,
    fingerprint   bytea, -- equal for the same call
    input         bytea, -- what to carry out; dropped once it has ended
    state         text NOT NULL,
    detail        text NOT NULL DEFAULT '',
    result        bytea,
    unheard       boolean NOT NULL DEFAULT false, -- the caller had gone when it ended
    created_at    timestamptz NOT NULL DEFAULT clock_timestamp(),
    -- While queued, the last moment to claim it. Once started, when silence makes its outcome unknown.
    due_at        timestamptz NOT NULL,
    started_at    timestamptz,
    ended_at      timestamptz
);
CREATE UNIQUE INDEX executions_by_proposal ON executions (proposal_id) WHERE proposal_id IS NOT NULL;
CREATE INDEX executions_open ON executions (op, state, due_at) WHERE state IN ('queued', 'started');
CREATE INDEX executions_by_call ON executions (fingerprint, id) WHERE fingerprint IS NOT NULL;
CREATE INDEX executions_by_agent ON executions (agent_id, upstream_id, id) WHERE upstream_id IS NOT NULL;

CREATE TRIGGER execution_starts_once BEFORE UPDATE OF state ON executions
    FOR EACH ROW WHEN (OLD.state <> NEW.state AND NOT (
        OLD.state = 'queued' AND NEW.state IN ('started', 'expired')
        OR OLD.state IN ('started', 'unknown') AND NEW.state IN ('succeeded', 'failed', 'unknown')))
    EXECUTE FUNCTION refuse('execution_starts_once');

-- Puts each step on the trail, under an id made as internal/id makes them, and wakes whoever waits on the proposal.
-- +goose StatementBegin
CREATE FUNCTION record_execution_step() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    moment timestamptz := clock_timestamp();
    micros bigint := (extract(epoch FROM moment) * 1000000)::bigint;
    event_id uuid := encode(int8send(((micros / 1000) << 16) | 28672 | (micros % 1000 * 4))
        || substring(uuid_send(gen_random_uuid()) FROM 9), 'hex');
BEGIN
    INSERT INTO events (org_id, id, at, action, account_id, agent_id, connection_id, session, op, target, proposal_id, outcome, because, tool, detail)
    VALUES (NEW.org_id, event_id, moment, 'execution_' || NEW.state, NEW.account_id, NEW.agent_id, NEW.connection_id, NEW.session,
        NEW.op, NEW.target, NEW.proposal_id, '', '', '', json_build_object('change_id', NEW.id));
    IF NEW.proposal_id IS NOT NULL AND NEW.state <> 'started' THEN
        PERFORM pg_notify('proposal_changed', NEW.proposal_id::text);
    END IF;
    RETURN NULL;
END $$;
-- +goose StatementEnd
CREATE TRIGGER execution_stepped AFTER UPDATE OF state ON executions
    FOR EACH ROW WHEN (OLD.state <> NEW.state) EXECUTE FUNCTION record_execution_step();
