//! The copy of a team's membership in the project's database, with which a sandboxed agent applies the mail policy.

use rusqlite::params;

use crate::common::error::Result;
use crate::db::ProjectDb;
use crate::mail::Address;
use crate::team::role::Role;

/// The address and the role of one member.
pub struct TeamRosterEntry {
    pub address: Address,
    pub role: Role,
}

/// Replaces the roster with `entries` in one transaction.
pub fn replace_team_roster(db: &ProjectDb, entries: impl IntoIterator<Item = TeamRosterEntry>) -> Result<()> {
    db.run_transaction(|| {
        db.execute_statement("DELETE FROM team_roster", [])?;
        for TeamRosterEntry { address, role } in entries {
            db.execute_statement(
                "INSERT INTO team_roster VALUES (?, ?, ?)",
                params![address.name, address.workspace, role],
            )?;
        }
        Ok(())
    })
}

/// Loads the members whose agents still exist.
pub(super) fn load_team_roster(db: &ProjectDb) -> Result<Vec<TeamRosterEntry>> {
    let sql = "SELECT agent, workspace, role FROM team_roster JOIN roster USING (agent, workspace)";
    db.query_rows(sql, [], |row| {
        Ok(TeamRosterEntry { address: Address::from_agent(row.get(0)?, row.get(1)?), role: row.get(2)? })
    })
}
