//! The routes that an operator's probes use. They need no key, so each does a bounded amount of
//! work however often it is called.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::State;
use axum::routing::get;
use axum::{Json, Router};
use metrics_exporter_prometheus::PrometheusHandle;
use serde_json::{Value, json};
use tokio::sync::Mutex;
use vetmem::Vetmem;

use crate::admission::{Admission, off_runtime};
use crate::rejection::Rejection;

/// A store that takes longer is not ready.
const PATIENCE: Duration = Duration::from_secs(2);

#[derive(Clone)]
struct Probes {
    admission: Arc<Admission>,
    metrics: PrometheusHandle,
    /// Held for as long as the store is being asked, so that a stuck one ties up one thread.
    asking: Arc<Mutex<()>>,
}

pub(crate) fn routes<S>(admission: Arc<Admission>, metrics: PrometheusHandle) -> Router<S> {
    Router::new()
        .route("/healthz", get(Json(json!({ "status": "ok" }))))
        .route("/readyz", get(ready))
        .route("/metrics", get(measure))
        .with_state(Probes { admission, metrics, asking: Arc::default() })
}

impl Probes {
    async fn ask<T: Send + 'static>(
        &self,
        question: fn(&Vetmem) -> vetmem::Result<T>,
    ) -> Result<T, Rejection> {
        let answer = async {
            let asking = Arc::clone(&self.asking).lock_owned().await;
            let vetmem = self.admission.vetmem.clone();
            off_runtime(move || {
                let _asking = asking;
                question(&vetmem)
            })
            .await
        };
        let answer = tokio::time::timeout(PATIENCE, answer).await;
        let answer =
            answer.map_err(|_| Rejection::unavailable("store", "the store does not answer"))?;
        Ok(answer??)
    }
}

async fn ready(State(probes): State<Probes>) -> Result<Json<Value>, Rejection> {
    probes.ask(Vetmem::ping).await?;
    Ok(Json(json!({ "status": "ok" })))
}

/// The rest are wanted most when the store is down.
async fn measure(State(probes): State<Probes>) -> String {
    if let Ok(depth) = probes.ask(Vetmem::quarantine_depth).await {
        metrics::gauge!("vetmem_quarantine_depth").set(depth as f64);
    }
    metrics::gauge!("vetmem_requests_under_way").set(probes.admission.shares.under_way() as f64);
    probes.metrics.render()
}
