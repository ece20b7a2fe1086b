-- The role follows from the sender, some rows are events, the conversation names the end of the
-- current branch, and a trigger fills a required column and touches the conversation.
CREATE TABLE people (id BIGINT PRIMARY KEY, name VARCHAR(40) NOT NULL);
CREATE TABLE conversations (
  id BIGINT AUTO_INCREMENT PRIMARY KEY,
  user_id BIGINT NOT NULL,
  bot_id BIGINT NOT NULL,
  current_message_id BIGINT,
  touched INT NOT NULL DEFAULT 0,
  FOREIGN KEY (user_id) REFERENCES people (id)
);
CREATE TABLE messages (
  id BIGINT AUTO_INCREMENT PRIMARY KEY,
  conversation_id BIGINT NOT NULL,
  sender_id BIGINT NOT NULL,
  parent_id BIGINT,
  kind VARCHAR(10) NOT NULL,
  body TEXT NOT NULL,
  digest CHAR(32) NOT NULL,
  sent_at DATETIME NOT NULL,
  FOREIGN KEY (conversation_id) REFERENCES conversations (id),
  FOREIGN KEY (sender_id) REFERENCES people (id)
) DEFAULT CHARSET = utf8mb4;
CREATE TRIGGER digest BEFORE INSERT ON messages FOR EACH ROW SET NEW.digest = LEFT(SHA2(NEW.body, 256), 32);
CREATE TRIGGER touch AFTER INSERT ON messages FOR EACH ROW
BEGIN UPDATE conversations SET touched = touched + 1 WHERE id = NEW.conversation_id; END;
INSERT INTO people VALUES (7, 'A customer'), (9, 'A bot');
INSERT INTO conversations (user_id, bot_id, current_message_id) VALUES (7, 9, 3);
INSERT INTO messages (conversation_id, sender_id, parent_id, kind, body, digest, sent_at) VALUES
  (1, 7, NULL, 'text', 'Is it open?', '', '2025-03-01 12:00:00'),
  (1, 9, 1, 'event', 'The bot has joined', '', '2025-03-01 12:00:00'),
  (1, 9, 2, 'text', 'Until six.', '', '2025-03-01 12:00:01'),
  (1, 9, 2, 'text', 'Until seven.', '', '2025-03-01 12:00:02');
