//! Declarations of functions and variables, and carrying on after one that is refused.

use std::rc::Rc;

use super::types::{Declarator, Specifiers};
use super::{FunctionState, Parsed, Parser, Symbol};
use crate::checked::tree::{Body, Function, FunctionId, Qualified, Type, VariableId};
use crate::{Address, Problem};

impl<'a> Parser<'a> {
    /// One declaration at file scope.
    pub(super) fn item(&mut self) {
        self.apply_file_pragmas();
        let start = self.next;
        if let Err(problem) = self.declaration() {
            self.next = start;
            self.give_up(problem);
        }
        self.block.clear();
        self.function = FunctionState::default();
    }

    /// Passes the declaration that starts at the next token, and notes why its names are not to be had.
    fn give_up(&mut self, problem: Problem) {
        let start = self.next;
        let (mut function, mut has_body, mut has_value) = (None, false, false);
        while !has_body && !self.eat(";") && !self.peek().is_empty() {
            let word = self.peek();
            has_value |= word == "=";
            let is_called = self.is_at_name() && self.peek_at(1) == "(";
            if is_called && !has_value && !word.starts_with("__attribute") && !self.is_type_at(0) {
                function = Some(word);
            }
            has_body = word == "{" && function.is_some() && !has_value;
            self.skip();
        }
        let Some(name) = function else {
            for token in self.tokens[start..self.next]
                .iter()
                .filter(|token| token.is_name())
            {
                (self.spoiled.entry(Rc::clone(&token.text))).or_insert_with(|| problem.clone());
            }
            return;
        };
        match self.find(name) {
            Some(&Symbol::Function(id)) => {
                self.tree.functions[id].body = Some(Err(problem.clone()))
            }
            _ => self.declare(name, Symbol::Refused(problem.clone())),
        }
        if has_body {
            self.tree.defined.insert(name.into(), Err(problem));
        }
    }

    pub(super) fn declaration(&mut self) -> Parsed<()> {
        if self.eat(";") {
            return Ok(());
        }
        let specifiers = self.specifiers()?;
        while !self.eat(";") {
            let mut declarator = self.declarator(specifiers.base.clone())?;
            if declarator.name.is_empty() {
                return Err(self.unexpected("a name"));
            }
            let align = declarator.attributes.align.max(specifiers.attributes.align);
            declarator.object.align = align.or(declarator.object.align);
            match (specifiers.is_typedef, declarator.parameters.take()) {
                (true, None) => self.declare(declarator.name, Symbol::Type(declarator.object)),
                (true, Some(_)) => return Err(declarator.at.problem("it uses a function's type")),
                (false, None) => self.variable(&specifiers, declarator)?,
                (false, Some(parameters)) => {
                    let id = self.function(&specifiers, declarator, &parameters)?;
                    if self.peek() == "{" && self.function.id.is_none() {
                        return self.define(id, parameters);
                    }
                }
            }
            if self.peek() != ";" {
                self.expect(",")?;
            }
        }
        Ok(())
    }

    fn function(
        &mut self,
        specifiers: &Specifiers,
        declarator: Declarator<'a>,
        parameters: &[Declarator<'a>],
    ) -> Parsed<FunctionId> {
        let (name, at, result) = (declarator.name, declarator.at, declarator.object.ty);
        let parameters = Vec::from_iter(parameters.iter().map(|own| own.object.ty.clone()));
        if matches!(result, Type::Array(..) | Type::Image(..)) || parameters.contains(&Type::Void) {
            return Err(at.problem(format!("`{name}` is not a function that OpenCL C allows")));
        }
        let id = match self.scopes[0].get(name) {
            Some(&Symbol::Function(id)) => id,
            Some(Symbol::Refused(problem)) => return Err(problem.clone()),
            _ => {
                self.tree.functions.push(Function {
                    name: name.into(),
                    at,
                    parameters: parameters.clone(),
                    result: result.clone(),
                    is_kernel: false,
                    is_static: false,
                    attributes: Vec::new(),
                    body: None,
                });
                self.tree.functions.len() - 1
            }
        };
        self.scopes[0].insert(name.into(), Symbol::Function(id));
        let function = &mut self.tree.functions[id];
        if !function.is_called_like(&parameters, &result) {
            return Err(at.problem(format!("`{name}` was declared with other types before")));
        }
        function.is_kernel |= specifiers.is_kernel;
        function.is_static |= specifiers.is_static;
        for attributes in [&specifiers.attributes, &declarator.attributes] {
            function.attributes.extend(attributes.kept.iter().cloned());
        }
        if self.peek() == "{" {
            self.tree.functions[id].at = at;
        }
        Ok(id)
    }

    /// Reads a function's body.
    fn define(&mut self, id: FunctionId, parameters: Vec<Declarator<'a>>) -> Parsed<()> {
        let (start, first) = (self.next, self.tree.variables.len());
        let (at, result) = (
            self.tree.functions[id].at,
            self.tree.functions[id].result.clone(),
        );
        let contracts = self.take_contraction();
        self.function.id = Some(id);
        let (statements, ()) = self.in_block(|this| {
            this.scoped(|this| {
                let mut types = Vec::from_iter(parameters.iter().map(|own| own.object.ty.clone()));
                types.push(result);
                for ty in types
                    .iter()
                    .filter(|ty| ty.is_aggregate() && !this.dialect.has_late_types)
                {
                    this.require_data(ty, at)?;
                }
                for Declarator { name, object, .. } in parameters {
                    let variable = this.new_variable(name, object);
                    this.declare(name, Symbol::Variable(variable));
                }
                this.statement()
            })
        })?;
        self.require_known_pragmas(start)?;
        if let Some(at) = self
            .function
            .labels
            .values()
            .find_map(|(_, wanted)| *wanted)
        {
            return Err(at.problem("this label is not defined"));
        }
        let function = &mut self.tree.functions[id];
        function.body = Some(Ok(Body {
            variables: first..self.tree.variables.len(),
            statements,
            contracts,
            first_goto: self.function.first_goto,
        }));
        if !function.is_static {
            self.tree.defined.insert(function.name.clone(), Ok(id));
        }
        Ok(())
    }

    fn variable(&mut self, specifiers: &Specifiers, declarator: Declarator<'a>) -> Parsed<()> {
        let Declarator {
            name,
            at,
            mut object,
            ..
        } = declarator;
        let is_lasting = self.function.id.is_none() || specifiers.is_static;
        let is_fixed = object.is_const || object.space == Address::Constant;
        if object.ty == Type::Sampler && (is_lasting || object.space == Address::Constant) {
            self.expect("=")?;
            let bits = self.constant()?;
            let sampler = self.convert(bits, &Type::Sampler, at)?;
            self.declare(name, Symbol::Constant(sampler));
            return Ok(());
        }
        if specifiers.is_extern {
            return Err(at.problem(format!("`{name}` is defined in another unit")));
        }
        if (is_lasting || object.space == Address::Global) && !is_fixed {
            return Err(at.problem(format!(
                "`{name}` keeps its value between launches, in memory that the checked form cannot share"
            )));
        }
        let is_open = matches!(object.ty, Type::Array(_, 0)) && self.peek() == "=";
        let is_pointer =
            object.ty.pointee().is_some() && object.space == Address::Private && !is_lasting;
        if !is_open && !is_pointer {
            self.require_data(&object.ty, at)?;
        }
        // What never changes need not be shared.
        let is_constant = is_lasting || object.space == Address::Constant;
        if object.space == Address::Global {
            return Err(at.problem(format!(
                "`{name}` is a `global` variable; make it `constant`"
            )));
        }
        if is_constant {
            (object.space, object.is_const) = (Address::Constant, true);
        }
        let variable = self.new_variable(name, object);
        self.declare(name, Symbol::Variable(variable));
        let mut outcome = if self.eat("=") {
            self.initialise(variable, at)
        } else {
            Ok(())
        };
        if is_constant && self.tree.variables[variable].contents.is_none() {
            outcome = outcome.and(Err(at.problem(format!(
                "the value of `{name}` is not a constant that is understood"
            ))));
        }
        outcome.inspect_err(|problem| self.declare(name, Symbol::Refused(problem.clone())))
    }

    /// An object with no name, for a compound literal.
    pub(super) fn unnamed(&mut self, mut object: Qualified) -> VariableId {
        object.space = Address::Private;
        self.new_variable("", object)
    }
}
