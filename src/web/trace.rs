//! One trace, as a page, as JSON and in its stored form.

use std::sync::Arc;

use axum::{
    extract::{Path, Query, State},
    response::{Html, IntoResponse, Response},
};
use http::{StatusCode, header::CONTENT_TYPE};
use humantime_serde::re::humantime::format_duration;
use serde::Deserialize;

use super::{Problem, Site, peers::Onward, remote::stored_path};
use crate::{
    history::codec,
    id::TraceId,
    report::{self, Format, html},
    turn::{Standing, Turn},
};

#[derive(Deserialize)]
pub struct Focus {
    /// The root span of the one turn to show.
    turn: Option<String>,
}

struct Found {
    turns: Vec<Turn>,
    /// Places that could not be searched.
    failures: Vec<String>,
}

pub async fn page(
    State(site): State<Arc<Site>>,
    Path(id): Path<String>,
    Query(focus): Query<Focus>,
    onward: Onward,
) -> Result<Html<String>, Response> {
    let page = async {
        let mut turns = site.find(&id, onward).await?.or_explain(&site)?;
        let is_focus = |turn: &Turn| focus.turn == Some(turn.root.to_string());
        let mut other_turns = 0;
        if turns.iter().any(is_focus) {
            other_turns =
                turns.extract_if(.., |turn| !is_focus(turn)).filter(|turn| turn.standing == Standing::Turn).count();
        }
        site.work(move |_| html::page(&turns, Some(html::Served { other_turns }))).await?.map_err(Problem::internal)
    };
    page.await.map(Html).map_err(|problem| problem.page("../"))
}

pub async fn json(State(site): State<Arc<Site>>, Path(id): Path<String>, onward: Onward) -> Result<Response, Problem> {
    let turns = site.find(&id, onward).await?.or_explain(&site)?;
    let write = move |_: &_| {
        let mut json = Vec::new();
        report::write(Format::Json, &turns, &mut json).map(|()| json)
    };
    let json = site.work(write).await?.map_err(Problem::internal)?;
    Ok(([(CONTENT_TYPE, "application/json")], json).into_response())
}

/// An unknown trace is an empty answer, so that a 404 can only mean a wrong address.
pub async fn stored(
    State(site): State<Arc<Site>>,
    Path(id): Path<String>,
    onward: Onward,
) -> Result<Response, Problem> {
    let found = site.find(&id, onward).await?;
    let turns = if found.failures.is_empty() { found.turns } else { found.or_explain(&site)? };
    Ok(([(CONTENT_TYPE, "application/x-protobuf")], site.work(move |_| codec::encode(&turns)).await?).into_response())
}

impl Site {
    /// Peers are asked even when this replica has something: when replicas come and go, a trace is split.
    async fn find(&self, id: &str, onward: Onward) -> Result<Found, Problem> {
        let id: TraceId = id.trim().parse().map_err(|cause| Problem::bad_parameter("trace", cause))?;
        let path = stored_path(id);
        let (own, mut answers) = tokio::join!(
            self.work(move |history| history.trace(id)),
            self.peers.ask(&path, onward, |body| codec::decode(body).ok())
        );
        answers.add_own(own?);
        // This replica may be among its own peers, and any of them may have two addresses.
        let mut distinct: Vec<Vec<Turn>> = Vec::new();
        for turns in answers.found {
            if !distinct.contains(&turns) {
                distinct.push(turns);
            }
        }
        Ok(Found { turns: distinct.into_iter().flatten().collect(), failures: answers.failures })
    }
}

impl Found {
    fn or_explain(self, site: &Site) -> Result<Vec<Turn>, Problem> {
        if !self.turns.is_empty() {
            return Ok(self.turns);
        }
        let status = if self.failures.is_empty() { StatusCode::NOT_FOUND } else { StatusCode::SERVICE_UNAVAILABLE };
        let settings = site.history.settings();
        let mut reasons: Vec<String> = site.trouble().into_iter().chain(self.failures).collect();
        if settings.history {
            reasons.extend([
                "It may still be open. A trace closes about ten seconds after its last span (traces.settle), or after \
                 the idle limit if its root has not arrived."
                    .into(),
                format!(
                    "It may have been skipped. Above {} turns a second (storage.rate), slow and failed turns come first.",
                    settings.rate
                ),
                format!(
                    "It may have been removed. Turns are kept for {} (storage.max_age), and at {} (storage.max_size) \
                     the ordinary ones go first.",
                    format_duration(settings.max_age),
                    settings.max_size
                ),
                "It may have no agent, model or tool span, or may not have been sent here.".into(),
            ]);
        }
        if site.peers.0.is_empty() {
            reasons.push("Another replica may have it. List the replicas in web.peers to search them all.".into());
        }
        Err(Problem { status, title: "This trace is not in the history", reasons })
    }
}
