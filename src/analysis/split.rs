//! Prefill, decode and thinking of one model call.

use super::node::Node;
use crate::{
    trace::starts_in_any_case,
    turn::{Nanos, Split},
};

/// No model answers sooner: such a time was taken from the wrong start.
const SOONEST: u64 = 5_000_000;
/// Fewer visible tokens than this are too few to time the hidden ones by.
const FEWEST_VISIBLE: u32 = 30;

const HIDE_REASONING: &[&str] = &["gpt-", "chatgpt", "codex", "o1", "o3", "o4", "gemini"];
/// Served through OpenAI's API and its clients as often as not, so their provider label says nothing.
const STREAM_REASONING: &[&str] =
    &["gpt-oss", "claude", "deepseek", "qwen", "qwq", "glm", "kimi", "magistral", "minimax"];
const HIDING_PROVIDERS: &[&str] = &["openai", "azure.ai.openai", "gcp.gemini", "gcp.vertex_ai"];

/// A first token in the last hundredth of a call came from a proxy that buffered the stream.
pub fn is_believable(start: u64, first_token: u64, end: u64) -> bool {
    first_token > start + SOONEST && first_token < end && end - first_token > (end - start) / 100
}

/// The time that failed attempts took at the start of a call's span.
pub fn retry_time(call: &Node<'_>) -> u64 {
    call.retry_until.clamp(call.start, call.end) - call.start
}

pub fn of(call: &Node<'_>) -> Option<Split> {
    let start = call.start + retry_time(call);
    let mut first_token = call.said.first_token?;
    if first_token <= start {
        // The emitter's clock started again with the attempt that succeeded.
        first_token += retry_time(call);
    }
    if !is_believable(start, first_token, call.end) {
        return None;
    }
    let (wait, stream) = (first_token - start, call.end - first_token);
    let split = |moved: u64, thinking: Option<u64>| Split {
        prefill: Nanos(wait - moved),
        decode: Nanos(stream + moved),
        thinking: thinking.map(Nanos),
    };
    let (Some(reasoning @ 1..), Some(output @ 1..)) = (call.said.tokens.reasoning, call.said.tokens.output) else {
        return Some(split(0, call.said.tokens.reasoning.filter(|&count| count == 0).map(u64::from)));
    };
    let time_of_reasoning = |streamed: u32| (stream as f64 * f64::from(reasoning) / f64::from(streamed)) as u64;
    if hides_reasoning(call) {
        let visible = output.checked_sub(reasoning).filter(|&visible| visible >= FEWEST_VISIBLE)?;
        let estimate = time_of_reasoning(visible);
        if estimate <= 2 * wait {
            return Some(split(estimate.min(wait), Some(estimate.min(wait))));
        }
    }
    Some(split(0, Some(time_of_reasoning(output).min(stream))))
}

fn hides_reasoning(call: &Node<'_>) -> bool {
    let is = |family: &&str| starts_in_any_case(call.said.model, family);
    let by_provider = || HIDING_PROVIDERS.iter().any(|provider| provider.as_bytes() == call.said.provider);
    !STREAM_REASONING.iter().any(is) && (HIDE_REASONING.iter().any(is) || by_provider())
}
