//! Makes small files of each format.

use std::io::{Cursor, Write};

use zip::write::SimpleFileOptions;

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

pub(crate) fn workbook(sheet_xml: &str) -> Vec<u8> {
    let link = |id: u8| {
        format!(
            r#"<Relationship Id="r{id}" Type="http://schemas.openxmlformats.org/officeDocument/2006/relationships/worksheet" Target="worksheets/sheet{id}.xml"/>"#
        )
    };
    let sheet = |rows: &str| format!("<worksheet>{rows}</worksheet>");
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
            &format!(
                r#"<Relationships>{}{}<Relationship Id="s" Type="styles" Target="styles.xml"/></Relationships>"#,
                link(1),
                link(2)
            ),
        ),
        (
            "xl/styles.xml",
            r#"<styleSheet><numFmts><numFmt numFmtId="164" formatCode="00000"/></numFmts><cellXfs><xf numFmtId="0"/><xf numFmtId="14"/><xf numFmtId="9"/><xf numFmtId="2"/><xf numFmtId="164"/></cellXfs></styleSheet>"#,
        ),
        ("xl/worksheets/sheet1.xml", &sheet(sheet_xml)),
        (
            "xl/worksheets/sheet2.xml",
            &sheet(r#"<row r="1"><c r="A1" t="str"><v>unseen</v></c></row>"#),
        ),
    ])
}

pub(crate) fn open_document(sheet_xml: &str) -> Vec<u8> {
    archive(&[(
        "content.xml",
        &format!("<document><table:table table:name=\"A\">{sheet_xml}</table:table></document>"),
    )])
}

/// An `.xls` with one sheet, from the bytes of its shared records and of its sheet's.
pub(crate) fn old_workbook(shared: &[u8], sheet: &[u8]) -> Vec<u8> {
    let (start, end) = (record(0x809, &[0, 6]), record(0x0a, &[]));
    let listing = |offset: usize| {
        record(0x85, &[&(offset as u32).to_le_bytes()[..], &[0, 0, 1, 0, b'A']].concat())
    };
    let offset = start.len() + listing(0).len() + shared.len() + end.len();
    let stream = [&start, &listing(offset), shared, &end, &start, sheet, &end].concat();
    let mut file = cfb::CompoundFile::create(Cursor::new(Vec::new())).unwrap();
    file.create_stream("Workbook").unwrap().write_all(&stream).unwrap();
    file.into_inner().into_inner()
}

pub(crate) fn record(kind: u16, fields: &[u8]) -> Vec<u8> {
    [&kind.to_le_bytes(), &(fields.len() as u16).to_le_bytes(), fields].concat()
}

/// With `shapes` on a slide that has notes, and a hidden slide after it.
pub(crate) fn presentation(shapes: &str) -> Vec<u8> {
    let links = |links: &[(&str, &str)]| {
        let link = |(kind, target): &(&str, &str)| {
            format!(r#"<Relationship Id="{target}" Type="x/{kind}" Target="{target}"/>"#)
        };
        format!("<Relationships>{}</Relationships>", links.iter().map(link).collect::<String>())
    };
    let body = |text: &str| {
        format!("<p:sp><p:txBody><a:p><a:r><a:t>{text}</a:t></a:r></a:p></p:txBody></p:sp>")
    };
    archive(&[
        ("_rels/.rels", &links(&[("officeDocument", "ppt/main.xml")])),
        ("ppt/_rels/main.xml.rels", &links(&[("slide", "a.xml"), ("slide", "b.xml")])),
        ("ppt/_rels/b.xml.rels", &links(&[("notesSlide", "../notes.xml")])),
        (
            "ppt/main.xml",
            r#"<p:presentation><p:sldId id="1" r:id="b.xml"/><p:sldId id="2" r:id="a.xml"/><p:sldSz cx="900" cy="600"/></p:presentation>"#,
        ),
        ("ppt/b.xml", &format!("<p:sld>{shapes}</p:sld>")),
        ("ppt/a.xml", &format!("<p:sld show=\"0\">{}</p:sld>", body("skipped"))),
        ("notes.xml", &body("aside")),
    ])
}
