use std::path::Path;

use crate::error::{Error, Result};

const CODE_ENDINGS: &str = "bash c cc cjs clj cpp cs css cxx dart erl ex exs go gradle h hpp hs java jl js jsx kt kts lua \
    m mjs ml php pl proto ps1 py pyi r rb rs scala scss sh sql svelte swift tf toml ts tsx vue yaml yml zig zsh";

#[derive(Clone, Copy)]
pub(crate) enum Format {
    Text,
    Markdown,
    Html,
    Pdf,
    Word,
    Slides,
    Code,
    Csv,
    Spreadsheet,
    Mail,
    Mailbox,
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
            "pptx" | "pptm" | "ppsx" => Self::Slides,
            "eml" => Self::Mail,
            "mbox" => Self::Mailbox,
            "" if name == "mbox" => Self::Mailbox,
            "" if name == "Makefile" || name == "Dockerfile" => Self::Code,
            code if CODE_ENDINGS.split(' ').any(|known| known == code) => Self::Code,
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
        "ppt" | "odp" => format!(".{ending} is not read; save it as .pptx"),
        "gz" | "zip" | "xz" | "bz2" | "tar" => format!(".{ending} is not read; unpack it first"),
        _ => format!(".{ending} is not read"),
    }
}
