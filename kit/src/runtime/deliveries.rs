use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::ByteSize;
use crate::types::Textual;
use crate::types::keys::text_id;
use crate::types::limits::{KEY_BYTES, NAME_BYTES};

text_id!(
    /// A service that sends messages. 1 to 64 bytes.
    Provider, "provider", NAME_BYTES
);
text_id!(
    /// A provider's own id for a message. 1 to 512 bytes.
    ProviderMessageId, "provider message id", KEY_BYTES
);

/// A provider's acceptance of an outbound item.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Receipt {
    /// Who accepted it.
    pub provider: Provider,
    /// What they call it.
    pub message_id: ProviderMessageId,
}

/// What became of a sent message.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum DeliveryStatus {
    /// It reached the recipient.
    Delivered,
    /// The recipient opened it.
    Read,
    /// It could not be delivered.
    Failed,
}

impl Textual for DeliveryStatus {}

/// A provider's report on a message, to record.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub struct DeliveryReport {
    /// The message.
    pub receipt: Receipt,
    /// What became of it.
    pub status: DeliveryStatus,
}

/// A recorded report.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Delivery {
    /// What became of the message.
    pub status: DeliveryStatus,
    /// When the store first recorded this.
    pub recorded_at: Timestamp,
}

impl Receipt {
    /// `provider` accepted the item as `message_id`.
    pub fn new(provider: Provider, message_id: ProviderMessageId) -> Self {
        Self { provider, message_id }
    }
}

impl DeliveryReport {
    /// The message with `receipt` reached `status`.
    pub fn new(receipt: Receipt, status: DeliveryStatus) -> Self {
        Self { receipt, status }
    }
}

impl Delivery {
    /// A report of `status`, recorded at `recorded_at`.
    pub fn new(status: DeliveryStatus, recorded_at: Timestamp) -> Self {
        Self { status, recorded_at }
    }
}

impl ByteSize for DeliveryReport {
    fn byte_size(&self) -> usize {
        0
    }
}
