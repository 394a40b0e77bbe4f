use std::path::Path;

use crate::error::{Error, Result};

#[derive(Clone, Copy)]
pub(crate) enum Format {
    Text,
    Markdown,
    Html,
    Pdf,
    Word,
    Csv,
    Spreadsheet,
    Mail,
    JsonLines,
    Chat,
}

impl Format {
    pub(crate) fn of(path: &Path) -> Result<Self> {
        let ending = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        Ok(match ending.as_str() {
            "txt" | "text" | "rst" | "adoc" | "org" | "log" => Self::Text,
            // README and its kin.
            "" if !name.contains(char::is_lowercase) => Self::Text,
            "md" | "markdown" | "mdx" => Self::Markdown,
            "html" | "htm" | "xhtml" => Self::Html,
            "pdf" => Self::Pdf,
            "docx" | "docm" => Self::Word,
            "csv" | "tsv" => Self::Csv,
            "xlsx" | "xlsm" | "xls" | "ods" => Self::Spreadsheet,
            "eml" => Self::Mail,
            "jsonl" | "ndjson" => Self::JsonLines,
            "json" => Self::Chat,
            _ => return Err(Error::Unsupported(advice(&ending))),
        })
    }
}

fn advice(ending: &str) -> String {
    match ending {
        "" => "its name has no ending; if it is text, add .txt".into(),
        "doc" | "odt" | "rtf" | "pages" => format!(".{ending} is not read; save it as .docx"),
        "gz" | "zip" | "xz" | "bz2" | "tar" => format!(".{ending} is not read; unpack it first"),
        _ => format!(".{ending} is not read"),
    }
}
