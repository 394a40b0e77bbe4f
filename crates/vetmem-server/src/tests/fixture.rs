use std::sync::Arc;

use axum::Router;
use axum::body::Body;
use axum::http::request::Builder;
use axum::http::{HeaderMap, Request, StatusCode};
use metrics_exporter_prometheus::PrometheusBuilder;
use serde_json::Value;
use tempfile::TempDir;
use tower::ServiceExt;
use vetmem::config::Loader;
use vetmem::{Actor, NewKey, Role, Vetmem};

use crate::admission::Admission;

pub(super) struct Server {
    pub(super) vetmem: Vetmem,
    router: Router,
    _folder: TempDir,
}

pub(super) struct Answer {
    pub(super) status: StatusCode,
    pub(super) headers: HeaderMap,
    pub(super) text: String,
}

impl Answer {
    pub(super) fn json(&self) -> Value {
        serde_json::from_str(&self.text).unwrap()
    }
}

impl Server {
    pub(super) fn new(settings: Value) -> Self {
        let folder = TempDir::new().unwrap();
        let loaded = Loader::new(folder.path()).variables([]).overrides(settings).load().unwrap();
        let vetmem =
            Vetmem::builder().data_dir(folder.path()).config(loaded.config).open().unwrap();
        let metrics = PrometheusBuilder::new().build_recorder().handle();
        let router =
            crate::http::router(Arc::new(Admission::new(vetmem.clone())), metrics).unwrap();
        Self { vetmem, router, _folder: folder }
    }

    /// A request with a new key of this role.
    pub(super) fn as_role(&self, role: Role, method: &str, path: &str) -> Builder {
        let admin = Actor::new("a", "operator").unwrap();
        let (_, key) = self.vetmem.create_key(&admin, &NewKey::new("app", role)).unwrap();
        Request::builder().method(method).uri(path).header("authorization", format!("Bearer {key}"))
    }

    pub(super) async fn send(&self, request: Builder, body: impl ToString) -> Answer {
        let request = request.body(Body::from(body.to_string())).unwrap();
        let (head, body) = self.router.clone().oneshot(request).await.unwrap().into_parts();
        let bytes = axum::body::to_bytes(body, usize::MAX).await.unwrap();
        Answer {
            status: head.status,
            headers: head.headers,
            text: String::from_utf8(bytes.into()).unwrap(),
        }
    }
}
