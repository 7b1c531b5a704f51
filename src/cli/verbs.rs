//! The macro that declares the verbs of a noun.

/// Declares an enum `Verb` with one subcommand for each `Variant => module` pair, and a `Verb::run_command` that dispatches it.
///
/// Each module has an `Args`, whose doc comment is the verb's help, and a `run_command`, which receives a `CliContext` unless
/// the list starts with `for ContextType;`.
macro_rules! verbs {
    ($($(#[$attribute:meta])* $variant:ident => $module:ident,)*) => {
        $crate::cli::verbs! { for $crate::cli::context::CliContext; $($(#[$attribute])* $variant => $module,)* }
    };
    (for $context:ty; $($(#[$attribute:meta])* $variant:ident => $module:ident,)*) => {
        #[derive(clap::Subcommand)]
        #[allow(clippy::large_enum_variant)] // a process creates only one value
        pub enum Verb {
            $($(#[$attribute])* $variant($crate::cli::lazy::Lazy<$module::Args>),)*
        }

        impl Verb {
            pub fn run_command(self, context: &$context) -> $crate::common::error::Result<()> {
                match self {
                    $(Self::$variant(args) => $module::run_command(context, args.0),)*
                }
            }
        }
    };
}
pub(super) use verbs;
