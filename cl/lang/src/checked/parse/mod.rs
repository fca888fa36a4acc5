//! Reads tokens into a typed [`Tree`], in one pass, and refuses whatever it does not know.
//!
//! A declaration that is refused spoils only the kernels that use it.

mod attributes;
mod builtins;
mod conversions;
mod declarations;
mod expressions;
mod initialisers;
mod literals;
mod operators;
mod order;
mod places;
mod pragmas;
mod records;
mod statements;
mod types;

use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use self::pragmas::Pragma;
use super::Dialect;
use super::tree::{
    Block, Expr, FunctionId, Hazard, Op, Qualified, Site, SiteId, Statement, Tree, Type, Variable,
    VariableId,
};
use crate::preprocess::lex::{self, Token};
use crate::{Cause, MAX_DEPTH, Position, Problem};

type Parsed<T> = Result<T, Problem>;

/// Adds one translation unit to `tree`.
pub(super) fn unit(tokens: Vec<Token>, dialect: &Dialect, tree: &mut Tree) {
    let (tokens, pragmas) = pragmas::extract(tokens);
    let mut parser = Parser {
        tokens: &tokens,
        next: 0,
        pragmas,
        dialect,
        tree,
        scopes: vec![HashMap::new()],
        spoiled: HashMap::new(),
        known: HashMap::new(),
        block: Vec::new(),
        function: FunctionState::default(),
        file: pragmas::FileState::default(),
        depth: 0,
    };
    while parser.next < tokens.len() {
        parser.item();
    }
}

/// What a name stands for. A tag's name is `struct Name`.
#[derive(Clone)]
enum Symbol {
    Type(Qualified),
    Variable(VariableId),
    Constant(Expr),
    Function(FunctionId),
    Refused(Problem),
}

struct Parser<'a> {
    tokens: &'a [Token],
    next: usize,
    /// By the index of the token that follows them.
    pragmas: BTreeMap<usize, Vec<Pragma>>,
    dialect: &'a Dialect,
    tree: &'a mut Tree,
    scopes: Vec<HashMap<Rc<str>, Symbol>>,
    /// The words of refused declarations, to say why a name is unknown.
    spoiled: HashMap<Rc<str>, Problem>,
    /// The values of `const` variables, where those are constants.
    known: HashMap<VariableId, Expr>,
    /// The statements so far of the innermost block.
    block: Block,
    function: FunctionState,
    file: pragmas::FileState,
    depth: usize,
}

/// What matters while a function's body is read.
#[derive(Default)]
struct FunctionState {
    id: Option<FunctionId>,
    /// Each label's number, and where it is first wanted while it is not defined.
    labels: HashMap<Rc<str>, (usize, Option<Position>)>,
    first_goto: Option<Position>,
    surroundings: Surroundings,
}

/// Which jumps and labels are possible at a statement.
#[derive(Clone, Copy, Default)]
struct Surroundings {
    can_break: bool,
    can_continue: bool,
    /// The type of the `switch` whose own block this is.
    cases: Option<super::tree::Number>,
}

// The cursor.
impl<'a> Parser<'a> {
    /// The text of a token ahead, which is empty past the end.
    fn peek_at(&self, ahead: usize) -> &'a str {
        let tokens = self.tokens;
        tokens
            .get(self.next + ahead)
            .map_or("", |token| &token.text)
    }

    fn peek(&self) -> &'a str {
        self.peek_at(0)
    }

    fn at(&self) -> Position {
        let token = self.tokens.get(self.next).or(self.tokens.last());
        token.map(|token| token.at).unwrap_or_default()
    }

    fn eat(&mut self, text: &str) -> bool {
        let is_there = self.peek() == text;
        self.next += usize::from(is_there);
        is_there
    }

    fn expect(&mut self, text: &str) -> Parsed<()> {
        match self.eat(text) {
            true => Ok(()),
            false => Err(self.unexpected(&format!("`{text}`"))),
        }
    }

    fn unexpected(&self, wanted: &str) -> Problem {
        self.at().problem(match self.peek() {
            "" => format!("expected {wanted}, but the text ends"),
            found => format!("expected {wanted}, found `{found}`"),
        })
    }

    fn is_at_name(&self) -> bool {
        self.tokens.get(self.next).is_some_and(Token::is_name)
    }

    fn name(&mut self) -> Parsed<&'a str> {
        if !self.is_at_name() {
            return Err(self.unexpected("a name"));
        }
        self.next += 1;
        Ok(&self.tokens[self.next - 1].text)
    }

    /// Passes one token, or a bracket with all that it encloses.
    fn skip(&mut self) {
        let mut depth = 0;
        while let Some(token) = self.tokens.get(self.next) {
            self.next += 1;
            depth += lex::nesting(token);
            if depth <= 0 {
                return;
            }
        }
    }

    /// Reads what stands between commas, up to and with `close`.
    fn list<T>(
        &mut self,
        close: &str,
        mut item: impl FnMut(&mut Self) -> Parsed<T>,
    ) -> Parsed<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(close) {
            items.push(item(self)?);
            if self.peek() != close {
                self.expect(",")?;
            }
        }
        Ok(items)
    }

    /// Every recursion of the parser passes here.
    fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.depth >= MAX_DEPTH {
            let message = format!("this is nested more than {MAX_DEPTH} deep");
            return Err(self.at().problem(message));
        }
        self.depth += 1;
        let result = read(self);
        self.depth -= 1;
        result
    }
}

// Names.
impl Parser<'_> {
    fn find(&self, name: &str) -> Option<&Symbol> {
        self.scopes.iter().rev().find_map(|scope| scope.get(name))
    }

    fn declare(&mut self, name: &str, symbol: Symbol) {
        if let Some(scope) = self.scopes.last_mut() {
            scope.insert(name.into(), symbol);
        }
    }

    fn scoped<T>(&mut self, read: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        self.scopes.push(HashMap::new());
        let result = read(self);
        self.scopes.pop();
        result
    }

    /// Why `name`, of which `message` says that it is unknown, cannot be used.
    fn unknown(&self, name: &str, at: Position, message: String) -> Problem {
        match self.spoiled.get(name) {
            Some(problem) => problem.clone(),
            None if self.dialect.has_late_types => at.problem(message).because(Cause::LateType),
            None => at.problem(message),
        }
    }

    /// Refuses a type that cannot be in memory.
    fn require_data(&self, ty: &Type, at: Position) -> Parsed<()> {
        match ty {
            _ if ty.is_data() => Ok(()),
            Type::Pointer(_) => {
                Err(at.problem("a pointer is kept in memory, where it could be forged"))
            }
            Type::Record(record) => {
                let tag = record.name.rsplit(' ').next().unwrap_or_default();
                Err(self.unknown(tag, at, format!("`{ty}` is not defined")))
            }
            _ => Err(at.problem(format!("`{ty}` has no size"))),
        }
    }
}

// Building the tree.
impl Parser<'_> {
    fn emit(&mut self, statement: Statement) {
        self.block.push(statement);
    }

    /// Collects what `read` emits into a block of its own.
    fn in_block<T>(&mut self, read: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<(Block, T)> {
        let outer = std::mem::take(&mut self.block);
        let result = read(self);
        let inner = std::mem::replace(&mut self.block, outer);
        Ok((inner, result?))
    }

    fn site(&mut self, at: Position, hazard: Hazard) -> SiteId {
        self.tree.sites.push(Site { at, hazard });
        self.tree.sites.len() - 1
    }

    fn new_variable(&mut self, name: &str, object: Qualified) -> VariableId {
        self.tree.variables.push(Variable {
            name: name.into(),
            object,
            contents: None,
        });
        self.tree.variables.len() - 1
    }

    fn temporary(&mut self, ty: impl Into<Type>) -> VariableId {
        self.new_variable("", ty.into().into())
    }

    fn read(&self, variable: VariableId) -> Expr {
        let ty = self.tree.variables[variable].object.ty.clone();
        Expr::new(ty, Op::Variable(variable), Vec::new())
    }

    /// The value as it is now, in a form that is cheap to repeat.
    fn keep(&mut self, value: Expr) -> Expr {
        if matches!(value.op, Op::Int(_) | Op::Zero) {
            return value;
        }
        let variable = self.temporary(value.ty.clone());
        self.emit(Statement::Assign(variable, value));
        self.read(variable)
    }

    /// Emits an `if` that the source does not have, or only the side that a constant picks.
    fn branch(&mut self, condition: Expr, at: Position, then: Block, otherwise: Block) {
        match condition.as_int() {
            Some(0) => self.block.extend(otherwise),
            Some(_) => self.block.extend(then),
            None => {
                let site = self.site(at, Hazard::Branch);
                self.emit(Statement::If {
                    condition,
                    site,
                    then,
                    otherwise,
                });
            }
        }
    }

    fn check(&mut self, holds: Expr, at: Position, hazard: Hazard, values: Vec<Expr>) {
        if holds.as_int().is_none_or(|holds| holds == 0) {
            let site = self.site(at, hazard);
            self.emit(Statement::Check {
                holds,
                site,
                values,
            });
        }
    }
}
