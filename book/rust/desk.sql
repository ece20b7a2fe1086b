CREATE TABLE tickets (id INTEGER PRIMARY KEY, customer_id INTEGER NOT NULL);
CREATE TABLE replies (
  id INTEGER PRIMARY KEY,
  ticket_id INTEGER NOT NULL REFERENCES tickets (id),
  from_customer BOOLEAN NOT NULL,
  body TEXT NOT NULL,
  channel TEXT NOT NULL,
  private BOOLEAN NOT NULL DEFAULT 0,
  created_at TIMESTAMP NOT NULL DEFAULT CURRENT_TIMESTAMP
);
INSERT INTO tickets VALUES (1, 7);
INSERT INTO replies (ticket_id, from_customer, body, channel, private) VALUES
  (1, 1, 'My parcel never came.', 'email', 0),
  (1, 0, 'Third claim this year.', 'note', 1);
