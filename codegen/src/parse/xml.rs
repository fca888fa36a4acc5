//! Reads XML text into a tree whose elements know their lines.

use quick_xml::errors::{Error as XmlError, SyntaxError};
use quick_xml::events::{BytesRef, BytesStart, Event};
use quick_xml::{Reader, XmlVersion};

use crate::error::{Error, Line, Result, excerpt};
use crate::limits;

#[derive(Debug)]
pub struct Element {
    pub name: String,
    pub line: Line,
    pub attributes: Vec<(String, String)>,
    pub content: Vec<Node>,
}

#[derive(Debug)]
pub enum Node {
    Text(String),
    Element(Element),
}

impl Element {
    pub fn attribute(&self, name: &str) -> Option<&str> {
        let found = self.attributes.iter().find(|(key, _)| key == name);
        found.map(|(_, value)| value.trim())
    }

    pub fn elements(&self) -> impl Iterator<Item = &Element> {
        self.content.iter().filter_map(|node| match node {
            Node::Element(element) => Some(element),
            Node::Text(_) => None,
        })
    }

    pub fn children<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a Element> {
        self.elements().filter(move |child| child.name == name)
    }
}

/// Parses a document whose root is a `<registry>`.
pub fn parse(file: &str, text: &str) -> Result<Element> {
    let mut reader = Reader::from_str(text);
    let mut tree = Tree::default();
    let (mut line, mut counted) = (Line(1), 0);
    let mut advance = |to: u64| {
        let to = (to as usize).clamp(counted, text.len());
        line.0 += Line::after(&text.as_bytes()[counted..to]).0 - 1;
        counted = to;
        line
    };
    loop {
        let line = advance(reader.buffer_position());
        let event = reader.read_event().map_err(|error| {
            let line = advance(reader.error_position());
            let rest = text.get(reader.error_position() as usize..).unwrap_or("");
            // Every syntax error but one is something left open at the end of the text.
            let is_open =
                matches!(&error, XmlError::Syntax(kind) if *kind != SyntaxError::InvalidBangMarkup);
            let cut = if is_open || !rest.contains('>') {
                "the file is cut short, or has "
            } else {
                ""
            };
            Error::at(file, line, format!("{cut}{}", malformed(&error)))
        })?;
        let outcome = match event {
            Event::Start(tag) => tree.open(&tag, line),
            Event::Empty(tag) => tree.open(&tag, line).map(|()| tree.close()),
            Event::End(_) => {
                tree.close();
                Ok(())
            }
            Event::Text(text) => tree.text(&text),
            Event::CData(text) => tree.text(&text),
            Event::GeneralRef(name) => entity(&name).and_then(|text| tree.text(&text)),
            Event::Eof => return tree.finish().map_err(|cause| Error::at(file, line, cause)),
            _ => Ok(()),
        };
        outcome.map_err(|cause| Error::at(file, line, cause))?;
    }
}

fn malformed(error: &dyn std::error::Error) -> String {
    let cause = error.source().unwrap_or(error).to_string();
    let printable = cause.chars().filter(|c| !c.is_control());
    format!("malformed XML: {}", printable.take(200).collect::<String>())
}

/// Entities from a DTD are never expanded, so none can fetch a file or grow without bound.
fn entity(name: &BytesRef) -> std::result::Result<String, String> {
    match (
        name.resolve_char_ref(),
        quick_xml::escape::resolve_xml_entity(name),
    ) {
        (Ok(Some(character)), _) => Ok(character.into()),
        (_, Some(text)) => Ok(text.into()),
        _ => Err(format!("unknown entity {}", excerpt(name))),
    }
}

#[derive(Default)]
struct Tree {
    open: Vec<Element>,
    root: Option<Element>,
    count: usize,
}

impl Tree {
    fn open(&mut self, tag: &BytesStart, line: Line) -> std::result::Result<(), String> {
        let name = tag.local_name().into_inner().to_owned();
        if self.open.is_empty() {
            if self.root.is_some() {
                return Err("there is more after the end of the registry".into());
            } else if name.eq_ignore_ascii_case("html") {
                return Err(
                    "this is a web page, not a registry; save the raw cl.xml instead".into(),
                );
            } else if name != "registry" {
                let name = excerpt(&name);
                return Err(format!(
                    "not an OpenCL registry: its root is {name}, not `registry`"
                ));
            }
        }
        self.count += 1;
        if self.count > limits::ELEMENTS {
            return Err(format!(
                "more elements than the limit of {}",
                limits::ELEMENTS
            ));
        }
        if self.open.len() == limits::DEPTH {
            return Err(format!(
                "elements are nested deeper than the limit of {}",
                limits::DEPTH
            ));
        }
        let mut attributes = Vec::new();
        for (index, attribute) in tag.attributes().enumerate() {
            if index == limits::ATTRIBUTES {
                return Err(format!(
                    "more attributes than the limit of {}",
                    limits::ATTRIBUTES
                ));
            }
            let attribute = attribute.map_err(|error| malformed(&error))?;
            let value = attribute.normalized_value(XmlVersion::Implicit1_0);
            let value = value.map_err(|error| malformed(&error))?;
            // Namespaces and schema locations belong to the tool that saved the file.
            let key = attribute.key.0;
            if key != "xmlns" && !key.contains(':') {
                attributes.push((key.to_owned(), value.into_owned()));
            }
        }
        let content = Vec::new();
        self.open.push(Element {
            name,
            line,
            attributes,
            content,
        });
        Ok(())
    }

    fn close(&mut self) {
        match (self.open.pop(), self.open.last_mut()) {
            (Some(element), Some(parent)) => parent.content.push(Node::Element(element)),
            (element, _) => self.root = element,
        }
    }

    fn text(&mut self, text: &str) -> std::result::Result<(), String> {
        match self.open.last_mut().map(|parent| &mut parent.content) {
            Some(content) => match content.last_mut() {
                Some(Node::Text(before)) => before.push_str(text),
                _ => content.push(Node::Text(text.to_owned())),
            },
            None if text.trim().is_empty() => {}
            None => {
                return Err(format!(
                    "not an XML registry: {} is outside any element",
                    excerpt(text)
                ));
            }
        }
        Ok(())
    }

    fn finish(self) -> std::result::Result<Element, String> {
        match (self.open.last(), self.root) {
            (Some(Element { name, line, .. }), _) => {
                let (name, line) = (excerpt(name), line.0);
                Err(format!(
                    "the file is cut short: {name} from line {line} is never closed"
                ))
            }
            (None, Some(root)) => Ok(root),
            (None, None) => Err("the file is empty: it holds no registry".into()),
        }
    }
}
