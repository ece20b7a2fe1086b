-- A question and its answer in one row, numbered within a chat, with times as text. No foreign key
-- leads to the chat, and a trigger counts the rows.
CREATE TABLE chats (uuid TEXT PRIMARY KEY, user_id TEXT NOT NULL, model TEXT NOT NULL, turns INTEGER NOT NULL DEFAULT 0);
CREATE TABLE chat_turns (
  session_id TEXT,
  chat_id TEXT NOT NULL,
  turn_index INTEGER NOT NULL,
  prompt TEXT NOT NULL CHECK (length(prompt) <= 4000),
  response TEXT,
  model TEXT,
  status TEXT NOT NULL DEFAULT 'pending',
  created_at TEXT NOT NULL,
  updated_at TEXT NOT NULL,
  PRIMARY KEY (chat_id, turn_index)
);
CREATE TRIGGER count_turns AFTER INSERT ON chat_turns
BEGIN UPDATE chats SET turns = turns + 1 WHERE uuid = NEW.chat_id; END;
INSERT INTO chats (uuid, user_id, model) VALUES ('c-1', 'u-1', 'small');
INSERT INTO chat_turns VALUES
  (NULL, 'c-1', 1, 'What is the time?', 'Noon.', 'small', 'complete', '2025-03-01T12:00:00.000Z', '2025-03-01T12:00:00.000Z'),
  (NULL, 'c-1', 2, 'And now?', 'Past noon.', 'small', 'complete', '2025-03-01T12:01:00.000Z', '2025-03-01T12:01:00.000Z');
