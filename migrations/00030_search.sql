-- +goose Up
-- The words of each record, written behind the write path. A record with more words than
-- one tsvector holds has several parts.
CREATE TABLE search_words (
    record_id uuid NOT NULL,
    part      integer NOT NULL,
    org_id    uuid NOT NULL,
    version   integer NOT NULL,
    words     tsvector NOT NULL,
    PRIMARY KEY (record_id, part)
);
-- ANALYZE would copy words into its statistics, where a purge cannot erase them.
ALTER TABLE search_words ALTER words SET STATISTICS 0;
CREATE INDEX search_words_by_word ON search_words USING gin (words);
CREATE INDEX search_words_split ON search_words (org_id) WHERE part = 1;

-- +goose StatementBegin
CREATE FUNCTION erase_search_words() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM search_words WHERE record_id = NEW.id;
    RETURN NULL;
END $$;
-- +goose StatementEnd
CREATE TRIGGER purge_erases_search_words AFTER UPDATE OF purged ON records
    FOR EACH ROW WHEN (NEW.purged) EXECUTE FUNCTION erase_search_words();
