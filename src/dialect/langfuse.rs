//! The Langfuse SDKs, which put usage, cost and times in JSON text.

use serde::Deserialize;

use super::{
    Dialect, Draft, Field, Source,
    model::{Usage, tokens},
};
use crate::trace::Role;

pub const DIALECT: Dialect = Dialect {
    roles: &[(
        "langfuse.observation.type",
        &[
            ("generation", Role::Model),
            ("tool", Role::Tool),
            ("agent", Role::Agent),
            ("retriever", Role::Retrieval),
            ("embedding", Role::Embedding),
            ("span", Role::Plain),
            ("chain", Role::Plain),
            ("event", Role::Plain),
            ("guardrail", Role::Plain),
            ("evaluator", Role::Plain),
        ],
    )],
    keys: &[
        ("langfuse.observation.model.name", Field::RequestModel),
        ("langfuse.observation.metadata.finish_reason", Field::FinishReason),
        ("langfuse.observation.level", Field::Status),
        ("langfuse.environment", Field::Environment),
        ("langfuse.version", Field::AgentVersion),
        ("langfuse.release", Field::ServiceVersion),
        ("langfuse.session.id", Field::Conversation),
        ("langfuse.observation.usage_details", Field::Own),
        ("langfuse.observation.cost_details", Field::Own),
        ("langfuse.observation.completion_start_time", Field::Own),
        ("langfuse.observation.status_message", Field::Own),
        ("langfuse.observation.input", Field::Input),
        ("langfuse.observation.output", Field::Output),
    ],
    refine,
    ..Dialect::EMPTY
};

/// OpenAI's shapes, where details are parts of their totals, and Langfuse's own, where every count stands apart.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Counts {
    #[serde(alias = "input_tokens")]
    prompt_tokens: Option<f64>,
    #[serde(alias = "output_tokens")]
    completion_tokens: Option<f64>,
    #[serde(alias = "total")]
    total_tokens: Option<f64>,
    #[serde(alias = "input_tokens_details")]
    prompt_tokens_details: Option<Details>,
    #[serde(alias = "output_tokens_details")]
    completion_tokens_details: Option<Details>,
    input: Option<f64>,
    output: Option<f64>,
    #[serde(alias = "input_cached_tokens", alias = "input_cache_read")]
    cache_read_input_tokens: Option<f64>,
    #[serde(alias = "input_cache_creation")]
    cache_creation_input_tokens: Option<f64>,
    #[serde(alias = "output_reasoning")]
    output_reasoning_tokens: Option<f64>,
}

#[derive(Deserialize)]
struct Details {
    cached_tokens: Option<f64>,
    reasoning_tokens: Option<f64>,
}

#[derive(Deserialize)]
struct Costs {
    total: Option<f64>,
    input: Option<f64>,
    output: Option<f64>,
}

fn refine<'a>(source: &Source<'a>, draft: &mut Draft<'a>) {
    if draft.outcome.failed && draft.outcome.message.is_empty() {
        draft.outcome.message = source.own("langfuse.observation.status_message");
    }
    if !draft.role.has_tokens() {
        return;
    }
    if draft.name.starts_with(b"OpenAI-") || draft.name.starts_with(b"Chat") {
        draft.stock_name(source);
    }
    if let Ok(counts) = serde_json::from_slice::<Counts>(source.own("langfuse.observation.usage_details")) {
        let apart = counts.output_reasoning_tokens;
        draft.call.usage = Usage {
            input: tokens(counts.prompt_tokens.or(counts.input)),
            cached: tokens(
                counts.prompt_tokens_details.and_then(|part| part.cached_tokens).or(counts.cache_read_input_tokens),
            ),
            cache_write: tokens(counts.cache_creation_input_tokens),
            output: tokens(counts.completion_tokens.or(counts.output.map(|output| output + apart.unwrap_or(0.0)))),
            reasoning: tokens(counts.completion_tokens_details.and_then(|part| part.reasoning_tokens).or(apart)),
            total: tokens(counts.total_tokens),
            cache_apart: counts.cache_read_input_tokens.or(counts.cache_creation_input_tokens).is_some(),
            omits_zeros: false,
        };
    }
    if let Some(json @ [_, ..]) = Some(source.own("langfuse.observation.cost_details"))
        && let Ok(costs) = serde_json::from_slice::<Costs>(json)
    {
        draft.cost = costs.total.or_else(|| Some(costs.input? + costs.output.unwrap_or(0.0)));
    }
    draft.call.first_token = first_token(source).or(draft.call.first_token);
}

fn first_token(source: &Source<'_>) -> Option<u64> {
    let quoted = str::from_utf8(source.own("langfuse.observation.completion_start_time"))
        .ok()
        .filter(|text| !text.is_empty())?;
    let time: jiff::Timestamp = quoted.trim_matches('"').parse().ok()?;
    source.since_start(time.as_nanosecond().try_into().ok()?)
}
