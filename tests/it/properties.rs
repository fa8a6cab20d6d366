//! What holds for any trace, however broken.

use agent_latency_exporter::turn::{Nanos, StepType};
use opentelemetry_proto::tonic::trace::v1::span::SpanKind;
use proptest::{collection::vec, prelude::*, sample::Index};

use crate::support::{
    rig::{Rig, turn, turns_with},
    spans::{Built, agent, chat, span, tool},
};

/// Mostly trees whose children fit, with every kind of misfit mixed in.
fn traces() -> impl Strategy<Value = Vec<Built>> {
    let times = (0..100_u64, 0..120_u64);
    vec((any::<Index>(), 0..8_u8, times, 0..24_u8, 0..3_usize), 1..40).prop_map(|plans| {
        let mut extents = vec![(0, 60_000)];
        let mut spans = vec![span(1, 0, "root", 0, 60_000)];
        let count = plans.len() as u64;
        for (id, (parent, role, (offset, length), oddity, scope)) in (2..).zip(plans) {
            let above = parent.index(extents.len());
            let (from, to) = extents[above];
            let start = from + (to - from) * offset / 100;
            let end = start + (to - start) * length / 100;
            extents.push((start, end));
            let parent = match oddity {
                0 => 999,
                1 => 1 + offset % (count + 1),
                _ => above as u64 + 1,
            };
            let built = match role {
                0 | 1 => chat(id, parent, start, end).first_token((offset * 50) as u32),
                2 | 3 => tool(id, parent, ["x", "y"][length as usize % 2], start, end),
                4 => agent(id, parent, "a", start, end),
                5 => span(id, parent, "find", start, end).operation("retrieval"),
                _ => span(id, parent, "work", start, end),
            };
            let built = match oddity {
                2 => built.failed("boom"),
                3 => built.failed("timed out"),
                4 => built.with("agent.phase", "human_wait"),
                5 => built.served_by("elsewhere"),
                6 => built.kind(SpanKind::Consumer),
                7 => built.with("gen_ai.response.finish_reasons", "tool_calls"),
                8 => built.with("gen_ai.usage.reasoning.output_tokens", 50).with("gen_ai.system", "openai"),
                9 => built.kind(SpanKind::Client).with("http.method", "POST").failed(""),
                10 => built.kind(SpanKind::Client).with("http.method", "POST"),
                11 if offset % 4 == 0 => {
                    spans[0] = spans[0].clone().failed("gave up");
                    built
                }
                _ => built,
            };
            spans.push(built.scope(["app", "framework", "client"][scope]));
        }
        spans
    })
}

proptest! {
    #[test]
    fn phases_add_up_exactly_to_the_wall_clock(spans in traces()) {
        for turn in turns_with("", &spans).iter().filter(|turn| turn.is_complete()) {
            let mut now = Nanos::ZERO;
            for segment in &turn.path {
                prop_assert_eq!(segment.start, now);
                now += segment.duration;
            }
            prop_assert_eq!(now, turn.duration);
        }
    }

    #[test]
    fn saving_is_within_critical_path_time_which_is_within_the_duration(spans in traces()) {
        for turn in turns_with("", &spans) {
            for (at, step) in turn.steps.iter().enumerate() {
                prop_assert!(step.saving <= step.joint_saving() && step.joint_saving() <= step.critical_path && step.critical_path <= step.duration, "{step:?}");
                prop_assert_eq!(step.parts().map(|(_, time)| time).sum::<Nanos>(), step.duration);
                prop_assert!(step.parent.max(step.retry_of) < Some(at as u32));
                prop_assert_ne!(step.step_type, StepType::Unaccounted);
            }
        }
    }

    #[test]
    fn order_batching_and_resends_change_nothing(
        (spans, shuffled) in traces().prop_flat_map(|spans| (Just(spans.clone()), Just([spans.clone(), spans].concat()).prop_shuffle())),
        size in 1..20_usize,
    ) {
        let mut rig = Rig::new("");
        shuffled.chunks(size).for_each(|batch| rig.send(batch));
        prop_assert_eq!(rig.finish(), turns_with("", &spans));
    }

    /// Rounds of parallel tools between model calls, where the true saving is known.
    #[test]
    fn a_tools_saving_is_its_lead_over_the_next_slowest(rounds in vec(vec(1..200_u64, 1..6), 1..5)) {
        let (mut spans, mut expected, mut now) = (Vec::new(), Vec::new(), 0);
        for round in &rounds {
            spans.push(chat(spans.len() as u64 + 2, 1, now, now + 500));
            now += 510;
            for (at, &length) in round.iter().enumerate() {
                let id = spans.len() as u64 + 2;
                spans.push(tool(id, 1, "x", now, now + length * 10));
                let others = round.iter().enumerate().filter(|&(other, _)| other != at).map(|(_, &length)| length);
                expected.push((id, Nanos::from_millis(length.saturating_sub(others.max().unwrap_or(0)) * 10)));
            }
            now += round.iter().max().unwrap() * 10 + 20;
        }
        spans.push(agent(1, 0, "a", 0, now));
        let tools = turn(&spans).steps.into_iter().filter(|step| step.step_type == StepType::ToolCall);
        let mut savings: Vec<_> = tools.map(|step| (step.span_id.0, step.saving)).collect();
        savings.sort_unstable();
        prop_assert_eq!(savings, expected);
    }
}
