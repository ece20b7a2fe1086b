/// What a failure of the database comes down to. See [`Error::kind`](crate::Error::kind).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A deadlock, a serialization failure or a busy file: the transaction can run again.
    Contention,
    /// A column has changed its type under a prepared statement, which did not run.
    StaleStatement,
    /// The server cannot be reached, or the connection was lost.
    Disconnected,
    /// The server answered, but TLS or the way to log in could not be agreed.
    Handshake,
    /// No connection became free in time.
    PoolExhausted,
    /// The server is at one of its limits, such as that on connections.
    Overloaded,
    /// A statement or a lock ran past a time limit.
    TimedOut,
    /// The database takes no writes.
    ReadOnly,
    /// The disk or the database is full.
    Full,
    /// The disk failed to read or write.
    Disk,
    /// A setting of the server or of a pooler does not suit the store. The text names it.
    Setting,
    /// The transaction had failed or ended before this statement.
    NoTransaction,
    /// The database's files are damaged.
    Corrupt,
    /// The database or the schema is missing.
    NoSchema,
    /// A table or a column is missing, or has another type.
    Schema,
    /// Row-level security has been turned on since the store read the catalog.
    Restricted,
    /// A required column got no value.
    Unfilled,
    /// A unique index refused a row.
    Duplicate,
    /// A foreign key refused a change.
    ForeignKey,
    /// A column or a check refused a value.
    BadValue,
    /// The driver cannot parse the URL.
    BadUrl,
    /// The server refused the credentials, or the user lacks a right.
    Denied,
    /// Anything else.
    Other,
}
