//! Gives the table that drivers and layers fill in its slots, which the registry does not list.

use std::collections::BTreeSet;

use super::Input;
use crate::error::{Result, Todos};
use crate::model::{Model, TypeKind};

pub(super) fn resolve(input: &Input, model: &mut Model, todos: &mut Todos) -> Result<()> {
    let rules = &input.rules.dispatch;
    let mut opaque = (model.types.iter_mut()).filter(|item| item.kind == TypeKind::Opaque);
    let Some(table) = opaque.find(|item| item.name == rules.table) else {
        return Ok(());
    };
    let commands = || model.commands.iter();
    let visible = commands().filter(|command| !command.origin.beta);
    let visible: BTreeSet<_> = visible.map(|command| command.name.as_str()).collect();
    let mut listed = BTreeSet::new();
    if let Some(slot) = (rules.slots.iter()).find(|slot| !listed.insert(slot.get_ref().as_str())) {
        return Err(rules.error(slot, format!("`{slot}` has two slots")));
    }
    // A slot's place is all that identifies it, so none can follow one that is left out.
    let is_known = |slot: &&String| visible.contains(input.current(slot));
    let slots = rules.slots.iter().map(|slot| slot.get_ref());
    let slots: Vec<_> = slots.take_while(is_known).cloned().collect();
    if let Some(slot) = rules.slots.get(slots.len()) {
        let cause = format!("the registry has no `{slot}`, so the table ends before it");
        todos.insert(rules.error(slot, cause).to_string());
    }
    for command in commands().filter(|command| command.origin.core.is_some()) {
        let mut names = command.former.iter().chain([&command.symbol]);
        if !names.any(|name| listed.contains(name.as_str())) {
            let (file, name) = (&rules.name, &command.symbol);
            todos.insert(format!("{file}: the core command `{name}` has no slot"));
        }
    }
    table.kind = TypeKind::Dispatch(slots);
    Ok(())
}
