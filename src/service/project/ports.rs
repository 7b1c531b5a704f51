//! Lists reserved port ranges, and releases those of removed workspaces.

use serde::{Deserialize, Serialize};

use crate::common::error::{Diagnostic, Result, define_error_codes};
use crate::common::id::WorkspaceId;
use crate::project::ports::{PortRange, PortReservation, list_port_reservations, release_orphaned_ranges};
use crate::service::context::RequestContext;

define_error_codes! {
    /// The workspace has not reserved a port range yet.
    PORT_RANGE_NOT_RESERVED: Failed,
    /// A port range was not released, because it is in use. This is a warning.
    PORT_RANGE_NOT_RELEASED: Failed,
}

/// A reservation, and those of its ports that have a listener.
#[derive(Serialize)]
pub struct PortUsage {
    #[serde(flatten)]
    pub reservation: PortReservation,
    #[serde(rename = "listening")]
    pub listening_ports: Vec<u16>,
}

fn probe_reservation(reservation: PortReservation) -> PortUsage {
    PortUsage { listening_ports: reservation.range.list_listening_ports(), reservation }
}

/// Lists the reservations of all projects, sorted by port.
pub fn list_port_usage(context: &RequestContext) -> Result<Vec<PortUsage>> {
    Ok(list_port_reservations(context.get_app()?)?.into_iter().map(probe_reservation).collect())
}

/// Returns the reservation of one workspace. `None` selects the current workspace.
pub fn get_port_usage(context: &RequestContext, workspace_name: Option<&str>) -> Result<PortUsage> {
    let workspace = context.resolve_workspace(workspace_name)?;
    let reservations = list_port_reservations(context.get_app()?)?;
    let Some(reservation) = reservations.into_iter().find(|reservation| reservation.workspace_id == workspace.id)
    else {
        let name = workspace.name;
        let hint = format!("they are reserved when a process starts in it, as with `inspan workspace open {name}`");
        let message = format!("workspace `{name}` has no ports yet");
        return Err(Diagnostic::new(PORT_RANGE_NOT_RESERVED, message).with_hint(hint).into());
    };
    Ok(probe_reservation(reservation))
}

/// The orphaned reservations at the time of planning.
#[derive(Serialize, Deserialize)]
pub struct PortReleasePlan {
    pub workspace_ids: Vec<WorkspaceId>,
    pub ranges: Vec<PortRange>,
}

/// Finds the reservations whose workspace has been removed.
pub fn plan_port_release(context: &RequestContext) -> Result<PortReleasePlan> {
    let (workspace_ids, ranges) = list_port_reservations(context.get_app()?)?
        .into_iter()
        .filter(|reservation| reservation.orphan)
        .map(|reservation| (reservation.workspace_id, reservation.range))
        .unzip();
    Ok(PortReleasePlan { workspace_ids, ranges })
}

/// Releases the planned ranges that are still orphaned and have no listener, and returns them.
pub fn execute_port_release(context: &RequestContext, plan: PortReleasePlan) -> Result<Vec<PortRange>> {
    let released_ranges = release_orphaned_ranges(context.get_app()?, &plan.workspace_ids)?;
    for range in plan.ranges.iter().filter(|range| !released_ranges.contains(range)) {
        let message = format!("{range} is in use, and stays reserved");
        context.report_warning(Diagnostic::new(PORT_RANGE_NOT_RELEASED, message));
    }
    Ok(released_ranges)
}
