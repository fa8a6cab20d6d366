//! SGLang, which has vLLM's timing keys on a span of any name.

use super::{Dialect, Draft, Field, Source};
use crate::trace::Role;

pub const DIALECT: Dialect = Dialect {
    keys: &[("gen_ai.latency.e2e", Field::Mark), ("gen_ai.usage.cached_tokens", Field::CachedTokens)],
    role,
    refine,
    ..Dialect::EMPTY
};

fn role(_: &Source<'_>, role: Option<Role>) -> Option<Role> {
    role.or(Some(Role::Model))
}

fn refine<'a>(source: &Source<'a>, draft: &mut Draft<'a>) {
    draft.stock_name(source);
}
