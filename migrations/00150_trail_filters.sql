-- +goose Up
-- A direct write enters only the last of these.
CREATE INDEX events_by_action ON events (org_id, action, id) WHERE action <> 'change_applied';
CREATE INDEX events_by_outcome ON events (org_id, outcome, id) WHERE outcome IN ('proposed', 'refused');
CREATE INDEX events_by_because ON events (org_id, because, id) WHERE because NOT IN ('', 'write-mode');
CREATE INDEX events_by_account ON events (org_id, account_id, id);
