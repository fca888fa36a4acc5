//! What an expression stands for before it is read or written: every load and store starts here.

use super::records::find_field;
use super::{Parsed, Parser};
use crate::checked::tree::{
    Expr, Hazard, MemoryAccess, Number, Op, Purpose, Qualified, Statement, Type, VariableId,
};
use crate::{Address, Position};

#[derive(Clone)]
pub(super) enum Operand {
    Value(Expr),
    /// A private number, pointer or image.
    Variable(VariableId),
    /// What a pointer points to.
    Memory(Expr, Position),
    /// Some lanes of a vector. One of three lanes has a fourth, which reads as zero.
    Lanes(Box<Operand>, Vec<u8>),
    /// The lane that a `long` picks at run time.
    Lane(Box<Operand>, Expr, Position),
}

/// Past either of these an expression is given a variable. Clang takes 256 brackets inside each other.
const DEEPEST: u32 = 40;
const HEAVIEST: u32 = 2000;

impl Parser<'_> {
    pub(super) fn address_of(&self, variable: VariableId) -> Expr {
        let object = self.tree.variables[variable].object.clone();
        Expr::new(object.pointer(), Op::AddressOf(variable), Vec::new())
    }

    pub(super) fn place_of(&self, variable: VariableId, at: Position) -> Operand {
        let object = &self.tree.variables[variable].object;
        match object.space == Address::Private && !object.ty.is_aggregate() {
            true => Operand::Variable(variable),
            false => Operand::Memory(self.address_of(variable), at),
        }
    }

    pub(super) fn type_of(&self, operand: &Operand) -> Type {
        let lanes = |vector: &Operand, count: usize| {
            let number = self.type_of(vector).number().unwrap_or(Number::INT);
            number.with_lanes(count as u8).into()
        };
        match operand {
            Operand::Value(value) => value.ty.clone(),
            Operand::Variable(variable) => self.read(*variable).ty,
            Operand::Memory(pointer, _) => {
                pointer.ty.pointee().map_or(Type::Void, |to| to.ty.clone())
            }
            Operand::Lanes(vector, picked) => lanes(vector, picked.len()),
            Operand::Lane(vector, ..) => lanes(vector, 1),
        }
    }

    pub(super) fn pointee(&self, pointer: &Expr, at: Position) -> Parsed<Qualified> {
        let problem = || at.problem(format!("`{}` is not a pointer", pointer.ty));
        pointer.ty.pointee().cloned().ok_or_else(problem)
    }

    /// An access to the `size` bytes at `pointer`.
    pub(super) fn access(
        &mut self,
        pointer: Expr,
        size: u64,
        purpose: Purpose,
        at: Position,
    ) -> MemoryAccess {
        let align = pointer.ty.pointee().map_or(1, Qualified::access_align);
        let hazard = Hazard::Memory {
            purpose,
            size,
            align,
        };
        MemoryAccess {
            pointer,
            size,
            align,
            purpose,
            site: self.site(at, hazard),
        }
    }

    /// Reads it. An array gives a pointer to its first element.
    pub(super) fn value(&mut self, operand: Operand) -> Parsed<Expr> {
        let value = match operand {
            Operand::Value(value) => value,
            Operand::Variable(variable) => {
                (self.known.get(&variable).cloned()).unwrap_or_else(|| self.read(variable))
            }
            Operand::Memory(pointer, at) => self.load(pointer, at)?,
            Operand::Lanes(vector, picked) => {
                let vector = self.value(*vector)?;
                match picked.iter().all(|lane| *lane < vector.number().lanes) {
                    true => vector.lanes(&picked),
                    false => padded(vector).lanes(&picked),
                }
            }
            Operand::Lane(vector, index, at) => {
                let vector = self.value(*vector)?;
                let (vector, ty) = (self.keep(vector.clone()), vector.number());
                self.check_lane(&index, ty.lanes, Purpose::Read, at);
                (0..ty.lanes).fold(Expr::int(0, ty.with_lanes(1)), |other, lane| {
                    (index.clone().with("==", lane)).select(vector.clone().lanes(&[lane]), other)
                })
            }
        };
        // A product stays with the sum around it, or the driver could not fuse the two as it does in the source.
        Ok(
            if value.op == Op::Binary("*") && value.depth < DEEPEST + 4 {
                value
            } else {
                self.lighten(value)
            },
        )
    }

    pub(super) fn lighten(&mut self, value: Expr) -> Expr {
        match (value.depth > DEEPEST || value.weight > HEAVIEST) && value.ty != Type::Void {
            true => self.keep(value),
            false => value,
        }
    }

    fn load(&mut self, pointer: Expr, at: Position) -> Parsed<Expr> {
        let object = self.pointee(&pointer, at)?;
        if let Type::Array(element, _) = &object.ty {
            return Ok(pointer.retyped(object.part(Type::clone(element), 0).pointer()));
        }
        if let Op::AddressOf(variable) = pointer.op
            && let Some(value) = self
                .known
                .get(&variable)
                .filter(|value| value.ty == object.ty)
        {
            return Ok(value.clone());
        }
        self.require_data(&object.ty, at)?;
        let access = self.access(pointer, object.ty.size(), Purpose::Read, at);
        let into = self.temporary(object.ty);
        self.emit(Statement::Load(into, access));
        Ok(self.read(into))
    }

    /// Writes `value`, converted to the place's type, and gives what was written.
    pub(super) fn store(&mut self, place: Operand, value: Expr, at: Position) -> Parsed<Expr> {
        let ty = self.type_of(&place);
        let value = self.convert(value, &ty, at)?;
        if let Operand::Variable(variable) = place {
            if matches!(ty, Type::Image(..)) {
                return Err(at.problem("an image cannot be assigned to"));
            }
            self.emit(Statement::Assign(variable, value));
            return Ok(self.read(variable));
        }
        let value = self.keep(value);
        match place {
            Operand::Memory(pointer, at) => {
                self.require_data(&ty, at)?;
                let access = self.access(pointer, ty.size(), Purpose::Write, at);
                self.emit(Statement::Store(access, value.clone()));
            }
            Operand::Lanes(vector, picked) => self.store_lanes(*vector, &picked, &value, at)?,
            Operand::Lane(vector, index, at) => {
                let lanes = self.type_of(&vector).number().map_or(0, |ty| ty.lanes);
                self.check_lane(&index, lanes, Purpose::Write, at);
                for lane in 0..lanes {
                    let one =
                        |this: &mut Self| this.store_lanes(*vector.clone(), &[lane], &value, at);
                    let (then, ()) = self.in_block(one)?;
                    self.branch(index.clone().with("==", lane), at, then, Vec::new());
                }
            }
            _ => return Err(at.problem("this cannot be assigned to")),
        }
        Ok(value)
    }

    fn store_lanes(
        &mut self,
        vector: Operand,
        picked: &[u8],
        value: &Expr,
        at: Position,
    ) -> Parsed<()> {
        let ty = self.type_of(&vector).number().unwrap_or(Number::INT);
        let given = |lane: u8| {
            let index = picked.iter().position(|picked| *picked == lane)?;
            Some(value.clone().lanes(&[index as u8]))
        };
        if let Operand::Memory(pointer, at) = vector {
            // Lane by lane, as other work-items may be writing the other lanes.
            let object = self.pointee(&pointer, at)?;
            let pointer = if picked.len() > 1 {
                self.keep_offset(pointer)
            } else {
                pointer
            };
            for (lane, value) in (0..ty.lanes).filter_map(|lane| Some((lane, given(lane)?))) {
                let offset = u64::from(lane) * ty.scalar.size();
                let part = object.part(value.ty.clone(), offset);
                let pointer = pointer
                    .clone()
                    .offset(Expr::int(offset, Number::LONG), part);
                self.store(Operand::Memory(pointer, at), value, at)?;
            }
            return Ok(());
        }
        let old = self.value(vector.clone())?;
        let lanes =
            (0..ty.lanes).map(|lane| given(lane).unwrap_or_else(|| old.clone().lanes(&[lane])));
        let new = Expr::new(ty, Op::Vector, lanes.collect());
        self.store(vector, new, at).map(drop)
    }

    /// As `keep`, but it stays plain which variable the pointer is into.
    pub(super) fn keep_offset(&mut self, mut pointer: Expr) -> Expr {
        if pointer.op == Op::Offset
            && let (Some(bytes), Some(base)) = (pointer.operands.pop(), pointer.operands.pop())
        {
            let operands = vec![self.keep_offset(base), self.keep(bytes)];
            return Expr::new(pointer.ty, Op::Offset, operands);
        }
        pointer
    }

    fn check_lane(&mut self, index: &Expr, lanes: u8, purpose: Purpose, at: Position) {
        let index = index.clone().to(Number::ULONG);
        let holds = index.clone().with("<", lanes);
        self.check(holds, at, Hazard::Lane { lanes, purpose }, vec![index]);
    }

    /// `&operand`.
    pub(super) fn address(&mut self, operand: Operand, at: Position) -> Parsed<Expr> {
        match operand {
            Operand::Variable(variable) => {
                self.require_data(&self.read(variable).ty, at)?;
                Ok(self.address_of(variable))
            }
            Operand::Memory(pointer, _) => Ok(pointer),
            _ => Err(at.problem("this has no address")),
        }
    }

    /// `operand[index]`, where the operand starts at `at`.
    pub(super) fn subscript(
        &mut self,
        operand: Operand,
        index: Expr,
        at: Position,
    ) -> Parsed<Operand> {
        if let Some(ty) = self.type_of(&operand).number().filter(|ty| ty.lanes > 1) {
            let index = self.index(index, at)?;
            return Ok(
                match index.as_int().and_then(|lane| u8::try_from(lane).ok()) {
                    Some(lane) if lane < ty.lanes => self.lanes_of(operand, vec![lane])?,
                    _ => Operand::Lane(operand.into(), self.keep(index), at),
                },
            );
        }
        let base = self.value(operand)?;
        Ok(Operand::Memory(self.binary("+", base, index, at)?, at))
    }

    fn lanes_of(&mut self, vector: Operand, picked: Vec<u8>) -> Parsed<Operand> {
        let Operand::Lanes(inner, first) = vector else {
            return Ok(Operand::Lanes(vector.into(), picked));
        };
        let through = |lane: &u8| first.get(usize::from(*lane)).copied();
        if let Some(both) = picked.iter().map(through).collect() {
            return Ok(Operand::Lanes(inner, both));
        }
        // The fourth of three lanes is no place.
        let three = self.value(Operand::Lanes(inner, first))?;
        Ok(Operand::Value(padded(three).lanes(&picked)))
    }

    /// `operand.name`, where the operand starts at `at`.
    pub(super) fn member(&mut self, operand: Operand, name: &str, at: Position) -> Parsed<Operand> {
        let ty = self.type_of(&operand);
        let missing = || at.problem(format!("`{ty}` has no part `{name}`"));
        if let Some(number) = ty.number().filter(|number| number.lanes > 1) {
            return self.lanes_of(operand, swizzle(name, number.lanes).ok_or_else(missing)?);
        }
        self.require_data(&ty, at)?;
        let (field, offset) = find_field(&ty, name).ok_or_else(missing)?;
        let pointer = match operand {
            Operand::Memory(pointer, _) => pointer,
            operand => {
                let (value, copy) = (self.value(operand)?, self.temporary(ty.clone()));
                self.emit(Statement::Assign(copy, value));
                self.address_of(copy)
            }
        };
        let mut part = self.pointee(&pointer, at)?.part(field.ty.clone(), offset);
        part.is_volatile |= field.is_volatile;
        let pointer = pointer.offset(Expr::int(offset, Number::LONG), part);
        Ok(Operand::Memory(self.lighten(pointer), at))
    }
}

/// A vector of three lanes as one of four, so that no lane is undefined.
pub(super) fn padded(vector: Expr) -> Expr {
    match vector.number() {
        ty @ Number { lanes: 3, .. } => {
            let zero = Expr::int(0, ty.with_lanes(1));
            Expr::new(ty.with_lanes(4), Op::Vector, vec![vector, zero])
        }
        _ => vector,
    }
}

/// The lanes that a name such as `xy`, `s03` or `hi` picks.
fn swizzle(name: &str, lanes: u8) -> Option<Vec<u8>> {
    let room = lanes.next_power_of_two();
    let by_letters = |letters: &str| name.chars().map(|c| Some(letters.find(c)? as u8)).collect();
    let picked: Vec<u8> = match (name, name.strip_prefix(['s', 'S'])) {
        ("lo", _) => return Some((0..room / 2).collect()),
        ("hi", _) => return Some((room / 2..room).collect()),
        ("even", _) => return Some((0..room).step_by(2).collect()),
        ("odd", _) => return Some((1..room).step_by(2).collect()),
        (_, Some(digits)) => {
            (digits.chars().map(|c| Some(c.to_digit(16)? as u8))).collect::<Option<_>>()?
        }
        _ => Option::or_else(by_letters("xyzw"), || by_letters("rgba"))?,
    };
    let is_valid =
        [1, 2, 3, 4, 8, 16].contains(&picked.len()) && picked.iter().all(|lane| *lane < lanes);
    is_valid.then_some(picked)
}
