//! The upstream's URL for a caller's request.

use axum::http::{HeaderMap, Method};
use reqwest::Url;

use crate::rejection::Dialect;

/// The caller's parameters that go upstream. Any other could be a credential, or unscreened text.
const FORWARDED: [&str; 11] = [
    "api-version",
    "beta",
    "stream",
    "starting_after",
    "include",
    "include[]",
    "include_obfuscation",
    "limit",
    "after_id",
    "before_id",
    "after",
];

/// All of a caller's request but its body.
pub(super) struct Errand {
    pub(super) dialect: Dialect,
    pub(super) method: Method,
    /// Under the provider's base URL, with a slot for the `id`.
    pub(super) route: &'static str,
    pub(super) id: Option<String>,
    pub(super) deployment: Option<String>,
    pub(super) query: Option<String>,
    pub(super) headers: HeaderMap,
    pub(super) request_id: String,
}

pub(super) fn is_azure(url: &Url) -> bool {
    url.host_str().is_some_and(|host| host.contains(".azure."))
        || url.query_pairs().any(|(name, _)| name == "api-version")
}

/// The base's own query string wins over the caller's.
pub(super) fn url_of(base: &Url, errand: &Errand) -> Url {
    let mut asked = base.clone();
    asked.set_query(errand.query.as_deref());
    let is_new =
        |name: &str| FORWARDED.contains(&name) && base.query_pairs().all(|(own, _)| own != name);
    let mut url = base.clone();
    for (name, value) in asked.query_pairs().filter(|(name, _)| is_new(name)) {
        url.query_pairs_mut().append_pair(&name, &value);
    }

    let path = base.path().trim_end_matches('/').trim_end_matches("/chat/completions");
    let (resource, own_deployment) =
        path.split_once("/deployments/").map_or((path, None), |(at, name)| (at, Some(name)));
    let mut steps = Vec::new();
    if errand.dialect == Dialect::Anthropic {
        url.set_path(path.trim_end_matches("/v1"));
        steps.push("v1");
    } else if is_azure(&url) && !path.ends_with("/v1") {
        url.set_path(resource.trim_end_matches("/openai"));
        steps.push("openai");
        let has_deployments = matches!(errand.route, "chat/completions" | "embeddings");
        match errand.deployment.as_deref().or(own_deployment).filter(|_| has_deployments) {
            Some(name) => steps.extend(["deployments", name]),
            None if url.query().is_none() => steps.push("v1"),
            None => {}
        }
    } else {
        url.set_path(path);
    }
    let id = errand.id.as_deref().unwrap_or_default();
    steps.extend(errand.route.split('/').map(|step| if step.starts_with('{') { id } else { step }));
    // This escapes each step, so that no id or name leads to another route.
    if let Ok(mut path) = url.path_segments_mut() {
        path.pop_if_empty().extend(steps);
    }
    url
}

#[cfg(test)]
mod tests {
    use super::*;

    fn errand(route: &'static str, query: &str) -> Errand {
        Errand {
            dialect: if route == "messages" { Dialect::Anthropic } else { Dialect::OpenAi },
            method: Method::POST,
            route,
            id: Some("../files".into()),
            deployment: query.contains("api-version").then(|| "asked".into()),
            query: Some(query.into()),
            headers: HeaderMap::new(),
            request_id: String::new(),
        }
    }

    #[test]
    fn each_form_of_base_leads_to_its_route() {
        for (base, route, query, expected) in [
            ("/v1/", "responses", "api-key=secret", "/v1/responses"),
            ("/v1/chat/completions?k=1", "embeddings", "", "/v1/embeddings?k=1"),
            ("/v1", "models/{*id}", "", "/v1/models/..%2Ffiles"),
            ("", "messages", "beta=true", "/v1/messages?beta=true"),
            ("/v1", "messages", "", "/v1/messages"),
            (
                "",
                "embeddings",
                "api-version=1",
                "/openai/deployments/asked/embeddings?api-version=1",
            ),
            (
                "/openai/deployments/own?api-version=2",
                "chat/completions",
                "",
                "/openai/deployments/own/chat/completions?api-version=2",
            ),
            (
                "/openai/deployments/own?api-version=2",
                "responses",
                "api-version=1",
                "/openai/responses?api-version=2",
            ),
        ] {
            let base = Url::parse(&format!("https://up.example{base}")).unwrap();
            assert_eq!(
                url_of(&base, &errand(route, query)).as_str(),
                format!("https://up.example{expected}")
            );
        }
    }
}
