-- Reserved words, spaces, Rust's keywords, a check on the role, types that no ORM knows, and
-- columns whose names the store would like for itself.
CREATE TABLE "user" (id UUID PRIMARY KEY);
CREATE TABLE "chat room" ("ref" TEXT PRIMARY KEY, "user id" TEXT NOT NULL REFERENCES "user", shape GEOMETRY NOT NULL);
CREATE TABLE "order" (
  "self" CHAR(32) PRIMARY KEY,
  "chat id" TEXT NOT NULL,
  "type" VARCHAR(20) NOT NULL CHECK ("type" IN ('human', 'ai')),
  "text" TEXT,
  "key" TEXT,
  seq INTEGER,
  "table" DECIMAL(8, 2) NOT NULL,
  "it's ""2""" REAL NOT NULL,
  "match" JSON NOT NULL,
  "public id" TEXT NOT NULL UNIQUE,
  is_deleted INTEGER NOT NULL DEFAULT 0,
  embedding F32_BLOB(3),
  "createdAt" DATETIME NOT NULL,
  "updatedAt" DATETIME NOT NULL,
  "by" TEXT NOT NULL,
  ulid CHAR(26) NOT NULL UNIQUE,
  FOREIGN KEY ("chat id") REFERENCES "chat room" ON DELETE CASCADE
);
INSERT INTO "user" VALUES ('u');
INSERT INTO "chat room" VALUES ('r', 'u', '');
INSERT INTO "order" VALUES ('m', 'r', 'human', 'Hi', 'k', 1, 0, 0, '{}', 'p', 0, NULL, 1740000000000, 1740000000000, 'u', '01JQ3V5X7Z9B1D3F5H7K9M1P3R');
