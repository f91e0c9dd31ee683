-- +goose Up
-- Search and filters in Review. Punctuation parts words, so that each segment of a path is one.
-- +goose StatementBegin
CREATE FUNCTION request_words(said text) RETURNS tsvector LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN strip(to_tsvector('simple', regexp_replace(normalize(said), '[!-/:-@[-`{-~]', ' ', 'g')));
-- +goose StatementEnd

ALTER TABLE proposals ADD COLUMN words tsvector
    GENERATED ALWAYS AS (request_words(summary || ' ' || session || ' ' || agent_note)) STORED;

-- Every search reads the entries not yet merged into the index, so there must be few.
CREATE INDEX proposals_by_words ON proposals USING gin (words) WITH (gin_pending_list_limit = 128);
CREATE INDEX proposals_by_op ON proposals (org_id, op, id) WHERE state = 'pending';
CREATE INDEX proposals_by_session ON proposals (org_id, session, id) WHERE state = 'pending' AND session <> '';
CREATE INDEX proposals_over_budget ON proposals (org_id, id)
    WHERE state = 'pending' AND because IN ('session-budget', 'daily-limit');
