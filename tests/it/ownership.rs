//! Spans that sit under the wrong parent, pass for something else, or end a little late.

use crate::support::{
    rig::{ms, phases, turn},
    spans::{Built, agent, chat, span, tool},
};

fn request() -> Built {
    span(1, 0, "POST /ask", 0, 5000)
}

fn asking(call: Built) -> Built {
    call.with("gen_ai.response.finish_reasons", "tool_calls")
}

#[test]
fn model_calls_beside_an_agent_that_has_only_tools_are_its_calls() {
    let turn = turn(&[
        request(),
        span(2, 1, "graph", 0, 5000),
        agent(3, 2, "helper", 0, 5000),
        chat(4, 1, 1, 1000).first_token(499),
        tool(5, 3, "x", 1000, 2000),
        chat(6, 1, 2000, 3000).first_token(500),
        tool(7, 3, "y", 3000, 4000),
        chat(8, 1, 4000, 5000).first_token(500),
    ]);
    assert_eq!(
        phases(&turn),
        [("input_assembly", 1), ("prefill", 499), ("re_prefill", 1000), ("decode", 1500), ("tool_execution", 2000)]
    );
    assert_eq!(turn.steps[0].name, "helper");
}

#[test]
fn tools_beside_an_agent_that_asked_for_tools_and_has_none_are_its_tools() {
    let turn = turn(&[
        request(),
        agent(2, 1, "helper", 0, 5000),
        asking(chat(3, 2, 0, 1000)),
        tool(4, 1, "x", 1000, 4000),
        chat(5, 2, 4000, 5000),
    ]);
    assert_eq!(ms(turn.steps[1].critical_path), 3000);
}

#[test]
fn a_call_beside_an_agent_with_calls_of_its_own_or_beside_two_agents_stays_where_it_is() {
    let name_of_stray = |others: &[Built]| {
        let spans = [request(), agent(2, 1, "helper", 0, 5000), tool(3, 2, "x", 3000, 4000), chat(4, 1, 10, 900)];
        turn(&[&spans[..], others].concat()).steps.iter().find(|step| ms(step.start) == 10).unwrap().name.clone()
    };
    assert_eq!(name_of_stray(&[]), "helper");
    assert_eq!(name_of_stray(&[chat(5, 2, 0, 3000)]), "POST /ask");
    assert_eq!(name_of_stray(&[agent(5, 1, "rival", 1, 5000), tool(6, 5, "y", 3000, 4000)]), "POST /ask");
}

#[test]
fn a_span_with_a_model_and_totals_around_calls_and_tools_is_the_turn() {
    let turn = turn(&[
        span(1, 0, "run", 0, 4000).with("gen_ai.request.model", "model-a").tokens(2000, 200),
        chat(2, 1, 0, 1000),
        tool(3, 1, "x", 1000, 2000),
        chat(4, 1, 2000, 3000),
    ]);
    assert_eq!(phases(&turn), [("inference", 2000), ("tool_execution", 1000), ("other", 1000)]);
}

#[test]
fn a_span_that_says_nothing_about_its_call_is_known_by_its_timing() {
    let turn = turn(&[request(), span(2, 1, "llm.call", 0, 1100), chat(3, 1, 20, 1000).scope("client")]);
    assert_eq!(turn.steps.iter().map(|step| step.tokens.input).collect::<Vec<_>>(), [Some(1000)]);
}

#[test]
fn a_last_call_that_is_closed_just_after_the_root_holds_the_path() {
    let critical_path = |end, others: &[Built]| {
        let spans = [agent(1, 0, "a", 0, 3000), chat(2, 1, 0, 1000), chat(3, 1, 1000, end)];
        ms(turn(&[&spans[..], others].concat()).steps.iter().rfind(|step| step.span_id.0 == 3).unwrap().critical_path)
    };
    assert_eq!(critical_path(3020, &[]), 2000);
    assert_eq!(critical_path(3500, &[]), 0);
    assert_eq!(critical_path(3020, &[chat(4, 1, 1000, 2990)]), 0);
}

#[test]
fn a_span_with_totals_around_a_retrieval_and_one_call_is_no_model_call() {
    let turn = turn(&[
        request(),
        span(2, 1, "answer", 0, 5000).with("gen_ai.request.model", "model-a").tokens(1000, 100),
        span(3, 2, "search", 0, 1000).operation("retrieval"),
        chat(4, 2, 2000, 5000),
    ]);
    assert_eq!(phases(&turn), [("input_assembly", 1000), ("retrieval", 1000), ("inference", 3000)]);
}
