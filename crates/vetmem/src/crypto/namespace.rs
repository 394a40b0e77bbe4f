//! LangGraph's namespaces, as its Python adapter keeps them: an item is a note whose domain is
//! `langgraph:` and the labels of its namespace as JSON. That domain is its subject too.

const SOURCE_TYPE: &str = "langgraph";
const DOMAIN_PREFIX: &str = "langgraph:";

pub(crate) fn labels(domain: &str) -> Option<Vec<String>> {
    serde_json::from_str(domain.strip_prefix(DOMAIN_PREFIX)?).ok()
}

pub(crate) fn is_item(source_type: &str, domain: &str) -> bool {
    source_type == SOURCE_TYPE && labels(domain).is_some()
}
