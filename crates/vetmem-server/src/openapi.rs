//! The OpenAPI 3.1 document, from the same types that the routes read and write.

use schemars::SchemaGenerator;
use schemars::generate::SchemaSettings;
use serde_json::{Value, json};

use crate::routes::{ROUTES, Route};

const ERRORS: [(&str, &str); 10] = [
    ("400", "The request is malformed"),
    ("401", "The key is missing, unknown or revoked"),
    ("403", "The key's role, tenant or subject does not allow it"),
    ("404", "The tenant has no such record"),
    ("408", "The body came too slowly"),
    ("409", "The record fails its seal or today's rules, or a later change stands in the way"),
    ("413", "The body is too large"),
    ("429", "Too many requests"),
    ("503", "The store or a model failed"),
    ("504", "It took too long"),
];

pub(crate) fn document() -> Value {
    let settings = SchemaSettings::draft2020_12()
        .with(|settings| settings.definitions_path = "/components/schemas".into());
    let mut requests =
        settings.clone().with(|settings| settings.inline_subschemas = true).into_generator();
    let mut replies = settings.for_serialize().into_generator();
    let mut paths = json!({});
    for route in ROUTES.iter() {
        let method = route.method.as_str().to_lowercase();
        paths[route.path][method] = describe(route, &mut requests, &mut replies);
    }
    let mut schemas = replies.take_definitions(true);
    let text = json!({ "type": "string" });
    let error = json!({ "type": "object", "required": ["code", "message"], "properties": { "code": text, "message": text } });
    schemas.insert(
        "Error".into(),
        json!({ "type": "object", "required": ["error"], "properties": { "error": error } }),
    );
    json!({
        "openapi": "3.1.0",
        "info": {
            "title": "vetmem",
            "version": env!("CARGO_PKG_VERSION"),
            "description": "Replies may gain fields, and every enumeration may grow.",
        },
        "security": [{ "key": [] }],
        "paths": paths,
        "components": { "schemas": schemas, "securitySchemes": { "key": { "type": "http", "scheme": "bearer" } } },
    })
}

fn describe(route: &Route, requests: &mut SchemaGenerator, replies: &mut SchemaGenerator) -> Value {
    let content = |schema: &Value| json!({ "application/json": { "schema": schema } });
    let response = |description: &str, schema: &Value| json!({ "description": description, "content": content(schema) });
    let mut request = (route.request)(requests).to_value();
    let reply = (route.reply)(replies).to_value();
    let mut described = json!({
        "operationId": route.operation.name(),
        "summary": route.operation.summary(),
        "description": format!("Needs the {} role.", route.operation.role()),
        "responses": { "200": response("Done", &reply) },
    });
    if route.operation.can_refuse() {
        described["responses"]["422"] = response("A control refused", &reply);
    }
    for (status, meaning) in ERRORS {
        described["responses"][status] =
            response(meaning, &json!({ "$ref": "#/components/schemas/Error" }));
    }

    if route.has_body() {
        request["properties"]["tenant"] =
            json!({ "type": ["string", "null"], "description": "If given, it must be the key's." });
        described["requestBody"] = json!({ "required": true, "content": content(&request) });
    } else {
        let parameter = |(name, schema): (&String, &Value)| {
            let in_path = name == "id";
            let mut schema = schema.clone();
            // A parameter is absent, and never null.
            schema["type"] = match &schema["type"] {
                Value::Array(types) => types[0].clone(),
                // Any JSON, which a query string carries as text.
                Value::Null => "string".into(),
                only => only.clone(),
            };
            json!({ "name": name, "in": if in_path { "path" } else { "query" }, "required": in_path, "schema": schema })
        };
        described["parameters"] =
            request["properties"].as_object().into_iter().flatten().map(parameter).collect();
    }
    described
}
