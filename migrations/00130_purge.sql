-- +goose Up
-- ANALYZE would copy digests, salts and the words of notes into its statistics, where a purge cannot erase them.
-- Restating a column's type drops the statistics that it has.
ALTER TABLE records ALTER salt TYPE bytea, ALTER salt SET STATISTICS 0;
ALTER TABLE approvals ALTER posted_sha TYPE text, ALTER posted_sha SET STATISTICS 0;
ALTER TABLE proposals ALTER fingerprint TYPE bytea, ALTER fingerprint SET STATISTICS 0, ALTER salt TYPE bytea, ALTER salt SET STATISTICS 0,
    ALTER sha TYPE text, ALTER sha SET STATISTICS 0, ALTER words TYPE tsvector, ALTER words SET STATISTICS 0;
ALTER TABLE idempotency_keys ALTER request TYPE bytea, ALTER request SET STATISTICS 0, ALTER answer TYPE bytea, ALTER answer SET STATISTICS 0;

-- Purge finds proposals by path. Most have only one, and so enter only the cheaper index.
CREATE INDEX proposals_to_purge ON proposals ((paths[1]), org_id) WHERE cardinality(paths) = 1;
CREATE INDEX proposals_of_several_to_purge ON proposals USING gin (paths) WITH (fastupdate = off) WHERE cardinality(paths) > 1;

-- Purge empties the request and the answer of each key that was used at one of its record's paths.
ALTER TABLE idempotency_keys ADD paths text[] NOT NULL DEFAULT '{}';
CREATE INDEX idempotency_keys_to_purge ON idempotency_keys USING gin (paths) WITH (gin_pending_list_limit = 128);

-- The one thing that may happen to an approval is that it loses its posted_sha, and then nothing can be posted on it.
DROP TRIGGER approval_immutable ON approvals;
CREATE TRIGGER approval_kept BEFORE DELETE OR TRUNCATE ON approvals
    FOR EACH STATEMENT EXECUTE FUNCTION refuse('approval_immutable');
CREATE TRIGGER approval_immutable BEFORE UPDATE ON approvals
    FOR EACH ROW WHEN (to_jsonb(NEW) <> to_jsonb(OLD) || '{"posted_sha": null}') EXECUTE FUNCTION refuse('approval_immutable');

UPDATE approvals SET posted_sha = NULL WHERE posted_sha IS NOT NULL
    AND (record_id IN (SELECT id FROM records WHERE purged) OR proposal_id IN (SELECT id FROM proposals WHERE change IS NULL));
