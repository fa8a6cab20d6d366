//! Gemini CLI, which has operation names of its own.

use super::Dialect;
use crate::trace::Role;

pub const DIALECT: Dialect = Dialect {
    roles: &[(
        "gen_ai.operation.name",
        &[
            ("llm_call", Role::Model),
            ("tool_call", Role::Tool),
            ("agent_call", Role::Agent),
            ("user_prompt", Role::Agent),
            ("system_prompt", Role::Plain),
            ("schedule_tool_calls", Role::Plain),
        ],
    )],
    ..Dialect::EMPTY
};
