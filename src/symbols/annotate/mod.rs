//! Source lines and machine code with the amounts that they account for, as plain data.

mod charges;
pub(crate) mod decode;
pub(crate) mod disassemble;
mod instructions;
mod lines;

pub use charges::{Annotated, Charge};
pub use instructions::AnnotatedCode;
pub use lines::{AnnotatedSource, SourceLine};
