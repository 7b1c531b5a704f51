//! The use cases that list and follow the event logs of projects.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use crate::common::error::Result;
use crate::common::id::ProjectId;
use crate::common::name::Name;
use crate::context::app::AppContext;
use crate::context::events::{ProjectEvent, read_events};
use crate::project::Project;
use crate::service::context::RequestContext;

/// The parameters of [`list_events`].
#[derive(Serialize, Deserialize)]
pub struct ListEventsRequest {
    /// Selects all projects even inside a repository.
    pub all_projects: bool,
    /// Selects the kinds that start with this text, in any case. The empty string selects all.
    pub kind_prefix: String,
    /// The maximum number of events, counted from the newest.
    pub limit: Option<u32>,
    pub newest_first: bool,
}

/// The result of [`list_events`].
#[derive(Serialize)]
pub struct ListEventsResponse {
    pub events: Vec<ListedEvent>,
    pub cursor: EventCursor,
}

/// An event and the name of its project.
#[derive(Serialize)]
pub struct ListedEvent {
    pub project: Name,
    #[serde(flatten)]
    pub event: ProjectEvent,
}

/// The filter and the position from which [`poll_events`] continues.
#[derive(Serialize, Deserialize)]
pub struct EventCursor {
    /// `None` selects all projects, including those that are added later.
    project: Option<(ProjectId, Name)>,
    kind_prefix: String,
    last_ids: HashMap<ProjectId, i64>,
}

impl EventCursor {
    /// Returns whether the cursor covers all projects.
    pub fn is_for_all_projects(&self) -> bool {
        self.project.is_none()
    }

    /// Returns the newest `limit` events after the cursor, oldest first, and advances it.
    fn read_next_events(&mut self, app: &AppContext, limit: u32) -> Result<Vec<ListedEvent>> {
        let projects = match &self.project {
            Some(project) => vec![project.clone()],
            None => Project::list_all(app)?.into_iter().map(|project| (project.id, project.name)).collect(),
        };
        let mut listed_events = Vec::new();
        for (project_id, project_name) in projects {
            let db = app.open_project_db(&project_id)?;
            let events = read_events(&db, self.last_ids.entry(project_id).or_default(), &self.kind_prefix, limit)?;
            listed_events.extend(events.into_iter().map(|event| ListedEvent { project: project_name.clone(), event }));
        }
        if self.is_for_all_projects() {
            listed_events.sort_by_key(|listed| listed.event.at);
        }
        let excess_count = listed_events.len().saturating_sub(limit as usize);
        listed_events.drain(..excess_count);
        Ok(listed_events)
    }
}

/// Lists the newest events of the current project, or of all projects outside a repository.
pub fn list_events(context: &RequestContext, request: ListEventsRequest) -> Result<ListEventsResponse> {
    let app = context.get_app()?;
    let project = if request.all_projects { None } else { context.find_project()? };
    let mut cursor = EventCursor {
        project: project.map(|project| (project.id, project.name)),
        kind_prefix: request.kind_prefix.to_lowercase(),
        last_ids: HashMap::new(),
    };
    let mut events = cursor.read_next_events(app, request.limit.unwrap_or(u32::MAX))?;
    if request.newest_first {
        events.reverse();
    }
    Ok(ListEventsResponse { events, cursor })
}

/// Returns the events that follow `cursor`, oldest first, and advances it.
pub fn poll_events(context: &RequestContext, cursor: &mut EventCursor) -> Result<Vec<ListedEvent>> {
    cursor.read_next_events(context.get_app()?, u32::MAX)
}
