//! Reserves a port range for each workspace, disjoint across all projects, until the workspace is removed.
//!
//! A scratch worktree has a range too, for as long as it exists.

use std::fmt;
use std::io::ErrorKind;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, TcpListener};
use std::path::Path;
use std::time::Duration;

use rusqlite::{Row, params};
use serde::{Deserialize, Serialize};

use crate::common::error::{Diagnostic, Result, define_error_codes};
use crate::common::id::{ProjectId, WorkspaceId};
use crate::common::name::Name;
use crate::common::sql::StoredPath;
use crate::context::app::AppContext;

define_error_codes! {
    /// Every port range from `ports.base` upward is reserved or has a listener.
    PORT_RANGES_EXHAUSTED: Failed,
}

/// Another process's probe binds a port briefly, so a port that is in use is probed again after this delay.
const PROBE_RETRY_DELAY: Duration = Duration::from_millis(10);

/// An inclusive range of TCP ports.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PortRange {
    pub start: u16,
    pub end: u16,
}

impl fmt::Display for PortRange {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}-{}", self.start, self.end)
    }
}

impl PortRange {
    fn from_row(row: &Row) -> rusqlite::Result<Self> {
        Ok(Self { start: row.get(0)?, end: row.get(1)? })
    }

    /// Lists the ports in the range that have a listener.
    pub fn list_listening_ports(self) -> Vec<u16> {
        let mut ports: Vec<u16> = (self.start..=self.end).filter(|&port| is_port_in_use(port)).collect();
        if !ports.is_empty() {
            std::thread::sleep(PROBE_RETRY_DELAY);
            ports.retain(|&port| is_port_in_use(port));
        }
        ports
    }
}

/// A reserved port range and its owner.
#[derive(Serialize)]
pub struct PortReservation {
    #[serde(skip)]
    pub workspace_id: WorkspaceId,
    /// `None` if the workspace's record has been deleted.
    pub workspace: Option<Name>,
    /// `None` if the workspace's record has been deleted.
    pub project: Option<Name>,
    #[serde(flatten)]
    pub range: PortRange,
    /// Whether the workspace or its project has been removed.
    pub orphan: bool,
}

/// Probes `port` by binding it, because a connection would be visible to the listener.
fn is_port_in_use(port: u16) -> bool {
    let addresses: [IpAddr; 3] = [Ipv4Addr::LOCALHOST.into(), Ipv4Addr::UNSPECIFIED.into(), Ipv6Addr::LOCALHOST.into()];
    addresses
        .into_iter()
        .any(|address| TcpListener::bind((address, port)).is_err_and(|error| error.kind() == ErrorKind::AddrInUse))
}

/// Lists the reservations of all projects, sorted by port.
pub fn list_port_reservations(app: &AppContext) -> Result<Vec<PortReservation>> {
    let sql = "SELECT workspace, workspaces.name, projects.name, first, last, coalesce(phase, 'removed') = 'removed'
               FROM ports LEFT JOIN workspaces ON workspaces.id = workspace LEFT JOIN projects ON projects.id = project
               ORDER BY first";
    app.state_db.query_rows(sql, [], |row| {
        Ok(PortReservation {
            workspace_id: row.get(0)?,
            workspace: row.get(1)?,
            project: row.get(2)?,
            range: PortRange { start: row.get(3)?, end: row.get(4)? },
            orphan: row.get(5)?,
        })
    })
}

/// Returns the range of `workspace`, without reserving one.
pub fn find_port_range(app: &AppContext, workspace: &WorkspaceId) -> Result<Option<PortRange>> {
    let sql = "SELECT first, last FROM ports WHERE workspace = ?";
    app.state_db.query_optional_row(sql, [workspace], PortRange::from_row)
}

/// Returns the range of `workspace`. If it has none, reserves `preferred_range` or else the first free range.
pub fn reserve_port_range(
    app: &AppContext,
    workspace: &WorkspaceId,
    preferred_range: Option<PortRange>,
) -> Result<PortRange> {
    if let Some(range) = find_port_range(app, workspace)? {
        return Ok(range);
    }
    app.state_db.run_transaction(|| {
        // Another process may have reserved a range before this transaction began.
        if let Some(range) = find_port_range(app, workspace)? {
            return Ok(range);
        }
        let range = select_free_range(app, preferred_range)?;
        let sql = "INSERT INTO ports VALUES (?, ?, ?)";
        app.state_db.execute_statement(sql, params![workspace, range.start, range.end])?;
        Ok(range)
    })
}

/// Returns the range of the scratch worktree at `path`, and reserves the first free range if it has none.
pub fn reserve_scratch_ports(app: &AppContext, project: &ProjectId, path: &Path) -> Result<PortRange> {
    app.state_db.run_transaction(|| {
        let sql = "SELECT first, last FROM scratch_ports WHERE path = ?";
        if let Some(range) = app.state_db.query_optional_row(sql, [StoredPath(path)], PortRange::from_row)? {
            return Ok(range);
        }
        let range = select_free_range(app, None)?;
        let sql = "INSERT INTO scratch_ports VALUES (?, ?, ?, ?)";
        app.state_db.execute_statement(sql, params![StoredPath(path), project, range.start, range.end])?;
        Ok(range)
    })
}

/// Releases the range of the scratch worktree at `path`, if it has one.
pub fn release_scratch_ports(app: &AppContext, path: &Path) -> Result<()> {
    app.state_db.execute_statement("DELETE FROM scratch_ports WHERE path = ?", [StoredPath(path)])?;
    Ok(())
}

fn select_free_range(app: &AppContext, preferred_range: Option<PortRange>) -> Result<PortRange> {
    let sql = "SELECT first, last FROM ports UNION ALL SELECT first, last FROM scratch_ports ORDER BY first";
    let reserved_ranges = app.state_db.query_rows(sql, [], PortRange::from_row)?;
    let is_free =
        |range: &PortRange| is_disjoint(*range, &reserved_ranges) && !(range.start..=range.end).any(is_port_in_use);
    let base = app.config.ports.base.get();
    let width = app.config.ports.width.get();
    preferred_range.filter(is_free).or_else(|| iter_candidate_ranges(base, width).find(is_free)).ok_or_else(|| {
        let message = format!("no range of {width} free ports is left from {base} to 65535");
        let hint =
            "free those of removed workspaces with `inspan ports release`, or lower `ports.base` or `ports.width`";
        Diagnostic::new(PORT_RANGES_EXHAUSTED, message).with_hint(hint).into()
    })
}

/// Releases the range of `workspace` unless one of its ports has a listener, and returns the ports that have one.
pub fn release_port_range(app: &AppContext, workspace: &WorkspaceId) -> Result<Vec<u16>> {
    // The write transaction excludes the probes of a concurrent reservation, which would appear as listeners.
    app.state_db.run_transaction(|| {
        let listening_ports = find_port_range(app, workspace)?.map(PortRange::list_listening_ports).unwrap_or_default();
        if listening_ports.is_empty() {
            app.state_db.execute_statement("DELETE FROM ports WHERE workspace = ?", [workspace])?;
        }
        Ok(listening_ports)
    })
}

/// Releases the ranges of `workspaces` that are still orphaned and have no listener, and returns them.
pub fn release_orphaned_ranges(app: &AppContext, workspaces: &[WorkspaceId]) -> Result<Vec<PortRange>> {
    app.state_db.run_transaction(|| {
        let mut released_ranges = Vec::new();
        for reservation in list_port_reservations(app)? {
            let is_selected = reservation.orphan && workspaces.contains(&reservation.workspace_id);
            if is_selected && release_port_range(app, &reservation.workspace_id)?.is_empty() {
                released_ranges.push(reservation.range);
            }
        }
        Ok(released_ranges)
    })
}

fn iter_candidate_ranges(base: u16, width: u16) -> impl Iterator<Item = PortRange> {
    (base..=u16::MAX)
        .step_by(width.into())
        .map_while(move |start| Some(PortRange { start, end: start.checked_add(width - 1)? }))
}

/// Returns whether `range` overlaps none of `reserved_ranges`, which must be sorted and disjoint.
fn is_disjoint(range: PortRange, reserved_ranges: &[PortRange]) -> bool {
    let next_index = reserved_ranges.partition_point(|reserved| reserved.end < range.start);
    reserved_ranges.get(next_index).is_none_or(|reserved| reserved.start > range.end)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn iter_candidate_ranges_with_unaligned_reservation_yields_disjoint_ranges_up_to_last_port() {
        let reserved_ranges = [PortRange { start: 65508, end: 65517 }];
        let free_ranges: Vec<String> = iter_candidate_ranges(65496, 10)
            .filter(|&range| is_disjoint(range, &reserved_ranges))
            .map(|range| range.to_string())
            .collect();
        assert_eq!(free_ranges, ["65496-65505", "65526-65535"]);
    }
}
