//! The fields of OTLP's trace messages, one module a message.

/// The `code` of a failed span's status.
pub const STATUS_ERROR: u64 = 2;

macro_rules! messages {
    ($($(#[$meta:meta])* $message:ident { $($(#[$field_meta:meta])* $field:ident = $number:literal $kind:ident,)* })*) => {
        $($(#[$meta])* pub mod $message {
            use crate::otlp::wire;
            $($(#[$field_meta])* pub const $field: wire::Tag = wire::tag($number, wire::$kind);)*
        })*
    };
}

messages! {
    request {
        RESOURCE_SPANS = 1 BYTES,
    }
    /// `ResourceSpans` and `ScopeSpans`, which have one shape: what their members share, and the members.
    group {
        HEAD = 1 BYTES,
        MEMBER = 2 BYTES,
        SCHEMA_URL = 3 BYTES,
        /// Where senders from before OTLP 0.19 may put a resource's scopes.
        LIBRARY_SPANS = 1000 BYTES,
    }
    resource {
        ATTRIBUTE = 1 BYTES,
        DROPPED_ATTRIBUTES = 2 VARINT,
        ENTITY_REF = 3 BYTES,
    }
    entity_ref {
        SCHEMA_URL = 1 BYTES,
        TYPE = 2 BYTES,
        ID_KEY = 3 BYTES,
        DESCRIPTION_KEY = 4 BYTES,
    }
    scope {
        NAME = 1 BYTES,
        VERSION = 2 BYTES,
        ATTRIBUTE = 3 BYTES,
        DROPPED_ATTRIBUTES = 4 VARINT,
    }
    span {
        TRACE_ID = 1 BYTES,
        ID = 2 BYTES,
        TRACE_STATE = 3 BYTES,
        PARENT = 4 BYTES,
        NAME = 5 BYTES,
        KIND = 6 VARINT,
        START = 7 FIXED64,
        END = 8 FIXED64,
        ATTRIBUTE = 9 BYTES,
        DROPPED_ATTRIBUTES = 10 VARINT,
        EVENT = 11 BYTES,
        DROPPED_EVENTS = 12 VARINT,
        LINK = 13 BYTES,
        DROPPED_LINKS = 14 VARINT,
        STATUS = 15 BYTES,
        FLAGS = 16 FIXED32,
        /// Not OTLP. The only field of a span that stands in for one that could not be transcoded: the reason.
        UNREADABLE = 500_000_000 BYTES,
    }
    event {
        TIME = 1 FIXED64,
        NAME = 2 BYTES,
        ATTRIBUTE = 3 BYTES,
        DROPPED_ATTRIBUTES = 4 VARINT,
    }
    link {
        TRACE_ID = 1 BYTES,
        SPAN_ID = 2 BYTES,
        TRACE_STATE = 3 BYTES,
        ATTRIBUTE = 4 BYTES,
        DROPPED_ATTRIBUTES = 5 VARINT,
        FLAGS = 6 FIXED32,
    }
    status {
        MESSAGE = 2 BYTES,
        CODE = 3 VARINT,
    }
    key_value {
        KEY = 1 BYTES,
        VALUE = 2 BYTES,
    }
    any_value {
        TEXT = 1 BYTES,
        BOOL = 2 VARINT,
        INT = 3 VARINT,
        DOUBLE = 4 FIXED64,
        LIST = 5 BYTES,
        MAP = 6 BYTES,
        BINARY = 7 BYTES,
    }
    /// `ArrayValue` and `KeyValueList`.
    list {
        ITEM = 1 BYTES,
    }
}
