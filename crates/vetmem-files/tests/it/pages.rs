use crate::support::*;

#[test]
fn what_a_page_hides_is_kept_apart() {
    let page = r#"<style>.sr { position: absolute; left: -9999px } .tab { display: none }
        .tab.open { display: block } @media print { p { display: none } } body { display: none }</style>
        <script>track()</script><h1>Tea <a>¶</a></h1><!-- h1 --><p>Brew <b>three</b> minutes.<span hidden>h2</span></p>
        <div style="DISPLAY : None !important"><p>h3</p></div><i class=sr>h4</i><p style="color:#FFF">h5</p>
        <template>h6</template><img alt=h7><p class=tab>h8</p><p class="tab open">Open.</p>
        <div style="font-size:0">h9<p style="font-size:14px">Mail.</p></div>
        <p style="background:navy;color:white">Banner.</p>
        <table><tr><th>Kind<th>Price<tr><td><p>Green<td>4</table>"#;
    let document = read("a.html", page);
    assert_eq!(
        shown(&document),
        ["Tea|Brew three minutes.\n\nOpen.\n\nMail.\n\nBanner.\n\nKind | Price\nGreen | 4"]
    );
    assert!((1..=9).all(|number| hidden(&document).contains(&format!("h{number}"))));

    let document = read("a.md", "Seen.\n\n<!-- one -->\n\n[//]: # (two)\n");
    assert_eq!((shown(&document), hidden(&document)), (vec!["|Seen.".into()], "two\none".into()));
}

#[test]
fn a_tag_that_nothing_closes_is_a_word_in_markdown() {
    let notes = "Put Box<dyn Error> in a <script> tag, with KEY=<your key>.\n\nThen <b>run</b> it.";
    assert_eq!(shown(&read("a.md", notes)), [format!("|{}", notes.replace("<b>run</b>", "run"))]);
}

#[test]
fn styles_cascade_as_on_a_wide_screen() {
    let page = r#"<style media=print>p { display: none }</style><style>
        #a { display: block } .tab { display: none } .x { display: none !important } p.x { display: block }
        @media screen { .y { display: none } } .wide { display: none } @media (min-width: 600px) { .wide { display: block } }
        @media (max-width: 600px) { p { display: none } } .in { opacity: 0; animation: fade 1s }</style>
        <p id=a class=tab>1<p class=x>h<p class=y>h<p class=wide>2<p class=in>3<p style="color:#fefefe">h"#;
    assert_eq!(shown(&read("a.html", page)), ["|1\n\n2\n\n3"]);
}

#[test]
fn a_style_sheet_is_read_as_a_browser_reads_it() {
    let many_rules: String =
        (0..3000).map(|number| format!(".c{number} {{ color: red }}")).collect();
    for sheet in [
        r#"a::after { content: "}" } .h { display: none }"#,
        r#"a::after { content: "/*" } .h { display: none }"#,
        "div { color: black; .h { display: none } & > .v { display: block } }",
        "@supports (display: grid) { .h { display: none } } @supports not (display: grid) { .v { display: none } }",
        r".\68 { d\69splay: n\6f ne }",
        ":root { --how: none; --a: var(--b); --b: var(--a) } .h { display: var(--how) } .v { display: var(--a) }",
        ".h { color: var(--missing, hsl(0 0% 100%)) }",
        &format!("{many_rules} .h {{ display: none }}"),
        "p { display: none } @media (width >= 48rem) { .v { display: block } } @media (width < 48rem) { .h { display: block } }",
        ".h { display: none } @layer base { div p.h { display: block } }",
        "a:hover, .h { opacity: 0% } .v:hover { display: none }",
    ] {
        let document =
            read("a.html", format!("<style>{sheet}</style><div><p class=v>Seen.<p class=h>Not."));
        assert_eq!(
            (shown(&document).concat(), hidden(&document)),
            ("|Seen.".into(), "Not.".into()),
            "{sheet:.200}"
        );
    }
}

#[test]
fn links_keep_their_addresses_and_steps_their_numbers() {
    let runbook = "3. Get [the client](https://example.com/vpn).\n\n4. See <https://example.com> and [below](#b).\n   1. Wait\n";
    assert_eq!(
        shown(&read("a.md", runbook)),
        [
            "|3. Get the client (https://example.com/vpn).\n\n4. See https://example.com and below.\n\n1. Wait"
        ]
    );
}

#[test]
fn a_word_document_keeps_them_too() {
    let step = r#"<w:p><w:numPr><w:numId w:val="2"/></w:numPr><w:hyperlink r:id="a"><w:r><w:t>Go</w:t></w:r></w:hyperlink></w:p>"#;
    let numbering = r#"<n><w:abstractNum w:abstractNumId="7"><w:lvl><w:start w:val="3"/></w:lvl></w:abstractNum><w:num w:numId="2"><w:abstractNumId w:val="7"/></w:num></n>"#;
    let file = archive(&[
        ("word/document.xml", &format!("<w:body>{step}{step}</w:body>")),
        ("word/numbering.xml", numbering),
        (
            "word/_rels/document.xml.rels",
            r#"<R Id="a" Type="hyperlink" Target="https://example.com" TargetMode="External"/>"#,
        ),
    ]);
    assert_eq!(
        shown(&read("a.docx", file)),
        ["|3. Go (https://example.com)\n\n4. Go (https://example.com)"]
    );
}

#[test]
fn a_small_page_cannot_ask_for_millions_of_elements_or_values() {
    let open: String = (0..1900).map(|id| format!("<b id={id}>")).collect();
    assert!(error("a.html", format!("<p>{open}{}", "<p>x".repeat(6000))).contains("elements"));
    let rule = format!("{}p {{ {} }}", "p,".repeat(2000), "top:0;".repeat(4000));
    assert_eq!(shown(&read("a.html", format!("<style>{rule}</style><p>Tea."))), ["|Tea."]);
    let inside_each_other =
        format!("{}x{} {{ top: 0 }}", ":is(".repeat(12), " div) div".repeat(12));
    assert!(
        error("a.html", format!("<style>{inside_each_other}</style>{}", "<div>".repeat(60)))
            .contains("styles")
    );
    let on_each_ancestor = "<style>:is(:is(:is(x div) div) div) div p { top: 0 }</style>";
    let page = format!("{on_each_ancestor}{}{}", "<div>".repeat(500), "<p>Tea.");
    assert!(error("a.html", page).contains("styles"));
    let doubling = format!("p {{ {} display: none", "&& {".repeat(60));
    assert!(error("a.html", format!("<style>{doubling}</style><p>Tea.")).contains("styles"));
}

#[test]
fn reading_a_large_element_counts_towards_a_pages_styles() {
    let classes: String = (0..2000).map(|class| format!("c{class} ")).collect();
    for (selector, ancestor) in [
        ("[a~=y]", format!("<div a={}>", "x".repeat(20_000))),
        (".y", format!("<div class='{classes}'>")),
        ("div:empty", format!("<div>{}", "<!>".repeat(500))),
    ] {
        let rules = format!("{selector} p {{ top: 0 }}").repeat(100);
        let page = format!("<style>{rules}</style>{ancestor}{}", "<p>x".repeat(1000));
        assert!(error("a.html", page).contains("styles"), "{selector}");
    }
}

#[test]
fn a_presentation_gives_its_slides_and_keeps_notes_and_hidden_ones_apart() {
    let shape = |properties: &str, text: &str| {
        format!(
            "<p:sp>{properties}<p:txBody><a:p><a:r><a:t>{text}</a:t></a:r></a:p></p:txBody></p:sp>"
        )
    };
    let shapes = [
        shape("", "Up by half."),
        shape(r#"<p:ph type="title"/>"#, "Sales"),
        shape(r#"<a:off x="950" y="0"/><a:ext cx="9" cy="9"/>"#, "beside"),
    ];
    let document = read("a.pptx", presentation(&shapes.concat()));
    assert_eq!(
        (shown(&document), document.passages[0].place.slide),
        (vec!["Sales|Up by half.".into()], Some(1))
    );
    assert_eq!(hidden(&document), "beside\naside\nskipped");
}

#[test]
fn source_code_keeps_its_lines_and_has_no_headings() {
    let code = "title\n---\n\ndef tea():\n    return 4";
    assert_eq!(shown(&read("a.py", code)), [format!("|{code}")]);
}
