//! The project's own rules, on Khronos's own registries.

use std::collections::BTreeSet;
use std::path::Path;

use codegen::diff::{Diff, Kind, Verb};
use codegen::facts::Definition;
use codegen::update::{Released, Update, update};
use codegen::{Rules, lock, parse};

use crate::releases::{pinned, release, root};

fn load(path: &Path, old: Option<&Update>) -> (String, Update) {
    let xml = std::fs::read_to_string(path).unwrap();
    let facts = parse::parse("cl.xml", xml.as_bytes(), &mut [].into()).unwrap();
    let rules = Rules::load(&root().join("registry")).unwrap();
    let old = old.map(|old| Released {
        layers: old.layers.clone(),
        surface: old.surface.clone(),
    });
    (
        xml,
        update(facts.into(), None, old.as_ref(), &rules, &mut [].into()).unwrap(),
    )
}

#[test]
fn every_release_at_hand_can_be_read() {
    for path in crate::releases::all() {
        let (_, update) = load(&path, None);
        assert!(update.model.commands.len() > 150, "{path:?}");
    }
}

#[test]
fn everything_in_release_3_1_1_is_bound() {
    let Some(path) = release("v3.1.1") else {
        return;
    };
    let (_, Update { layers, model, .. }) = load(&path, None);
    let facts = layers.registry;
    let is_enum =
        |name: &String| matches!(facts.items[name].definition, Definition::Constant { .. });
    assert_eq!(
        model
            .constants
            .iter()
            .filter(|constant| is_enum(&constant.name))
            .count(),
        1333
    );
    assert_eq!(model.commands.len(), 252);
    assert_eq!(
        model
            .commands
            .iter()
            .filter(|command| command.origin.core.is_some())
            .count(),
        115
    );
    assert_eq!(model.extensions.len(), 146);
    assert_eq!(model.macros.len(), 8);
    assert_eq!(model.errors.len(), 115);
    assert_eq!(model.families.len(), 28);
    assert!(
        model
            .families
            .iter()
            .flat_map(|family| &family.queries)
            .all(|query| query.answer.is_some())
    );
}

#[test]
fn the_pinned_registry_saved_another_way_gives_the_committed_lock() {
    let Some(path) = pinned() else { return };
    let committed = std::fs::read(root().join(codegen::LOCK)).unwrap();
    let committed = lock::read("api.lock", &committed).unwrap().registry;
    for (way, bytes) in crate::saved::other_ways(&std::fs::read_to_string(path).unwrap()) {
        let facts = parse::parse(way, &bytes, &mut [].into()).unwrap();
        assert!(facts == committed, "{way} gives another lock");
    }
}

/// The names that a registry defines, found by plain search so as to share nothing with the parser.
fn defined(xml: &str) -> BTreeSet<String> {
    let mut parts = xml.split("<!--");
    let start = parts.next().unwrap().to_owned();
    let xml = parts.fold(start, |text, part| text + part.split_once("-->").unwrap().1);
    let between =
        |text: &str, from, to| Some(text.split_once(from)?.1.split_once(to)?.0.trim().to_owned());
    let name = |line: &str| match line.trim_start() {
        line if line.starts_with("<proto>") => between(line, "<name>", "<"),
        line if line.starts_with("<type category=\"define\"") && line.contains("<name>") => {
            between(line, "<name>", "<")
        }
        line if line.starts_with("<enum ")
            && !line.contains("value=")
            && !line.contains("bitpos=") =>
        {
            None
        }
        line => {
            let tags = [
                "<enum ",
                "<extension ",
                "<feature ",
                "<type category=\"struct\"",
                "<type category=\"define\"",
            ];
            between(line, " name=\"", "\"").filter(|_| tags.iter().any(|tag| line.starts_with(tag)))
        }
    };
    xml.lines().filter_map(name).collect()
}

#[test]
fn the_diff_from_3_0_19_to_3_1_1_agrees_with_the_two_files() {
    let Some((old, new)) = release("v3.0.19").zip(release("v3.1.1")) else {
        return;
    };
    let old = load(&old, None);
    let new = load(&new, Some(&old.1));
    let Diff(changes) = Diff::between(&old.1, &new.1);
    let listed = |verb| -> BTreeSet<_> {
        changes
            .iter()
            .filter(|c| c.verb == verb)
            .map(|c| c.name.clone())
            .collect()
    };
    let (before, after) = (defined(&old.0), defined(&new.0));
    assert_eq!(listed(Verb::Added), &after - &before);
    assert_eq!(listed(Verb::Removed), &before - &after);
    for change in &changes {
        let stays = change.verb == Verb::Removed && change.kind != Kind::Extension;
        assert_eq!(
            (change.remedy.is_some(), change.breaks.len()),
            (stays, 0),
            "{change}"
        );
    }
    let revised = changes
        .iter()
        .find(|change| change.name == "cl_khr_command_buffer")
        .unwrap();
    assert_eq!(revised.details, ["revision was `0.9.7`, is `0.9.8`"]);
}
