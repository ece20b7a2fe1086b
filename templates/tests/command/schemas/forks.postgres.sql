-- Branches that hang from an empty root by child pointers, words in JSON, a value from the
-- conversation, a column that a trigger fills, policies, and stars that refer to a message.
CREATE TYPE voice AS ENUM ('ROOT', 'HUMAN', 'AI');
CREATE TABLE teams (id serial PRIMARY KEY, slug text NOT NULL UNIQUE);
CREATE TABLE members (id uuid PRIMARY KEY, email text NOT NULL UNIQUE CHECK (email LIKE '%@%'));
CREATE TABLE threads (
  id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  member_id uuid NOT NULL REFERENCES members,
  team_id integer NOT NULL REFERENCES teams,
  title text NOT NULL,
  said integer NOT NULL DEFAULT 0
);
CREATE TABLE thread_messages (
  id serial PRIMARY KEY,
  thread_id bigint NOT NULL REFERENCES threads,
  team_id integer REFERENCES teams,
  parent_id integer REFERENCES thread_messages,
  active_child_id integer REFERENCES thread_messages,
  speaker voice NOT NULL,
  blocks jsonb NOT NULL,
  cost numeric(8, 2) NOT NULL,
  size integer NOT NULL,
  created_at_ms bigint NOT NULL
);
CREATE TABLE stars (message_id integer PRIMARY KEY REFERENCES thread_messages);
CREATE TABLE audit (message_id integer NOT NULL);
CREATE FUNCTION measure(blocks jsonb) RETURNS integer LANGUAGE sql AS 'SELECT length(blocks::text)';
CREATE FUNCTION on_message() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  NEW.size := measure(NEW.blocks);
  INSERT INTO audit VALUES (NEW.id);
  RETURN NEW;
END $$;
CREATE TRIGGER on_message BEFORE INSERT ON thread_messages FOR EACH ROW EXECUTE FUNCTION on_message();
ALTER TABLE threads ENABLE ROW LEVEL SECURITY;
CREATE POLICY own ON threads USING (member_id::text = current_setting('app.member', true));
INSERT INTO teams (slug) VALUES ('confidential-team');
INSERT INTO members VALUES ('00000000-0000-4000-8000-000000000001', 'confidential@example.com');
INSERT INTO threads (member_id, team_id, title) VALUES ('00000000-0000-4000-8000-000000000001', 1, 'A confidential title');
INSERT INTO thread_messages (thread_id, team_id, parent_id, speaker, blocks, cost, created_at_ms) VALUES
  (1, 1, NULL, 'ROOT', '[]', 0, 1740000000000),
  (1, 1, 1, 'HUMAN', '[{"type": "text", "text": "A confidential question"}]', 0, 1740000001000),
  (1, 1, 2, 'AI', '[{"type": "text", "text": "A confidential answer"}]', 0.02, 1740000002000),
  (1, 1, 2, 'AI', '[{"type": "text", "text": "An abandoned one"}, {"type": "file", "name": "confidential.pdf"}]', 0.02, 1740000003000);
UPDATE thread_messages SET active_child_id = id + 1 WHERE id < 3;
