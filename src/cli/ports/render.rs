//! Renders port reservations as a table.

use crate::common::error::Result;
use crate::common::name::Name;
use crate::common::text::format_list;
use crate::service::project::ports::PortUsage;
use crate::ui::table::{Table, build_cell};

const MAX_LISTED_PORTS: usize = 10;

pub fn print_port_table(entries: &[PortUsage]) -> Result<()> {
    let mut table = Table::new(&["PORTS", "PROJECT", "WORKSPACE", "LISTENING"]);
    for PortUsage { reservation, listening_ports } in entries {
        let project = reservation.project.as_ref().map_or("-", Name::as_str);
        let workspace = reservation.workspace.as_ref().map_or("-", Name::as_str);
        let orphan_suffix = if reservation.orphan { " (orphan)" } else { "" };
        let port_list =
            if listening_ports.is_empty() { "-".into() } else { format_list(listening_ports, MAX_LISTED_PORTS) };
        table.add_row([
            build_cell(reservation.range),
            build_cell(project),
            build_cell(format!("{workspace}{orphan_suffix}")),
            build_cell(port_list),
        ]);
    }
    table.print_table(3)
}
