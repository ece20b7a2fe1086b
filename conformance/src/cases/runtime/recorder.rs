//! Logs the runtime store's calls.

use std::time::Duration;

use storewright::Result;
use storewright::prelude::*;

use crate::harness::record;

storewright::__queue_store_methods!(record {});
storewright::__history_store_methods!(record {});
storewright::__tool_step_store_methods!(record {});
storewright::__approval_store_methods!(record {});
storewright::__runtime_store_methods!(record {});
