//! Answers that say what went wrong, as a page or as JSON.

use std::fmt::Display;

use askama::Template;
use axum::{
    Json,
    response::{IntoResponse, Response},
};
use http::StatusCode;
use serde::Serialize;

#[derive(Debug, Serialize)]
pub struct Problem {
    #[serde(skip)]
    pub status: StatusCode,
    #[serde(rename = "error")]
    pub title: &'static str,
    pub reasons: Vec<String>,
}

#[derive(Template)]
#[template(path = "problem.html")]
struct Page {
    problem: Problem,
    home: &'static str,
}

impl Problem {
    pub fn internal(cause: impl Display) -> Self {
        Self { status: StatusCode::INTERNAL_SERVER_ERROR, title: "The lookup failed", reasons: vec![cause.to_string()] }
    }

    pub fn bad_parameter(name: &str, cause: impl Display) -> Self {
        let reasons = vec![format!("{name}: {cause}")];
        Self { status: StatusCode::BAD_REQUEST, title: "That request cannot be read", reasons }
    }

    /// `home` is the way to the list. Links are relative, so that the pages work under any path of a proxy.
    pub fn page(self, home: &'static str) -> Response {
        (self.status, super::render(&Page { problem: self, home })).into_response()
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        (self.status, Json(self)).into_response()
    }
}
