//! Makes small files of each format, and reads them.

use std::io::{Cursor, Write};

use vetmem_files::{Document, Error};
use zip::write::SimpleFileOptions;

pub(crate) fn try_read(name: &str, bytes: impl AsRef<[u8]>) -> Result<Document, Error> {
    let folder = tempfile::tempdir()?;
    std::fs::write(folder.path().join(name), bytes)?;
    vetmem_files::read(&folder.path().join(name))
}

pub(crate) fn read(name: &str, bytes: impl AsRef<[u8]>) -> Document {
    try_read(name, bytes).unwrap()
}

pub(crate) fn error(name: &str, bytes: impl AsRef<[u8]>) -> String {
    try_read(name, bytes).unwrap_err().to_string()
}

/// Each passage after its headings.
pub(crate) fn shown(document: &Document) -> Vec<String> {
    let passages = document.passages.iter();
    passages
        .map(|passage| format!("{}|{}", passage.place.headings.join(">"), passage.text))
        .collect()
}

pub(crate) fn hidden(document: &Document) -> String {
    document.hidden.iter().map(|passage| passage.text.as_str()).collect::<Vec<_>>().join("\n")
}

pub(crate) fn archive(parts: &[(&str, &str)]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in parts {
        archive.start_file(*name, SimpleFileOptions::default()).unwrap();
        archive.write_all(content.as_bytes()).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

/// With a page for each of `pages`, which may draw `form` as `/X`.
pub(crate) fn pdf(pages: &[&str], form: &str) -> Vec<u8> {
    let resources = "/Resources << /Font << /F 3 0 R >> /XObject << /X 4 0 R >> >>";
    let stream = |keys: &str, content: &str| {
        format!("<< {keys} /Length {} >>\nstream\n{content}\nendstream", content.len())
    };
    let kids: String = (0..pages.len()).map(|page| format!("{} 0 R ", 5 + 2 * page)).collect();
    let mut objects = vec![
        "<< /Type /Catalog /Pages 2 0 R >>".to_owned(),
        format!("<< /Type /Pages /Kids [{kids}] /Count {} >>", pages.len()),
        "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>".into(),
        stream(&format!("/Subtype /Form /BBox [0 0 600 800] {resources}"), form),
    ];
    for content in pages {
        let next = objects.len() + 2;
        objects.push(format!("<< /Type /Page /Parent 2 0 R /MediaBox [0 0 600 800] {resources} /Contents {next} 0 R >>"));
        objects.push(stream("", content));
    }
    let mut file = "%PDF-1.4\n".to_owned();
    let mut table = "0000000000 65535 f \n".to_owned();
    for (object, number) in objects.iter().zip(1..) {
        table += &format!("{:010} 00000 n \n", file.len());
        file += &format!("{number} 0 obj\n{object}\nendobj\n");
    }
    let size = objects.len() + 1;
    let start = file.len();
    format!("{file}xref\n0 {size}\n{table}trailer\n<< /Size {size} /Root 1 0 R >>\nstartxref\n{start}\n%%EOF").into()
}

pub(crate) fn word(body: &str) -> Vec<u8> {
    let styles =
        r#"<w:styles><w:style w:styleId="Titre1"><w:name w:val="heading 1"/></w:style></w:styles>"#;
    archive(&[
        ("word/document.xml", &format!("<w:document><w:body>{body}</w:body></w:document>")),
        ("word/styles.xml", styles),
    ])
}

pub(crate) fn workbook(rows: &str) -> Vec<u8> {
    let link = |id: u8| {
        format!(
            r#"<Relationship Id="r{id}" Type="http://schemas.openxmlformats.org/officeDocument/2006/relationships/worksheet" Target="worksheets/sheet{id}.xml"/>"#
        )
    };
    let sheet = |rows: &str| format!("<worksheet><sheetData>{rows}</sheetData></worksheet>");
    archive(&[
        (
            "_rels/.rels",
            r#"<Relationships><Relationship Id="r" Type="http://schemas.openxmlformats.org/officeDocument/2006/relationships/officeDocument" Target="xl/workbook.xml"/></Relationships>"#,
        ),
        (
            "xl/workbook.xml",
            r#"<workbook xmlns:r="http://schemas.openxmlformats.org/officeDocument/2006/relationships"><sheets><sheet name="Stock" r:id="r1"/><sheet name="Old" state="hidden" r:id="r2"/></sheets></workbook>"#,
        ),
        (
            "xl/_rels/workbook.xml.rels",
            &format!("<Relationships>{}{}</Relationships>", link(1), link(2)),
        ),
        (
            "xl/styles.xml",
            r#"<styleSheet><cellXfs><xf numFmtId="0"/><xf numFmtId="14"/></cellXfs></styleSheet>"#,
        ),
        ("xl/worksheets/sheet1.xml", &sheet(rows)),
        (
            "xl/worksheets/sheet2.xml",
            &sheet(r#"<row r="1"><c r="A1" t="str"><v>unseen</v></c></row>"#),
        ),
    ])
}
