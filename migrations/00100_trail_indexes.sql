-- +goose Up
CREATE INDEX events_by_proposal ON events (proposal_id) WHERE proposal_id IS NOT NULL;
-- Nearly every event is about one record, and a B-tree costs its writer far less than a GIN index does.
CREATE INDEX events_by_record ON events ((records[1])) WHERE records IS NOT NULL;
CREATE INDEX events_by_further_record ON events USING gin (records) WHERE cardinality(records) > 1;
