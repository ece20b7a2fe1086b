/// What a role's column holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A UUIDv7 that the store makes.
    Id,
    /// A primary key: the store makes a UUIDv7 unless the database assigns one.
    RowId,
    /// An owner, or the id of an owner of one kind.
    Owner,
    /// A caller's key or id of up to 512 bytes.
    Key,
    /// A caller's name of up to 64 bytes.
    Name,
    /// ASCII text that the store makes, at most this long.
    Token(u16),
    /// One of these names.
    Label(&'static [&'static str]),
    /// One of these names, written for the app's sake and never read.
    Status(&'static [&'static str]),
    /// One of these names, or another.
    Speaker(&'static [&'static str]),
    /// Any JSON value.
    Json,
    /// Any JSON value; in a text column, plain text unless the mapping says JSON.
    Content,
    /// What did not fit the row's other columns.
    Overflow,
    /// Free text, kept exactly.
    Text,
    /// Failure text, cut to fit.
    Failure,
    /// An instant.
    Time,
    /// A number that fits 31 bits.
    Count,
    /// A 64-bit sequence number.
    Seq,
    /// An app's own counter, of any width.
    Position,
    /// The id of another row.
    Link,
    /// An embedding, in a built-in table.
    Vector,
    /// A small field of an app's own record, kept as its ORM keeps it.
    Native,
    /// The bytes in such a field.
    Bytes,
}

/// What a model's field holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// True or false.
    Bool,
    /// An integer of this many bits.
    Int(u32),
    /// A UUID.
    Uuid,
    /// Text.
    Text,
    /// One of these names.
    Enum(&'static [&'static str]),
    /// Bytes.
    Bytes,
    /// A JSON value.
    Json,
    /// An instant with an offset.
    Instant,
    /// A date and time, taken as UTC.
    Naive,
}

impl Kind {
    /// Whether a field of `shape` can hold this kind.
    pub const fn accepts(self, shape: Shape) -> bool {
        use Shape::{Bool, Bytes, Enum, Instant, Int, Json, Naive, Text, Uuid};
        match self {
            Self::Id => matches!(shape, Uuid | Text),
            Self::RowId | Self::Link => matches!(shape, Int(_) | Uuid | Text),
            Self::Position => matches!(shape, Int(_)),
            Self::Owner | Self::Key => matches!(shape, Int(_) | Uuid | Text | Bytes),
            Self::Name => matches!(shape, Text | Enum(_) | Bytes),
            Self::Token(_) => matches!(shape, Text),
            Self::Label(_) | Self::Status(_) | Self::Speaker(_) => {
                matches!(shape, Text | Enum(_) | Int(_) | Bool)
            }
            Self::Json | Self::Content | Self::Overflow => matches!(shape, Json | Text | Bytes),
            Self::Text | Self::Failure => matches!(shape, Text | Bytes),
            Self::Time => matches!(shape, Instant | Naive | Int(_) | Text),
            Self::Count => matches!(shape, Int(32..)),
            Self::Seq => matches!(shape, Int(64)),
            Self::Vector | Self::Bytes => matches!(shape, Bytes),
            Self::Native => true,
        }
    }

    /// The field types that it [`accepts`](Self::accepts), in words.
    pub const fn field_types(self) -> &'static str {
        match self {
            Self::Id => "a `Uuid` or a `String`",
            Self::RowId | Self::Link => "an integer, a `Uuid` or a `String`",
            Self::Position => "an integer",
            Self::Owner | Self::Key => "a `String`, an integer, a `Uuid` or bytes",
            Self::Name => "a `String`, an enum or bytes",
            Self::Token(_) => "a `String`",
            Self::Label(_) | Self::Status(_) | Self::Speaker(_) => {
                "a `String`, an enum, an integer or a `bool`"
            }
            Self::Json | Self::Content | Self::Overflow => "a JSON value, a `String` or bytes",
            Self::Text | Self::Failure => "a `String` or bytes",
            Self::Time => "a `chrono`, `time` or `jiff` date and time, an epoch integer or text",
            Self::Count => "an `i32` or an `i64`",
            Self::Seq => "an `i64`",
            Self::Vector | Self::Bytes => "bytes",
            Self::Native => "any type",
        }
    }

    /// The names that a column of this kind is known to hold.
    pub const fn labels(self) -> &'static [&'static str] {
        match self {
            Self::Label(labels) | Self::Status(labels) | Self::Speaker(labels) => labels,
            _ => &[],
        }
    }

    /// Whether a value can run to megabytes, and so counts against a page's size.
    pub const fn is_large(self) -> bool {
        matches!(self, Self::Json | Self::Content | Self::Overflow | Self::Text | Self::Bytes)
    }

    /// The most bytes in a value, for the kinds that are short text.
    pub const fn max_bytes(self) -> Option<usize> {
        match self {
            Self::Id | Self::RowId => Some(36),
            Self::Owner => Some("installation:".len() + 512),
            Self::Key => Some(512),
            Self::Name | Self::Speaker(_) => Some(64),
            Self::Label(_) | Self::Status(_) => Some(16),
            Self::Token(bytes) => Some(bytes as usize),
            _ => None,
        }
    }
}

impl Shape {
    /// Whether it is an integer.
    pub const fn is_int(self) -> bool {
        matches!(self, Self::Int(_))
    }

    /// Whether it holds names by itself, with no list of what stands for each.
    pub const fn holds_names(self) -> bool {
        matches!(self, Self::Text | Self::Enum(_))
    }
}
