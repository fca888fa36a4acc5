//! The same registry, saved another way, gives the same lock and code.

use codegen::lock;

use crate::support::{Case, SMALL, generate};

/// `xml` as editors and XML tools write it.
pub fn other_ways(xml: &str) -> Vec<(&'static str, Vec<u8>)> {
    let marked = format!("\u{FEFF}{xml}");
    let utf16 =
        |text: &str, bytes: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(bytes).collect();
    let indented = xml
        .replace("<name>", "\n\t<name>\n")
        .replace("</name>", "\n</name>\n\t");
    let namespace =
        "<!DOCTYPE registry><?tool x?><registry xmlns='urn:x' xmlns:xsi='urn:y' xsi:type='z'>";
    vec![
        ("byte-order mark", marked.clone().into()),
        ("CRLF", xml.replace('\n', "\r\n").into()),
        ("CR", xml.replace('\n', "\r").into()),
        ("UTF-16 LE", utf16(&marked, u16::to_le_bytes)),
        ("UTF-16 BE", utf16(&marked, u16::to_be_bytes)),
        (
            "Latin-1",
            xml.chars()
                .map(|c| u8::try_from(c).unwrap_or(b'?'))
                .collect(),
        ),
        (
            "one line",
            xml.split_whitespace().collect::<Vec<_>>().join(" ").into(),
        ),
        ("indented inside declarations", indented.into()),
        (
            "numeric references",
            xml.replace("&lt;", "&#60;")
                .replace("&amp;", "&#x26;")
                .into(),
        ),
        (
            "CDATA",
            xml.replace(">typedef ", "><![CDATA[type]]><!-- x -->def ")
                .into(),
        ),
        ("namespaces", xml.replace("<registry>", namespace).into()),
    ]
}

#[test]
fn encodings_and_layouts_make_no_difference() {
    let (expected, rules) = (Case::small().output(), Case::small().rules().unwrap());
    for (way, bytes) in other_ways(SMALL) {
        let output = generate(&bytes, &rules).unwrap_or_else(|error| panic!("{way}: {error}"));
        assert_eq!(
            lock::write(&output.layers),
            lock::write(&expected.layers),
            "{way}"
        );
        assert_eq!(
            (&output.files, &output.todos),
            (&expected.files, &expected.todos),
            "{way}"
        );
    }
}

#[test]
fn wide_text_that_cannot_be_told_from_binary_data_is_refused_with_the_cure() {
    let (rules, marked) = (Case::small().rules().unwrap(), format!("\u{FEFF}{SMALL}"));
    for bytes in [
        Vec::from_iter(SMALL.encode_utf16().flat_map(u16::to_le_bytes)),
        Vec::from_iter(marked.chars().flat_map(|c| u32::from(c).to_le_bytes())),
        Vec::from_iter(marked.chars().flat_map(|c| u32::from(c).to_be_bytes())),
    ] {
        let message = generate(&bytes, &rules).err().unwrap().to_string();
        assert!(message.ends_with("save it as UTF-8"), "{message}");
    }
}

#[test]
fn order_and_quoting_make_no_difference() {
    let first = r#"<enum name="CL_LAMP_NAME" value="0x1000"/>"#;
    let case = Case::small().edit(first, "").add(
        "values",
        "<enum value = '0x1000' name='CL_LAMP_NAME'></enum>",
    );
    assert_eq!(case.output().layers, Case::small().output().layers);
}

#[test]
fn a_lock_checked_out_with_crlf_reads_the_same() {
    let facts = Case::small().output().update.layers;
    let text = format!("\u{FEFF}{}", lock::write(&facts).replace('\n', "\r\n"));
    assert_eq!(lock::read("api.lock", text.as_bytes()).unwrap(), facts);
}
