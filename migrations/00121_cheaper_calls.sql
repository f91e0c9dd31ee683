-- +goose Up
-- Review counts the tools that wait, and comparing their definitions there would read them all.
ALTER TABLE upstream_tools ADD waits boolean NOT NULL GENERATED ALWAYS AS (offered IS DISTINCT FROM confirmed) STORED;

-- A result that fits in its page is not worth compressing.
ALTER TABLE executions SET (toast_tuple_target = 8160);

-- The same guard, without the row lock that a BEFORE trigger takes or a WHEN that each statement parses again.
DROP TRIGGER execution_starts_once ON executions;
-- +goose StatementBegin
CREATE FUNCTION check_execution_step() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF OLD.state = NEW.state
        OR OLD.state = 'queued' AND NEW.state IN ('started', 'expired')
        OR OLD.state IN ('started', 'unknown') AND NEW.state IN ('succeeded', 'failed', 'unknown') THEN
        RETURN NULL;
    END IF;
    RAISE EXCEPTION 'execution_starts_once' USING ERRCODE = 'check_violation';
END $$;
-- +goose StatementEnd
CREATE TRIGGER execution_starts_once AFTER UPDATE OF state ON executions FOR EACH ROW EXECUTE FUNCTION check_execution_step();
