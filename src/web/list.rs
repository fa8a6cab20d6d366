//! The list of turns, as a page and as JSON.

use std::sync::Arc;

use askama::Template;
use axum::{
    Json,
    extract::{Query, RawQuery, State},
    response::Response,
};
use serde::{Deserialize, Serialize};

use super::{
    Problem, Site,
    peers::Onward,
    query::{ListQuery, statuses},
    render,
};
use crate::{
    history::{Filter, LIST_LIMIT, List, Listed},
    report::{
        Tint,
        html::Drawing,
        units::{self, Moment},
    },
    turn::Nanos,
};

const RANGES: [(&str, u32); 4] = [("15 minutes", 900), ("hour", 3600), ("day", 86_400), ("week", 604_800)];

#[derive(Default, Serialize, Deserialize)]
pub struct Answer {
    #[serde(flatten)]
    list: List,
    /// Why the list may lack turns.
    warnings: Vec<String>,
}

#[derive(Template)]
#[template(path = "list.html")]
struct Page {
    query: ListQuery,
    filter: Filter,
    list: List,
    warnings: Vec<String>,
}

pub async fn page(
    State(site): State<Arc<Site>>,
    Query(query): Query<ListQuery>,
    RawQuery(raw): RawQuery,
    onward: Onward,
) -> Response {
    let page = async {
        let filter = query.filter()?;
        let Answer { list, warnings } = site.list(filter.clone(), raw, onward).await?;
        Ok(render(&Page { query, filter, list, warnings }))
    };
    page.await.unwrap_or_else(|problem: Problem| problem.page("./"))
}

pub async fn json(
    State(site): State<Arc<Site>>,
    Query(query): Query<ListQuery>,
    RawQuery(raw): RawQuery,
    onward: Onward,
) -> Result<Json<Answer>, Problem> {
    site.list(query.filter()?, raw, onward).await.map(Json)
}

impl Site {
    async fn list(&self, filter: Filter, query: Option<String>, onward: Onward) -> Result<Answer, Problem> {
        let path = format!("api/v1/turns?{}", query.unwrap_or_default());
        let (own, mut answers) = tokio::join!(
            self.work(move |history| history.list(&filter)),
            self.peers.ask(&path, onward, |body| serde_json::from_slice::<List>(body).ok())
        );
        answers.add_own(own?);
        let mut list = List::default();
        answers.found.into_iter().for_each(|found| list.merge(found));
        Ok(Answer { list, warnings: self.trouble().into_iter().chain(answers.failures).collect() })
    }
}

impl Page {
    fn bounds(&self) -> [(&str, Option<i64>); 2] {
        [("from", self.filter.from), ("to", self.filter.to)]
    }

    fn tints(&self) -> Vec<Tint> {
        let phases = self.list.turns.iter().flat_map(|turn| turn.phases_ms.keys());
        Tint::distinct(phases.map(|&phase| Tint::of(phase)))
    }

    /// The turn's phases end to end, against the slowest turn listed.
    fn bar(&self, turn: &Listed) -> Drawing {
        let timed = self.list.turns.iter().find(|turn| !turn.phases_ms.is_empty());
        let scale = timed.map_or(0.0, |slowest| 100.0 / slowest.extent_ms);
        let mut parts: Vec<_> = turn.phases_ms.iter().map(|(&phase, &ms)| (Tint::of(phase), ms * scale)).collect();
        parts.sort_by_key(|&(tint, _)| tint);
        let (mut drawing, mut x) = (Drawing::default(), 0.0);
        for (tint, width) in parts {
            drawing.rect(tint, "", [x, width], [0.0, 100.0]);
            x += width;
        }
        drawing
    }
}

fn nanos(millis: f64) -> Nanos {
    Nanos((millis * 1e6).round() as u64)
}

fn wall_clock(turn: &Listed) -> String {
    let at_least = if turn.status == "incomplete" { "≥ " } else { "" };
    format!("{at_least}{}", units::ms(nanos(turn.extent_ms)))
}

fn largest_phase(turn: &Listed) -> String {
    let largest = turn.phases_ms.iter().max_by(|a, b| a.1.total_cmp(b.1));
    largest.map_or_else(String::new, |(phase, &ms)| {
        format!("{} {}", phase.name(), units::percent(nanos(ms), nanos(turn.extent_ms)))
    })
}
