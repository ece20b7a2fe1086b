-- UUIDs as text and as bytes, an enum, a boolean, a timestamp, and names that need quoting.
CREATE TABLE `group` (id CHAR(36) PRIMARY KEY, team_id BIGINT UNSIGNED NOT NULL, title TEXT NOT NULL)
  COLLATE = utf8mb4_unicode_ci;
CREATE TABLE `chat line` (
  id BINARY(16) PRIMARY KEY,
  `group` CHAR(36) NOT NULL,
  `role` ENUM ('user', 'assistant') NOT NULL,
  `content` MEDIUMTEXT NOT NULL,
  `mod` DECIMAL(8, 2) NOT NULL,
  `a``b` VARCHAR(10) NOT NULL,
  tone SET ('dry', 'warm'),
  hidden BOOLEAN NOT NULL DEFAULT FALSE,
  created_at TIMESTAMP NULL,
  CONSTRAINT in_group FOREIGN KEY (`group`) REFERENCES `group` (id) ON DELETE CASCADE
) COLLATE = utf8mb4_unicode_ci;
