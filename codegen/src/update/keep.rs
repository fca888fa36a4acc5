//! Keeps what a new registry would take from users, by the mildest means that does it.

use std::collections::{BTreeMap, BTreeSet};

use super::Released;
use crate::error::{Result, Todos};
use crate::facts::{Definition, Facts, Fate, Item, Provider, Requirement};
use crate::layers::Layers;
use crate::model::{Constant, Model};
use crate::resolve::resolve;
use crate::rules::Rules;
use crate::surface::{Break, Surface};

/// The last release, as the rules resolve it now.
#[derive(Default)]
pub(super) struct Past {
    /// `None` before the first.
    layers: Option<Layers>,
    facts: Facts,
    constants: BTreeMap<String, Constant>,
    /// What each query gives, in the form of [`History::answers`](crate::layers::History).
    answers: BTreeMap<String, String>,
    /// The providers that require each item.
    requirers: BTreeMap<String, Vec<String>>,
    /// The names that must last, each with its source.
    pub surface: Surface,
    sources: BTreeSet<String>,
    /// The sources of the names that the rules have changed, which no keeping can mend.
    edited: BTreeSet<String>,
}

impl Past {
    pub fn new(released: Option<&Released>, rules: &Rules) -> Result<Self> {
        let Some(Released { layers, surface }) = released else {
            return Ok(Self::default());
        };
        let mut past = Self {
            layers: Some(layers.clone()),
            facts: layers.merged()?,
            ..Self::default()
        };
        if surface.sources().next().is_none() {
            return Ok(past);
        }
        let model = resolve(layers, rules, &mut Todos::new())?;
        let now = Surface::of(&model);
        past.surface = surface.clone().with_sources_of(&now);
        past.sources = past
            .surface
            .sources()
            .map(|(_, it)| it.to_owned())
            .collect();
        past.edited = past
            .surface
            .breaks(&now)
            .into_iter()
            .map(|it| it.source)
            .collect();
        for query in model.families.iter().flat_map(|family| &family.queries) {
            let text = query.answer.as_ref().map(ToString::to_string);
            (past.answers).insert(query.variant.constant.clone(), text.unwrap_or_default());
        }
        past.constants = model
            .constants
            .into_iter()
            .map(|it| (it.name.clone(), it))
            .collect();
        for (name, provider) in &past.facts.providers {
            for item in provider.requires.keys() {
                past.requirers
                    .entry(item.clone())
                    .or_default()
                    .push(name.clone());
            }
        }
        // A lock of an older generator does not have them.
        (past.layers.iter_mut()).for_each(|it| it.history.prefixes = model.prefixes.clone());
        Ok(past)
    }

    /// Whether a name that must last is made from this item or extension.
    pub fn has(&self, name: &str) -> bool {
        self.sources.contains(name)
    }

    /// Whether there is a release, and users of it had no stable access to this extension.
    pub fn is_unreleased(&self, name: &str) -> bool {
        self.layers.as_ref().is_some_and(|layers| {
            !self.facts.providers.contains_key(name) || layers.history.beta_providers.contains(name)
        })
    }
}

/// The new layers while they are being made.
pub(super) struct Keeper<'a> {
    pub layers: Layers,
    pub unnamed: BTreeMap<String, String>,
    release: Option<String>,
    past: &'a Past,
    rules: &'a Rules,
}

impl<'a> Keeper<'a> {
    /// Starts with what earlier updates chose, and with every released item that `next` lacks.
    pub fn new(
        next: &Layers,
        release: Option<&str>,
        past: &'a Past,
        rules: &'a Rules,
    ) -> Result<Self> {
        let mut keeper = Self {
            layers: Layers {
                private: next.private.clone(),
                ..next.registry.clone().into()
            },
            unnamed: BTreeMap::new(),
            release: release.map(str::to_owned),
            past,
            rules,
        };
        let Some(old) = past.layers.as_ref().filter(|_| !past.sources.is_empty()) else {
            return Ok(keeper);
        };
        let history = &mut keeper.layers.history;
        history.prefixes = old.history.prefixes.clone();
        history.juniors = old.history.juniors.clone();
        history.juniors.retain(|name| past.has(name));
        history.forms = old.history.forms.clone();
        history.forms.retain(|_, c_name| past.has(c_name));
        for (name, item) in &old.kept.items {
            if matches!(item.fate, Some(Fate::Superseded(_))) && past.has(old.c_name(name)) {
                keeper.keep(name, None);
            }
        }
        let live = keeper.layers.merged()?;
        let is_aliased = |name: &str| {
            let new = rules.names.aliases.peek(name).map(|row| row.get_ref());
            new.is_some_and(|new| live.items.contains_key(new) || past.has(new))
        };
        let is_absent = |name: &&str| !live.items.contains_key(*name) && !is_aliased(name);
        let released = past.sources.iter().map(String::as_str);
        let kept = keeper.layers.kept.items.keys().cloned().collect::<Vec<_>>();
        let roots = released
            .filter(is_absent)
            .chain(kept.iter().map(String::as_str));
        for name in past.facts.with_needs(roots).into_iter().filter(is_absent) {
            keeper.keep(name, None);
        }
        for name in past.facts.providers.keys().filter(|name| past.has(name)) {
            if !live.providers.contains_key(name) {
                keeper.keep_provider(name);
            }
        }
        // A row for the type of a new form is how a query that only changed its type gets one.
        for (form, c_name) in rules.names.changed.iter().flat_map(|rows| rows.rows()) {
            let forms = &keeper.layers.history.forms;
            if rules.queries.results.peek(form).is_some() && !forms.contains_key(form) {
                let present = keeper.layers.present_forms();
                let name = present.get(c_name.get_ref().as_str()).copied();
                let name = name.unwrap_or(c_name.get_ref()).to_owned();
                if past.has(&name) {
                    keeper.split(&name);
                }
            }
        }
        Ok(keeper)
    }

    fn dropped(&self, is_private: bool) -> Fate {
        Fate::Dropped(self.release.clone().filter(|_| !is_private))
    }

    /// Keeps the released item `name`. Without a `fate` it has its old one, or else is dropped.
    fn keep(&mut self, name: &str, fate: Option<Fate>) -> bool {
        let past = self.past;
        let (Some(item), Some(old)) = (past.facts.items.get(name), &past.layers) else {
            return false;
        };
        if self.layers.kept.items.contains_key(name) {
            return false;
        }
        let dropped = self.dropped(old.private.items.contains_key(old.c_name(name)));
        let fate = Some(fate.or(item.fate.clone()).unwrap_or(dropped));
        self.layers.kept.items.insert(
            name.to_owned(),
            Item {
                fate,
                ..item.clone()
            },
        );
        self.keep_requirements(name);
        // The rules may give it another type in the new registry than they did in the old.
        let history = &mut self.layers.history;
        if let Some(Constant { ty, sets, .. }) = past.constants.get(name) {
            let types = [ty].into_iter().chain(sets).cloned().collect();
            history.types.insert(name.to_owned(), types);
        }
        if let Some(answer) = past.answers.get(name) {
            history.answers.insert(name.to_owned(), answer.clone());
        }
        true
    }

    /// The kept part of a released provider: all of it if it is gone, else only requirements.
    fn keep_provider(&mut self, name: &str) -> &mut Provider {
        let (layers, old) = (&self.layers, &self.past.facts.providers[name]);
        let is_live = [&layers.registry, &layers.private].map(|it| it.providers.contains_key(name));
        let was_private =
            (self.past.layers.iter()).all(|it| !it.registry.providers.contains_key(name));
        let provider = match is_live {
            [false, false] => Provider {
                fate: old.fate.clone().or(Some(self.dropped(was_private))),
                requires: BTreeMap::new(),
                ..old.clone()
            },
            _ => Provider::default(),
        };
        let kept = &mut self.layers.kept.providers;
        kept.entry(name.to_owned()).or_insert(provider)
    }

    /// Keeps what brought the item `name`, and says whether that is news.
    fn keep_requirements(&mut self, name: &str) -> bool {
        let (past, mut is_news) = (self.past, false);
        for provider in past.requirers.get(name).into_iter().flatten() {
            let requirement = Requirement {
                hints: BTreeSet::new(),
                ..past.facts.providers[provider].requires[name].clone()
            };
            let requires = &mut self.keep_provider(provider).requires;
            is_news |= requires.insert(name.to_owned(), requirement).is_none();
        }
        is_news
    }

    /// Keeps the constant `name` in the sets that it has left, and says whether that is news.
    fn keep_membership(&mut self, name: &str, now: &Constant) -> bool {
        let Some((old, layers)) = self.past.constants.get(name).zip(self.past.layers.as_ref())
        else {
            return false;
        };
        let (is_listed, mut is_news) = (now.origin.provider().is_some(), false);
        for set in old
            .sets
            .iter()
            .filter(|set| !is_listed || !now.sets.contains(set))
        {
            let earlier = layers
                .history
                .lapsed
                .get(name)
                .and_then(|sets| sets.get(set));
            let sets = self
                .layers
                .history
                .lapsed
                .entry(name.to_owned())
                .or_default();
            is_news |= sets
                .insert(set.clone(), earlier.unwrap_or(&self.release).clone())
                .is_none();
        }
        is_news
    }

    /// Leaves `name` its released meaning, and gives the registry's item a new one.
    fn split(&mut self, name: &str) -> bool {
        let c_name = self.layers.c_name(name).to_owned();
        let Layers {
            registry, private, ..
        } = &self.layers;
        let Some(item) = registry.items.get(&c_name).or(private.items.get(&c_name)) else {
            return false;
        };
        let is_free = |form: &str| {
            let all = [registry, private, &self.past.facts];
            all.iter().all(|facts| !facts.items.contains_key(form))
                && !self.layers.history.forms.contains_key(form)
        };
        let mut rows = self.rules.names.changed.iter().flat_map(|rows| rows.rows());
        let row = rows.find(|(form, row)| *row.get_ref() == c_name && is_free(form));
        let suffix = match item.definition {
            Definition::Constant { .. } | Definition::Macro(_) => 'V',
            _ => 'v',
        };
        let mut numbered = (2u32..).map(|number| format!("{c_name}_{suffix}{number}"));
        let form = row
            .map(|(form, _)| form.to_owned())
            .or_else(|| numbered.find(|it| is_free(it)));
        let form = form.expect("only finitely many names are taken");
        if !self.keep(name, Some(Fate::Superseded(self.release.clone()))) {
            return false;
        }
        if row.is_none() {
            self.unnamed.insert(form.clone(), c_name.clone());
        }
        self.layers.history.lapsed.remove(name);
        self.layers.history.forms.insert(form, c_name);
        true
    }

    /// Takes one step towards giving `model` every released name, and says whether there was one.
    ///
    /// Each kind of step waits for the milder ones, which may leave it nothing to do.
    pub fn mend(&mut self, model: &Model, surface: &Surface) -> Result<bool> {
        let past = self.past;
        let constants: BTreeMap<_, _> = model.constants.iter().map(|it| (&*it.name, it)).collect();
        let juniors = &mut self.layers.history.juniors;
        let known = juniors.len();
        for (path, source) in past.surface.sources() {
            let taker = surface.source(path).filter(|&taker| taker != source);
            if let Some(taker) = taker.filter(|_| constants.contains_key(source))
                && !juniors.iter().any(|junior| junior == taker)
            {
                juniors.push(taker.to_owned());
            }
        }
        if juniors.len() > known {
            return Ok(true);
        }
        let mut breaks = past.surface.breaks(surface);
        breaks.retain(|broken| !past.edited.contains(&broken.source));
        if breaks.is_empty() {
            return Ok(false);
        }
        let live = self.layers.live()?;
        let listed: BTreeSet<_> = live
            .providers
            .values()
            .flat_map(|it| it.requires.keys())
            .collect();
        let made: BTreeSet<_> = surface.sources().map(|(_, source)| source).collect();
        let is_own = |Break { path, source, .. }: &Break| {
            path.starts_with("cl_sys") && path.rsplit("::").next() == Some(source)
        };
        type Step<'a, K> = &'a dyn Fn(&mut K, &Break) -> bool;
        let steps: [Step<'_, Self>; 4] = [
            &|keeper, Break { source, .. }| !made.contains(&**source) && keeper.keep(source, None),
            &|keeper, Break { source, .. }| {
                let now = constants.get(&**source);
                now.is_some_and(|now| keeper.keep_membership(source, now))
                    | (!listed.contains(source) && keeper.keep_requirements(source))
            },
            &|keeper, broken| is_own(broken) && keeper.split(&broken.source),
            &|keeper, broken| keeper.split(&broken.source),
        ];
        Ok(steps.iter().any(|step| {
            let taken = breaks.iter().filter(|broken| step(self, broken));
            taken.count() > 0
        }))
    }
}
