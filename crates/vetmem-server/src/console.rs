//! The review console: static files that call the same API as any client.

use axum::Router;
use axum::http::header;
use axum::routing::get;

macro_rules! script {
    ($path:literal) => {
        ($path, "text/javascript", include_str!(concat!("../console", $path)))
    };
}

const FILES: &[(&str, &str, &str)] = &[
    ("/", "text/html", include_str!("../console/index.html")),
    ("/console.css", "text/css", include_str!("../console/console.css")),
    ("/icon.svg", "image/svg+xml", include_str!("../console/icon.svg")),
    script!("/api.js"),
    script!("/cards.js"),
    script!("/chart.js"),
    script!("/console.js"),
    script!("/controls.js"),
    script!("/erasure.js"),
    script!("/render.js"),
    script!("/pages/cache.js"),
    script!("/pages/decisions.js"),
    script!("/pages/forget.js"),
    script!("/pages/gateway.js"),
    script!("/pages/notes.js"),
    script!("/pages/question.js"),
    script!("/pages/quarantine.js"),
    script!("/pages/refusals.js"),
    script!("/pages/review.js"),
    script!("/pages/sign-in.js"),
    script!("/pages/subject.js"),
    script!("/pages/try.js"),
];

pub(crate) fn routes<S: Clone + Send + Sync + 'static>() -> Router<S> {
    FILES.iter().fold(Router::new(), |router, &(path, kind, text)| {
        router.route(path, get(([(header::CONTENT_TYPE, format!("{kind}; charset=utf-8"))], text)))
    })
}
