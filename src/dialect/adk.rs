//! Google's Agent Development Kit.

use super::{Dialect, Draft, Field, Source, model::split_route, source::starts_with_any};
use crate::trace::Role;

pub const DIALECT: Dialect = Dialect {
    scopes: &["gcp.vertex.agent"],
    names: &[("call_llm", Role::Model), ("invocation", Role::Plain)],
    keys: &[("gcp.vertex.agent.session_id", Field::Conversation)],
    role,
    refine,
    ..Dialect::EMPTY
};

fn role(source: &Source<'_>, role: Option<Role>) -> Option<Role> {
    // Bookkeeping for the results of parallel tools.
    if source.fields.text(Field::ToolName) == b"(merged tools)" { Some(Role::Ignore) } else { role }
}

fn refine<'a>(_: &Source<'a>, draft: &mut Draft<'a>) {
    if draft.call_id == b"<not specified>" {
        draft.call_id = b"";
    }
    // It adds reasoning to the output count, which is right for Gemini's own API. LiteLLM's count already has it, and
    // such calls are known by the provider before the model's name.
    let (route, _) = split_route(draft.call.requested);
    let usage = &mut draft.call.usage;
    if !route.is_empty()
        && !starts_with_any(route, &["models", "projects", "publishers", "tunedModels"])
        && let (Some(output), Some(reasoning)) = (usage.output, usage.reasoning)
        && output >= 2 * reasoning
    {
        usage.output = Some(output - reasoning);
    }
}
