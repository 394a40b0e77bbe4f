use vetmem_files::Error;

use crate::support::*;

#[test]
fn passages_follow_headings_and_lose_no_word() {
    let markdown = "# Shop\n\nOpen daily.\n\n## Empty\n\n## Returns\n\nUse `Vec<T>` or <title>.\n\n# Staff\nAnn";
    assert_eq!(
        shown(&read("a.md", markdown)),
        ["Shop|Open daily.", "Shop|Empty", "Shop>Returns|Use Vec<T> or <title>.", "Staff|Ann"]
    );
    let words: Vec<String> = (0..20_000).map(|number| format!("w{number}")).collect();
    for gap in [" ", "\r\n", "\n\n"] {
        let document = read("a.txt", words.join(gap));
        assert!(document.passages.iter().all(|passage| passage.text.len() < 2000));
        assert!(
            document.passages.iter().flat_map(|passage| passage.text.split_whitespace()).eq(&words)
        );
    }
}

#[test]
fn an_encoding_is_declared_or_named_as_the_cause() {
    assert_eq!(shown(&read("a.html", b"<meta charset=iso-8859-1>caf\xe9")), ["|café"]);
    assert_eq!(shown(&read("a.txt", b"\xff\xfec\0a\0f\0\xe9\0")), ["|café"]);
    assert!(error("a.txt", b"name\ncaf\xe9").contains("line 2 is not UTF-8"));
}

#[test]
fn word_gives_headings_and_tables_and_no_hidden_run() {
    let document = read(
        "a.docx",
        word(
            r#"<w:p><w:pPr><w:pStyle w:val="Titre1"/></w:pPr><w:r><w:t>Q&amp;A</w:t></w:r></w:p>
        <w:p><w:r><w:t>Pay </w:t></w:r><w:del><w:r><w:delText>one </w:delText></w:r></w:del>
        <w:r><w:rPr><w:vanish/></w:rPr><w:t>two</w:t></w:r><w:r><w:t>monthly.</w:t></w:r></w:p>
        <w:tbl><w:tr><w:tc><w:p><w:r><w:t>a</w:t></w:r></w:p></w:tc><w:tc><w:p><w:r><w:t>b</w:t></w:r></w:p></w:tc></w:tr></w:tbl>"#,
        ),
    );
    assert_eq!(
        (shown(&document), hidden(&document)),
        (vec!["Q&A|Pay monthly.\n\na | b".into()], "one two".into())
    );
}

#[test]
fn a_pdf_gives_pages_and_headings_and_no_unseen_text() {
    let first = "BT /F 20 Tf 50 700 Td (Returns) Tj ET \
        BT /F 10 Tf 50 650 Td (Goods may be ex-) Tj 0 -12 Td [(changed)-300(within a month.)] TJ ET \
        q 1 g BT /F 10 Tf 50 500 Td (white) Tj ET Q q BT 3 Tr /F 10 Tf 50 400 Td (inkless) Tj ET Q \
        BT /F 1 Tf 50 300 Td (tiny) Tj ET BT /F 10 Tf 5000 300 Td (away) Tj ET";
    let second = "0 0 600 800 re f 1 g BT /F 10 Tf 50 650 Td (White on black.) Tj ET";
    let document = read("a.pdf", pdf(&[first, second], ""));
    assert_eq!(
        shown(&document),
        ["Returns|Goods may be exchanged within a month.", "Returns|White on black."]
    );
    assert_eq!(document.passages[1].place.page, Some(2));
    assert!(
        ["white", "inkless", "tiny", "away"].iter().all(|word| hidden(&document).contains(word))
    );

    let scan = "q 600 0 0 800 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G ID x EI Q";
    assert!(error("a.pdf", pdf(&[scan], "")).contains("no text layer"));
    let recognised = format!("{scan} BT 3 Tr /F 10 Tf 50 400 Td (Read by OCR.) Tj ET");
    assert_eq!(shown(&read("a.pdf", pdf(&[&recognised], ""))), ["|Read by OCR."]);
}

const MAIL: &str = "From: Ann <ann@example.org>\nSubject: =?utf-8?q?Caf=C3=A9?=\n\
    Content-Type: multipart/mixed; boundary=b\n\n\
    --b\nContent-Type: multipart/alternative; boundary=c\n\n\
    --c\n\nPay today.\nOnly in the plain part.\n\
    --c\nContent-Type: text/html\nContent-Transfer-Encoding: base64\n\nPHA+UGF5IHRvZGF5LjwvcD4=\n--c--\n\
    --b\nContent-Type: text/csv\nContent-Disposition: attachment; filename=due.csv\n\nitem,sum\ntea,4\n\
    --b\nContent-Type: image/png\nContent-Disposition: attachment; filename=logo.png\n\nx\n--b--\n";

#[test]
fn a_mail_is_decoded_with_its_attachments() {
    let document = read("a.eml", MAIL);
    assert_eq!(
        shown(&document),
        ["Café|From: Ann <ann@example.org>\n\nPay today.", "|item: tea\nsum: 4"]
    );
    assert_eq!(document.passages[1].place.attachment.as_deref(), Some("due.csv"));
    assert_eq!(
        (hidden(&document), &*document.unread[0].why),
        ("Only in the plain part.".into(), ".png is not read")
    );
}

#[test]
fn a_chat_gives_each_message_and_a_bad_line_costs_only_itself() {
    let chat = r#"[{"role": "user", "content": "Hi."}, {"role": "assistant", "content": null},
        {"role": "tool", "content": [{"type": "text", "text": "Sunny."}, {"type": "image_url"}]}]"#;
    let document = read("a.json", chat);
    assert_eq!(shown(&document), ["|Hi.", "|Sunny."]);
    let place = &document.passages[1].place;
    assert_eq!((place.message, place.role.as_deref()), (Some(3), Some("tool")));
    assert!(matches!(try_read("package.json", "{}"), Err(Error::Unsupported(_))));

    let document =
        read("a.jsonl", "{\"text\": \"Tea.\", \"by\": {\"name\": \"Ann\"}}\n{oops\n{\"n\": 1}");
    assert_eq!(shown(&document), ["|Tea.\nby name: Ann", "|n: 1"]);
    assert_eq!(document.unread[0].place.row, Some(2));
}

#[test]
fn a_file_that_would_never_end_is_refused() {
    assert!(error("a.html", "<div>".repeat(1_000_000)).contains("inside each other"));
    assert!(error("a.pdf", pdf(&["/X Do"], "/X Do /X Do")).contains("no text"));
    let page = "/X Do ".repeat(2000);
    let form = "0 0 9 9 re f ".repeat(2000);
    assert!(error("a.pdf", pdf(&[&page], &form)).contains("on a page"));
    assert!(
        error("a.eml", "Subject: a\nContent-Type: message/rfc822\n\n".repeat(20_000))
            .contains("parts")
    );
    let mut bomb = word("");
    let listing = bomb.windows(4).position(|bytes| bytes == b"PK\x01\x02").unwrap();
    bomb[listing + 24..listing + 28].copy_from_slice(&3_000_000_000_u32.to_le_bytes());
    assert!(error("a.docx", bomb).contains("unpacked"));
}

#[test]
fn a_damaged_file_gives_an_error_or_text_and_never_a_crash() {
    let samples = [
        ("a.pdf", pdf(&["BT /F 10 Tf 50 650 Td (Tea.) Tj ET /X Do"], "0 0 9 9 re f")),
        ("a.docx", word("<w:p><w:r><w:t>Tea.</w:t></w:r></w:p>")),
        ("a.xlsx", workbook(r#"<row r="1"><c r="A1"><v>7</v></c></row>"#)),
        ("a.eml", MAIL.into()),
        ("a.xls", old_workbook(&[], &record(0x27e, &[0, 0, 0, 0, 0, 0, 30, 0, 0, 0]))),
        ("a.pptx", presentation("")),
    ];
    let mut random = fastrand::Rng::with_seed(1);
    for (name, sound) in samples {
        let mut damage = || {
            let mut bytes = sound.clone();
            (0..4).for_each(|_| bytes[random.usize(..sound.len())] = random.u8(..));
            bytes.truncate(random.usize(..2 * sound.len()));
            try_read(name, bytes).is_ok()
        };
        let read = (0..100).filter(|_| damage()).count();
        assert!(read < 100, "{name}");
    }
}

#[test]
fn numbers_keep_their_value_and_stay_in_one_piece() {
    let text = |name, content: &[u8]| shown(&read(name, content)).concat();
    assert_eq!(
        text("a.html", b"10<sup>6</sup> on the 1<sup>st</sup>, <s>50</s>40"),
        "|10^6 on the 1st, ~~50~~40"
    );
    let raised = r#"<w:p><w:r><w:t>10</w:t></w:r><w:r><w:rPr><w:vertAlign w:val="superscript"/></w:rPr><w:t>6</w:t></w:r></w:p>"#;
    assert_eq!(text("a.docx", &word(raised)), "|10^6");
    assert_eq!(
        text("a.pdf", &pdf(&["BT /F 10 Tf 50 650 Td (10) Tj /F 7 Tf 4 Ts (6) Tj ET"], "")),
        "|10^6"
    );
    assert_eq!(
        text("a.txt", b"Card 4111 1111\n1111 1111, ID 536-22-\n8745.\n1. In 2024\n2. Then"),
        "|Card 4111 1111 1111 1111, ID 536-22-8745.\n1. In 2024\n2. Then"
    );
    assert_eq!(text("a.html", b"<table><tr><td><td><td>SSO</table>"), "|| | SSO");
}
