//! The review console: static files that call the same API as any client.

use axum::Router;
use axum::http::header;
use axum::routing::get;

const FILES: [(&str, &str, &str); 6] = [
    ("/", "text/html", include_str!("../console/index.html")),
    ("/console.css", "text/css", include_str!("../console/console.css")),
    ("/console.js", "text/javascript", include_str!("../console/console.js")),
    ("/render.js", "text/javascript", include_str!("../console/render.js")),
    ("/chart.js", "text/javascript", include_str!("../console/chart.js")),
    ("/icon.svg", "image/svg+xml", include_str!("../console/icon.svg")),
];

pub(crate) fn routes<S: Clone + Send + Sync + 'static>() -> Router<S> {
    FILES.into_iter().fold(Router::new(), |router, (path, kind, text)| {
        router.route(path, get(([(header::CONTENT_TYPE, format!("{kind}; charset=utf-8"))], text)))
    })
}
