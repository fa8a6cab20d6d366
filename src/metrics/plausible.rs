//! Keeps absurd values out of the sums. They become unknown: a clamped one would still be a wrong number.

use std::borrow::Cow;

use crate::turn::{Cost, Nanos, Step, Turn, TurnStatus};

/// A week. Anything longer comes from a missing or broken clock.
const MAX_TIME: Nanos = Nanos::from_millis(7 * 24 * 3_600_000);
/// Ten times the largest context window.
const MAX_TOKENS: u32 = 100_000_000;
const MAX_STEP_USD: f64 = 10_000.0;
const MAX_RETRIES: u32 = 10_000;
/// One trace in a million.
const MAX_WEIGHT: f64 = 1_048_576.0;

pub fn weight(turn: &Turn) -> f64 {
    if turn.weight >= 1.0 { turn.weight.min(MAX_WEIGHT) } else { 1.0 }
}

/// Whether a step's times can be believed.
pub fn is_timed(step: &Step) -> bool {
    step.duration <= MAX_TIME
}

/// The turn without absurd tokens and cost, and incomplete if its wall clock is absurd.
pub fn cleaned(turn: &Turn) -> Cow<'_, Turn> {
    if turn.duration <= MAX_TIME && turn.steps.iter().all(is_plausible) {
        return Cow::Borrowed(turn);
    }
    let mut turn = turn.clone();
    if turn.duration > MAX_TIME {
        turn.status = TurnStatus::Incomplete;
        turn.path.clear();
    }
    for step in &mut turn.steps {
        if !has_plausible_tokens(step) {
            // Its cost was probably worked out from them.
            (step.tokens, step.cost) = Default::default();
        }
        step.cost = step.cost.filter(is_plausible_cost);
        if step.retries > MAX_RETRIES {
            step.retries = 1;
        }
    }
    Cow::Owned(turn)
}

fn is_plausible(step: &Step) -> bool {
    has_plausible_tokens(step) && step.cost.as_ref().is_none_or(is_plausible_cost) && step.retries <= MAX_RETRIES
}

fn has_plausible_tokens(Step { tokens, .. }: &Step) -> bool {
    [tokens.input, tokens.cached, tokens.output, tokens.reasoning].iter().all(|count| count.unwrap_or(0) <= MAX_TOKENS)
}

fn is_plausible_cost(cost: &Cost) -> bool {
    [cost.input, cost.output].iter().all(|usd| (0.0..=MAX_STEP_USD).contains(usd))
}
