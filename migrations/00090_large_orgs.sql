-- +goose Up
-- A new note enters none of these indexes, so they cost a direct create next to nothing.
CREATE INDEX records_by_kind ON records (org_id, kind, path_key) WHERE kind <> 'note';
CREATE INDEX records_by_status ON records (org_id, status, path_key) WHERE status <> 'draft';
CREATE INDEX records_deleted ON records (org_id, path_key) WHERE deleted AND NOT purged;
-- Every list of Requests or events asks this one, for a reader who is not an owner or admin.
CREATE INDEX records_restricted ON records (id) WHERE visibility <> 'open';

-- The folder that a record is directly in, spelled so that nothing sorts between a folder and those inside it.
-- +goose StatementBegin
CREATE FUNCTION folder_order(path_key text) RETURNS text LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN replace(left(path_key, -strpos(reverse(path_key), '/')), '/', E'\x01');
-- +goose StatementEnd
CREATE INDEX records_by_folder ON records (org_id, folder_order(path_key)) WHERE indexed;

CREATE INDEX agents_by_account ON agents (org_id, account_id);
CREATE INDEX connections_that_end ON connections (org_id, id) WHERE revoked_at IS NOT NULL OR expires_at IS NOT NULL;

-- An org's own id stands for all its agents.
INSERT INTO tallies
SELECT org_id, day, org_id, restricted_to, sum(applied), sum(proposed), sum(refused), sum(undone), sum(decided), sum(waited)
FROM tallies GROUP BY org_id, day, restricted_to;
