//! LiteLLM, as a library and as a proxy.

use super::{Dialect, Field};
use crate::trace::Role;

pub const DIALECT: Dialect = Dialect {
    roles: &[
        (
            "gen_ai.operation.name",
            &[
                ("completion", Role::Model),
                ("acompletion", Role::Model),
                ("atext_completion", Role::Model),
                ("responses", Role::Model),
                ("aresponses", Role::Model),
                ("anthropic_messages", Role::Model),
                ("embedding", Role::Embedding),
                ("aembedding", Role::Embedding),
            ],
        ),
        (
            "llm.request.type",
            &[
                ("acompletion", Role::Model),
                ("atext_completion", Role::Model),
                ("responses", Role::Model),
                ("aresponses", Role::Model),
                ("anthropic_messages", Role::Model),
                ("aembedding", Role::Embedding),
            ],
        ),
    ],
    names: &[
        ("litellm_request", Role::Model),
        ("raw_gen_ai_request", Role::Ignore),
        ("Received Proxy Server Request", Role::Plain),
    ],
    keys: &[("gen_ai.cost.total_cost", Field::Cost), ("litellm.cost.total", Field::Cost)],
    ..Dialect::EMPTY
};
