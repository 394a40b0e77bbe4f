#![no_main]

#[path = "../../crates/vetmem-files/tests/it/samples.rs"]
mod samples;

// The first byte picks a format. The rest goes inside a sound container, where vetmem's own parsing starts.
libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((format, bytes)) = input.split_first() else { return };
    let text = String::from_utf8_lossy(bytes);
    let (shared, sheet) = bytes.split_at(bytes.len() / 2);
    let (name, file) = match format % 12 {
        0 => ("a.xlsx", samples::workbook(&text)),
        1 => ("a.ods", samples::open_document(&text)),
        2 => ("a.xls", samples::old_workbook(shared, sheet)),
        3 => ("a.docx", samples::word(&text)),
        4 => ("a.pptx", samples::presentation(&text)),
        5 => ("a.pdf", samples::pdf(&[&text], "")),
        6 => ("a.html", bytes.into()),
        7 => ("a.md", bytes.into()),
        8 => ("a.csv", bytes.into()),
        9 => ("a.mbox", bytes.into()),
        10 => ("a.json", bytes.into()),
        _ => ("a.jsonl", bytes.into()),
    };
    _ = vetmem_files::read_bytes(name.as_ref(), file);
});
