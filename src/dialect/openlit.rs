//! OpenLIT.

use super::{Dialect, Draft, Field, Source};

pub const DIALECT: Dialect = Dialect {
    scopes: &["openlit"],
    keys: &[("gen_ai.client.token.usage", Field::TotalTokens)],
    refine,
    ..Dialect::EMPTY
};

fn refine<'a>(source: &Source<'a>, draft: &mut Draft<'a>) {
    // Its first-token time starts with the first chunk, and its time per token is not per token.
    if !source.fields.has(Field::FirstTokenSeconds) {
        draft.call.first_token = None;
    }
    // It writes a cost of zero for a model that is not in its price list.
    draft.cost = draft.cost.filter(|&usd| usd > 0.0);
}
