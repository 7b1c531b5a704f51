//! `inspan board gates`.

use crate::board::{CardId, CardStatus, CardType, GateItem};
use crate::cli::board::fields::build_card_type_parser;
use crate::cli::context::CliContext;
use crate::common::error::Result;
use crate::common::name::Name;
use crate::service::board::gates::{
    CardGate, GateTarget, ListCardGatesRequest, SetGateRequest, list_card_gates, list_gate_settings, set_gate,
};
use crate::ui;
use crate::ui::table::{Table, build_cell};

/// Show which gates apply to a card and why, or set a gate
///
/// The first that is set applies: the card's own, its type's, its worker's, the column's, the built-in one. Without a
/// card, this lists those that you have set. inspan verifies the items `check passed`, `merged`,
/// `pull request green` and `pull request merged` itself.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  inspan board gates CARD-3
  inspan board gates --status done --type doc --item \"The links work\" --item merged")]
#[command(group = clap::ArgGroup::new("change").requires("status"))]
pub struct Args {
    /// The card
    id: Option<CardId>,
    /// The column that the gate leads into
    #[arg(short, long)]
    status: Option<CardStatus>,
    /// Set the gate for cards of this type
    #[arg(
        long = "type",
        value_name = "TYPE",
        value_parser = build_card_type_parser(),
        ignore_case = true,
        conflicts_with = "id",
        requires = "change"
    )]
    kind: Option<CardType>,
    /// Set the gate for this worker's cards
    #[arg(long, value_name = "NAME", conflicts_with_all = ["id", "kind"], requires = "change")]
    worker: Option<Name>,
    /// An item of the new gate; repeat it for more
    #[arg(long, value_name = "TEXT", group = "change")]
    item: Vec<String>,
    /// Set a gate with no items
    #[arg(long, group = "change")]
    open: bool,
    /// Remove the gate that was set
    #[arg(long, group = "change")]
    reset: bool,
}

impl Args {
    /// Builds the request for `--item`, `--open` or `--reset`, if one of them was given.
    fn build_set_request(&self) -> Option<SetGateRequest> {
        if !self.open && !self.reset && self.item.is_empty() {
            return None;
        }
        let target = match (&self.id, self.kind, &self.worker) {
            (Some(id), _, _) => GateTarget::Card(id.clone()),
            (None, Some(kind), _) => GateTarget::Type(kind),
            (None, None, Some(worker)) => GateTarget::Worker(worker.clone()),
            (None, None, None) => GateTarget::Column,
        };
        let items = (!self.reset).then(|| self.item.iter().cloned().map(GateItem::from).collect());
        Some(SetGateRequest { status: self.status.clone()?, target, items })
    }
}

pub fn run_command(context: &CliContext, args: Args) -> Result<()> {
    if let Some(request) = args.build_set_request() {
        set_gate(context, request)?;
    }
    match args.id {
        Some(id) => print_card_gates(context, id, args.status),
        None => print_gate_settings(context, args.status.as_ref()),
    }
}

fn print_card_gates(context: &CliContext, id: CardId, status: Option<CardStatus>) -> Result<()> {
    let gates = list_card_gates(context, ListCardGatesRequest { id, status, include_checklist: !context.is_json })?;
    if context.is_json {
        return ui::print_json(&gates);
    }
    for CardGate { gate, checklist } in &gates {
        let checklist = checklist.as_deref().filter(|text| !text.is_empty()).unwrap_or("  no items");
        ui::print_output(format_args!("{} ({})\n{checklist}", gate.status, gate.reason))?;
    }
    Ok(())
}

fn print_gate_settings(context: &CliContext, status: Option<&CardStatus>) -> Result<()> {
    let settings = list_gate_settings(context, status)?;
    if context.is_json {
        return ui::print_json(&settings);
    }
    if settings.is_empty() {
        ui::print_status("No gates are set, so the built-in ones apply");
        ui::print_hint("see a card's with `inspan board gates ID`");
        return Ok(());
    }
    let mut table = Table::new(&["STATUS", "FOR", "ITEMS"]);
    for setting in &settings {
        let items: Vec<&str> = setting.items.iter().map(GateItem::as_str).collect();
        table.add_row([build_cell(&setting.status), build_cell(&setting.scope), build_cell(items.join("; "))]);
    }
    table.print_table(2)
}
