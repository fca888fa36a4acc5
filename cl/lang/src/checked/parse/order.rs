//! The order of evaluation. An expression names variables and does not copy them, so one that waits while
//! statements run has to be given copies of those that they may change.

use super::{Parsed, Parser};
use crate::checked::tree::{Block, Expr, Op, Statement, Type};

impl Parser<'_> {
    /// Runs `read`, and keeps the `earlier` values as they were before it.
    pub(super) fn after<T>(
        &mut self,
        earlier: &mut [Expr],
        read: impl FnOnce(&mut Self) -> Parsed<T>,
    ) -> Parsed<T> {
        let (statements, result) = self.in_block(read)?;
        self.emit_after(earlier, statements);
        Ok(result)
    }

    /// Whether the `earlier` values needed copies.
    pub(super) fn emit_after(&mut self, earlier: &mut [Expr], statements: Block) -> bool {
        let may_change = statements.iter().any(|statement| match statement {
            Statement::Assign(variable, _) => !self.tree.variables[*variable].name.is_empty(),
            Statement::Load(..) | Statement::Check { .. } => false,
            _ => true,
        });
        if may_change {
            earlier
                .iter_mut()
                .for_each(|value| self.copy_variables(value));
        }
        self.block.extend(statements);
        may_change
    }

    /// Values between commas, up to and with `close`.
    pub(super) fn values(
        &mut self,
        close: &str,
        mut item: impl FnMut(&mut Self) -> Parsed<Expr>,
    ) -> Parsed<Vec<Expr>> {
        let (mut values, mut copied) = (Vec::new(), 0);
        self.list(close, |this| {
            let (statements, value) = this.in_block(&mut item)?;
            if this.emit_after(&mut values[copied..], statements) {
                copied = values.len();
            }
            values.push(value);
            Ok(())
        })?;
        Ok(values)
    }

    /// The arithmetic stays in one piece, so that the driver can fuse it as it does in the source.
    fn copy_variables(&mut self, value: &mut Expr) {
        if let Op::Variable(variable) = value.op
            && !self.tree.variables[variable].name.is_empty()
            && !matches!(value.ty, Type::Image(..))
        {
            *value = self.keep(value.clone());
        }
        (value.operands.iter_mut()).for_each(|operand| self.copy_variables(operand));
    }
}
